//! The names that the rules are about.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, InputError};

/// A task's number, shown as `PM-task-003`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TaskId(pub u32);

impl TaskId {
    pub fn unknown(self) -> Error {
        InputError::NoSuchTask { task: self.to_string() }.into()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PM-task-{:03}", self.0)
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

impl From<TaskId> for String {
    fn from(id: TaskId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for TaskId {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Commit(String);

impl Commit {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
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

impl TryFrom<String> for Commit {
    type Error = Error;

    fn try_from(id: String) -> Result<Self, Error> {
        id.parse()
    }
}

/// A model's name, as a setting or a provider spells it. Compare two with [`ModelName::is_same_model`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<&str> for ModelName {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

/// A model that wrote a change or a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Writer {
    pub model: ModelName,
    /// Whether the provider named the model that answered.
    pub verified: bool,
}

/// As in a commit's trailers.
impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.model, if self.verified { "" } else { " (unverified)" })
    }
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
