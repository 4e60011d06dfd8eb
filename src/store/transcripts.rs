//! What each model was told, and what it did.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, decode, encode};
use crate::error::Result;
use crate::workflow::TaskId;

#[derive(Debug, Serialize)]
pub struct Line<T> {
    pub conversation: String,
    pub at: String,
    #[serde(flatten)]
    pub entry: T,
}

impl Store {
    /// A summary stands in for the entries before it.
    pub fn transcribe(
        &self,
        task: Option<TaskId>,
        conversation: &str,
        entry: &impl Serialize,
        is_summary: bool,
    ) -> Result<()> {
        let row =
            params![task.map(|task| task.0), conversation, Timestamp::now().to_string(), is_summary, encode(entry)?];
        self.0.prepare_cached("INSERT INTO transcripts VALUES (NULL, ?, ?, ?, ?, ?)")?.execute(row)?;
        Ok(())
    }

    /// What it takes to go on with a conversation: the entries from its last summary.
    pub fn history<T: DeserializeOwned>(&self, task: Option<TaskId>, conversation: &str) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(
            "SELECT entry FROM transcripts WHERE task IS ?1 AND conversation = ?2 AND id >= (
                SELECT coalesce(max(id), 0) FROM transcripts WHERE task IS ?1 AND conversation = ?2 AND is_summary
            ) ORDER BY id",
        )?;
        query
            .query_and_then(params![task.map(|task| task.0), conversation], |row| decode(&row.get::<_, String>(0)?))?
            .collect()
    }

    /// Every conversation about a task, or with `None` the PM's, in the order of writing.
    pub fn transcripts<T: DeserializeOwned>(&self, task: Option<TaskId>) -> Result<Vec<Line<T>>> {
        let mut query =
            self.0.prepare_cached("SELECT conversation, at, entry FROM transcripts WHERE task IS ? ORDER BY id")?;
        let line = |row: &rusqlite::Row<'_>| {
            Ok(Line { conversation: row.get(0)?, at: row.get(1)?, entry: decode(&row.get::<_, String>(2)?)? })
        };
        query.query_and_then([task.map(|task| task.0)], line)?.collect()
    }

    pub fn transcript_bytes(&self, task: TaskId) -> Result<u64> {
        let mut query =
            self.0.prepare_cached("SELECT coalesce(sum(octet_length(entry)), 0) FROM transcripts WHERE task = ?")?;
        Ok(query.query_row([task.0], |row| row.get::<_, i64>(0))? as u64)
    }

    /// The name and size of each of the bot's reviews that ended before a time. The PM's conversation is never one.
    pub fn bot_conversations(&self, before: Timestamp) -> Result<Vec<(String, u64)>> {
        let mut query = self.0.prepare_cached(
            "SELECT conversation, sum(octet_length(entry)) FROM transcripts
            WHERE task IS NULL AND conversation GLOB '* review [0-9]*'
            GROUP BY conversation HAVING max(julianday(at)) < julianday(?) ORDER BY min(id)",
        )?;
        query.query_and_then([before.to_string()], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect()
    }

    pub fn forget_task(&self, task: TaskId) -> Result<()> {
        self.0.execute("DELETE FROM transcripts WHERE task = ?", [task.0])?;
        Ok(())
    }

    /// One that belongs to no task.
    pub fn forget_conversation(&self, conversation: &str) -> Result<()> {
        self.0.execute("DELETE FROM transcripts WHERE task IS NULL AND conversation = ?", [conversation])?;
        Ok(())
    }

    /// Gives the room of forgotten transcripts back to the disk. A writer would have to wait all the while.
    pub fn shrink(&self) -> Result<()> {
        if self.0.pragma_query_value(None, "freelist_count", |row| row.get::<_, i64>(0))? > 0 {
            self.0.execute_batch("VACUUM")?;
        }
        Ok(())
    }
}
