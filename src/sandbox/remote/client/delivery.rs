//! Commits on their way to a worker's mirror, and back. Only what the other side lacks travels.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::outgoing::refuse_added_keys;
use crate::config::sandbox::RepoFile;
use crate::error::{Result, SandboxError, WorkerError};
use crate::git::{PackCheck, Repo};
use crate::sandbox::folders;
use crate::sandbox::remote::payload::Pack;
use crate::sandbox::remote::protocol::{BASE_REF, Delivery, MirrorId, PackedCommit, Request};
use crate::sandbox::remote::store::Digest;
use crate::sandbox::submodules::{self, Submodule, SubmoduleSource};
use crate::workflow::Commit;

type Refs = BTreeMap<String, Commit>;

/// What a mirror has.
#[derive(Clone, Default)]
pub struct Held {
    /// Commits and tags, with their history.
    ids: BTreeSet<Commit>,
    /// The commits of which it has every file too, which in a partial clone is not all of them.
    whole: BTreeSet<Commit>,
    /// Those that this lease has sent, with their LFS files and submodules.
    sent: BTreeSet<Commit>,
}

/// The pack that every new worker starts from, so that the history leaves this machine once.
#[derive(Serialize, Deserialize)]
struct History {
    pack: Digest,
    refs: Refs,
    shallow: String,
}

impl Lease {
    /// Gives the worker the base, and the commit that it is to check out, with their submodules.
    pub async fn deliver(&self, base: &Commit, files: &Commit, head: &Commit) -> Result<()> {
        let (repo, mut held) = (&self.channel.link.here().repo, self.held.lock().await);
        let is_new = |commit: &Commit| held.get(&None).is_none_or(|held| !held.sent.contains(commit));
        let new =
            Vec::from_iter(BTreeSet::from([base, files, head]).into_iter().filter(|commit| is_new(commit)).cloned());
        let mut within = Vec::new();
        for commit in &new {
            repo.fetch_files(commit).await?;
            refuse_added_keys(repo, self.channel.link.here().keys.held().await, base, commit)?;
            for Submodule { path, commit: pinned, source } in submodules::list(repo, commit)? {
                match (source, RepoFile::try_from(path.clone())) {
                    (SubmoduleSource::GitDir(git_dir), Ok(path)) => {
                        within.push((Repo::discover(&git_dir)?, path, pinned))
                    }
                    // The worker would take it for one that the user has not checked out.
                    (SubmoduleSource::LacksCommit, _) if commit == files => {
                        return Err(SandboxError::SubmoduleLacksCommit { path, commit: pinned.to_string() }.into());
                    }
                    _ => {}
                }
            }
        }
        for (repo, path, pinned) in within {
            repo.fetch_files(&pinned).await?;
            self.send(&repo, Some(path), &pinned, vec![pinned.clone()], &mut held).await?;
        }
        self.send(repo, None, base, new, &mut held).await
    }

    /// Brings in what the worker has made, checked as a local sandbox's packs are.
    pub async fn import(&self, PackedCommit { commit, pack, lfs_files }: PackedCommit) -> Result<Commit> {
        let (repo, store) = (&self.channel.link.here().repo, &self.channel.store);
        if let Some(pack) = pack {
            let checked = repo.read_pack(pack.open(store).await?, PackCheck::Strict).await?;
            if checked.status != Some(0) {
                let (worker, inner) = (self.channel.worker.clone(), checked.error("index-pack").cause);
                return Err(WorkerError::BadWork { worker, inner }.into());
            }
        }
        for digest in lfs_files.iter().filter(|digest| !repo.lfs_file(digest.as_str()).exists()) {
            repo.add_lfs_file(digest.as_str(), store.get_file(digest).await?)?;
        }
        Ok(commit)
    }

    /// The worker made it, so its files need not be sent back.
    pub async fn note_held(&self, checkpoint: &Commit) {
        self.held.lock().await.get_mut(&None).map(|held| held.whole.insert(checkpoint.clone()));
    }

