//! Runs the checks on a clean checkout of the head.

use super::context::JobContext;
use super::masked_keys;
use super::sandboxes::{self, TaskSandboxes};
use crate::error::Result;
use crate::sandbox::Purpose;
use crate::text;
use crate::workflow::step::check::{Job, Outcome, PassedCheck};
use crate::workflow::{CheckFailure, CheckName, Commit, Feedback};

/// Of a check that passed, since the log keeps it for good.
const OUTPUT_KEPT: usize = 8_000;

pub(super) async fn check(cx: &JobContext<'_>, job: &Job) -> Result<Outcome> {
    let (repo, change) = (&cx.shared.repo, &job.change);
    let (start, head) = (&change.position.start, change.head.commit.clone());
    if repo.tree_of(&head)? == repo.tree_of(start)? {
        return Ok(Outcome::Rejected(Feedback::NoChange));
    }
    if let Some(output) = masked_keys::objection(repo, cx.shared.keys.held().await, start, &head)? {
        return Ok(Outcome::Rejected(Feedback::CommitRefused { output }));
    }
    let mut sandboxes = TaskSandboxes::for_job(cx, &job.environment, true)?;
    sandboxes.recipe.checks.retain(|check| !change.head.waived().contains(&CheckName::Command(check.clone())));
    if sandboxes.recipe.checks.is_empty() {
        return Ok(Outcome::Passed { head, setup: Vec::new(), passed: Vec::new(), flaked: Vec::new() });
    }
    if let Some(failure) = sandboxes.prepare(cx).await? {
        return Ok(Outcome::SetupFailed(failure));
    }
    let mut flaked: Vec<CheckFailure> = Vec::new();
    let failure = loop {
        match run(cx, &sandboxes, &head).await? {
            Run::Passed(passed) => return Ok(Outcome::Passed { head, setup: sandboxes.recipe.setup, passed, flaked }),
            Run::NeedsHost(failure) => return Ok(Outcome::SetupFailed(failure)),
            Run::BrokeSetup(failure) => return Ok(Outcome::Rejected(Feedback::CheckFailed(failure))),
            // At the merge a failure costs a turn, a review and the word, so each check gets a second run.
            Run::Failed(failure)
                if change.head.merge.is_some() && flaked.iter().all(|one| one.command != failure.command) =>
            {
                flaked.push(failure);
            }
            Run::Failed(failure) => break failure,
        }
    };
    let mut on_base_too = false;
    if job.last_failed.as_ref().and_then(CheckName::command) == Some(&failure.command) {
        sandboxes.recipe.checks.retain(|check| *check == failure.command);
        on_base_too = !matches!(run(cx, &sandboxes, start).await?, Run::Passed(_));
    }
    Ok(Outcome::Failed { head, failure, on_base_too })
}

enum Run {
    Passed(Vec<PassedCheck>),
    Failed(CheckFailure),
    /// `setup` works on the base, so the change is to blame.
    BrokeSetup(CheckFailure),
    /// `setup` was refused a host, which only the user can allow.
    NeedsHost(CheckFailure),
}

async fn run(cx: &JobContext<'_>, sandboxes: &TaskSandboxes<'_>, commit: &Commit) -> Result<Run> {
    let checkout = sandboxes.checkout(commit, Purpose::Checks).await?;
    if let Some(failure) = checkout.set_up().await?.map(sandboxes::failure) {
        let was_refused = sandboxes::close(cx, checkout).await?;
        return Ok(if was_refused { Run::NeedsHost(failure) } else { Run::BrokeSetup(failure) });
    }
    let checked = checkout.check().await?;
    sandboxes::close(cx, checkout).await?;
    let outputs = match checked {
        Ok(outputs) => outputs,
        Err(failure) => return Ok(Run::Failed(sandboxes::failure(failure))),
    };
    let passed = sandboxes.recipe.checks.iter().zip(outputs).map(|(command, output)| PassedCheck {
        command: command.clone(),
        output: text::clip(&output, OUTPUT_KEPT).into_owned(),
    });
    Ok(Run::Passed(passed.collect()))
}
