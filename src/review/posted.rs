//! A PR's reviews so far. The PR itself keeps them, so the bot, `--post` and a fresh clone go on from one another.

use super::output::markdown;
use crate::error::Result;
use crate::forge::{Forge, PostedRounds, ReviewPost};
use crate::policy::{Permit, act};
use crate::workflow::verdict::Rounds;

/// Posts the last round once for its key, unless it only repeats the `last` one that the PR has.
pub async fn post(
    forge: &dyn Forge,
    permit: &Permit<act::PostReview>,
    posted: &PostedRounds,
    key: String,
    last: Option<&Rounds>,
) -> Result<()> {
    if !last.is_some_and(|last| repeats(last, &posted.rounds)) {
        let review = ReviewPost { rounds: Some(posted.clone()), ..markdown::post(&posted.rounds, key) };
        forge.post_review(permit, &review).await?;
    }
    resolve_closed(forge, permit, &posted.rounds).await
}

/// Resolves the thread of each blocker that is no longer open.
async fn resolve_closed(forge: &dyn Forge, permit: &Permit<act::PostReview>, rounds: &Rounds) -> Result<()> {
    let Rounds { verdict, reported, .. } = rounds;
    let is_closed = |id: &str| reported.contains(id) && verdict.blockers.iter().all(|blocker| blocker.id != id);
    if reported.iter().any(|id| is_closed(id)) {
        for thread in forge.own_threads(permit.target().0).await? {
            if markdown::finding_id(&thread.markdown).is_some_and(is_closed) {
                forge.resolve_thread(permit, &thread).await?;
            }
        }
    }
    Ok(())
}

fn repeats(earlier: &Rounds, now: &Rounds) -> bool {
    let said = |rounds: &Rounds| {
        let Rounds { from, head, verdict, .. } = rounds;
        (from.clone(), head.clone(), verdict.verdict, verdict.coverage.failed.len(), rounds.finding_ids())
    };
    said(earlier) == said(now)
}
