//! What sets a scan apart from a review: it reads whole files, and can be stopped and resumed.

use std::path::Path;

use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Scan {
    /// Files and folders, from the repository's root. With none, all of it.
    pub paths: Vec<String>,
    pub batch: Batch,
    pub plan: bool,
    pub merge: bool,
    pub summary: bool,
    /// The limit that the watcher's observers enforce. The scan paces itself, so as not to run far past it.
    pub max_tokens: u64,
}

impl Scan {
    pub fn covers(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|start| Path::new(path).starts_with(start))
    }
}

/// Which files are read together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Batch {
    Language,
    Directory,
}

/// Keeps each finished conversation's report, under a key that is made from all that the model was told.
pub trait Journal: Send + Sync {
    fn recall(&self, key: &str) -> Result<Option<String>>;
    fn keep(&self, key: &str, report: &str) -> Result<()>;
}
