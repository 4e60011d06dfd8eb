//! What differs between two commits.

mod attributes;
mod commits;
mod digest;
mod lines;
mod renames;
mod snapshot;

use std::collections::BTreeSet;
use std::path::PathBuf;

use git2::{DiffFindOptions, DiffFormat, DiffOptions};

pub use attributes::Attributes;
pub use commits::{CommitContent, CommittedFile};
pub use lines::{Hunk, Line, LineKind, hunks};

use super::Repo;
use super::large::LARGE_FILE;
pub use super::objects::{FileVersion, ObjectReader};
use super::read::find_tree;
use crate::error::Result;
use crate::workflow::Commit;

const MAX_SEARCHED_FILES: usize = 10_000;
const MAX_SEARCHED_BYTES: usize = 128 << 20;
/// How many deleted files an added one is compared with. It is the default of libgit2, under which the digests in older logs were made.
const RENAME_LIMIT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    pub path: String,
    /// Lines. A binary file has none.
    pub added: usize,
    pub removed: usize,
}

/// One file, before and after. At least one of the two is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delta {
    pub old: Option<FileVersion>,
    pub new: Option<FileVersion>,
}

impl Delta {
    /// The new path, or the old one of a deleted file.
    pub fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |version| &version.path)
    }
}

/// What a delta does, without its line numbers, as the bytes that a digest is made from.
#[derive(Debug, PartialEq, Eq)]
pub struct Edit(Vec<u8>);

impl ObjectReader {
    /// Each path that differs, byte for byte as git has it. No file is read.
    pub(super) fn paths(&self, from: &Commit, to: &Commit) -> Result<BTreeSet<PathBuf>> {
        let diff = self.diff(from, to, &mut DiffOptions::new())?;
        Ok(diff.deltas().filter_map(|delta| Some(delta.new_file().path()?.to_owned())).collect())
    }

    /// In the order of their paths. A renamed file is two deltas.
    pub(super) fn plain_deltas(&self, from: &Commit, to: &Commit) -> Result<Vec<Delta>> {
        Ok(listed(&self.diff(from, to, &mut DiffOptions::new())?))
    }

    /// In the order of their paths. A renamed file is one delta, unless the change is too large to search for renames.
    pub fn deltas(&self, from: &Commit, to: &Commit) -> Result<Vec<Delta>> {
        let diff = self.diff(from, to, DiffOptions::new().include_typechange(true))?;
        let plain = listed(&diff);
        if !self.is_worth_searching(&plain)? {
            Ok(plain)
        } else if plain.iter().filter(|delta| delta.new.is_none()).count() > RENAME_LIMIT {
            self.with_many_renames(from, to, plain)
        } else {
            self.with_all_renames(from, to, diff)
        }
    }

    /// The search loads each added and each deleted file, and compares them in pairs.
    fn is_worth_searching(&self, deltas: &[Delta]) -> Result<bool> {
        let added: Vec<_> = deltas.iter().filter(|delta| delta.old.is_none()).map(|delta| &delta.new).collect();
        let deleted: Vec<_> = deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &delta.old).collect();
        if added.is_empty() || deleted.is_empty() || added.len() + deleted.len() > MAX_SEARCHED_FILES {
            return Ok(false);
        }
        let sizes = added.iter().chain(&deleted).map(|version| self.size(version.as_ref()));
        Ok(sizes.sum::<Result<usize>>()? <= MAX_SEARCHED_BYTES)
    }

    /// The changed lines, with `context` unchanged ones around each. `None` for a binary file.
    pub fn lines(&self, delta: &Delta, context: u32) -> Result<Option<Vec<Line>>> {
        if self.has_large_binary(delta)? {
            return Ok(None);
        }
        let (old, new) = (self.bytes(delta.old.as_ref())?, self.bytes(delta.new.as_ref())?);
        if old.contains(&0) || new.contains(&0) {
            return Ok(None);
        }
        Ok(Some(hunks(&old, &new, context)?.into_iter().flat_map(|hunk| hunk.lines).collect()))
    }

    fn has_large_binary(&self, delta: &Delta) -> Result<bool> {
        Ok(self.is_large_binary(delta.old.as_ref())? || self.is_large_binary(delta.new.as_ref())?)
    }

    /// With `context` unchanged lines around each changed one.
    pub fn edit(&self, delta: &Delta, context: u32) -> Result<Edit> {
        let (sides, mut bytes) = ([delta.old.as_ref(), delta.new.as_ref()], Vec::new());
        // With its length before it, no part can pass for the start of the next.
        let mut add =
            |kind: u8, part: &[u8]| bytes.extend([&[kind][..], &(part.len() as u64).to_le_bytes(), part].concat());
        sides.iter().for_each(|side| add(b'p', side.map_or(&[], |file| file.path.as_bytes())));
        let modes = sides.map(|side| side.map_or(0, |file| file.mode));
        if modes[0] != modes[1] {
            modes.iter().for_each(|mode| add(b'm', &mode.to_le_bytes()));
        }
        match self.lines(delta, context)? {
            Some(lines) => lines.iter().for_each(|line| add(line.mark as u8, &line.bytes)),
            None => sides.iter().for_each(|side| add(b'b', side.map_or(&[], |file| file.id.as_bytes()))),
        }
        Ok(Edit(bytes))
    }

    pub(super) fn diff(&self, from: &Commit, to: &Commit, options: &mut DiffOptions) -> Result<git2::Diff<'_>> {
        let (old, new) = (find_tree(&self.0, from)?, find_tree(&self.0, to)?);
        // A patch names a larger file as it does a binary one, without loading it.
        Ok(self.0.diff_tree_to_tree(Some(&old), Some(&new), Some(options.max_size(LARGE_FILE as i64)))?)
    }
}

