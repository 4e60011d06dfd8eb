//! Other people's PRs: what the bot knows of each, and what it owes.
//!
//! A delivery or a poll is only a notice to fetch the PR. So one that is repeated, late or lost does no harm.

use std::collections::{BTreeSet, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::verdict::Rounds;
use super::{Actor, Budget, Commit, Event, Fact, Record, Review, State};
use crate::error::Error;

const DELIVERIES_REMEMBERED: usize = 64;
const TRIES: u32 = 3;

/// A repository on a forge.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoName {
    pub host: String,
    /// As `org/name`.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, derive_more::Display)]
#[display("{}#{number}", repository.name)]
pub struct PullId {
    pub repository: RepoName,
    pub number: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub id: PullId,
    /// The newest notice that has not been followed by a fetch.
    pub noticed: Option<u64>,
    deliveries: VecDeque<String>,
    pub seen: Option<PullSnapshot>,
    /// Why the head that was seen is owed a review, and since when.
    pub queued: Option<(Trigger, u64)>,
    pub rounds: Option<Rounds>,
    /// The branch that the PR was aimed at in the last round.
    reviewed_base: String,
    /// Why the last round was owed.
    pub reviewed_for: Option<Trigger>,
    unposted: bool,
    failures: u32,
    /// A review of this head spent all that one may.
    is_too_costly: bool,
    pub paused_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullSnapshot {
    pub standing: PullStatus,
    pub base: String,
    pub head: Commit,
    pub start: Commit,
    /// The tip of the PR's base. The author chooses `start`, so no setting comes from there.
    pub trusted: Commit,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PullStatus {
    Open,
    Draft,
    Empty,
    Closed,
    /// A task's own PR, which has its reviewer.
    Own,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Opened,
    Reopened,
    Ready,
    Pushed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PullStep {
    Fetch,
    Review,
    Post,
}

/// One line of a forge's list of open PRs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedPull {
    pub number: u64,
    pub base: String,
    pub head: Commit,
    pub draft: bool,
}

/// What happened to a PR, as the log has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullEvent {
    Noticed {
        delivery: Option<String>,
    },
    /// `as_of` is the notice that the fetch followed.
    Seen {
        sighting: PullSnapshot,
        as_of: Option<u64>,
    },
    /// This is also the intent to post it.
    Reviewed {
        review: Box<Review>,
    },
    Posted,
    Paused {
        until: Timestamp,
    },
    Failed {
        error: Error,
    },
    /// The review spent all that one may.
    BudgetSpent {
        budget: Budget,
    },
    /// The same in a log of format 1, where the limit was always `task_tokens`.
    OverBudget,
}

impl Pull {
    pub(super) fn new(id: PullId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn step(&self) -> Option<PullStep> {
        match self {
            _ if self.has_given_up() => None,
            Self { unposted: true, .. } => Some(PullStep::Post),
            Self { noticed: Some(_), .. } => Some(PullStep::Fetch),
            _ => self.queued.filter(|_| !self.is_too_costly).map(|_| PullStep::Review),
        }
    }

    /// The head that is waiting for its review.
    pub fn queued_head(&self) -> Option<&Commit> {
        self.queued.and(self.seen.as_ref()).map(|seen| &seen.head)
    }

    /// Whether the label is due on this head.
    pub fn is_wholly_reviewed_at(&self, head: &Commit, base: &str) -> bool {
        self.rounds_at(head, base).is_some_and(|rounds| rounds.verdict.is_complete())
    }

    pub fn has_findings(&self) -> bool {
        self.rounds.as_ref().is_some_and(|rounds| !rounds.finding_ids().is_empty())
    }

    /// Against another base, the same head is another change.
    fn rounds_at(&self, head: &Commit, base: &str) -> Option<&Rounds> {
        self.rounds.as_ref().filter(|rounds| rounds.head == *head && self.reviewed_base == base)
    }

    fn has_given_up(&self) -> bool {
        self.failures >= TRIES
    }

    pub(super) fn apply(&mut self, record: &Record, event: &PullEvent) {
        match event.clone() {
            PullEvent::Noticed { delivery } => {
                (self.noticed, self.failures) = (Some(record.seq), 0);
                self.deliveries.extend(delivery);
                self.deliveries.drain(..self.deliveries.len().saturating_sub(DELIVERIES_REMEMBERED));
            }
            PullEvent::Seen { sighting, as_of } => {
                self.noticed = self.noticed.filter(|_| self.noticed > as_of);
                let is_new = self.rounds_at(&sighting.head, &sighting.base).is_none();
                self.is_too_costly &= self.queued_head() == Some(&sighting.head);
                let is_owed = sighting.standing == PullStatus::Open && is_new;
                self.queued = is_owed.then(|| self.queued.unwrap_or((self.trigger(), record.seq)));
                self.seen = Some(sighting);
            }
            // A newer push supersedes the review of an older head.
            PullEvent::Reviewed { review }
                if self.queued_head() != Some(&review.head)
                    || self.seen.as_ref().is_some_and(|seen| seen.start != review.start) => {}
            PullEvent::Reviewed { review } => {
                self.reviewed_for = self.queued.take().map(|(trigger, _)| trigger);
                (self.unposted, self.failures) = (true, 0);
                self.reviewed_base = self.seen.as_ref().map(|seen| seen.base.clone()).unwrap_or_default();
                self.rounds = Some(Rounds::after(self.rounds.as_ref(), &review));
            }
            PullEvent::Posted => (self.unposted, self.failures) = (false, 0),
            PullEvent::Paused { until } => self.paused_until = Some(until),
            PullEvent::Failed { .. } => self.failures += 1,
            PullEvent::BudgetSpent { .. } | PullEvent::OverBudget => self.is_too_costly = true,
        }
    }

    fn trigger(&self) -> Trigger {
        match self.seen.as_ref().map(|seen| seen.standing) {
            None | Some(PullStatus::Empty | PullStatus::Own) => Trigger::Opened,
            Some(PullStatus::Closed) => Trigger::Reopened,
            Some(PullStatus::Draft) => Trigger::Ready,
            Some(PullStatus::Open) => Trigger::Pushed,
        }
    }

    /// Whether the forge's list says something else than the last fetch did.
    fn differs_from(&self, listed: Option<&ListedPull>) -> bool {
        match (&self.seen, listed) {
            (Some(seen), Some(listed)) => {
                (&seen.head, &seen.base) != (&listed.head, &listed.base)
                    || seen.standing == PullStatus::Closed
                    || (seen.standing == PullStatus::Draft) != listed.draft
            }
            (Some(seen), None) => !matches!(seen.standing, PullStatus::Closed | PullStatus::Own),
            (None, listed) => listed.is_some(),
        }
    }
}

impl RepoName {
    /// Forges ignore the case of a repository's name.
    pub fn new(host: &str, name: &str) -> Self {
        Self { host: host.to_owned(), name: name.to_lowercase() }
    }
}

impl PullId {
    pub fn fact(&self, event: PullEvent) -> Fact {
        let is_reviewers = matches!(event, PullEvent::Reviewed { .. } | PullEvent::Posted);
        Event::Pull { pull: self.clone(), event }.by(if is_reviewers { Actor::Reviewer } else { Actor::Engine }, None)
    }
}

impl State {
    /// Nothing, for a delivery that is already stored.
    pub fn take_delivery(&self, id: &PullId, delivery: String) -> Vec<Fact> {
        let is_repeated = self.pulls.get(id).is_some_and(|pull| pull.deliveries.contains(&delivery));
        Vec::from_iter((!is_repeated).then(|| id.fact(PullEvent::Noticed { delivery: Some(delivery) })))
    }

    /// A notice for each PR that has changed. One that was given up on is tried again if `retries` is set.
    pub fn take_listing(&self, repository: &RepoName, open: &[ListedPull], retries: bool) -> Vec<Fact> {
        let known = self.pulls.keys().filter(|id| id.repository == *repository).map(|id| id.number);
        let numbers: BTreeSet<_> = known.chain(open.iter().map(|listed| listed.number)).collect();
        let has_news = |id: &PullId| {
            self.pulls.get(id).is_none_or(|pull| {
                let differs = pull.differs_from(open.iter().find(|listed| listed.number == id.number));
                (differs && pull.noticed.is_none()) || (pull.has_given_up() && (retries || differs))
            })
        };
        let ids = numbers.into_iter().map(|number| PullId { repository: repository.clone(), number });
        ids.filter(has_news).map(|id| id.fact(PullEvent::Noticed { delivery: None })).collect()
    }
}
