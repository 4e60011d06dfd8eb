//! The commands that describe the command line itself.

use std::path::PathBuf;
use std::process::ExitCode;

use super::view;
use crate::error::{IoContext, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script that completes rolegate's commands in a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command into a folder
    Man {
        /// Such as ~/.local/share/man/man1
        folder: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, mut cli: clap::Command) -> Result<ExitCode> {
        let mut output = Vec::new();
        match self {
            Self::Completions { shell } => clap_complete::generate(shell, &mut cli, "rolegate", &mut output),
            Self::Man { folder: None } => clap_mangen::Man::new(cli).render(&mut output).on("write", "the man page")?,
            Self::Man { folder: Some(folder) } => {
                std::fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(cli, &folder))
                    .on("write", &folder)?;
            }
        }
        view::print_bytes(&output).map(|()| ExitCode::SUCCESS)
    }
}
