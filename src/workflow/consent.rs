//! The user's word: which tasks an order covers, and at which commits.

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::{Actor, Commit, Event, Fact, Order, Selection, State, Status, Strategy, Task, TaskId};
use crate::error::Result;

/// The user, on one of their own channels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    pub channel: Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Terminal,
    Dashboard,
    Forge,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consent {
    pub head: Commit,
    pub strategy: Strategy,
    /// Whether the head was blocked, and not ready.
    pub overriding: bool,
    /// The failed checks that the user was shown.
    pub waived: Vec<String>,
    pub approver: Person,
    pub words: String,
}

impl State {
    /// A consent for each task that can merge now, and a refusal for each other that the order names.
    pub(super) fn take_order(&self, order: &Order, approver: &Person, words: &str) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        let mut agreed = Vec::new();
        for task in self.selected(order)? {
            let event = match self.consent_for(task, order, &agreed, approver, words) {
                Ok(consent) => {
                    agreed.push(task.id);
                    Event::Consented { consent }
                }
                Err(error) => Event::Refused { error },
            };
            facts.push(event.by(Actor::User, task.id));
        }
        Ok(facts)
    }

    fn selected(&self, order: &Order) -> Result<Vec<&Task>> {
        let ready: Vec<_> = self.live_tasks().filter(|task| task.status() == Status::Ready).collect();
        match (&order.selection, ready.as_slice()) {
            (Selection::Named(ids), _) => ids.iter().map(|id| self.task(*id)).collect(),
            _ if order.overriding => Err(Refusal::UnnamedOverride.into()),
            (_, []) => Err(Refusal::NoneReady.into()),
            (Selection::Only, all @ [first, _, ..]) => Err(Refusal::Several { first: first.id, all }.into()),
            (Selection::Only | Selection::All, _) => Ok(ready),
        }
    }

    /// `agreed` are the tasks that the same order has already put in the queue.
    pub(super) fn consent_for(
        &self,
        task: &Task,
        order: &Order,
        agreed: &[TaskId],
        approver: &Person,
        words: &str,
    ) -> Result<Consent> {
        let (id, status) = (task.id, task.status());
        let overriding = order.overriding && task.can_be_overridden();
        let Some(head) = task.head.as_ref().filter(|_| status == Status::Ready || overriding) else {
            return Err(Refusal::NotReady(task).into());
        };
        if let Some(first) = self.unqueued_predecessor(task).find(|first| !agreed.contains(first)) {
            return Err(Refusal::OutOfOrder { id, first }.into());
        }
        Ok(Consent {
            head: head.commit.clone(),
            strategy: order.strategy,
            overriding,
            waived: head.failed_checks.clone(),
            approver: approver.clone(),
            words: words.to_owned(),
        })
    }

    /// The predecessors that are neither merged nor in the merge queue.
    pub(super) fn unqueued_predecessor<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = TaskId> + 'a {
        self.unmerged_predecessors(task).filter(|first| first.consent.is_none()).map(|first| first.id)
    }
}
