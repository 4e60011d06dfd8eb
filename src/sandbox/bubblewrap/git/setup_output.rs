//! What `setup` does to a worktree is not the developer's work, and stays out of its commits and checkpoints.
//!
//! Git ignores the files that it makes. Its changes to tracked files are undone in the index, as long as the developer
//! has neither changed nor staged those files since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::commands::{SandboxGit, catch_git};
use super::private::{MADE_BY_SETUP, exact_pattern};
use crate::error::Result;
use crate::sandbox::folders;

/// A new folder with more files is an installation, and one with none is for a build. Git ignores those whole.
const MAX_LISTED: usize = 1_000;

/// Prints the tree of the tracked files as they are.
const TRACKED_TREE: &str = r#"
    export GIT_INDEX_FILE=/tmp/.rolegate-setup-index; git() { command git -c core.hooksPath=/dev/null "$@"; }
    cp -p /sandbox/git/index "$GIT_INDEX_FILE" &&
    git ls-files -z --modified | git update-index -z --remove --stdin && git write-tree"#;

/// It is kept on the host, so that the next sandbox can finish what an interrupted one began.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    under_way: Option<Before>,
    /// The oldest first.
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
struct Before {
    untracked: BTreeSet<String>,
    untracked_folders: BTreeSet<String>,
    /// `None` if an agent has left the index so that git can't make one.
    tree: Option<String>,
}

/// Each side is a mode and an object's id. The side of a deleted file is all zeros.
#[derive(Serialize, Deserialize)]
struct Change {
    path: String,
    from: String,
    to: String,
}

/// The index's entries for the files that `setup` has changed.
pub(super) struct Staged {
    changes: Vec<Change>,
    entries: BTreeMap<String, String>,
}

