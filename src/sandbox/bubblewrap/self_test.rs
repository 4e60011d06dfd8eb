//! Before any command runs, a sandbox must show that it keeps a canary out.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::connection::Connection;
use super::host_view::HostView;
use super::protocol::Program;
use super::sandbox::Sandbox;
use crate::error::{Result, SandboxError};
use crate::sandbox::folders::{self, Layout};
use crate::secrets::HeldKeys;

/// Prints the canary if it can be read, and then the network namespace.
const PROBE: &str = r#"read -r canary 2>/dev/null <"$1" && echo "$canary"; exec readlink /proc/self/ns/net"#;

/// It first removes what dead processes have left.
pub async fn self_test(view: &Arc<HostView>, layout: &Layout) -> Result<()> {
    layout.sweep()?;
    let mut sandbox = Sandbox::new(view, layout, BTreeSet::new())?;
    let canary = sandbox.scratch.path.join("canary");
    folders::save(&canary, "canary\n")?;
    let connection = Connection::start(&mut sandbox, HeldKeys::default())?;
    let probe = ["bash", "-c", PROBE, "probe", &canary.to_string_lossy()];
    let mut seen = Vec::new();
    let probed = connection.capture(Program::new(&probe, Duration::from_secs(60)), "", &mut seen).await;
    connection.end().await;

    let result = probed.map_err(|error| SandboxError::SelfTestFailed { inner: error.cause })?;
    if !result.has_passed() {
        return Err(SandboxError::NoShell { said: result.output.trim().into() }.into());
    }
    let seen = String::from_utf8_lossy(&seen);
    let shares_network = std::fs::read_link("/proc/self/ns/net").is_ok_and(|own| own.as_os_str() == seen.trim());
    if !seen.starts_with("net:") || shares_network {
        return Err(SandboxError::NotIsolated { program: view.bubblewrap.display().to_string() }.into());
    }
    Ok(())
}
