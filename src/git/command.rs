//! Runs git on the host: with no hooks, no prompts and a deadline.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, ProcessGroup, ProcessSession};
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::{Repo, STREAMING_SETTINGS};
use crate::error::{Cause, Error, GitError, IoContext, Result};
use crate::text;

/// `merge-tree --write-tree` arrived in this version.
const OLDEST_GIT: (u32, u32) = (2, 38);

pub(super) const DEADLINE: Duration = Duration::from_secs(600);

/// `core.hooksPath` and `core.fsmonitor` may name tracked files, which an agent could have written.
const SAFE_SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// These are set when rolegate is itself run by a hook or an alias, and would point git at another repository.
const LOCATION_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// These run no program of the user's, so they can do without a session, which makes a start several times slower.
const SELF_CONTAINED: [&str; 5] = ["ls-files", "unpack-objects", "update-ref", "var", "version"];
/// Without one, as in a service or in CI, no command needs a session.
static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| File::open("/dev/tty").is_ok());

#[must_use]
pub struct GitCommand {
    command: Command,
    repo: Repo,
    verb: String,
    input: Option<Input>,
    output: Output,
    deadline: Duration,
}

pub enum Input {
    Bytes(Vec<u8>),
    /// From its present position on.
    File(File),
}

enum Output {
    Returned,
    File(File),
    Nothing,
}

#[derive(Debug)]
pub struct GitOutput {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    /// It was ended because nobody reads its output any more.
    pub is_reader_gone: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Repo {
    /// Starts a git command in the user's checkout, as in `repo.git("fetch").arg("origin")`.
    pub fn git(&self, verb: &str) -> GitCommand {
        let mut command = Command::from(plain_command(&self.root));
        command.args(SAFE_SETTINGS.iter().chain(&STREAMING_SETTINGS).flat_map(|setting| ["-c", setting])).arg(verb);
        let (repo, verb) = (self.clone(), verb.to_owned());
        GitCommand { command, repo, verb, input: None, output: Output::Returned, deadline: DEADLINE }
    }

    /// Whether git is new enough, and knows who the user is.
    pub async fn check_git(&self) -> Result<()> {
        self.check_version().await?;
        let identity = self.git("var").arg("GIT_COMMITTER_IDENT").finish().await?;
        if identity.status == Some(0) { Ok(()) } else { Err(GitError::NoIdentity.into()) }
    }

    /// The same, but it trusts a name and an address that the settings give.
    pub async fn check_git_briefly(&self) -> Result<()> {
        let is_set = |name| self.setting(name).is_ok_and(|value| value.is_some_and(|value| !value.trim().is_empty()));
        if is_set("user.name") && is_set("user.email") { self.check_version().await } else { self.check_git().await }
    }

    async fn check_version(&self) -> Result<()> {
        let ((version, said), oldest) = (self.git_version().await?, format!("{}.{}", OLDEST_GIT.0, OLDEST_GIT.1));
        if version >= OLDEST_GIT { Ok(()) } else { Err(GitError::TooOld { said, oldest }.into()) }
    }

    /// For a failure that an old git or a missing identity would cause, and that git itself words badly.
    pub(super) async fn explain(&self, error: Error) -> Error {
        let is_known =
            |found: &Error| matches!(*found.cause, Cause::Git(GitError::TooOld { .. } | GitError::NoIdentity));
        self.check_git().await.err().filter(is_known).unwrap_or(error)
    }

    /// The major and minor numbers, and the line that git prints.
    pub(super) async fn git_version(&self) -> Result<((u32, u32), String)> {
        let said = self.git("version").text().await?;
        let mut numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
        Ok(((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)), said))
    }
}

pub(super) fn plain_command(folder: &Path) -> std::process::Command {
    let mut command = std::process::Command::new("git");
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    command
}

impl GitCommand {
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs in another of the user's checkouts. Never give it a folder that an agent can write.
    pub fn within(mut self, checkout: &Path) -> Self {
        self.command.current_dir(checkout);
        self
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input_from(Input::Bytes(bytes.into()))
    }

    pub fn input_from(self, input: Input) -> Self {
        Self { input: Some(input), ..self }
    }

    /// For output that may be too large to hold.
    pub fn output_to(self, file: File) -> Self {
        Self { output: Output::File(file), ..self }
    }

    /// For a command that prints nothing.
    pub(super) fn without_output(self) -> Self {
        Self { output: Output::Nothing, ..self }
    }

    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// The output of a command that must succeed, without its last line end.
    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().to_owned())
    }

    /// The output of a command that must succeed.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let finished = self.finish().await?;
        if finished.status == Some(0) { Ok(finished.stdout) } else { Err(finished.error(&verb)) }
    }

    /// For a command whose failure is an answer.
    pub async fn finish(mut self) -> Result<GitOutput> {
        // The supervisor's lock goes along in the place of a stream that git does not use.
        let unused = || match &self.repo.child_lock {
            Some(lock) => lock.try_clone().map(Stdio::from).on("share", "the git lock"),
            None => Ok(Stdio::null()),
        };
        let (stdin, input) = match self.input {
            Some(Input::Bytes(bytes)) => (Stdio::piped(), bytes),
            Some(Input::File(file)) => (file.into(), Vec::new()),
            None => (unused()?, Vec::new()),
        };
        let stdout = match self.output {
            Output::Returned => Stdio::piped(),
            Output::File(file) => file.into(),
            Output::Nothing => unused()?,
        };
        self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped());
        // In a group of its own, git is not cut short by Ctrl-C. In a session, a signer can't wait on the terminal.
        let mut command = CommandWrap::from(self.command);
        if SELF_CONTAINED.contains(&self.verb.as_str()) || !*HAS_TERMINAL {
            command.wrap(ProcessGroup::leader())
        } else {
            command.wrap(ProcessSession)
        };
        let mut child = command.spawn().map_err(|error| GitError::NotStarted { said: error.to_string() })?;
        let (stdin, stdout, stderr) = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let feed = async {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its status says why.
                let _ = stdin.write_all(&input).await;
            }
            Ok(())
        };
        let run = async { tokio::try_join!(feed, drain(stdout), drain(stderr), child.wait()) };
        let Ok(ended) = tokio::time::timeout(self.deadline, run).await else {
            let _ = Box::into_pin(child.kill()).await;
            return Err(GitError::TimedOut { command: self.verb, seconds: self.deadline.as_secs() }.into());
        };
        let ((), stdout, stderr, status) = ended.on("run", "git")?;
        let is_reader_gone = status.signal() == Some(Signal::PIPE.as_raw());
        Ok(GitOutput { status: status.code(), is_reader_gone, stdout, stderr: text::decode(&stderr).into_owned() })
    }
}

impl GitOutput {
    pub fn error(&self, verb: &str) -> Error {
        GitError::Failed { command: verb.to_owned(), said: text::clip(self.stderr.trim(), 4000).into() }.into()
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
