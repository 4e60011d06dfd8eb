//! What a forge says of a PR's head on its way into the base: its CI, and the branch's rules.

use serde::{Deserialize, Serialize};

use super::{Commit, Strategy};

#[derive(Clone, Debug, PartialEq)]
pub struct Mergeability {
    /// Only the newest run of each. One that is due and has not begun is pending.
    pub checks: Vec<CiCheck>,
    /// The names of those that have not begun.
    pub unstarted_checks: Vec<String>,
    /// The names of those that stay pending until someone runs them again.
    pub cancelled_checks: Vec<String>,
    /// If not, it is only rolegate that requires them, and an override can waive them.
    pub branch_requires_checks: bool,
    pub wants: Vec<Want>,
    /// The forge will merge only once the base is in the head: its rules say so, or it sees a conflict.
    pub needs_update: bool,
    /// Those that the repository and the branch's rules allow. With a merge queue, only its own.
    pub strategies: Vec<Strategy>,
    /// `None` if the base has no merge queue.
    pub queue: Option<QueuePlace>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CiCheck {
    pub name: String,
    pub state: CheckState,
    /// Where the branch requires no check, rolegate requires all.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Passed,
    Failed,
    Pending,
}

/// What only a person can give the forge, besides CI. The log stores these, so a name here never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Want {
    Approval,
    /// Someone's request for changes stands.
    ChangesRequested,
    /// This many conversations are open.
    Conversations(u32),
    ReadyForReview,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueuePlace {
    Inside,
    /// With the last time that the queue put the PR out, unless it has gone in again since.
    Outside(Option<Ejection>),
    /// The forge shows that the PR went in, and neither its place nor its way out. One of the two lags.
    Unclear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ejection {
    pub cause: EjectionCause,
    /// The forge's own words.
    pub said: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EjectionCause {
    /// On this commit of the queue's, if the forge names it.
    FailedChecks(Option<Commit>),
    Conflict,
    /// Such as a person's removing it, or a time-out. No developer can mend that.
    Other,
}

impl Default for Mergeability {
    /// That of a forge with no CI and no rules.
    fn default() -> Self {
        let strategies = vec![Strategy::Squash, Strategy::Merge, Strategy::Rebase];
        Self {
            checks: Vec::new(),
            unstarted_checks: Vec::new(),
            cancelled_checks: Vec::new(),
            branch_requires_checks: false,
            wants: Vec::new(),
            needs_update: false,
            strategies,
            queue: None,
        }
    }
}

impl Mergeability {
    /// The names of the required checks that are in this state.
    pub fn required(&self, state: CheckState) -> Vec<String> {
        let found = self.checks.iter().filter(|check| check.is_required && check.state == state);
        found.map(|check| check.name.clone()).collect()
    }
}
