//! The `.gitattributes` of one commit.

use git2::{AttrCheckFlags, AttrValue};

use crate::error::Result;
use crate::git::Repo;
use crate::git::objects::ObjectReader;
use crate::git::read::find_tree;
use crate::workflow::Commit;

/// `None` inside where the commit has no such file, which spares a search for each path.
pub struct Attributes(Option<git2::Repository>);

impl Attributes {
    pub fn at(repo: &Repo, commit: &Commit) -> Result<Self> {
        if ObjectReader::open(repo)?.files_named(commit, &[".gitattributes"], &[])?.is_empty() {
            return Ok(Self(None));
        }
        let mut objects = repo.open_objects()?;
        let git_folder = objects.path().to_owned();
        // libgit2 takes macros from the checkout's file whatever it is told, so it is given a checkout without one.
        objects.set_workdir(&git_folder, false)?;
        // This index lives in memory only. It is how libgit2 is told to read a commit and not the checkout.
        objects.index()?.read_tree(&find_tree(&objects, commit)?)?;
        Ok(Self(Some(objects)))
    }

    pub fn is_set(&self, path: &str, name: &str) -> Result<bool> {
        let Some(objects) = &self.0 else { return Ok(false) };
        let value =
            objects.get_attr_bytes(path.as_ref(), name, AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM)?;
        Ok(matches!(AttrValue::from_bytes(value), AttrValue::True | AttrValue::String("true")))
    }
}
