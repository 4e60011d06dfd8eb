//! The commands that fit rolegate to a machine and its other tools.

use std::process::ExitCode;

use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
