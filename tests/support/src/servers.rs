//! A real Temporal and a real MinIO on loopback. Each can be killed, and started again with what it had.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::TempDir;

use crate::hosted::http;
use crate::{tool, until};

/// Its input is a pipe from the test binary, so it wakes when that ends, in whatever way.
const KEEPER: &str = r#"trap '' INT TERM; "$@" >>server.log 2>&1 &
                        while read -r order && test "$order" != keep; do kill -"$order" $!; done; kill -9 $!; wait
                        test "$order" = keep || rm -rf "$HOME""#;
const ACCESS_KEY: &str = "dummy-access-key";
const SECRET_KEY: &str = "dummy-secret-key-5c1e";
const BUCKET: &str = "packs";

struct Daemon {
    folder: TempDir,
    command: Vec<String>,
    env: Vec<(&'static str, &'static str)>,
    keeper: Option<Child>,
}

impl Daemon {
    fn new(program: &str, arguments: &str, env: Vec<(&'static str, &'static str)>) -> Self {
        let folder = tempfile::Builder::new().prefix(&format!("rolegate-{program}-")).tempdir().unwrap();
        let command = [tool(program).display().to_string()].into_iter().chain(arguments.split(' ').map(str::to_owned));
        Self { folder, command: command.collect(), env, keeper: None }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.folder.path());
        command.envs(self.env.clone()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn start(&mut self) {
        let mut keeper = self.command("/bin/sh");
        self.keeper =
            Some(keeper.args(["-c", KEEPER, "keeper"]).args(&self.command).stdin(Stdio::piped()).spawn().unwrap());
    }

    /// Such as `STOP`.
    fn signal(&mut self, name: &str) {
        writeln!(self.keeper.as_mut().unwrap().stdin.as_mut().unwrap(), "{name}").unwrap();
    }

    fn kill(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            let _ = writeln!(keeper.stdin.as_mut().unwrap(), "keep");
            keeper.wait().unwrap();
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Temporal {
    pub address: String,
    daemon: Daemon,
}

impl Temporal {
    /// For all the tests of one binary that leave it running.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Temporal> = LazyLock::new(Temporal::forgetful);
        &SHARED
    }

    /// One that keeps its activities in a file.
    pub fn start() -> Self {
        Self::with(" --db-filename temporal.db")
    }

    /// One that keeps them in memory, as that of `rolegate worker --dev` does.
    pub fn forgetful() -> Self {
        Self::with("")
    }

    fn with(more: &str) -> Self {
        let port = free_port();
        let arguments = format!("server start-dev --headless --ip 127.0.0.1 --port {port} --log-level error{more}");
        let mut server =
            Self { address: format!("127.0.0.1:{port}"), daemon: Daemon::new("temporal", &arguments, Vec::new()) };
        server.restart();
        server
    }

    pub fn kill(&mut self) {
        self.daemon.kill();
    }

    /// Returns once it answers.
    pub fn restart(&mut self) {
        self.daemon.kill();
        self.daemon.start();
        until("Temporal to start", || self.cli(&["activity", "count"]).is_some());
    }

    /// Its connections stay open, and nothing comes back.
    pub fn freeze_for(&mut self, time: Duration) {
        self.daemon.signal("STOP");
        std::thread::sleep(time);
        self.daemon.signal("CONT");
    }

    /// What Temporal's own command line prints, if it succeeds.
    pub fn cli(&self, arguments: &[&str]) -> Option<String> {
        let mut command = self.daemon.command(&self.daemon.command[0]);
        let output =
            command.args(arguments).args(["--address", &self.address]).stdout(Stdio::piped()).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Where its database is, if it has one.
    pub fn folder(&self) -> PathBuf {
        self.daemon.folder.path().into()
    }
}

pub struct Minio {
    pub address: String,
    daemon: Daemon,
}

impl Minio {
    pub fn start() -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let quiet = [("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off")];
        let env = [[("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)], quiet].concat();
        let daemon = Daemon::new("minio", &format!("server --quiet --address {address} data"), env);
        let mut server = Self { address, daemon };
        // On one drive, a folder is a bucket.
        fs::create_dir_all(server.folder()).unwrap();
        server.restart();
        server
    }

    pub fn kill(&mut self) {
        self.daemon.kill();
    }

    /// Returns once it answers.
    pub fn restart(&mut self) {
        self.daemon.kill();
        self.daemon.start();
        let health = format!("http://{}/minio/health/cluster", self.address);
        until("MinIO to start", || http().get(&health).call().is_ok_and(|answer| answer.status() == 200));
    }

    pub fn url(&self) -> String {
        format!("s3://{BUCKET}/rolegate")
    }

    /// With keys among them, no client looks for any elsewhere.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let variables = [
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ENDPOINT", &format!("http://{}", self.address)),
            ("AWS_ALLOW_HTTP", "true"),
        ];
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// The bucket's, on disk.
    pub fn folder(&self) -> PathBuf {
        self.daemon.folder.path().join("data").join(BUCKET)
    }
}
