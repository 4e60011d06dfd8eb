//! The repository's own file: how to set the project up, and how to check it.

use toml_edit::Array;

use crate::cli::view;
use crate::config::RepoConfig;
use crate::config::edit::SettingsDraft;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::Recipe;
use crate::supervisor::Project;
use crate::workflow::Commit;

const HEADING: &str = "This repository's settings for rolegate. Commit the file to share it.\n\
    `rolegate manual settings` lists every key.";
const SETUP: &str = "Runs first in each sandbox. Tasks may reach the hosts that it reaches on the base.";
const CHECKS: &str = "Must pass on a clean checkout before a review, and before a merge.";
const START: &str = "What `rolegate try` runs, so that you can open a change in your browser.";

pub fn propose(project: &Project, may_ask: bool) -> Result<SettingsDraft<RepoConfig>> {
    let mut draft = open(project)?;
    let written = draft.settings()?;
    let (repo, base) = (&project.repo, base(project)?);
    let mut recipe = Recipe::for_base(repo, &base, &written)?;
    let here = Recipe::for_this_machine(repo, &base, &written)?;
    if may_ask && written.checks.is_none() && recipe.checks.is_empty() {
        let answer = view::ask("No tests were found. Which command runs them? Press Enter for none:")?;
        recipe.checks.extend((!answer.is_empty()).then_some(answer));
    }
    report(&recipe, &here.lacking);

    // Once written, the commands of a missing tool would fail, and stop the work on the other projects too.
    let is_partial = !here.lacking.is_empty() && !here.inferred_from.is_empty();
    let partial = is_partial.then_some("which passes over the tools that a machine lacks");
    if written.setup.is_none() {
        let warm = (!recipe.warm_up.is_empty()).then_some("which also builds the base so that tasks start warm");
        add(&mut draft, ("setup", SETUP, "make deps"), &recipe.setup, warm.or(partial));
    }
    if written.checks.is_none() {
        let partial = partial.filter(|_| !here.checks.is_empty());
        add(&mut draft, ("checks", CHECKS, "make test"), &recipe.checks, partial);
    }
    if let Some(start) = recipe.start.as_deref().filter(|_| written.start.is_none()) {
        draft.set(&[], "start", start, START);
    }
    draft.add_comment("Files that are not reviewed.\nskip = [\"vendor/**\"]");
    Ok(draft)
}

fn report(recipe: &Recipe, lacking: &[String]) {
    view::print(&match recipe.checks.as_slice() {
        [] => format!("Checks: none, so changes are untested until {} names some.", RepoConfig::PATH),
        checks => format!("Checks: {}", checks.join("; ")),
    });
    if let Some(start) = &recipe.start {
        view::print(&format!("Start, for `rolegate try`: {start}"));
    }
    if !lacking.is_empty() {
        view::print(&format!("Not on PATH, and needed to set up and test the base: {}", lacking.join(", ")));
    }
    if !recipe.left_out.is_empty() {
        let (manifests, file) = (recipe.left_out.join(", "), RepoConfig::PATH);
        view::print(&format!(
            "Past the limit on projects, and untested until {file} names their commands: {manifests}"
        ));
    }
}

/// Writes the commands, or only shows them in a comment if there is a reason to leave them to inference.
fn add(
    draft: &mut SettingsDraft<RepoConfig>,
    (key, meaning, example): (&str, &str, &str),
    commands: &[String],
    reason: Option<&str>,
) {
    match (commands, reason) {
        // An empty list would also turn off inference for manifests that come later.
        ([], _) => draft.add_comment(&format!("{meaning}\n{key} = [\"{example}\"]")),
        (_, None) => draft.set(&[], key, list(commands), meaning),
        (_, Some(reason)) => {
            draft.add_comment(&format!("{meaning}\nLeft to be inferred, {reason}.\n{key} = {}", list(commands)));
        }
    }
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
fn base(project: &Project) -> Result<Commit> {
    let repo = &project.repo;
    let repo_state = project.store()?.repo_state()?;
    let tip = project.context(&repo_state).ok().map(|context| repo.branch_tip(&context.base)).transpose()?.flatten();
    tip.or(repo.resolve("HEAD")?).map_or_else(|| repo.empty_root(), Ok)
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
