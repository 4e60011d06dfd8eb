//! The names that the rules are about.

use std::str::FromStr;

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest, Sha256};

use crate::error::{Error, InputError};

/// A task's number, shown as `PM-task-003`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display, SerializeDisplay, DeserializeFromStr,
)]
#[display("PM-task-{_0:03}")]
pub struct TaskId(pub u32);

impl TaskId {
    pub fn unknown(self) -> Error {
        InputError::NoSuchTask { task: self.to_string() }.into()
    }
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let lower = name.trim().to_ascii_lowercase();
        let digits = lower.strip_prefix("pm-task-").unwrap_or(&lower);
        let number = digits.parse().ok().filter(|_| !digits.starts_with('+'));
        Ok(Self(number.ok_or_else(|| InputError::NotATask { name: name.into() })?))
    }
}

/// Tells a store from every other. A copy or a backup has the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreId(pub String);

/// Names a task outside its store, where a number alone could be another task's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskKey {
    pub store: StoreId,
    pub id: TaskId,
    /// A store that was restored from a backup gives out the same numbers again.
    pub created: Timestamp,
}

impl TaskKey {
    pub fn digest(&self) -> String {
        let digest = Sha256::digest(format!("{} {} {}", self.store.0, self.id, self.created.as_nanosecond()));
        hex::encode(&digest[..6])
    }
}

/// A whole commit id, SHA-1 or SHA-256. It is only ever hex, so it is safe as an argument to git.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, DeserializeFromStr)]
pub struct Commit(String);

impl Commit {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }

    pub fn is_sha256(&self) -> bool {
        self.0.len() == 64
    }
}

impl FromStr for Commit {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self, Error> {
        if matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(id.to_ascii_lowercase()))
        } else {
            Err(InputError::NotACommit { id: id.into() }.into())
        }
    }
}

/// A model's name, as a setting or a provider spells it. Compare two with [`ModelName::is_same_model`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
pub struct ModelName(pub String);

impl ModelName {
    /// Case and a `vendor/` prefix don't make another model.
    pub fn is_same_model(&self, other: &Self) -> bool {
        self.bare() == other.bare()
    }

    fn bare(&self) -> String {
        self.0.rsplit('/').next().unwrap_or_default().trim().to_lowercase()
    }
}

impl From<&str> for ModelName {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

/// A model that wrote a change or a review. It displays as in a commit's trailers.
#[derive(Clone, Debug, PartialEq, Display, Serialize, Deserialize)]
#[display("{model}{}", if *verified { "" } else { " (unverified)" })]
pub struct Writer {
    pub model: ModelName,
    /// Whether the provider named the model that answered.
    pub verified: bool,
}

/// How a task's commits join the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Strategy {
    #[default]
    Squash,
    Merge,
    Rebase,
}

impl Strategy {
    pub const ALL: [Self; 3] = [Self::Squash, Self::Merge, Self::Rebase];
}
