//! The developer: one turn of work in the task's own worktree, and the commit that comes of it.

mod brief;
mod commit;
mod screenshots;
mod setup;
mod system;
mod tools;

use rand::seq::IndexedRandom;

use super::context::JobContext;
use super::transcript::TranscriptRecorder;
use super::{RepoContext, sandboxes, worktree};
use crate::agent::{self, Stop, Turn, TurnEnd, team};
use crate::attachments::{Attachments, Shown};
use crate::error::{AgentError, Result, TaskError};
use crate::instructions::Instructions;
use crate::policy::{Action, Principal};
use crate::sandbox::Workspace;
use crate::workflow::step::develop::{Job, Outcome};
use crate::workflow::{Development, Event, Task, TaskId};
use brief::Brief;
use setup::{Setup, SetupEnd};
use tools::{Conclusion, Tools};

pub(super) async fn develop(cx: &JobContext<'_>, job: &Job) -> Result<Outcome, Stop> {
    let (id, environment) = (job.environment.task, &job.environment);
    hand_out(cx, id)?;
    agent::preload();
    let mut spec = sandboxes::for_worktree(cx, environment)?;
    // No model is paid until `setup` has shown that it can pass.
    let place = cx.sandboxes(id).await?;
    let failure = match place.last_base_setup(&spec).await? {
        Some(passed) => sandboxes::open_hosts(cx, &mut spec, environment, passed)?,
        None => sandboxes::set_up_base(cx, &mut spec, environment).await?,
    };
    if let Some(failure) = failure {
        return Ok(Outcome::SetupFailed(failure));
    }
    let head = job.head.as_ref().map_or(&job.position.start, |head| &head.commit);
    let mut worktree = place.worktree(&spec, head, cx).await?;
    cx.record(Event::TurnStarted { on_worker: cx.shared.workers.is_some() })?;
    let Task { development, work, .. } = cx.supervisor.task(id)?;
    let has_work = job.head.is_some() || work.worktree.iter().any(|logged| *logged.files() != logged.head);
    let conflicts = job.head.iter().flat_map(|head| head.conflicts.clone()).chain(work.conflicts).collect();
    let (brief, setup) = (Brief { job, development, conflicts, workspace: spec.clone() }, Setup::default());
    let ((), conclusion) =
        tokio::join!(setup.run(cx, spec, environment, &*worktree, has_work), take_turn(cx, &brief, &*worktree, &setup));
    let outcome = match (setup.end().await.clone(), conclusion) {
        (SetupEnd::Broke(error), _) => Err(error.into()),
        (SetupEnd::ForUser(failure), _) => Ok(Outcome::SetupFailed(failure)),
        (_, Ok(Conclusion::Submitted(description))) => {
            commit::commit(cx, &brief, &mut *worktree, description).await.map_err(Stop::from)
        }
        (_, Ok(Conclusion::Asked(question))) => Ok(Outcome::Asked(question)),
        (_, Err(stop @ (Stop::Stalled | Stop::Stuck(_)))) => Ok(Outcome::Stalled(stop.cause())),
        (_, Err(stop)) => Err(stop),
    };
    worktree.close().await;
    worktree::save_turn(cx, id).await?;
    outcome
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
    let Some(name) = &development.chosen else {
        let all = team::developers(&context.config, &development.models());
        let (able, unable): (Vec<_>, _) =
            all.into_iter().partition(|name| team::check_place(&context.config, name).is_ok());
        return match unable.first().filter(|_| able.is_empty()) {
            Some(name) => team::check_place(&context.config, name).map(|()| able),
            None => Ok(able),
        };
    };
    context
        .check_developer(name, development.models())
        .map_err(|inner| TaskError::ChosenDeveloper { task: id.0, inner })?;
    Ok(vec![name])
}

async fn take_turn(
    cx: &JobContext<'_>,
    brief: &Brief<'_>,
    worktree: &dyn Workspace,
    setup: &Setup,
) -> Result<Conclusion, Stop> {
    let (context, Brief { job, development, workspace, .. }) = (cx.shared, brief);
    let agent = agent::connect(&context.config, development.developer.as_deref().unwrap_or_default())?;
    let recorder = TranscriptRecorder { cx, conversation: format!("developer-{}", development.handouts) };
    let mut history = recorder.history()?;
    let (instructions, unread) =
        Instructions::load(&context.repo, &job.position.base).await?.for_prompt(agent.result_bytes());
    let mut tools = Tools::new(cx, job.environment.task, worktree, setup, unread);
    let (message, attachments) = if history.is_empty() {
        (brief.opening(), &job.spec.attachments)
    } else {
        (brief.follow_up(), &development.new_attachments)
    };
    let (store, held) = (Attachments::of(&context.repo), agent.keys().held().await);
    let Shown { text: attached, images } = store.show("The user attached these files.", attachments, 0, held).await?;
    let machine = cx.sandboxes(workspace.task()).await?.machine();
    let turn = Turn {
        system: &(system::prompt(&machine, workspace) + &instructions + &cx.standing_instructions()?),
        input: Some(format!("{message}{attached}\n\n{}", system::note(context, &machine, workspace))),
        images,
        tools: &mut tools,
        ending: TurnEnd::Call("submit"),
        gate: &cx.gate,
        observer: &recorder,
        stall: context.limits.stall.duration(),
    };
    agent.run(&mut history, turn).await?;
    tools.conclusion.ok_or(Stop::Stuck(AgentError::NoCall.into()))
}
