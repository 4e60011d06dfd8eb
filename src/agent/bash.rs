//! The `bash` tool, which developers and reviewers share.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::sandbox::{CommandEnd, CommandOutput, LONGEST_RUN, ShellCommand};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const IN_BACKGROUND: &str = "To keep a server or a watcher running, start it in the background and read its log in \
                             later calls: `COMMAND >/tmp/server.log 2>&1 &`.";

/// Run a command with bash. Each call is a new shell, with no terminal and no input. What you start in the background
/// lives until your turn ends.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    /// The folder to run it in. The default is the repository's root.
    workdir: Option<String>,
    /// In seconds. The default is 600, and the most is 7200.
    timeout: Option<u64>,
}

impl Bash {
    /// A `timeout` past the limit is more likely in milliseconds than meant, so it is not just lowered.
    pub fn into_command(self) -> Result<ShellCommand, String> {
        let timeout = self.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_secs);
        if timeout.is_zero() || timeout > LONGEST_RUN {
            return Err(format!("`timeout` is in seconds, from 1 to {}. Nothing was run.", LONGEST_RUN.as_secs()));
        }
        Ok(ShellCommand { script: self.command, folder: self.workdir, timeout })
    }

    /// What the model reads.
    pub fn result(CommandOutput { end, output }: CommandOutput) -> Result<String, String> {
        match end {
            CommandEnd::Exited(0) if output.is_empty() => Ok("[no output]".into()),
            CommandEnd::Exited(0) => Ok(output),
            CommandEnd::Exited(status) => Err(format!("{output}\n[exit status {status}]")),
            CommandEnd::Stalled => Err(format!("{output}\n[{IN_BACKGROUND}]")),
            CommandEnd::TimedOut => Err(format!("{output}\n[Give a slow command a higher `timeout`. {IN_BACKGROUND}]")),
            CommandEnd::Lost => Err(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_has_a_default_and_one_in_milliseconds_is_refused() {
        let timeout = |timeout| Bash { command: "true".into(), workdir: None, timeout }.into_command();
        assert_eq!(timeout(None).unwrap().timeout.as_secs(), 600);
        assert_eq!(timeout(Some(7200)).unwrap().timeout.as_secs(), 7200);
        assert!(timeout(Some(120_000)).unwrap_err().contains("in seconds") && timeout(Some(0)).is_err());
    }
}
