use std::path::PathBuf;

use crate::error::{IoContext, Result};
use crate::serve::mcp;

/// Let another agent review, scan, add tasks and read the status, over MCP
///
/// It speaks on standard input and output. It offers no merge and no `allow`.
#[derive(clap::Args)]
pub struct Args {
    /// A directory in the repository to serve
    #[arg(default_value = ".")]
    directory: PathBuf,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let directory = std::path::absolute(&self.directory).on("find", &self.directory)?;
        // The roles take the repository around this process for the one that no agent's program may come from.
        std::env::set_current_dir(&directory).on("enter", &directory)?;
        mcp::serve(directory).await
    }
}
