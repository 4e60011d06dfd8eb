//! One sandbox: its folders, its network and its command line. Every sandbox starts here.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use rustix::termios::{QueueSelector, tcflush};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;

use super::host_view::HostView;
use super::network::{self, Forwarder, PROXY_PORT, Proxy};
use super::protocol::{self, InitConfig};
use crate::error::{Error, Result, SandboxError};
use crate::sandbox::folders::{self, Layout, ScratchFolder, Writable, paths};
use crate::sandbox::{Launch, MODEL_PORT, Process, RunningAgent, monitor};

/// Not root, even for root: programs such as `tar` expect root to have the capabilities that are dropped here.
const USER_ID: &str = "1000";
const DEFAULT_PROCESSES: usize = 2048;

/// It must outlive its processes.
pub struct Sandbox {
    listeners: JoinSet<()>,
    pub view: Arc<HostView>,
    pub scratch: ScratchFolder,
    pub writable: Writable,
    pub proxy: Arc<Proxy>,
    pub contents: Contents,
    /// More to mount read-only.
    pub mounts: BTreeSet<PathBuf>,
    /// Files for the init process to write.
    pub files: Vec<(String, Vec<u8>)>,
    /// To start before the program that is run.
    pub services: Vec<String>,
    /// Where the content of each name is.
    pub attachments: BTreeMap<String, PathBuf>,
    /// Set if the user may reach its ports.
    pub forwarder: Option<Forwarder>,
}

/// A repository's files and an agent's login are never in one sandbox.
pub enum Contents {
    Repository,
    Empty { login: Option<PathBuf> },
}

impl Sandbox {
    /// For a repository, with empty folders that go when it is dropped.
    pub fn new(view: &Arc<HostView>, layout: &Layout, hosts: BTreeSet<String>) -> Result<Self> {
        let (scratch, proxy) = (layout.scratch()?, Proxy::new(hosts, view, monitor::none()).into());
        let (writable, (listeners, mounts, files, services, attachments, forwarder)) =
            (Writable::under(&scratch.path), <_>::default());
        folders::make(&writable.work)?;
        let (view, contents) = (view.clone(), Contents::Repository);
        Ok(Self {
            listeners,
            view,
            scratch,
            writable,
            proxy,
            contents,
            mounts,
            files,
            services,
            attachments,
            forwarder,
        })
    }

    /// The host's side of [`paths::INPUTS`].
    pub fn inputs(&self) -> PathBuf {
        self.scratch.path.join("given")
    }

    pub fn start_agent(mut self, program: &[OsString], launch: Launch) -> Result<RunningAgent> {
        let command = self.program_command(program, launch, &[MODEL_PORT])?;
        let tools = network::bind(&self.inputs(), protocol::TOOLS_SOCKET)?;
        let model = network::bind(&self.inputs(), &protocol::socket_name(MODEL_PORT))?;
        let (child, input, output, stderr) = spawn(command)?;
        let (process, close) = (Process { input: Some(input), output, child }, Box::new(move || self.close()));
        Ok(RunningAgent { process, stderr, tools, model, close })
    }

    /// Runs a program on this process's terminal or its piped input, and returns its status.
    pub async fn run_on_terminal(mut self, program: &[OsString], launch: Launch) -> Result<ExitCode> {
        let mut command = self.program_command(program, launch, &[])?;
        command.envs(self.view.machine.env.get_key_value("TERM"));
        let _raw = (io::stdin().is_terminal() && crossterm::terminal::enable_raw_mode().is_ok()).then(|| RawMode);
        let status = command.status().await.map_err(stopped)?;
        Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
    }

    /// Removes the scratch folder, and returns the hosts that were refused.
    pub fn close(self) -> BTreeSet<String> {
        self.proxy.refused()
    }

    fn program_command(&mut self, program: &[OsString], launch: Launch, ports: &[u16]) -> Result<Command> {
        self.files.extend(launch.files.into_iter().map(|(path, text)| (path, text.into())));
        let mut command = self.command(protocol::RUN, ports)?;
        command.envs(launch.env).args(program).args(launch.arguments);
        Ok(command)
    }

