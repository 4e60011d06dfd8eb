//! What rolegate remembers, in SQLite files in the repository's git directory.

pub mod database;
pub mod findings;
mod log;
mod queries;
mod snapshot;
mod transcripts;

use std::path::Path;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use snapshot::Scope;
pub use transcripts::Line;

use crate::error::{Error, Result};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE events (seq INTEGER PRIMARY KEY, task INTEGER, record TEXT NOT NULL);
    CREATE INDEX events_by_task ON events (task);
    CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;
    CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;

    CREATE TABLE transcripts (
        id INTEGER PRIMARY KEY, task INTEGER, conversation TEXT NOT NULL, at TEXT NOT NULL,
        is_summary INTEGER NOT NULL, entry TEXT NOT NULL
    );
    CREATE INDEX transcripts_by_task ON transcripts (task, conversation);

    CREATE TABLE snapshot_board (version TEXT NOT NULL, board TEXT NOT NULL);
    CREATE TABLE snapshot_tasks (id INTEGER PRIMARY KEY, finished INTEGER NOT NULL, task TEXT NOT NULL);
    CREATE INDEX snapshot_tasks_by_finished ON snapshot_tasks (finished);
    CREATE TABLE snapshot_pulls (id TEXT PRIMARY KEY, pull TEXT NOT NULL);
"];

/// The event log, which is the truth, with the transcripts and a snapshot of what the log adds up to.
pub struct Store(Connection);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        database::open(&folder.join("store.db"), MIGRATIONS).map(Self)
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| {
        Error::wrong(
            format!("Could not store a record: {error}."),
            "Keep the repository and your home at paths that are UTF-8.",
        )
    })
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        Error::wrong(
            format!("The store holds a record that this rolegate can't read: {error}."),
            "Upgrade rolegate. The store was left as it is.",
        )
    })
}
