//! Where commands run. Roles use [`Sandboxes`] and [`Workspace`], and external agents use [`AgentSandbox`].
//!
//! `bubblewrap` implements them on this machine, and is the only code that needs Linux. `remote` implements the first
//! two on a worker. `docs/sandbox.md` says what a sandbox can reach, and why.
#![cfg_attr(not(feature = "workers"), allow(dead_code, unused_imports))]

mod agent;
mod bubblewrap;
mod command;
mod content;
mod folders;
mod hooks;
mod listener;
mod monitor;
mod policy;
mod recipe;
#[cfg_attr(not(feature = "workers"), path = "no_workers.rs")]
pub mod remote;
mod reserved_ports;
mod submodules;
mod unfinished;
mod user_files;
mod workspace;

pub use self::agent::{
    AgentHome, AgentSandbox, Launch, Login, MODEL_PORT, Process, RunningAgent, Subscription, TOOL_BRIDGE,
};
pub use self::bubblewrap::{LocalSandboxes, Machine, for_agent, run_if_init_process};
use self::bubblewrap::{LocalWorkspace, SandboxContext};
pub use self::command::{CommandEnd, CommandOutput, LONGEST_RUN, ShellCommand};
pub use self::folders::{load_json, paths, remove as remove_folder, save_json, warm_folder};
pub use self::hooks::{HookTrial, looks_broken};
pub use self::listener::serve_connections;
pub use self::monitor::{ForwardedPort, Monitor, Unmonitored, Waits};
pub use self::recipe::Recipe;
pub use self::reserved_ports::reserve_port;
pub use self::workspace::{
    BaseSetup, MOST_LOSSES, MachineFacts, Purpose, Sandboxes, Saved, TaskLog, Workspace, WorkspaceSpec,
};
