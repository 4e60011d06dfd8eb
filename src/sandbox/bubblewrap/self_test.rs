//! Before any command runs, a sandbox must show that it keeps the host's files and network out.
//!
//! A workspace's sandbox is tested as it starts. The sandbox of an external agent or a shell can't be asked, so it
//! starts only after another has passed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::connection::Connection;
use super::host_view::HostView;
use super::protocol::{self, Probe};
use super::sandbox::Sandbox;
use crate::error::{Result, SandboxError};
use crate::sandbox::folders::Layout;
use crate::secrets::HeldKeys;

/// Starts the sandbox, and tests it. If it does not start, an empty one shows whether the machine is at fault.
pub async fn start_tested(sandbox: &mut Sandbox, layout: &Layout, keys: HeldKeys) -> Result<Connection> {
    let connection = Connection::start(sandbox, keys)?;
    match probe(sandbox, &connection).await {
        Ok(found) => judge(&sandbox.view, &found).map(|()| connection),
        Err(error) => self_test(&sandbox.view, layout).await.and(Err(error)),
    }
}

/// Tests an empty sandbox.
pub async fn self_test(view: &Arc<HostView>, layout: &Layout) -> Result<()> {
    let mut sandbox = Sandbox::new(view, layout, BTreeSet::new())?;
    let connection = Connection::start(&mut sandbox, HeldKeys::default())?;
    let found = probe(&sandbox, &connection).await;
    connection.end().await;
    judge(view, &found.map_err(|error| SandboxError::SelfTestFailed { inner: error.cause })?)
}

/// The canary is a file that the sandbox has been given, but at the host's own path.
async fn probe(sandbox: &Sandbox, connection: &Connection) -> Result<Probe> {
    connection.probe(sandbox.inputs().join(protocol::CONFIG_FILE)).await
}

fn judge(view: &HostView, found: &Probe) -> Result<()> {
    let has_own_network = found.network.is_some() && found.network != protocol::network_namespace();
    if found.sees_canary || !has_own_network {
        return Err(SandboxError::NotIsolated { program: view.bubblewrap.display().to_string() }.into());
    }
    if found.has_bash { Ok(()) } else { Err(SandboxError::NoShell.into()) }
}
