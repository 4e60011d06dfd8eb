//! Where the files come from.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::error::{Cause, Error, GitError, Result};
use crate::git::change::ObjectReader;
use crate::git::{FileKind, Repo};
use crate::workflow::Commit;

const MAX_FILE: u64 = 64 << 20;

/// An error is a sentence for the model.
pub trait FileSource {
    /// Each file that git tracks, or would if it were added.
    fn paths(&self) -> Result<Vec<String>, String>;

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String>;

    /// The target, if the path is a symbolic link.
    fn link(&self, _path: &str) -> Option<PathBuf> {
        None
    }

    /// The files at or under a path that is ignored, or lies outside the repository.
    fn unlisted(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// A sentence to add, with a space before it, on how the user could provide a file that is not here.
    fn advice_if_missing(&self, _path: &str) -> &'static str {
        ""
    }
}

/// Follows links and absolute paths, so use it only inside a sandbox, where the kernel limits what it can open.
pub struct Directory(pub PathBuf);

impl Directory {
    fn walk(&self, walker: &mut WalkBuilder) -> impl Iterator<Item = String> {
        let entries = walker.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()));
        files.map(|entry| entry.path().strip_prefix(&self.0).unwrap_or(entry.path()).display().to_string())
    }
}

impl FileSource for Directory {
    fn paths(&self) -> Result<Vec<String>, String> {
        let mut walker = WalkBuilder::new(&self.0);
        walker.standard_filters(false).git_ignore(true).require_git(false).current_dir(&self.0);
        let mut tracked = BTreeSet::new();
        // An agent may have broken its git directory, and still needs to find its files.
        if let Ok(repo) = Repo::discover(&self.0) {
            for rules in repo.ignore_files().unwrap_or_default() {
                walker.add_ignore(rules);
            }
            tracked.extend(repo.tracked_paths().unwrap_or_default());
        }
        let walked = BTreeSet::from_iter(self.walk(&mut walker));
        let is_there = |path: &String| self.0.join(path).symlink_metadata().is_ok_and(|facts| !facts.is_dir());
        Ok(walked.union(&tracked).filter(|path| walked.contains(*path) || is_there(path)).cloned().collect())
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let failed = |error: io::Error| {
            let advice = if error.kind() == ErrorKind::NotFound { self.advice_if_missing(path) } else { "" };
            format!("Could not read {path}: {error}.{advice}")
        };
        let (file, mut bytes) = (self.0.join(path), Vec::new());
        let facts = fs::metadata(&file).map_err(failed)?;
        readable(path, facts.is_file(), facts.len())?;
        // A file may grow, or have no true size.
        File::open(&file).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes)).map_err(failed)?;
        readable(path, true, bytes.len() as u64).map(|()| bytes)
    }

    fn link(&self, path: &str) -> Option<PathBuf> {
        self.0.join(path).read_link().ok()
    }

    fn unlisted(&self, path: &str) -> Vec<String> {
        self.walk(WalkBuilder::new(self.0.join(path)).standard_filters(false).same_file_system(true)).collect()
    }

    fn advice_if_missing(&self, path: &str) -> &'static str {
        if Path::new(path).is_absolute() || path.starts_with("~/") {
            " The sandbox shows little of the user's machine. They can add to it with `mounts` under `[repositories.\"PATH\".sandbox]` in their settings."
        } else {
            " If it is an untracked file of the user's checkout, they can give it with `copy` under `[repositories.\"PATH\".sandbox]` in their settings."
        }
    }
}

/// The files of one commit, and nothing else.
pub struct CommitFiles {
    objects: ObjectReader,
    commit: Commit,
}

impl CommitFiles {
    pub fn open(repo: &Repo, commit: &Commit) -> Result<Self> {
        let objects = ObjectReader::open(repo)?;
        Ok(Self { objects, commit: commit.clone() })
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

    fn link(&self, path: &str) -> Option<PathBuf> {
        let link = self.objects.version(&self.commit, path).ok()?.filter(|file| file.kind() == FileKind::Link)?;
        Some(String::from_utf8(self.objects.bytes(Some(&link)).ok()?).ok()?.into())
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
        (false, _) if path.is_empty() => Err("The root is not a file. `glob` lists a folder.".into()),
        (false, _) => Err(format!("{path} is not a file. `glob` lists a folder.")),
        (true, ..=MAX_FILE) => Ok(()),
        (true, _) => Err(format!("{path} is over the limit of 64 MiB.")),
    }
}
