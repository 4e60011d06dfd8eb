//! Updates refs, and clears the locks that a killed git of our own leaves behind.
//!
//! git's locks name no owner. So each update first notes which locks it may take, and holds the note while it runs.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::git::checkout::{LOCK_PAUSE, LOCK_TRIES, may_be_on};
use crate::git::command::DEADLINE;
use crate::git::{GitCommand, GitOutput, Repo};
use crate::workflow::Commit;

const NOTES: &str = "ref-updates";

/// A lock that was made later than this after the note is someone else's.
const LONGEST_START: Duration = Duration::from_secs(60);
/// A live git lets go of a ref's lock well within this.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// The locks that one update may take.
#[derive(Serialize, Deserialize)]
struct LockNote {
    /// From the common directory. None of them was there before the update.
    locks: Vec<PathBuf>,
    change: RefUpdate,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::git) enum RefUpdate {
    Set(Commit),
    Delete,
    /// A fetch or a push updates a tracking ref. It may take the lock at any time before its deadline.
    Track,
}

impl RefUpdate {
    /// Whether this update could have made a lock with this content, `age` after its note was written.
    fn may_own(&self, content: &[u8], age: Duration) -> bool {
        match self {
            Self::Set(new) => age < LONGEST_START && format!("{new}\n").as_bytes().starts_with(content),
            Self::Delete => age < LONGEST_START && content.is_empty(),
            Self::Track => age < DEADLINE,
        }
    }
}

impl Repo {
    /// The ref must have the value `old` now. With none, it must not exist.
    pub(in crate::git) async fn set_ref(&self, name: &str, new: &Commit, old: Option<&Commit>) -> Result<()> {
        self.update_ref(|| self.git("update-ref"), name, new, old).await
    }

    /// The same, with an `update-ref` that the caller has begun.
    pub(in crate::git) async fn update_ref(
        &self,
        git: impl Fn() -> GitCommand,
        name: &str,
        new: &Commit,
        old: Option<&Commit>,
    ) -> Result<()> {
        let update = || git().args([name, new.as_str(), old.map_or("", Commit::as_str)]);
        self.change_refs_once_unlocked(update, &[name], RefUpdate::Set(new.clone())).await
    }

    /// Deletes all or none. Where a ref comes with a value, it must have that one now.
    pub(in crate::git) async fn delete_refs(&self, refs: &[(String, Option<&Commit>)]) -> Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let lines = refs.iter().map(|(name, old)| format!("delete {name}\0{}\0", old.map_or("", Commit::as_str)));
        let (input, names) = (String::from_iter(lines), Vec::from_iter(refs.iter().map(|(name, _)| name.as_str())));
        let delete = || self.git("update-ref").args(["-z", "--stdin"]).input(input.as_str()).without_output();
        self.change_refs_once_unlocked(delete, &names, RefUpdate::Delete).await
    }

    async fn change_refs_once_unlocked(
        &self,
        git: impl Fn() -> GitCommand,
        names: &[&str],
        change: RefUpdate,
    ) -> Result<()> {
        let mut tries = 0;
        loop {
            let finished = self.change_refs(git(), names, change.clone()).await?;
            tries += 1;
            match finished.status {
                Some(0) => return Ok(()),
                _ if was_locked_out(&finished) && tries < LOCK_TRIES => tokio::time::sleep(LOCK_PAUSE).await,
                _ => return Err(finished.error("update-ref")),
            }
        }
    }

    /// Runs a git that may lock the refs.
    pub(in crate::git) async fn change_refs(
        &self,
        git: GitCommand,
        names: &[&str],
        change: RefUpdate,
    ) -> Result<GitOutput> {
        self.clear_dead_ref_locks().await?;
        let (_note, path) = self.note_update(names, change)?;
        let finished = git.finish().await?;
        // git only warns of a lock that it could not remove.
        if finished.status == Some(0) && finished.stderr.is_empty() || was_locked_out(&finished) {
            remove(&path)?;
        } else {
            self.clear_locks_of(&path).await?;
        }
        Ok(finished)
    }

    pub(in crate::git) async fn clear_dead_ref_locks(&self) -> Result<()> {
        for entry in fs::read_dir(self.private_dir().join(NOTES)).into_iter().flatten().flatten() {
            // An empty note may be about to be locked, and no git has started for it.
            if let Ok(note) = File::open(entry.path())
                && note.metadata().is_ok_and(|facts| facts.len() > 0)
                && note.try_lock().is_ok()
            {
                self.clear_locks_of(&entry.path()).await?;
            }
        }
        Ok(())
    }

    /// A folder among rolegate's records, made if it is not there yet.
    pub(in crate::git) fn private_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.private_dir().join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).on("create", &folder)?;
        Ok(folder)
    }

    fn note_update(&self, names: &[&str], change: RefUpdate) -> Result<(File, PathBuf)> {
        let mut locks = Vec::from_iter(names.iter().map(|name| PathBuf::from(format!("{name}.lock"))));
        locks.push("reftable/tables.list.lock".into());
        locks.extend((!matches!(change, RefUpdate::Set(_))).then(|| "packed-refs.lock".into()));
        let has_branch = names.iter().any(|name| name.starts_with("refs/heads/"));
        for git_dir in
            has_branch.then(|| self.git_dirs()).into_iter().flatten().filter(|git_dir| may_be_on(git_dir, names))
        {
            let git_dir = git_dir.strip_prefix(&self.common_dir).map_err(Error::bug)?;
            locks.extend(["HEAD.lock", "reftable/tables.list.lock"].map(|lock| git_dir.join(lock)));
        }
        locks.retain(|lock| lock.to_str().is_some() && !self.common_dir.join(lock).exists());
        let bytes = serde_json::to_vec(&LockNote { locks, change }).map_err(Error::bug)?;
        let folder = self.private_folder(NOTES)?;
        let mut note = tempfile::NamedTempFile::new_in(&folder).on("write to", &folder)?;
        note.as_file().lock().and_then(|()| note.write_all(&bytes)).on("write to", &folder)?;
        note.keep().map_err(|failed| failed.error).on("write to", &folder)
    }

    async fn clear_locks_of(&self, path: &Path) -> Result<()> {
        let made = |file: &Path| file.metadata().and_then(|facts| facts.modified()).ok();
        let note = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let (Some(LockNote { locks, change }), Some(noted)) = (note, made(path)) else { return remove(path) };
        for lock in locks.iter().map(|lock| self.common_dir.join(lock)) {
            let Some(taken) = made(&lock) else { continue };
            let age = taken.duration_since(noted).unwrap_or_default();
            tokio::time::sleep(LONGEST_HOLD.saturating_sub(taken.elapsed().unwrap_or_default())).await;
            if made(&lock) == Some(taken) && fs::read(&lock).is_ok_and(|held| change.may_own(&held, age)) {
                if lock.ends_with("packed-refs.lock") {
                    remove(&lock.with_extension("new"))?;
                }
                remove(&lock)?;
            }
        }
        remove(path)
    }
}

fn was_locked_out(finished: &GitOutput) -> bool {
    finished.stderr.contains(".lock': File exists")
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.on("remove", path),
    }
}
