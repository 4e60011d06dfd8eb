//! Where the files come from.

use std::fs;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, TreeWalkMode, TreeWalkResult};

use crate::error::Result;
use crate::git::Repo;
use crate::workflow::Commit;

const MAX_FILE: u64 = 64 << 20;

/// An error is a sentence for the model.
pub trait Source {
    fn paths(&self) -> Result<Vec<String>, String>;
    fn bytes(&self, path: &str) -> Result<Vec<u8>, String>;
}

/// Follows links and absolute paths, so use it only inside a sandbox, where the kernel sets the reach.
pub struct Directory(pub PathBuf);

impl Source for Directory {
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
pub struct AtCommit {
    objects: git2::Repository,
    tree: Oid,
}

impl AtCommit {
    pub fn open(repo: &Repo, commit: &Commit) -> Result<Self> {
        let objects = repo.objects()?;
        let tree = objects.revparse_single(commit.as_str())?.peel_to_tree()?.id();
        Ok(Self { objects, tree })
    }
}

impl Source for AtCommit {
    fn paths(&self) -> Result<Vec<String>, String> {
        let mut paths = Vec::new();
        let visit = |folder: &str, entry: &git2::TreeEntry<'_>| {
            if entry.kind() == Some(ObjectType::Blob) {
                paths.push(format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())));
            }
            TreeWalkResult::Ok
        };
        let walked = self.objects.find_tree(self.tree).and_then(|tree| tree.walk(TreeWalkMode::PreOrder, visit));
        walked.map_err(|error| error.message().to_owned())?;
        Ok(paths)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>, String> {
        let failed = |error: git2::Error| format!("Could not read {path}: {}.", error.message());
        let tree = self.objects.find_tree(self.tree).map_err(failed)?;
        let id = tree.get_path(Path::new(path.trim_start_matches("./"))).map_err(failed)?.id();
        let (size, kind) = self.objects.odb().and_then(|odb| odb.read_header(id)).map_err(failed)?;
        readable(path, kind == ObjectType::Blob, size as u64)?;
        Ok(self.objects.find_blob(id).map_err(failed)?.content().to_vec())
    }
}

fn readable(path: &str, is_file: bool, size: u64) -> Result<(), String> {
    match (is_file, size) {
        (false, _) => Err(format!("{path} is not a file. `glob` lists a folder.")),
        (true, ..=MAX_FILE) => Ok(()),
        (true, _) => Err(format!("{path} is over the limit of 64 MiB.")),
    }
}
