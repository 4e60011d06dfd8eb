//! A move of a branch, and the folder that it is prepared in.

use std::path::PathBuf;

use super::worktree::Checkout;
use crate::git::Repo;
use crate::workflow::Commit;

/// One try at moving a branch that is checked out.
pub struct FastForward<'a> {
    pub repo: &'a Repo,
    pub checkout: &'a Checkout,
    pub branch: &'a str,
    pub from: &'a Commit,
    pub to: &'a Commit,
    pub staging: Staging,
}

/// The files and the index from before a try, and those that take their place.
#[derive(Clone, Default)]
pub struct Staging {
    pub folder: PathBuf,
    pub old_files: PathBuf,
    pub new_files: PathBuf,
    pub old_index: PathBuf,
    pub new_index: PathBuf,
}

impl Staging {
    pub fn at(folder: PathBuf) -> Self {
        let [old_files, new_files, old_index, new_index] =
            ["old", "new", "old-index", "new-index"].map(|name| folder.join(name));
        Self { folder, old_files, new_files, old_index, new_index }
    }
}
