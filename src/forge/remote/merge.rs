//! Has the forge merge one head onto one base.

use std::ops::ControlFlow::{self, Break, Continue};

use super::Remote;
use super::dialect::{MergeParams, MergeResponse, Standing};
use super::wire::Pr;
use crate::digest;
use crate::error::{Error, ForgeError, Result};
use crate::forge::backend::{MergeOutcome, MergePlan, PrState};
use crate::forge::closing::without_closing_words;
use crate::forge::merge_commits;
use crate::git::change::ObjectReader;
use crate::policy::{Act, MovesBranch, Permit};
use crate::text;
use crate::workflow::{Commit, QueuePlace, Strategy};

const FOR_THE_QUEUE: &str = "The PR entered the merge queue with these trailers. The queue writes its own message.";

impl Remote {
    pub(super) async fn merge_once(&self, plan: &MergePlan<'_>) -> Result<MergeOutcome> {
        let (pr, standing) = match self.prepare_merge(plan).await? {
            Break(outcome) => return Ok(outcome),
            Continue(ready) => ready,
        };
        let allowed = &standing.rules.strategies;
        let mut response = match standing.queue {
            Some(_) if allowed.contains(&plan.strategy) => MergeResponse::NeedsQueue,
            Some(_) => return Err(not_allowed(plan, plan.strategy, allowed)),
            None => self.merge_directly(plan, allowed).await?,
        };
        if matches!(response, MergeResponse::NeedsQueue) {
            if standing.queue.is_none() && !plan.foreign.is_empty() {
                return Err(ForgeError::QueueNotShown { pr: pr.number }.into());
            }
            // This comes first, since the PR may land while rolegate is not running.
            self.post_trailers(plan, FOR_THE_QUEUE).await?;
            response = self.dialect.enter_queue(&self.api, &pr, plan.head()).await?;
        }
        match response {
            MergeResponse::Queued => Ok(MergeOutcome::Queued),
            MergeResponse::Merged => {
                let outcome = self.outcome_if_ended(plan, &self.pr(plan.pr()).await?).await?;
                outcome.ok_or_else(|| ForgeError::MergeNotShown.into())
            }
            MergeResponse::NeedsUpdate if self.lacks_base(plan)? => Ok(MergeOutcome::NeedsUpdate),
            MergeResponse::NeedsUpdate | MergeResponse::NeedsQueue => {
                Err(ForgeError::MergeUndecided { pr: pr.number }.into())
            }
            // The head or the base may have moved in the meantime, or an earlier try may have gone through.
            MergeResponse::Refused(said) => match self.prepare_merge(plan).await? {
                Break(outcome) => Ok(outcome),
                Continue(_) => Err(ForgeError::MergeRefused { pr: pr.number, said }.into()),
            },
        }
    }

    async fn merge_directly(&self, plan: &MergePlan<'_>, allowed: &[Strategy]) -> Result<MergeResponse> {
        let (mut strategies, mut reasons) = (self.strategies(plan).await?, Vec::new());
        let needed = strategies.first().copied().unwrap_or(plan.strategy);
        strategies.retain(|strategy| allowed.contains(strategy));
        if strategies.is_empty() {
            return Err(not_allowed(plan, needed, allowed));
        }
        for strategy in strategies {
            if !reasons.is_empty() && self.prepare_merge(plan).await?.is_break() {
                break;
            }
            let message = match strategy {
                Strategy::Squash => merge_commits::squash_message(&self.repo, plan).await?,
                Strategy::Merge | Strategy::Rebase => plan.message.to_owned(),
            };
            let message = without_closing_words(message.trim());
            let (subject, rest) = message.split_once('\n').unwrap_or((&message, ""));
            let (pr, head, base) = (plan.pr(), plan.head(), plan.base());
            let params = MergeParams { pr, head, base, strategy, subject, rest: rest.trim_start() };
            match self.dialect.merge(&self.api, &params).await? {
                MergeResponse::Refused(reason) => reasons.push(reason),
                response => return Ok(response),
            }
        }
        reasons.dedup();
        Ok(MergeResponse::Refused(reasons.join(" ")))
    }

