//! Puts a head's CI together with the rules of its base.

use super::Remote;
use super::ci::Check;
use super::dialect::{MergeState, Standing};
use super::rules::RequiredCheck;
use crate::error::Result;
use crate::workflow::{CheckState, CiCheck, Commit, Mergeability, Want};

impl Remote {
    pub(super) async fn mergeability_of(&self, pr: u64, head: &Commit, base: &str) -> Result<Mergeability> {
        let pr = self.pr(pr).await?;
        let (standing, ci) =
            tokio::try_join!(self.dialect.standing(&self.api, &pr, head, base), self.dialect.ci(&self.api, head))?;
        let needs_update = self.needs_update(&standing, head, base).await?;
        let Standing { rules, mut wants, merge_state, queue, .. } = standing;
        let unstarted_checks = if rules.checks.is_empty() {
            // A forge starts no workflow for a PR with a conflict.
            if needs_update { Vec::new() } else { self.due_checks(&ci, &pr, head, base).await? }
        } else {
            // What rolegate may be unable to see has passed, if the forge says that all has.
            let has_passed = |rule: &RequiredCheck| {
                merge_state == MergeState::Clear && (ci.is_partial || matches!(rule, RequiredCheck::Workflow(_)))
            };
            let is_reported = |rule: &RequiredCheck| ci.checks.iter().any(|check| rule.covers(check));
            let unreported = rules.checks.iter().filter(|rule| !is_reported(rule) && !has_passed(rule));
            unreported.map(|rule| rule.name().to_owned()).collect()
        };
        wants.extend(pr.draft.then_some(Want::ReadyForReview));
        let cancelled = ci.checks.iter().filter(|check| check.is_cancelled);
        Ok(Mergeability {
            cancelled_checks: cancelled.map(|check| check.name.clone()).collect(),
            checks: by_name(ci.checks, &unstarted_checks, &rules.checks),
            unstarted_checks,
            branch_requires_checks: !rules.checks.is_empty(),
            wants,
            needs_update,
            strategies: rules.strategies,
            queue,
        })
    }

    /// Never for a head that has the base in it, whatever a forge that lags may say.
    pub(super) async fn needs_update(&self, standing: &Standing, head: &Commit, base: &str) -> Result<bool> {
        let Some(tip) = &standing.base_tip else { return Ok(false) };
        if self.repo.resolve(tip.as_str())?.is_some() && self.repo.contains(head, tip)? {
            return Ok(false);
        }
        // A queue brings the base in by itself.
        let is_strict = standing.rules.needs_base_in_head || standing.merge_state == MergeState::Behind;
        if standing.merge_state == MergeState::Conflict || (is_strict && standing.queue.is_none()) {
            return Ok(true);
        }
        if standing.merge_state != MergeState::MayConflict {
            return Ok(false);
        }
        self.fetch_commit(tip, &format!("refs/heads/{base}")).await?;
        Ok(self.repo.plain_merge(head, tip).await?.is_none())
    }
}

/// Checks that share a name, as those of a push and of its PR do, are one, and as good as the worst of them.
fn by_name(checks: Vec<Check>, unstarted: &[String], required: &[RequiredCheck]) -> Vec<CiCheck> {
    let is_required = |check: &Check| required.is_empty() || required.iter().any(|rule| rule.covers(check));
    let reported = checks.into_iter().map(|check| (is_required(&check), check));
    let unstarted = unstarted.iter().map(|name| (true, Check::new(name.clone(), CheckState::Pending)));
    let mut named: Vec<CiCheck> = Vec::new();
    for (is_required, check) in reported.chain(unstarted) {
        match named.iter_mut().find(|twin| twin.name == check.name && twin.is_required == is_required) {
            Some(twin) if twin.state == CheckState::Passed || check.state == CheckState::Failed => {
                twin.state = check.state
            }
            Some(_) => {}
            None => named.push(CiCheck { name: check.name, state: check.state, is_required }),
        }
    }
    named.sort_by(|one, other| one.name.cmp(&other.name));
    named
}
