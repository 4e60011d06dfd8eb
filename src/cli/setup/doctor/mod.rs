//! `rolegate doctor`

mod models;
mod probe;
mod report;
mod repository;

use std::process::ExitCode;

use self::report::Report;
use crate::agent::team;
use crate::config::{Folders, UserConfig};
use crate::error::{Error, Result};
use crate::supervisor::Project;
use crate::workflow::{Actor, ModelCall};

/// Try git, the sandbox, each model, the forge and the checks
///
/// Each model makes one tool call and gets its result. Exits 1 if anything fails, and says how to mend it.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let mut report = Report::default();
        let folders = Folders::locate()?;
        let config =
            report.note("settings", UserConfig::load(&folders), |_| folders.config_file().display().to_string());
        let mut calls = Vec::new();
        match &config {
            Some(config) => {
                report.note("roles", check_roles(config), |()| "each developer has a reviewer".into());
                calls = models::try_each(&mut report, config).await;
            }
            None => report.skip("models", "your settings"),
        }
        match report.note("repository", Project::here(), |project| project.repo.root().display().to_string()) {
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
