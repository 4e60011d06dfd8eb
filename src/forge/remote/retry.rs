//! Tries again what may soon work.

use std::time::Duration;

use backon::Retryable;

use crate::error::{Cause, Error, ForgeError, Kind, Result};
use crate::retry::backoff;

/// The pauses double, and come to about half a minute.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const RETRIES: usize = 7;

/// Repeats a whole operation, never one request. A write that failed may still have happened, so each operation
/// looks for its own result before it writes.
pub async fn with_retry<T, F: Future<Output = Result<T>>>(operation: impl Fn() -> F) -> Result<T> {
    let attempts = operation.retry(backoff(FIRST_PAUSE, Duration::MAX).with_max_times(RETRIES)).when(is_transient);
    attempts.notify(|error, _| tracing::debug!("Trying again. {}", error.cause)).await
}

/// A spent rate limit passes too, but long after the last retry.
pub fn is_transient(error: &Error) -> bool {
    error.kind == Kind::Passing && !matches!(*error.cause, Cause::Forge(ForgeError::RateLimitSpent { .. }))
}
