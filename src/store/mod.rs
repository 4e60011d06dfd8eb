//! What rolegate remembers, in SQLite files in the repository's git directory.

pub mod database;
pub mod findings;
mod hosts;
mod ledger;
mod log;
mod migrations;
mod seen;
mod snapshot;
mod transcripts;

use std::path::Path;

use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use hosts::OpenHosts;
pub use snapshot::Scope;
pub use transcripts::Line;

use crate::error::{Result, SystemError};
use crate::workflow::TaskId;

/// The event log, which is the truth, with the ledger, the transcripts and a snapshot of what the log adds up to.
pub struct Store(Connection);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        database::open(&folder.join("store.db"), migrations::STORE).map(Self)
    }
}

impl ToSql for TaskId {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(target)
    }
}

fn execute(database: &Connection, sql: &str, values: impl Params) -> Result<()> {
    Ok(database.prepare_cached(sql)?.execute(values).map(drop)?)
}

fn query<T>(database: &Connection, sql: &str, values: impl Params, read: fn(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
    database.prepare_cached(sql)?.query_and_then(values, read)?.collect()
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| SystemError::RecordUnwritable { said: error.to_string() }.into())
}

/// The JSON in a row's first column.
fn decode<T: DeserializeOwned>(row: &Row<'_>) -> Result<T> {
    let json: String = row.get(0)?;
    serde_json::from_str(&json).map_err(|error| SystemError::RecordUnreadable { said: error.to_string() }.into())
}
