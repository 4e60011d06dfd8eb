//! One sandbox's command line, and the files that it is handed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;
use tokio::task::JoinSet;

use super::folders::{self, Writable};
use super::network::{self, PROXY_PORT, Proxy};
use super::protocol::{BOOT_FILE, Boot, Caps, place};
use super::view::View;
use crate::config::sandbox::SandboxSettings;
use crate::error::Result;

/// Not root, even for root: programs such as `tar` expect root to have the capabilities that are dropped here.
const WORKER: &str = "1000";
const DEFAULT_PROCESSES: usize = 2048;

pub struct Plan<'a> {
    pub view: &'a View,
    pub settings: &'a SandboxSettings,
    /// New for this sandbox.
    pub scratch: &'a Path,
    pub writable: &'a Writable,
    pub proxy: &'a Arc<Proxy>,
    pub contents: Contents<'a>,
    /// More to mount read-only.
    pub mounts: BTreeSet<PathBuf>,
    /// Files to write inside, once it runs.
    pub files: Vec<(String, Vec<u8>)>,
    /// More loopback ports, whose sockets the caller listens on.
    pub ports: Vec<u16>,
}

/// A repository's files and an agent's login are never in one sandbox.
pub enum Contents<'a> {
    Repository,
    Empty { login: Option<&'a Path> },
}

/// The host's side of [`place::GIVEN`].
pub fn given(scratch: &Path) -> PathBuf {
    scratch.join("given")
}

impl Plan<'_> {
    /// The command, and the listeners that must outlive it.
    pub fn command(mut self, mode: &str) -> Result<(Command, JoinSet<()>)> {
        let given = given(self.scratch);
        let host_ports: BTreeSet<u16> = self.settings.host_ports.iter().map(|port| port.get()).collect();
        self.hand_in(&given, &host_ports)?;
        let listeners = network::listen(&given, self.proxy, &host_ports)?;

        let mut command = Command::new(&self.view.bubblewrap);
        command.env_clear().envs(&self.view.env).current_dir("/").kill_on_drop(true);
        command.args(["--unshare-all", "--unshare-user", "--uid", WORKER, "--gid", WORKER, "--hostname", "sandbox"]);
        command.args(["--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"]);
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        mount(&mut command, "--bind", self.scratch.join("tmp"), "/tmp");
        command.args(["--symlink", "/tmp", "/var/tmp"]);
        self.mount_machine(&mut command);
        self.mount_settings(&mut command, &given)?;
        mount(&mut command, "--ro-bind", &self.view.program, place::PROGRAM);
        mount(&mut command, "--ro-bind", &given, place::GIVEN);
        mount(&mut command, "--bind", &self.writable.home, place::HOME);
        mount(&mut command, "--bind", &self.writable.work, place::WORK);
        match self.contents {
            Contents::Repository => {
                mount(&mut command, "--bind", &self.writable.git, place::GIT);
                // The only mount within a folder that a worker has had. No worker can move it, so it is never a link.
                mount(&mut command, "--ro-bind", given.join("gitfile"), format!("{}/.git", place::WORK));
            }
            Contents::Empty { login: Some(login) } => mount(&mut command, "--bind", login, place::LOGIN),
            Contents::Empty { login: None } => {}
        }
        command.args(["--remount-ro", "/", "--chdir", place::WORK, "--", place::PROGRAM, mode]);
        Ok((command, listeners))
    }

    fn hand_in(&mut self, given: &Path, host_ports: &BTreeSet<u16>) -> Result<()> {
        for folder in [&self.scratch.join("tmp"), &self.writable.home, &self.writable.git] {
            folders::make(folder)?;
        }
        folders::save(&given.join("gitfile"), format!("gitdir: {}\n", place::GIT))?;
        let mut files = std::mem::take(&mut self.files);
        let in_home = self.view.files.iter().filter(|(path, _)| path.starts_with(place::HOME));
        files.extend(in_home.map(|(path, text)| (path.display().to_string(), text.clone().into())));
        let ports = host_ports.iter().chain(&self.ports).copied().chain([PROXY_PORT]).collect();
        let boot = Boot { ports, files, caps: self.caps() };
        folders::record(&given.join(BOOT_FILE), &boot)
    }

    /// The sandbox's own system files, and the copies that cover settings files within a toolchain.
    fn mount_settings(&self, command: &mut Command, given: &Path) -> Result<()> {
        for (name, text) in [
            ("passwd", format!("worker:x:{WORKER}:{WORKER}::{}:/bin/sh\n", place::HOME)),
            ("group", format!("worker:x:{WORKER}:\n")),
            ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ] {
            folders::save(&given.join(name), text)?;
            // A link costs far less than a mount.
            mount(command, "--symlink", Path::new(place::GIVEN).join(name), Path::new("/etc").join(name));
        }
        let outside_home = self.view.files.iter().filter(|(path, _)| !path.starts_with(place::HOME));
        for (number, (path, text)) in outside_home.enumerate() {
            let copy = given.join(format!("settings-{number}"));
            folders::save(&copy, text)?;
            mount(command, "--ro-bind", copy, path);
        }
        Ok(())
    }

    fn caps(&self) -> Caps {
        let machine = rustix::system::sysinfo();
        let half = (machine.totalram as u64 * u64::from(machine.mem_unit)) >> 21;
        Caps {
            memory_mb: self.settings.memory_mb.map_or(half, |cap| cap.get().into()),
            processes: self.settings.processes.map_or(DEFAULT_PROCESSES, |cap| cap.get() as usize),
        }
    }

    /// In the order of their paths, so that a folder comes before what lies in it.
    fn mount_machine(&self, command: &mut Command) {
        let all: BTreeSet<_> = self.view.mounts.iter().chain(&self.view.hidden).chain(&self.mounts).collect();
        for path in all {
            if self.view.hidden.contains(path) {
                command.arg("--tmpfs").arg(path);
            } else if let Some(target) = fs::read_link(path).ok().filter(|_| path.parent() == Some(Path::new("/"))) {
                mount(command, "--symlink", target, path);
            } else {
                mount(command, "--ro-bind", path, path);
            }
        }
    }
}

fn mount(command: &mut Command, kind: &str, from: impl AsRef<OsStr>, to: impl AsRef<OsStr>) {
    command.arg(kind).arg(from).arg(to);
}
