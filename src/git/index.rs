//! Index files, and the lists of paths that git's index commands read and print.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::Repo;
use super::objects::FileKind;
use super::read::{find_tree, object_format};
use crate::error::{IoContext, Result};
use crate::workflow::Commit;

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

/// git dates files by the second, so until an index is written in a later one, every command reads each file from the
/// index's own second again. This dates those files just before it. Nothing may have changed them since the checkout.
pub fn backdate_checkout(files: &Path, git_dir: &Path, commit: &Commit) -> Result<()> {
    super::configure_libgit2();
    let index = git_dir.join("index");
    let second = index.metadata().on("read", &index)?.mtime();
    let earlier = Timespec { tv_sec: second - 1, tv_nsec: 999_999_999 };
    let times = Timestamps { last_access: earlier, last_modification: earlier };
    let time = |seconds: i64, nanoseconds: i64| git2::IndexTime::new(seconds as i32, nanoseconds as u32);
    let mut index = git2::Index::open_ext(&index, object_format(commit))?;
    let is_recent = |entry: &git2::IndexEntry| i64::from(entry.mtime.seconds()) >= second;
    for entry in Vec::from_iter(index.iter().filter(|entry| is_recent(entry) && FileKind::of(entry.mode).is_blob())) {
        let path = files.join(OsStr::from_bytes(&entry.path));
        let dated = rustix::fs::utimensat(CWD, &path, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(io::Error::from);
        let facts = dated.and_then(|()| path.symlink_metadata()).on("write", &path)?;
        let (mtime, ctime) = (time(facts.mtime(), facts.mtime_nsec()), time(facts.ctime(), facts.ctime_nsec()));
        index.add(&git2::IndexEntry { mtime, ctime, ..entry })?;
    }
    // This keeps the times, and puts back the folders' ids, without which a commit writes every folder anew.
    index.read_tree(&find_tree(&git2::Repository::open_bare(git_dir)?, commit)?)?;
    Ok(index.write()?)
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
