//! Looks up refs, commits and what a checkout tracks.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::{ErrorCode, Oid, Repository};

use super::Repo;
use crate::error::Result;
use crate::workflow::Commit;

impl Repo {
    /// The commit that a revision names, if it names one.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        let objects = self.objects()?;
        let found = optional(objects.revparse_single(revision).and_then(|object| object.peel_to_commit()))?;
        found.map(|commit| commit_of(commit.id())).transpose()
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Commit>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// The name that a symbolic ref such as `HEAD` points to, born or not.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        let objects = self.objects()?;
        let reference = optional(objects.find_reference(name))?;
        Ok(reference.and_then(|one| one.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into_owned())))
    }

    /// Whether `commit` is `ancestor` or descends from it.
    pub fn contains(&self, commit: &Commit, ancestor: &Commit) -> Result<bool> {
        Ok(commit == ancestor || self.ancestry()?.graph_descendant_of(oid(commit)?, oid(ancestor)?)?)
    }

    pub fn merge_base(&self, one: &Commit, other: &Commit) -> Result<Option<Commit>> {
        optional(self.ancestry()?.merge_base(oid(one)?, oid(other)?))?.map(commit_of).transpose()
    }

    /// The object of each tag, by the name of its ref.
    pub fn tags(&self) -> Result<BTreeMap<String, String>> {
        self.refs_under("refs/tags")
    }

    /// The paths in the checkout's index. libgit2 can't read a split or sparse one, and then `HEAD` stands in.
    pub fn tracked_paths(&self) -> Result<Vec<String>> {
        let objects = Repository::open(self.root())?;
        let index = objects.index().or_else(|_| {
            let mut index = git2::Index::new_ext(objects.object_format())?;
            index.read_tree(&objects.head()?.peel_to_tree()?).map(|()| index)
        })?;
        Ok(index.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect())
    }

    /// The ignore rules that hold beside each `.gitignore`, the weakest first.
    pub fn ignore_files(&self) -> Result<Vec<PathBuf>> {
        let named = optional(self.objects()?.config()?.get_path("core.excludesFile"))?;
        Ok(named.into_iter().chain([self.common_dir().join("info/exclude")]).collect())
    }

    pub(super) fn refs_under(&self, prefix: &str) -> Result<BTreeMap<String, String>> {
        let named = |one: git2::Reference<'_>| {
            Some((String::from_utf8_lossy(one.name_bytes()).into(), one.target()?.to_string()))
        };
        Ok(self.objects()?.references_glob(&format!("{prefix}/*"))?.flatten().filter_map(named).collect())
    }
}

pub fn is_branch_name(name: &str) -> bool {
    git2::Branch::name_is_valid(name) == Ok(true)
}

pub(super) fn find_commit<'r>(objects: &'r Repository, commit: &Commit) -> Result<git2::Commit<'r>> {
    Ok(objects.find_commit(oid(commit)?)?)
}

pub(super) fn find_tree<'r>(objects: &'r Repository, commit: &Commit) -> Result<git2::Tree<'r>> {
    Ok(find_commit(objects, commit)?.tree()?)
}

pub(super) fn commit_of(id: Oid) -> Result<Commit> {
    id.to_string().parse()
}

pub(super) fn oid(commit: &Commit) -> Result<Oid> {
    Ok(Oid::from_str_ext(commit.as_str(), object_format(commit))?)
}

pub(super) fn object_format(commit: &Commit) -> git2::ObjectFormat {
    if commit.is_sha256() { git2::ObjectFormat::Sha256 } else { git2::ObjectFormat::Sha1 }
}

/// `None` for what is not there, and an error for what is broken.
pub(super) fn optional<T>(found: Result<T, git2::Error>) -> Result<Option<T>> {
    match found {
        Err(error)
            if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch | ErrorCode::InvalidSpec) =>
        {
            Ok(None)
        }
        other => Ok(Some(other?)),
    }
}
