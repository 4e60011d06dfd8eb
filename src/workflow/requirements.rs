//! What the log keeps of a forge's answer about a head: all that the card shows of it, and no passed check.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{CheckState, Ejection, Mergeability, QueuePlace, Strategy, Want};

/// The default is that of a forge with no CI and no rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub wants: Vec<Want>,
    pub pending_checks: Vec<String>,
    /// Those among them that have to be run again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cancelled_checks: Vec<String>,
    /// If so, no override waives them.
    #[serde(skip_serializing_if = "Not::not")]
    pub branch_requires_checks: bool,
    /// The word will have the base pushed into the PR.
    #[serde(skip_serializing_if = "Not::not")]
    pub needs_update: bool,
    /// The forge could not be asked, so the rest may be out of date.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_unknown: bool,
    /// The branch does not require these, so the user decides.
    pub failed_optional_checks: Vec<String>,
    pub forbidden_strategies: Vec<Strategy>,
    pub has_queue: bool,
    /// The last one, by which a new one is told.
    pub ejection: Option<Ejection>,
}

impl Requirements {
    pub fn of(found: &Mergeability) -> Self {
        // A forge's order may differ from one answer to the next, which is no change.
        let names = |is_required, state| {
            let checks = found.checks.iter().filter(|check| check.is_required == is_required && check.state == state);
            let mut names = Vec::from_iter(checks.map(|check| check.name.clone()));
            names.sort();
            names.dedup();
            names
        };
        let pending_checks = names(true, CheckState::Pending);
        Self {
            wants: found.wants.clone(),
            cancelled_checks: pending_checks
                .iter()
                .filter(|name| found.cancelled_checks.contains(name))
                .cloned()
                .collect(),
            pending_checks,
            branch_requires_checks: found.branch_requires_checks,
            needs_update: found.needs_update,
            is_unknown: false,
            failed_optional_checks: names(false, CheckState::Failed),
            forbidden_strategies: Strategy::ALL.into_iter().filter(|one| !found.strategies.contains(one)).collect(),
            has_queue: found.queue.is_some(),
            ejection: if let Some(QueuePlace::Outside(ejection)) = &found.queue { ejection.clone() } else { None },
        }
    }

    pub fn strategies(&self) -> Vec<Strategy> {
        Strategy::ALL.into_iter().filter(|one| !self.forbidden_strategies.contains(one)).collect()
    }

    /// What a plain word does, where the repository's setting is `usual`.
    pub fn strategy(&self, usual: Strategy) -> Strategy {
        let allowed = self.strategies();
        if allowed.contains(&usual) { usual } else { allowed.first().copied().unwrap_or(usual) }
    }

    pub(super) fn failed_besides(&self, known: &[String]) -> Vec<String> {
        self.failed_optional_checks.iter().filter(|check| !known.contains(check)).cloned().collect()
    }
}
