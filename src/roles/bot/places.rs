//! Where each watched repository's forge is, and where its commits are fetched to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use crate::config::{Folders, UserConfig};
use crate::error::Result;
use crate::forge::{self, Forge};
use crate::git::Repo;
use crate::roles::Workshop;
use crate::workflow::Hosted;

/// Each is opened once, so that its connections, its cache and its rate limit are shared.
#[derive(Default)]
pub struct Places(Mutex<HashMap<Hosted, Place>>);

#[derive(Clone)]
pub(super) struct Place {
    pub repo: Repo,
    pub forge: Arc<dyn Forge>,
}

impl Places {
    /// `None` on the local forge.
    pub fn origin(workshop: &Workshop) -> Option<Hosted> {
        let site = forge::origin_site(&workshop.repo, &workshop.config).ok()??;
        Some(Hosted::new(site.host, &site.repository))
    }

    /// Finds a wrong name or a missing token, with no network call.
    pub async fn check(&self, workshop: &Workshop, repository: &Hosted) -> Result<()> {
        self.get(workshop, repository).await.map(drop)
    }

    pub(super) async fn get(&self, workshop: &Workshop, repository: &Hosted) -> Result<Place> {
        let mut opened = self.0.lock().await;
        if let Some(place) = opened.get(repository) {
            return Ok(place.clone());
        }
        let place = if Self::origin(workshop).as_ref() == Some(repository) {
            Place { repo: workshop.repo.clone(), forge: workshop.forge().await?.clone() }
        } else {
            let repo = Repo::create(&clone_of(&workshop.folders, repository))?;
            Place { forge: forge::open_named(&repo, &workshop.config, &repository.host, &repository.name)?, repo }
        };
        Ok(opened.entry(repository.clone()).or_insert(place).clone())
    }
}

/// The repositories that the settings list, and how often each is polled.
pub fn watched(config: &UserConfig) -> impl Iterator<Item = (Hosted, Duration)> {
    config.forges.iter().flat_map(|(host, forge)| {
        forge.review_repos.iter().map(move |name| (Hosted::new(host, name), forge.poll.duration()))
    })
}

/// Where the commits of repositories other than `origin` are kept.
pub fn clones(folders: &Folders) -> PathBuf {
    folders.cache.join("pulls")
}

pub fn clone_of(folders: &Folders, Hosted { host, name }: &Hosted) -> PathBuf {
    clones(folders).join(format!("{host}/{name}").replace(['/', ':'], "+"))
}
