//! What can go wrong, as typed facts, each with its cause and its next step in words.
//!
//! The log stores an error's name and fields, and never its words. So a released name stays, and its words may change.

/// Declares one area's errors: each one's fields, its [`Kind`], its cause and its next step.
///
/// The two texts are format strings, which can name the fields and whatever `where` computes from them.
macro_rules! errors {
    ($area:ident($name:ident) { $(
        $(#[$doc:meta])*
        $variant:ident $({ $($field:ident: $type:ty),* $(,)? })? => $kind:ident, $cause:literal, $next:literal
        $(, where $($local:ident = $value:expr),+)?;
    )* }) => {
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(tag = "code", content = "facts", rename_all = "snake_case")]
        pub enum $name { $($(#[$doc])* $variant $({ $($field: $type),* })?),* }

        impl $name {
            pub(super) fn words(&self) -> (String, String) {
                match self { $(Self::$variant $({ $($field),* })? => {
                    $($(let $local = $value;)+)?
                    (std::fmt::format(format_args!($cause)), std::fmt::format(format_args!($next)))
                })* }
            }
        }

        impl From<$name> for super::Cause {
            fn from(error: $name) -> Self {
                Self::$area(error)
            }
        }

        impl From<$name> for super::Error {
            fn from(error: $name) -> Self {
                let kind = match error { $($name::$variant { .. } => super::Kind::$kind),* };
                Self { kind, cause: Box::new(error.into()) }
            }
        }
    };
}

mod agent;
mod attachment;
mod forge;
mod git;
mod input;
mod review;
mod sandbox;
mod settings;
mod system;
mod task;
mod worker;

use std::fmt::Display;

pub use agent::AgentError;
pub use attachment::AttachmentError;
pub use forge::ForgeError;
pub use git::GitError;
pub use input::InputError;
pub use review::ReviewError;
pub use sandbox::SandboxError;
use serde::{Deserialize, Serialize};
pub use settings::SettingsError;
pub use system::{IoContext, SystemError};
pub use task::TaskError;
pub use worker::WorkerError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The first line of a library's error and of each of its causes, but for those that an earlier one repeats.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut said = String::new();
    for cause in std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string) {
        let line = cause.lines().next().unwrap_or_default();
        if !said.contains(line) {
            said += if said.is_empty() { "" } else { ": " };
            said += line;
        }
    }
    said
}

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
#[error("{cause}\n{}", self.next())]
pub struct Error {
    pub kind: Kind,
    #[serde(flatten)]
    pub cause: Box<Cause>,
}

/// What went wrong. It displays as the sentence that says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{}", self.words().0)]
#[serde(tag = "area", rename_all = "snake_case")]
pub enum Cause {
    Agent(AgentError),
    Attachment(AttachmentError),
    Forge(ForgeError),
    Git(GitError),
    Input(InputError),
    Review(ReviewError),
    Sandbox(SandboxError),
    Settings(SettingsError),
    System(SystemError),
    Task(TaskError),
    Worker(WorkerError),
    /// A front end's own error, which never reaches the log, or one from a log of format 1.
    #[serde(untagged)]
    Worded {
        cause: String,
        next: String,
        /// Both, as format 1 stored them for a refusal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        chinese: Option<String>,
    },
    /// What another program said, or a sentence from a log of format 1.
    #[serde(untagged)]
    Quoted(String),
}

impl Cause {
    fn words(&self) -> (String, String) {
        match self {
            Self::Agent(error) => error.words(),
            Self::Attachment(error) => error.words(),
            Self::Forge(error) => error.words(),
            Self::Git(error) => error.words(),
            Self::Input(error) => error.words(),
            Self::Review(error) => error.words(),
            Self::Sandbox(error) => error.words(),
            Self::Settings(error) => error.words(),
            Self::System(error) => error.words(),
            Self::Task(error) => error.words(),
            Self::Worker(error) => error.words(),
            Self::Worded { cause, next, .. } => (cause.clone(), next.clone()),
            Self::Quoted(text) => (text.clone(), String::new()),
        }
    }
}

impl Error {
    /// For a front end only, as is [`Error::wrong`]. `tests/layout.rs` holds the layers below to typed errors.
    pub fn refused(cause: impl Display, next: impl Display) -> Self {
        Self::wrong(cause, next).of_kind(Kind::Refused)
    }

    pub fn wrong(cause: impl Display, next: impl Display) -> Self {
        Self {
            kind: Kind::Wrong,
            cause: Box::new(Cause::Worded { cause: cause.to_string(), next: next.to_string(), chinese: None }),
        }
    }

    /// Something that no input should be able to bring about, such as a thread's panic.
    pub fn bug(said: impl Display) -> Self {
        SystemError::Bug { said: said.to_string() }.into()
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// What to do about it.
    pub fn next(&self) -> String {
        self.cause.words().1
    }

    pub fn exit_status(&self) -> u8 {
        match self.kind {
            Kind::Refused => 1,
            Kind::Wrong | Kind::Passing => 2,
        }
    }
}
