//! Asks SSH which host an alias stands for.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use url::Url;

use crate::git::Repo;

/// The user's settings can have it look up a name or run a program.
const DEADLINE: Duration = Duration::from_secs(5);

impl Repo {
    /// An SSH address with the host and port that the user's SSH settings give it. It connects to nothing.
    ///
    /// `None` for any other address, or if there is no `ssh` to ask.
    pub fn ssh_destination(&self, address: &Url) -> Option<Url> {
        static ASKED: Mutex<BTreeMap<(String, Url), Option<Url>>> = Mutex::new(BTreeMap::new());
        let question = (address.scheme().contains("ssh").then(|| self.ssh_command())?, address.clone());
        ASKED.lock().ok()?.entry(question).or_insert_with_key(|(ssh, address)| self.ask(ssh, address)).clone()
    }

    /// The one that git runs, as shell text.
    fn ssh_command(&self) -> String {
        let configured = || self.objects().ok()?.config().ok()?.get_string("core.sshCommand").ok();
        env::var("GIT_SSH_COMMAND").ok().or_else(configured).unwrap_or_else(|| r#""${GIT_SSH:-ssh}""#.to_owned())
    }

    fn ask(&self, ssh: &str, address: &Url) -> Option<Url> {
        let host = address.host_str().filter(|host| !host.starts_with('-'))?;
        let mut command = Command::new("sh");
        command.current_dir(self.root()).args(["-c", &format!(r#"{ssh} "$@""#), "ssh", "-G"]);
        if !address.username().is_empty() {
            command.args(["-l", address.username()]);
        }
        if let Some(port) = address.port() {
            command.args(["-p", &port.to_string()]);
        }
        let settings = output_of(command.args(["--", host]))?;
        let setting = |key| settings.lines().find_map(|line| line.strip_prefix(key));
        let mut real = address.clone();
        real.set_host(Some(setting("hostname ")?)).ok()?;
        real.set_port(setting("port ").and_then(|port| port.parse().ok())).ok()?;
        Some(real)
    }
}

/// It goes to a file, which unlike a pipe no child of the command's can hold open.
fn output_of(command: &mut Command) -> Option<String> {
    let file = tempfile::NamedTempFile::new().ok()?;
    let mut child = command.stdin(Stdio::null()).stdout(file.reopen().ok()?).stderr(Stdio::null()).spawn().ok()?;
    let started = Instant::now();
    while child.try_wait().ok()?.is_none() {
        if started.elapsed() > DEADLINE {
            child.kill().ok()?;
        }
        thread::sleep(Duration::from_millis(2));
    }
    std::fs::read_to_string(&file).ok()
}
