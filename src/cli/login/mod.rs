//! The commands for agents on a subscription.

use std::process::ExitCode;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
