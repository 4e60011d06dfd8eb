//! Packs, in which objects go from one repository to another, and the refs of a repository that mirrors another.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use super::large::LARGE_FILE;
use super::read::oid;
use super::{GitOutput, Input, Repo};
use crate::error::{IoContext, Result, SandboxError};
use crate::workflow::Commit;

/// As in `git fetch`, a small pack becomes loose objects, since each pack slows every later lookup.
const UNPACK_LIMIT: u32 = 100;
/// Where a pack's header has its number of objects.
const COUNT_AT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PackCheck {
    /// For what a sandbox made: each object is well formed, and none that it names is missing.
    Strict,
    /// For the user's own history, which may be older than those rules.
    None,
}

impl Repo {
    /// Writes the objects that `wanted` lead to and `held` don't. An id may be that of any kind of object.
    pub async fn write_pack(&self, wanted: &[Commit], held: &[Commit], to: &File) -> Result<()> {
        let lines = wanted.iter().map(|id| format!("{id}\n")).chain(held.iter().map(|id| format!("^{id}\n")));
        // A partial clone lacks the files of old commits.
        let git = self.git("pack-objects").args(["-q", "--revs", "--delta-base-offset", "--missing=allow-any"]);
        let git = git.arg("--stdout").output_to(to.try_clone().on("write", "a pack")?);
        git.input(String::from_iter(lines)).bytes().await.map(drop)
    }

    /// A failure may be the pack's fault or this machine's, so it is left to the caller.
    pub async fn read_pack(&self, pack: Input, check: PackCheck) -> Result<GitOutput> {
        let (mut count, mut is_large) = ([0; 4], false);
        match &pack {
            Input::Bytes(bytes) => count = *bytes.get(COUNT_AT..).and_then(<[u8]>::first_chunk).unwrap_or(&count),
            Input::File(file) => {
                drop(file.read_exact_at(&mut count, COUNT_AT as u64));
                is_large = file.metadata().on("read", "a pack")?.len() > LARGE_FILE as u64;
            }
        }
        let git = match u32::from_be_bytes(count) {
            // git maps a loose object whole, and a pack in parts.
            ..UNPACK_LIMIT if !is_large => self.git("unpack-objects").arg("-q"),
            _ => self.git("index-pack").arg("--stdin"),
        };
        git.args((check == PackCheck::Strict).then_some("--strict")).input_from(pack).finish().await
    }

    /// As ids for [`Repo::write_pack`], which leaves out a held commit's files only if it is a wanted one's parent.
    pub fn trees_of<'a>(&self, commits: impl IntoIterator<Item = &'a Commit>) -> Result<Vec<Commit>> {
        commits.into_iter().map(|commit| self.tree_of(commit)?.as_str().parse()).collect()
    }

    /// Those of the ids whose objects are here.
    pub fn present<'a>(&self, ids: impl IntoIterator<Item = &'a Commit>) -> Result<Vec<Commit>> {
        let objects = self.objects()?;
        let objects = objects.odb()?;
        Ok(ids.into_iter().filter(|id| oid(id).is_ok_and(|id| objects.exists(id))).cloned().collect())
    }

    /// Makes the refs of a repository of rolegate's own just these.
    pub fn mirror_refs(&self, refs: &BTreeMap<String, Commit>) -> Result<()> {
        let (objects, old) = (self.objects()?, self.mirrored_refs()?);
        for name in old.keys().filter(|name| !refs.contains_key(*name)) {
            objects.find_reference(name)?.delete()?;
        }
        for (name, id) in refs.iter().filter(|(name, id)| old.get(*name) != Some(id)) {
            objects.reference(name, oid(id)?, true, "")?;
        }
        Ok(())
    }

    pub fn mirrored_refs(&self) -> Result<BTreeMap<String, Commit>> {
        self.refs_under("refs")?.into_iter().map(|(name, id)| Ok((name, id.parse()?))).collect()
    }

    /// The commits whose parents a shallow clone lacks, as git lists them.
    pub fn shallow_commits(&self) -> String {
        std::fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default()
    }

    /// A partial clone fetches a commit's files on demand, which only the user's own git can do.
    pub async fn fetch_files(&self, commit: &Commit) -> Result<()> {
        if !self.is_partial_clone()? {
            return Ok(());
        }
        // Counting lines needs every file, and git asks for them in one batch.
        let everything = ["-r", "--shortstat", self.empty_root()?.as_str(), commit.as_str()].map(str::to_owned);
        let counted = self.git("diff-tree").args(everything).bytes().await;
        counted.map(drop).map_err(|error| SandboxError::PartialClone { inner: error.cause }.into())
    }
}
