//! What the user and the PM can ask for, and the facts that follow.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::consent::Word;
use super::hosts::allow;
use super::plan::{attach, required, within_limit};
use super::{
    Actor, Attachment, Block, Choice, Event, Fact, Feedback, Order, OrderScope, Person, Plan, Refusal, Schedule, Seen,
    State, Strategy, Task, TaskId,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sender {
    /// Only a command that may give the word needs their name.
    User(Option<Person>),
    Pm {
        user_turn: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// A merge order, or else a message for the PM. With attachments it is always a message.
    Say { text: String, attachments: Vec<Attachment>, seen: Seen },
    /// Stops the PM's turn, if it is still answering the message with this `seq`.
    Interrupt { message: u64 },
    /// For the PM.
    StartConversation,
    /// Has the supervisor take in the edits by hand. At any other time one may be half done.
    Run,
    /// `words` go into the log as the user's own.
    Merge { order: Order, words: String, scope: OrderScope },
    /// New tasks.
    Plan(Plan),
    /// To the question that the user was shown.
    Answer { task: TaskId, text: String, attachments: Vec<Attachment>, seen: Seen },
    /// Sends the task back to its developer.
    Revise { task: TaskId, text: String, attachments: Vec<Attachment> },
    /// Takes the word back.
    Hold { task: TaskId },
    /// Stops the work on it, until a retry.
    Pause { task: TaskId },
    /// With `agent`, that is its developer from now on.
    Retry { task: TaskId, agent: Option<String> },
    /// What did not land is kept.
    Cancel { task: TaskId },
    /// With no hosts, what the task's offer listed.
    Allow { task: TaskId, hosts: BTreeSet<String>, seen: Seen },
    /// For every task, at once.
    CloseHost { host: String },
    /// A standing instruction for this repository.
    Remember { text: String },
    /// By its text, since its number may have shifted.
    Forget { text: String },
    /// Queues a task that a developer proposed, or that the PM planned.
    Accept { task: TaskId },
    /// Turns a proposed task down.
    Drop { task: TaskId },
    /// Review the open PRs of `origin` that have something new.
    ReviewPrs,
    /// Its label must be new.
    AddSchedule(Schedule),
    /// Or resumes it.
    PauseSchedule { label: String, paused: bool },
    /// By its label.
    RemoveSchedule { label: String },
}

impl Sender {
    pub fn actor(&self) -> Actor {
        match self {
            Self::User(_) => Actor::User,
            Self::Pm { .. } => Actor::Pm,
        }
    }
}

impl Command {
    /// A message with no attachments.
    pub fn say(text: impl Into<String>, seen: Seen) -> Self {
        Self::Say { text: text.into(), attachments: Vec::new(), seen }
    }

    pub fn may_give_word(&self) -> bool {
        matches!(self, Self::Say { .. } | Self::Merge { .. })
    }

    /// The task whose work the command redirects.
    pub fn steered(&self) -> Option<TaskId> {
        match self {
            Self::Answer { task, .. }
            | Self::Revise { task, .. }
            | Self::Hold { task }
            | Self::Pause { task }
            | Self::Retry { task, .. }
            | Self::Cancel { task }
            | Self::Allow { task, .. }
            | Self::Accept { task }
            | Self::Drop { task } => Some(*task),
            _ => None,
        }
    }

    /// The agents that it names as developers.
    pub fn agents(&self) -> Vec<&str> {
        match self {
            Self::Plan(Plan { tasks, .. }) => tasks.iter().filter_map(|task| task.agent.as_deref()).collect(),
            Self::Retry { agent, .. } => agent.as_deref().into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl State {
    /// `usual_strategy` is for a word that names none.
    pub fn decide(&self, sender: &Sender, command: &Command, usual_strategy: Strategy) -> Result<Vec<Fact>, Refusal> {
        let events = match (command, sender) {
            (Command::Say { text, attachments, seen }, Sender::User(Some(person))) if attachments.is_empty() => {
                return self.take_message(&required("message", text)?, person, seen, usual_strategy);
            }
            (Command::Say { text, attachments, seen }, Sender::User(Some(_))) => {
                return self.tell_pm(within_limit("message", text)?.trim(), attachments, seen);
            }
            (Command::Merge { order, words, scope }, Sender::User(Some(approver))) => {
                return self.take_order(&Word { order, approver, words, usual_strategy }, scope);
            }
            (Command::Say { .. } | Command::Merge { .. }, _) => return Err(Refusal::NotTheUser),
            (Command::Interrupt { message }, _) => {
                Vec::from_iter(self.awaits_reply(*message).then_some(Event::ReplyInterrupted))
            }
            (Command::StartConversation, _) => vec![Event::ConversationStarted],
            (Command::Run, _) => Vec::new(),
            (Command::Plan(plan), _) => return self.take_plan(sender.actor(), plan),
            (Command::Answer { task, text, attachments, seen }, _) => {
                let task = self.accepted(*task)?;
                guide(task, answer(task, text, seen)?, attachments)?
            }
            (Command::Revise { task, text, attachments }, _) => {
                guide(self.accepted(*task)?, Feedback::Revision { text: required("revision", text)? }, attachments)?
            }
            // The word has ended already, and the forge is to be asked again.
            (Command::Hold { task }, _) if self.task(*task)?.must_leave_queue() => Vec::new(),
            (Command::Hold { task }, _) => vec![hold(self.accepted(*task)?)?],
            (Command::Pause { task }, _) => vec![pause(self.accepted(*task)?)?],
            (Command::Retry { task, agent }, _) => self.retry(self.accepted(*task)?, agent.clone())?,
            (Command::Allow { task, hosts, seen }, _) => allow(self.accepted(*task)?, hosts, seen)?,
            (Command::Cancel { task }, _) => self.open(*task).map(|_| vec![Event::Cancelled { on_forge: false }])?,
            (Command::Drop { task }, _) => self.proposed(*task).map(|()| vec![Event::Cancelled { on_forge: false }])?,
            (Command::Accept { task }, _) => {
                self.proposed(*task).map(|()| vec![Event::Resumed { onto_newest_base: false }])?
            }
            (Command::CloseHost { host }, _) => vec![self.repo_state.hosts.close(host)?],
            (Command::Remember { text }, _) => vec![self.repo_state.memory.remember(text)?],
            (Command::Forget { text }, _) => Vec::from_iter(self.repo_state.memory.forget(text)),
            (Command::ReviewPrs, _) => vec![Event::ListingAsked],
            (Command::AddSchedule(schedule), _) => vec![self.add_schedule(schedule)?],
            (Command::PauseSchedule { label, paused }, _) => {
                vec![Event::SchedulePaused { label: self.known_schedule(label)?, paused: *paused }]
            }
            (Command::RemoveSchedule { label }, _) => {
                vec![Event::ScheduleRemoved { label: self.known_schedule(label)? }]
            }
        };
        Ok(events.into_iter().map(|event| event.by(sender.actor(), command.steered())).collect())
    }

    fn retry(&self, task: &Task, agent: Option<String>) -> Result<Vec<Event>, Refusal> {
        // To resume a task ends its word, which the user did not ask for.
        if !task.waits_for_user() && (task.last_delay().is_none() || task.consent().is_some()) {
            return Err(Refusal::NothingToRetry { id: task.id, status: task.status() });
        }
        let from =
            Vec::from_iter(self.unmerged_predecessors(task).filter(|first| !first.is_open()).map(|first| first.id));
        let unchained = (!from.is_empty()).then_some(Event::Rechained { from, onto: Vec::new() });
        let chosen = agent.map(|agent| Event::DeveloperChosen { agent });
        Ok(unchained.into_iter().chain(chosen).chain([Event::Resumed { onto_newest_base: true }]).collect())
    }

    fn open(&self, id: TaskId) -> Result<&Task, Refusal> {
        let task = self.task(id)?;
        if task.is_open() { Ok(task) } else { Err(Refusal::Ended { id, status: task.status() }) }
    }

    /// An open task that the user has agreed to.
    fn accepted(&self, id: TaskId) -> Result<&Task, Refusal> {
        let task = self.open(id)?;
        if task.is_proposal() { Err(Refusal::OnlyProposed(id)) } else { Ok(task) }
    }

    fn proposed(&self, id: TaskId) -> Result<(), Refusal> {
        let task = self.open(id)?;
        task.is_proposal().then_some(()).ok_or(Refusal::NoProposal { id, status: task.status() })
    }
}

fn guide(task: &Task, feedback: Feedback, attachments: &[Attachment]) -> Result<Vec<Event>, Refusal> {
    Ok(attach(attachments, &task.spec.attachments)?.into_iter().chain(feedback.resume()).collect())
}

fn hold(task: &Task) -> Result<Event, Refusal> {
    task.consent().ok_or(Refusal::NotMerging { id: task.id, status: task.status() })?;
    let error = if task.is_in_forge_queue() { Refusal::TakenBackFromQueue } else { Refusal::TakenBack };
    Ok(Event::MergeRefused { error })
}

fn pause(task: &Task) -> Result<Event, Refusal> {
    if task.waits_for_user() || (task.consent().is_some() && !task.is_in_forge_queue()) {
        return Err(Refusal::NothingToPause { id: task.id, status: task.status() });
    }
    Ok(Block::Paused.into())
}

fn answer(task: &Task, answer: &str, seen: &Seen) -> Result<Feedback, Refusal> {
    let Some(Block::Question { question }) = task.block() else { return Err(Refusal::NoQuestion(task.id)) };
    seen.check(task, Choice::Answer)?;
    Ok(Feedback::Answer { question: question.clone(), answer: required("answer", answer)? })
}
