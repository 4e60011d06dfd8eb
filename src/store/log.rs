//! The append-only log of events.

use std::ops::{ControlFlow, Range};

use super::{Store, decode, encode, execute, ledger, query, snapshot};
use crate::error::Result;
use crate::workflow::{Effect, Event, Record, State, StoreId, TaskId};

impl Store {
    /// Adds records that `state` already includes, and books their model calls: all of them, or none.
    pub fn append(&mut self, records: &[Record], state: &State) -> Result<()> {
        // Any commit survives a crash. What allows a merge has to survive a power cut too.
        let precedes_merge = records.iter().any(|record| record.event == Event::Intended { effect: Effect::Merge });
        self.0.pragma_update(None, "synchronous", if precedes_merge { "full" } else { "normal" })?;
        let transaction = self.0.transaction()?;
        for record in records {
            execute(
                &transaction,
                "INSERT INTO events VALUES (?, ?, ?)",
                (record.seq as i64, record.task, encode(record)?),
            )?;
            ledger::book_record(&transaction, record)?;
        }
        let pulls = records.iter().filter_map(|record| match &record.event {
            Event::Pull { pull, .. } => Some(pull),
            _ => None,
        });
        let tasks = records.iter().filter_map(|record| record.task);
        snapshot::save(&transaction, state, tasks.collect(), pulls.collect())?;
        Ok(transaction.commit()?)
    }

    pub fn last_seq(&self) -> Result<u64> {
        Ok(self.0.query_row("SELECT coalesce(max(seq), 0) FROM events", [], |row| row.get::<_, i64>(0))? as u64)
    }

    /// Visits the records after `seq`, oldest first, without holding them all.
    pub fn each_record(&self, seq: u64, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let mut statement = self.0.prepare_cached("SELECT record FROM events WHERE seq > ? ORDER BY seq")?;
        let mut rows = statement.query([seq as i64])?;
        while let Some(row) = rows.next()? {
            visit(decode(row)?)?;
        }
        Ok(())
    }

    /// Visits the records in the range, newest first, until `visit` breaks.
    pub fn each_record_back(&self, seqs: Range<u64>, mut visit: impl FnMut(Record) -> ControlFlow<()>) -> Result<()> {
        let sql = "SELECT record FROM events WHERE seq >= ? AND seq < ? ORDER BY seq DESC";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query([seqs.start, seqs.end].map(|seq| i64::try_from(seq).unwrap_or(i64::MAX)))?;
        while let Some(row) = rows.next()?
            && visit(decode(row)?).is_continue()
        {}
        Ok(())
    }

    pub fn records_of(&self, task: TaskId) -> Result<Vec<Record>> {
        query(&self.0, "SELECT record FROM events WHERE task = ? ORDER BY seq", [task], decode)
    }

    /// The newest records of these kinds that come before `seq`, oldest first.
    pub fn latest_records(&self, kinds: &[&str], seq: u64, limit: usize) -> Result<Vec<Record>> {
        let sql = "SELECT record FROM (
            SELECT seq, record FROM events
            WHERE seq < ? AND record ->> 'kind' IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT ?
        ) ORDER BY seq";
        query(&self.0, sql, (i64::try_from(seq).unwrap_or(i64::MAX), encode(&kinds)?, limit as i64), decode)
    }

    /// The state that the log alone gives.
    pub fn replay(&self) -> Result<State> {
        let mut state = State::default();
        state.repo_state.store = StoreId(self.0.query_row("SELECT id FROM identity", [], |row| row.get(0))?);
        self.each_record(0, |record| {
            state.apply(&record);
            Ok(())
        })?;
        Ok(state)
    }
}
