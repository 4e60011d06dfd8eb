//! Decides for each file whether it is read, skipped for a stated reason, or failed.

use super::diff::{self, FileDiff};
use super::pack::File;
use super::patterns::Patterns;
use super::round::{Deltas, LastRound, Unseen};
use super::{Assignment, kind, spacing};
use crate::config::{RepoConfig, file};
use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{Attributes, Changes, Delta, Version};
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::{Coverage, Unread};

const MAX_FILE_BYTES: usize = 16 << 20;
/// As much as git reads to tell a binary.
pub const SAMPLE_BYTES: usize = 8_000;

pub const BINARY: &str = "binary";
const ONLY_SPACING: &str = "only spacing changed";
const TOO_LARGE: &str = "over the limit of 16 MiB for a text file; add it to `skip` if it needs no review";
const DISGUISED: &str = "named like code, but is not text; add it to `skip` if it needs no review";

#[derive(Default)]
pub struct Selection {
    /// Those that are to be read.
    pub files: Vec<File>,
    /// The others: skipped, failed, or read in an earlier round.
    pub coverage: Coverage,
    /// For a file that an earlier round has read, what has changed since.
    pub since: Deltas,
}

pub enum Choice {
    Read(FileDiff),
    Skip(&'static str),
    Fail(&'static str),
}

/// Goes by what the trusted commit says.
pub struct Selector<'a> {
    changes: &'a Changes,
    skip: Patterns,
    attributes: Attributes,
}

impl<'a> Selector<'a> {
    pub fn load(repo: &Repo, changes: &'a Changes, assignment: &Assignment) -> Result<Self> {
        let skip = [settings_at(repo, &assignment.trusted)?.skip, assignment.skip.clone()].concat();
        let skip = Patterns::new(&skip, RepoConfig::PATH)?;
        Ok(Self { changes, skip, attributes: Attributes::at(repo, &assignment.trusted)? })
    }

    pub fn select(
        &self,
        change: Vec<Delta>,
        last_round: Option<&LastRound<'_>>,
        to_file: impl Fn(&FileDiff) -> File,
    ) -> Result<Selection> {
        let mut selection = Selection::default();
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
                        selection.files.push(to_file(&diff));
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

    fn choose(&self, delta: &Delta) -> Result<Choice> {
        let reason =
            |version: &Option<Version>| version.as_ref().map_or(Ok(None), |one| self.reason_to_skip(&one.path));
        match (reason(&delta.old)?, reason(&delta.new)?) {
            (Some(_), Some(reason)) => Ok(Choice::Skip(reason)),
            (None, Some(reason)) if delta.old.is_none() => Ok(Choice::Skip(reason)),
            (Some(reason), None) if delta.new.is_none() => Ok(Choice::Skip(reason)),
            // Nobody has read what moves out of a skipped place, so all of it is new.
            (Some(_), None) => by_content(self.changes, &Delta { old: None, new: delta.new.clone() }),
            (None, _) => by_content(self.changes, delta),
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

/// The repository's settings as a commit has them, whatever the checkout says.
pub fn settings_at(repo: &Repo, commit: &Commit) -> Result<RepoConfig> {
    let name = format!("{} at {}", RepoConfig::PATH, commit.short());
    file::parse(&repo.file_at(commit, RepoConfig::PATH)?.unwrap_or_default(), &name)
}

pub fn by_content(changes: &Changes, delta: &Delta) -> Result<Choice> {
    let (path, mut old, new) = (delta.path(), changes.bytes(delta.old.as_ref())?, changes.bytes(delta.new.as_ref())?);
    match (nature(path, &old), delta.new.as_ref().map(|_| nature(path, &new))) {
        (_, Some(Nature::Disguised)) => return Ok(Choice::Fail(DISGUISED)),
        (_, Some(Nature::Binary)) | (Nature::Binary | Nature::Disguised, None) => return Ok(Choice::Skip(BINARY)),
        (Nature::Binary | Nature::Disguised, Some(Nature::Text)) => old.clear(),
        (Nature::Text, _) => {}
    }
    if old.len().max(new.len()) > MAX_FILE_BYTES {
        return Ok(Choice::Fail(TOO_LARGE));
    }
    let (old, new) = (text::decode(&old), text::decode(&new));
    if diff::is_plain_edit(delta) && old != new && spacing::is_all_that_changed(path, &old, &new) {
        return Ok(Choice::Skip(ONLY_SPACING));
    }
    FileDiff::of(delta, &old, &new).map(Choice::Read)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    Text,
    Binary,
    /// Binary, under the name of something that is run.
    Disguised,
}

/// A NUL byte marks a binary. But code still runs with one in a comment, so that alone must not hide it.
pub fn nature(path: &str, bytes: &[u8]) -> Nature {
    let sample = text::decode(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    let odd = sample.chars().filter(|c| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace()));
    if !sample.contains('\0') || odd.count() * 20 < sample.len() {
        Nature::Text
    } else if kind::language(path).is_some() || sample.starts_with("#!") {
        Nature::Disguised
    } else {
        Nature::Binary
    }
}
