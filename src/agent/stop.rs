//! Why a turn did not reach its end.

use jiff::Timestamp;

use crate::error::{AgentError, Cause, Error};
use crate::secrets::HeldKeys;
use crate::workflow::Budget;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.cause())]
pub enum Stop {
    Stalled,
    /// It repeats one call, only talks, or keeps sending what can't be read.
    Stuck(Cause),
    /// The provider's quota, which comes back by itself.
    Quota {
        cause: Cause,
        resets: Option<Timestamp>,
    },
    /// One of rolegate's own limits on tokens or money.
    Budget(Budget),
    /// Trying again won't help until the user acts.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Stop {
    /// Its facts may quote a model, a provider or a program, and are about to be stored.
    pub(super) fn masked(mut self, held: &HeldKeys) -> Self {
        let cause = match &mut self {
            Self::Stuck(cause) | Self::Quota { cause, .. } => cause,
            Self::Failed(error) => &mut *error.cause,
            Self::Stalled | Self::Budget(_) => return self,
        };
        let mut facts = serde_json::json!(cause);
        held.mask_json(&mut facts);
        *cause = serde_json::from_value(facts).unwrap_or_else(|_| Cause::Quoted(held.mask(&cause.to_string()).into()));
        self
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::Stalled => AgentError::Stalled.into(),
            Self::Stuck(cause) | Self::Quota { cause, .. } => cause.clone(),
            Self::Budget(budget) => spent(budget).into(),
            Self::Failed(error) => *error.cause.clone(),
        }
    }
}

/// For a turn whose end has no rule of its own in the workflow.
impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        let inner = stop.cause().into();
        match stop {
            Stop::Failed(error) => error,
            Stop::Quota { resets: Some(resets), .. } => AgentError::QuotaSpent { inner, resets }.into(),
            Stop::Budget(budget) => spent(&budget).into(),
            Stop::Quota { .. } | Stop::Stalled | Stop::Stuck(_) => AgentError::GaveUp { inner }.into(),
        }
    }
}

fn spent(budget: &Budget) -> AgentError {
    AgentError::BudgetSpent { budget: budget.to_string() }
}
