//! A user's machine in a temporary folder: a fresh home, a repository, a scripted model and a scrubbed environment.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::Model;

/// The dummy key of the scripted model.
pub const KEY: &str = "dummy-key-0b5d41c7";

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
    pub model: Model,
    pub(crate) binary: PathBuf,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "`{text}` is not in:\n{said}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

/// A process that is killed when its handle is dropped.
pub struct Background(pub Child);

impl Background {
    /// Waits for its end, and returns whether it succeeded.
    pub fn ends_well(&mut self) -> bool {
        crate::until("a process to end", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().success()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl World {
    /// `binary` is `env!("CARGO_BIN_EXE_rolegate")`. The repository has one commit on `main`.
    pub fn new(binary: &str) -> Self {
        let world = Self::unborn(binary);
        world.commit(&[("README.md", "# Shop\n"), ("shop.py", "def total(prices):\n    return sum(prices)\n")]);
        world
    }

    /// A repository with no commit yet.
    pub fn unborn(binary: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("rolegate-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, repo) = (root.join("home"), root.join("repo"));
        let folder_of = |program| which::which(program).expect(program).parent().unwrap().display().to_string();
        let env = [
            ("PATH", format!("{}:{}:/usr/bin:/bin", folder_of("git"), folder_of("bwrap"))),
            ("HOME", home.display().to_string()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("MODEL_KEY", KEY.into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let world = Self { root, home, repo, env, model: Model::start(), binary: binary.into(), _folder: folder };
        save(&world.home.join(".gitconfig"), "[user]\nname = Test User\nemail = user@example.org\n");
        fs::create_dir(&world.repo).unwrap();
        world.git(&["init", "-q", "-b", "main"]);
        world.configure("");
        world
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join(".config/rolegate/config.toml")
    }

    /// Writes the user's settings: a PM, the developer `model-a`, the reviewer `model-b`, and then `more`.
    pub fn configure(&self, more: &str) {
        let provider = format!(
            "[providers.scripted]\nkind = 'openai'\nbase_url = '{}'\napi_key_env = 'MODEL_KEY'\n",
            self.model.url()
        );
        let agents = ["pm", "a", "b", "c"]
            .map(|name| format!("[agents.{name}]\nprovider = 'scripted'\nmodel = 'model-{name}'\n"));
        let roles = "[roles]\npm = 'pm'\ndevelopers = ['a']\nreviewers = ['b']\n";
        save(&self.config_file(), format!("{provider}{}{roles}{more}\n", agents.concat()));
    }

    /// Writes a file in the repository.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        save(&self.repo.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    /// Commits the files as the user, and returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
            self.git(&["add", "-f", "--", path]);
        }
        self.git(&["commit", "-q", "-m", "The user's change"]);
        self.tip("HEAD")
    }

    pub fn tip(&self, revision: &str) -> String {
        self.git(&["rev-parse", revision])
    }

    pub fn files(&self, revision: &str) -> Vec<String> {
        self.git(&["ls-tree", "-r", "-z", "--name-only", revision]).split_terminator('\0').map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        finish(self.command("git").args(arguments), "").exits(0).stdout.trim_end().to_owned()
    }

    /// Any program, in the repository and with this world's environment alone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(&self.env);
        command
    }

    pub fn rolegate(&self, arguments: &[&str]) -> Outcome {
        self.rolegate_with_input(arguments, "")
    }

    pub fn rolegate_with_input(&self, arguments: &[&str], input: &str) -> Outcome {
        finish(self.command(&self.binary).args(arguments), input)
    }

    /// Starts rolegate. Its output goes to `background.log` in the root.
    pub fn start(&self, arguments: &[&str]) -> Background {
        let log = fs::File::options().create(true).append(true).open(self.root.join("background.log")).unwrap();
        // If the tests run under `nohup`, it would otherwise ignore a hang-up.
        let mut command = self.command("/usr/bin/env");
        command.arg("--default-signal=HUP").arg(&self.binary);
        command.args(arguments).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Background(command.spawn().unwrap())
    }

    /// Queues a task whose developer makes these attempts, and returns its id.
    #[track_caller]
    pub fn add(&self, title: &str, attempts: &[&str]) -> String {
        self.add_with(title, attempts, &[])
    }

    #[track_caller]
    pub fn add_with(&self, title: &str, attempts: &[&str], options: &[&str]) -> String {
        let body = format!("The body of «{title}».");
        if !attempts.is_empty() {
            self.model.develop(&body, attempts);
        }
        self.rolegate(&[&["task", "add", title, "--body", &body], options].concat()).exits(0).stdout.trim().to_owned()
    }

    /// Queues a task and works until it is ready.
    #[track_caller]
    pub fn ready(&self, title: &str, attempts: &[&str]) -> String {
        let id = self.add(title, attempts);
        self.rolegate(&["run"]).exits(0);
        self.expect(&id, "ready");
        id
    }

    pub fn tasks(&self) -> Vec<Value> {
        let index = self.rolegate(&["status", "--json"]).exits(0).json();
        index["iterations"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|one| one["tasks"].as_array().unwrap().clone())
            .collect()
    }

    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        self.tasks().into_iter().find(|task| task["id"] == id).expect(id)
    }

    #[track_caller]
    pub fn expect(&self, id: &str, state: &str) -> Value {
        let task = self.task(id);
        assert_eq!(task["state"], state, "{id} waits for: {}", task["waiting_for"]);
        task
    }

    pub fn events(&self) -> Vec<Value> {
        self.rolegate(&["log", "--json"])
            .exits(0)
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

fn save(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn finish(command: &mut Command, input: &str) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}
