//! What one review has spent. It may spend as much as a task.

use std::sync::{Mutex, MutexGuard, OnceLock};

use super::context::ReviewContext;
use crate::agent::Stop;
use crate::error::Error;
use crate::sync::locked;
use crate::workflow::{ModelCall, Spend};

#[derive(Default)]
pub struct ReviewBudget {
    spend: Mutex<Spend>,
    /// Once a call could not be booked, no other may start.
    unbooked: OnceLock<Error>,
}

impl ReviewBudget {
    pub fn check(&self, cx: &ReviewContext<'_>) -> Result<(), Stop> {
        self.unbooked.get().cloned().map_or(Ok(()), Err)?;
        cx.limits.check_task(*self.spend()).map_err(Stop::Budget)?;
        cx.store.check_shared_limits()
    }

    pub fn book(&self, cx: &ReviewContext<'_>, call: &ModelCall) {
        *self.spend() += Spend::new(call.usage, call.cost);
        let _ = cx.store.book(call).map_err(|error| self.unbooked.set(error));
    }

    pub fn spend(&self) -> MutexGuard<'_, Spend> {
        locked(&self.spend)
    }
}
