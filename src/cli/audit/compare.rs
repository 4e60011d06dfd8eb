//! Whether a commit makes the change that was approved.

use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{FileVersion, ObjectReader};
use crate::workflow::{Commit, FileChange};

/// What is known of an approved change.
pub enum Approved {
    Files(Vec<FileChange>),
    /// Older logs have only one digest of all its lines.
    Digest(String),
}

impl Approved {
    /// `None` if the commit makes another change. Otherwise, the files of which only the lines could be compared.
    pub fn compare(&self, repo: &Repo, start: &Commit, commit: &Commit) -> Result<Option<Vec<String>>> {
        let found = repo.file_changes(start, commit)?;
        match self {
            Self::Files(approved) if *approved == found => Ok(Some(Vec::new())),
            Self::Files(approved) => {
                let (objects, mut expected) = (ObjectReader::open(repo)?, Vec::new());
                for file in approved {
                    // A rebase leaves out what the new base has already.
                    let versions = [objects.version(start, &file.path)?, objects.version(commit, &file.path)?];
                    if versions.iter().any(|version| version.as_ref().map(FileVersion::entry) != file.after) {
                        expected.push(file);
                    }
                }
                Ok(compare_files(&expected, &found))
            }
            Self::Digest(digest) => {
                let lines_only = found.into_iter().filter(|file| file.before.is_some() && file.after.is_some());
                let lines_only = lines_only.map(|file| file.path).collect();
                Ok((repo.change_digest(start, commit)? == *digest).then_some(lines_only))
            }
        }
    }
}

fn compare_files(approved: &[&FileChange], found: &[FileChange]) -> Option<Vec<String>> {
    let mut by_path: BTreeMap<_, _> = found.iter().map(|file| (&file.path, file)).collect();
    let pairs = approved.iter().map(|file| Some((*file, by_path.remove(&file.path)?))).collect::<Option<Vec<_>>>()?;
    if pairs.len() != found.len() {
        return None;
    }
    // By their lines, which the two names of a renamed file share.
    let rebased: HashSet<_> = pairs
        .iter()
        .filter(|(then, now)| object(&then.before) != object(&now.before))
        .map(|(then, _)| &then.lines)
        .collect();
    let mut lines_only = Vec::new();
    for (then, now) in pairs.iter().filter(|(then, now)| (&then.before, &then.after) != (&now.before, &now.after)) {
        let is_rebased = rebased.contains(&then.lines);
        if then.lines != now.lines || !is_rebased && object(&then.after) != object(&now.after) {
            return None;
        }
        lines_only.extend((is_rebased && now.after.is_some()).then(|| now.path.clone()));
    }
    Some(lines_only)
}

/// An entry without its mode.
fn object(entry: &Option<String>) -> Option<&str> {
    entry.as_deref()?.rsplit(' ').next()
}
