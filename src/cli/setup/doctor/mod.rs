//! `rolegate doctor`

mod models;
mod repository;

use std::process::ExitCode;

use crate::agent::team;
use crate::cli::view;
use crate::config::{Folders, UserConfig};
use crate::error::{Error, Result};
use crate::review::output::counted;
use crate::supervisor::Project;

/// Try git, the sandbox, each model, the forge and the checks
///
/// Each model gets one small call. Exits 1 if anything fails, and says how to mend it.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let mut report = Report::default();
        let folders = Folders::locate()?;
        let config =
            report.note("settings", UserConfig::load(&folders), |_| folders.config_file().display().to_string());
        match &config {
            Some(config) => {
                report.note("roles", check_roles(config), |()| "each developer has a reviewer".into());
                models::try_each(&mut report, config).await;
            }
            None => report.skip("models", "your settings"),
        }
        match report.note("repository", Project::here(), |project| project.repo.root().display().to_string()) {
            Some(project) => repository::try_all(&mut report, &project, config).await,
            None => report.skip("git, sandbox, forge and checks", "a repository"),
        }
        Ok(report.close())
    }
}

fn check_roles(config: &UserConfig) -> Result<()> {
    team::validate(config)?;
    config.roles.pm.as_ref().map(drop).ok_or_else(|| {
        let cause = "No agent plays the PM, so the chat and `rolegate say` can't answer. `rolegate task add` works.";
        Error::wrong(cause, "Run `rolegate init`, or set `pm` under [roles].")
    })
}

/// Prints each result as it comes.
#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn note<T>(&mut self, subject: &str, outcome: Result<T>, describe: impl FnOnce(&T) -> String) -> Option<T> {
        match &outcome {
            Ok(value) => view::print(&format!("ok      {subject}: {}", describe(value))),
            Err(error) => {
                self.failures += 1;
                let (cause, next) = (view::indented(&error.cause), view::indented(&format!("Fix: {}", error.next)));
                view::print(&format!("FAILED  {subject}\n{cause}\n{next}"));
            }
        }
        outcome.ok()
    }

    fn skip(&self, subject: &str, needed: &str) {
        view::print(&format!("untried {subject}: needs {needed}"));
    }

    fn close(self) -> ExitCode {
        if self.failures == 0 {
            view::print("\nAll is well.");
            return ExitCode::SUCCESS;
        }
        view::print(&format!("\n{} to mend.", counted(self.failures, "thing")));
        ExitCode::FAILURE
    }
}
