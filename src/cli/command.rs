//! The commands, as a shell and the chat both parse and run them.

use std::process::ExitCode;

use super::client::{Client, Outcome};
use super::setup::{doctor, init, mcp};
use super::{
    audit, control, cost, diff, gc, hosts, log, login, memory, merge, policy, review, schedule, serve, shell, show,
    status, task, trial, watch,
};
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::Seen;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Control(control::Command),
    Merge(merge::Args),
    #[command(subcommand)]
    Task(task::Command),
    Status(status::Args),
    Cost(cost::Args),
    Show(show::Args),
    Diff(diff::Args),
    Watch(watch::Args),
    Try(trial::Args),
    Log(log::Args),
    Audit(audit::Args),
    Shell(shell::Args),
    Serve(serve::Args),
    #[command(subcommand)]
    Schedule(schedule::Command),
    #[command(flatten)]
    Review(review::Command),
    Init(init::Args),
    Doctor(doctor::Args),
    Mcp(mcp::Args),
    /// Show findings in an editor, as a language server
    ///
    /// It speaks on standard input and output, and calls a model only when you ask.
    Lsp,
    #[command(flatten)]
    Login(login::Command),
    Hosts(hosts::Args),
    Memory(memory::Args),
    /// Print the permission table that is enforced here
    Policy,
    Gc(gc::Args),
}

/// A line that was typed in the chat, and the offers that the chat had drawn by then.
pub struct ChatLine<'a> {
    pub project: &'a Project,
    pub text: String,
    pub seen: Seen,
}

impl Command {
    pub async fn run_in_shell(self) -> Result<ExitCode> {
        match self.run(None).await? {
            Outcome::Exit(status) => Ok(status),
            Outcome::Send(commands, detach) => {
                Client::with(Project::here()?, async |client| client.execute(commands, detach).await).await
            }
        }
    }

    pub async fn run(self, chat: Option<&ChatLine<'_>>) -> Result<Outcome> {
        let project = || chat.map_or_else(Project::here, |line| Ok(line.project.clone()));
        let seen = || chat.map_or_else(|| project()?.store()?.seen(), |line| Ok(line.seen.clone()));
        let done = |()| Outcome::DONE;
        match self {
            Self::Control(command) => command.run(&project()?, seen()?).await,
            Self::Merge(args) => args.run(chat.map(|line| line.text.clone()), seen()?),
            Self::Task(command) => command.run(&project()?).await,
            Self::Status(args) => args.run(project).await.map(done),
            Self::Cost(args) => args.run(&project()?).map(done),
            Self::Show(args) => args.run(&project()?).await.map(done),
            Self::Diff(args) => args.run(&project()?).await.map(done),
            Self::Watch(args) => args.run(&project()?).await.map(done),
            Self::Try(args) => args.run(&project()?).await.map(done),
            Self::Log(args) => args.run(&project()?, chat.is_some()).await.map(done),
            Self::Audit(args) => args.run(&project()?).map(Outcome::Exit),
            Self::Shell(args) => args.run(&project()?).await.map(Outcome::Exit),
            Self::Serve(args) => args.run(project()?).await.map(Outcome::Exit),
            Self::Schedule(command) => command.run(&project()?),
            Self::Review(command) => command.run().await.map(Outcome::Exit),
            Self::Init(args) => args.run().await.map(done),
            Self::Doctor(args) => args.run().await.map(Outcome::Exit),
            Self::Mcp(args) => args.run().await.map(done),
            Self::Lsp => crate::serve::lsp::serve().await.map(done),
            Self::Login(command) => command.run().await.map(Outcome::Exit),
            Self::Hosts(args) => args.run(&project()?),
            Self::Memory(args) => args.run(&project()?),
            Self::Policy => policy::run(&project()?).map(done),
            Self::Gc(args) => args.run().await.map(Outcome::Exit),
        }
    }
}
