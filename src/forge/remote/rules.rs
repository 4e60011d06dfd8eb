//! What a branch asks of a PR before it takes it.

use std::collections::HashMap;

use globset::Glob;

use super::ci::Check;
use super::wire::{self, Review};
use crate::workflow::{Strategy, Want};

/// As far as the token can read them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BranchRules {
    pub checks: Vec<RequiredCheck>,
    pub approvals: u32,
    /// An approval no longer counts after a push.
    pub dismisses_approvals: bool,
    pub heeds_change_requests: bool,
    pub needs_resolved_threads: bool,
    pub needs_base_in_head: bool,
    pub has_queue: bool,
    pub strategies: Vec<Strategy>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RequiredCheck {
    /// With the App that must report it, if the rule names one.
    Named(String, Option<i64>),
    /// Every check that it matches must pass, and there must be one.
    Glob(String),
    /// Every job of the workflow at this path, which may be in another repository.
    Workflow(String),
}

impl RequiredCheck {
    pub fn name(&self) -> &str {
        let (Self::Named(name, _) | Self::Glob(name) | Self::Workflow(name)) = self;
        name
    }

    pub(super) fn covers(&self, check: &Check) -> bool {
        match self {
            Self::Named(name, app) => *name == check.name && app.zip(check.app).is_none_or(|(one, other)| one == other),
            Self::Workflow(path) => check.workflow.as_ref().is_some_and(|file| file.ends_with(path)),
            Self::Glob(glob) => {
                *glob == check.name || Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(&check.name))
            }
        }
    }
}

impl BranchRules {
    /// For where the forge gives no decision of its own. Each reviewer's last opinion counts.
    pub(super) fn reviews_wanted(&self, reviews: &[Review]) -> Vec<Want> {
        let is_opinion = |one: &&Review| one.requests_changes() || matches!(&*one.state, "APPROVED" | "DISMISSED");
        let last: HashMap<_, _> = reviews.iter().filter(is_opinion).map(|one| (wire::login(&one.user), one)).collect();
        let counted = || last.values().filter(|one| !one.dismissed && one.official != Some(false));
        let approvals = counted().filter(|one| one.state == "APPROVED" && !(one.stale && self.dismisses_approvals));
        let wants = [
            (approvals.count() < self.approvals as usize).then_some(Want::Approval),
            (self.heeds_change_requests && counted().any(|one| one.requests_changes()))
                .then_some(Want::ChangesRequested),
        ];
        wants.into_iter().flatten().collect()
    }
}

/// Those that are allowed, in the order of preference.
pub fn strategies(squash: bool, merge: bool, rebase: bool) -> Vec<Strategy> {
    let all = [(squash, Strategy::Squash), (merge, Strategy::Merge), (rebase, Strategy::Rebase)];
    all.into_iter().filter_map(|(is_allowed, strategy)| is_allowed.then_some(strategy)).collect()
}
