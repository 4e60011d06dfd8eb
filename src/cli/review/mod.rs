//! The commands of the review pipeline.

mod change;
mod feedback;
mod options;
mod scan;

use std::process::ExitCode;

use crate::error::{IoContext, Result};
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
