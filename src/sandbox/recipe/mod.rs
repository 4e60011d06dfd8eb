//! The commands that set a project up, check it and start it: the repository's own, or those that its manifests imply.

mod projects;
mod rules;
mod scope;
mod tree;

use serde::{Deserialize, Serialize};

use self::projects::Project;
use self::rules::RULES;
use self::tree::Tree;
use crate::config::RepoConfig;
use crate::error::Result;
use crate::git::Repo;
use crate::workflow::Commit;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// What runs the project, for the user to try.
    pub start: Option<String>,
    /// The manifests that the commands come from. Empty if nothing was inferred.
    pub inferred_from: Vec<String>,
    /// The tools that manifests call for and this machine lacks. Nothing was inferred from those.
    pub lacking: Vec<String>,
    /// The manifests past the limit on projects. Nothing was inferred from those either.
    pub left_out: Vec<String>,
    /// Builds that run on the base alone, so that tasks start warm. They may fail.
    pub warm_up: Vec<String>,
    /// What the project's tools leave behind, as patterns that git ignores in the sandbox.
    pub leftovers: Vec<String>,
}

impl Recipe {
    pub fn for_base(repo: &Repo, base: &Commit, config: &RepoConfig) -> Result<Self> {
        Self::with_tools(repo, base, config, |_| true)
    }

    /// Without the projects whose tools are not on PATH.
    pub fn for_this_machine(repo: &Repo, base: &Commit, config: &RepoConfig) -> Result<Self> {
        Self::with_tools(repo, base, config, |tool| which::which(tool).is_ok())
    }

    pub fn with_tools(
        repo: &Repo,
        base: &Commit,
        config: &RepoConfig,
        has_tool: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut recipe = Self::default();
        let (infers_setup, infers_checks) = (config.setup.is_none(), config.checks.is_none());
        let projects = projects::find(&Tree::open(repo, base)?);
        let start = config.start.clone().or_else(|| plain_start(&projects));
        recipe.start = start.filter(|command| !command.trim().is_empty());
        for (number, project) in projects.into_iter().enumerate() {
            add_new(&mut recipe.leftovers, project.leftovers);
            let (sets_up, checks) =
                (infers_setup && !project.setup.is_empty(), infers_checks && !project.checks.is_empty());
            if !sets_up && !checks {
                continue;
            }
            if number >= RULES.max_projects {
                recipe.left_out.push(project.manifest);
            } else if !project.needs.iter().any(|tool| has_tool(tool)) {
                add_new(&mut recipe.lacking, project.needs.into_iter().take(1));
            } else {
                recipe.inferred_from.push(project.manifest);
                recipe.warm_up.extend(project.warm_up.into_iter().filter(|_| infers_setup));
                recipe.setup.extend(project.setup);
                recipe.checks.extend(project.checks);
            }
        }
        recipe.setup = config.setup.clone().unwrap_or(recipe.setup);
        recipe.checks = config.checks.clone().unwrap_or(recipe.checks);
        Ok(recipe)
    }
}

/// The only one at the top, or else all of the few below it, such as a client and its server.
fn plain_start(projects: &[Project]) -> Option<String> {
    let starts = |is_at_top| {
        let projects = projects.iter().filter(move |project| project.is_at_top == is_at_top);
        Vec::from_iter(projects.filter_map(|project| project.start.as_deref()))
    };
    match (&starts(true)[..], &starts(false)[..]) {
        ([only], _) | ([], [only]) => Some((*only).into()),
        ([], few @ ([_, _] | [_, _, _])) => Some(format!("({}) & wait -n", few.join(") & ("))),
        _ => None,
    }
}

fn add_new(list: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
