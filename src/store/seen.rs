//! The offers that foreground commands have printed, which a command in a shell then decides on.
//!
//! Commands that only read note them too, so they are not in the log.

use super::{Store, execute, query};
use crate::error::Result;
use crate::workflow::{OfferId, Seen, TaskId};

impl Store {
    pub fn seen(&self) -> Result<Seen> {
        let unfinished = "SELECT * FROM seen WHERE task NOT IN (SELECT id FROM snapshot_tasks WHERE finished)";
        let offers = query(&self.0, unfinished, (), |row| {
            let (task, seq, millisecond): (_, i64, _) = row.try_into()?;
            Ok((TaskId(task), OfferId { seq: seq.cast_unsigned(), millisecond }))
        })?;
        Ok(offers.into_iter().collect())
    }

    pub fn note_seen(&self, printed: &Seen) -> Result<()> {
        const UPSERT: &str = "INSERT INTO seen VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET seq = ?2, millisecond = ?3 WHERE seq < ?2";
        if printed.is_empty() {
            return Ok(());
        }
        let known = self.seen()?;
        for (task, offer) in printed.offers().filter(|(task, offer)| !known.includes(*task, *offer)) {
            execute(&self.0, UPSERT, (task, offer.seq.cast_signed(), offer.millisecond))?;
        }
        Ok(())
    }
}
