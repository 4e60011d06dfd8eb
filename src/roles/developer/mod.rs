//! The developer: one turn of work in the task's own worktree, and the commit that comes of it.

mod brief;
mod tools;

use rand::seq::IndexedRandom;

use super::desk::Desk;
use super::site::{self, Ground};
use super::{Workshop, worktree};
use crate::agent::{self, Ending, Stop, Turn, team};
use crate::error::{Error, Result};
use crate::policy::{Action, Seat, Target, act};
use crate::sandbox::Workspace;
use crate::workflow::{Commit, Description, Event, Feedback, Job, Outcome, Task};
use crate::{forge, review, text};
pub(super) use tools::shown;
use tools::{Conclusion, Tools};

pub(super) async fn develop(desk: &Desk<'_>, job: &Job) -> Result<Outcome, Stop> {
    let task = &hand_out(desk, &job.task)?;
    let mut ground = Ground::survey(desk, job, Target::Task(task.id))?;
    if let Some(failure) = ground.prepare(desk).await? {
        return Ok(Outcome::SetupFailed(failure));
    }
    let worktree = worktree::open(desk, &ground, task.id).await?;
    let task = &desk.journal.task(task.id)?;
    let is_unchanged = task.head.is_none() && task.worktree.iter().all(|logged| *logged.files() == logged.head);
    let outcome = match worktree.set_up().await? {
        // Once the developer has changed files, a failed setup may be its own doing, and is its to mend.
        Some(failure) if is_unchanged => Ok(Outcome::SetupFailed(site::failure(failure))),
        _ => work(desk, task, &worktree, &ground.recipe.checks).await,
    };
    site::leave(desk, worktree).await?;
    worktree::save_turn(desk, task.id).await?;
    outcome
}

/// Draws a developer if the task has none. Code does that, in the PM's name.
fn hand_out(desk: &Desk<'_>, task: &Task) -> Result<Task> {
    let config = &desk.workshop.config;
    let eligible = eligible(desk.workshop, task)?;
    if task.developer.as_deref().is_some_and(|name| eligible.contains(&name)) {
        return Ok(task.clone());
    }
    let name = eligible.choose(&mut rand::rng()).ok_or_else(|| {
        Error::wrong(
            "Any developer would leave this task without a reviewer of another model.",
            "Add another model to `reviewers`.",
        )
    })?;
    let pm = desk.in_the_name_of(Seat::Pm { user_turn: false });
    pm.logged(pm.gate.check(Action::CreateTask))?;
    pm.record(Event::HandedOut { agent: (*name).to_owned(), model: agent::connect(config, name)?.model().clone() })?;
    desk.journal.task(task.id)
}

/// A choice is never replaced by a draw, since it may be why the user trusts or can afford the task.
fn eligible<'a>(workshop: &'a Workshop, task: &'a Task) -> Result<Vec<&'a str>> {
    let Some(name) = &task.chosen_developer else {
        return Ok(team::developers(&workshop.config, &task.writer_models()));
    };
    workshop.check_developer(name, task.writer_models()).map_err(|error| {
        Error::wrong(
            format!("The developer that was chosen for this task can't take it. {}", error.cause),
            format!("{} `rolegate retry {} --agent NAME` gives it to another.", error.next(), task.id.0),
        )
        .of_kind(error.kind)
    })?;
    Ok(vec![name])
}

async fn work(desk: &Desk<'_>, task: &Task, worktree: &Workspace, checks: &[String]) -> Result<Outcome, Stop> {
    let workshop = desk.workshop;
    let agent = agent::connect(&workshop.config, task.developer.as_deref().unwrap_or_default())?;
    let scribe = desk.scribe(format!("developer-{}", task.handouts));
    let mut history = scribe.history()?;
    let mut tools = Tools::new(desk, task.id, worktree);
    let turn = Turn {
        system: &brief::system(review::instructions(&workshop.repo, &site::footing(task)?.base)?, checks),
        input: Some(if history.is_empty() { brief::opening(task) } else { brief::follow_up(task) }),
        tools: &mut tools,
        ending: Ending::Call("submit"),
        gate: &desk.gate,
        observer: &scribe,
        stall: workshop.limits.stall.duration(),
    };
    desk.record(Event::TurnStarted)?;
    agent.run(&mut history, turn).await?;
    match tools.conclusion() {
        Some(Conclusion::Submitted(description)) => Ok(commit(desk, task, worktree, description).await?),
        Some(Conclusion::Asked(question)) => Ok(Outcome::Asked { question }),
        None => {
            Err(Stop::Stuck(crate::error::Cause::Quoted("The agent ended without calling `submit` or `ask`.".into())))
        }
    }
}

async fn commit(desk: &Desk<'_>, task: &Task, worktree: &Workspace, mut description: Description) -> Result<Outcome> {
    let (repo, footing) = (&desk.workshop.repo, site::footing(task)?);
    if description.commit_message.trim().is_empty() {
        description.commit_message.clone_from(&task.title);
    }

    let permit = desk.permit::<act::WriteBranch>(Target::Task(task.id))?;
    let made = match worktree.commit(&permit, &description.commit_message).await? {
        Ok(made) => made,
        Err(output) => return Ok(Outcome::Rejected(Feedback::CommitRefused { output })),
    };
    // Under `--merge` or `--rebase` the message lands, and it must close no issue.
    description.commit_message = forge::without_closing_words(repo.parent_and_message(&made)?.1.trim()).into();
    let tree = repo.tree_of(&made)?;
    if tree == repo.tree_of(&footing.start)? {
        return Ok(Outcome::Rejected(Feedback::NoChange));
    }
    if let Some(path) = still_conflicted(desk, task, &made)? {
        return Ok(Outcome::Rejected(Feedback::CommitRefused {
            output: format!("{path} still has conflict markers."),
        }));
    }
    let head = match &task.head {
        // A dispute with no change keeps the head, and adds no empty commit.
        Some(head) if head.published && repo.tree_of(&head.commit)? == tree => head.commit.clone(),
        _ => repo.commit(&tree, &Vec::from_iter(&footing.parents), &description.commit_message).await?,
    };
    worktree.adopt(&head).await?;
    // This holds the head too.
    let _saved = worktree.checkpoint(task, &|event| desk.record(event)).await?;
    Ok(Outcome::Submitted { head, description })
}

fn still_conflicted<'a>(desk: &Desk<'_>, task: &'a Task, made: &Commit) -> Result<Option<&'a str>> {
    for path in task.conflicts() {
        let content = desk.workshop.repo.file_at(made, path)?.unwrap_or_default();
        let has_marker = |marker| text::decode(&content).lines().any(|line| line.starts_with(marker));
        if has_marker("<<<<<<< ") && has_marker(">>>>>>> ") {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
