use std::process::ExitCode;

use crate::error::Result;
use crate::serve::lsp;

/// Show findings in an editor, as a language server
///
/// It speaks on standard input and output, and calls a model only when you ask.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        lsp::serve().await.map(|()| ExitCode::SUCCESS)
    }
}