    /// `ports` are more loopback ports, whose sockets the caller listens on.
    pub fn command(&mut self, mode: &str, ports: &[u16]) -> Result<Command> {
        let inputs = self.inputs();
        let host_ports: BTreeSet<u16> = self.view.settings.host_ports.iter().map(|port| port.get()).collect();
        self.write_inputs(host_ports.iter().chain(ports).copied().chain([PROXY_PORT]).collect())?;
        self.listeners = network::listen(&inputs, &self.proxy, &host_ports)?;
        if let Some(forwarder) = &self.forwarder {
            self.listeners.spawn(forwarder.clone().listen(&inputs)?);
        }

        let mut command = Command::new(&self.view.bubblewrap);
        command.env_clear().envs(&self.view.env).current_dir("/").kill_on_drop(true);
        command.args(["--unshare-all", "--unshare-user", "--uid", USER_ID, "--gid", USER_ID, "--hostname", "sandbox"]);
        command.args(["--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"]);
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        mount(&mut command, "--bind", self.scratch.path.join("tmp"), "/tmp");
        command.args(["--symlink", "/tmp", "/var/tmp"]);
        self.mount_machine(&mut command);
        self.mount_settings(&mut command, &inputs)?;
        mount(&mut command, "--ro-bind", &self.view.machine.program, paths::PROGRAM);
        mount(&mut command, "--ro-bind", &inputs, paths::INPUTS);
        mount(&mut command, "--bind", &self.writable.home, paths::HOME);
        mount(&mut command, "--bind", &self.writable.work, paths::WORK);
        for (name, content) in &self.attachments {
            // One whose content is lost must not keep the task from going on.
            mount(&mut command, "--ro-bind-try", content, format!("{}/{name}", paths::ATTACHMENTS));
        }
        match &self.contents {
            Contents::Repository => {
                mount(&mut command, "--bind", &self.writable.git, paths::GIT);
                // The only mount within a folder that an agent has had. No agent can move it, so it is never a link.
                mount(&mut command, "--ro-bind", inputs.join("gitfile"), format!("{}/.git", paths::WORK));
            }
            Contents::Empty { login: Some(login) } => mount(&mut command, "--bind", login, paths::LOGIN),
            Contents::Empty { login: None } => {}
        }
        command.args(["--remount-ro", "/", "--chdir", paths::WORK, "--", paths::PROGRAM, mode]);
        Ok(command)
    }

    fn write_inputs(&mut self, ports: Vec<u16>) -> Result<()> {
        for folder in [&self.scratch.path.join("tmp"), &self.writable.home, &self.writable.git] {
            folders::make(folder)?;
        }
        folders::save(&self.inputs().join("gitfile"), format!("gitdir: {}\n", paths::GIT))?;
        let mut files = std::mem::take(&mut self.files);
        let in_home = self.view.files.iter().filter(|(path, _)| path.starts_with(paths::HOME));
        files.extend(in_home.map(|(path, text)| (path.display().to_string(), text.clone().into())));
        let settings = &self.view.settings;
        let memory_mb = settings.memory_mb.map(|cap| cap.get().into());
        let processes = settings.processes.map_or(DEFAULT_PROCESSES, |cap| cap.get() as usize);
        let (services, shares_ports) = (self.services.clone(), self.forwarder.is_some());
        let config = InitConfig { ports, files, services, shares_ports, memory_mb, processes };
        folders::save_json(&self.inputs().join(protocol::CONFIG_FILE), &config)
    }

    /// The sandbox's own system files, and the copies of settings files, some of which cover one within a toolchain.
    fn mount_settings(&self, command: &mut Command, inputs: &Path) -> Result<()> {
        let own = [
            ("passwd", format!("worker:x:{USER_ID}:{USER_ID}::{}:/bin/sh\n", paths::HOME)),
            ("group", format!("worker:x:{USER_ID}:\n")),
            ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ];
        let own = own.map(|(name, text)| (Path::new("/etc").join(name), text));
        let outside_home = self.view.files.iter().filter(|(path, _)| !path.starts_with(paths::HOME));
        for (number, (path, text)) in own.iter().map(|(path, text)| (path, text)).chain(outside_home).enumerate() {
            let name = format!("settings-{number}");
            folders::save(&inputs.join(&name), text)?;
            if self.view.mounts.iter().any(|mount| path.starts_with(mount)) {
                mount(command, "--ro-bind", inputs.join(name), path);
            } else {
                // A link costs far less than a mount.
                mount(command, "--symlink", Path::new(paths::INPUTS).join(name), path);
            }
        }
        Ok(())
    }

    /// In the order of their paths, so that a folder comes before what lies in it.
    fn mount_machine(&self, command: &mut Command) {
        let all: BTreeSet<_> = self.view.mounts.iter().chain(&self.view.hidden).chain(&self.mounts).collect();
        for path in all {
            if self.view.hidden.contains(path) {
                command.arg("--tmpfs").arg(path);
            } else if let Some(target) = path.read_link().ok().filter(|_| path.parent() == Some(Path::new("/"))) {
                mount(command, "--symlink", target, path);
            } else {
                mount(command, "--ro-bind", path, path);
            }
        }
    }
}

/// While it lives, every key goes through to the sandbox's own terminal, Ctrl-C too.
struct RawMode;

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
        // Input that was meant for the sandbox must not reach the user's shell.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }
}

/// bubblewrap dies with the thread that starts it, so never call this from `spawn_blocking`.
pub fn spawn(mut command: Command) -> Result<(Child, ChildStdin, ChildStdout, ChildStderr)> {
    // In a group of its own, Ctrl-C leaves it to the supervisor to stop.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(stopped)?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((stdin, stdout), stderr) = pipes.ok_or_else(|| Error::bug("The sandbox has no pipes."))?;
    Ok((child, stdin, stdout, stderr))
}

pub fn stopped(said: impl ToString) -> Error {
    SandboxError::Stopped { said: said.to_string().trim_end_matches('.').into() }.into()
}

fn mount(command: &mut Command, kind: &str, from: impl AsRef<OsStr>, to: impl AsRef<OsStr>) {
    command.arg(kind).arg(from).arg(to);
}
