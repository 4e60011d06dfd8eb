//! Who works on a task, and what they have yet to deal with.

use serde::{Deserialize, Serialize};

use crate::workflow::{Actor, Attachment, Block, Event, Feedback, ModelName, Record, TakenIn, Writer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Development {
    /// The agent that was named for it. With none, one of `developers` is drawn.
    pub chosen: Option<String>,
    /// The agent that has the task. `None` between hand-outs.
    pub developer: Option<String>,
    pub handouts: u32,
    pub writers: Vec<Writer>,
    pub feedback: Vec<Feedback>,
    /// Those that the developer has not been shown yet.
    pub new_attachments: Vec<Attachment>,
}

impl Development {
    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::DeveloperChosen { agent } => self.chosen = Some(agent.clone()),
            Event::HandedOut { agent, model } => {
                (self.developer, self.handouts) = (Some(agent.clone()), self.handouts + 1);
                self.add_writer(model, false);
            }
            Event::TakenBack => self.developer = None,
            Event::Spent { model, verified, .. } if record.actor == Actor::Developer => {
                self.add_writer(model, *verified);
                // Its model has read the turn's message. A new conversation finds these in the task's statement.
                self.feedback.retain(|feedback| !feedback.is_users());
                self.new_attachments.clear();
            }
            Event::Attached { attachments } => Attachment::add_all(&mut self.new_attachments, attachments),
            Event::EditTakenIn { how: TakenIn::Commit | TakenIn::Files, .. } => {
                self.feedback.retain(Feedback::is_users)
            }
            Event::WorkMissing { aside } => self.feedback.push(Feedback::WorkMissing { aside: aside.clone() }),
            // After each of these three the developer's turn has ended, so it has seen all that was pending.
            Event::Submitted { .. } | Event::Blocked { block: Block::Question { .. } } => self.feedback.clear(),
            Event::SentBack { feedback } if feedback.is_failed_try() => {
                self.feedback.retain(Feedback::is_users);
                self.feedback.push(feedback.clone());
            }
            Event::SentBack { feedback } => self.feedback.push(feedback.clone()),
            _ => {}
        }
    }

    fn add_writer(&mut self, model: &ModelName, verified: bool) {
        match self.writers.iter_mut().find(|writer| writer.model.is_same_model(model)) {
            Some(writer) => writer.verified |= verified,
            None => self.writers.push(Writer { model: model.clone(), verified }),
        }
    }

    pub fn models(&self) -> Vec<ModelName> {
        self.writers.iter().map(|writer| writer.model.clone()).collect()
    }
}
