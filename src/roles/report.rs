//! Asks the forge how a head stands with CI, the branch's rules and the merge queue.

use jiff::Timestamp;

use super::context::JobContext;
use crate::error::Result;
use crate::workflow::step::poll::Job;
use crate::workflow::step::report::{Failure, Report};
use crate::workflow::{Change, CheckState, Ejection, EjectionCause, Event, Mergeability, Requirements};

/// What is new, and all that the forge said.
pub(super) async fn ask(cx: &JobContext<'_>, job: &Job) -> Result<(Report, Mergeability)> {
    let (forge, head) = (cx.shared.forge().await?, &job.change.head.commit);
    let found = mergeability(cx, &job.change, job.pr.number).await?;
    let (requirements, failed) = (Requirements::of(&found), found.required(CheckState::Failed));
    let failure = match job.new_ejection(&requirements, Timestamp::now()) {
        _ if job.awaits_ci && !failed.is_empty() => Some(Failure::Ci(forge.ci_failures(head, Some(&failed)).await?)),
        Some(Ejection { cause: EjectionCause::FailedChecks(commit), said }) => {
            let output = forge.ci_failures(commit.as_ref().unwrap_or(head), None).await?;
            Some(Failure::CiInQueue(format!("{said}\n\n{output}").trim().to_owned()))
        }
        Some(Ejection { cause: EjectionCause::Conflict, .. }) => Some(Failure::ConflictInQueue),
        Some(Ejection { cause: EjectionCause::Other, said }) => Some(Failure::Ejected(said.clone())),
        None => None,
    };
    Ok((Report { failure, ..changed(&job.change, requirements) }, found))
}

/// For the card of a head that the review has cleared.
pub(super) async fn after_post(cx: &JobContext<'_>, cleared: Option<&Job>) -> Result<Report> {
    let Some(job) = cleared.filter(|job| job.is_candidate) else { return Ok(Report::NONE) };
    or_warning(cx, &job.change, ask(cx, job).await.map(|(report, _)| report))
}

/// For the card of a head that has only moved.
pub(super) async fn after_push(cx: &JobContext<'_>, change: &Change, pr: u64) -> Result<Report> {
    if !change.head.is_reviewed {
        return Ok(Report::NONE);
    }
    or_warning(cx, change, mergeability(cx, change, pr).await.map(|found| changed(change, Requirements::of(&found))))
}

async fn mergeability(cx: &JobContext<'_>, change: &Change, pr: u64) -> Result<Mergeability> {
    cx.shared.forge().await?.mergeability(pr, &change.head.commit, &change.position.target).await
}

fn changed(change: &Change, requirements: Requirements) -> Report {
    Report { requirements: (requirements != change.head.requirements).then(|| requirements.into()), failure: None }
}

/// The step's own work is done, and a merge asks again anyway.
fn or_warning(cx: &JobContext<'_>, change: &Change, report: Result<Report>) -> Result<Report> {
    let unknown = || changed(change, Requirements { is_unknown: true, ..change.head.requirements.clone() });
    report.or_else(|error| cx.record(Event::Warned { error }).map(|()| unknown()))
}
