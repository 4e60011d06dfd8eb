//! A task's entry among the user's worktrees, laid out as `gitrepository-layout` describes.
//!
//! `git worktree` would do, but its commands fail when two run at once, get slower with each worktree,
//! and run `git status` among a developer's files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::sandbox::folders;
use crate::text;
use crate::workflow::{Commit, TaskId};

pub struct WorktreeEntry<'a> {
    repo: &'a Repo,
    path: PathBuf,
    draft: PathBuf,
    has_reftable: bool,
}

impl<'a> WorktreeEntry<'a> {
    pub fn of(repo: &'a Repo, task: TaskId) -> Self {
        let path = repo.common_dir().join(format!("worktrees/rolegate-{task}"));
        let draft = repo.private_dir().join(format!("worktree-{task}"));
        Self { repo, path, draft, has_reftable: repo.common_dir().join("reftable").is_dir() }
    }

    /// Lists the folder as a detached worktree, unless it is one already.
    pub async fn add(&self, worktree: &Path, at: &Commit) -> Result<()> {
        let (entry, draft, gitfile) = (&self.path, &self.draft, worktree.join(".git"));
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        if !fs::symlink_metadata(&gitfile).is_ok_and(|facts| facts.is_file()) {
            folders::remove(&gitfile)?;
            folders::save(&gitfile, line("gitdir: ", entry))?;
        }
        if entry.exists() {
            return Ok(());
        }
        folders::save(&draft.join("gitdir"), line("", &gitfile.canonicalize().on("find", &gitfile)?))?;
        folders::save(&draft.join("commondir"), "../..\n")?;
        if self.has_reftable {
            folders::save(&draft.join("HEAD"), "ref: refs/heads/.invalid\n")?;
            folders::make(&draft.join("reftable"))?;
        } else {
            folders::save(&draft.join("HEAD"), format!("{at}\n"))?;
        }
        folders::make(&self.repo.common_dir().join("worktrees"))?;
        fs::rename(draft, entry).on("make", entry)?;
        self.point_at(at).await
    }

    /// Moves `HEAD` and the index, and touches no working file.
    pub async fn point_at(&self, commit: &Commit) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let index = self.path.join("index.next");
        folders::remove(&index.with_extension("next.lock"))?;
        // The user's `git status` must not run in a submodule, on settings that an agent can write.
        self.repo.write_index(commit, &index)?;
        fs::rename(&index, self.path.join("index")).on("write", &index)?;
        if self.has_reftable {
            // The entry is rolegate's own, so a lock is one that a killed git left.
            folders::remove(&self.path.join("reftable/tables.list.lock"))?;
            let git = self.repo.git("update-ref").env("GIT_DIR", &self.path);
            return git.args(["--no-deref", "HEAD", commit.as_str()]).bytes().await.map(drop);
        }
        let next = self.path.join("HEAD.next");
        folders::save(&next, format!("{commit}\n"))?;
        fs::rename(&next, self.path.join("HEAD")).on("write", &next)
    }

    /// The newest of the commits that the user's own git made here, and that no ref holds.
    pub async fn users_commits(&self) -> Result<Vec<Commit>> {
        // rolegate's own moves leave no such log.
        if !["logs/HEAD", "reftable"].iter().any(|log| self.path.join(log).exists()) {
            return Ok(Vec::new());
        }
        let reflog = self.repo.git("rev-list").env("GIT_DIR", &self.path).args(["--walk-reflogs", "HEAD"]);
        // An entry that a crash left unfinished has no `HEAD` to read.
        let visited = reflog.bytes().await.unwrap_or_default();
        let unheld = self.repo.git("rev-list").args(["--parents", "--ignore-missing"]);
        let unheld = unheld.args(text::decode(&visited).lines()).args(["--not", "--glob=refs/*"]).bytes().await?;
        let graph = text::decode(&unheld);
        let parents: BTreeSet<_> = graph.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        let commits = graph.lines().filter_map(|line| line.split(' ').next());
        commits.filter(|commit| !parents.contains(commit)).map(str::parse).collect()
    }

    pub fn remove(&self) -> Result<()> {
        // Git passes over an entry without this file, so a crash leaves nothing that it would trip on.
        folders::remove(&self.path.join("gitdir"))?;
        folders::remove(&self.path)?;
        folders::remove(&self.draft)
    }
}
