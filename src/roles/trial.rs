//! The user's own visits to a task's sandbox: a trial of its change, and a shell. Neither needs the supervisor.

use std::convert::Infallible;
use std::fmt;
use std::process::ExitCode;
use std::sync::Arc;

use url::Url;

use super::{RepoContext, sandboxes};
use crate::error::{Result, SandboxError, TaskError};
use crate::policy::{Principal, Sandbox};
use crate::sandbox::{CommandEnd, ForwardedPort, Monitor, Purpose, Sandboxes, WorkspaceSpec};
use crate::text;
use crate::workflow::step::Environment;
use crate::workflow::{Activity, CheckFailure, Commit, State, Task};

const FAILURE_SHOWN: usize = 1_000;

/// Held keys are masked in it, but it is not yet safe for a terminal.
#[derive(Clone, Debug)]
pub enum TrialNews {
    /// The task's head, or the base's tip, is what runs.
    Head(Commit),
    /// The files that are on disk run. These differ from the head.
    Unsubmitted(Vec<String>),
    Began(Activity),
    /// Whole lines.
    Printed(String),
    Forwarded(ForwardedPort),
    Refused {
        host: String,
    },
}

/// Runs `setup`, the services and `start` on a task's change, in a sandbox that goes when the future is dropped.
///
/// `hear` is called from other tasks, and the sandbox's output waits for it.
pub async fn try_task(
    context: &RepoContext,
    state: &State,
    task: &Task,
    hear: impl Fn(TrialNews) + Send + Sync + 'static,
) -> Result<Infallible> {
    let nothing = || SandboxError::NothingToTry { task: task.id.to_string() };
    let (environment, listener) = (Environment::of(state, task).ok_or_else(nothing)?, Arc::new(Listener(hear)));
    let spec = spec(context, Sandbox { task: task.id, is_throwaway: true }, &environment, listener.clone())?;
    let (commit, news) = match (context.unsubmitted(task).await?, task.head_commit()) {
        (Some(work), head) => {
            let paths = context.repo.changed_paths(head.unwrap_or(&work.start), &work.files)?;
            (work.files, TrialNews::Unsubmitted(paths))
        }
        (None, Some(head)) => (head.clone(), TrialNews::Head(head.clone())),
        (None, None) => return Err(nothing().into()),
    };
    serve(context, spec, &environment, &commit, || (listener.0)(news)).await
}

/// The same for the base, to compare a change with.
pub async fn try_base(
    context: &RepoContext,
    state: &State,
    hear: impl Fn(TrialNews) + Send + Sync + 'static,
) -> Result<Infallible> {
    let environment = Environment::of_base(context.base_commit().await?, state.repo_state.hosts.clone());
    let (target, listener) = (Sandbox { task: environment.task, is_throwaway: true }, Arc::new(Listener(hear)));
    let spec = spec(context, target, &environment, listener.clone())?;
    serve(context, spec, &environment, &environment.base, || (listener.0)(TrialNews::Head(environment.base.clone())))
        .await
}

async fn serve(
    context: &RepoContext,
    mut spec: WorkspaceSpec,
    environment: &Environment,
    commit: &Commit,
    announce: impl FnOnce(),
) -> Result<Infallible> {
    let start = spec.recipe.start.clone().ok_or(SandboxError::NoStart)?;
    announce();
    // Only a `setup` that has never passed runs on the base, since a supervisor may be using what the last one left.
    let on_base = match context.sandboxes.last_base_setup(&spec).await? {
        Some(passed) => passed,
        None => context.sandboxes.set_up_base(&spec).await?,
    };
    spec.hosts.extend(&on_base.reached - &environment.hosts.closed);
    let checkout = context.sandboxes.checkout(&spec, commit, Purpose::Trial).await?;
    if let Some(CheckFailure { command, output }) = checkout.set_up().await? {
        let output = text::clip(output.trim(), FAILURE_SHOWN).into();
        return Err(SandboxError::TrialNotSetUp { command, output }.into());
    }
    let status = match checkout.serve(&start).await?.end {
        CommandEnd::Exited(status) => Some(status),
        CommandEnd::Stalled | CommandEnd::TimedOut | CommandEnd::Lost => None,
    };
    Err(SandboxError::StartEnded { command: start, status }.into())
}

/// The user's own shell in a task's worktree, with the reach that its developer has.
pub async fn open_shell(
    context: &RepoContext,
    state: &State,
    task: &Task,
    hear: impl Fn(TrialNews) + Send + Sync + 'static,
) -> Result<ExitCode> {
    let Some(environment) = Environment::of(state, task).filter(|_| task.work.worktree.is_some()) else {
        return Err(TaskError::NoWorktree { task: task.id.to_string(), status: task.status().to_string() }.into());
    };
    let spec = spec(context, Sandbox { task: task.id, is_throwaway: false }, &environment, Arc::new(Listener(hear)))?;
    context.sandboxes.shell(&spec, &task.work).await
}

fn spec(
    context: &RepoContext,
    target: Sandbox,
    environment: &Environment,
    monitor: Arc<dyn Monitor>,
) -> Result<WorkspaceSpec> {
    let mut spec = sandboxes::spec(context, context.gate(Principal::User).permit(target)?, environment)?;
    // A provider or a forge on this machine may be down, and whatever has its port would be sent the user's key.
    let providers = context.config.providers.values().flat_map(|provider| [&provider.base_url, &provider.proxy]);
    let urls = providers.chain(context.config.forges.values().map(|forge| &forge.api_url));
    let forges = context.config.forges.keys().filter_map(|host| host.rsplit_once(':')?.1.parse().ok());
    (spec.reserved_ports, spec.monitor) = (urls.flatten().filter_map(Url::port).chain(forges).collect(), monitor);
    Ok(spec)
}

struct Listener<F>(F);

impl<F> fmt::Debug for Listener<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Listener")
    }
}

impl<F: Fn(TrialNews) + Send + Sync> Monitor for Listener<F> {
    fn began(&self, activity: &Activity) {
        (self.0)(TrialNews::Began(activity.clone()));
    }

    fn printed(&self, lines: &str) {
        (self.0)(TrialNews::Printed(lines.into()));
    }

    fn refused(&self, host: &str) {
        (self.0)(TrialNews::Refused { host: host.into() });
    }

    fn forwarded(&self, port: ForwardedPort) {
        (self.0)(TrialNews::Forwarded(port));
    }
}
