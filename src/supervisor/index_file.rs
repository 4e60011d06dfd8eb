//! Keeps `.pm/iterations.json` close behind the log. Nothing ever reads it back.

use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::error::{IoContext, Result, SystemError};
use crate::git::Repo;
use crate::messages::index::Index;
use crate::sandbox;
use crate::workflow::{RepoState, State, StoreId};

const PATH: &str = ".pm/iterations.json";
const STAMP: &str = "index-stamp.json";
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// However long the history, writing it takes at most this share of the supervisor's time.
const PAUSE_PER_WRITE_TIME: u32 = 50;

pub(super) struct IndexFile {
    repo: Repo,
    written: Option<u64>,
    not_before: Instant,
    has_failed: bool,
}

/// Lets the next supervisor see that the file is current and untouched, without the whole history.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    version: String,
    store: StoreId,
    seq: u64,
    /// The file's inode, size and time of change.
    file: (u64, u64, i64, i64),
}

impl Stamp {
    fn of(repo: &Repo, RepoState { store, seq, .. }: &RepoState) -> Option<Self> {
        let file = repo.root().join(PATH).symlink_metadata().ok()?;
        let file = (file.ino(), file.size(), file.ctime(), file.ctime_nsec());
        Some(Self { version: env!("CARGO_PKG_VERSION").into(), store: store.clone(), seq: *seq, file })
    }
}

impl IndexFile {
    pub fn new(repo: Repo, state: &State) -> Result<Self> {
        exclude_from_git(&repo)?;
        let stamp = sandbox::load_json::<Stamp>(&repo.private_dir().join(STAMP));
        let written = stamp.filter(|stamp| Stamp::of(&repo, &state.repo_state).as_ref() == Some(stamp));
        let written = written.map(|stamp| stamp.seq);
        Ok(Self { repo, written, has_failed: false, not_before: Instant::now() + SHORTEST_PAUSE })
    }

    /// When to call [`IndexFile::update`], if the file is behind.
    pub fn due(&self, state: &State) -> Option<Instant> {
        (self.written != Some(state.repo_state.seq) && !self.has_failed).then_some(self.not_before)
    }

    /// It fails once at most, and is then left alone. No work depends on it.
    pub fn update(&mut self, state: &State) -> Result<()> {
        let started = Instant::now();
        self.write(state).inspect_err(|_| self.has_failed = true)?;
        self.written = Some(state.repo_state.seq);
        self.not_before = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WRITE_TIME);
        Ok(())
    }

    fn write(&self, state: &State) -> Result<()> {
        let (folder, path) = (self.repo.root().join(".pm"), self.repo.root().join(PATH));
        if folder.is_symlink() {
            return Err(SystemError::IndexBehindLink.into());
        }
        fs::create_dir_all(&folder).on("create", &folder)?;
        let draft = path.with_extension("json.new");
        // A draft that is already there could be a link too.
        let _ = fs::remove_file(&draft);
        let mut file = BufWriter::new(File::create_new(&draft).on("write", &draft)?);
        serde_json::to_writer_pretty(&mut file, &Index::of(state))
            .map_err(Into::into)
            .and_then(|()| file.flush())
            .on("write", &draft)?;
        fs::rename(&draft, &path).on("write", &path)?;
        sandbox::save_json(&self.repo.private_dir().join(STAMP), &Stamp::of(&self.repo, &state.repo_state))
    }
}

fn exclude_from_git(repo: &Repo) -> Result<()> {
    let (folder, pattern) = (repo.common_dir().join("info"), format!("/{PATH}*"));
    let path = folder.join("exclude");
    let patterns = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.on("read", &path)?,
    };
    if patterns.split(|byte| *byte == b'\n').any(|line| line.trim_ascii() == pattern.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(&folder).on("create", &folder)?;
    File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(format!("\n{pattern}\n").as_bytes()))
        .on("write", &path)
}
