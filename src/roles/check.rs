//! Runs the checks on a clean checkout of the head, or of its merge with a newer base.

use super::context::JobContext;
use super::{masked_keys, sandboxes};
use crate::error::Result;
use crate::sandbox::{Purpose, WorkspaceSpec};
use crate::workflow::step::check::{Job, Outcome, PassedCheck};
use crate::workflow::{CheckFailure, CheckName, Commit, Feedback};

pub(super) async fn check(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let (repo, change) = (&cx.shared.repo, &job.change);
    let (start, head) = job.change.tested_range();
    let head = head.clone();
    if repo.tree_of(&head)? == repo.tree_of(start)? {
        return Ok(Outcome::Rejected(Feedback::NoChange));
    }
    if let Some(output) = masked_keys::objection(repo, cx.shared.keys.held().await, start, &head)? {
        return Ok(Outcome::Rejected(Feedback::CommitRefused { output }));
    }
    let mut spec = sandboxes::for_checkout(cx, &job.environment)?;
    spec.recipe.checks.retain(|check| !change.head.waived().contains(&CheckName::Command(check.clone())));
    if spec.recipe.checks.is_empty() {
        return Ok(Outcome::Passed { head, setup: Vec::new(), passed: Vec::new(), flaked: Vec::new() });
    }
    if let Some(failure) = sandboxes::set_up_base(cx, &mut spec, &job.environment).await? {
        return Ok(Outcome::SetupFailed(failure));
    }
    let mut flaked: Vec<CheckFailure> = Vec::new();
    let failure = loop {
        match run(cx, &spec, &head).await? {
            CheckRun::Passed(passed) => return Ok(Outcome::Passed { head, setup: spec.recipe.setup, passed, flaked }),
            CheckRun::NeedsHost(failure) => return Ok(Outcome::SetupFailed(failure)),
            CheckRun::BrokeSetup(failure) => return Ok(Outcome::Rejected(Feedback::CheckFailed(failure))),
            // At the merge a failure costs a turn, a review and the word, so each check gets a second run.
            CheckRun::Failed(failure)
                if change.head.merge.is_some() && flaked.iter().all(|one| one.command != failure.command) =>
            {
                flaked.push(failure);
            }
            CheckRun::Failed(failure) => break failure,
        }
    };
    let mut on_base_too = false;
    if job.last_failed.as_ref().and_then(CheckName::command) == Some(&failure.command) {
        spec.recipe.checks.retain(|check| *check == failure.command);
        on_base_too = !matches!(run(cx, &spec, start).await?, CheckRun::Passed(_));
    }
    Ok(Outcome::Failed { head, failure, on_base_too })
}

enum CheckRun {
    Passed(Vec<PassedCheck>),
    Failed(CheckFailure),
    /// `setup` works on the base, so the change is to blame.
    BrokeSetup(CheckFailure),
    /// `setup` was refused a host, which only the user can allow.
    NeedsHost(CheckFailure),
}

async fn run(cx: &JobContext<'_>, spec: &WorkspaceSpec, commit: &Commit) -> Result<CheckRun> {
    let checkout = cx.sandboxes(spec.task()).await?.checkout(spec, commit, Purpose::Checks).await?;
    if let Some(failure) = checkout.set_up().await? {
        let was_refused = !checkout.close().await.is_empty();
        return Ok(if was_refused { CheckRun::NeedsHost(failure) } else { CheckRun::BrokeSetup(failure) });
    }
    let checked = checkout.check().await?;
    checkout.close().await;
    Ok(checked.map_or_else(CheckRun::Failed, CheckRun::Passed))
}
