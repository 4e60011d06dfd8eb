//! Checkpoints as commits, and the refs under `refs/rolegate/` that keep work from git's garbage collection.

use std::collections::BTreeSet;

use git2::{Delta, DiffOptions};

use super::Repo;
use super::objects::ObjectReader;
use super::read::{find_tree, oid, optional};
use crate::error::Result;
use crate::policy::{Permit, act};
use crate::workflow::{Commit, TaskId, TaskKey};

const SUBJECT: &str = "Files from a task's worktree";

/// A commit whose tree is a worktree's files. Its parents are the worktree's head, and then the tips.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub commit: Commit,
    pub tips: Vec<Tip>,
}

/// A commit of the private git directory that the head does not contain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    pub commit: Commit,
    /// Its ref, or [`Tip::HEAD`]. Each stash is a `refs/stash`, oldest first.
    pub name: String,
}

impl Tip {
    /// For a commit that is or was checked out.
    pub const HEAD: &str = "HEAD";

    /// Reads a line of `git show-ref`.
    pub fn parse(line: &str) -> Option<Self> {
        let (commit, name) =
            line.split_once(' ').filter(|(_, name)| *name == Self::HEAD || name.starts_with("refs/"))?;
        Some(Self { commit: commit.parse().ok()?, name: name.to_owned() })
    }
}

impl Repo {
    /// The same work always gives the same commit. With nothing beyond `head`, that is `head` itself.
    pub fn make_checkpoint(&self, head: &Commit, files: &super::Tree, tips: Vec<Tip>) -> Result<Checkpoint> {
        if tips.is_empty() && *files == self.tree_of(head)? {
            return Ok(Checkpoint { commit: head.clone(), tips });
        }
        let others: BTreeSet<_> = tips.iter().map(|tip| &tip.commit).filter(|commit| *commit != head).collect();
        let listed: String = tips.iter().map(|Tip { commit, name }| format!("{commit} {name}\n")).collect();
        let parents = Vec::from_iter([head].into_iter().chain(others));
        Ok(Checkpoint { commit: self.scratch_commit(files, &parents, &format!("{SUBJECT}\n\n{listed}"))?, tips })
    }

    /// `None` if the repository lacks the commit.
    pub fn checkpoint(&self, commit: &Commit) -> Result<Option<Checkpoint>> {
        let objects = self.objects()?;
        let Some(found) = optional(objects.find_commit(oid(commit)?))? else { return Ok(None) };
        let message = String::from_utf8_lossy(found.message_bytes());
        let is_parent = |tip: &Tip| found.parent_ids().any(|parent| parent.to_string() == tip.commit.as_str());
        let listed = message.strip_prefix(SUBJECT).unwrap_or_default();
        let tips = listed.lines().filter_map(Tip::parse).filter(is_parent).collect();
        Ok(Some(Checkpoint { commit: commit.clone(), tips }))
    }

    /// Whether the files and tips of a checkpoint are all among those of the `known` ones.
    pub fn is_covered<'a>(&self, work: &Checkpoint, known: impl IntoIterator<Item = &'a Commit>) -> Result<bool> {
        let (files, mut has_files) = (self.tree_of(&work.commit)?, false);
        let mut tips: BTreeSet<_> = work.tips.iter().map(|tip| &tip.commit).collect();
        for commit in known {
            let Some(other) = self.checkpoint(commit)? else { continue };
            has_files |= self.tree_of(commit)? == files;
            tips.retain(|tip| *tip != commit && other.tips.iter().all(|theirs| theirs.commit != **tip));
        }
        Ok(has_files && tips.is_empty())
    }

    /// Whether each file of `part` is the same in `whole`.
    pub fn is_part_of(&self, part: &Commit, whole: &Commit) -> Result<bool> {
        Ok(ObjectReader::open(self)?.plain_deltas(whole, part)?.iter().all(|delta| delta.new.is_none()))
    }

    /// Whether a file that `before` had added to `head`, or changed, is missing from `after` or is back as in `head`.
    pub fn has_dropped(&self, head: &Commit, before: &Commit, after: &Commit) -> Result<bool> {
        if before == head {
            return Ok(false);
        }
        let changes = ObjectReader::open(self)?;
        let (work, after) = (changes.diff(head, before, &mut DiffOptions::new())?, find_tree(&changes.0, after)?);
        Ok(work.deltas().filter(|delta| delta.status() != Delta::Deleted).any(|delta| {
            let now = delta.new_file().path().and_then(|path| after.get_path(path).ok()).map(|entry| entry.id());
            now.is_none_or(|now| now == delta.old_file().id() && now != delta.new_file().id())
        }))
    }

    /// Keeps a commit until the task ends. Each gets its own ref, so no crash can lose the one that the log names.
    pub async fn pin(&self, task: &TaskKey, commit: &Commit) -> Result<()> {
        let name = format!("{}/{commit}", pin_refs(task));
        if self.resolve(&name)?.is_some() { Ok(()) } else { self.set_ref(&name, commit, None).await }
    }

    pub fn pinned(&self, task: &TaskKey) -> Result<Vec<Commit>> {
        self.refs_under(&pin_refs(task))?.values().map(|id| id.parse()).collect()
    }

    /// Deletes the refs that [`Repo::pin`] made for the task. `own` are its commits. With a `tip`, its branch goes too,
    /// unless someone has moved it from there.
    pub async fn delete_task_refs(
        &self,
        permit: &Permit<act::Delete>,
        own: &BTreeSet<Commit>,
        tip: Option<&Commit>,
    ) -> Result<()> {
        let task = &permit.target().task;
        let mut names = Vec::from_iter(self.refs_under(&pin_refs(task))?.into_keys());
        // Format 1 held a moved head by the task's number, which another store's task may have too.
        let moved = format!("refs/rolegate/{}/moved", task.id);
        names.extend(self.resolve(&moved)?.filter(|commit| own.contains(commit)).map(|_| moved));
        let branch = tip.map(|tip| (format!("refs/heads/{}", permit.target().branch), Some(tip)));
        self.delete_refs(&Vec::from_iter(names.into_iter().map(|name| (name, None)).chain(branch))).await
    }

    /// Keeps a commit for good, and returns the ref. If the plain name has other work, the commit's id is added.
    pub async fn keep_work(&self, task: TaskId, part: &str, commit: &Commit) -> Result<String> {
        let plain = format!("refs/rolegate/{task}/{part}");
        let is_taken = self.resolve(&plain)?.is_some_and(|other| other != *commit);
        let name = if is_taken { format!("{plain}-{}", commit.short()) } else { plain };
        if self.resolve(&name)?.as_ref() != Some(commit) {
            self.set_ref(&name, commit, None).await?;
        }
        Ok(name)
    }
}

fn pin_refs(task: &TaskKey) -> String {
    format!("refs/rolegate/open/{}-{}", task.id, task.digest())
}
