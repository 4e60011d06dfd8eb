//! Waits for what is down or busy, and tells the monitor why.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::error::{Error, Kind, Result};
use crate::retry;
use crate::sandbox::Monitor;
use crate::sandbox::monitor::Underway;
use crate::workflow::Activity;

/// A shorter wait is not worth a word.
pub const UNTOLD: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Both sides must be back within the shortest timeout after an outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The monitor knows of the wait until the result is dropped.
pub fn announce(monitor: &Arc<dyn Monitor>, error: Error) -> Underway {
    Underway::begin(monitor, Activity::Waiting { error })
}

/// Tries again for as long as the error is a passing one.
pub async fn retry_while_down<T, F>(monitor: &Arc<dyn Monitor>, mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let (began, mut told, mut tries) = (Instant::now(), None, 0);
    loop {
        match attempt().await {
            Err(error) if error.kind == Kind::Passing => {
                if told.is_none() && began.elapsed() >= UNTOLD {
                    told = Some(announce(monitor, error));
                }
            }
            result => return result,
        }
        tokio::time::sleep(retry::nth_wait(FIRST_PAUSE, LONGEST_PAUSE, tries)).await;
        tries = tries.saturating_add(1);
    }
}
