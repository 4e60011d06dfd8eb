//! What a task needs of this repository: git, the sandbox, the forge, and checks that pass on the base.

use std::collections::BTreeSet;

use super::report::Report;
use crate::cli::view;
use crate::config::{RepoConfig, UserConfig};
use crate::error::{Error, Result};
use crate::keys::{self, Keyring};
use crate::policy::{Principal, Sandbox};
use crate::roles::RepoContext;
use crate::sandbox::{Failure, Purpose, Recipe, Sandboxes, Site};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{Commit, TaskId};
use crate::{forge, text};

/// Tasks are numbered from 1, so the trial neither uses nor leaves any task's builds.
const NO_TASK: TaskId = TaskId(0);

pub async fn try_all(report: &mut Report, project: &Project, config: Option<UserConfig>) {
    report.note("git", project.repo.check_git().await, |()| "is new enough, and knows who you are".into());
    let opened = config.as_ref().map(|config| config.sandbox.clone()).unwrap_or_default();
    let keys = Keyring::new(&config.clone().unwrap_or_default(), &keys::from_environment);
    let sandboxes = Sandboxes::new(project.repo.clone(), &project.folders, opened, keys.into());
    let sandbox = report.note("sandbox", sandboxes.self_test().await, |()| "keeps out files and the network".into());
    let Some(config) = config else { return report.skip("forge and checks", "your settings") };
    report.note("forge", try_forge(project, &config).await, String::clone);

    let describe = |Base { context, commit, .. }: &Base| format!("{} at {}", context.base, commit.short());
    match (report.note("base", Base::find(project).await, describe), sandbox) {
        (Some(base), Some(())) => match base.try_checks(&sandboxes).await {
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
    let Some(site) = forge::origin_repo(&project.repo, config)? else {
        return Ok("local, so nothing is pushed".into());
    };
    let forge = forge::open(&project.repo, config).await?;
    let login = forge.login().await?;
    // A token can be good, and yet not cover this repository.
    forge.open_prs().await?;
    Ok(format!("{} on {}, as {login}", site.repository, site.host))
}

struct Base {
    context: RepoContext,
    commit: Commit,
    hosts: BTreeSet<String>,
}

impl Base {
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
    async fn try_checks(&self, sandboxes: &Sandboxes) -> Result<Vec<String>> {
        let Self { context, commit, hosts } = self;
        let recipe = Recipe::for_base(&context.repo, commit, &context.settings)?;
        let commands = [recipe.setup.as_slice(), &recipe.checks].concat();
        if !commands.is_empty() {
            view::print(&format!("        running {}", commands.join("; ")));
        }
        let permit = context.gate(Principal::User).permit(Sandbox { task: NO_TASK, is_throwaway: true })?;
        let site = Site { task: NO_TASK, base: commit, recipe: &recipe, hosts, stall: context.limits.stall.duration() };
        let prepared = sandboxes.prepare_base(&permit, &site).await?;
        if let Some(failure) = prepared.failure {
            return Err(explain("setup", failure, &BTreeSet::new()));
        }
        let site = Site { hosts: &(hosts | &prepared.reached), ..site };
        let checkout = sandboxes.checkout(&permit, &site, commit, Purpose::Checks).await?;
        let failure = match checkout.set_up().await? {
            Some(failure) => Some(("setup", failure)),
            None => checkout.check().await?.err().map(|failure| ("checks", failure)),
        };
        let refused = checkout.refused_hosts();
        checkout.close().await;
        match failure {
            Some((key, failure)) => Err(explain(key, failure, &refused)),
            None => Ok(recipe.checks),
        }
    }
}

fn explain(key: &str, Failure { command, output }: Failure, refused: &BTreeSet<String>) -> Error {
    let cause = format!("`{command}` fails on the base:\n{}", view::quoted(&text::clip(&output, 3000)));
    let mut next = format!("Mend the base, or change `{key}` in {}.", RepoConfig::PATH);
    if !refused.is_empty() {
        let hosts = Vec::from_iter(refused.iter().map(String::as_str)).join(", ");
        next += &format!(" It was refused {hosts}: `hosts` under [sandbox] in your settings lets it through.");
    }
    Error::refused(cause, next)
}
