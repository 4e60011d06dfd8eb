//! Takes a PR out of the forge's merge queue, or finds that the queue was quicker.

use super::context::JobContext;
use super::{landing, poll};
use crate::error::Result;
use crate::forge::{PrState, PrStatus};
use crate::policy::{PrNumber, act};
use crate::workflow::step::leave_queue::Outcome;
use crate::workflow::step::poll::Job;

pub(super) async fn leave_queue(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let mut state = pr_state(cx, job).await?;
    let mut left = Ok(());
    if state == Some(PrState::Open) {
        let permit = cx.permit::<act::LeaveQueue>(PrNumber(job.pr.number))?;
        // It may fail just because the PR has landed.
        left = cx.shared.forge().await?.leave_queue(&permit).await;
        state = pr_state(cx, job).await?;
    }
    let Some(PrState::Merged(commit)) = state else { return left.map(|()| Outcome::Left) };
    landing::note(cx, job, &commit).map(|()| Outcome::Merged(commit))
}

async fn pr_state(cx: &JobContext<'_>, job: &Job) -> Result<Option<PrState>> {
    Ok(poll::own_pr_status(cx, job).await?.map(|PrStatus { state, .. }| state))
}
