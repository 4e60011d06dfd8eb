//! Prints each result as it comes.

use std::process::ExitCode;

use crate::cli::view;
use crate::error::{Cause, Error, Result};
use crate::review::output::counted;

#[derive(Default)]
pub struct Report {
    /// Each with its subject.
    failures: Vec<(Cause, String)>,
    warnings: usize,
}

impl Report {
    pub fn note<T>(&mut self, subject: &str, outcome: Result<T>, describe: impl FnOnce(&T) -> String) -> Option<T> {
        match &outcome {
            Ok(value) => view::print(&format!("ok      {subject}: {}", describe(value))),
            Err(error) => self.fail(subject, error),
        }
        outcome.ok()
    }

    /// A fault that stops several things is one thing to mend.
    pub fn fail(&mut self, subject: &str, error: &Error) {
        if let Some((_, first)) = self.failures.iter().find(|(cause, _)| *cause == *error.cause) {
            return view::print(&format!("FAILED  {subject}: for the same cause as {first}"));
        }
        self.failures.push((*error.cause.clone(), subject.into()));
        print_with_fix("FAILED ", subject, error);
    }

    /// For what works, and yet is not as it should be.
    pub fn warn(&mut self, subject: &str, warning: &Error) {
        self.warnings += 1;
        print_with_fix("warning", subject, warning);
    }

    pub fn skip(&self, subject: &str, needed: &str) {
        view::print(&format!("untried {subject}: needs {needed}"));
    }

    pub fn close(self) -> ExitCode {
        let (failures, warnings) = (counted(self.failures.len(), "thing"), counted(self.warnings, "warning"));
        view::print(&match (self.failures.len(), self.warnings) {
            (0, 0) => "\nAll is well.".into(),
            (0, _) => format!("\nIt works, with {warnings}."),
            (_, 0) => format!("\n{failures} to mend."),
            _ => format!("\n{failures} to mend, and {warnings}."),
        });
        if self.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn print_with_fix(label: &str, subject: &str, error: &Error) {
    let (cause, next) = (view::indented(&error.cause.to_string()), view::indented(&format!("Fix: {}", error.next())));
    view::print(&format!("{label} {subject}\n{cause}\n{next}"));
}
