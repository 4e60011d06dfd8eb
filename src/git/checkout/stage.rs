//! Has git make the checkout's next index and files in a staging folder. Nothing of the user's is written.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::files::{Folder, would_overwrite};
use super::staging::FastForward;
use super::undo_log::{Swap, UndoLog};
use crate::error::{Error, GitError, IoContext, Result};
use crate::git::GitCommand;
use crate::git::index::{REFRESH, copy_index, path_list, paths};
use crate::git::objects::ObjectReader;

/// `GIT_ATTR_SOURCE` arrived in this version.
const ATTRIBUTE_SOURCE: (u32, u32) = (2, 41);

struct IndexEntry {
    /// The mode, the object and the stage.
    content: Vec<u8>,
    /// A sparse checkout leaves it out.
    is_skipped: bool,
}

impl IndexEntry {
    fn is_submodule(&self) -> bool {
        self.content.starts_with(b"160000")
    }
}

impl FastForward<'_> {
    /// Returns the undo log of the swap, which is on disk by then. It is refused if the user's work is in the way.
    pub async fn stage(self) -> Result<UndoLog> {
        let changed = ObjectReader::open(self.repo)?.paths(self.from, self.to)?;
        let files = Folder(&self.checkout.folder);
        // Taken before git compares the files, so that any later edit shows.
        let stats: BTreeMap<_, _> = changed.iter().filter_map(|path| Some((path, files.stat(path)?))).collect();
        fs::create_dir_all(&self.staging.new_files).on("create", &self.staging.folder)?;
        copy_index(&self.checkout.index(), &self.staging.old_index)?;
        copy_index(&self.staging.old_index, &self.staging.new_index)?;

        let before = self.entries().await?;
        self.merge_index(&changed).await?;
        let after = self.entries().await?;

        let (mut swaps, mut incoming, mut obstacles) = (Vec::new(), Vec::new(), BTreeSet::new());
        for path in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let (old, new) = (before.get(path), after.get(path));
            let differs = old.map(|old| &old.content) != new.map(|new| &new.content);
            let enters_sparse_checkout = old.zip(new).is_some_and(|(old, new)| old.is_skipped && !new.is_skipped);
            if !differs && (!enters_sparse_checkout || files.has(path)) {
                continue;
            }
            // git drops a staged file from the index if a folder takes its place, or the other way round.
            if differs && old.is_some() && !changed.contains(path) {
                obstacles.insert(path.clone());
            }
            let stat = stats.get(path).copied().filter(|_| old.is_some_and(|old| !old.is_submodule()));
            let new = new.filter(|new| !new.is_skipped || stat.is_some());
            incoming.extend(new.filter(|new| !new.is_submodule()).map(|_| path.clone()));
            swaps.push(Swap::new(path, stat, [old, new].map(|entry| entry.is_some_and(IndexEntry::is_submodule))));
        }
        obstacles.extend(untracked_obstacles(files, &swaps, &incoming)?);
        if !obstacles.is_empty() {
            return Err(would_overwrite(obstacles));
        }
        self.write_files(&incoming, changed.iter().any(|path| path.ends_with(".gitattributes"))).await?;
        UndoLog::begin(self, swaps)
    }

    fn git(&self, verb: &str) -> GitCommand {
        self.checkout.with_index(self.repo.git(verb), &self.staging.new_index)
    }

    async fn run(&self, git: GitCommand) -> Result<Vec<u8>> {
        Ok(git
            .bytes()
            .await
            .map_err(|error| GitError::BranchNotMoved { branch: self.branch.into(), inner: error.cause })?)
    }

    async fn entries(&self) -> Result<BTreeMap<PathBuf, IndexEntry>> {
        let listed = self.run(self.git("ls-files").args(["-t", "--stage", "-z"])).await?;
        let entry = |line: &[u8]| {
            let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let entry = IndexEntry { content: facts.get(2..)?.to_vec(), is_skipped: facts.starts_with(b"S") };
            Some((OsStr::from_bytes(&path[1..]).into(), entry))
        };
        Ok(listed.split(|byte| *byte == 0).filter_map(entry).collect())
    }

    /// Carries the user's staged changes over. git refuses if they have edited a file that the merge changes.
    async fn merge_index(&self, changed: &BTreeSet<PathBuf>) -> Result<()> {
        let merge = || self.run(self.git("read-tree").args(["-m", self.from.as_str(), self.to.as_str()]));
        if merge().await.is_err() {
            // A file that was only touched looks edited until the index is refreshed.
            self.run(self.git("update-index").args(REFRESH)).await?;
            if let Err(error) = merge().await {
                return Err(self.edited(changed).await.unwrap_or(error));
            }
        }
        if self.checkout.git_dir.join("info/sparse-checkout").exists()
            && self.run(self.git("config").args(["--bool", "--default=false", "core.sparseCheckout"])).await?
                == b"true\n"
        {
            // With a work tree of no files, this only marks the new entries that the patterns leave out.
            let empty = self.staging.folder.join("sparse");
            fs::create_dir(&empty).on("create", &empty)?;
            self.run(self.git("sparse-checkout").arg("reapply").env("GIT_WORK_TREE", empty)).await?;
        }
        Ok(())
    }

    /// An error that names all the edited files in the way, where `read-tree` names only the first.
    async fn edited(&self, changed: &BTreeSet<PathBuf>) -> Option<Error> {
        let options = ["--name-only", "--ignore-submodules", "--diff-filter=d", "-z", self.from.as_str(), "--"];
        let mut edited = paths(&self.git("diff-index").args(options).bytes().await.ok()?);
        edited.retain(|path| changed.contains(path));
        (!edited.is_empty()).then(|| would_overwrite(edited))
    }

    /// Through the user's filters, LFS among them.
    async fn write_files(&self, paths: &[PathBuf], has_new_attributes: bool) -> Result<()> {
        let (mut git, folder) = (self.git("checkout-index"), &self.staging.new_files);
        // git prefers the work tree's attributes to the index's, and those are still the old ones.
        if has_new_attributes && self.repo.git_version().await?.0 < ATTRIBUTE_SOURCE {
            git = git.env("GIT_WORK_TREE", folder);
        } else if has_new_attributes {
            git = git.env("GIT_ATTR_SOURCE", self.to.as_str());
        }
        let git = git.arg("--prefix").arg(folder.join(""));
        self.run(git.args(["--ignore-skip-worktree-bits", "-z", "--stdin"]).input(path_list(paths))).await.map(drop)
    }
}

/// The files, ignored ones included, that stand where new ones go and that the merge does not take away itself.
fn untracked_obstacles(files: Folder<'_>, swaps: &[Swap], incoming: &[PathBuf]) -> Result<Vec<PathBuf>> {
    // By inode, since a file system that ignores case has several names for a file.
    let outgoing: HashSet<_> = swaps.iter().filter_map(|swap| Some(swap.stat?.inode)).collect();
    let mut found = Vec::new();
    for path in incoming {
        found.extend(files.in_the_way(path)?);
    }
    for path in swaps.iter().filter(|swap| swap.is_submodule).map(Swap::path) {
        found.push(files.blocking_file(path).unwrap_or(path).to_owned());
    }
    found.retain(|path| files.stat(path).is_some_and(|stat| !outgoing.contains(&stat.inode)));
    Ok(found)
}
