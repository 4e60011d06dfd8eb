//! Tries again what may soon work.

use std::time::Duration;

use backon::Retryable;

use crate::error::{Error, ForgeError, Kind, Result};
use crate::retry::backoff;

/// The pauses double, and come to about half a minute.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const RETRIES: usize = 7;

pub type Attempt<T> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// It may pass. A write that ends so may or may not have happened.
    Transient(Error),
    Permanent(Error),
}

pub fn transient(error: ForgeError) -> Failure {
    Failure::Transient(error.into())
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Permanent(error.into())
    }
}

/// Repeats a whole operation, never one request: each operation looks for its own result before it writes.
pub async fn with_retry<T, F: Future<Output = Attempt<T>>>(operation: impl Fn() -> F) -> Result<T> {
    let attempts = operation.retry(backoff(FIRST_PAUSE, Duration::MAX).with_max_times(RETRIES));
    let attempts = attempts.when(|failure| matches!(failure, Failure::Transient(_))).notify(|failure, _| {
        let (Failure::Transient(error) | Failure::Permanent(error)) = failure;
        tracing::debug!("Trying again. {}", error.cause);
    });
    attempts.await.map_err(|failure| match failure {
        Failure::Transient(error) => error.of_kind(Kind::Passing),
        Failure::Permanent(error) => error,
    })
}
