//! What a supervisor and a worker say to each other. None of it is stored for good, so it may change in any release.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::payload::{Pack, Payload};
use super::store::Digest;
use crate::config::sandbox::{HostPattern, RepoFile};
use crate::error::{Cause, Error, Result, SandboxError};
use crate::files::FileTool;
use crate::sandbox::user_files::UserFiles;
use crate::sandbox::workspace::Kind;
use crate::sandbox::{MachineFacts, Recipe, ShellCommand};
use crate::workflow::{Activity, Attachment, Commit, TaskId};

/// The ref that holds the base in a mirror.
pub const BASE_REF: &str = "refs/heads/base";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A [`CallKind::Follow`] is answered this often within a lease's timeout.
pub const FOLLOWS_PER_TIMEOUT: u32 = 4;

/// The input and the answer of the activity on the shared queue. Unlike all else here, its fields stay the same in
/// every release, so that each side can name the other's version.
#[derive(Serialize, Deserialize)]
pub struct Handshake {
    pub version: String,
    pub name: String,
    /// A [`LeaseRequest`], and then a [`Grant`] or an error. It is null in an answer to another version.
    pub body: Value,
}

impl Handshake {
    /// The other side's name or version, which may be any text.
    pub fn shown(said: &str) -> String {
        crate::text::excerpt(said, 80)
    }
}

#[derive(Serialize, Deserialize)]
pub struct LeaseRequest {
    pub id: u64,
    pub repository: Digest,
    pub task: TaskId,
    /// The lease ends if no call comes for this long.
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Grant {
    /// This run of the worker's own, for each [`Call`].
    pub queue: String,
    pub machine: MachineFacts,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub lease: u64,
    /// How many events the supervisor has had.
    pub seen: u64,
    /// Those that the user has allowed by now.
    pub open_hosts: BTreeSet<String>,
    pub kind: CallKind,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CallKind {
    /// A worker does each number once, however often it is asked. The supervisor has the answers below `oldest_open`.
    Do {
        number: u64,
        oldest_open: u64,
        request: Payload<Request>,
    },
    /// Answers once there are events, or in time to be asked again before the lease runs out.
    Follow,
    Release,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Done {
        events: Vec<(u64, MonitorEvent)>,
        reply: Result<Payload<Value>>,
    },
    /// The lease has ended, or its worker takes no more calls.
    Gone {
        had_begun: bool,
    },
}

/// What the worker's sandboxes have told their monitor.
#[derive(Clone, Serialize, Deserialize)]
pub enum MonitorEvent {
    Began(Activity),
    Ended(Activity),
    Printed(String),
    Refused(String),
}

/// Each comment names the reply. A `spec` is a [`Spec`] in the lease's folder of the store.
#[derive(Clone, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Request {
    /// The refs of the mirror, whose history it has.
    Survey { mirror: MirrorId },
    /// The LFS files of `commits` that the mirror still lacks.
    Receive { mirror: MirrorId, delivery: Delivery },
    /// The files are in the history's folder of the store.
    ReceiveLfs { mirror: MirrorId, files: Vec<Digest> },
    /// A `BaseSetup`.
    SetUpBase { spec: Digest },
    /// An optional `BaseSetup`.
    LastBaseSetup { spec: Digest },
    /// A `HookTrial`.
    TryHooks { spec: Digest },
    /// Later calls name the workspace by `number`. Only a worktree's `files` differ from its head.
    Open { number: u64, spec: Digest, head: Commit, files: Commit },
    /// An [`Acted`]. `saved` is the supervisor's newest checkpoint, which no pack need repeat.
    Act { workspace: u64, act: Act, hosts: BTreeSet<String>, saved: Commit },
}

/// The methods of a workspace.
#[derive(Clone, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Act {
    SetUp,
    Check,
    Run(ShellCommand),
    File(FileTool),
    Commit(String),
    MessageRefusal(String),
    SetHead(Commit),
    Close,
    /// Closes it, and saves nothing.
    Drop,
}

impl Request {
    pub fn name(&self) -> &'static str {
        if let Self::Act { act, .. } = self { act.into() } else { self.into() }
    }

    /// Whether it only gets a workspace ready, which another worker could do in its place.
    pub fn prepares(&self) -> bool {
        !matches!(self, Self::Act { .. })
    }
}

/// Whether a worker that fails so to get a workspace ready is unfit. If not, the repository is what the user must mend.
pub fn shows_unfit(error: &Error) -> bool {
    use SandboxError::{NoLfs, SubmoduleLacksCommit, SubmoduleNotFilled};
    !matches!(*error.cause, Cause::Sandbox(NoLfs | SubmoduleLacksCommit { .. } | SubmoduleNotFilled { .. }))
}

#[derive(Serialize, Deserialize)]
pub struct Acted<T> {
    pub result: T,
    /// Of a worktree, after a call that may write.
    pub checkpoint: Option<Result<NumberedCheckpoint>>,
}

/// Calls may be under way side by side, so the higher number is the newer.
#[derive(Serialize, Deserialize)]
pub struct NumberedCheckpoint {
    pub number: u64,
    pub made: PackedCommit,
}

/// A commit that a worker has made, with all that the supervisor lacks of it.
#[derive(Serialize, Deserialize)]
pub struct PackedCommit {
    pub commit: Commit,
    pub pack: Option<Pack>,
    /// In the lease's folder of the store.
    pub lfs_files: Vec<Digest>,
}

/// The repository, or one of its submodules.
#[derive(Clone, Serialize, Deserialize)]
pub struct MirrorId {
    pub submodule: Option<RepoFile>,
    /// It shows the kind of the ids.
    pub base: Commit,
    /// The commits whose parents the user's clone lacks.
    pub shallow: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    /// A pack in the history's folder of the store. It comes first.
    pub history: Option<Digest>,
    pub packs: Vec<Pack>,
    /// The base and the tags, if they differ from the mirror's.
    pub refs: Option<BTreeMap<String, Commit>>,
    /// Those whose LFS files are needed.
    pub commits: Vec<Commit>,
}

/// A `WorkspaceSpec`, with the user's settings that hold on any machine.
#[derive(Serialize, Deserialize)]
pub struct Spec {
    pub kind: Kind,
    pub base: Commit,
    pub recipe: Recipe,
    pub services: Vec<String>,
    pub hosts: BTreeSet<String>,
    pub stall: Duration,
    /// Each with its content in the lease's folder of the store.
    pub attachments: Vec<(Attachment, Digest)>,
    pub user_files: UserFiles,
    pub listed_hosts: Vec<HostPattern>,
    pub is_offline: bool,
    pub env: BTreeMap<String, String>,
}
