//! A shell command for a workspace, and what comes of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How long any command may run, however busy it is.
pub const LONGEST_RUN: Duration = Duration::from_secs(2 * 3600);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShellCommand {
    pub script: String,
    /// From the top of the workspace.
    pub folder: Option<String>,
    pub timeout: Duration,
}

impl From<&str> for ShellCommand {
    fn from(script: &str) -> Self {
        Self { script: script.into(), folder: None, timeout: LONGEST_RUN }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOutput {
    pub end: CommandEnd,
    /// Standard output and standard error, bounded and without colour codes. It names any limit that ended the command.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandEnd {
    /// A signal counts as 128 and its number, as in a shell.
    Exited(i32),
    /// It printed nothing for `stall`, while the sandbox was idle.
    Stalled,
    TimedOut,
    /// Its worker went away, so nobody knows how far it came.
    Lost,
}

impl CommandOutput {
    pub fn has_passed(&self) -> bool {
        self.end == CommandEnd::Exited(0)
    }
}
