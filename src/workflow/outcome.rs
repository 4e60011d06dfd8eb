//! How a job can end, and what follows: the table of events in `docs/roles.md`.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::verdict::Decision;
use super::{
    Actor, Block, Carried, CheckFailure, Commit, Description, Event, FORGE_CI, Fact, Feedback, Footing, Hold, Limit,
    NewTask, News, PullRequest, Review, State, Step, Task, TaskId,
};
use crate::error::{Error, Kind, Result};
use crate::language::Language;

const TRIES_PER_HANDOUT: u32 = 2;
const HANDOUTS: u32 = 2;
const RED_CI_TRIES: u32 = 3;
const MOVES_PER_MERGE: u32 = 10;
/// For a quota whose provider does not say when it resets.
const QUOTA_PAUSE: Duration = Duration::from_secs(15 * 60);
/// For a forge that is down, or whose rate limit is used up.
const OUTAGE_PAUSE: Duration = Duration::from_secs(30);
const PAUSES_IN_A_ROW: u32 = 150;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub review_rounds: u32,
    pub ci_wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// A new footing, and the head on it if there is one that had to move.
    Stacked {
        footing: Footing,
        moved: Option<Move>,
    },
    Submitted {
        head: Commit,
        description: Description,
    },
    /// There is no commit, or none that the checks can run on.
    Rejected(Feedback),
    Asked {
        question: String,
    },
    SetupFailed(CheckFailure),
    Checked {
        head: Commit,
        setup: Vec<String>,
        passed: Vec<PassedCheck>,
        /// The failures that did not happen again.
        flaked: Vec<CheckFailure>,
    },
    ChecksOutdated {
        head: Commit,
    },
    CheckFailed {
        head: Commit,
        failure: CheckFailure,
        on_base_too: bool,
    },
    Held(Vec<Hold>),
    Published {
        head: Commit,
        change: String,
        pr: PullRequest,
    },
    Reviewed(Box<Review>),
    Posted,
    News(News),
    /// The merge has to wait for this.
    Waiting {
        on: String,
    },
    Merged {
        commit: Commit,
    },
    Tidied {
        kept: Vec<String>,
    },
    Stalled {
        cause: String,
    },
    QuotaSpent {
        cause: String,
        resets: Option<Timestamp>,
    },
    BudgetSpent {
        limit: Limit,
    },
    /// Nothing is wrong with the task, and the step is due again.
    Interrupted,
    Failed(Error),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub head: Commit,
    pub carried: Carried,
    pub conflicts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassedCheck {
    pub command: String,
    pub output: String,
}

/// How the PM's turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// The task and head that it thinks the user wants merged.
    pub proposal: Option<(TaskId, Commit)>,
}

impl Step {
    pub fn actor(self) -> Actor {
        match self {
            Self::Develop | Self::Publish => Actor::Developer,
            Self::Review | Self::Post => Actor::Reviewer,
            Self::Land | Self::Tidy => Actor::Merger,
            Self::Stack | Self::Check | Self::Look => Actor::Engine,
        }
    }
}

