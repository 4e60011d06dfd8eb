//! Merges the head that the user's word covers, or reports what stands in the way. Other steps deal with that.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::setback::end_merge;
use super::{Environment, Rules, Step, poll};
use crate::workflow::trailers::Trailers;
use crate::workflow::{
    Change, CheckName, Commit, Event, Fact, Head, Mergeability, PendingMerge, QueuePlace, Refusal, Requirements,
    Setback, State, Strategy, Task, Wait, Want,
};

#[derive(Clone, Debug)]
pub struct Job {
    pub poll: poll::Job,
    pub environment: Environment,
    /// Each commit that the task has started from.
    pub starts: BTreeSet<Commit>,
    /// They have all been merged.
    pub predecessors: Vec<Change>,
    pub word: PendingMerge,
    pub trailers: Trailers,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Merged(Commit),
    News(poll::News),
    /// The worktree has changes that the word does not cover.
    Uncovered(Setback),
    /// The forge would refuse.
    Refused(Refusal),
    /// It stands in for the usual one.
    OtherStrategy(Strategy),
    WaivesPending(Vec<String>),
    /// The head has to move onto the base, and be pushed.
    BaseMoved,
    /// The head can stay, and this is to be tested in its place, unless it has the head's own files.
    ResultMade {
        base: Commit,
        commit: Commit,
        is_tested: bool,
    },
    /// The settings name a check that this commit has not run.
    ChecksOutdated(Commit),
    MustWait(Wait),
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            poll: poll::Job::of(task)?,
            environment: Environment::of(state, task)?,
            starts: task.work.starts.iter().cloned().collect(),
            predecessors: state.beneath(task).into_values().filter_map(Task::change).cloned().collect(),
            word: task.merge()?.clone(),
            trailers: Trailers::of(task, task.consent()?),
        })
    }

    /// What the forge's rules put in the way, which no push and no test would change.
    pub fn obstacle(&self, found: &Mergeability) -> Option<Outcome> {
        let (requirements, consent) = (Requirements::of(found), &self.word.consent);
        let (pending, strategy) =
            (awaited_checks(&self.poll.change.head, found), requirements.strategy(consent.strategy));
        let refusal = if self.has_entered(found) {
            return Some(Outcome::MustWait(Wait::ForgeQueue));
        } else if self.word.has_moved && !self.word.lacked_approval && found.wants.contains(&Want::Approval) {
            Refusal::ApprovalDismissed
        } else if found.wants == [Want::Approval] && self.poll.pr.base != self.poll.change.position.target {
            Refusal::UnapprovedAfterRetarget
        } else if !found.wants.is_empty() {
            Refusal::ForgeWants(found.wants.clone())
        } else if strategy != consent.strategy && consent.names_strategy {
            Refusal::StrategyForbidden { strategy: consent.strategy, allowed: requirements.strategies() }
        } else if consent.waives_pending && !pending.is_empty() && found.branch_requires_checks {
            Refusal::ChecksRequired(pending)
        } else {
            return (strategy != consent.strategy).then_some(Outcome::OtherStrategy(strategy));
        };
        Some(Outcome::Refused(refusal))
    }

    /// Whether a head that lacks the base has to be pushed with it, though the two merge cleanly.
    ///
    /// CI that runs for PRs into the base never began for one that was aimed at another task, and only a push starts it.
    pub fn needs_push(&self, found: &Mergeability) -> bool {
        let poll::Job { change, pr, .. } = &self.poll;
        let awaits_unstarted = !self.word.consent.waives_pending
            && awaited_checks(&change.head, found).iter().any(|check| found.unstarted_checks.contains(check));
        found.needs_update || (pr.base != change.position.target && awaits_unstarted)
    }

    /// Whether to push before the word is refused for an approval, since a later push might dismiss that.
    pub fn pushes_before_approval(&self, found: &Mergeability) -> bool {
        !self.word.has_moved
            && found.wants.contains(&Want::Approval)
            && !self.has_entered(found)
            && self.needs_push(found)
    }

    fn has_entered(&self, found: &Mergeability) -> bool {
        self.poll.may_be_queued && matches!(found.queue, Some(QueuePlace::Inside | QueuePlace::Unclear))
    }

    /// What CI that has not finished calls for.
    pub fn unfinished_ci(&self, found: &Mergeability) -> Option<Outcome> {
        let head = &self.poll.change.head;
        let pending = awaited_checks(head, found);
        if pending.iter().all(|check| head.waived_pending.contains(check)) {
            return None;
        }
        Some(if self.word.consent.waives_pending {
            Outcome::WaivesPending(pending)
        } else {
            Outcome::MustWait(Wait::Ci)
        })
    }
}

/// A word that waives the forge's failed CI waits for none of it.
pub(super) fn awaited_checks(head: &Head, found: &Mergeability) -> Vec<String> {
    if head.waived().contains(&CheckName::ForgeCi) { Vec::new() } else { Requirements::of(found).pending_checks }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules, now: Timestamp) -> Vec<Fact> {
        let is_out_of_rounds = task.merge().is_some_and(PendingMerge::is_out_of_rounds);
        let refused = |error| Event::MergeRefused { error };
        let event = match self {
            Self::Merged(commit) => Event::Merged { commit, by_hand: false },
            Self::News(news) => return news.facts(state, task, rules),
            Self::Uncovered(setback) => return Step::Merge.facts(task, end_merge(task, setback)),
            Self::Refused(error) => refused(error),
            Self::OtherStrategy(strategy) => Event::StrategyChosen { strategy },
            Self::WaivesPending(checks) => Event::PendingWaived { checks },
            Self::BaseMoved => Event::BaseMoved,
            Self::ResultMade { .. } if is_out_of_rounds => refused(Refusal::BaseKeepsMoving),
            Self::ResultMade { base, commit, is_tested } => Event::MergeResultMade { base, commit, is_tested },
            Self::ChecksOutdated(head) => Event::ChecksOutdated { head },
            Self::MustWait(Wait::ForgeQueue) if is_out_of_rounds => refused(Refusal::NeverThroughQueue),
            Self::MustWait(on @ Wait::ForgeQueue) => Event::MergeWaits { on, until: None, checks: Vec::new() },
            Self::MustWait(on) => {
                let until = task.merge().and_then(|merge| merge.deadline).or(Some(now + rules.ci_wait));
                let checks = if on == Wait::Ci { pending_checks(task) } else { Vec::new() };
                timed_out(task, on, now).unwrap_or(Event::MergeWaits { on, until, checks })
            }
        };
        Step::Merge.facts(task, [event])
    }
}

pub(super) fn timed_out(task: &Task, on: Wait, now: Timestamp) -> Option<Event> {
    let error = match on {
        Wait::ForgeQueue => return None,
        Wait::Ci if task.head()?.requirements.branch_requires_checks => {
            Refusal::RequiredCiTimedOut(pending_checks(task))
        }
        Wait::Ci => Refusal::CiTimedOut(pending_checks(task)),
        Wait::Branches => Refusal::WaitedTooLong(on),
    };
    (now >= task.merge()?.deadline?).then_some(Event::MergeRefused { error })
}

fn pending_checks(task: &Task) -> Vec<String> {
    task.head().map(|head| head.requirements.pending_checks.clone()).unwrap_or_default()
}
