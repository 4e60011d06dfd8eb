//! What people and CI do to a task's PR, and what follows from it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Step;
use super::restack::Restacked;
use super::setback::end_merge;
use crate::error::TaskError;
use crate::workflow::{
    Actor, Block, Change, Channel, CheckName, Commit, Event, Fact, Feedback, Order, Person, PullRequest, Refusal,
    Selection, Setback, State, Task,
};

const RED_CI_TRIES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Job {
    pub change: Change,
    pub pr: PullRequest,
    /// The comments that have been dealt with.
    pub handled_comments: BTreeSet<String>,
    /// The task's own, by which its PR is told from another of the same number.
    pub commits: BTreeSet<Commit>,
    /// Whether red CI on the head would be news.
    pub awaits_ci: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum News {
    Merged(Commit),
    /// Into the branch of the task that it is stacked on, and so not into the base.
    MergedBeneath(Commit),
    Closed,
    /// The forge has no such PR, or has given its number to another.
    Lost,
    /// With its new base.
    Retargeted(String),
    Open {
        pushed: Option<Box<Restacked>>,
        red_ci: Option<String>,
        comments: Vec<PrComment>,
    },
}

/// What a person wrote on a PR.
#[derive(Clone, Debug, PartialEq)]
pub struct PrComment {
    /// Unique within the PR.
    pub id: String,
    pub author: String,
    /// Whether the user's settings list the author.
    pub by_approver: bool,
    /// Anyone with write access may have done that. Each edit of an approver's comment gives it a new id.
    pub is_edited: bool,
    pub requests_changes: bool,
    /// When it was written or last edited, by this machine's clock.
    pub at: Timestamp,
    pub text: String,
}

impl Job {
    pub(super) fn of(task: &Task) -> Option<Self> {
        let (change, tracked) = (task.change()?.clone(), task.tracked_pr()?.clone());
        let is_unreported = change.head.is_published && !change.head.failed_checks.contains(&CheckName::ForgeCi);
        let is_final = task.consent().is_some() || (!task.is_developing() && task.block().is_none());
        let commits = task.work.commits.clone();
        Some(Self {
            change,
            pr: tracked.pr,
            handled_comments: tracked.handled_comments,
            commits,
            awaits_ci: is_unreported && is_final,
        })
    }
}

impl News {
    pub const NONE: Self = Self::Open { pushed: None, red_ci: None, comments: Vec::new() };

    pub(super) fn facts(self, state: &State, task: &Task) -> Vec<Fact> {
        let merged = |commit, by_hand| Event::Merged { commit, by_hand }.by(Actor::Merger, task.id);
        let by_engine =
            |events: Vec<Event>| Vec::from_iter(events.into_iter().map(|event| event.by(Step::Poll.actor(), task.id)));
        match self {
            Self::Merged(commit) => vec![merged(commit, task.consent().is_none())],
            Self::MergedBeneath(commit) => {
                // Its change now lands with its predecessors, so its successors must wait for those.
                let successors = state.live_tasks().filter(|next| next.spec.after.contains(&task.id));
                let rechained = Event::Rechained { from: vec![task.id], onto: task.spec.after.clone() };
                successors
                    .map(|next| rechained.clone().by(Actor::Engine, next.id))
                    .chain([merged(commit, true)])
                    .collect()
            }
            Self::Closed => by_engine(vec![Event::Cancelled { on_forge: true }]),
            Self::Lost => by_engine(vec![Event::PrLost]),
            Self::Retargeted(base) => {
                let block = Block::Fault { error: TaskError::Retargeted { base }.into() };
                let is_new = task.block() != Some(&block) || task.consent().is_some();
                by_engine(Vec::from_iter(is_new.then(|| block.into())))
            }
            Self::Open { pushed, red_ci, comments } => {
                let events = match (pushed, red_ci) {
                    (Some(pushed), _) => pushed.events(task, true),
                    (None, Some(output)) => failed_ci(task, output),
                    (None, None) => Vec::new(),
                };
                let comments = take_comments(state, task, comments, events.is_empty());
                [by_engine(events), comments].concat()
            }
        }
    }
}

fn failed_ci(task: &Task, output: String) -> Vec<Event> {
    let feedback = Feedback::CiFailed { output };
    let mut events = Vec::from_iter(end_merge(task, Setback::CiFailed));
    events
        .extend(task.head_commit().map(|head| Event::CheckFailed { head: head.clone(), command: CheckName::ForgeCi }));
    events.push(Event::SentBack { feedback: feedback.clone() });
    if task.tries().red_ci >= RED_CI_TRIES || task.block().is_some() {
        events.push(Block::OutOfTries { last: feedback }.into());
    }
    events
}

/// An order counts only as the approvers' last word, and only if there is no other news, which they had not seen.
fn take_comments(state: &State, task: &Task, mut comments: Vec<PrComment>, is_quiet: bool) -> Vec<Fact> {
    comments.retain(|comment| task.tracked_pr().is_some_and(|pr| !pr.handled_comments.contains(&comment.id)));
    let logged = |PrComment { id, author, text, .. }| Event::Commented { id, author, text }.by(Actor::Engine, task.id);
    let mut facts: Vec<_> = comments.iter().cloned().map(logged).collect();
    comments.retain(|comment| comment.by_approver);
    let requests: Vec<_> = comments.iter().filter(|comment| comment.requests_changes).collect();
    let revisions = requests.iter().flat_map(|request| Feedback::Revision { text: request.text.clone() }.resume());
    let word = comments.last().filter(|_| is_quiet && requests.is_empty()).and_then(|last| word_in(state, task, last));
    facts.extend(revisions.chain(word).map(|event| event.by(Actor::User, task.id)));
    facts
}

/// An order covers this PR alone, and only if the head was already waiting when it was written.
fn word_in(state: &State, task: &Task, comment: &PrComment) -> Option<Event> {
    let is_for_this = |order: &Order| !matches!(&order.selection, Selection::Named(tasks) if !tasks.contains(&task.id));
    let author = comment.author.clone();
    let order = Order::parse(&comment.text).filter(|order| is_for_this(order) && !comment.is_edited);
    Some(match (order, task.consent()) {
        (Some(_), None) if comment.at < task.since || !task.head()?.is_published => {
            Event::Refused { error: Refusal::EarlyWord { id: task.id, author } }
        }
        (Some(order), None) => {
            let approver = Person { name: author, channel: Channel::Forge };
            let consent = state.consent_for(task, &order, &[], &approver, &comment.text);
            consent.map_or_else(|error| Event::Refused { error }, |consent| Event::Consented { consent })
        }
        (None, Some(consent)) if consent.approver.channel == Channel::Forge => {
            Event::MergeRefused { error: Refusal::LaterComment { author } }
        }
        _ => return None,
    })
}
