//! Decides for each file whether it is read, skipped for a stated reason, or failed.

use super::content::{Choice, ONLY_SPACING, by_content};
use super::diff::FileDiff;
use super::pack::File;
use super::patterns::Patterns;
use super::round::{Deltas, LastRound, Unseen};
use super::secrets::{self, AddedSecret};
use super::{Assignment, kind};
use crate::config::{RepoConfig, file};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::change::{Attributes, Delta, FileVersion, ObjectReader};
use crate::secrets::Masker;
use crate::workflow::Commit;
use crate::workflow::verdict::{Coverage, Unread};

/// Both are far beyond what anyone would pay a model to read, and keep the time and the memory small.
const MAX_FILES: usize = 10_000;
const MAX_DIFF_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Selection {
    /// Those that are to be read.
    pub files: Vec<File>,
    /// The others: skipped, failed, or read in an earlier round.
    pub coverage: Coverage,
    /// For a file that an earlier round has read, what has changed since.
    pub since: Deltas,
    /// Those of the whole change, but for the files that are skipped by name.
    pub secrets: Vec<AddedSecret>,
}

/// Goes by what the trusted commit says.
pub struct Selector<'a> {
    changes: &'a ObjectReader,
    masker: &'a Masker,
    skip: Patterns,
    attributes: Attributes,
}

impl<'a> Selector<'a> {
    pub fn load(repo: &Repo, changes: &'a ObjectReader, masker: &'a Masker, assignment: &Assignment) -> Result<Self> {
        let skip = [settings_at(repo, &assignment.trusted)?.skip, assignment.skip.clone()].concat();
        let skip = Patterns::new(&skip, RepoConfig::PATH)?;
        Ok(Self { changes, masker, skip, attributes: Attributes::at(repo, &assignment.trusted)? })
    }

    pub fn select(
        &self,
        change: Vec<Delta>,
        last_round: Option<&LastRound<'_>>,
        to_file: impl Fn(&FileDiff) -> File,
    ) -> Result<Selection> {
        self.check_count(&change)?;
        let (mut selection, mut bytes) = (Selection::default(), 0);
        // All are searched first, so that a secret that one file gives away is masked in the others too.
        for delta in &change {
            if self.reason_to_skip(delta.path())?.is_none() {
                selection.secrets.extend(secrets::added(self.changes, self.masker, delta)?);
            }
        }
        let (mut first_time, mut again) = (Vec::new(), last_round.map_or(Ok(Vec::new()), LastRound::undone)?);
        for delta in change {
            match last_round.map_or(Ok(Unseen::All), |round| round.unseen(&delta))? {
                Unseen::All => first_time.push(delta),
                Unseen::Only(since) => again.push(since),
                Unseen::Nothing => selection.coverage.reviewed.push(delta.path().to_owned()),
            }
        }
        for (deltas, was_read) in [(first_time, false), (again, true)] {
            for delta in deltas {
                let path = delta.path().to_owned();
                match self.choose(&delta)? {
                    Choice::Read(diff) => {
                        let file = to_file(&diff);
                        bytes += file.bytes();
                        if bytes > MAX_DIFF_BYTES {
                            return Err(too_much("32 MiB of text"));
                        }
                        selection.files.push(file);
                        selection.since.extend(was_read.then_some((path, delta)));
                    }
                    Choice::Skip(ONLY_SPACING) if was_read => selection.coverage.reviewed.push(path),
                    Choice::Skip(reason) => selection.coverage.skipped.push(Unread::new(path, reason)),
                    Choice::Fail(reason) => selection.coverage.failed.push(Unread::new(path, reason)),
                }
            }
        }
        Ok(selection)
    }

    fn check_count(&self, change: &[Delta]) -> Result<()> {
        if change.len() <= MAX_FILES {
            return Ok(());
        }
        let mut count = 0;
        for delta in change {
            count += usize::from(self.reason_to_skip(delta.path())?.is_none());
            if count > MAX_FILES {
                return Err(too_much("10,000 files"));
            }
        }
        Ok(())
    }

    fn choose(&self, delta: &Delta) -> Result<Choice> {
        let reason =
            |version: &Option<FileVersion>| version.as_ref().map_or(Ok(None), |one| self.reason_to_skip(&one.path));
        match (reason(&delta.old)?, reason(&delta.new)?) {
            (Some(_), Some(reason)) => Ok(Choice::Skip(reason)),
            (None, Some(reason)) if delta.old.is_none() => Ok(Choice::Skip(reason)),
            (Some(reason), None) if delta.new.is_none() => Ok(Choice::Skip(reason)),
            // Nobody has read what moves out of a skipped place, so all of it is new.
            (Some(_), None) => by_content(self.changes, self.masker, &Delta { old: None, new: delta.new.clone() }),
            (None, _) => by_content(self.changes, self.masker, delta),
        }
    }

    fn reason_to_skip(&self, path: &str) -> Result<Option<&'static str>> {
        Ok(if self.skip.matches(path) {
            Some("on the skip list")
        } else if kind::is_lock_file(path) {
            Some("lock file")
        } else if self.attributes.is_set(path, "linguist-generated")? {
            Some("generated, by the base's attributes")
        } else if self.attributes.is_set(path, "linguist-vendored")? {
            Some("vendored, by the base's attributes")
        } else {
            None
        })
    }
}

fn too_much(limit: &str) -> Error {
    Error::wrong(
        format!("There is more to read than the limit of {limit} for one review."),
        format!("Split the change, scan fewer paths, or add what needs no review to `skip` in {}.", RepoConfig::PATH),
    )
}

/// The repository's settings as a commit has them, whatever the checkout says.
pub fn settings_at(repo: &Repo, commit: &Commit) -> Result<RepoConfig> {
    let name = format!("{} at {}", RepoConfig::PATH, commit.short());
    file::parse(&repo.file_at(commit, RepoConfig::PATH)?.unwrap_or_default(), &name)
}
