//! What a task needs of this repository: git, the sandbox, the forge, and checks and hooks that work on the base.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::forge;
use super::report::Report;
use super::workers::{self, Watcher};
use crate::cli::view;
use crate::config::{RepoConfig, UserConfig};
use crate::error::{Error, Result};
use crate::keys::{self, Keyring};
use crate::roles::RepoContext;
use crate::sandbox::{HookTrial, LocalSandboxes, Machine, Purpose, Sandboxes, WorkspaceSpec};
use crate::supervisor::{Project, try_take_lock};
use crate::text;
use crate::workflow::{CheckFailure, Commit, HookFailure, Hosts};

pub async fn try_all(report: &mut Report, project: &Project, config: Option<UserConfig>) {
    report.note("git", project.repo.check_git().await, |()| "is new enough, and knows who you are".into());
    let usable = config.clone().unwrap_or_default();
    if let Err(error) = claim_state_folder(project) {
        report.fail("state", &error);
    }
    let (machine, keys) = (Machine::current(), Keyring::new(&usable, &keys::from_environment).into());
    let is_reachable = match &usable.workers {
        Some(settings) => {
            workers::try_developers(report, &usable);
            workers::try_servers(report, settings).await
        }
        None => {
            let local =
                LocalSandboxes::new(machine, project.repo.clone(), project.folders.clone(), usable.sandbox, keys);
            report.note("sandbox", local.self_test().await, |()| "keeps out files and the network".into()).is_some()
        }
    };
    let Some(config) = config else { return report.skip("forge and checks", "your settings") };
    let account = report.note("forge", forge::sign_in(project, &config).await, String::clone);

    let describe = |BaseBranch { context, commit, .. }: &BaseBranch| format!("{} at {}", context.base, commit.short());
    let base = report.note("base", BaseBranch::find(project).await, describe);
    if let Some(base) = base.as_ref().filter(|_| account.is_some()) {
        forge::try_access(report, project, &config, &base.context.base).await;
    }
    let Some(base) = base.filter(|_| is_reachable) else {
        return report.skip(
            "checks",
            if config.workers.is_some() { "a worker and the base" } else { "the sandbox and the base" },
        );
    };
    let watcher = Arc::new(Watcher::default());
    let waited = tokio::select! {
        () = try_on_base(report, &base, &watcher) => None,
        error = watcher.out_of_patience() => Some(error),
    };
    waited.iter().for_each(|error| report.fail("worker", error));
    base.context.slots_released().await;
}

async fn try_on_base(report: &mut Report, base: &BaseBranch, watcher: &Arc<Watcher>) {
    let spec = base.context.spec_for_base(base.commit.clone(), base.hosts.clone());
    let spec = match spec {
        Ok(spec) => spec,
        Err(error) => return report.fail("checks", &error),
    };
    let sandboxes = match base.context.sandboxes_for(spec.task(), watcher.clone()).await {
        Ok(sandboxes) => sandboxes,
        Err(error) => return report.fail("worker", &error),
    };
    if let Some(worker) = watcher.worker.get() {
        report.note("worker", Ok(()), |()| format!("{worker}, on {}", text::one_line(&sandboxes.machine().system)));
    }
    let spec = match set_up(&*sandboxes, spec, &base.hosts).await {
        Ok(spec) => spec,
        Err(error) => return report.fail("checks", &error),
    };
    match try_checks(&*sandboxes, &spec).await {
        Ok(()) if spec.recipe.checks.is_empty() => {
            let next = format!("Set `checks` in {}.", RepoConfig::PATH);
            report.warn("checks", &Error::wrong("There are none, so changes are untested.", next));
        }
        tried => drop(report.note("checks", tried, |()| "they pass on the base".into())),
    }
    if !spec.recipe.lacking.is_empty() {
        let cause =
            format!("The base needs {}, so that part is neither set up nor tested.", spec.recipe.lacking.join(", "));
        report.warn("tools", &Error::wrong(cause, "Install it, and put it on PATH."));
    }
    if !spec.recipe.left_out.is_empty() {
        let cause = format!("These are past the limit on inference, and untested: {}", spec.recipe.left_out.join(", "));
        report.warn("projects", &Error::wrong(cause, format!("Write `setup` and `checks` in {}.", RepoConfig::PATH)));
    }
    report_hooks(report, sandboxes.try_hooks(&spec).await);
}

