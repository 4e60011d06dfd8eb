//! A conversation, as the entries that are stored, shown and replayed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A history only grows, so storing each entry as it comes is enough to resume after a crash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// What the model was told.
    Input {
        text: String,
    },
    Reply {
        text: String,
        calls: Vec<Call>,
    },
    Result {
        call: String,
        text: String,
        failed: bool,
    },
    /// Stands in for all the entries before it, which need not be loaded.
    Summary {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}
