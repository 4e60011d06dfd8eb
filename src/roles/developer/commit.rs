//! Makes a head of what the developer has submitted, if the repository's hooks take it.

use super::brief::Brief;
use crate::error::{Cause, Result, TaskError};
use crate::forge;
use crate::git::Repo;
use crate::policy::{TaskBranch, act};
use crate::roles::context::JobContext;
use crate::sandbox::{HookTrial, Workspace, looks_broken};
use crate::workflow::step::develop::{Job, Outcome};
use crate::workflow::{Commit, Description, Feedback, trailers};

pub(super) async fn commit(
    cx: &JobContext<'_>,
    brief: &Brief<'_>,
    worktree: &mut dyn Workspace,
    mut description: Description,
) -> Result<Outcome> {
    let (repo, Job { spec, position, head, branch, .. }) = (&cx.shared.repo, brief.job);
    if description.commit_message.trim().is_empty() {
        description.commit_message = description.title.as_ref().unwrap_or(&spec.title).clone();
    }
    // The branch moves only when the head is published. A role that may not write it makes no head at all.
    cx.permit::<act::WriteBranch>(TaskBranch(branch.clone()))?;
    // A model signs off for nobody but the user. What a hook adds is the user's doing.
    let is_signed = description.commit_message.to_lowercase().contains("signed-off-by");
    let address = if is_signed { repo.author_address().await? } else { String::new() };
    let message = trailers::without_others_sign_offs(&description.commit_message, &address);
    let made = match worktree.commit(&message).await? {
        Ok(made) => made,
        Err(cause) => return Ok(broken_hook(cx, brief, &cause).await?.unwrap_or_else(|| refused(cause))),
    };
    // Under `--merge` or `--rebase` the message lands, and it must close no issue.
    description.commit_message = forge::without_closing_words(repo.parent_and_message(&made)?.1.trim()).into();
    let tree = repo.tree_of(&made)?;
    if tree == repo.tree_of(&position.start)? {
        return Ok(Outcome::Rejected(Feedback::NoChange));
    }
    if let Some(refusal) = marker_refusal(repo, brief, &made)? {
        return Ok(refusal);
    }
    description.title = match accepted_title(cx, brief.job, worktree, &description).await? {
        Ok(title) => (title != spec.title).then_some(title),
        Err(refusal) => return Ok(refused(refusal.into())),
    };
    let head = match head {
        // A dispute with no change keeps the head, and adds no empty commit.
        Some(head) if head.is_published && repo.tree_of(&head.commit)? == tree => head.commit.clone(),
        _ => repo.commit(&tree, &Vec::from_iter(&position.parents), &description.commit_message).await?,
    };
    worktree.set_head(&head, cx).await?;
    Ok(Outcome::Submitted { head, description })
}

fn refused(output: Cause) -> Outcome {
    Outcome::Rejected(Feedback::CommitRefused { output })
}

/// The conflicts that rolegate left must be resolved. Other markers may come from the developer's own git, or be
/// meant, as in a test's input, so those are refused once.
fn marker_refusal(repo: &Repo, brief: &Brief<'_>, made: &Commit) -> Result<Option<Outcome>> {
    let mut marked = repo.with_new_conflict_markers(&brief.job.position.start, made)?;
    if let Some(path) = marked.intersection(&brief.conflicts).next() {
        return Ok(Some(refused(TaskError::ConflictMarkers { path: path.clone() }.into())));
    }
    if let Some(head) = brief.job.head.as_ref().filter(|_| !marked.is_empty()) {
        marked = &marked & &repo.with_new_conflict_markers(&head.commit, made)?;
    }
    let has_told =
        |feedback: &Feedback| matches!(feedback, Feedback::ConflictMarkers { paths } if marked.is_subset(paths));
    let may_pass = marked.is_empty() || brief.development.feedback.iter().any(has_told);
    Ok((!may_pass).then_some(Outcome::Rejected(Feedback::ConflictMarkers { paths: marked })))
}

/// A hook that fails in the same way on the base is not the developer's to mend. The trial takes a checkout and its
/// setup, so it is made only for a hook that looks broken, or that has refused this task before.
async fn broken_hook(cx: &JobContext<'_>, brief: &Brief<'_>, cause: &Cause) -> Result<Option<Outcome>> {
    let Cause::Quoted(said) = cause else { return Ok(None) };
    let is_again = brief.development.feedback.iter().any(|feedback| matches!(feedback, Feedback::CommitRefused { .. }));
    if !is_again && !looks_broken(said) {
        return Ok(None);
    }
    // Times and counts differ from run to run.
    let wording = |output: &str| output.replace(|c: char| c.is_ascii_digit(), "");
    Ok(match cx.sandboxes(brief.workspace.task()).await?.try_hooks(&brief.workspace).await? {
        HookTrial::CannotRun(failure) => Some(Outcome::HookFails(failure)),
        HookTrial::Refused(failure) if is_again && wording(&failure.output) == wording(said) => {
            Some(Outcome::HookFails(failure))
        }
        _ => None,
    })
}

/// The change's title if the `commit-msg` hook takes the subject that is made of it, else the commit's own.
/// Each is tried with the rest of the commit's message, which the hook has already taken.
async fn accepted_title(
    cx: &JobContext<'_>,
    job: &Job,
    worktree: &dyn Workspace,
    Description { title, commit_message, .. }: &Description,
) -> Result<Result<String, TaskError>> {
    let (own, rest) = commit_message.split_once('\n').unwrap_or((commit_message, ""));
    let wanted = title.as_deref().map(forge::without_closing_words);
    let wanted = wanted.as_deref().or(job.title.as_deref()).unwrap_or(&job.spec.title);
    let subject = |title| cx.shared.settings.subject(job.environment.task, title);
    let refusal = async |title| worktree.message_refusal(&format!("{}\n{rest}\n", subject(title))).await;
    let Some(said) = refusal(wanted).await? else { return Ok(Ok(wanted.into())) };
    if title.is_none() && own != wanted && refusal(own).await?.is_none() {
        return Ok(Ok(own.into()));
    }
    Ok(Err(TaskError::SubjectRefused { subject: subject(wanted), said }))
}
