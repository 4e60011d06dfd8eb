//! The commands for agents on a subscription.

use std::process::ExitCode;

use super::view;
use crate::agent;
use crate::config::{Folders, UserFile};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Sign in to a Claude Code or Codex subscription, with the agent's own sign-in
    ///
    /// The login is kept apart from the one in your home, and rolegate never reads it.
    Login {
        /// An agent in your settings, or `claude-code` or `codex`
        agent: String,
    },
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let Self::Login { agent } = self;
        agent::log_in(UserFile::load(&Folders::locate()?)?.general(), &agent, view::print_stderr).await?;
        view::print("Signed in. Each agent of this kind that has no `provider` uses this login.");
        Ok(ExitCode::SUCCESS)
    }
}
