//! The developer: one turn of work in the task's own worktree, and the commit that comes of it.

mod brief;
mod tools;

use rand::seq::IndexedRandom;

use super::context::JobContext;
use super::transcript::TranscriptRecorder;
use super::{RepoContext, sandboxes, worktree};
use crate::agent::{self, Stop, Turn, TurnEnd, team};
use crate::error::{AgentError, Result, TaskError};
use crate::policy::{Action, Principal, TaskBranch, act};
use crate::sandbox::Workspace;
use crate::workflow::step::develop::{Job, Outcome};
use crate::workflow::{Commit, Description, Development, Event, Feedback, Task, TaskId};
use crate::{forge, review, text};
use brief::Brief;
use tools::{Conclusion, Tools};

pub(super) async fn develop(cx: &JobContext<'_>, job: &Job) -> Result<Outcome, Stop> {
    let id = job.environment.task;
    hand_out(cx, id)?;
    let mut spec = sandboxes::for_worktree(cx, &job.environment)?;
    if let Some(failure) = sandboxes::set_up_base(cx, &mut spec, &job.environment).await? {
        return Ok(Outcome::SetupFailed(failure));
    }
    let head = job.head.as_ref().map_or(&job.position.start, |head| &head.commit);
    let mut worktree = cx.shared.sandboxes.worktree(&spec, head, cx).await?;
    let Task { development, work, .. } = cx.supervisor.task(id)?;
    let is_unchanged = job.head.is_none() && work.worktree.iter().all(|logged| *logged.files() == logged.head);
    let conflicts = job.head.iter().flat_map(|head| head.conflicts.clone()).chain(work.conflicts).collect();
    let outcome = match worktree.set_up().await? {
        // Once the developer has changed files, a failed setup may be its own doing, and is its to mend.
        Some(failure) if is_unchanged => Ok(Outcome::SetupFailed(failure)),
        _ => take_turn(cx, &Brief { job, development, conflicts, checks: spec.recipe.checks }, &mut *worktree).await,
    };
    sandboxes::close(cx, worktree).await?;
    worktree::save_turn(cx, id).await?;
    match outcome {
        Err(stop @ (Stop::Stalled | Stop::Stuck(_))) => Ok(Outcome::Stalled(stop.cause())),
        outcome => outcome,
    }
}

/// Draws a developer if the task has none. Code does that, in the PM's name.
fn hand_out(cx: &JobContext<'_>, id: TaskId) -> Result<()> {
    let (config, development) = (&cx.shared.config, cx.supervisor.task(id)?.development);
    let eligible = eligible(cx.shared, id, &development)?;
    if development.developer.as_deref().is_some_and(|name| eligible.contains(&name)) {
        return Ok(());
    }
    let name = eligible.choose(&mut rand::rng()).ok_or(TaskError::NoDeveloper)?;
    let pm = cx.acting_as(Principal::Pm { user_turn: false });
    pm.logged(pm.gate.check(Action::CreateTask))?;
    pm.record(Event::HandedOut { agent: (*name).to_owned(), model: agent::connect(config, name)?.model().clone() })
}

/// A choice is never replaced by a draw, since it may be why the user trusts or can afford the task.
fn eligible<'a>(context: &'a RepoContext, id: TaskId, development: &'a Development) -> Result<Vec<&'a str>> {
    let Some(name) = &development.chosen else { return Ok(team::developers(&context.config, &development.models())) };
    context
        .check_developer(name, development.models())
        .map_err(|inner| TaskError::ChosenDeveloper { task: id.0, inner })?;
    Ok(vec![name])
}

async fn take_turn(cx: &JobContext<'_>, brief: &Brief<'_>, worktree: &mut dyn Workspace) -> Result<Outcome, Stop> {
    let (context, Brief { job, development, .. }) = (cx.shared, brief);
    let agent = agent::connect(&context.config, development.developer.as_deref().unwrap_or_default())?;
    let recorder = TranscriptRecorder { cx, conversation: format!("developer-{}", development.handouts) };
    let mut history = recorder.history()?;
    let mut tools = Tools::new(cx, job.environment.task, worktree);
    let turn = Turn {
        system: &brief::system(review::instructions(&context.repo, &job.position.base)?, &brief.checks),
        input: Some(if history.is_empty() { brief.opening() } else { brief.follow_up() }),
        tools: &mut tools,
        ending: TurnEnd::Call("submit"),
        gate: &cx.gate,
        observer: &recorder,
        stall: context.limits.stall.duration(),
    };
    cx.record(Event::TurnStarted)?;
    agent.run(&mut history, turn).await?;
    match tools.conclusion {
        Some(Conclusion::Submitted(description)) => Ok(commit(cx, brief, worktree, description).await?),
        Some(Conclusion::Asked(question)) => Ok(Outcome::Asked(question)),
        None => Err(Stop::Stuck(AgentError::NoCall.into())),
    }
}

async fn commit(
    cx: &JobContext<'_>,
    brief: &Brief<'_>,
    worktree: &mut dyn Workspace,
    mut description: Description,
) -> Result<Outcome> {
    let (repo, Job { spec, position, head, branch, .. }) = (&cx.shared.repo, brief.job);
    let refused = |output| Ok(Outcome::Rejected(Feedback::CommitRefused { output }));
    if description.commit_message.trim().is_empty() {
        description.commit_message.clone_from(&spec.title);
    }
    // The branch moves only when the head is published. A role that may not write it makes no head at all.
    cx.permit::<act::WriteBranch>(TaskBranch(branch.clone()))?;
    let made = match worktree.commit(&description.commit_message).await? {
        Ok(made) => made,
        Err(cause) => return refused(cause),
    };
    // Under `--merge` or `--rebase` the message lands, and it must close no issue.
    description.commit_message = forge::without_closing_words(repo.parent_and_message(&made)?.1.trim()).into();
    let tree = repo.tree_of(&made)?;
    if tree == repo.tree_of(&position.start)? {
        return Ok(Outcome::Rejected(Feedback::NoChange));
    }
    for path in &brief.conflicts {
        if has_conflict_markers(cx, &made, path)? {
            return refused(TaskError::ConflictMarkers { path: path.clone() }.into());
        }
    }
    let head = match head {
        // A dispute with no change keeps the head, and adds no empty commit.
        Some(head) if head.is_published && repo.tree_of(&head.commit)? == tree => head.commit.clone(),
        _ => repo.commit(&tree, &Vec::from_iter(&position.parents), &description.commit_message).await?,
    };
    worktree.set_head(&head, cx).await?;
    Ok(Outcome::Submitted { head, description })
}

fn has_conflict_markers(cx: &JobContext<'_>, commit: &Commit, path: &str) -> Result<bool> {
    let content = cx.shared.repo.file_at(commit, path)?.unwrap_or_default();
    let has_marker = |marker| text::decode(&content).lines().any(|line| line.starts_with(marker));
    Ok(has_marker("<<<<<<< ") && has_marker(">>>>>>> "))
}
