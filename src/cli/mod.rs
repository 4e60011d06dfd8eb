//! The command line: a file for each command.

mod attach;
mod audit;
mod chat;
mod client;
mod command;
mod control;
mod cost;
mod demo;
mod describe;
mod diff;
mod gc;
mod help;
mod hosts;
mod log;
mod login;
mod manual;
mod memory;
mod merge;
mod pager;
mod policy;
mod review;
mod schedule;
mod serve;
mod setup;
mod shell;
mod show;
mod shutdown;
mod status;
mod task;
mod trial;
mod view;
mod watch;
#[cfg(feature = "workers")]
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{IoContext, Result};

const HELP_WIDTH: usize = 100;
/// What Linux allows by default. macOS allows 256, and each read of a repository opens its packs.
const OPEN_FILES: u64 = 1024;

/// Run a team of coding agents and keep the last word.
///
/// With no command, chat with the PM while the work runs. Name a task as `PM-task-003` or `3`.
/// The exit status is 0 for done, 1 for refused or not good, and 2 for a wrong call, setting or machine.
#[derive(Parser)]
#[command(version, max_term_width = HELP_WIDTH)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Common(command::Command),
    /// Watch the whole loop in a temporary repository, with scripted models and no key
    Demo,
    #[cfg(feature = "workers")]
    Worker(worker::Args),
    Manual(manual::Args),
    #[command(flatten)]
    Describe(describe::Command),
}

pub fn main() -> ExitCode {
    if let Some(status) = crate::sandbox::run_if_init_process() {
        return status;
    }
    start_diagnostics();
    raise_limit_on_open_files();
    run(parse()).inspect_err(view::print_error).unwrap_or_else(|error| error.exit_status().into())
}

/// The help is laid out only for a call that is not simply run.
fn parse() -> Cli {
    Cli::try_parse()
        .unwrap_or_else(|error| help::grouped(Cli::command()).try_get_matches().err().unwrap_or(error).exit())
}

/// Only rolegate's own, since a library's may hold a prompt or a key.
fn start_diagnostics() {
    let level = std::env::var("ROLEGATE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::WARN);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().without_time().with_target(false).with_writer(std::io::stderr);
    // It would report a failed write with another, which panics.
    let lines = lines.log_internal_errors(false);
    tracing_subscriber::registry().with(own).with(lines).init();
}

fn raise_limit_on_open_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit })
    {
        tracing::debug!("Could not raise the limit on open files: {error}");
    }
}

fn run(Cli { command }: Cli) -> Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new().on("start", "the runtime")?;
    let ended = runtime.block_on(shutdown::run(async {
        match command {
            None => chat::run().await,
            Some(Command::Common(command)) => command.run_in_shell().await,
            Some(Command::Demo) => demo::run().await,
            #[cfg(feature = "workers")]
            Some(Command::Worker(args)) => args.run().await,
            Some(Command::Manual(args)) => args.run().await.map(|()| ExitCode::SUCCESS),
            Some(Command::Describe(command)) => command.run(Cli::command()),
        }
    }));
    // A read of standard input can't be cancelled, and must not keep the process alive.
    runtime.shutdown_background();
    ended
}
