//! Tries again what may soon work.

use std::time::Duration;

use crate::error::{Error, Kind, Result};

/// The pauses double, and come to about half a minute.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const RETRIES: u32 = 7;

pub type Attempt<T> = Result<T, Fault>;

#[derive(Debug)]
pub enum Fault {
    /// It may pass. A write that ends so may or may not have happened.
    Brief(Error),
    Lasting(Error),
}

impl Fault {
    /// For fetches and pushes, where only a refusal lasts.
    pub fn in_transport(error: Error) -> Self {
        match error.kind {
            Kind::Refused => Self::Lasting(Error { kind: Kind::Wrong, ..error }),
            Kind::Wrong | Kind::Passing => Self::Brief(error),
        }
    }

    /// The forge's API has yet to catch up with its git server.
    pub fn lag(what: impl std::fmt::Display) -> Self {
        Self::Brief(Error::wrong(format!("The forge does not show {what} yet."), "Try again in a moment."))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

/// Repeats the whole of an act, never one request: each act looks for its own result before it writes.
pub async fn patiently<T, F: Future<Output = Attempt<T>>>(act: impl Fn() -> F) -> Result<T> {
    let mut pauses = (0..RETRIES).map(|tries| FIRST_PAUSE * (1 << tries));
    loop {
        match (act().await, pauses.next()) {
            (Ok(done), _) => return Ok(done),
            (Err(Fault::Brief(error)), Some(pause)) => {
                tracing::debug!("Trying again. {}", error.cause);
                tokio::time::sleep(pause).await;
            }
            (Err(Fault::Brief(error)), None) => return Err(error.of_kind(crate::error::Kind::Passing)),
            (Err(Fault::Lasting(error)), _) => return Err(error),
        }
    }
}
