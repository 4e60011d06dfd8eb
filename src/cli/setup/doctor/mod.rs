//! `rolegate doctor`

mod forge;
mod models;
mod probe;
mod report;
mod repository;
mod workers;

use std::process::ExitCode;

use self::report::Report;
use crate::agent::team;
use crate::config::{Folders, UserConfig, UserFile};
use crate::error::{Error, Result};
use crate::supervisor::Project;
use crate::workflow::{Actor, ModelCall};

/// Try git, the sandbox, each model, the forge, the workers and the checks
///
/// Each model makes one tool call and gets its result. Exits 1 if anything fails, and says how to mend it.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let mut report = Report::default();
        let folders = Folders::locate()?;
        let project = Project::here();
        let config = try_settings(&mut report, &folders, project.as_ref().ok());
        let mut calls = Vec::new();
        match &config {
            Some(config) => {
                report.note("roles", check_roles(config), |()| "each developer has a reviewer".into());
                calls = models::try_each(&mut report, config).await;
            }
            None => report.skip("models", "your settings"),
        }
        match report.note("repository", project, |project| project.repo.root().display().to_string()) {
            Some(project) => {
                if let Err(error) = book(&project, &calls) {
                    report.fail("ledger", &error);
                }
                repository::try_all(&mut report, &project, config).await;
            }
            None => report.skip("git, sandbox, forge and checks", "a repository"),
        }
        Ok(report.close())
    }
}

fn try_settings(report: &mut Report, folders: &Folders, project: Option<&Project>) -> Option<UserConfig> {
    let config = project.map_or_else(|| UserFile::load(folders)?.for_repository(|_| false), Project::user_config);
    let config = report.note("settings", config, |config| {
        let own = config.table_in_use().map(|path| format!(", with [{}] for this repository", path.table()));
        format!("{}{}", folders.config_file().display(), own.unwrap_or_default())
    });
    let file = UserFile::load(folders).unwrap_or_default();
    for path in file.repositories().filter(|path| Project::named_by(path, folders).is_none()) {
        let cause = format!("{path} is not the top folder of a repository, so [{}] is not used.", path.table());
        report.warn("settings", &Error::wrong(cause, "Correct the path, or remove the table."));
    }
    config
}

fn book(project: &Project, calls: &[ModelCall]) -> Result<()> {
    let store = project.store()?;
    calls.iter().try_for_each(|call| store.book(Actor::Engine, call))
}

fn check_roles(config: &UserConfig) -> Result<()> {
    team::validate(config)?;
    config.roles.pm.as_ref().map(drop).ok_or_else(|| {
        let cause = "No agent plays the PM, so the chat and `rolegate say` can't answer. `rolegate task add` works.";
        Error::wrong(cause, "Run `rolegate init`, or set `pm` under [roles].")
    })
}
