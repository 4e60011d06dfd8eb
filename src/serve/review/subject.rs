//! What can be reviewed, and the commits that it stands for.

use std::path::PathBuf;

use super::{ScanOptions, scan};
use crate::error::{Error, Result};
use crate::forge::{FetchedPr, Forge};
use crate::git::Repo;
use crate::git::change::ObjectReader;
use crate::review::{self, Assignment};
use crate::workflow::Commit;

pub enum Subject {
    Uncommitted,
    /// The part of the uncommitted change that is in one file.
    UncommittedIn(PathBuf),
    /// From the merge base. With no end, to `HEAD`.
    Range {
        from: String,
        to: Option<String>,
    },
    Commit(String),
    FetchedPr {
        pull: Box<FetchedPr>,
        /// Where its rules come from.
        trusted: Commit,
    },
    Files(ScanOptions),
}

impl Subject {
    /// The rules are those at the tip of its base, since its author chooses the merge base.
    pub async fn of_pull(forge: &dyn Forge, pull: FetchedPr) -> Result<Self> {
        let trusted = forge.tip(&pull.request.base).await?.unwrap_or_else(|| pull.merge_base.clone());
        Ok(Self::FetchedPr { pull: pull.into(), trusted })
    }

    /// Whether it means something else in each checkout of a repository.
    pub(super) fn depends_on_checkout(&self) -> bool {
        let is_head = |revision: &str| revision.starts_with("HEAD") || revision.starts_with('@');
        match self {
            Self::Uncommitted | Self::UncommittedIn(_) | Self::Files(_) => true,
            Self::Range { from, to } => is_head(from) || to.as_deref().is_none_or(is_head),
            Self::Commit(revision) => is_head(revision),
            Self::FetchedPr { .. } => false,
        }
    }

    /// The assignment, and its name for the user.
    pub(super) async fn locate(&self, repo: &Repo) -> Result<(Assignment, String)> {
        match self {
            Self::Uncommitted => Ok((review::uncommitted(repo).await?, "the uncommitted change".into())),
            Self::UncommittedIn(file) => uncommitted_in(repo, &scan::from_root(repo, file)?).await,
            Self::Range { from, to } => range(repo, from, to.as_deref().unwrap_or("HEAD")),
            Self::Commit(revision) => one_commit(repo, revision),
            Self::FetchedPr { pull, trusted } => Ok(pull_request(pull, trusted.clone())),
            Self::Files(_) => {
                let on_disk = review::uncommitted(repo).await?;
                let whole = Assignment { from: repo.empty_root()?, trusted: on_disk.to.clone(), ..on_disk };
                Ok((whole, "whole files".into()))
            }
        }
    }
}

async fn uncommitted_in(repo: &Repo, path: &str) -> Result<(Assignment, String)> {
    let all = review::uncommitted(repo).await?;
    let deltas = ObjectReader::open(repo)?.deltas(&all.from, &all.to)?;
    let others = deltas.iter().filter(|delta| delta.path() != path);
    let skip = others.flat_map(|delta| delta.old.iter().chain(&delta.new)).map(|file| exactly(&file.path)).collect();
    Ok((Assignment { skip, ..all }, format!("the uncommitted change to {path}")))
}

/// A pattern that matches this path alone.
fn exactly(path: &str) -> String {
    let escaped =
        |c: char| (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '/').then_some('\\').into_iter().chain([c]);
    "/".chars().chain(path.chars().flat_map(escaped)).collect()
}

fn range(repo: &Repo, from: &str, to: &str) -> Result<(Assignment, String)> {
    let (base, head) = (resolve(repo, from)?, resolve(repo, to)?);
    let start = repo.merge_base(&base, &head)?.ok_or_else(|| {
        let next = "Name two revisions of one history. In a shallow clone, run `git fetch --unshallow` first.";
        Error::wrong(format!("`{from}` and `{to}` have no commit in common."), next)
    })?;
    let name = format!("{}..{}", start.short(), head.short());
    Ok((Assignment::new(start, head), name))
}

fn one_commit(repo: &Repo, revision: &str) -> Result<(Assignment, String)> {
    let commit = resolve(repo, revision)?;
    let (parent, message) = repo.parent_and_message(&commit)?;
    let name = format!("commit {}", commit.short());
    Ok((Assignment { background: Some(message), ..Assignment::new(parent, commit) }, name))
}

fn pull_request(FetchedPr { request, merge_base, .. }: &FetchedPr, trusted: Commit) -> (Assignment, String) {
    let background = Some(format!("{}\n\n{}", request.title, request.body));
    let assignment = Assignment { background, trusted, ..Assignment::new(merge_base.clone(), request.head.clone()) };
    (assignment, format!("PR {} at {}", request.number, request.head.short()))
}

fn resolve(repo: &Repo, revision: &str) -> Result<Commit> {
    repo.resolve(revision)?.ok_or_else(|| {
        Error::wrong(format!("`{revision}` names no commit."), "Check the spelling with `git log`, or fetch it first.")
    })
}
