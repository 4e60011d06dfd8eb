//! Stores one conversation, entry by entry, and books its model calls.

use std::time::Duration;

use async_trait::async_trait;

use super::Signal;
use super::context::JobContext;
use crate::agent::{Entry, MaskedEntry, Observer, Stop};
use crate::error::Result;
use crate::policy::{Denial, Role};
use crate::workflow::{Event, ModelCall};

/// If one of its writes fails, the supervisor refuses the next model call.
pub(super) struct TranscriptRecorder<'a> {
    pub cx: &'a JobContext<'a>,
    pub conversation: String,
}

impl TranscriptRecorder<'_> {
    pub fn history(&self) -> Result<Vec<Entry>> {
        self.cx.supervisor.history(self.cx.task, &self.conversation)
    }

    fn is_pm(&self) -> bool {
        self.cx.gate.role() == Role::Pm
    }
}

#[async_trait]
impl Observer for TranscriptRecorder<'_> {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.cx.supervisor.may_spend(self.cx.task)
    }

    fn spent(&self, call: &ModelCall) {
        let (day, ModelCall { model, verified, usage, cost }) = (jiff::ZonedDateTime::now().date(), call.clone());
        let _ = self.cx.record(Event::Spent { day, model, verified, usage, cost });
    }

    async fn record(&self, entry: &MaskedEntry) {
        let _ = self.cx.supervisor.transcribe(self.cx.task, &self.conversation, entry);
        if self.is_pm() && matches!(**entry, Entry::Summary { .. }) {
            self.cx.supervisor.clear_reply();
        }
        if let Entry::Reply { text, calls, .. } = &**entry
            && self.is_pm()
            && !calls.is_empty()
            && !text.trim().is_empty()
        {
            let _ = self.cx.record(Event::Remarked { text: text.clone() });
        }
    }

    async fn denied(&self, denial: &Denial) {
        let _ = self.cx.logged::<()>(Err(denial.clone()));
    }

    fn streaming(&self, text: &str) {
        if self.is_pm() {
            self.cx.supervisor.extend_reply(text);
        }
    }

    fn warn(&self, warning: &str) {
        self.cx.supervisor.signal(Signal::Retrying(warning.to_owned()));
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        if self.is_pm() {
            self.cx.supervisor.clear_reply();
        }
        self.warn(&format!("{cause} Trying again in {} s.", wait.as_secs().max(1)));
    }
}
