//! The sandboxes' folders. An agent writes in some of them, so nothing here follows a link.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::Folders;
use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::workflow::TaskId;

/// Every workspace is at the same paths in its sandbox, so that builds stay valid when they are copied elsewhere.
pub mod paths {
    pub const WORK: &str = crate::files::ROOT;
    pub const HOME: &str = "/sandbox/home";
    pub const GIT: &str = "/sandbox/git";
    /// Read-only: the files that came with the task, each under its name.
    pub const ATTACHMENTS: &str = crate::attachments::FOLDER;
    /// Only where an agent on a subscription runs.
    pub const LOGIN: &str = "/sandbox/login";
    pub const PROGRAM: &str = "/sandbox/rolegate";
    /// Read-only: what the engine hands in, and the sockets that lead out.
    pub const INPUTS: &str = "/sandbox/given";

    /// Services are numbered from 1.
    pub fn service_log(number: usize) -> String {
        format!("/tmp/service-{number}.log")
    }
}

/// What `setup` left on the base. Without it, the next task only starts cold.
pub fn warm_folder(repo: &Repo, folders: &Folders) -> PathBuf {
    Layout::of(repo, folders).base
}

/// The folder of one repository, of the external agents, or of a worker's lease, under the user's state directory.
pub struct Layout {
    pub root: PathBuf,
    /// What `setup` left on the base.
    pub base: PathBuf,
}

impl Layout {
    pub fn of(repo: &Repo, folders: &Folders) -> Self {
        Self::at(folders.state.join(repo.key()))
    }

    pub fn at(root: PathBuf) -> Self {
        Self { base: root.join("base"), root }
    }

    /// All that belongs to a task, except its worktree.
    pub fn task(&self, task: TaskId) -> PathBuf {
        self.root.join("tasks").join(task.to_string())
    }

    pub fn writable(&self, task: TaskId) -> Writable {
        Writable { work: self.root.join("worktrees").join(task.to_string()), ..Writable::under(&self.task(task)) }
    }

    pub fn scratch(&self) -> Result<ScratchFolder> {
        let parent = self.root.join("scratch");
        // The shared lock keeps a sweep from taking the new folder before it has its own lock.
        let _no_sweep = make_locked(&parent, File::lock_shared)?;
        let path = parent.join(format!("{:016x}", rand::random::<u64>()));
        Ok(ScratchFolder { _lock: make_locked(&path, File::lock)?, path, goes_in_background: false })
    }

    /// Removes the scratch folders of processes that have died.
    pub fn sweep(&self) -> Result<()> {
        let parent = self.root.join("scratch");
        let _alone = make_locked(&parent, File::lock)?;
        for entry in fs::read_dir(&parent).on("read", &parent)?.flatten() {
            if File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                // The next sweep tries again.
                let _ = remove(&entry.path());
            }
        }
        Ok(())
    }

    /// Removes folders so that each is either whole or gone, whenever a crash comes.
    pub async fn discard(&self, folders: &[PathBuf]) -> Result<()> {
        let bin = self.scratch()?;
        for (number, folder) in folders.iter().enumerate() {
            restore_access(folder);
            match fs::rename(folder, bin.path.join(number.to_string())) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                moved => moved.on("remove", folder)?,
            }
        }
        tokio::task::spawn_blocking(move || drop(bin)).await.map_err(Error::bug)
    }
}

/// A folder that goes when it is dropped, or at the next sweep after a crash.
pub struct ScratchFolder {
    pub path: PathBuf,
    /// For one that a user would wait for. What the process's end cuts short, the next sweep finishes.
    pub goes_in_background: bool,
    _lock: File,
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let path = self.path.clone();
        let removal = move || drop(remove(&path));
        if self.goes_in_background { drop(std::thread::Builder::new().spawn(removal)) } else { removal() }
    }
}

/// The three folders that an agent can write.
pub struct Writable {
    pub work: PathBuf,
    pub home: PathBuf,
    pub git: PathBuf,
}

impl Writable {
    pub fn under(folder: &Path) -> Self {
        Self { work: folder.join("work"), home: folder.join("home"), git: folder.join("git") }
    }

    pub fn restore_access(&self) {
        [&self.work, &self.home, &self.git].into_iter().for_each(|folder| restore_access(folder));
    }
}

pub fn make(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).on("make", folder)
}

/// Never give it a path in a folder that an agent has had.
pub fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), make)?;
    fs::write(path, content).on("write", path)
}

pub fn save_json(path: &Path, value: &impl Serialize) -> Result<()> {
    save(path, serde_json::to_vec(value).map_err(Error::bug)?)
}

/// `None` if the file is missing, or a crash cut it short.
pub fn load_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(facts) if facts.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| make_writable(path).and(fs::remove_dir_all(path)))
        }
        _ => fs::remove_file(path),
    };
    removed.on("remove", path)
}

/// Moves a file or folder to a free place below `root`, making the folders on the way. It passes through no link.
pub fn move_below(from: &Path, root: &Path, to: &Path) -> io::Result<()> {
    let (flags, mode) = (OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::from(0o755));
    let mut folder = rustix::fs::open(root, flags, Mode::empty())?;
    for name in to.parent().into_iter().flatten() {
        // If it is there already, or can't be made, the next call tells.
        let _ = rustix::fs::mkdirat(&folder, name, mode);
        folder = rustix::fs::openat(&folder, name, flags, Mode::empty())?;
    }
    Ok(rustix::fs::renameat(rustix::fs::CWD, from, folder, to.file_name().ok_or(ErrorKind::InvalidInput)?)?)
}

/// Undoes an agent's `chmod` of a folder that was mounted for it, and so can't be a link.
fn restore_access(folder: &Path) {
    if fs::metadata(folder).is_ok_and(|facts| facts.mode() & 0o700 != 0o700) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    }
}

/// Whether nothing in a folder has changed since a time, its `.git` aside. The kernel sets these times, not an agent.
pub fn is_older(folder: &Path, time: SystemTime) -> bool {
    let Ok(time) = time.duration_since(UNIX_EPOCH) else { return false };
    let time = (time.as_secs().cast_signed(), i64::from(time.subsec_nanos()));
    let is_old = |facts: &fs::Metadata| (facts.ctime(), facts.ctime_nsec()) < time;
    let walk = || {
        let mut open = vec![folder.to_owned()];
        while let Some(next) = open.pop() {
            for entry in fs::read_dir(&next)? {
                let (entry, facts) = entry.and_then(|entry| entry.metadata().map(|facts| (entry, facts)))?;
                if is_old(&facts) {
                    open.extend(facts.is_dir().then(|| entry.path()));
                } else if entry.path() != folder.join(".git") {
                    return Ok(false);
                }
            }
        }
        fs::metadata(folder).map(|facts| is_old(&facts))
    };
    walk().unwrap_or(false)
}

/// Go makes the folders of its module cache read-only.
fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    let entries = fs::read_dir(folder)?.flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .try_for_each(|entry| make_writable(&entry.path()))
}

fn make_locked(folder: &Path, lock: fn(&File) -> io::Result<()>) -> Result<File> {
    make(folder)?;
    File::open(folder).and_then(|file| lock(&file).map(|()| file)).on("make", folder)
}
