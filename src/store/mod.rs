//! What rolegate remembers, in SQLite files in the repository's git directory.

pub mod database;
pub mod findings;
mod ledger;
mod log;
mod migrations;
mod queries;
mod seen;
mod snapshot;
mod transcripts;

use std::path::Path;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use snapshot::Scope;
pub use transcripts::Line;

use crate::error::{Result, SystemError};

/// The event log, which is the truth, with the ledger, the transcripts and a snapshot of what the log adds up to.
pub struct Store(Connection);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        database::open(&folder.join("store.db"), migrations::STORE).map(Self)
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| SystemError::RecordUnwritable { said: error.to_string() }.into())
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| SystemError::RecordUnreadable { said: error.to_string() }.into())
}
