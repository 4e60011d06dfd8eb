//! Where the files come from.

use std::fs;
use std::path::PathBuf;

use crate::error::{Cause, Error, GitError, Result};
use crate::git::change::{FileVersion, ObjectReader};
use crate::git::{FileKind, Repo};
use crate::workflow::Commit;

const MAX_FILE: u64 = 64 << 20;

/// An error is a sentence for the model.
pub trait FileSource {
    fn paths(&self) -> Result<Vec<String>, String>;
    fn bytes(&self, path: &str) -> Result<Vec<u8>, String>;
}

/// Follows links and absolute paths, so use it only inside a sandbox, where the kernel limits what it can open.
pub struct Directory(pub PathBuf);

impl FileSource for Directory {
    fn paths(&self) -> Result<Vec<String>, String> {
        let walk = ignore::WalkBuilder::new(&self.0)
            .hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp)
            .build();
        let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        Ok(files.filter_map(|entry| Some(entry.path().strip_prefix(&self.0).ok()?.display().to_string())).collect())
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let (file, failed) = (self.0.join(path), |error| format!("Could not read {path}: {error}."));
        let facts = fs::metadata(&file).map_err(failed)?;
        readable(path, facts.is_file(), facts.len())?;
        fs::read(&file).map_err(failed)
    }
}

/// The files of one commit, and nothing else.
pub struct CommitFiles {
    objects: ObjectReader,
    commit: Commit,
    top: Vec<FileVersion>,
}

impl CommitFiles {
    pub fn open(repo: &Repo, commit: &Commit) -> Result<Self> {
        let objects = ObjectReader::open(repo)?;
        Ok(Self { top: objects.children(commit, "")?, objects, commit: commit.clone() })
    }

    /// Whether the top folder has a file or folder of this name.
    pub fn has_at_top(&self, name: &str) -> bool {
        self.top.iter().any(|entry| entry.path == name)
    }
}

impl FileSource for CommitFiles {
    fn paths(&self) -> Result<Vec<String>, String> {
        let files = self.objects.entries(&self.commit, FileKind::is_blob).map_err(git_said)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let failed = |error| format!("Could not read {path}: {}.", git_said(error));
        let file = self.objects.entry(&self.commit, path.trim_start_matches("./")).map_err(failed)?;
        readable(path, file.kind().is_blob(), self.objects.size(Some(&file)).map_err(failed)? as u64)?;
        self.objects.bytes(Some(&file)).map_err(failed)
    }
}

fn git_said(error: Error) -> String {
    match *error.cause {
        Cause::Git(GitError::Unreadable { said }) => said,
        other => other.to_string(),
    }
}

fn readable(path: &str, is_file: bool, size: u64) -> Result<(), String> {
    match (is_file, size) {
        (false, _) => Err(format!("{path} is not a file. `glob` lists a folder.")),
        (true, ..=MAX_FILE) => Ok(()),
        (true, _) => Err(format!("{path} is over the limit of 64 MiB.")),
    }
}
