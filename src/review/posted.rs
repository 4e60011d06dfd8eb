//! A PR's reviews so far. The PR itself keeps them, so the bot, `--post` and a fresh clone go on from one another.

use super::output::markdown;
use crate::error::{Error, Kind, Result};
use crate::forge::{Forge, PostedRounds, ReviewPost};
use crate::policy::{Permit, act};
use crate::workflow::verdict::Rounds;

/// Posts the last round once for its key, unless it only repeats the `last` one that the PR has.
///
/// Returns a warning if the forge would not resolve a thread. An account that may not do that still reviews.
pub async fn post(
    forge: &dyn Forge,
    permit: &Permit<act::PostReview>,
    posted: &PostedRounds,
    key: String,
    last: Option<&PostedRounds>,
) -> Result<Option<Error>> {
    if !last.is_some_and(|last| last.counts_for(posted.depth) && repeats(&last.rounds, &posted.rounds)) {
        let review = ReviewPost { rounds: Some(posted.clone()), ..markdown::post(&posted.rounds, key) };
        forge.post_review(permit, &review).await?;
    }
    match resolve_closed(forge, permit, &posted.rounds).await {
        Err(error) if error.kind != Kind::Passing => Ok(Some(error)),
        resolved => resolved.map(|()| None),
    }
}

/// Resolves the thread of each blocker that is no longer open.
async fn resolve_closed(forge: &dyn Forge, permit: &Permit<act::PostReview>, rounds: &Rounds) -> Result<()> {
    let Rounds { verdict, reported, .. } = rounds;
    let is_closed = |id: &str| reported.contains(id) && verdict.blockers.iter().all(|blocker| blocker.id != id);
    let mut resolved = Ok(());
    if reported.iter().any(|id| is_closed(id)) {
        for thread in forge.own_threads(permit.target().0).await? {
            if markdown::finding_id(&thread.markdown).is_some_and(is_closed) {
                resolved = resolved.and(forge.resolve_thread(permit, &thread).await);
            }
        }
    }
    resolved
}

fn repeats(earlier: &Rounds, now: &Rounds) -> bool {
    let said = |rounds: &Rounds| {
        let Rounds { from, head, verdict, .. } = rounds;
        (from.clone(), head.clone(), verdict.verdict, verdict.coverage.failed.len(), rounds.finding_ids())
    };
    said(earlier) == said(now)
}
