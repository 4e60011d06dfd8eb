//! Decides for each file whether it is read, skipped for a stated reason, or failed.

use super::diff::{self, FileDiff};
use super::patterns::Patterns;
use super::{Assignment, kind, spacing};
use crate::config::{RepoConfig, file};
use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{Attributes, Changes, Delta, Version};
use crate::workflow::Commit;

pub const MAX_FILE_BYTES: usize = 16 << 20;
pub const BINARY: &str = "binary";

pub enum Choice {
    Read(FileDiff),
    Skip(&'static str),
    Fail(&'static str),
}

/// Knows only what the trusted commit says.
pub struct Selector {
    skip: Patterns,
    attributes: Attributes,
}

impl Selector {
    pub fn load(repo: &Repo, assignment: &Assignment) -> Result<Self> {
        let settings = settings_at(repo, &assignment.trusted)?;
        Ok(Self {
            skip: Patterns::new(&[settings.skip, assignment.skip.clone()].concat(), RepoConfig::PATH)?,
            attributes: Attributes::at(repo, &assignment.trusted)?,
        })
    }

    pub fn choose(&self, changes: &Changes, delta: &Delta) -> Result<Choice> {
        let reason = |version: &Option<Version>| version.as_ref().map(|one| self.reason_to_skip(&one.path)).transpose();
        match (reason(&delta.old)?, reason(&delta.new)?) {
            (None | Some(Some(_)), Some(Some(reason))) | (Some(Some(reason)), None) => Ok(Choice::Skip(reason)),
            // Nobody has read what moves out of a skipped place, so all of it is new.
            (Some(Some(_)), Some(None)) => by_content(changes, &Delta { old: None, new: delta.new.clone() }),
            _ => by_content(changes, delta),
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

fn by_content(changes: &Changes, delta: &Delta) -> Result<Choice> {
    let (mut old, new) = (diff::read(changes, delta.old.as_ref())?, diff::read(changes, delta.new.as_ref())?);
    let path = delta.path();
    if is_binary(path, if delta.new.is_some() { &new } else { &old }) {
        return Ok(Choice::Skip(BINARY));
    }
    if is_binary(path, &old) {
        old.clear();
    }
    if old.len().max(new.len()) > MAX_FILE_BYTES {
        return Ok(Choice::Fail("over the limit of 16 MiB for a text file; add it to `skip` if it needs no review"));
    }
    if diff::is_plain_edit(delta) && old != new && spacing::is_all_that_changed(path, &old, &new) {
        return Ok(Choice::Skip("only spacing changed"));
    }
    FileDiff::of(delta, old, new).map(Choice::Read)
}

/// A NUL byte marks a binary. Code still runs with one in a comment, so that must not hide it.
pub fn is_binary(path: &str, content: &str) -> bool {
    content.contains('\0') && kind::language(path).is_none() && !content.starts_with("#!")
}
