//! What a worker keeps of a repository between leases: its objects, and what `setup` left on its base.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::RwLock;

use crate::error::Result;
use crate::git::{Input, PackCheck, Repo};
use crate::sandbox::folders::{self, Layout};
use crate::sandbox::remote::protocol::{Delivery, MirrorId};
use crate::sandbox::remote::store::{Digest, StoreFolder};
use crate::sync::locked;
use crate::workflow::Commit;

const DAY: Duration = Duration::from_secs(24 * 3600);
const DAYS_KEPT: u32 = 30;
/// Written at each lease.
const USED: &str = "used";
const REPOSITORY: &str = "repository";

pub struct Mirrors {
    layout: Layout,
    in_use: Mutex<BTreeMap<PathBuf, Weak<Mirror>>>,
}

pub struct Mirror {
    folder: PathBuf,
    pub base_lock: Arc<RwLock<()>>,
    /// Held while objects and refs are added, or listed.
    changing: tokio::sync::Mutex<()>,
}

impl Mirrors {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: Layout::at(layout.root.clone()), in_use: Mutex::default() }
    }

    pub fn of(&self, repository: &Digest) -> Result<Arc<Mirror>> {
        let (folder, mut in_use) = (self.folder().join(repository.short()), locked(&self.in_use));
        folders::save(&folder.join(USED), "\n")?;
        let mirror = in_use.get(&folder).and_then(Weak::upgrade).unwrap_or_else(|| Mirror::at(folder.clone()).into());
        in_use.insert(folder, Arc::downgrade(&mirror));
        Ok(mirror)
    }

    /// Each day, it removes the mirrors that nobody has used for a month, and has git tidy the others.
    pub async fn keep_tidy(&self) -> Infallible {
        loop {
            let mut kept = Vec::new();
            for folder in fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path()) {
                // The next round tries again.
                if is_unused(&folder) { drop(self.layout.discard(&[folder]).await) } else { kept.push(folder) }
            }
            tokio::time::sleep(DAY).await;
            for repo in kept.into_iter().flat_map(|folder| Mirror::at(folder).repo()) {
                // It spares the objects of the last two weeks, and so those of each lease.
                let _ = repo.git("gc").args(["--quiet", "--prune=2.weeks.ago"]).finish().await;
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.layout.root.join("mirrors")
    }
}

fn is_unused(folder: &Path) -> bool {
    let used = fs::metadata(folder.join(USED)).and_then(|facts| facts.modified());
    used.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY * DAYS_KEPT))
}

impl Mirror {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, base_lock: Arc::default(), changing: <_>::default() }
    }

    pub fn base_folder(&self) -> PathBuf {
        self.folder.join("base")
    }

    /// It is there from the first survey on.
    pub fn repo(&self) -> Result<Repo> {
        Repo::at(&self.folder.join(REPOSITORY))
    }

    /// A mirror that is cut off elsewhere than the user's clone counts as empty.
    pub async fn survey(&self, id: &MirrorId) -> Result<BTreeMap<String, Commit>> {
        let _alone = self.changing.lock().await;
        let repo = self.open(id)?;
        if repo.shallow_commits() == id.shallow { repo.mirrored_refs() } else { Ok(BTreeMap::new()) }
    }

    /// The refs come last, so that they never claim what a crash has kept from arriving.
    pub async fn receive(
        &self,
        id: &MirrorId,
        delivery: Delivery,
        history: &StoreFolder,
        own: &StoreFolder,
    ) -> Result<BTreeSet<Digest>> {
        let _alone = self.changing.lock().await;
        let repo = self.open(id)?;
        // Leases that begin together are each told of the history, and the first brings it.
        let is_there = repo.shallow_commits() == id.shallow && delivery.refs == Some(repo.mirrored_refs()?);
        if let Some(digest) = delivery.history.filter(|_| !is_there) {
            read_pack(&repo, Input::File(history.get_file(&digest).await?)).await?;
        }
        for pack in delivery.packs {
            read_pack(&repo, pack.open(own).await?).await?;
        }
        if let Some(refs) = &delivery.refs {
            if repo.shallow_commits() != id.shallow {
                repo.mirror_refs(&BTreeMap::new())?;
                let list = repo.common_dir().join("shallow");
                if id.shallow.is_empty() { folders::remove(&list)? } else { folders::save(&list, &id.shallow)? }
            }
            repo.mirror_refs(refs)?;
        }
        let mut lacking = BTreeSet::new();
        for commit in &delivery.commits {
            let hashes = repo.new_lfs_hashes(&repo.empty_root()?, commit)?;
            lacking.extend(hashes.iter().filter(|hash| !repo.lfs_file(hash).exists()).flat_map(|hash| hash.parse()));
        }
        Ok(lacking)
    }

    pub async fn receive_lfs(&self, id: &MirrorId, files: &[Digest], history: &StoreFolder) -> Result<()> {
        let repo = self.open(id)?;
        for digest in files {
            repo.add_lfs_file(digest.as_str(), history.get_file(digest).await?)?;
        }
        Ok(())
    }

    /// A submodule's lies where the user's own does, which is where a sandbox is filled from.
    fn open(&self, id: &MirrorId) -> Result<Repo> {
        let path = self.folder.join(REPOSITORY).join(id.submodule.as_ref().map_or("", |path| &path.0));
        Repo::at(&path).or_else(|_| Repo::create_for(&path, &id.base))
    }
}

async fn read_pack(repo: &Repo, pack: Input) -> Result<()> {
    let read = repo.read_pack(pack, PackCheck::None).await?;
    if read.status == Some(0) { Ok(()) } else { Err(read.error("index-pack")) }
}
