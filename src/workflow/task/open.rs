//! What only a task that has not ended can have.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Cause;
use crate::workflow::{Block, CheckName, Effect, Event, Feedback};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Open {
    /// It stays through an override, and holds again if that merge is refused.
    pub block: Option<Block>,
    pub delay: Option<Delay>,
    /// The outside effect that has begun, and whose end is not yet in the log.
    pub intent: Option<Effect>,
    pub must_restack: bool,
    pub tries: Tries,
    pub allowed: BTreeSet<String>,
}

/// A wait for a provider or a forge, which ends by itself. The user's own pause is a [`Block`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delay {
    pub cause: Cause,
    pub until: Timestamp,
}

/// What has gone wrong since the user last stepped in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tries {
    pub failed: u32,
    pub last_failed_check: Option<CheckName>,
    pub stalls: u32,
    pub rounds: u32,
    pub red_ci: u32,
    /// In a row, with no progress between them.
    pub delays: u32,
}

impl Open {
    pub fn apply(&mut self, event: &Event, is_merging: bool) {
        if settles_intent(event) {
            self.intent = None;
        }
        if shows_progress(event) {
            (self.delay, self.tries.delays) = (None, 0);
        }
        let tries = &mut self.tries;
        match event {
            Event::Based { .. } => self.must_restack = false,
            // A merge has `MergeStage::Move` for this, so that a task whose word is taken back is ready as it was.
            Event::BaseMoved if !is_merging => self.must_restack = true,
            Event::Rechained { .. } => self.must_restack = true,
            Event::SentBack { feedback: Feedback::Stalled { .. } } => tries.stalls += 1,
            Event::SentBack { feedback: Feedback::CiFailed { .. } } => tries.red_ci += 1,
            Event::SentBack { feedback } if feedback.is_failed_try() => tries.failed += 1,
            Event::ChecksPassed { .. } => (tries.failed, tries.last_failed_check) = (0, None),
            Event::CheckFailed { command, .. } => tries.last_failed_check = Some(command.clone()),
            Event::Reviewed { review } => tries.rounds = if review.verdict.is_clear() { 0 } else { tries.rounds + 1 },
            Event::Intended { effect } => self.intent = Some(*effect),
            Event::Blocked { block } => self.block = Some(block.clone()),
            Event::Paused { cause, until } => {
                (self.delay, tries.delays) = (Some(Delay { cause: cause.clone(), until: *until }), tries.delays + 1);
            }
            Event::Resumed { onto_newest_base } => {
                (self.block, self.delay, *tries) = (None, None, Tries::default());
                self.must_restack |= onto_newest_base;
            }
            Event::Allowed { fingerprints } => self.allowed.extend(fingerprints.iter().cloned()),
            _ => {}
        }
    }
}

/// Whether the event is how a job with an outside effect can end, short of ending the task.
fn settles_intent(event: &Event) -> bool {
    matches!(
        event,
        Event::Published { .. }
            | Event::PrLost
            | Event::ReviewPosted
            | Event::ChecksOutdated { .. }
            | Event::BaseMoved
            | Event::MergeResultMade { .. }
            | Event::Moved { .. }
            | Event::SentBack { .. }
            | Event::Blocked { .. }
            | Event::Paused { .. }
            | Event::MergeWaits { .. }
            | Event::MergeRefused { .. }
    )
}

fn shows_progress(event: &Event) -> bool {
    matches!(event, Event::Spent { .. } | Event::Based { .. } | Event::WaitEnded)
        || (settles_intent(event) && !matches!(event, Event::Paused { .. }))
}