impl SandboxGit {
    /// Nothing else may write in the worktree meanwhile.
    pub async fn as_setup<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut record = self.finish_record().await?;
        let (untracked, untracked_folders) = self.untracked().await?;
        record.under_way = Some(Before { untracked, untracked_folders, tree: self.tracked_tree().await? });
        folders::save_json(&self.inputs.setup_record, &record)?;
        let result = work.await?;
        self.finish_record().await.map(|_| result)
    }

    /// For a sandbox beside the developer's, which must not finish the record. Returns false if `setup` is under way.
    pub fn use_copy_of_setup_record(&mut self, folder: &Path) -> Result<bool> {
        let record: Record = folders::load_json(&self.inputs.setup_record).unwrap_or_default();
        self.inputs.setup_record = folder.join("setup-output.json");
        folders::save_json(&self.inputs.setup_record, &record).map(|()| record.under_way.is_none())
    }

    /// A file that a developer has written is its own, even if `setup` made it. Returns whether git still ignores it.
    pub async fn claim(&self, path: &str) -> Result<bool> {
        let rule = catch_git(self.capture(&["git", "check-ignore", "-vz", "--stdin"], &format!("{path}\0")).await)?;
        let rule = String::from_utf8_lossy(&rule.unwrap_or_default()).into_owned();
        let [source, _, pattern, ..] = Vec::from_iter(rule.split('\0'))[..] else { return Ok(false) };
        if pattern.starts_with('!') {
            return Ok(false);
        } else if !source.ends_with("info/exclude") || pattern.ends_with('/') {
            return Ok(true);
        }
        self.capture(&["tee", "-a", MADE_BY_SETUP], &format!("!{pattern}\n")).await.map(|_| false)
    }

    /// Call it before the working files are staged. `git` is the command that names the index.
    pub(super) async fn before_staging(&self, git: &[&str]) -> Result<Staged> {
        let changes = self.finish_record().await?.changes;
        Ok(Staged { entries: self.entries(git, &changes).await?, changes })
    }

    pub(super) async fn unstage_setup(&self, git: &[&str], earlier: Staged) -> Result<()> {
        let mut undone = String::new();
        for (path, now) in self.entries(git, &earlier.changes).await? {
            let changes = earlier.changes.iter().rev().filter(|change| change.path == path);
            let before = changes.fold(&now, |entry, change| if change.to == *entry { &change.from } else { entry });
            if *before != now && earlier.entries.get(&path) != Some(&now) {
                undone += &format!("{before}\t{path}\0");
            }
        }
        if !undone.is_empty() {
            self.capture(&[git, &["update-index", "-z", "--index-info"]].concat(), &undone).await?;
        }
        Ok(())
    }

    async fn finish_record(&self) -> Result<Record> {
        let mut record: Record = folders::load_json(&self.inputs.setup_record).unwrap_or_default();
        let Some(before) = record.under_way.take() else { return Ok(record) };
        self.ignore_new_files(&before).await?;
        if let Some((from, to)) = before.tree.zip(self.tracked_tree().await?).filter(|(from, to)| from != to) {
            let listed = catch_git(self.text(&["git", "diff-tree", "-r", "-z", &from, &to]).await)?.unwrap_or_default();
            let fields = Vec::from_iter(listed.split_terminator('\0'));
            record.changes.extend(fields.as_chunks().0.iter().filter_map(|[sides, path]| Change::read(sides, path)));
        }
        folders::save_json(&self.inputs.setup_record, &record).map(|()| record)
    }

    async fn ignore_new_files(&self, before: &Before) -> Result<()> {
        let (files, folders) = self.untracked().await?;
        let mut new = &files - &before.untracked;
        for folder in folders.difference(&before.untracked_folders) {
            let within = |files: &BTreeSet<String>| {
                files.range(folder.clone()..).take_while(|file| file.starts_with(folder)).count()
            };
            if within(&before.untracked) == 0 && !(1..=MAX_LISTED).contains(&within(&new)) {
                new.retain(|file| !file.starts_with(folder));
                new.insert(folder.clone());
            }
        }
        if !new.is_empty() {
            self.capture(&["tee", "-a", MADE_BY_SETUP], &String::from_iter(new.iter().map(|path| exact_pattern(path))))
                .await?;
        }
        Ok(())
    }

    /// The files that git neither tracks nor ignores, and the topmost folders in which it tracks none.
    async fn untracked(&self) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
        let list = async |options: &[&str]| -> Result<BTreeSet<String>> {
            let listed =
                self.text(&[&["git", "ls-files", "-z", "--others", "--exclude-standard"], options].concat()).await?;
            Ok(listed.split_terminator('\0').map(str::to_owned).collect())
        };
        let (files, mut folders) = (list(&[]).await?, list(&["--directory"]).await?);
        folders.retain(|path| path.ends_with('/'));
        Ok((files, folders))
    }

    async fn tracked_tree(&self) -> Result<Option<String>> {
        Ok(catch_git(self.script(TRACKED_TREE, &[]).await)?.ok().map(|tree| tree.trim().into()))
    }

    /// A file that the index lacks has the entry of a deleted one.
    async fn entries(&self, git: &[&str], changes: &[Change]) -> Result<BTreeMap<String, String>> {
        if changes.is_empty() {
            return Ok(BTreeMap::new());
        }
        let deleted = |change: &Change| change.to.replace(|c| c != ' ', "0");
        let mut entries = BTreeMap::from_iter(changes.iter().map(|change| (change.path.clone(), deleted(change))));
        for line in self.text(&[git, &["ls-files", "-z", "--stage"]].concat()).await?.split_terminator('\0') {
            if let Some((entry, path)) = line.split_once(" 0\t")
                && let Some(known) = entries.get_mut(path)
            {
                *known = entry.into();
            }
        }
        Ok(entries)
    }
}

impl Change {
    /// From a record of `git diff-tree`, such as `:100644 100644 ID ID M`.
    fn read(sides: &str, path: &str) -> Option<Self> {
        let [old_mode, new_mode, old, new, _] = Vec::from_iter(sides.strip_prefix(':')?.split(' '))[..] else {
            return None;
        };
        Some(Self { path: path.into(), from: format!("{old_mode} {old}"), to: format!("{new_mode} {new}") })
    }
}
