//! The day's tokens, which reviews share with tasks, the PM and the bot.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use jiff::ZonedDateTime;

use crate::error::{Error, Result};
use crate::store::findings::Findings;
use crate::store::{Scope, Store};

pub struct Day {
    limit: u64,
    books: Mutex<(Store, Findings)>,
    /// Once a call could not be booked, no other may start.
    unbooked: OnceLock<Error>,
}

impl Day {
    pub fn open(folder: &Path, limit: u64) -> Result<Self> {
        let books = Mutex::new((Store::open(folder)?, Findings::open(folder)?));
        Ok(Self { limit, books, unbooked: OnceLock::new() })
    }

    pub fn check(&self) -> Result<()> {
        self.unbooked.get().cloned().map_or(Ok(()), Err)?;
        let (today, (store, _)) = (ZonedDateTime::now().date(), &mut *self.books());
        let by_supervisor = store.state(Scope::Board)?.board.charged_on(today);
        if by_supervisor.saturating_add(store.reviews_charged_on(today)?) < self.limit {
            return Ok(());
        }
        let cause = format!("The limit `day_tokens` ({}) is spent, so no model is called until midnight.", self.limit);
        Err(Error::refused(cause, "To go on sooner, raise it under [limits]."))
    }

    pub fn charge(&self, tokens: u64) {
        if let Err(error) = self.books().1.charge(ZonedDateTime::now().date(), tokens) {
            self.unbooked.get_or_init(|| error);
        }
    }

    fn books(&self) -> MutexGuard<'_, (Store, Findings)> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
