//! The files and folders of commits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository, TreeEntry};

use super::Repo;
use super::read::{find_tree, optional};
use super::recent::Lent;
use crate::error::Result;
use crate::workflow::Commit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Regular,
    Executable,
    Link,
    Submodule,
    Folder,
}

impl FileKind {
    pub(super) fn of(mode: u32) -> Self {
        match mode {
            0o040_000 => Self::Folder,
            0o100_755 => Self::Executable,
            0o120_000 => Self::Link,
            0o160_000 => Self::Submodule,
            _ => Self::Regular,
        }
    }

    /// Whether git stores bytes for it.
    pub fn is_blob(self) -> bool {
        !matches!(self, Self::Submodule | Self::Folder)
    }
}

/// One file or folder of one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileVersion {
    pub path: String,
    pub(super) id: Oid,
    pub(super) mode: u32,
}

impl FileVersion {
    pub(super) fn new(path: String, entry: &TreeEntry<'_>) -> Self {
        Self { path, id: entry.id(), mode: entry.filemode().cast_unsigned() }
    }

    pub fn kind(&self) -> FileKind {
        FileKind::of(self.mode)
    }

    /// Its object's id. A submodule's is that of its commit.
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Its mode and its object's id, such as `100644 e69de29…`.
    pub fn entry(&self) -> String {
        format!("{:o} {}", self.mode, self.id)
    }
}

/// An open repository, for many reads. No attribute or setting affects what it finds, so a change can't hide itself.
pub struct ObjectReader(pub(super) Lent<Repository>);

impl ObjectReader {
    pub fn open(repo: &Repo) -> Result<Self> {
        let open = || {
            let objects = repo.open_objects()?;
            objects.set_config(&git2::Config::new()?)?;
            Ok(objects)
        };
        repo.recent_readers.get(open).map(Self)
    }

    /// The repository that is checked out in exactly this folder, and its git directory.
    pub fn open_at(folder: &Path) -> Option<(Self, PathBuf)> {
        super::configure_libgit2();
        let objects = Repository::open(folder).ok()?;
        let git_dir = objects.commondir().to_owned();
        Some((Self(objects.into()), git_dir))
    }

    /// All the entries of the `wanted` kinds, at any depth.
    pub fn entries(&self, commit: &Commit, wanted: impl Fn(FileKind) -> bool) -> Result<Vec<FileVersion>> {
        self.walk(commit, &[], |_, kind| wanted(kind))
    }

    /// The files with one of these names, at any depth, but in no folder whose name is skipped.
    pub fn files_named(&self, commit: &Commit, names: &[&str], skipped: &[&str]) -> Result<Vec<FileVersion>> {
        self.walk(commit, skipped, |name, kind| kind.is_blob() && names.contains(&name))
    }

    /// In the order of their paths. git2's own walk fails on a folder whose name is not UTF-8.
    fn walk(
        &self,
        commit: &Commit,
        skipped: &[&str],
        wanted: impl Fn(&str, FileKind) -> bool,
    ) -> Result<Vec<FileVersion>> {
        let (mut found, mut folders) = (Vec::new(), vec![(String::new(), find_tree(&self.0, commit)?.id())]);
        while let Some((folder, id)) = folders.pop() {
            for entry in &self.0.find_tree(id)? {
                let (name, kind) =
                    (String::from_utf8_lossy(entry.name_bytes()), FileKind::of(entry.filemode().cast_unsigned()));
                if kind == FileKind::Folder && !skipped.contains(&&*name) {
                    folders.push((format!("{folder}{name}/"), entry.id()));
                }
                found.extend(wanted(&name, kind).then(|| FileVersion::new(format!("{folder}{name}"), &entry)));
            }
        }
        found.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(found)
    }

    /// What is directly in a folder, with paths from there. The top folder is `""`.
    pub fn children(&self, commit: &Commit, folder: &str) -> Result<Vec<FileVersion>> {
        let tree = match folder {
            "" => find_tree(&self.0, commit)?,
            _ => self.0.find_tree(self.entry(commit, folder)?.id)?,
        };
        Ok(tree
            .iter()
            .map(|entry| FileVersion::new(String::from_utf8_lossy(entry.name_bytes()).into(), &entry))
            .collect())
    }

    /// Whatever is at the path. It is an error if nothing is.
    pub fn entry(&self, commit: &Commit, path: &str) -> Result<FileVersion> {
        Ok(FileVersion::new(path.to_owned(), &find_tree(&self.0, commit)?.get_path(path.as_ref())?))
    }

    /// `None` for a folder, and for a path that is not there or that git can't hold, such as an absolute one.
    pub fn version(&self, commit: &Commit, path: &str) -> Result<Option<FileVersion>> {
        let entry = find_tree(&self.0, commit)?.get_path(path.as_ref()).ok();
        Ok(entry.map(|entry| FileVersion::new(path.to_owned(), &entry)).filter(|file| file.kind() != FileKind::Folder))
    }

    /// In bytes, without loading the file. A submodule has none.
    pub fn size(&self, version: Option<&FileVersion>) -> Result<usize> {
        version.filter(|file| file.kind().is_blob()).map_or(Ok(0), |file| Ok(self.0.odb()?.read_header(file.id)?.0))
    }

    /// A file that is not there is empty, and a submodule is the line that names its commit.
    pub fn bytes(&self, version: Option<&FileVersion>) -> Result<Vec<u8>> {
        Ok(match version {
            None => Vec::new(),
            Some(file) if file.kind() == FileKind::Submodule => format!("Subproject commit {}\n", file.id).into_bytes(),
            Some(file) => self.0.find_blob(file.id)?.content().to_vec(),
        })
    }
}

impl Repo {
    /// A file's bytes at a commit. A symbolic link gives its target's name, and is not followed.
    pub fn file_at(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        let objects = self.objects()?;
        let entry = optional(find_tree(&objects, commit)?.get_path(Path::new(path)))?;
        let Some(entry) = entry.filter(|entry| entry.kind() == Some(git2::ObjectType::Blob)) else { return Ok(None) };
        Ok(Some(objects.find_blob(entry.id())?.content().to_vec()))
    }

    /// The object of each file and folder of a commit, by its path.
    pub fn entries_at(&self, commit: &Commit) -> Result<BTreeMap<String, String>> {
        let entries = ObjectReader::open(self)?.entries(commit, |_| true)?;
        Ok(entries.into_iter().map(|entry| (entry.path, entry.id.to_string())).collect())
    }
}
