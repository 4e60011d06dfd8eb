//! The only place where a [`Permit`] is made.

use std::sync::Arc;

use super::target::{Leftovers, MergeTarget, Target};
use super::{Act, Action, Condition, Role, Table, act};
use crate::error::{Error, TaskError};
use crate::workflow::{Task, TaskId};

/// Who is asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Principal {
    User,
    Pm { user_turn: bool },
    Developer(TaskId),
    Reviewer,
    Merger,
}

/// Proof that the gate allowed one kind of act on one target. A write takes its target from the permit.
#[derive(Debug)]
pub struct Permit<A: Act>(A::Target);

impl<A: Act> Permit<A> {
    pub fn target(&self) -> &A::Target {
        &self.0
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

/// The table, as it applies to one principal.
#[derive(Clone, Debug)]
pub struct Gate {
    table: Arc<Table>,
    principal: Principal,
}

impl Gate {
    pub fn new(table: Arc<Table>, principal: Principal) -> Self {
        Self { table, principal }
    }

    pub fn role(&self) -> Role {
        match self.principal {
            Principal::User => Role::User,
            Principal::Pm { .. } => Role::Pm,
            Principal::Developer(_) => Role::Developer,
            Principal::Reviewer => Role::Reviewer,
            Principal::Merger => Role::Merger,
        }
    }

    pub fn permit<A: Act>(&self, target: A::Target) -> Result<Permit<A>, Denial> {
        self.allow(A::ACTION, |condition| match condition {
            Condition::OwnTask => target.task().is_some_and(|task| self.principal == Principal::Developer(task)),
            Condition::ThrowawayCheckout => target.is_throwaway(),
            _ => false,
        })?;
        Ok(Permit(target))
    }

    /// For the task's present head and no other, if the user's recorded word covers it.
    pub fn permit_merge(&self, task: &Task) -> Result<Permit<act::Merge>, Denial> {
        let granted = || {
            let (consent, change) = (task.consent()?, task.change()?);
            let is_covered = consent.head == change.head.commit && (consent.overriding || task.is_cleared());
            let (pr, head, base) = (task.pr()?.number, consent.head.clone(), change.position.target.clone());
            is_covered.then_some(Permit(MergeTarget { pr, head, base }))
        };
        self.allow(Action::Merge, |condition| condition == Condition::WithGrant)?;
        granted().ok_or_else(|| self.denial(Action::Merge))
    }

    /// For what a task leaves behind, once it has ended. `base` stands in if it never started.
    pub fn permit_clean_up(&self, task: &Task, base: &str) -> Result<Permit<act::Delete>, Denial> {
        self.allow(Action::Delete, |condition| condition == Condition::AfterEnd && !task.is_open())?;
        Ok(Permit(Leftovers {
            task: task.work.key.clone(),
            branch: task.branch(),
            base: task.position().map_or(base, |position| &position.target).to_owned(),
            pr: task.pr().map(|pr| pr.number),
            issue: task.spec.issue,
        }))
    }

    /// For an act that changes only rolegate's own records, and so needs no permit.
    pub fn check(&self, action: Action) -> Result<(), Denial> {
        self.allow(action, |_| false)
    }

    /// A model's call of a tool, which acts on the place where its role works. An unknown tool is refused.
    pub fn tool(&self, name: &str) -> Result<(), Denial> {
        let is_at_work = |condition| {
            matches!(
                (condition, self.principal),
                (Condition::OwnTask, Principal::Developer(_)) | (Condition::ThrowawayCheckout, Principal::Reviewer)
            )
        };
        self.table
            .action_of(name)
            .and_then(|action| self.allow(action, is_at_work).ok())
            .ok_or_else(|| self.denial(name))
    }

    /// Whether the role may use the tool in some turn, if not in this one.
    pub fn may_ever_use(&self, tool: &str) -> bool {
        let principal = if self.role() == Role::Pm { Principal::Pm { user_turn: true } } else { self.principal };
        Self::new(self.table.clone(), principal).tool(tool).is_ok()
    }

    /// `holds` judges the conditions that depend on the target.
    fn allow(&self, action: Action, holds: impl Fn(Condition) -> bool) -> Result<(), Denial> {
        let is_allowed = self.table.condition(self.role(), action).is_some_and(|condition| match condition {
            Condition::Yes => true,
            Condition::UserTurn => self.principal == Principal::Pm { user_turn: true },
            other => holds(other),
        });
        if is_allowed { Ok(()) } else { Err(self.denial(action)) }
    }

    fn denial(&self, attempt: impl ToString) -> Denial {
        Denial { role: self.role(), attempt: attempt.to_string() }
    }
}
