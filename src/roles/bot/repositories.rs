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
use crate::roles::RepoContext;
use crate::workflow::RepoName;

/// Each is opened once, so that its connections, its cache and its rate limit are shared.
#[derive(Default)]
pub struct BotRepos(Mutex<HashMap<RepoName, BotRepo>>);

#[derive(Clone)]
pub(super) struct BotRepo {
    pub repo: Repo,
    pub forge: Arc<dyn Forge>,
}

impl BotRepos {
    /// `None` on the local forge.
    pub fn origin(context: &RepoContext) -> Option<RepoName> {
        let hosted = forge::origin_repo(&context.repo, &context.config).ok()??;
        Some(RepoName::new(hosted.host, &hosted.repository))
    }

    /// What the user has set for this repository alone does not hold for the others that the bot reviews from here.
    pub(super) fn config<'a>(context: &'a RepoContext, repository: &RepoName) -> &'a UserConfig {
        if Self::origin(context).as_ref() == Some(repository) { &context.config } else { context.config.general() }
    }

    /// Finds a wrong name or a missing token, with no network call.
    pub async fn check(&self, context: &RepoContext, repository: &RepoName) -> Result<()> {
        self.get(context, repository).await.map(drop)
    }

    pub(super) async fn get(&self, context: &RepoContext, repository: &RepoName) -> Result<BotRepo> {
        let mut opened = self.0.lock().await;
        if let Some(hosted) = opened.get(repository) {
            return Ok(hosted.clone());
        }
        let hosted = if Self::origin(context).as_ref() == Some(repository) {
            BotRepo { repo: context.repo.clone(), forge: context.forge().await?.clone() }
        } else {
            let repo = Repo::create(&clone_of(&context.folders, repository))?;
            BotRepo { forge: forge::open_named(&repo, &context.config, &repository.host, &repository.name)?, repo }
        };
        Ok(opened.entry(repository.clone()).or_insert(hosted).clone())
    }
}

/// The repositories that the settings list, and how often each is polled.
pub fn watched(config: &UserConfig) -> impl Iterator<Item = (RepoName, Duration)> {
    config.forges.iter().flat_map(|(host, forge)| {
        forge.review_repos.iter().map(move |name| (RepoName::new(host, name), forge.poll.duration()))
    })
}

/// Where the commits of repositories other than `origin` are kept.
pub fn clones(folders: &Folders) -> PathBuf {
    folders.cache.join("pulls")
}

pub fn clone_of(folders: &Folders, RepoName { host, name }: &RepoName) -> PathBuf {
    clones(folders).join(format!("{host}/{name}").replace(['/', ':'], "+"))
}
