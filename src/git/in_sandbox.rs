//! Work on a sandbox's own git directory. An agent may have put links there, so only the init process calls this.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::objects::FileKind;
use super::read::{find_tree, object_format};
use crate::error::{IoContext, Result};
use crate::workflow::Commit;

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

/// If one can't be removed, git says so when it needs it.
pub fn remove_locks(git_dir: &Path) {
    let (mut walk, objects) = (ignore::WalkBuilder::new(git_dir), git_dir.join("objects"));
    let entries = walk.standard_filters(false).filter_entry(move |entry| entry.path() != objects).build();
    for lock in entries.flatten().filter(|entry| entry.file_name().as_bytes().ends_with(b".lock")) {
        let _ = fs::remove_file(lock.path());
    }
}

/// Whether a command that has stopped half way still holds commits or a stash that the files lack.
pub fn holds_back_work(git_dir: &Path) -> bool {
    ["rebase-merge", "rebase-apply", "sequencer", "MERGE_AUTOSTASH"].iter().any(|state| git_dir.join(state).exists())
}
