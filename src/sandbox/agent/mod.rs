//! The sandbox of an external agent's program. It has a home, sockets for the tools and the model, and no repository.

mod home;
mod login;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use async_trait::async_trait;
use tokio::net::UnixListener;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

pub use self::home::AgentHome;
pub use self::login::{Login, LoginLock, Subscription};
use super::folders::paths;
use crate::error::Result;

/// The command that an agent starts as its MCP server.
pub const TOOL_BRIDGE: [&str; 2] = [paths::PROGRAM, "--tools-inside-sandbox"];
/// The loopback port where an agent finds its model.
pub const MODEL_PORT: u16 = 61_081;

/// Runs one agent's program, beside the supervisor, which has the keys.
#[async_trait]
pub trait AgentSandbox: Send + Sync {
    fn login(&self, subscription: &'static Subscription) -> Login;

    /// The home that was kept under this key, or else a new one. The first call runs the sandbox's self-test.
    async fn home(&self, key: Option<&str>) -> Result<AgentHome>;

    fn start(&self, launch: Launch, home: &AgentHome, login: Option<&LoginLock>) -> Result<RunningAgent>;

    /// Runs a sign-in on this process's terminal. It may reach any host, since a company's own may be among them.
    async fn sign_in(&self, launch: Launch, login: &LoginLock) -> Result<ExitCode>;
}

/// What one run adds to the agent's command.
#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Written anew for each run, by their paths in the sandbox.
    pub files: Vec<(String, String)>,
}

pub struct RunningAgent {
    pub process: Process,
    pub stderr: ChildStderr,
    /// Where [`TOOL_BRIDGE`] leads.
    pub tools: UnixListener,
    /// Where [`MODEL_PORT`] leads.
    pub model: UnixListener,
    /// Removes the sandbox, so call it once the process has ended. Returns the hosts that the agent was refused.
    pub close: Box<dyn FnOnce() -> BTreeSet<String> + Send>,
}

/// Dropping it ends every process in the sandbox.
pub struct Process {
    pub input: Option<ChildStdin>,
    pub output: ChildStdout,
    pub child: Child,
}
