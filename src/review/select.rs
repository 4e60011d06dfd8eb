//! Decides for each file whether it is read, skipped for a stated reason, or failed.

use std::collections::BTreeSet;

use super::content::{Choice, ONLY_SPACING, by_content};
use super::diff::FileDiff;
use super::group::File;
use super::paths;
use super::patterns::Patterns;
use super::request::ReviewRequest;
use super::round::{Deltas, EarlierFinding, LastRound, Unseen, by_path};
use super::secrets::{self, AddedSecret};
use crate::config::{RepoConfig, file};
use crate::error::{Result, ReviewError};
use crate::git::Repo;
use crate::git::change::{Attributes, Delta, FileVersion, ObjectReader};
use crate::secrets::Masker;
use crate::workflow::Commit;
use crate::workflow::verdict::{Coverage, Dismissed, Unread};

/// Both are far beyond what anyone would pay a model to read, and keep the time and the memory small.
const MAX_FILES: usize = 10_000;
const MAX_DIFF_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Selection {
    /// The whole change.
    pub deltas: Deltas,
    /// Those that are to be read.
    pub files: Vec<File>,
    /// The others: skipped, failed, or read in an earlier round.
    pub coverage: Coverage,
    /// For a file that an earlier round has read, what has changed since.
    pub since: Deltas,
    pub earlier: Vec<EarlierFinding>,
    /// Those of the whole change, but for the files that are skipped by name.
    pub secrets: Vec<AddedSecret>,
}

pub fn select(
    request: &ReviewRequest,
    dismissed: &Dismissed,
    masker: &Masker,
    to_file: impl Fn(&FileDiff) -> File,
) -> Result<Selection> {
    let (objects, skip_list) = (&ObjectReader::open(&request.repo)?, SkipList::load(request)?);
    let withheld: BTreeSet<_> = request.withheld.iter().map(|file| file.path.as_str()).collect();
    let mut change = objects.deltas(&request.from, &request.to)?;
    change.retain(|delta| request.covers(delta.path()) && !withheld.contains(delta.path()));
    let (deltas, mut selection, mut bytes) = (by_path(change.clone()), Selection::default(), 0);

    let unskipped = |delta| skip_list.reason(Delta::path(delta)).map(|why| why.is_none().then_some(delta)).transpose();
    let unskipped: Vec<_> = change.iter().filter_map(unskipped).take(MAX_FILES + 1).collect::<Result<_>>()?;
    if unskipped.len() > MAX_FILES {
        return Err(ReviewError::TooManyFiles.into());
    }
    // All are searched first, so that a secret that one file gives away is masked in the others too.
    for delta in unskipped {
        selection.secrets.extend(secrets::added(objects, masker, delta)?);
    }

    let last_round = LastRound::load(objects, masker, request, &deltas)?;
    let mut to_read = Vec::from_iter(last_round.undone()?.into_iter().map(|delta| (delta, true)));
    for delta in change {
        match last_round.unseen(&delta)? {
            Unseen::All => to_read.push((delta, false)),
            Unseen::Only(since) => to_read.push((since, true)),
            Unseen::Nothing => selection.coverage.reviewed.push(delta.path().to_owned()),
        }
    }
    to_read.sort_by_key(|(_, was_read)| *was_read);
    for (delta, was_read) in to_read {
        let path = delta.path().to_owned();
        match skip_list.choose(objects, masker, &delta)? {
            Choice::Read(diff) => {
                let file = to_file(&diff);
                selection.coverage.abridged.extend(diff.left_out.map(|data| Unread::new(&path, data)));
                bytes += file.bytes();
                selection.files.push(file);
                selection.since.extend(was_read.then_some((path, delta)));
            }
            Choice::Skip(ONLY_SPACING) if was_read => selection.coverage.reviewed.push(path),
            Choice::Skip(reason) => selection.coverage.skipped.push(Unread::new(path, reason)),
            Choice::Fail(reason) => selection.coverage.failed.push(Unread::new(path, reason)),
        }
        if bytes > MAX_DIFF_BYTES {
            return Err(ReviewError::TooMuchText.into());
        }
    }
    selection.coverage.skipped.extend(request.withheld.iter().filter(|file| request.covers(&file.path)).cloned());
    // What an earlier round left out is still unread.
    for file in request.earlier.iter().flat_map(|earlier| &earlier.verdict.coverage.abridged) {
        let abridged = &mut selection.coverage.abridged;
        let is_due = deltas.contains_key(&file.path) && abridged.iter().all(|one| one.path != file.path);
        abridged.extend(is_due.then(|| file.clone()));
    }
    Ok(Selection { earlier: last_round.findings(dismissed)?, deltas, ..selection })
}

/// The files that are skipped by name, as the trusted commit has them.
struct SkipList(Patterns, Attributes);

impl SkipList {
    fn load(ReviewRequest { repo, trusted, skip, .. }: &ReviewRequest) -> Result<Self> {
        let skip = [settings_at(repo, trusted)?.skip, skip.clone()].concat();
        Ok(Self(Patterns::new(&skip, RepoConfig::PATH)?, Attributes::at(repo, trusted)?))
    }

    fn choose(&self, objects: &ObjectReader, masker: &Masker, delta: &Delta) -> Result<Choice> {
        let reason = |version: &Option<FileVersion>| version.as_ref().map_or(Ok(None), |one| self.reason(&one.path));
        match (reason(&delta.old)?, reason(&delta.new)?) {
            (Some(_), Some(reason)) => Ok(Choice::Skip(reason)),
            (None, Some(reason)) if delta.old.is_none() => Ok(Choice::Skip(reason)),
            (Some(reason), None) if delta.new.is_none() => Ok(Choice::Skip(reason)),
            // Nobody has read what moves out of a skipped place, so all of it is new.
            (Some(_), None) => by_content(objects, masker, &Delta { old: None, new: delta.new.clone() }),
            (None, _) => by_content(objects, masker, delta),
        }
    }

    fn reason(&self, path: &str) -> Result<Option<&'static str>> {
        let Self(patterns, attributes) = self;
        Ok(match path {
            _ if patterns.matches(path) => Some("on the skip list"),
            _ if paths::is_lock_file(path) => Some("lock file"),
            _ if attributes.is_set(path, "linguist-generated")? => Some("generated, by the base's attributes"),
            _ => attributes.is_set(path, "linguist-vendored")?.then_some("vendored, by the base's attributes"),
        })
    }
}

/// The repository's settings as a commit has them, whatever the checkout says.
pub fn settings_at(repo: &Repo, commit: &Commit) -> Result<RepoConfig> {
    let name = format!("{} at {}", RepoConfig::PATH, commit.short());
    file::parse(&repo.file_at(commit, RepoConfig::PATH)?.unwrap_or_default(), &name)
}
