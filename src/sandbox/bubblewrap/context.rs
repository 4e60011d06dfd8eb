//! What all the workspaces of one repository share.

use std::sync::Arc;

use tokio::sync::{OnceCell, RwLock};

use super::host_view::{HostView, Machine};
use super::self_test::self_test;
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
    pub tested_view: OnceCell<Arc<HostView>>,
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

    /// No sandbox starts without the view, and there is none until the self-test has passed.
    pub async fn view(&self) -> Result<&Arc<HostView>> {
        let test = async {
            let view = HostView::new(&self.machine, Some(&self.repo), &self.folders, self.settings.clone())?.into();
            self_test(&view, &self.layout).await.map(|()| view)
        };
        self.tested_view.get_or_try_init(|| test).await
    }
}
