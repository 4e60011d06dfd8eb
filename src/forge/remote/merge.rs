//! Has the forge merge one head onto one base.

use super::Remote;
use super::dialect::{MergeParams, MergeResponse};
use super::wire::Pr;
use crate::error::{ForgeError, Result};
use crate::forge::backend::{MergeOutcome, MergePlan, PrState};
use crate::forge::closing::without_closing_words;
use crate::forge::merge_commits;
use crate::git::change::ObjectReader;
use crate::policy::{Act, MovesBranch, Permit};
use crate::workflow::{Commit, Strategy};

impl Remote {
    pub(super) async fn merge_once(&self, plan: &MergePlan<'_>) -> Result<MergeOutcome> {
        if let Some(outcome) = self.prepare_merge(plan).await? {
            return Ok(outcome);
        }
        let mut reasons = Vec::new();
        for strategy in self.strategies(plan).await? {
            let message = match strategy {
                Strategy::Squash => merge_commits::squash_message(&self.repo, plan).await?,
                Strategy::Merge | Strategy::Rebase => plan.message.to_owned(),
            };
            let message = without_closing_words(message.trim());
            let (subject, rest) = message.split_once('\n').unwrap_or((&message, ""));
            let params = MergeParams { pr: plan.pr(), head: plan.head(), strategy, subject, rest: rest.trim_start() };
            match self.dialect.merge(&self.api, &params).await? {
                MergeResponse::Queued => return Ok(MergeOutcome::Queued),
                MergeResponse::Merged => {
                    let outcome = self.outcome_if_ended(plan, &self.pr(plan.pr()).await?).await?;
                    return outcome.ok_or_else(|| ForgeError::MergeNotShown.into());
                }
                MergeResponse::Refused(reason) => reasons.push(reason),
            }
            // The head or the base may have moved in the meantime, or an earlier try may have gone through.
            if let Some(outcome) = self.prepare_merge(plan).await? {
                return Ok(outcome);
            }
        }
        reasons.dedup();
        Err(ForgeError::MergeRefused { pr: plan.pr(), said: reasons.join(" ") }.into())
    }

    /// Retargets the PR if it is ready to merge. If it is not, this returns the outcome.
    async fn prepare_merge(&self, plan: &MergePlan<'_>) -> Result<Option<MergeOutcome>> {
        // The base is read first, so that if this very merge moved it, the PR shows as merged.
        let base_tip = self.fetch_branch(plan.base()).await?;
        let pr = self.pr(plan.pr()).await?;
        if let Some(ended) = self.outcome_if_ended(plan, &pr).await? {
            return Ok(Some(ended));
        }
        if !plan.is_up_to_date(&self.repo, base_tip.as_ref())? {
            let merge = base_tip.map(|tip| ObjectReader::open(&self.repo)?.find_merge(&tip, plan.head()));
            return match merge.transpose()?.flatten() {
                Some(commit) if self.has_trailers(&commit, plan)? => Err(ForgeError::MergeNotShown.into()),
                _ => Ok(Some(MergeOutcome::BaseMoved)),
            };
        }
        if pr.head.sha != plan.head().as_str() {
            return Err(ForgeError::NewHeadNotShown { pr: pr.number }.into());
        }
        if pr.stack.as_ref().is_some_and(|stack| stack.position != Some(1)) {
            return Err(ForgeError::PrInStack { pr: pr.number }.into());
        }
        self.retarget(&pr, plan.base()).await?;
        Ok(None)
    }

    /// The outcome, if the PR is no longer open at that head.
    async fn outcome_if_ended(&self, plan: &MergePlan<'_>, pr: &Pr) -> Result<Option<MergeOutcome>> {
        match self.state_and_head(pr).await? {
            (PrState::Closed, _) => Err(ForgeError::PrClosed { pr: pr.number }.into()),
            (_, head) if head != *plan.head() => Ok(Some(MergeOutcome::HeadMoved)),
            (PrState::Open, _) => Ok(None),
            (PrState::Merged(commit), _) => {
                // A forge that rebases keeps each commit's message as it is.
                if plan.strategy == Strategy::Rebase && !self.has_trailers(&commit, plan)? {
                    let record = format!("Merged as {commit}.\n\n{}", crate::text::fenced(plan.trailers()));
                    self.comment_once(pr.number, &format!("merged {commit}"), &record).await?;
                }
                self.update_local_base(plan.permit).await?;
                Ok(Some(MergeOutcome::Merged(commit)))
            }
        }
    }

    fn has_trailers(&self, commit: &Commit, plan: &MergePlan<'_>) -> Result<bool> {
        Ok(!plan.trailers().is_empty() && self.repo.message_of(commit)?.contains(plan.trailers()))
    }

    /// In the order to try. A rebase of one commit of the user's is a squash, which can carry the message.
    async fn strategies(&self, plan: &MergePlan<'_>) -> Result<Vec<Strategy>> {
        if plan.strategy != Strategy::Rebase {
            return Ok(vec![plan.strategy]);
        }
        // The forge would replay all that the base lacks.
        if !plan.foreign.is_empty() {
            return Ok(vec![Strategy::Squash]);
        }
        Ok(match &merge_commits::rebase(&self.repo, plan).await?[..] {
            [] => vec![Strategy::Squash],
            [only] if only.original.is_by(&self.repo.author_address().await?) => {
                vec![Strategy::Squash, Strategy::Rebase]
            }
            [_] => vec![Strategy::Rebase, Strategy::Squash],
            _ => vec![Strategy::Rebase],
        })
    }

    pub(super) async fn update_local_base(&self, permit: &Permit<impl Act<Target: MovesBranch>>) -> Result<()> {
        if let Some(tip) = self.fetch_branch(permit.target().moved_branch()).await? {
            let _lock = self.checkout_lock.lock().await;
            self.repo.fast_forward_if_safe(permit, &tip).await?;
        }
        Ok(())
    }
}