impl State {
    pub fn conclude(&self, task: &Task, step: Step, outcome: Outcome, rules: Rules, now: Timestamp) -> Vec<Fact> {
        let may_pause = task.tries.pauses < PAUSES_IN_A_ROW && !matches!(step, Step::Look | Step::Tidy);
        let events = match outcome {
            Outcome::News(news) => return self.take_news(task, news),
            Outcome::Stacked { footing, moved } => restack(task, footing, moved, false),
            Outcome::Submitted { head, description } => vec![Event::Submitted { head, description }],
            Outcome::Rejected(feedback) => {
                let refusal =
                    end_merge(task, format!("On the base as it now stands, {}.", feedback.headline(Language::English)));
                refusal.into_iter().chain(failed_try(task, feedback)).collect()
            }
            Outcome::Asked { question } => vec![blocked(Block::Question { question })],
            Outcome::SetupFailed(failure) => vec![blocked(Block::SetupFailed(failure))],
            Outcome::Checked { head, setup, passed, flaked } => passed_checks(task, &head, setup, passed, flaked),
            Outcome::ChecksOutdated { head } => vec![Event::ChecksOutdated { head }],
            Outcome::CheckFailed { head, failure, on_base_too } => failed_check(task, head, failure, on_base_too),
            Outcome::Held(holds) => vec![blocked(Block::Held { holds })],
            Outcome::Published { head, change, pr } => vec![Event::Published { head, change, pr }],
            Outcome::Reviewed(review) => vec![Event::Reviewed { review }],
            Outcome::Posted => [Event::ReviewPosted].into_iter().chain(after_review(task, rules)).collect(),
            Outcome::Waiting { on } => wait(task, on, rules, now),
            Outcome::Merged { commit } => vec![Event::Merged { commit, by_hand: false }],
            Outcome::Tidied { kept } => vec![Event::Tidied { kept }],
            Outcome::Stalled { cause } => stalled(task, cause),
            Outcome::QuotaSpent { cause, resets } if may_pause => {
                vec![Event::Paused { cause, until: pause_until(resets, now) }]
            }
            Outcome::QuotaSpent { cause, .. } => {
                vec![blocked(Block::Fault { error: Error::refused(cause, "It has not come back after many tries.") })]
            }
            Outcome::BudgetSpent { limit } => vec![blocked(Block::Budget { limit })],
            Outcome::Interrupted => Vec::new(),
            Outcome::Failed(Error { kind: Kind::Passing, cause, .. }) if may_pause => {
                vec![Event::Paused { cause: cause.to_string(), until: now + OUTAGE_PAUSE }]
            }
            Outcome::Failed(error) => vec![match step {
                Step::Land => Event::MergeRefused { error },
                Step::Look | Step::Tidy => Event::Warned { error },
                _ => blocked(Block::Fault { error }),
            }],
        };
        let actor_of = |event: &Event| match event {
            Event::TakenBack => Actor::Pm,
            Event::MergeRefused { .. } => Actor::Merger,
            _ => step.actor(),
        };
        events.into_iter().map(|event| Fact { actor: actor_of(&event), task: Some(task.id), event }).collect()
    }

    pub fn conclude_reply(&self, reply: Result<Reply>) -> Vec<Fact> {
        let Reply { text, proposal } = match reply {
            Ok(reply) => reply,
            Err(error) => return vec![Event::ReplyFailed { error }.by(Actor::Pm, None)],
        };
        // The engine's question comes last, so that a `yes` can't be meant for anything else.
        let is_last = self.board.inbox.len() <= 1;
        let is_current =
            |(task, head): &(TaskId, Commit)| self.tasks.get(task).and_then(Task::head_commit) == Some(head);
        let question = proposal
            .filter(|proposal| is_last && is_current(proposal))
            .map(|(task, head)| Event::MergeProposed { head }.by(Actor::Engine, task));
        [Event::Replied { text }.by(Actor::Pm, None)].into_iter().chain(question).collect()
    }

    /// Work outside a task starts only if the user accepts it.
    pub fn propose(&self, by: &Task, title: &str, body: &str) -> Result<Vec<Fact>> {
        let task = NewTask { title: title.to_owned(), body: body.to_owned(), ..NewTask::default() };
        let mut facts =
            self.plan(Actor::Developer, title, &format!("Proposed by the developer of {}", by.id), &[task])?;
        facts.push(blocked(Block::Proposed { by: by.id }).by(Actor::Developer, self.next_task_id()));
        Ok(facts)
    }
}

/// When to try again after a provider's quota ran out.
pub fn pause_until(resets: Option<Timestamp>, now: Timestamp) -> Timestamp {
    resets.unwrap_or(now + QUOTA_PAUSE).max(now + SHORTEST_PAUSE)
}

pub(super) fn blocked(block: Block) -> Event {
    Event::Blocked { block }
}

/// Tells the user why their word came to nothing, if they gave one.
fn end_merge(task: &Task, cause: impl std::fmt::Display) -> Option<Event> {
    let error = Error::refused(
        cause,
        if task.block.is_some() {
            "`rolegate status` shows what it needs now."
        } else {
            "The new head needs a new review and a new word. `rolegate run` goes on with it."
        },
    );
    task.consent.is_some().then_some(Event::MergeRefused { error })
}

pub(super) fn restack(task: &Task, footing: Footing, moved: Option<Move>, by_hand: bool) -> Vec<Event> {
    let Some(Move { head, carried, conflicts }) = moved else { return vec![Event::Based { footing }] };
    let carried = if conflicts.is_empty() { carried } else { Carried::Nothing };
    let refusal = match carried {
        _ if by_hand => end_merge(task, "Someone else has moved the task's branch. Their commits are kept."),
        _ if !conflicts.is_empty() => {
            end_merge(task, format!("The change conflicts with the base in {}.", conflicts.join(", ")))
        }
        Carried::Nothing => end_merge(task, "On top of the new base, the change is not the one that was reviewed."),
        _ if task.consent.is_some() && task.tries.moves >= MOVES_PER_MERGE => Some(Event::MergeRefused {
            error: Error::refused(
                "The base keeps moving faster than the checks run.",
                "Give the word again at a quieter time.",
            ),
        }),
        _ => None,
    };
    // The block was about another change. A push by hand may even be the very thing that it waited for.
    let resumed =
        (carried == Carried::Nothing && task.block.is_some()).then_some(Event::Resumed { onto_newest_base: false });
    let sent_back = (!conflicts.is_empty()).then_some(Event::SentBack { feedback: Feedback::Conflict });
    let moved = [Event::Based { footing }, Event::Moved { head, carried, conflicts, by_hand }];
    refusal.into_iter().chain(moved).chain(resumed).chain(sent_back).collect()
}

