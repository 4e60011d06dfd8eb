//! Gets a task's workspaces ready: the recipe, the hosts that they may reach, and the base's setup.

use super::RepoContext;
use super::context::JobContext;
use crate::error::Result;
use crate::policy::{Permit, Principal, Sandbox, act};
use crate::sandbox::{BaseSetup, Recipe, WorkspaceSpec};
use crate::workflow::step::Environment;
use crate::workflow::{Actor, CheckFailure, Commit, Event, Hosts};

pub(super) fn for_worktree(cx: &JobContext<'_>, environment: &Environment) -> Result<WorkspaceSpec> {
    for_job(cx, Sandbox { task: environment.task, is_throwaway: false }, environment)
}

pub(super) fn for_checkout(cx: &JobContext<'_>, environment: &Environment) -> Result<WorkspaceSpec> {
    for_job(cx, Sandbox { task: environment.task, is_throwaway: true }, environment)
}

/// Logs what was inferred for the recipe.
fn for_job(cx: &JobContext<'_>, target: Sandbox, environment: &Environment) -> Result<WorkspaceSpec> {
    let mut spec = spec(cx.shared, cx.permit(target)?, environment)?;
    spec.monitor = cx.monitor(environment.task);
    let Recipe { setup, checks, lacking, left_out, inferred_from, .. } = spec.recipe.clone();
    if !inferred_from.is_empty() || !lacking.is_empty() {
        cx.supervisor.record(Event::RecipeInferred { setup, checks, lacking, left_out }.by(Actor::Engine, None))?;
    }
    Ok(spec)
}

pub(super) fn spec(
    context: &RepoContext,
    permit: Permit<act::RunCommands>,
    environment: &Environment,
) -> Result<WorkspaceSpec> {
    let (recipe, stall) = (recipe(context, environment)?, context.limits.stall.duration());
    let mut spec = WorkspaceSpec::new(permit, environment.base.clone(), recipe, stall);
    (spec.hosts, spec.services) = (environment.hosts.names(), context.settings.services.clone());
    spec.attachments.clone_from(&environment.attachments);
    Ok(spec)
}

/// Runs `setup` on the base, if it has not run there yet, and adds the hosts that it needs to the spec.
pub(super) async fn set_up_base(
    cx: &JobContext<'_>,
    spec: &mut WorkspaceSpec,
    environment: &Environment,
) -> Result<Option<CheckFailure>> {
    let setup = cx.sandboxes(environment.task).await?.set_up_base(spec).await?;
    open_hosts(cx, spec, environment, setup)
}

/// Adds the hosts that `setup` has reached on the base to the spec, and returns its failure.
pub(super) fn open_hosts(
    cx: &JobContext<'_>,
    spec: &mut WorkspaceSpec,
    environment: &Environment,
    setup: BaseSetup,
) -> Result<Option<CheckFailure>> {
    let hosts = &setup.reached - &environment.hosts.closed;
    spec.hosts.extend(hosts.iter().cloned());
    cx.supervisor.record(Event::HostsOpened { hosts }.by(Actor::Engine, None))?;
    Ok(setup.failure)
}

pub(super) fn recipe(context: &RepoContext, environment: &Environment) -> Result<Recipe> {
    let (repo, base, settings) = (&context.repo, &environment.base, &context.settings);
    let mut recipe = Recipe::for_this_machine(repo, base, settings)?;
    // In a shell that lacks a tool, what was inferred for it must fail, and not be skipped. Workers may differ in
    // their tools, and a task's checks must not.
    if context.workers.is_some() || !environment.ran.iter().all(|check| recipe.checks.contains(check)) {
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

impl RepoContext {
    /// For the user's own run of the checks on the base, which is no task's.
    pub fn spec_for_base(&self, base: Commit, hosts: Hosts) -> Result<WorkspaceSpec> {
        let environment = Environment::of_base(base, hosts);
        spec(
            self,
            self.gate(Principal::User).permit(Sandbox { task: environment.task, is_throwaway: true })?,
            &environment,
        )
    }
}
