//! Where commands run. Roles use [`Sandboxes`] and [`Workspace`], and external agents use [`AgentSandbox`].
//!
//! `bubblewrap` implements them on this machine, and is the only code that needs Linux.
//! `docs/sandbox.md` says what a sandbox can reach, and why.

mod agent;
mod bubblewrap;
mod command;
mod folders;
mod hooks;
mod listener;
mod monitor;
mod policy;
mod recipe;
mod reserved_ports;
mod workspace;

pub use self::agent::{
    AgentHome, AgentSandbox, Launch, Login, MODEL_PORT, Process, RunningAgent, Subscription, TOOL_BRIDGE,
};
pub use self::bubblewrap::{Machine, for_agent, local, run_if_init_process};
pub use self::command::{CommandEnd, CommandOutput, LONGEST_RUN, ShellCommand};
pub use self::folders::{load_json, paths, remove as remove_folder, save_json, warm_folder};
pub use self::hooks::{HookTrial, looks_broken};
pub use self::listener::serve_connections;
pub use self::monitor::{ForwardedPort, Monitor};
pub use self::recipe::Recipe;
pub use self::reserved_ports::reserve_port;
pub use self::workspace::{BaseSetup, Purpose, Sandboxes, Saved, TaskLog, Workspace, WorkspaceSpec};
