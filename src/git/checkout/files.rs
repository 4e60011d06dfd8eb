//! The files under one folder, named by relative paths. No symbolic link is followed.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::digest;
use crate::error::{Error, GitError, IoContext, Result};
use crate::text;

/// A copy between file systems has this name until it is whole.
const PARTIAL_COPY: &str = ".rolegate-partial";

#[derive(Clone, Copy)]
pub struct Folder<'a>(pub &'a Path);

/// Differs once the file has been written to or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileStat {
    pub inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
}

impl Folder<'_> {
    /// The file or link that stands where one of the path's folders would.
    pub fn blocking_file(self, path: &Path) -> Option<&Path> {
        let mut folders = Vec::from_iter(folders_of(path)).into_iter().rev();
        folders.find(|folder| self.0.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()))
    }

    fn metadata(self, path: &Path) -> Option<Metadata> {
        self.0.join(path).symlink_metadata().ok().filter(|_| self.blocking_file(path).is_none())
    }

    /// `None` unless it is a file or a link.
    pub fn stat(self, path: &Path) -> Option<FileStat> {
        let found = self.metadata(path).filter(|found| !found.is_dir())?;
        Some(FileStat {
            inode: (found.dev(), found.ino()),
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
        })
    }

    pub fn has(self, path: &Path) -> bool {
        self.stat(path).is_some()
    }

    /// The files that would have to go before one could be put at the path.
    pub fn in_the_way(self, path: &Path) -> Result<Vec<PathBuf>> {
        let (mut found, mut pending) = (Vec::new(), vec![self.blocking_file(path).unwrap_or(path).to_owned()]);
        while let Some(path) = pending.pop() {
            match self.metadata(&path) {
                Some(facts) if facts.is_dir() => {
                    for entry in fs::read_dir(self.0.join(&path)).on("read", &path)? {
                        pending.push(path.join(entry.on("read", &path)?.file_name()));
                    }
                }
                Some(_) => found.push(path),
                None => {}
            }
        }
        Ok(found)
    }

    /// Moves a file to the same path under `other`, where [`Folder::in_the_way`] must find nothing.
    pub fn move_to(self, other: Folder<'_>, path: &Path) -> Result<()> {
        let target = other.0.join(path);
        if other.metadata(path).is_some() {
            remove_empty_tree(&target).on("remove", &target)?;
        }
        target.parent().map_or(Ok(()), fs::create_dir_all).on("create the folder of", &target)?;
        move_file(&self.0.join(path), &target)
    }

    pub fn remove(self, path: &Path) -> Result<()> {
        if self.has(path) { fs::remove_file(self.0.join(path)).on("remove", self.0.join(path)) } else { Ok(()) }
    }

    pub fn remove_partial_copy(self, path: &Path) -> Result<()> {
        self.remove(&path.with_file_name(PARTIAL_COPY))
    }

    /// Removes the path and the folders above it, as far as they are empty folders. Like git, it spares the current one.
    pub fn prune(self, path: &Path) {
        let current = std::env::current_dir().unwrap_or_default();
        for folder in [path].into_iter().chain(folders_of(path)) {
            if self.metadata(folder).is_some()
                && (self.0.join(folder) == current || fs::remove_dir(self.0.join(folder)).is_err())
            {
                return;
            }
        }
    }

    pub fn digest(self, path: &Path) -> Result<Option<String>> {
        let file = self.0.join(path);
        let digest = match self.metadata(path) {
            Some(found) if found.is_symlink() => file.read_link().map(|to| digest::of(to.as_os_str().as_bytes())),
            Some(found) if found.is_file() => File::open(&file).and_then(|opened| digest::of_file(&opened)),
            _ => return Ok(None),
        };
        digest.on("read", &file).map(Some)
    }
}

pub fn would_overwrite<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Error {
    let names = Vec::from_iter(paths.into_iter().map(|path| path.as_ref().display().to_string())).join(", ");
    GitError::WouldOverwrite { paths: text::clip(&names, 2000).into() }.into()
}

/// From the innermost out.
fn folders_of(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
}

fn remove_empty_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_tree(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

/// The file appears whole or not at all, on another file system too.
pub fn move_file(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        renamed => return renamed.on(&format!("move {} to", from.display()), to),
    }
    let partial = to.with_file_name(PARTIAL_COPY);
    let copied = match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, &partial),
        Err(_) => fs::copy(from, &partial).map(drop),
    };
    copied.and_then(|()| fs::rename(&partial, to)).on("write", to)?;
    fs::remove_file(from).on("remove", from)
}
