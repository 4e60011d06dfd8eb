//! The commands of the review pipeline.

mod change;
mod feedback;
mod options;
mod progress;
mod scan;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use crate::error::{Error, IoContext, Result};
use crate::supervisor::Project;

#[derive(clap::Subcommand)]
pub enum Command {
    Review(change::Arguments),
    Scan(scan::Arguments),
    Feedback(feedback::Arguments),
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let here = std::env::current_dir().on("find", "the current directory")?;
        match self {
            Self::Review(arguments) => arguments.run(&here).await,
            Self::Scan(arguments) => arguments.run(&here).await,
            Self::Feedback(arguments) => arguments.run(&Project::at(&here)?.repo),
        }
    }
}

/// A reader such as `head` may leave early, and that is no error.
fn print(page: &str) -> Result<()> {
    match std::io::stdout().write_all(page.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.on("write", "the output"),
    }
}

fn print_json(document: &impl serde::Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(document).map_err(Error::bug)? + "\n"))
}
