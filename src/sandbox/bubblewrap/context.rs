//! What all the workspaces of one repository share.

use std::sync::Arc;

use tokio::sync::{OnceCell, RwLock};

use super::host_view::{HostView, Machine};
use super::self_test::self_test;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::keys::Keyring;
use crate::sandbox::folders::Layout;

pub struct SandboxContext {
    pub machine: Machine,
    pub repo: Repo,
    pub folders: Folders,
    pub settings: SandboxSettings,
    pub keys: Arc<Keyring>,
    pub layout: Layout,
    pub tested_view: OnceCell<Arc<HostView>>,
    /// Guards what `setup` left on the base.
    pub base_lock: RwLock<()>,
}

impl SandboxContext {
    /// No sandbox starts without the view, and there is none until the self-test has passed.
    pub async fn view(&self) -> Result<&Arc<HostView>> {
        let test = async {
            let view = HostView::new(&self.machine, Some(&self.repo), &self.folders, self.settings.clone())?.into();
            self_test(&view, &self.layout).await.map(|()| view)
        };
        self.tested_view.get_or_try_init(|| test).await
    }
}
