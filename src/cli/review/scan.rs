//! `rolegate scan`

use std::path::Path;
use std::process::ExitCode;

use super::options::Options;
use crate::error::Result;
use crate::review::{ScanOptions, Subject};

/// Review whole files, as they stand on disk
///
/// A scan that stopped early goes on from there when you run it again. Exits 1 if there are blockers or failed files.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scan: ScanOptions,
    #[command(flatten)]
    options: Options,
}

impl Arguments {
    pub async fn run(self, directory: &Path) -> Result<ExitCode> {
        self.options.carry_out(directory, Subject::Files(self.scan)).await
    }
}
