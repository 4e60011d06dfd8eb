//! What all the workspaces of one repository share.

use std::sync::Arc;

use tokio::sync::{OnceCell, RwLock};

use super::connection::Connection;
use super::host_view::{HostView, Machine};
use super::sandbox::Sandbox;
use super::self_test::{self_test, start_tested};
use crate::attachments::Attachments;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::keys::Keyring;
use crate::sandbox::WorkspaceSpec;
use crate::sandbox::folders::Layout;
use crate::sandbox::user_files::UserFiles;

pub struct SandboxContext {
    pub machine: Machine,
    pub repo: Repo,
    pub folders: Folders,
    pub settings: SandboxSettings,
    pub keys: Arc<Keyring>,
    pub layout: Layout,
    pub attachments: Attachments,
    pub view: OnceCell<Arc<HostView>>,
    /// Set once any sandbox has passed its test.
    pub has_passed: OnceCell<()>,
    /// Guards what `setup` left on the base.
    pub base_lock: Arc<RwLock<()>>,
}

impl SandboxContext {
    /// A worker's specs come with them, so it reads none of its own.
    pub fn user_files<'s>(&self, spec: &'s WorkspaceSpec) -> Result<&'s UserFiles> {
        if let Some(files) = spec.user_files.get() {
            return Ok(files);
        }
        let files = UserFiles::read(&self.repo, &self.folders.home, &self.settings.copy, &spec.base)?;
        Ok(spec.user_files.get_or_init(|| files))
    }

    /// The first call also removes what dead processes have left.
    pub async fn view(&self) -> Result<&Arc<HostView>> {
        let make = async || {
            let view = HostView::new(&self.machine, Some(&self.repo), &self.folders, self.settings.clone())?;
            self.layout.sweep().map(|()| view.into())
        };
        self.view.get_or_try_init(make).await
    }

    pub async fn self_test(&self) -> Result<()> {
        let view = self.view().await?;
        self.has_passed.get_or_try_init(|| self_test(view, &self.layout)).await.copied()
    }

    pub async fn start(&self, sandbox: &mut Sandbox) -> Result<Connection> {
        let connection = start_tested(sandbox, &self.layout, self.keys.held().await.clone()).await?;
        let _ = self.has_passed.set(());
        Ok(connection)
    }
}
