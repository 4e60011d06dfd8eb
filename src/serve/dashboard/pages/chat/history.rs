//! The records that one page of the chat shows.

use std::ops::ControlFlow;

use crate::error::Result;
use crate::messages;
use crate::store::Store;
use crate::workflow::{Actor, Event, Record, Source};

const MOST_RECORDS: usize = 300;

/// The last page is kept, so that a long stretch of the log with nothing to show is read once.
#[derive(Clone, Default)]
pub struct History {
    /// The newest first.
    pub(super) records: Vec<Record>,
    /// Every record before this one has been considered.
    end: u64,
}

impl History {
    /// Moves on, to the page that ends before the record `end`.
    pub(super) fn advance(&mut self, store: &Store, end: u64) -> Result<()> {
        let mut next = Self { records: Vec::new(), end: end.max(self.end) };
        store.each_record_back(self.end..end, |record| next.add_earlier(record))?;
        let _ = self.records.drain(..).try_for_each(|record| next.add_earlier(record));
        *self = next;
        Ok(())
    }

    /// Where the page before this one ends, if there may be one.
    pub(super) fn earlier(&self) -> Option<u64> {
        self.records.get(MOST_RECORDS - 1).map(|oldest| oldest.seq)
    }

    fn add_earlier(&mut self, record: Record) -> ControlFlow<()> {
        if self.earlier().is_some() {
            return ControlFlow::Break(());
        }
        if is_shown(&record) && !self.repeats(&record) {
            self.records.push(record);
        }
        ControlFlow::Continue(())
    }

    /// A schedule says the same at each firing. Between two things that the user or the PM did, the last is enough.
    fn repeats(&self, record: &Record) -> bool {
        let mut later = self.records.iter().rev().take_while(|later| !matches!(later.actor, Actor::User | Actor::Pm));
        record.task.is_none() && later.any(|later| later.event == record.event)
    }
}

/// What the terminal's chat prints, and what was typed there, which it has no need to print.
fn is_shown(record: &Record) -> bool {
    match &record.event {
        Event::Said { source, .. } => *source != Source::Compaction,
        Event::Consented { .. } => true,
        _ => messages::is_news(record),
    }
}
