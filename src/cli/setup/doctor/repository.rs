//! What a task needs of this repository: git, the sandbox, the forge, and checks that pass on the base.

use std::collections::BTreeSet;

use super::report::Report;
use crate::cli::view;
use crate::config::{RepoConfig, UserConfig};
use crate::error::{Error, Result};
use crate::keys::{self, Keyring};
use crate::policy::{Principal, Sandbox};
use crate::roles::RepoContext;
use crate::sandbox::{self, Machine, Purpose, Recipe, Sandboxes, WorkspaceSpec};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{CheckFailure, Commit, TaskId};
use crate::{forge, text};

/// Tasks are numbered from 1, so the trial neither uses nor leaves any task's builds.
const NO_TASK: TaskId = TaskId(0);

pub async fn try_all(report: &mut Report, project: &Project, config: Option<UserConfig>) {
    report.note("git", project.repo.check_git().await, |()| "is new enough, and knows who you are".into());
    let usable = config.clone().unwrap_or_default();
    let (machine, keys) = (Machine::current(), Keyring::new(&usable, &keys::from_environment).into());
    let sandboxes = sandbox::local(machine, project.repo.clone(), project.folders.clone(), usable.sandbox, keys);
    let sandbox = report.note("sandbox", sandboxes.self_test().await, |()| "keeps out files and the network".into());
    let Some(config) = config else { return report.skip("forge and checks", "your settings") };
    report.note("forge", try_forge(project, &config).await, String::clone);

    let describe = |BaseBranch { context, commit, .. }: &BaseBranch| format!("{} at {}", context.base, commit.short());
    match (report.note("base", BaseBranch::find(project).await, describe), sandbox) {
        (Some(base), Some(())) => match base.try_checks(&*sandboxes).await {
            Ok(checks) if checks.is_empty() => {
                let next = format!("Set `checks` in {}.", RepoConfig::PATH);
                report.warn("checks", &Error::wrong("There are none, so changes are untested.", next));
            }
            tried => drop(report.note("checks", tried, |_| "they pass on the base".into())),
        },
        _ => report.skip("checks", "the sandbox and the base"),
    }
}

async fn try_forge(project: &Project, config: &UserConfig) -> Result<String> {
    let Some(origin) = forge::origin_repo(&project.repo, config)? else {
        return Ok("local, so nothing is pushed".into());
    };
    let forge = forge::open(&project.repo, config).await?;
    let login = forge.login().await?;
    // A token can be good, and yet not cover this repository.
    forge.open_prs().await?;
    Ok(format!("{} on {}, as {login}", origin.repository, origin.host))
}

struct BaseBranch {
    context: RepoContext,
    commit: Commit,
    hosts: BTreeSet<String>,
}

impl BaseBranch {
    async fn find(project: &Project) -> Result<Self> {
        let repo_state = project.store()?.state(Scope::Unfinished { and_newest: 0 })?.repo_state;
        let context = project.context(&repo_state)?;
        let commit = match context.forge().await?.tip(&context.base).await? {
            Some(tip) => tip,
            None if project.repo.resolve("HEAD")?.is_none() => project.repo.empty_root()?,
            None => {
                let next = format!("Create or push it, or set `base` in {}.", RepoConfig::PATH);
                return Err(Error::wrong(format!("The forge has no branch `{}`.", context.base), next));
            }
        };
        Ok(Self { commit, context, hosts: repo_state.hosts.names() })
    }

    /// As a task's checks run: `setup` with the network open, and then all of it again with the network that is left.
    /// Returns the checks.
    async fn try_checks(&self, sandboxes: &dyn Sandboxes) -> Result<Vec<String>> {
        let Self { context, commit, hosts } = self;
        let recipe = Recipe::for_base(&context.repo, commit, &context.settings)?;
        let commands = [recipe.setup.as_slice(), &recipe.checks].concat();
        if !commands.is_empty() {
            view::print(&format!("        running {}", commands.join("; ")));
        }
        let permit = context.gate(Principal::User).permit(Sandbox { task: NO_TASK, is_throwaway: true })?;
        let mut spec = WorkspaceSpec::new(permit, commit.clone(), recipe, context.limits.stall.duration());
        let setup = sandboxes.set_up_base(&spec).await?;
        if let Some(failure) = setup.failure {
            return Err(explain("setup", failure, &BTreeSet::new()));
        }
        spec.hosts = hosts | &setup.reached;
        let checkout = sandboxes.checkout(&spec, commit, Purpose::Checks).await?;
        let failure = match checkout.set_up().await? {
            Some(failure) => Some(("setup", failure)),
            None => checkout.check().await?.err().map(|failure| ("checks", failure)),
        };
        let refused = checkout.close().await;
        failure.map_or(Ok(spec.recipe.checks), |(key, failure)| Err(explain(key, failure, &refused)))
    }
}

fn explain(key: &str, CheckFailure { command, output }: CheckFailure, refused: &BTreeSet<String>) -> Error {
    let cause = format!("`{command}` fails on the base:\n{}", view::quoted(&text::clip(&output, 3000)));
    let mut next = format!("Mend the base, or change `{key}` in {}.", RepoConfig::PATH);
    if !refused.is_empty() {
        let hosts = Vec::from_iter(refused.iter().map(String::as_str)).join(", ");
        next += &format!(" It was refused {hosts}: `hosts` under [sandbox] in your settings lets it through.");
    }
    Error::refused(cause, next)
}
