//! Gets a task's sandboxes ready: the recipe, the hosts that it may reach, and the base's setup.

use std::collections::BTreeSet;
use std::process::ExitCode;

use super::RepoContext;
use super::context::JobContext;
use crate::error::{Result, TaskError};
use crate::policy::{Permit, Principal, Sandbox, act};
use crate::sandbox::{Failure, Purpose, Recipe, Saved, Site, Workspace};
use crate::workflow::step::Environment;
use crate::workflow::{Actor, CheckFailure, Commit, Event, State, Task, Work};

pub(super) struct TaskSandboxes<'a> {
    context: &'a RepoContext,
    permit: Permit<act::RunCommands>,
    environment: &'a Environment,
    hosts: BTreeSet<String>,
    pub recipe: Recipe,
}

impl<'a> TaskSandboxes<'a> {
    /// Logs what was inferred for the recipe.
    pub fn for_job(cx: &JobContext<'a>, environment: &'a Environment, is_throwaway: bool) -> Result<Self> {
        let sandboxes =
            Self::new(cx.shared, cx.permit(Sandbox { task: environment.task, is_throwaway })?, environment)?;
        if !sandboxes.recipe.inferred_from.is_empty() || !sandboxes.recipe.lacking.is_empty() {
            let Recipe { setup, checks, lacking, .. } = sandboxes.recipe.clone();
            cx.supervisor.record(Event::RecipeInferred { setup, checks, lacking }.by(Actor::Engine, None))?;
        }
        Ok(sandboxes)
    }

    fn new(context: &'a RepoContext, permit: Permit<act::RunCommands>, environment: &'a Environment) -> Result<Self> {
        let (hosts, recipe) = (environment.hosts.names(), recipe(context, environment)?);
        Ok(Self { context, permit, environment, hosts, recipe })
    }

    /// Runs `setup` on the base, if it has not run there yet, and learns which hosts it needs.
    pub async fn prepare(&mut self, cx: &JobContext<'_>) -> Result<Option<CheckFailure>> {
        let prepared = self.context.sandboxes.prepare_base(&self.permit, &self.site()).await?;
        let hosts = &prepared.reached - &self.environment.hosts.closed;
        self.hosts.extend(hosts.iter().cloned());
        cx.supervisor.record(Event::HostsOpened { hosts }.by(Actor::Engine, None))?;
        Ok(prepared.failure.map(failure))
    }

    pub async fn reopen(&self, work: &Work) -> Result<Workspace> {
        self.context.sandboxes.reopen(&self.permit, &self.site(), work).await
    }

    pub async fn build(&self, work: &Work, saved: Saved) -> Result<Workspace> {
        self.context.sandboxes.build(&self.permit, &self.site(), work, saved).await
    }

    pub async fn checkout(&self, at: &Commit, purpose: Purpose) -> Result<Workspace> {
        self.context.sandboxes.checkout(&self.permit, &self.site(), at, purpose).await
    }

    fn site(&self) -> Site<'_> {
        let (Environment { task, base, .. }, stall) = (self.environment, self.context.limits.stall.duration());
        Site { task: *task, base, recipe: &self.recipe, hosts: &self.hosts, stall }
    }
}

pub(super) fn recipe(context: &RepoContext, environment: &Environment) -> Result<Recipe> {
    let (repo, base, settings) = (&context.repo, &environment.base, &context.settings);
    let mut recipe = Recipe::with_tools(repo, base, settings, |tool| which::which(tool).is_ok())?;
    // In a shell that lacks a tool, what was inferred for it must fail, and not be skipped.
    if !environment.ran.iter().all(|check| recipe.checks.contains(check)) {
        recipe = Recipe::for_base(repo, base, settings)?;
    }
    for (commands, kept) in
        [(&mut recipe.checks, &environment.kept_checks), (&mut recipe.setup, &environment.kept_setup)]
    {
        let missing = Vec::from_iter(kept.iter().filter(|command| !commands.contains(command)).cloned());
        commands.extend(missing);
    }
    Ok(recipe)
}

/// Closes a workspace and logs the hosts that it was refused. Returns whether there were any.
pub(super) async fn close(cx: &JobContext<'_>, workspace: Workspace) -> Result<bool> {
    let hosts = workspace.refused_hosts();
    workspace.close().await;
    let was_refused = !hosts.is_empty();
    if was_refused {
        cx.record(Event::HostsRefused { hosts })?;
    }
    Ok(was_refused)
}

pub(super) fn failure(Failure { command, output }: Failure) -> CheckFailure {
    CheckFailure { command, output }
}

/// The user's own shell in a task's worktree, with the reach that its developer has.
pub async fn open_shell(context: &RepoContext, state: &State, task: &Task) -> Result<ExitCode> {
    let (work, name) = (&task.work, task.id.to_string());
    let Some((worktree, environment)) = work.worktree.as_ref().zip(Environment::of(state, task)) else {
        return Err(TaskError::NoWorktree { task: name, status: task.status().to_string() }.into());
    };
    let sandboxes = TaskSandboxes::new(
        context,
        context.gate(Principal::User).permit(Sandbox { task: task.id, is_throwaway: false })?,
        &environment,
    )?;
    // Anything more has to be logged, which only the supervisor can do.
    let workspace = match context.sandboxes.vacancy(work) {
        None if context.sandboxes.recognises(work) => sandboxes.reopen(work).await?,
        Some(saved) if !worktree.is_unsaved => sandboxes.build(work, saved).await?,
        _ => return Err(TaskError::WorktreeChanged { task: name }.into()),
    };
    workspace.shell().await
}
