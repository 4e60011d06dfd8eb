//! A real Gitea on loopback, which all the tests of one binary share.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use crate::hosted::http;
use crate::{Hosted, USERS, World, tool, until};

const NOBODY: u32 = 65534;
const ADMIN: &str = "keeper";
/// Those that docs/forges.md asks for, and no more.
const BOT_SCOPES: &str = "write:repository,write:issue,read:user";

/// Its input is a pipe from the test binary, so it wakes when that ends, in whatever way.
const KEEPER: &str = r#"trap '' INT TERM; "$0" web > web.log 2>&1 & read -r _; kill -9 $!; wait; rm -rf "$HOME""#;

pub struct Gitea {
    host: String,
    ssh_port: u16,
    ssh_host_key: String,
    tokens: BTreeMap<&'static str, String>,
    repositories: AtomicU32,
    _keeper: Child,
}

impl Gitea {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Gitea> = LazyLock::new(Gitea::start);
        &SHARED
    }

    pub fn token(&self, user: &str) -> &str {
        &self.tokens[user]
    }

    /// Puts the world's repository in a new one here, and sets rolegate up to use it.
    pub fn host(&self, world: &mut World) -> Hosted {
        let name = format!("shop{}", self.repositories.fetch_add(1, Ordering::Relaxed));
        let hosted = Hosted::new("gitea", &self.host, "/api/v1", &name, self.tokens.clone());
        hosted.call(ADMIN, "POST", "/admin/users/bot/repos", json!({ "name": name, "default_branch": "main" }));
        hosted.call("bot", "PUT", "collaborators/maintainer", json!({ "permission": "write" }));
        hosted.adopt(world);
        until("Gitea to see the first push", || hosted.get("")["empty"] == false);
        hosted
    }

    /// Gives `bot` a new key, and has the world's git use it. `alias` then stands for this server, whose port it returns.
    pub fn allow_ssh(&self, world: &World, hosted: &Hosted, alias: &str) -> u16 {
        let [key, known, config] = ["key", "known_hosts", "ssh_config"].map(|name| world.home.join(name));
        let public = make_key(world.command(tool("ssh-keygen")), &key);
        hosted.call(ADMIN, "POST", "/admin/users/bot/keys", json!({ "title": hosted.name, "key": public }));
        let port = self.ssh_port;
        fs::write(&known, format!("[127.0.0.1]:{port} {}", self.ssh_host_key)).unwrap();
        let settings = format!(
            "Host {alias}\nHostName 127.0.0.1\nPort {port}\nHost *\nIdentityFile {}\nIdentitiesOnly yes\n\
             IdentityAgent none\nUserKnownHostsFile {}\nStrictHostKeyChecking yes\nBatchMode yes\n",
            key.display(),
            known.display()
        );
        fs::write(&config, settings).unwrap();
        // ssh would read the real user's settings, whatever `HOME` says.
        world.git(&["config", "core.sshCommand", &format!("ssh -F '{}'", config.display())]);
        port
    }

    fn start() -> Self {
        let home = Home::new();
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, ssh_port] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        home.configure(port, ssh_port);
        let ssh_host_key = make_key(home.command(&tool("ssh-keygen")), &home.folder.join("host_key"));
        home.run("migrate");
        let token_of = |user| {
            let account = format!("--username {user} --email {user}@example.org --random-password");
            let scopes = if user == "bot" { BOT_SCOPES } else { "all" };
            let rights = format!("--admin={} --access-token --access-token-scopes {scopes}", user == ADMIN);
            let said = home.run(&format!("admin user create {account} --must-change-password=false {rights}"));
            let line = said.lines().find(|line| line.starts_with("Access token")).expect(&said);
            (user, line.rsplit(' ').next().unwrap().to_owned())
        };
        let tokens = [ADMIN].into_iter().chain(USERS).map(token_of).collect();
        let mut keeper = home.command("/bin/sh".as_ref());
        keeper
            .args(["-c", KEEPER])
            .arg(&home.program)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        drop(listeners);
        let keeper = keeper.spawn().unwrap();
        let host = format!("127.0.0.1:{port}");
        until("Gitea to start", || http().get(format!("http://{host}/api/healthz")).call().is_ok());
        Self { host, ssh_port, ssh_host_key, tokens, repositories: AtomicU32::new(1), _keeper: keeper }
    }
}

/// Returns the public half.
fn make_key(mut keygen: Command, file: &Path) -> String {
    assert!(keygen.args(["-q", "-t", "ed25519", "-N", "", "-C", "test", "-f"]).arg(file).status().unwrap().success());
    fs::read_to_string(file.with_extension("pub")).unwrap()
}

struct Home {
    folder: PathBuf,
    program: PathBuf,
    /// Gitea refuses to run as root.
    other_user: Option<u32>,
}

impl Home {
    fn new() -> Self {
        let mut program = tool("gitea");
        let folder = tempfile::Builder::new().prefix("rolegate-gitea-").tempdir().unwrap().keep();
        let other_user = (folder.metadata().unwrap().uid() == 0).then_some(NOBODY);
        if other_user.is_some() {
            // The other user may have no way to reach root's own copy. A child copies it, since a file
            // that this process had open for writing could be busy in a fork by another thread.
            assert!(Command::new("install").arg(&program).arg(folder.join("gitea")).status().unwrap().success());
            program = folder.join("gitea");
        }
        Self { folder, program, other_user }
    }

    fn configure(&self, port: u16, ssh_port: u16) {
        let home = self.folder.display();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nOFFLINE_MODE = true\n\
             START_SSH_SERVER = true\nSSH_LISTEN_HOST = 127.0.0.1\nSSH_PORT = {ssh_port}\nSSH_LISTEN_PORT = {ssh_port}\n\
             BUILTIN_SSH_SERVER_USER = git\nSSH_SERVER_HOST_KEYS = {home}/host_key\n\
             LFS_START_SERVER = true\nROOT_URL = http://127.0.0.1:{port}/\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\n\
             [cron.update_checker]\nENABLED = false\n\
             [webhook]\nALLOWED_HOST_LIST = loopback\n"
        );
        let file = self.folder.join("custom/conf/app.ini");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, settings).unwrap();
        for path in file.ancestors().take_while(|path| path.starts_with(&self.folder)) {
            chown(path, self.other_user, self.other_user).unwrap();
        }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command.env("HOME", &self.folder).env("GITEA_WORK_DIR", &self.folder);
        if let Some(user) = self.other_user {
            command.uid(user).gid(user);
        }
        command
    }

    fn run(&self, line: &str) -> String {
        let output = self.command(&self.program).args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "gitea {line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}
