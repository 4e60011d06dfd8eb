//! Puts a head's CI together with the rules of its base.

use super::Remote;
use super::ci::Check;
use super::dialect::{Standing, Verdict};
use super::rules::RequiredCheck;
use crate::error::Result;
use crate::git::Tree;
use crate::workflow::{CheckState, CiCheck, Commit, Mergeability, Want};

impl Remote {
    pub(super) async fn mergeability_of(&self, pr: u64, head: &Commit, base: &str) -> Result<Mergeability> {
        let pr = self.pr(pr).await?;
        let (standing, mut ci) =
            tokio::try_join!(self.dialect.standing(&self.api, &pr, head, base), self.dialect.ci(&self.api, head))?;
        let needs_update = self.needs_update(&standing, head, base).await?;
        let Standing { rules, mut wants, verdict, queue, .. } = standing;
        let awaited = if rules.checks.is_empty() {
            // A forge starts no workflow for a PR with a conflict.
            if needs_update { Vec::new() } else { self.due_checks(&ci, &pr, head, base).await? }
        } else if ci.is_partial && verdict == Verdict::Clear {
            // Those that the token can't see have passed, by the forge's word.
            Vec::new()
        } else {
            let unreported = rules.checks.iter().filter(|rule| !ci.checks.iter().any(|check| rule.covers(check)));
            unreported.map(|rule| rule.name().to_owned()).collect()
        };
        ci.checks.extend(awaited.into_iter().map(|name| Check::new(name, CheckState::Pending)));
        wants.extend(pr.draft.then_some(Want::ReadyForReview));
        Ok(Mergeability {
            checks: by_name(ci.checks, &rules.checks),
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
        let is_strict = standing.rules.needs_base_in_head || standing.verdict == Verdict::Behind;
        if standing.verdict == Verdict::Conflict || (is_strict && standing.queue.is_none()) {
            return Ok(true);
        }
        if standing.verdict != Verdict::MayConflict {
            return Ok(false);
        }
        self.fetch_commit(tip, &format!("refs/heads/{base}")).await?;
        Ok(self.plain_merge(head, tip).await?.is_none())
    }

    /// What a forge would make of the two. `None` for a conflict.
    pub(super) async fn plain_merge(&self, head: &Commit, base_tip: &Commit) -> Result<Option<Tree>> {
        let Some(shared) = self.repo.merge_base(head, base_tip)? else { return Ok(None) };
        let merged = self.repo.replay(&shared, head, base_tip).await?;
        Ok(merged.conflicts.is_empty().then_some(merged.tree))
    }
}

/// Checks that share a name, as those of a push and of its PR do, are one, and as good as the worst of them.
fn by_name(checks: Vec<Check>, required: &[RequiredCheck]) -> Vec<CiCheck> {
    let mut named: Vec<CiCheck> = Vec::new();
    for check in checks {
        let is_required = required.is_empty() || required.iter().any(|rule| rule.covers(&check));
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
