//! Why a task waits for the user, and what they can do about it.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{CheckFailure, Feedback, Task, TaskId};
use crate::error::Error;
use crate::text;

const OUTPUT_SHOWN: usize = 1_200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Block {
    Proposed {
        by: TaskId,
    },
    Question {
        question: String,
    },
    /// The developer has had all its tries at this.
    OutOfTries {
        last: Feedback,
    },
    OutOfRounds,
    /// The review left a file unread, or is unsure of a blocker.
    Inconclusive,
    SetupFailed(CheckFailure),
    /// The developer can't be blamed, since the check fails without the change too.
    BaseFails(CheckFailure),
    Budget {
        limit: String,
    },
    /// Nothing is pushed until the user allows these.
    Held {
        holds: Vec<Hold>,
    },
    Orphaned {
        cancelled: TaskId,
    },
    Fault {
        error: Error,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub path: String,
    pub reason: String,
    pub fingerprint: String,
}

impl Task {
    /// The cause of the block, and then the ways out of it.
    pub fn waiting_for(&self) -> Option<String> {
        let block = self.block.as_ref().filter(|_| self.status() == super::Status::Blocked)?;
        let mut said = format!("{}\n{}", self.cause_of(block).trim_end(), ways_out(block, self));
        if !self.refused_hosts.is_empty() {
            let hosts = self.refused_host_list();
            let _ = write!(said, "\nThe sandbox refused {hosts}. `rolegate allow {}` opens the way.", self.id.0);
        }
        Some(said)
    }

    pub(super) fn refused_host_list(&self) -> String {
        Vec::from_iter(self.refused_hosts.iter().map(String::as_str)).join(", ")
    }

    fn cause_of(&self, block: &Block) -> String {
        let shown = |output: &str| text::clip(output.trim(), OUTPUT_SHOWN).into_owned();
        match block {
            Block::Proposed { by } => format!("The developer of {by} proposes this task: {}", shown(&self.body)),
            Block::Question { question } => format!("The developer asks: {question}"),
            Block::OutOfTries { last } => {
                format!("No tries are left, and {}.\n{}", last.headline(), shown(last.output().unwrap_or_default()))
            }
            Block::OutOfRounds => {
                format!("The limit `review_rounds` is reached, and these remain:{}", self.objections())
            }
            Block::Inconclusive => format!("The review could not clear the change:{}", self.objections()),
            Block::SetupFailed(CheckFailure { command, output }) => {
                format!("The `setup` command `{command}` failed.\n{}", shown(output))
            }
            Block::BaseFails(CheckFailure { command, output }) => {
                format!("The check `{command}` fails, and it fails on the base too.\n{}", shown(output))
            }
            Block::Budget { limit } => format!("The limit `{limit}` is spent, at {} tokens.", self.usage().charged()),
            Block::Held { holds } => {
                let lines: String = holds.iter().map(|hold| format!("\n- {}", hold.reason)).collect();
                format!("Nothing was pushed.{lines}")
            }
            Block::Orphaned { cancelled } => format!("It comes after {cancelled}, which was cancelled."),
            Block::Fault { error } => error.to_string(),
        }
    }

    fn objections(&self) -> String {
        let Some(verdict) = self.reviews.last().map(|review| &review.verdict) else { return String::new() };
        let blockers = verdict.blockers.iter().map(|blocker| {
            let doubt = if blocker.unsure { ", unsure" } else { "" };
            let line = blocker.line.map(|line| format!(":{line}")).unwrap_or_default();
            format!("\n- {}{line} ({}{doubt}): {}", blocker.path, blocker.severity, text::one_line(&blocker.message))
        });
        let unread = verdict
            .coverage
            .failed
            .iter()
            .map(|file| format!("\n- {} was not read: {}", file.path, text::one_line(&file.reason)));
        text::clip(&blockers.chain(unread).collect::<String>(), 4 * OUTPUT_SHOWN).into_owned()
    }
}

fn ways_out(block: &Block, task: &Task) -> String {
    let n = task.id.0;
    let anyway = if task.can_be_overridden() {
        format!(" `rolegate merge {n} --override` merges it as it is.")
    } else {
        String::new()
    };
    match block {
        Block::Proposed { .. } => format!("Run `rolegate task accept {n}` or `rolegate task drop {n}`."),
        Block::Question { .. } => format!("Reply with `rolegate answer {n} TEXT`."),
        Block::OutOfTries { .. } | Block::OutOfRounds | Block::Inconclusive => {
            format!(
                "Guide it with `rolegate revise {n} TEXT`, or run `rolegate retry {n}` or `rolegate cancel {n}`.{anyway}"
            )
        }
        Block::SetupFailed(_) | Block::BaseFails(_) => format!(
            "Mend the base or .pm/config.toml, then run `rolegate retry {n}`. `rolegate shell {n}` opens its sandbox.{anyway}"
        ),
        Block::Budget { limit } => {
            format!("Raise `{limit}` under [limits] and run `rolegate retry {n}`, or `rolegate cancel {n}`.")
        }
        Block::Held { .. } => {
            format!("`rolegate allow {n}` pushes it as it is. `rolegate revise {n} TEXT` has it changed.")
        }
        Block::Orphaned { .. } => {
            format!("`rolegate retry {n}` goes on without that change. `rolegate cancel {n}` ends it.")
        }
        Block::Fault { .. } => format!("`rolegate retry {n}` goes on from here."),
    }
}
