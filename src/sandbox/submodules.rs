//! Submodules, which are filled from the user's own copies.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::change::{FileVersion, ObjectReader};
use crate::git::{FileKind, Repo};
use crate::workflow::Commit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submodule {
    /// From the top of the checkout.
    pub path: String,
    pub commit: Commit,
    pub source: SubmoduleSource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SubmoduleSource {
    /// The user has not checked the submodule out, so it stays empty in sandboxes too.
    Absent,
    LacksCommit,
    GitDir(PathBuf),
}

impl SubmoduleSource {
    pub fn git_dir(&self) -> Option<&Path> {
        if let Self::GitDir(path) = self { Some(path) } else { None }
    }
}

/// Each submodule of a commit, before the submodules within it.
pub fn list(repo: &Repo, commit: &Commit) -> Result<Vec<Submodule>> {
    // A linked worktree often has no copies of its own.
    let checkouts: Vec<&Path> = [Some(repo.root()), repo.common_dir().parent()].into_iter().flatten().collect();
    collect(submodules(&ObjectReader::open(repo)?, commit)?, "", &checkouts)
}

/// Those of a sandbox at `head`, whose task started from `base`.
pub fn of_either(repo: &Repo, head: &Commit, base: &Commit) -> Result<Vec<Submodule>> {
    Ok([list(repo, head)?, if base == head { Vec::new() } else { list(repo, base)? }].concat())
}

fn submodules(objects: &ObjectReader, commit: &Commit) -> Result<Vec<FileVersion>> {
    objects.entries(commit, |kind| kind == FileKind::Submodule)
}

fn collect(entries: Vec<FileVersion>, prefix: &str, checkouts: &[&Path]) -> Result<Vec<Submodule>> {
    let mut found = Vec::new();
    for entry in entries {
        let (path, commit) = (format!("{prefix}{}", entry.path), entry.id().parse()?);
        let copies: Vec<_> = checkouts.iter().filter_map(|top| ObjectReader::open_at(&top.join(&path))).collect();
        let (source, nested) = match copies.iter().find_map(|(copy, dir)| Some((dir, submodules(copy, &commit).ok()?)))
        {
            Some((git_dir, nested)) => (SubmoduleSource::GitDir(git_dir.clone()), nested),
            None if copies.is_empty() => (SubmoduleSource::Absent, Vec::new()),
            None => (SubmoduleSource::LacksCommit, Vec::new()),
        };
        let nested = collect(nested, &format!("{path}/"), checkouts)?;
        found.extend([Submodule { path, commit, source }].into_iter().chain(nested));
    }
    Ok(found)
}
