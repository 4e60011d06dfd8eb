//! What each commit in a history changes.

use git2::DiffOptions;

use crate::error::Result;
use crate::git::history::{LOOK_BACK, OLDEST_FIRST, walk};
use crate::git::objects::{FileVersion, ObjectReader};
use crate::git::read::{commit_of, find_commit, optional};
use crate::workflow::Commit;

pub struct CommitContent {
    /// Byte for byte, whatever encoding the commit claims.
    pub message: Vec<u8>,
    /// Those that differ from each of its parents, so none that a merge only brings in.
    pub files: Vec<CommittedFile>,
}

pub struct CommittedFile {
    pub path: String,
    /// `None` if it was deleted, or is a submodule.
    pub new: Option<FileVersion>,
    /// What the parents had there.
    pub old: Vec<FileVersion>,
}

impl ObjectReader {
    /// Each commit that `head` has and none of `known` has, oldest first.
    pub fn new_commits(&self, known: &[Commit], head: &Commit) -> Result<Vec<CommitContent>> {
        walk(&self.0, known, head, OLDEST_FIRST)?.map(|commit| self.content_of(&commit?)).collect()
    }

    fn content_of(&self, commit: &git2::Commit<'_>) -> Result<CommitContent> {
        let parents = commit.parents().map(|parent| parent.tree()).collect::<Result<Vec<_>, _>>()?;
        let (tree, mut options) = (commit.tree()?, DiffOptions::new());
        let diff = self.0.diff_tree_to_tree(parents.first(), Some(&tree), Some(options.include_typechange(true)))?;
        let committed = |delta: git2::DiffDelta<'_>| {
            let (file, path) = (delta.new_file(), delta.new_file().path()?);
            let (name, id) = (path.to_string_lossy().into_owned(), file.exists().then(|| file.id()));
            let at = |tree: &git2::Tree<'_>| Some(FileVersion::new(name.clone(), &tree.get_path(path).ok()?));
            let old: Vec<_> = parents.iter().map(at).collect();
            let is_own = old.iter().all(|old| old.as_ref().map(|old| old.id) != id);
            let old = old.into_iter().flatten().filter(|old| old.kind().is_blob()).collect();
            let new = id.map(|id| FileVersion { path: name.clone(), id, mode: file.mode().into() });
            is_own.then(|| CommittedFile { path: name, new: new.filter(|new| new.kind().is_blob()), old })
        };
        Ok(CommitContent {
            message: commit.message_bytes().into(),
            files: diff.deltas().filter_map(committed).collect(),
        })
    }

    /// The commit among the base's first parents that brought `head` in, whole or squashed.
    pub fn find_merge(&self, base_tip: &Commit, head: &Commit) -> Result<Option<Commit>> {
        let objects = &self.0;
        let (base_tip, head) = (find_commit(objects, base_tip)?, find_commit(objects, head)?);
        let Some(fork) = optional(objects.merge_base(base_tip.id(), head.id()))? else { return Ok(None) };
        let line = std::iter::successors(Some(base_tip), |commit| commit.parent(0).ok()).take(LOOK_BACK);
        let descends = |commit: &git2::Commit<'_>| objects.graph_descendant_of(commit.id(), fork).unwrap_or(false);
        if fork == head.id() {
            let oldest = line.take_while(|commit| commit.id() == fork || descends(commit)).last();
            return oldest.map(|commit| commit_of(commit.id())).transpose();
        }
        let change = self.diff(&commit_of(fork)?, &commit_of(head.id())?, &mut DiffOptions::new())?;
        let Some(path) = change.deltas().next().and_then(|file| file.new_file().path()) else { return Ok(None) };
        for commit in line.take_while(|commit| commit.id() != fork) {
            let Ok(parent) = commit.parent(0) else { break };
            let (before, after) = (parent.tree()?, commit.tree()?);
            let entry = |tree: &git2::Tree<'_>| tree.get_path(path).ok().map(|entry| (entry.id(), entry.filemode()));
            if entry(&before) != entry(&after)
                && descends(&commit)
                && edits(&self.diff(&commit_of(parent.id())?, &commit_of(commit.id())?, &mut DiffOptions::new())?)?
                    == edits(&change)?
            {
                return commit_of(commit.id()).map(Some);
            }
        }
        Ok(None)
    }
}

/// What a change adds and removes, wherever in the files that falls. Unlike a patch id, it keeps the spacing.
fn edits(change: &git2::Diff<'_>) -> Result<Vec<u8>> {
    let mut edits = Vec::new();
    change.print(git2::DiffFormat::Patch, |file, _, line| {
        let new = file.new_file();
        match line.origin() {
            'F' => edits.extend(format!("{:?} {:?}", new.path(), new.mode()).bytes()),
            'B' => edits.extend(new.id().as_bytes()),
            sign @ ('+' | '-') => edits.extend([sign as u8].iter().chain(line.content())),
            _ => {}
        }
        true
    })?;
    Ok(edits)
}
