//! An external agent's sandbox under bubblewrap.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::host_view::{HostView, Machine};
use super::network::any_host;
use super::sandbox::{Contents, Sandbox};
use super::self_test::self_test;
use crate::config::Folders;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::sandbox::agent::{AgentHome, AgentSandbox, Launch, Login, LoginLock, RunningAgent, Subscription};
use crate::sandbox::folders::{self, Layout};

/// Finds the command's program outside `repo`, and starts nothing.
pub fn for_agent(settings: SandboxSettings, command: &[String], repo: Option<&Repo>) -> Result<Box<dyn AgentSandbox>> {
    let folders = Folders::locate()?;
    let mut view = HostView::new(&Machine::current(), repo, &folders, settings)?;
    let (command, layout) = (view.add_agent(command)?, Layout::at(folders.state.join("agents")));
    Ok(Box::new(LocalAgentSandbox { view: view.into(), layout, command, tested: OnceCell::new() }))
}

struct LocalAgentSandbox {
    view: Arc<HostView>,
    layout: Layout,
    command: Vec<OsString>,
    tested: OnceCell<()>,
}

#[async_trait]
impl AgentSandbox for LocalAgentSandbox {
    fn login(&self, subscription: &'static Subscription) -> Login {
        Login { folder: self.layout.root.join("logins").join(subscription.name), subscription }
    }

    async fn home(&self, key: Option<&str>) -> Result<AgentHome> {
        let test = async || {
            self.layout.sweep()?;
            self_test(&self.view, &self.layout).await
        };
        self.tested.get_or_try_init(test).await?;
        AgentHome::take(&self.layout, key)
    }

    fn start(&self, launch: Launch, home: &AgentHome, login: Option<&LoginLock>) -> Result<RunningAgent> {
        let own = login.iter().flat_map(|lock| lock.login.subscription.hosts).map(|host| (*host).to_owned());
        let hosts = own.chain(self.view.settings.open_hosts(&BTreeSet::new())).collect();
        self.sandbox(home, login, hosts)?.start_agent(&self.command, launch)
    }

    async fn sign_in(&self, launch: Launch, login: &LoginLock) -> Result<ExitCode> {
        let home = self.home(None).await?;
        self.sandbox(&home, Some(login), any_host())?.run_on_terminal(&self.command, launch).await
    }
}

impl LocalAgentSandbox {
    fn sandbox(&self, home: &AgentHome, login: Option<&LoginLock>, hosts: BTreeSet<String>) -> Result<Sandbox> {
        let mut sandbox = Sandbox::new(&self.view, &self.layout, hosts)?;
        sandbox.writable.home = home.folder();
        sandbox.contents = Contents::Empty { login: login.map(|lock| lock.login.folder.clone()) };
        for name in login.iter().flat_map(|lock| lock.login.subscription.in_home) {
            folders::make(&home.folder().join(name))?;
        }
        Ok(sandbox)
    }
}