    async fn send(
        &self,
        repo: &Repo,
        submodule: Option<RepoFile>,
        base: &Commit,
        mut commits: Vec<Commit>,
        all_held: &mut BTreeMap<Option<RepoFile>, Held>,
    ) -> Result<()> {
        let mirror = MirrorId { submodule, base: base.clone(), shallow: repo.shallow_commits() };
        let mut delivery = Delivery { history: None, packs: Vec::new(), refs: None, commits: Vec::new() };
        let mut held = match all_held.get(&mirror.submodule) {
            Some(held) => held.clone(),
            None => self.survey(repo, &mirror, &mut delivery).await?,
        };
        commits.retain(|commit| !held.sent.contains(commit));
        if commits.is_empty() {
            return Ok(());
        }
        let (store, files) = (&self.channel.store, repo.trees_of(&held.whole)?);
        let wanted = commits.iter().chain(delivery.refs.iter().flat_map(Refs::values));
        let wanted = Vec::from_iter(wanted.filter(|id| !held.ids.contains(id)).cloned());
        if !wanted.is_empty() {
            let known = Vec::from_iter(held.ids.iter().chain(&files).cloned());
            delivery.packs.push(Pack::write(repo, &wanted, &known, store).await?);
        }
        if repo.is_partial_clone()? {
            delivery.packs.push(Pack::write(repo, &repo.trees_of(&commits)?, &files, store).await?);
        }
        if mirror.submodule.is_none() && repo.common_dir().join("lfs").exists() {
            delivery.commits.clone_from(&commits);
        }
        if delivery.history.is_some()
            || delivery.refs.is_some()
            || !delivery.packs.is_empty()
            || !delivery.commits.is_empty()
        {
            let lacking = self.channel.call(Request::Receive { mirror: mirror.clone(), delivery }).await?;
            self.send_lfs_files(repo, &mirror, lacking).await?;
        }
        held.ids.extend(wanted);
        held.whole.extend(commits.iter().cloned());
        held.sent.extend(commits);
        all_held.insert(mirror.submodule, held);
        Ok(())
    }

    /// Asks what the mirror has. The delivery gets the refs, and the history if the mirror has none of it.
    async fn survey(&self, repo: &Repo, mirror: &MirrorId, delivery: &mut Delivery) -> Result<Held> {
        let mut theirs: Refs = self.channel.call(Request::Survey { mirror: mirror.clone() }).await?;
        // Builds take their version from the tags.
        let tags = if mirror.submodule.is_none() { repo.tags()? } else { BTreeMap::new() };
        let mut refs: Refs = tags.into_iter().map(|(name, id)| Ok((name, id.parse()?))).collect::<Result<_>>()?;
        refs.insert(BASE_REF.into(), mirror.base.clone());
        let is_current = theirs == refs;
        if repo.present(theirs.values())?.is_empty() {
            let history = self.history(repo, mirror, &refs).await?;
            (delivery.history, theirs) = (Some(history.pack), history.refs);
        }
        delivery.refs = (!is_current).then_some(refs);
        let (ids, whole) = (repo.present(theirs.values())?, repo.present(theirs.get(BASE_REF))?);
        Ok(Held { ids: ids.into_iter().collect(), whole: whole.into_iter().collect(), sent: BTreeSet::new() })
    }

    async fn history(&self, repo: &Repo, mirror: &MirrorId, refs: &Refs) -> Result<History> {
        let link = &self.channel.link;
        let name = Digest::of(mirror.submodule.as_ref().map_or("", |path| &path.0));
        let (record, _alone) =
            (link.here().layout.root.join("histories").join(name.short()), link.packing.lock().await);
        if let Some(known) = folders::load_json::<History>(&record).filter(|known| known.shallow == mirror.shallow)
            && !repo.present(known.refs.values())?.is_empty()
            && self.history.has(&known.pack).await?
        {
            return Ok(known);
        }
        let file = self.history.new_file()?;
        repo.write_pack(&Vec::from_iter(refs.values().cloned()), &[], &file).await?;
        let history =
            History { pack: self.history.put_file(&file).await?, refs: refs.clone(), shallow: mirror.shallow.clone() };
        folders::save_json(&record, &history).map(|()| history)
    }

    /// One that the user has not fetched stays a pointer.
    async fn send_lfs_files(&self, repo: &Repo, mirror: &MirrorId, lacking: Vec<Digest>) -> Result<()> {
        let mut files = Vec::new();
        for digest in lacking {
            if let Ok(file) = File::open(repo.lfs_file(digest.as_str())) {
                files.push(self.history.put_file(&file).await?);
            }
        }
        if files.is_empty() {
            Ok(())
        } else {
            self.channel.call(Request::ReceiveLfs { mirror: mirror.clone(), files }).await
        }
    }
}
