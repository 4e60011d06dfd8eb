//! Reads of one page at a time, for views that must stay quick on a long history.

use rusqlite::params;
use serde::de::DeserializeOwned;

use super::{Store, decode, encode};
use crate::error::Result;
use crate::workflow::{Record, TaskId};

impl Store {
    /// The newest records of these kinds that come before `seq`, oldest first.
    pub fn latest_records(&self, kinds: &[&str], seq: u64, limit: usize) -> Result<Vec<Record>> {
        let mut query = self.0.prepare_cached(
            "SELECT record FROM (
                SELECT seq, record FROM events
                WHERE seq < ? AND record ->> 'kind' IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT ?
            ) ORDER BY seq",
        )?;
        let bounds = params![i64::try_from(seq).unwrap_or(i64::MAX), encode(&kinds)?, limit as i64];
        query.query_and_then(bounds, |row| decode(&row.get::<_, String>(0)?))?.collect()
    }

    /// The name and length of each conversation about a task, or with `None` about none, in the order of starting.
    pub fn conversations(&self, task: Option<TaskId>) -> Result<Vec<(String, usize)>> {
        let mut query = self.0.prepare_cached(
            "SELECT conversation, count(*) FROM transcripts WHERE task IS ? GROUP BY conversation ORDER BY min(id)",
        )?;
        query
            .query_and_then([task.map(|task| task.0)], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))?
            .collect()
    }

    pub fn entries<T: DeserializeOwned>(
        &self,
        task: Option<TaskId>,
        conversation: &str,
        positions: std::ops::Range<usize>,
    ) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(
            "SELECT entry FROM transcripts WHERE task IS ? AND conversation = ? ORDER BY id LIMIT ? OFFSET ?",
        )?;
        let bounds = params![task.map(|task| task.0), conversation, positions.len() as i64, positions.start as i64];
        query.query_and_then(bounds, |row| decode(&row.get::<_, String>(0)?))?.collect()
    }
}