fn with_renames(mut diff: git2::Diff<'_>) -> Result<git2::Diff<'_>> {
    diff.find_similar(Some(DiffFindOptions::new().renames(true).rename_limit(RENAME_LIMIT)))?;
    Ok(diff)
}

fn listed(diff: &git2::Diff<'_>) -> Vec<Delta> {
    let version = |file: git2::DiffFile<'_>| {
        let path = String::from_utf8_lossy(file.path_bytes().filter(|_| file.exists())?).into_owned();
        Some(FileVersion { path, id: file.id(), mode: file.mode().into() })
    };
    diff.deltas().map(|one| Delta { old: version(one.old_file()), new: version(one.new_file()) }).collect()
}

impl Repo {
    pub fn changed_files(&self, from: &Commit, to: &Commit) -> Result<Vec<ChangedFile>> {
        let changes = ObjectReader::open(self)?;
        let counted = |delta: &Delta| {
            let lines = changes.lines(delta, 0)?.unwrap_or_default();
            let added = lines.iter().filter(|line| line.mark == LineKind::Added).count();
            Ok(ChangedFile { path: delta.path().to_owned(), added, removed: lines.len() - added })
        };
        changes.deltas(from, to)?.iter().map(counted).collect()
    }

    /// No file is read, so a renamed one has both its names.
    pub fn changed_paths(&self, from: &Commit, to: &Commit) -> Result<Vec<String>> {
        Ok(ObjectReader::open(self)?.paths(from, to)?.iter().map(|path| path.display().to_string()).collect())
    }

    pub fn added_paths(&self, from: &Commit, to: &Commit) -> Result<Vec<String>> {
        let deltas = ObjectReader::open(self)?.plain_deltas(from, to)?;
        Ok(deltas.iter().filter(|delta| delta.old.is_none()).map(|delta| delta.path().to_owned()).collect())
    }

    /// The files that gain a line like the first or last one of a conflict.
    pub fn with_new_conflict_markers(&self, from: &Commit, to: &Commit) -> Result<BTreeSet<String>> {
        let (changes, mut marked) = (ObjectReader::open(self)?, BTreeSet::new());
        for delta in changes.deltas(from, to)?.iter().filter(|delta| delta.new.is_some()) {
            let lines = changes.lines(delta, 0)?.unwrap_or_default();
            if lines.iter().any(|line| line.mark == LineKind::Added && line.is_conflict_marker()) {
                marked.insert(delta.path().to_owned());
            }
        }
        Ok(marked)
    }

    pub fn is_partial_clone(&self) -> Result<bool> {
        Ok(self.objects()?.config()?.entries(Some(r"^remote\..*\.promisor$"))?.next().is_some())
    }

    /// Has git fetch what a partial clone lacks of a change, since libgit2 can't. With no `paths`, all of it.
    pub async fn fetch_contents(&self, from: &Commit, to: &Commit, paths: &[&str]) -> Result<()> {
        let diff = self.git("diff").args(["--shortstat", "--no-ext-diff", "--no-textconv", from.as_str(), to.as_str()]);
        diff.arg("--").args(paths).bytes().await.map(drop)
    }

    /// The unified diff, as `git diff` prints it.
    pub fn patch(&self, from: &Commit, to: &Commit) -> Result<String> {
        let mut patch = Vec::new();
        let changes = ObjectReader::open(self)?;
        let diff = changes.diff(from, to, &mut DiffOptions::new())?;
        let diff = if changes.large_binaries_apart(listed(&diff))?.0.is_empty() { with_renames(diff)? } else { diff };
        diff.print(DiffFormat::Patch, |_, _, line| {
            patch.extend(u8::try_from(line.origin()).ok().filter(|origin| b"+- ".contains(origin)));
            patch.extend_from_slice(line.content());
            true
        })?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    /// Whether two changes add and remove the same lines in the same files, whatever stands around them.
    pub fn is_same_change(&self, one: (&Commit, &Commit), other: (&Commit, &Commit)) -> Result<bool> {
        Ok(self.change_digest(one.0, one.1)? == self.change_digest(other.0, other.1)?)
    }
}
