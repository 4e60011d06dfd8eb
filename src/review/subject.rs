//! What a user can ask to have reviewed, and the commits that it stands for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::request::{ReviewRequest, ScanOptions};
use super::uncommitted::uncommitted;
use crate::error::{IoContext, Result, ReviewError};
use crate::forge::{FetchedPr, Forge};
use crate::git::change::ObjectReader;
use crate::git::{FileKind, Repo};

pub enum Subject {
    Uncommitted,
    /// The part of the uncommitted change that is in one file.
    UncommittedIn(PathBuf),
    /// From the merge base of two revisions to the second, which is `HEAD` by default.
    Range(String, Option<String>),
    Commit(String),
    PullRequest(Arc<dyn Forge>, Box<FetchedPr>),
    Files(ScanOptions),
}

impl Subject {
    /// Whether it means something else in each checkout of a repository.
    pub fn depends_on_checkout(&self) -> bool {
        let is_head = |revision: &str| revision.starts_with("HEAD") || revision.starts_with('@');
        match self {
            Self::Uncommitted | Self::UncommittedIn(_) | Self::Files(_) => true,
            Self::Range(from, to) => is_head(from) || to.as_deref().is_none_or(is_head),
            Self::Commit(revision) => is_head(revision),
            Self::PullRequest(..) => false,
        }
    }

    pub async fn into_request(self, repo: &Repo) -> Result<ReviewRequest> {
        let resolve = |revision: &str| -> Result<_> {
            Ok(repo.resolve(revision)?.ok_or_else(|| ReviewError::NoSuchRevision { revision: revision.into() })?)
        };
        Ok(match self {
            Self::Uncommitted => uncommitted(repo).await?,
            Self::UncommittedIn(file) => uncommitted_in(repo, &from_root(repo, &file)?).await?,
            Self::Range(from, to) => {
                let to = to.unwrap_or("HEAD".into());
                let (base, head) = (resolve(&from)?, resolve(&to)?);
                let start = repo.merge_base(&base, &head)?.ok_or(ReviewError::NoCommonCommit { from, to })?;
                ReviewRequest::new(repo, start, head)
            }
            Self::Commit(revision) => {
                let commit = resolve(&revision)?;
                let (name, (parent, message)) =
                    (format!("commit {}", commit.short()), repo.parent_and_message(&commit)?);
                ReviewRequest { name, background: vec![message], ..ReviewRequest::new(repo, parent, commit) }
            }
            Self::PullRequest(forge, pull) => ReviewRequest {
                name: format!("PR {} at {}", pull.request.number, pull.request.head.short()),
                // The author chooses the merge base, so the rules are those at the tip.
                trusted: forge.tip(&pull.request.base).await?.unwrap_or_else(|| pull.merge_base.clone()),
                background: vec![pull.request.title, pull.request.body],
                ..ReviewRequest::new(repo, pull.merge_base, pull.request.head)
            },
            Self::Files(options) => scan(repo, options).await?,
        })
    }
}

async fn uncommitted_in(repo: &Repo, path: &str) -> Result<ReviewRequest> {
    let all = uncommitted(repo).await?;
    let deltas = ObjectReader::open(repo)?.deltas(&all.from, &all.to)?;
    let others = deltas.iter().filter(|delta| delta.path() != path);
    let skip = others.flat_map(|delta| delta.old.iter().chain(&delta.new)).map(|file| exactly(&file.path)).collect();
    Ok(ReviewRequest { skip, name: format!("{} to {path}", all.name), ..all })
}

/// A pattern that matches this path alone.
fn exactly(path: &str) -> String {
    let escaped =
        |c: char| (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '/').then_some('\\').into_iter().chain([c]);
    "/".chars().chain(path.chars().flat_map(escaped)).collect()
}

async fn scan(repo: &Repo, mut options: ScanOptions) -> Result<ReviewRequest> {
    let on_disk = uncommitted(repo).await?;
    let objects = ObjectReader::open(repo)?;
    for given in &mut options.paths {
        let path = from_root(repo, given)?;
        let is_withheld = on_disk.withheld.iter().any(|file| Path::new(&file.path).starts_with(&path));
        let is_there = || objects.entry(&on_disk.to, &path).is_ok_and(|entry| entry.kind() != FileKind::Submodule);
        // A scan of an ignored folder would otherwise read nothing, and pass.
        if !path.is_empty() && !is_withheld && !is_there() {
            return Err(ReviewError::NothingToScan { path }.into());
        }
        *given = path.into();
    }
    let (from, trusted) = (repo.empty_root()?, on_disk.to.clone());
    Ok(ReviewRequest { name: "whole files".into(), from, trusted, scan: Some(options), ..on_disk })
}

/// A path is given from the current directory. A link to a file is scanned as the link that git tracks.
fn from_root(repo: &Repo, given: &Path) -> Result<String> {
    let whole = match (std::path::absolute(given).on("scan", given)?, given.file_name()) {
        (path, Some(name)) if path.is_symlink() && !path.is_dir() => {
            path.with_file_name("").canonicalize().map(|folder| folder.join(name))
        }
        (path, _) => path.canonicalize(),
    };
    let (whole, root) = (whole.on("scan", given)?, repo.root().canonicalize().on("find", repo.root())?);
    let outside = |_| ReviewError::OutsideRepository { path: given.display().to_string() };
    Ok(whole.strip_prefix(root).map_err(outside)?.to_string_lossy().into_owned())
}