/// Tasks then find what `setup` leaves here. A supervisor that is running has claimed the folder already.
fn claim_state_folder(project: &Project) -> Result<()> {
    try_take_lock(&project.repo)?.map_or(Ok(()), |_lock| project.repo.claim_key())
}

fn report_hooks(report: &mut Report, trial: Result<HookTrial>) {
    let cause = |HookFailure { hook, output }, what| format!("The `{hook}` hook {what}:\n{}", shown(&output));
    match trial {
        Ok(HookTrial::NoHooks) => {}
        Ok(HookTrial::CannotRun(failure)) => {
            let next = format!(
                "A sandbox has none of your checkout's ignored files. Have `setup` in {} install what the hook calls, \
                 and have the hook find it on PATH or from the top of the repository.",
                RepoConfig::PATH
            );
            report.fail("hooks", &Error::refused(cause(failure, "can't run in the sandbox"), next));
        }
        Ok(HookTrial::Refused(failure)) => {
            let next = "If it refuses every change, mend the base or the hook.";
            report.warn("hooks", &Error::refused(cause(failure, "refuses the base's last commit"), next));
        }
        tried => drop(report.note("hooks", tried, |_| "they run in the sandbox".into())),
    }
}

struct BaseBranch {
    context: RepoContext,
    commit: Commit,
    hosts: Hosts,
}

impl BaseBranch {
    async fn find(project: &Project) -> Result<Self> {
        let repo_state = project.store()?.repo_state()?;
        let context = project.context(&repo_state)?;
        let commit = match context.forge().await?.tip(&context.base).await? {
            Some(tip) => tip,
            None if project.repo.resolve("HEAD")?.is_none() => project.repo.empty_root()?,
            None => {
                let next = format!("Create or push it, or set `base` in {}.", RepoConfig::PATH);
                return Err(Error::wrong(format!("The forge has no branch `{}`.", context.base), next));
            }
        };
        Ok(Self { commit, context, hosts: repo_state.hosts })
    }
}

/// Runs `setup` with the network open, as the first task would.
async fn set_up(sandboxes: &dyn Sandboxes, mut spec: WorkspaceSpec, hosts: &Hosts) -> Result<WorkspaceSpec> {
    let commands = [spec.services.as_slice(), &spec.recipe.setup, &spec.recipe.checks].concat();
    if !commands.is_empty() {
        view::print(&format!("        running {}", commands.join("; ")));
    }
    let setup = sandboxes.set_up_base(&spec).await?;
    spec.hosts.extend(&setup.reached - &hosts.closed);
    match setup.failure {
        Some(failure) => Err(explain(&spec, failure, &BTreeSet::new())),
        None => Ok(spec),
    }
}

/// As a task's checks run: after `setup`, with the network that is left.
async fn try_checks(sandboxes: &dyn Sandboxes, spec: &WorkspaceSpec) -> Result<()> {
    let checkout = sandboxes.checkout(spec, &spec.base, Purpose::Checks).await?;
    let failure = match checkout.set_up().await? {
        None => checkout.check().await?.err(),
        failure => failure,
    };
    let refused = checkout.close().await;
    failure.map_or(Ok(()), |failure| Err(explain(spec, failure, &refused)))
}

fn explain(spec: &WorkspaceSpec, CheckFailure { command, output }: CheckFailure, refused: &BTreeSet<String>) -> Error {
    let keys = [("services", &spec.services), ("setup", &spec.recipe.setup), ("checks", &spec.recipe.checks)];
    let mut next = match keys.into_iter().find(|(_, commands)| commands.contains(&command)) {
        Some((key, _)) => format!("Mend the base, or change `{key}` in {}.", RepoConfig::PATH),
        None => "It installs what your git hooks call. Mend the base, or remove the hook.".into(),
    };
    if !refused.is_empty() {
        let hosts = Vec::from_iter(refused.iter().map(String::as_str)).join(", ");
        next += &format!(
            " It was refused {hosts}: `hosts` under [repositories.\"PATH\".sandbox] in your settings lets it through."
        );
    } else if spec.services.is_empty() {
        next += " If it needs a database, set `services` there, or `host_ports` in your settings.";
    } else if !spec.services.contains(&command) {
        next += " If the output says that a service has failed, mend that first.";
    }
    Error::refused(format!("`{command}` fails on the base:\n{}", shown(&output)), next)
}

fn shown(output: &str) -> String {
    view::quoted(&text::clip(output, 3000))
}
