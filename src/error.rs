//! The one error that users see: a cause, and what to do next.

use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::language::Language;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose problem an error is, which sets the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The call made sense, and the answer is no.
    Refused,
    /// The call, a setting or the machine is wrong.
    Wrong,
    /// A server is down or busy, so the same call may work later.
    Passing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}\n{next}")]
pub struct Error {
    pub kind: Kind,
    pub cause: String,
    pub next: String,
    /// The cause and the next step, where they have a translation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chinese: Option<Box<str>>,
}

impl Error {
    pub fn refused(cause: impl Display, next: impl Display) -> Self {
        Self { kind: Kind::Refused, cause: cause.to_string(), next: next.to_string(), chinese: None }
    }

    pub fn wrong(cause: impl Display, next: impl Display) -> Self {
        Self { kind: Kind::Wrong, cause: cause.to_string(), next: next.to_string(), chinese: None }
    }

    /// Something that no input should be able to bring about.
    pub fn bug(cause: impl Display) -> Self {
        Self::wrong(cause, "This is a fault in rolegate. Please report it, with the output of `rolegate log`.")
    }

    pub fn passing(self) -> Self {
        Self { kind: Kind::Passing, ..self }
    }

    pub fn said(&self, language: Language) -> String {
        match (language, &self.chinese) {
            (Language::Chinese, Some(chinese)) => chinese.to_string(),
            _ => self.to_string(),
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self.kind {
            Kind::Refused => 1,
            Kind::Wrong | Kind::Passing => 2,
        }
    }
}

pub trait IoContext<T> {
    /// Names the act and the file, as in `.on("read", path)`.
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| {
            let next = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some disk space, then try again.",
                io::ErrorKind::NotFound => "Check that it exists, then try again.",
                _ => "Check the path and its permissions, then try again.",
            };
            Error::wrong(format!("Could not {verb} {}: {error}.", path.as_ref().display()), next)
        })
    }
}
