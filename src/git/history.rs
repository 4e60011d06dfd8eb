//! Walks through commits.

use std::collections::BTreeSet;

use git2::{Repository, Sort};

use super::Repo;
use super::read::{commit_of, find_commit, oid};
use crate::error::{GitError, Result};
use crate::workflow::Commit;

/// How far back along the base a merge by hand, or a lost tip, is looked for.
pub(super) const LOOK_BACK: usize = 1000;

pub(super) const OLDEST_FIRST: Sort = Sort::TOPOLOGICAL.union(Sort::REVERSE);

/// A commit, as `git log` shows it.
#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub commit: Commit,
    pub parent: Option<Commit>,
    pub author: String,
    pub author_address: String,
    /// As `GIT_AUTHOR_DATE` takes it, with the author's zone.
    pub(super) author_date: String,
    pub message: String,
}

impl CommitInfo {
    fn new(commit: &git2::Commit<'_>) -> Result<Self> {
        let label = commit.header_field_bytes("encoding").ok();
        let encoding = label.and_then(|label| encoding_rs::Encoding::for_label(&label)).unwrap_or(encoding_rs::UTF_8);
        let (text, author) = (|bytes| encoding.decode_without_bom_handling(bytes).0.into_owned(), commit.author());
        let (when, minutes) = (author.when(), author.when().offset_minutes().abs());
        Ok(Self {
            commit: commit_of(commit.id())?,
            parent: commit.parent_ids().next().map(commit_of).transpose()?,
            author: text(author.name_bytes()),
            author_address: text(author.email_bytes()),
            author_date: format!("@{} {}{:02}{:02}", when.seconds(), when.sign(), minutes / 60, minutes % 60),
            message: text(commit.message_bytes()),
        })
    }

    /// git reads a commit whose author has no name, but writes none.
    pub fn author_or_unknown(&self) -> &str {
        if self.author.is_empty() { "unknown" } else { &self.author }
    }

    pub fn is_by(&self, address: &str) -> bool {
        self.author_address.eq_ignore_ascii_case(address)
    }
}

impl Repo {
    /// The commits that `tip` has and `since` does not, newest first.
    pub fn history(&self, tip: &Commit, since: Option<&Commit>) -> Result<Vec<CommitInfo>> {
        walk(&*self.objects()?, since, tip, Sort::TOPOLOGICAL | Sort::TIME)?.map(|one| CommitInfo::new(&one?)).collect()
    }

    /// The subjects of the newest commits that are no merges, newest first.
    pub fn recent_subjects(&self, tip: &Commit, count: usize) -> Result<Vec<String>> {
        if self.is_empty_root(tip)? {
            return Ok(Vec::new());
        }
        let subject =
            |one: &git2::Commit<'_>| Ok(CommitInfo::new(one)?.message.lines().next().unwrap_or_default().into());
        // For any other order, libgit2 first reads the whole history.
        walk(&*self.objects()?, None, tip, Sort::NONE)?
            .take(LOOK_BACK)
            .filter(|one| !is_merge(one))
            .take(count)
            .map(|one| subject(&one?))
            .collect()
    }

    /// The commits that `head` has and none of `known` has, oldest first and without merges.
    pub fn own_commits<'k>(
        &self,
        known: impl IntoIterator<Item = &'k Commit>,
        head: &Commit,
    ) -> Result<Vec<CommitInfo>> {
        walk(&*self.objects()?, known, head, OLDEST_FIRST)?
            .filter(|one| !is_merge(one))
            .map(|one| CommitInfo::new(&one?))
            .collect()
    }

    /// The commits that `head` has and the base lacks, and that came from elsewhere: from one of `starts`, or from a
    /// tip that the base has since lost. `base_ref` is the ref whose reflog has those.
    pub fn foreign_commits<'k>(
        &self,
        head: &Commit,
        (base_ref, base_tip): (&str, Option<&'k Commit>),
        starts: impl IntoIterator<Item = &'k Commit>,
    ) -> Result<Vec<Commit>> {
        let objects = self.objects()?;
        let beyond = |known: &[Commit]| -> Result<BTreeSet<Commit>> {
            // A commit that git has pruned is in no history.
            let known = known.iter().filter(|commit| find_commit(&objects, commit).is_ok());
            walk(&objects, known.chain(base_tip), head, OLDEST_FIRST)?.map(|one| commit_of(one?.id())).collect()
        };
        let starts = Vec::from_iter(starts.into_iter().cloned());
        let mut tips = starts.clone();
        for entry in objects.reflog(base_ref).iter().flat_map(|reflog| reflog.iter().take(LOOK_BACK)) {
            tips.extend([commit_of(entry.id_old())?, commit_of(entry.id_new())?]);
        }
        let own = match beyond(&tips)? {
            // The head itself was once on the base, so the reflog can't tell its commits from others.
            own if own.is_empty() => beyond(&starts)?,
            own => own,
        };
        Ok(beyond(&[])?.difference(&own).cloned().collect())
    }

    pub fn message_of(&self, commit: &Commit) -> Result<String> {
        Ok(String::from_utf8_lossy(find_commit(&*self.objects()?, commit)?.message_bytes()).into_owned())
    }

    /// The parent of a root commit is [`Repo::empty_root`].
    pub fn parent_and_message(&self, commit: &Commit) -> Result<(Commit, String)> {
        let objects = self.objects()?;
        let found = find_commit(&objects, commit)?;
        // A shallow clone hides the parents of its oldest commits, but their headers still name them.
        let parent = match (found.parent_ids().next(), found.header_field_bytes("parent")) {
            (Some(parent), _) => commit_of(parent)?,
            (None, Err(_)) => self.empty_root()?,
            (None, Ok(_)) => return Err(GitError::ShallowClone { commit: commit.short().into() }.into()),
        };
        Ok((parent, String::from_utf8_lossy(found.message_bytes()).into_owned()))
    }
}

fn is_merge(commit: &Result<git2::Commit<'_>>) -> bool {
    commit.as_ref().is_ok_and(|commit| commit.parent_count() > 1)
}

/// The commits that `head` has and none of `known` has.
pub(super) fn walk<'r, 'k>(
    objects: &'r Repository,
    known: impl IntoIterator<Item = &'k Commit>,
    head: &Commit,
    order: Sort,
) -> Result<impl Iterator<Item = Result<git2::Commit<'r>>>> {
    let mut walk = objects.revwalk()?;
    walk.set_sorting(order)?;
    walk.push(oid(head)?)?;
    for commit in known {
        walk.hide(oid(commit)?)?;
    }
    Ok(walk.map(|id| Ok(objects.find_commit(id?)?)))
}
