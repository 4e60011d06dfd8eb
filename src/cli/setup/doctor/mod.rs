//! `rolegate doctor`

mod models;
mod probe;
mod repository;

use std::process::ExitCode;

use crate::agent::team;
use crate::cli::view;
use crate::config::{Folders, UserConfig};
use crate::error::{Error, Result};
use crate::review::output::counted;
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

/// Prints each result as it comes.
#[derive(Default)]
struct Report {
    failures: usize,
    warnings: usize,
}

impl Report {
    fn note<T>(&mut self, subject: &str, outcome: Result<T>, describe: impl FnOnce(&T) -> String) -> Option<T> {
        match &outcome {
            Ok(value) => view::print(&format!("ok      {subject}: {}", describe(value))),
            Err(error) => self.fail(subject, error),
        }
        outcome.ok()
    }

    fn fail(&mut self, subject: &str, error: &Error) {
        self.failures += 1;
        print_with_fix("FAILED ", subject, error);
    }

    /// For what works, and yet is not as it should be.
    fn warn(&mut self, subject: &str, warning: &Error) {
        self.warnings += 1;
        print_with_fix("warning", subject, warning);
    }

    fn skip(&self, subject: &str, needed: &str) {
        view::print(&format!("untried {subject}: needs {needed}"));
    }

    fn close(self) -> ExitCode {
        let (failures, warnings) = (counted(self.failures, "thing"), counted(self.warnings, "warning"));
        view::print(&match (self.failures, self.warnings) {
            (0, 0) => "\nAll is well.".into(),
            (0, _) => format!("\nIt works, with {warnings}."),
            (_, 0) => format!("\n{failures} to mend."),
            _ => format!("\n{failures} to mend, and {warnings}."),
        });
        if self.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn print_with_fix(label: &str, subject: &str, error: &Error) {
    let (cause, next) = (view::indented(&error.cause.to_string()), view::indented(&format!("Fix: {}", error.next())));
    view::print(&format!("{label} {subject}\n{cause}\n{next}"));
}
