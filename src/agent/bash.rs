//! The `bash` tool, which developers and reviewers share.

use schemars::JsonSchema;
use serde::Deserialize;

/// Run a command with bash, from the repository's root. Each call is a new shell, with no terminal and no input.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Bash {
    pub command: String,
}
