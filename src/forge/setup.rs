//! Chooses the forge from the user's settings.

use std::sync::Arc;

use super::Forge;
use super::local::Local;
use crate::config::UserConfig;
use crate::error::Result;
use crate::git::Repo;

/// The forge of `origin`. It makes no network call.
pub async fn open(repo: &Repo, _config: &UserConfig) -> Result<Arc<dyn Forge>> {
    Ok(Arc::new(Local::new(repo)))
}
