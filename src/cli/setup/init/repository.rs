//! The repository's own file: how to set the project up, and how to check it.

use toml_edit::Array;

use crate::cli::view;
use crate::config::RepoConfig;
use crate::config::edit::SettingsDraft;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::Recipe;
use crate::store::Scope;
use crate::supervisor::Project;

const HEADING: &str = "This repository's settings for rolegate. Commit the file to share it.\n\
    docs/settings.md lists every key.";
const SETUP: &str = "Runs first in each sandbox. Tasks may reach the hosts that it reaches on the base.";
const CHECKS: &str = "Must pass on a clean checkout before a review, and before a merge.";

pub fn propose(project: &Project) -> Result<SettingsDraft<RepoConfig>> {
    let mut draft = open(project)?;
    let written = draft.settings()?;
    let recipe = recipe(project, &written)?;
    view::print(&match recipe.checks.as_slice() {
        [] => format!("Checks: none, so changes are untested until {} names some.", RepoConfig::PATH),
        checks => format!("Checks: {}", checks.join("; ")),
    });

    // An empty list would also turn off inference for manifests that come later.
    if written.setup.is_none() {
        match (recipe.setup.is_empty(), recipe.warm_up.is_empty()) {
            (true, _) => draft.add_comment(&format!("{SETUP}\nsetup = [\"make deps\"]")),
            (false, true) => draft.set(&[], "setup", list(&recipe.setup), SETUP),
            (false, false) => draft.add_comment(&format!(
                "{SETUP}\nLeft to be inferred, which also builds the base so that tasks start warm.\nsetup = {}",
                list(&recipe.setup)
            )),
        }
    }
    match (&written.checks, recipe.checks.is_empty()) {
        (None, true) => draft.add_comment(&format!("{CHECKS}\nchecks = [\"make test\"]")),
        (None, false) => draft.set(&[], "checks", list(&recipe.checks), CHECKS),
        (Some(_), _) => {}
    }
    draft.add_comment("Files that are not reviewed.\nskip = [\"vendor/**\"]");
    Ok(draft)
}

/// A repository that was cloned from a stranger could link its file to any of the user's.
fn open(project: &Project) -> Result<SettingsDraft<RepoConfig>> {
    let root = project.repo.root().canonicalize().on("find", project.repo.root())?;
    let path = root.join(RepoConfig::PATH);
    let real = path.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
    if !real.starts_with(&root) || real.starts_with(project.repo.common_dir()) {
        let cause = format!("{} leads out of the checkout, to {}.", RepoConfig::PATH, real.display());
        return Err(Error::wrong(cause, "Remove the link, or edit that file by hand."));
    }
    SettingsDraft::open(&path, HEADING)
}

/// From the local copy of the base, since `init` uses no network.
fn recipe(project: &Project, written: &RepoConfig) -> Result<Recipe> {
    let repo = &project.repo;
    let repo_state = project.store()?.state(Scope::NoTasks)?.repo_state;
    let tip = project.context(&repo_state).ok().map(|context| repo.branch_tip(&context.base)).transpose()?.flatten();
    let base = tip.or(repo.resolve("HEAD")?).map_or_else(|| repo.empty_root(), Ok)?;
    Recipe::for_base(repo, &base, written)
}

fn list(commands: &[String]) -> Array {
    let mut list = Array::from_iter(commands);
    if commands.len() > 1 {
        list.iter_mut().for_each(|command| command.decor_mut().set_prefix("\n    "));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    list
}
