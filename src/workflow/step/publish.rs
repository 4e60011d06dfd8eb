//! Puts a checked head on its branch and its PR.

use std::collections::BTreeSet;

use super::report::Report;
use super::{Rules, Step, poll};
use crate::workflow::{
    Block, Change, Commit, Event, Fact, Position, PullRequest, PushConcern, Spec, State, Task, Writer,
};

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub spec: Spec,
    pub writers: Vec<Writer>,
    /// The branch of the unmerged task that it is stacked on.
    pub beneath: Option<String>,
    /// For the PR, if it has one already.
    pub poll: Option<poll::Job>,
    pub allowed: BTreeSet<String>,
    pub added_by_hand: BTreeSet<String>,
    pub reviews: usize,
    /// Whether an earlier try may have pushed the head.
    pub has_begun: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// `digest` is of the head's own diff.
    Published {
        head: Commit,
        digest: String,
        pr: PullRequest,
        /// For a head that needs no review, and so is about to be offered or merged.
        report: Report,
    },
    Held(Vec<PushConcern>),
    /// It has to be dealt with first.
    News(poll::News),
    /// The base no longer holds the commit that the task started from.
    BaseRewritten,
    /// The branch's name is taken, and this has another.
    Renamed(Box<Position>),
    /// Someone pushed just before, which the next try finds.
    Overtaken,
}

impl Job {
    pub(super) fn of(state: &State, task: &Task) -> Option<Self> {
        Some(Self {
            change: task.change()?.clone(),
            spec: task.spec.clone(),
            writers: task.development.writers.clone(),
            beneath: state.layers(task).pop().map(|layer| layer.branch),
            poll: poll::Job::of(task),
            allowed: task.allowed(),
            added_by_hand: task.work.added_by_hand.clone(),
            reviews: task.reviews().len(),
            has_begun: task.has_intent(),
        })
    }
}

impl Outcome {
    pub(super) fn facts(self, state: &State, task: &Task, rules: Rules) -> Vec<Fact> {
        let event = match self {
            Self::Published { head, digest, pr, report } => {
                // A merge's refusal says it instead.
                let is_dismissed = task.consent().is_none() && task.is_cleared() && report.newly_wants_approval(task);
                let events = report.events(task).into_iter().chain(is_dismissed.then_some(Event::ApprovalDismissed));
                let published = Event::Published { head, change: digest, pr };
                return [Step::Publish.facts(task, [published]), Step::Poll.facts(task, events)].concat();
            }
            Self::Held(holds) => Block::Held { holds }.into(),
            Self::News(news) => return news.facts(state, task, rules),
            Self::BaseRewritten => Event::BaseMoved,
            Self::Renamed(position) => Event::Based { position: *position },
            Self::Overtaken => return Vec::new(),
        };
        Step::Publish.facts(task, [event])
    }
}
