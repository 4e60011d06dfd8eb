//! Takes a PR out of the forge's merge queue, or finds that the queue was quicker.

use jiff::Timestamp;

use super::context::JobContext;
use super::{landing, poll};
use crate::error::Result;
use crate::forge::{LeaveOutcome, PrState};
use crate::policy::{PrNumber, act};
use crate::workflow::step::leave_queue::Outcome;
use crate::workflow::step::poll::Job;

/// The request comes before any other look at the PR, since the queue goes on meanwhile.
pub(super) async fn leave_queue(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let permit = cx.permit::<act::LeaveQueue>(PrNumber(job.pr.number))?;
    let left = match cx.shared.forge().await?.leave_queue(&permit, job.change.branch()).await {
        Ok(LeaveOutcome::Removed) => return Ok(Outcome::Left),
        Ok(LeaveOutcome::Absent(last)) if !job.stays_outside(last.as_ref(), Timestamp::now()) => {
            Ok(Outcome::Unconfirmed)
        }
        left => left.map(|_| Outcome::Left),
    };
    // Whatever else the answer was, the reason may be that the PR has landed.
    match poll::own_pr_status(cx, job).await.map(|status| status.map(|status| status.state)) {
        Ok(Some(PrState::Merged(commit))) => landing::note(cx, job, &commit).map(|()| Outcome::Merged(commit)),
        Ok(Some(PrState::Open)) => left,
        Ok(Some(PrState::Closed) | None) => Ok(Outcome::Left),
        Err(error) => left.and(Err(error)),
    }
}
