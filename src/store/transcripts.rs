//! What each model was told, and what it did.
//!
//! Only [`Store::history`] has the entries' images. What is read to be shown leaves them out.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, decode, encode, execute, query};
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
        let row = (task, conversation, Timestamp::now().to_string(), is_summary, encode(entry)?);
        execute(&self.0, "INSERT INTO transcripts VALUES (NULL, ?, ?, ?, ?, ?)", row)
    }

    /// What it takes to go on with a conversation: the entries from its last summary.
    pub fn history<T: DeserializeOwned>(&self, task: Option<TaskId>, conversation: &str) -> Result<Vec<T>> {
        let sql = "SELECT entry FROM transcripts WHERE task IS ?1 AND conversation = ?2 AND id >= (
            SELECT coalesce(max(id), 0) FROM transcripts WHERE task IS ?1 AND conversation = ?2 AND is_summary
        ) ORDER BY id";
        query(&self.0, sql, (task, conversation), decode)
    }

    /// Every conversation about a task, or with `None` the PM's, in the order of writing.
    pub fn transcripts<T: DeserializeOwned>(&self, task: Option<TaskId>) -> Result<Vec<Line<T>>> {
        let sql =
            "SELECT json_remove(entry, '$.images'), conversation, at FROM transcripts WHERE task IS ? ORDER BY id";
        query(&self.0, sql, [task], |row| Ok(Line { entry: decode(row)?, conversation: row.get(1)?, at: row.get(2)? }))
    }

    /// The name and length of each conversation about a task, or with `None` about none, in the order of starting.
    pub fn conversations(&self, task: Option<TaskId>) -> Result<Vec<(String, usize)>> {
        let sql =
            "SELECT conversation, count(*) FROM transcripts WHERE task IS ? GROUP BY conversation ORDER BY min(id)";
        query(&self.0, sql, [task], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))
    }

    /// One page of a conversation, for views that must stay quick on a long one.
    pub fn entries<T: DeserializeOwned>(&self, task: Option<TaskId>, name: &str, page: Range<usize>) -> Result<Vec<T>> {
        let sql = "SELECT json_set(json_remove(entry, '$.images'), '$.image_count',
            coalesce(json_array_length(entry, '$.images'), 0)) FROM transcripts
            WHERE task IS ? AND conversation = ? ORDER BY id LIMIT ? OFFSET ?";
        query(&self.0, sql, (task, name, page.len() as i64, page.start as i64), decode)
    }

    pub fn transcript_bytes(&self, task: TaskId) -> Result<u64> {
        let sql = "SELECT coalesce(sum(octet_length(entry)), 0) FROM transcripts WHERE task = ?";
        Ok(self.0.prepare_cached(sql)?.query_row([task], |row| row.get::<_, i64>(0))? as u64)
    }

    /// The name and size of each of the bot's reviews that ended before a time. The PM's conversation is never one.
    pub fn bot_conversations(&self, before: Timestamp) -> Result<Vec<(String, u64)>> {
        let sql = "SELECT conversation, sum(octet_length(entry)) FROM transcripts
            WHERE task IS NULL AND conversation GLOB '* review [0-9]*'
            GROUP BY conversation HAVING max(julianday(at)) < julianday(?) ORDER BY min(id)";
        query(&self.0, sql, [before.to_string()], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))
    }

    pub fn forget_task(&self, task: TaskId) -> Result<()> {
        execute(&self.0, "DELETE FROM transcripts WHERE task = ?", [task])
    }

    /// One that belongs to no task.
    pub fn forget_conversation(&self, conversation: &str) -> Result<()> {
        execute(&self.0, "DELETE FROM transcripts WHERE task IS NULL AND conversation = ?", [conversation])
    }

    /// Gives the room of forgotten transcripts back to the disk. A writer would have to wait all the while.
    pub fn shrink(&self) -> Result<()> {
        if self.0.pragma_query_value(None, "freelist_count", |row| row.get::<_, i64>(0))? > 0 {
            self.0.execute_batch("VACUUM")?;
        }
        Ok(())
    }
}
