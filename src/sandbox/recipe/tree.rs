//! A commit's files, by paths and globs that start at one of its folders. The top folder's path is empty.

use std::collections::BTreeSet;
use std::ops::Bound;

use globset::{GlobBuilder, GlobMatcher};

use crate::error::Result;
use crate::files::{CommitFiles, FileSource};
use crate::git::Repo;
use crate::text;
use crate::workflow::Commit;

pub struct Tree {
    files: CommitFiles,
    pub paths: BTreeSet<String>,
}

impl Tree {
    pub fn open(repo: &Repo, commit: &Commit) -> Result<Self> {
        let files = CommitFiles::open(repo, commit)?;
        Ok(Self { paths: files.paths().unwrap_or_default().into_iter().collect(), files })
    }

    /// Whether there is a file or a folder at this path.
    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path) || below(&self.paths, path).next().is_some()
    }

    pub fn text(&self, path: &str) -> String {
        text::decode(&self.files.bytes(path).unwrap_or_default()).replace("\r\n", "\n")
    }
}

/// Those of `paths` that fit a glob, which starts at `folder` and may lead out of it with `..`.
pub fn select<'a>(paths: &'a BTreeSet<String>, folder: &str, glob: &str) -> Vec<&'a str> {
    // A solution names its projects as Windows does.
    let mut parts = glob.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).peekable();
    let mut start = folder;
    while parts.next_if_eq(&"..").is_some() {
        if start.is_empty() {
            return Vec::new();
        }
        start = split(start).0;
    }
    let glob = Vec::from_iter(parts).join("/");
    match (paths.get(&join(start, &glob)), matcher(&glob)) {
        (Some(path), _) => vec![path],
        (None, Some(glob)) => below(paths, start).filter(|path| glob.is_match(relative(start, path))).collect(),
        (None, None) => Vec::new(),
    }
}

fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = glob.contains(['*', '?', '[', '{']).then(|| GlobBuilder::new(glob).literal_separator(true).build())?;
    Some(glob.ok()?.compile_matcher())
}

fn below<'a>(paths: &'a BTreeSet<String>, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let from = paths.range((Bound::Excluded(prefix.clone()), Bound::Unbounded));
    from.map(String::as_str).take_while(move |path| path.starts_with(&prefix))
}

pub fn is_within(folder: &str, path: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The way from a folder to a path.
pub fn relative(folder: &str, path: &str) -> String {
    if is_within(folder, path) {
        return path[folder.len()..].trim_start_matches('/').into();
    }
    join("..", &relative(split(folder).0, path))
}

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.is_empty() { format!("{folder}{path}") } else { format!("{folder}/{path}") }
}

/// A path's folder and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
