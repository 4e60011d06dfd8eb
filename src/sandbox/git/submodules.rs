//! Submodules, which are filled from the user's own copies.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::change::{FileVersion, ObjectReader};
use crate::git::{FileKind, Repo};
use crate::workflow::Commit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// From the top of the checkout.
    pub path: String,
    pub commit: Commit,
    pub copy: UsersCopy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UsersCopy {
    /// The user has not checked the submodule out, so it stays empty for workers too.
    Absent,
    LacksCommit,
    /// Its git directory.
    At(PathBuf),
}

/// Each submodule of a commit, before the submodules within it.
pub fn pins(repo: &Repo, commit: &Commit) -> Result<Vec<Pin>> {
    // A linked worktree often has no copies of its own.
    let checkouts: Vec<&Path> = [Some(repo.root()), repo.common_dir().parent()].into_iter().flatten().collect();
    collect(submodules(&ObjectReader::open(repo)?, commit)?, "", &checkouts)
}

fn submodules(changes: &ObjectReader, commit: &Commit) -> Result<Vec<FileVersion>> {
    changes.entries(commit, |kind| kind == FileKind::Submodule)
}

fn collect(entries: Vec<FileVersion>, prefix: &str, checkouts: &[&Path]) -> Result<Vec<Pin>> {
    let mut pins = Vec::new();
    for entry in entries {
        let (path, commit) = (format!("{prefix}{}", entry.path), entry.id().parse()?);
        let copies: Vec<_> =
            checkouts.iter().filter_map(|top| ObjectReader::open_submodule(&top.join(&path))).collect();
        let (copy, nested) = match copies.iter().find_map(|(copy, dir)| Some((dir, submodules(copy, &commit).ok()?))) {
            Some((git_dir, nested)) => (UsersCopy::At(git_dir.clone()), nested),
            None if copies.is_empty() => (UsersCopy::Absent, Vec::new()),
            None => (UsersCopy::LacksCommit, Vec::new()),
        };
        let nested = collect(nested, &format!("{path}/"), checkouts)?;
        pins.extend([Pin { path, commit, copy }].into_iter().chain(nested));
    }
    Ok(pins)
}