/// One more try, then two with a fresh start, then the user.
fn failed_try(task: &Task, feedback: Feedback) -> Vec<Event> {
    let failed = task.tries.failed + 1;
    let escalation = if failed >= TRIES_PER_HANDOUT * HANDOUTS || task.block.is_some() {
        Some(blocked(Block::OutOfTries { last: feedback.clone() }))
    } else {
        failed.is_multiple_of(TRIES_PER_HANDOUT).then_some(Event::TakenBack)
    };
    [Event::SentBack { feedback }].into_iter().chain(escalation).collect()
}

fn passed_checks(
    task: &Task,
    head: &Commit,
    setup: Vec<String>,
    passed: Vec<PassedCheck>,
    flaked: Vec<CheckFailure>,
) -> Vec<Event> {
    let waived = task.consent.iter().flat_map(|consent| consent.waived.clone()).collect();
    let (checks, outputs) = passed.into_iter().map(|check| (check.command, check.output)).unzip();
    let flaked = flaked.into_iter().map(|failure| Event::CheckFlaked { head: head.clone(), failure });
    flaked.chain([Event::ChecksPassed { head: head.clone(), checks, waived, setup, outputs }]).collect()
}

fn failed_check(task: &Task, head: Commit, failure: CheckFailure, on_base_too: bool) -> Vec<Event> {
    let mut events =
        Vec::from_iter(end_merge(task, format!("The check `{}` fails on the merged result.", failure.command)));
    events.push(Event::CheckFailed { head, command: failure.command.clone() });
    if on_base_too {
        events.push(blocked(Block::BaseFails(failure)));
    } else {
        events.extend(failed_try(task, Feedback::CheckFailed(failure)));
    }
    events
}

pub(super) fn failed_ci(task: &Task, output: String) -> Vec<Event> {
    let feedback = Feedback::CiFailed { output };
    let mut events = Vec::from_iter(end_merge(task, "The forge's CI has failed."));
    events.extend(task.head_commit().map(|head| Event::CheckFailed { head: head.clone(), command: FORGE_CI.into() }));
    events.push(Event::SentBack { feedback: feedback.clone() });
    if task.tries.red_ci >= RED_CI_TRIES || task.block.is_some() {
        events.push(blocked(Block::OutOfTries { last: feedback }));
    }
    events
}

fn stalled(task: &Task, cause: String) -> Vec<Event> {
    let feedback = Feedback::Stalled { cause };
    let escalation = (task.tries.stalls + 1 >= HANDOUTS).then(|| blocked(Block::OutOfTries { last: feedback.clone() }));
    [Event::SentBack { feedback }, Event::TakenBack].into_iter().chain(escalation).collect()
}

fn after_review(task: &Task, rules: Rules) -> Vec<Event> {
    let Some(review) = task.review().filter(|review| !review.verdict.is_clear()) else { return Vec::new() };
    if review.verdict.verdict != Decision::RequestChanges {
        return Vec::from_iter((!task.developing).then(|| blocked(Block::Inconclusive)));
    }
    let escalation = (task.tries.rounds >= rules.review_rounds).then(|| blocked(Block::OutOfRounds));
    [Event::SentBack { feedback: Feedback::Blockers }].into_iter().chain(escalation).collect()
}

fn wait(task: &Task, on: String, rules: Rules, now: Timestamp) -> Vec<Event> {
    match task.merge_wait.as_ref().map(|(_, deadline)| *deadline) {
        Some(deadline) if now >= deadline => {
            let cause = format!("The merge waited for {on} as long as the limit `ci_wait` allows.");
            vec![Event::MergeRefused {
                error: Error::refused(cause, "Look at the PR on the forge, then give the word again."),
            }]
        }
        Some(_) if task.intent.is_none() => Vec::new(),
        deadline => vec![Event::MergeWaits { on, until: deadline.unwrap_or(now + rules.ci_wait) }],
    }
}