    /// Retargets the PR if it is ready to merge. If it is not, this breaks with the outcome.
    async fn prepare_merge(&self, plan: &MergePlan<'_>) -> Result<ControlFlow<MergeOutcome, (Pr, Standing)>> {
        // The base is read first, so that if this very merge moved it, the PR shows as merged.
        let base_tip = self.fetch_branch(plan.base()).await?;
        let pr = self.pr(plan.pr()).await?;
        if let Some(ended) = self.outcome_if_ended(plan, &pr).await? {
            return Ok(Break(ended));
        }
        let standing = self.dialect.standing(&self.api, &pr, plan.head(), plan.base()).await?;
        if standing.queue == Some(QueuePlace::Inside) {
            self.post_trailers(plan, FOR_THE_QUEUE).await?;
            return Ok(Break(MergeOutcome::Queued));
        }
        let queue_tests = standing.queue.is_some() && !standing.rules.checks.is_empty();
        if !queue_tests && !plan.is_up_to_date(&self.repo, base_tip.as_ref())? {
            let merge = base_tip.map(|tip| ObjectReader::open(&self.repo)?.find_merge(&tip, plan.head()));
            return match merge.transpose()?.flatten() {
                Some(commit) if self.has_trailers(&commit, plan)? => Err(ForgeError::MergeNotShown.into()),
                _ => Ok(Break(MergeOutcome::BaseMoved)),
            };
        }
        if pr.head.sha != plan.head().as_str() {
            return Err(ForgeError::NewHeadNotShown { pr: pr.number }.into());
        }
        if pr.stack.as_ref().is_some_and(|stack| stack.position != Some(1)) {
            return Err(ForgeError::PrInStack { pr: pr.number }.into());
        }
        self.retarget(&pr, plan.base()).await?;
        if self.needs_update(&standing, plan.head(), plan.base()).await? || !self.would_land_as_tested(plan).await? {
            return Ok(Break(MergeOutcome::NeedsUpdate));
        }
        Ok(Continue((pr, standing)))
    }

    fn lacks_base(&self, plan: &MergePlan<'_>) -> Result<bool> {
        plan.base_tip.map_or(Ok(false), |tip| Ok(!self.repo.contains(plan.head(), tip)?))
    }

    /// The forge merges from where the two last met. After a squash below the head, that can give another tree.
    async fn would_land_as_tested(&self, plan: &MergePlan<'_>) -> Result<bool> {
        match plan.base_tip {
            Some(tip) if self.lacks_base(plan)? && self.repo.contains(plan.tested, tip)? => {
                Ok(self.repo.plain_merge(plan.head(), tip).await? == Some(self.repo.tree_of(plan.tested)?))
            }
            _ => Ok(true),
        }
    }

    /// For a landing whose message rolegate can't write. A later word for the same head may have other trailers.
    async fn post_trailers(&self, plan: &MergePlan<'_>, lead: &str) -> Result<()> {
        let record = format!("{lead}\n\n{}", text::fenced(plan.trailers()));
        let key = format!("trailers {} {}", plan.head(), digest::short(plan.trailers(), 4));
        self.comment_once(plan.pr(), &key, &record).await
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
                    self.post_trailers(plan, &format!("Merged as {commit}.")).await?;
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
        if !plan.foreign.is_empty() && !plan.are_foreign_merged {
            return Ok(vec![Strategy::Squash]);
        }
        Ok(match &merge_commits::rebase(&self.repo, plan).await?[..] {
            [] => vec![Strategy::Squash],
            _ if !plan.foreign.is_empty() => vec![Strategy::Squash, Strategy::Rebase],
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

/// Its advice names only the ways that would work for this head.
fn not_allowed(plan: &MergePlan<'_>, needed: Strategy, allowed: &[Strategy]) -> Error {
    let cannot_rebase = plan.strategy == Strategy::Rebase && needed != Strategy::Rebase;
    let works = |strategy: &&Strategy| match strategy {
        Strategy::Squash => true,
        Strategy::Merge => plan.foreign.is_empty(),
        Strategy::Rebase => !cannot_rebase,
    };
    let allowed = Vec::from_iter(allowed.iter().filter(works).map(Strategy::to_string));
    if cannot_rebase && allowed.is_empty() {
        return ForgeError::RebaseNotPossible { pr: plan.pr() }.into();
    }
    ForgeError::StrategyNotAllowed { pr: plan.pr(), needed: needed.to_string(), allowed }.into()
}
