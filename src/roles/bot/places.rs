//! Where each watched repository's forge is, and where its commits are fetched to.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Mutex;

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
            let key = format!("{}/{}", repository.host, repository.name).replace(['/', ':'], "+");
            let repo = Repo::create(&workshop.folders.cache.join("pulls").join(key))?;
            Place { forge: forge::open_named(&repo, &workshop.config, &repository.host, &repository.name)?, repo }
        };
        Ok(opened.entry(repository.clone()).or_insert(place).clone())
    }
}
