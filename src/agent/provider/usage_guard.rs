//! Books a model call however it ends, an interruption included.

use super::transport::CallTransport;
use crate::agent::reply_info::estimated_tokens;
use crate::agent::{ModelProfile, Observer};

/// It books the call when it is dropped, if any of the reply has come.
pub struct UsageGuard<'a> {
    pub profile: &'a ModelProfile,
    pub observer: &'a dyn Observer,
    pub transport: &'a CallTransport,
    pub prompt_bytes: usize,
    pub reply_bytes: usize,
    pub end: ReplyEnd,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplyEnd {
    /// The model was still at work.
    Abandoned,
    Complete,
    Failed,
}

impl Drop for UsageGuard<'_> {
    fn drop(&mut self) {
        let Some(mut info) = self.transport.info().take() else { return };
        let is_counted = info.is_counted();
        if self.end == ReplyEnd::Failed && !is_counted && self.reply_bytes == 0 {
            return;
        }
        if !is_counted {
            info.usage.input_tokens = estimated_tokens(self.prompt_bytes);
        }
        // The count of the output comes last, so a reply that broke off has none.
        if !is_counted || self.end != ReplyEnd::Complete {
            info.usage.output_tokens = info.usage.output_tokens.max(estimated_tokens(self.reply_bytes));
        }
        self.observer.spent(&self.profile.priced(&info));
    }
}
