//! The only place where a [`Permit`] or a [`Grant`] is made.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{Act, Action, Condition, Role, Table, act};
use crate::error::{Error, TaskError};
use crate::workflow::{Commit, Consent, Task, TaskId};

/// Who is asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    User,
    Pm { user_turn: bool },
    Developer(TaskId),
    Reviewer,
    Merger,
}

/// What an act is done to.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    Repository,
    Task(TaskId),
    ThrowawayCheckout,
    /// The head that the user's word covers.
    Granted(&'a Grant),
    /// What a task leaves behind, if it has ended.
    Remains(&'a Task),
}

/// Proof that the user's own words cover a task's present head.
#[derive(Debug)]
pub struct Grant(Consent);

impl Grant {
    pub fn consent(&self) -> &Consent {
        &self.0
    }
}

/// Proof that the gate allowed one kind of act. Git and forge writes demand one.
#[derive(Debug)]
pub struct Permit<A: Act> {
    /// The one commit that it is for, if it rests on a grant.
    head: Option<Commit>,
    act: PhantomData<A>,
}

impl Permit<act::Merge> {
    pub fn covers(&self, head: &Commit) -> Result<(), Denial> {
        let is_covered = self.head.as_ref().is_none_or(|granted| granted == head);
        is_covered.then_some(()).ok_or_else(|| Denial { role: Role::Merger, attempt: format!("merge {head}") })
    }
}

/// A refusal. Whoever receives one has it logged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", Error::from(self.clone()).cause)]
pub struct Denial {
    pub role: Role,
    /// The action or the tool.
    pub attempt: String,
}

impl From<Denial> for Error {
    fn from(Denial { role, attempt }: Denial) -> Self {
        TaskError::Denied { role: role.to_string(), attempt }.into()
    }
}

/// The table, as it applies to one seat.
#[derive(Clone, Debug)]
pub struct Gate {
    table: Arc<Table>,
    seat: Seat,
}

impl Gate {
    pub fn new(table: Arc<Table>, seat: Seat) -> Self {
        Self { table, seat }
    }

    pub fn role(&self) -> Role {
        match self.seat {
            Seat::User => Role::User,
            Seat::Pm { .. } => Role::Pm,
            Seat::Developer(_) => Role::Developer,
            Seat::Reviewer => Role::Reviewer,
            Seat::Merger => Role::Merger,
        }
    }

    pub fn permit<A: Act>(&self, target: Target<'_>) -> Result<Permit<A>, Denial> {
        let head = if let Target::Granted(grant) = target { Some(grant.0.head.clone()) } else { None };
        if self.allows(A::ACTION, target) { Ok(Permit { head, act: PhantomData }) } else { Err(self.denial(A::ACTION)) }
    }

    /// The grant that a recorded consent gives: for that head alone, and for no role but the merger.
    pub fn grant(&self, task: &Task) -> Result<Grant, Denial> {
        let covers =
            |consent: &&Consent| task.head_commit() == Some(&consent.head) && (consent.overriding || task.is_cleared());
        let consent = task.consent().filter(covers).filter(|_| self.seat == Seat::Merger);
        consent.cloned().map(Grant).ok_or_else(|| self.denial(Action::Merge))
    }

    /// Whether the role may use the tool in some turn, if not in this one.
    pub fn may_ever_use(&self, tool: &str) -> bool {
        let seat = if let Seat::Pm { .. } = self.seat { Seat::Pm { user_turn: true } } else { self.seat };
        Self::new(self.table.clone(), seat).tool(tool).is_ok()
    }

    /// For an act that changes only rolegate's own records, and so needs no permit.
    pub fn check(&self, action: Action) -> Result<(), Denial> {
        if self.allows(action, Target::Repository) { Ok(()) } else { Err(self.denial(action)) }
    }

    /// A model's call of a tool, which acts on the place where its role works. An unknown tool is refused.
    pub fn tool(&self, name: &str) -> Result<(), Denial> {
        let target = match self.seat {
            Seat::Developer(task) => Target::Task(task),
            Seat::Reviewer => Target::ThrowawayCheckout,
            Seat::User | Seat::Pm { .. } | Seat::Merger => Target::Repository,
        };
        match self.table.action_of(name) {
            Some(action) if self.allows(action, target) => Ok(()),
            _ => Err(self.denial(name)),
        }
    }

    fn allows(&self, action: Action, target: Target<'_>) -> bool {
        self.table.condition(self.role(), action).is_some_and(|condition| match condition {
            Condition::Yes => true,
            Condition::OwnTask => matches!(target, Target::Task(task) if self.seat == Seat::Developer(task)),
            Condition::ThrowawayCheckout => matches!(target, Target::ThrowawayCheckout),
            Condition::WithGrant => matches!(target, Target::Granted(_)),
            Condition::AfterEnd => matches!(target, Target::Remains(task) if !task.is_open()),
            Condition::UserTurn => self.seat == Seat::Pm { user_turn: true },
        })
    }

    fn denial(&self, attempt: impl ToString) -> Denial {
        Denial { role: self.role(), attempt: attempt.to_string() }
    }
}
