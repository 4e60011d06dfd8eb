//! The command line: a file for each command.

mod review;

use std::process::ExitCode;

use clap::Parser;

use crate::error::{IoContext, Result};
use crate::text;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Review(review::Command),
}

pub fn main() -> ExitCode {
    if let Some(status) = crate::sandbox::run_if_inside() {
        return status;
    }
    run(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("error: {}", text::for_terminal(&error.to_string()));
        error.exit_status().into()
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new().on("start", "the runtime")?;
    runtime.block_on(async {
        match cli.command {
            Some(Command::Review(command)) => command.run().await,
            None => Ok(ExitCode::SUCCESS),
        }
    })
}
