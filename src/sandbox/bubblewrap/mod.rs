//! Sandboxes on this machine: bubblewrap, a private git directory, and one way out through a proxy.

mod agent;
mod caches;
mod connection;
mod context;
mod facts;
mod git;
mod host_view;
#[cfg(target_os = "linux")]
mod init;
mod mirrors;
mod network;
mod protocol;
mod sandbox;
mod sandboxes;
mod self_test;
mod setup;
mod stamp;
mod workspace;
mod worktree;

pub use self::agent::for_agent;
pub(super) use self::context::SandboxContext;
pub use self::host_view::Machine;
#[cfg(target_os = "linux")]
pub use self::init::run_if_init_process;
pub use self::sandboxes::LocalSandboxes;
pub(super) use self::workspace::LocalWorkspace;

/// No sandbox starts on this system, so no process is the first of one.
#[cfg(not(target_os = "linux"))]
pub fn run_if_init_process() -> Option<std::process::ExitCode> {
    None
}
