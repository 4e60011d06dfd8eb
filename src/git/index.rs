//! Index files, and the lists of paths that git's index commands read and print.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repo;
use super::objects::FileKind;
use super::read::find_tree;
use crate::error::{IoContext, Result};
use crate::workflow::Commit;

/// Has `update-index` note the times of the files that are unchanged, and pass over all others.
pub(super) const REFRESH: [&str; 4] = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];

impl Repo {
    /// Writes an index of a commit's files. Its submodules are marked as unchanged, so `git status` enters none.
    pub fn write_index(&self, commit: &Commit, path: &Path) -> Result<()> {
        let objects = self.objects()?;
        let mut index = git2::Index::open_ext(path, objects.object_format())?;
        index.read_tree(&find_tree(&objects, commit)?)?;
        for mut entry in Vec::from_iter(index.iter().filter(|entry| FileKind::of(entry.mode) == FileKind::Submodule)) {
            entry.flags |= git2::IndexEntryFlag::VALID.bits();
            index.add(&entry)?;
        }
        Ok(index.write()?)
    }
}

/// As git reads them with `-z`.
pub(super) fn path_list(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

pub(super) fn paths(list: &[u8]) -> Vec<PathBuf> {
    list.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| OsStr::from_bytes(name).into()).collect()
}

/// The copy keeps the time too: git compares it with each file's, to know which entries it may trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let written = match fs::metadata(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        facts => facts.and_then(|facts| facts.modified()).on("read", from)?,
    };
    fs::copy(from, to).on("copy", from)?;
    File::open(to).and_then(|copy| copy.set_modified(written)).on("write", to)
}
