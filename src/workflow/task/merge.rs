//! How far the user's word for a head has come.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::workflow::{Commit, Consent, Event, Record, Requirements, Step, Wait, Want};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingMerge {
    pub consent: Consent,
    /// The word's place in the log, and so among the merges.
    pub seq: u64,
    pub given: Timestamp,
    /// The failed optional checks that were on the card.
    pub accepted_failures: Vec<String>,
    pub(super) stage: MergeStage,
    /// When its waiting has to end.
    pub deadline: Option<Timestamp>,
    /// How often it has had to begin again: on a new base, or at the end of the forge's queue.
    pub rounds: u32,
    /// Whether the head was moved for it, and so pushed again.
    pub has_moved: bool,
    /// Whether the forge wanted an approval before that already.
    pub lacked_approval: bool,
    /// Since when the forge's queue has not shown the PR, though it took it.
    pub missing_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum MergeStage {
    Move,
    Wait { on: Wait, since: Timestamp },
    Merge,
}

/// The head, merged here with a newer base. No branch holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeResult {
    pub base: Commit,
    pub commit: Commit,
    /// `None` until the checks have passed on it.
    pub passed_checks: Option<Vec<String>>,
}

/// After any of these, the user has to give the word again.
pub(in crate::workflow) fn ends_merge(event: &Event) -> bool {
    matches!(
        event,
        Event::CheckFailed { .. }
            | Event::SentBack { .. }
            | Event::Blocked { .. }
            | Event::Resumed { .. }
            | Event::MergeRefused { .. }
            | Event::Merged { .. }
            | Event::Cancelled { .. }
    )
}

impl PendingMerge {
    const MOST_ROUNDS: u32 = 10;

    pub(super) fn new(consent: Consent, record: &Record, shown: &Requirements) -> Self {
        Self {
            consent,
            seq: record.seq,
            given: record.at,
            accepted_failures: shown.failed_optional_checks.clone(),
            stage: MergeStage::Merge,
            deadline: None,
            rounds: 0,
            has_moved: false,
            lacked_approval: false,
            missing_since: None,
        }
    }

    pub(super) fn apply(&mut self, record: &Record, known: &Requirements) {
        match &record.event {
            Event::BaseMoved => self.stage = MergeStage::Move,
            Event::MergeWaits { on, until, .. } => {
                (self.stage, self.deadline) = (MergeStage::Wait { on: *on, since: record.at }, *until);
                self.rounds += u32::from(*on == Wait::ForgeQueue);
                self.missing_since = None;
            }
            Event::QueuePlaceSeen { is_inside } => self.missing_since = (!is_inside).then_some(record.at),
            Event::Based { .. } | Event::WaitEnded => self.stage = MergeStage::Merge,
            Event::StrategyChosen { strategy } => self.consent.strategy = *strategy,
            Event::MergeResultMade { .. } => self.begin_again(),
            Event::Moved { head, .. } => {
                (self.consent.head, self.has_moved) = (head.clone(), true);
                self.lacked_approval = known.wants.contains(&Want::Approval);
                self.begin_again();
            }
            _ => {}
        }
    }

    fn begin_again(&mut self) {
        (self.stage, self.deadline, self.rounds) = (MergeStage::Merge, None, self.rounds + 1);
    }

    pub(super) fn step(&self) -> Step {
        match self.stage {
            MergeStage::Move => Step::Stack,
            // Nothing can be asked about branches that keep moving, so the merge itself is tried again.
            MergeStage::Merge | MergeStage::Wait { on: Wait::Branches, .. } => Step::Merge,
            MergeStage::Wait { .. } => Step::Wait,
        }
    }

    pub fn waits_for(&self) -> Option<Wait> {
        if let MergeStage::Wait { on, .. } = self.stage { Some(on) } else { None }
    }

    /// When the forge's queue took the PR, while the merge waits for that.
    pub fn enqueued(&self) -> Option<Timestamp> {
        if let MergeStage::Wait { on: Wait::ForgeQueue, since } = self.stage { Some(since) } else { None }
    }

    pub fn is_out_of_rounds(&self) -> bool {
        self.rounds >= Self::MOST_ROUNDS
    }
}

impl MergeResult {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::ChecksPassed { head, checks, .. } if *head == self.commit => {
                self.passed_checks = Some(checks.clone())
            }
            Event::ChecksOutdated { head } if *head == self.commit => self.passed_checks = None,
            _ => {}
        }
    }
}
