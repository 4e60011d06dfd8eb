//! The user's repository: git2 for reads, and the git CLI for writes and transport. No git2 type leaves this module.

pub mod change;
pub mod checkout;
mod checkpoint;
mod command;
mod history;
mod identity;
mod in_sandbox;
mod index;
mod large;
pub mod lfs;
mod log;
mod objects;
mod pack;
mod read;
mod recent;
pub mod remote;
mod settings;
mod write;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

pub use checkpoint::{Checkpoint, Tip};
pub use command::{GitCommand, GitOutput, Input};
pub use history::CommitInfo;
pub use in_sandbox::{backdate_checkout, holds_back_work, remove_locks};
pub use large::STREAMING_SETTINGS;
pub use log::{BlamedLine, Branch, LogQuery};
pub use objects::FileKind;
pub use pack::PackCheck;
pub use read::is_branch_name;
use recent::{Lent, Recent};
pub use settings::pager;
pub use write::{MergedTree, Tree};

use crate::error::{Error, GitError, Result};
use crate::workflow::Commit;

/// libgit2 sees new refs and objects by itself, but never notices that one was pruned. Settings change at any time.
const KEPT: Duration = Duration::from_millis(100);
/// A commit's ancestors never change, and each task in a queue of merges asks about the same ones.
const KEPT_FOR_ANCESTRY: Duration = Duration::from_secs(10);

/// Cheap to clone, and safe to share between threads.
#[derive(Clone, Debug)]
pub struct Repo {
    root: PathBuf,
    common_dir: PathBuf,
    child_lock: Option<Arc<File>>,
    recent_handles: Recent<git2::Repository>,
    /// An `ObjectReader` has none of the user's settings, so its handles are kept apart.
    recent_readers: Recent<git2::Repository>,
    recent_ancestry: Recent<git2::Repository>,
    recent_settings: Recent<Vec<(String, String)>>,
}

impl Repo {
    /// The repository around a directory.
    pub fn discover(from: &Path) -> Result<Self> {
        // `discover` would lose the checkout of a separate git directory.
        Self::open(from, git2::RepositoryOpenFlags::CROSS_FS)
    }

    /// The one in exactly this folder, and none around it.
    pub fn at(folder: &Path) -> Result<Self> {
        Self::open(folder, git2::RepositoryOpenFlags::NO_SEARCH)
    }

    fn open(from: &Path, flags: git2::RepositoryOpenFlags) -> Result<Self> {
        configure_libgit2();
        let found = git2::Repository::open_ext(from, flags, None::<&Path>);
        let found = found.map_err(|error| match error.code() {
            git2::ErrorCode::NotFound => GitError::NotARepository { path: from.display().to_string() }.into(),
            _ => Error::from(error),
        })?;
        let root = found.workdir().ok_or(GitError::BareRepository)?;
        // Collecting the components drops libgit2's trailing slash.
        Ok(Self {
            root: root.components().collect(),
            common_dir: found.commondir().components().collect(),
            child_lock: None,
            recent_handles: Recent::default(),
            recent_readers: Recent::default(),
            recent_ancestry: Recent::default(),
            recent_settings: Recent::default(),
        })
    }

    /// A repository of rolegate's own, made if it is not there yet.
    pub fn create(path: &Path) -> Result<Self> {
        Self::init(path, &mut git2::RepositoryInitOptions::new())
    }

    /// The same, for objects whose ids are of this one's kind.
    pub fn create_for(path: &Path, commit: &Commit) -> Result<Self> {
        Self::init(path, git2::RepositoryInitOptions::new().object_format(read::object_format(commit)))
    }

    fn init(path: &Path, options: &mut git2::RepositoryInitOptions) -> Result<Self> {
        git2::Repository::init_opts(path, options.initial_head("main")?.external_template(false))?;
        Self::discover(path)
    }

    /// Each git child holds this locked file open, so a new supervisor waits for those that a killed one left running.
    pub fn with_child_lock(self, lock: File) -> Self {
        Self { child_lock: Some(Arc::new(lock)), ..self }
    }

    /// Keeps its handles and settings for a moment.
    pub fn read_in_bursts(self) -> Self {
        // A fetch can move a shallow clone's limits, which libgit2 reads only once.
        let handles = |lifetime| Recent::keeping(lifetime, |handle: &git2::Repository| !handle.is_shallow());
        Self {
            recent_handles: handles(KEPT),
            recent_readers: handles(KEPT),
            recent_ancestry: handles(KEPT_FOR_ANCESTRY),
            recent_settings: Recent::keeping(KEPT, |_| true),
            ..self
        }
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Where rolegate keeps its records. No agent can see it.
    pub fn private_dir(&self) -> PathBuf {
        self.common_dir.join("rolegate")
    }

    /// For reads.
    fn objects(&self) -> Result<Lent<git2::Repository>> {
        self.recent_handles.get(|| self.open_objects())
    }

    /// Only for how commits are related.
    fn ancestry(&self) -> Result<Lent<git2::Repository>> {
        self.recent_ancestry.get(|| self.open_objects())
    }

    /// It has no index, since libgit2 can't read a split or sparse one.
    fn open_objects(&self) -> Result<git2::Repository> {
        let objects = git2::Repository::open(&self.root)?;
        objects.set_index(&mut git2::Index::new_ext(objects.object_format())?)?;
        Ok(objects)
    }
}

/// git hashes an object when it comes in, and not again at each read, where zlib's own sum finds damage.
#[expect(unsafe_code, reason = "libgit2's options are global")]
fn configure_libgit2() {
    static ONCE: Once = Once::new();
    // SAFETY: only the reading of an object looks at this option, and each way to open a repository passes here first.
    ONCE.call_once(|| unsafe { git2::opts::strict_hash_verification(false) });
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        GitError::Unreadable { said: error.message().to_owned() }.into()
    }
}
