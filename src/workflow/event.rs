//! What the log holds. Stored logs must open in every later release, so a stored name never changes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{
    Attachment, Block, CheckFailure, CheckName, Commit, Consent, Cost, Description, Feedback, Iteration, ModelName,
    Position, PullEvent, PullId, PullRequest, Refusal, Requirements, Review, Schedule, Seed, Seen, Source, Status,
    Strategy, TaskId, Usage,
};
use crate::error::{Cause, Error};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Actor {
    User,
    Pm,
    Developer,
    Reviewer,
    Merger,
    Engine,
}

/// An event that is yet to be recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub actor: Actor,
    pub task: Option<TaskId>,
    pub event: Event,
}

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub at: Timestamp,
    pub actor: Actor,
    pub task: Option<TaskId>,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    /// A message for the PM.
    Said {
        text: String,
        source: Source,
        /// The questions that the user had been shown, which are all that the PM may answer for them.
        #[serde(default, skip_serializing_if = "Seen::is_empty")]
        seen: Seen,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<Attachment>,
    },
    /// What the PM said before a tool call.
    Remarked {
        text: String,
    },
    /// The PM has dealt with the oldest message.
    Replied {
        text: String,
    },
    /// The oldest message goes unanswered.
    ReplyFailed {
        error: Error,
    },
    /// The user has stopped the PM's turn, so the oldest message goes unanswered.
    ReplyInterrupted,
    /// The PM reads each later message without the earlier ones.
    ConversationStarted,
    /// The engine's own question to the user.
    MergeProposed {
        head: Commit,
    },
    /// The engine's question whether to start these planned tasks.
    StartProposed {
        tasks: Vec<TaskId>,
    },
    /// The gate's refusal of an action or a tool.
    Denied {
        attempt: String,
    },
    /// A command that the rules turned down.
    Refused {
        error: Refusal,
    },
    /// A fault that holds nothing up.
    Warned {
        error: Error,
    },
    /// One model call. `verified` says that the provider named the model.
    Spent {
        day: Date,
        model: ModelName,
        verified: bool,
        usage: Usage,
        #[serde(default)]
        cost: Cost,
    },
    /// The first task fixes the base, so that the user's checking out another branch changes nothing.
    BaseChosen {
        branch: String,
    },
    /// `lacking` are the tools that the manifests call for and the machine does not have.
    RecipeInferred {
        setup: Vec<String>,
        checks: Vec<String>,
        lacking: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        left_out: Vec<String>,
    },
    /// With a task, the user allowed them. Without one, `setup` reached them.
    HostsOpened {
        hosts: BTreeSet<String>,
    },
    /// `setup` no longer opens it either.
    HostClosed {
        host: String,
    },
    /// A standing instruction of the user's, for every role.
    Remembered {
        text: String,
    },
    /// It no longer holds.
    Forgotten {
        text: String,
    },

    /// An interval counts from this moment.
    ScheduleAdded {
        schedule: Schedule,
    },
    /// Or resumed. The slots in between are skipped.
    SchedulePaused {
        label: String,
        paused: bool,
    },
    /// Its label is free again.
    ScheduleRemoved {
        label: String,
    },
    /// `missed` says that the slot was too long ago, so nothing follows.
    ScheduleFired {
        label: String,
        missed: bool,
    },
    /// The heartbeat's list of what has not moved.
    Reminded {
        tasks: Vec<(TaskId, Status)>,
    },
    /// The open PRs of `origin` are to be reviewed.
    #[serde(rename = "sweep_asked")]
    ListingAsked,
    /// That listing is done, and found `changed` PRs with something new.
    #[serde(rename = "swept")]
    Listed {
        changed: usize,
    },
    /// Of someone else's PR.
    Pull {
        pull: PullId,
        event: PullEvent,
    },

    /// A task's first event.
    Created {
        iteration: Iteration,
        title: String,
        body: String,
        after: Vec<TaskId>,
        issue: Option<u64>,
    },
    /// Its worktree is to begin with this change.
    Seeded {
        seed: Seed,
    },
    /// The user's files, for its developer and its reviewer.
    Attached {
        attachments: Vec<Attachment>,
    },
    /// The task has a new position. If its head had to follow, `Moved` comes next.
    Based {
        #[serde(rename = "footing")]
        position: Position,
    },
    /// The head has to be moved onto the base's tip before it can go on.
    BaseMoved,
    /// Each later hand-out goes to this agent.
    DeveloperChosen {
        agent: String,
    },
    /// The agent starts a new conversation on the task.
    HandedOut {
        agent: String,
        model: ModelName,
    },
    /// The next hand-out starts a new conversation.
    TakenBack,
    /// `conflicts` are the unfinished files that did not move there cleanly.
    WorktreeSet {
        path: PathBuf,
        commit: Commit,
        conflicts: Vec<String>,
        /// The unfinished work on top of `commit`, which the worktree is about to be given.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        checkpoint: Option<Commit>,
    },
    /// The developer may change the worktree from here on. On a worker, each of its calls brings a checkpoint.
    TurnStarted {
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        on_worker: bool,
    },
    /// The commands of the task's present step run on this worker.
    Placed {
        worker: String,
    },
    /// The step goes on elsewhere, from its checkpoint.
    WorkerLost {
        worker: String,
        /// The worker said itself that the task's slot had ended.
        #[serde(default)]
        has_answered: bool,
    },
    /// The step waits for a worker, or for a server on the way to one.
    WorkerWaitBegan {
        error: Error,
    },
    WorkerWaitEnded,
    /// The commit has all of the worktree's unfinished work.
    Checkpointed {
        commit: Commit,
    },
    /// Until the next checkpoint, only the worker has all of the work.
    CheckpointFailed {
        error: Error,
    },
    /// All that has changed in the worktree since the developer left it, which may be nothing again. `added` are the
    /// new ones among the files. The checkpoint that has them comes next.
    EditedByHand {
        files: Vec<String>,
        added: Vec<String>,
    },
    /// The worktree's unfinished work now counts from `files`, a commit of just what it holds.
    /// `Moved` follows, unless the head had all that.
    EditTakenIn {
        files: Commit,
        how: TakenIn,
    },
    /// `kept` is a ref, or a folder, with work that the task does not go on from.
    SavedAside {
        kept: String,
    },
    /// The task goes on without some of its unfinished work. `aside` is what was found in the worktree's place.
    WorkMissing {
        aside: Option<Commit>,
    },
    /// They join the task's offer.
    HostsRefused {
        hosts: BTreeSet<String>,
    },
    /// A new head, which starts with no checks, no review and no word.
    Submitted {
        head: Commit,
        description: Description,
    },
    /// The developer owes another submission.
    SentBack {
        feedback: Feedback,
    },
    /// `checks` is empty in a repository that has none.
    ChecksPassed {
        head: Commit,
        checks: Vec<String>,
        waived: Vec<CheckName>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        setup: Vec<String>,
        /// What each check printed. Format 1 kept none.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        outputs: Vec<String>,
    },
    /// The settings name a check that the head has not run.
    ChecksOutdated {
        head: Commit,
    },
    /// It passed when it was run again.
    CheckFlaked {
        head: Commit,
        failure: CheckFailure,
    },
    /// The head can't be merged until it passes, or the user waives it.
    CheckFailed {
        head: Commit,
        command: CheckName,
    },
    /// An outside effect is about to happen. It stays open until the task's next outcome.
    Intended {
        effect: Effect,
    },
    /// `change` is a digest of the head's own diff, by which an audit knows it once the commit is gone.
    Published {
        head: Commit,
        change: String,
        pr: PullRequest,
    },
    /// The forge does not have the task's PR under its number, so another is to be opened.
    PrLost,
    /// It is yet to be posted.
    Reviewed {
        review: Box<Review>,
    },
    /// The latest review is on the PR.
    ReviewPosted,
    /// The head changed, and the developer had no part in it.
    Moved {
        head: Commit,
        carried: Carried,
        conflicts: Vec<String>,
        by_hand: bool,
        /// The files that were changed by hand.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        edited: Vec<String>,
    },
    /// Someone wrote on the PR. `id` keeps it from being dealt with twice.
    Commented {
        id: String,
        author: String,
        text: String,
    },
    /// An approver's order on the PR comes to nothing. `comment` is its id.
    WordRefused {
        comment: String,
        author: String,
        error: Refusal,
    },
    /// The PR says why that comment merged nothing, unless the forge would not take the answer.
    WordAnswered {
        comment: String,
        is_posted: bool,
    },
    /// They differ from what the forge last said.
    RequirementsSeen {
        head: Commit,
        requirements: Requirements,
    },
    /// The branch does not require these, and the card is to show them.
    OptionalChecksFailed {
        checks: Vec<String>,
    },
    /// By rolegate's push of a head that only moved onto a new base.
    ApprovalDismissed,
    /// The task waits for the user.
    Blocked {
        block: Block,
    },
    /// The task goes on by itself at `until`.
    Paused {
        cause: Cause,
        until: Timestamp,
    },
    /// The user, or the PM for them, has lifted the block and reset the limits on tries.
    Resumed {
        onto_newest_base: bool,
    },
    /// Predecessors that were cancelled, or merged into their own, are replaced.
    Rechained {
        from: Vec<TaskId>,
        onto: Vec<TaskId>,
    },
    /// These suspected secrets and CI changes may be pushed.
    Allowed {
        fingerprints: Vec<String>,
    },
    /// The user's word, which puts the head in line to be merged.
    Consented {
        consent: Consent,
    },
    /// The forge forbids the usual one, and the word named none.
    StrategyChosen {
        strategy: Strategy,
    },
    /// The word does without these checks of the forge's, which have not finished.
    PendingWaived {
        checks: Vec<String>,
    },
    /// `commit` has the files that the forge will make of the head and `base`. If they are the head's, it `is_tested`.
    MergeResultMade {
        base: Commit,
        commit: Commit,
        is_tested: bool,
    },
    /// The head is moved onto that base, where the failure can be dealt with.
    MergeResultFailed {
        commit: Commit,
        command: String,
    },
    /// The merge is refused if it still waits at `until`. A forge's merge queue has its own time-outs.
    MergeWaits {
        on: Wait,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Timestamp>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        checks: Vec<String>,
    },
    /// The forge's merge queue has put the PR out for that. The word stands.
    ConflictInQueue,
    /// The forge's merge queue has stopped showing the PR, with no reason, or shows it again.
    QueuePlaceSeen {
        is_inside: bool,
    },
    /// The forge's merge queue does not have the PR, and has not merged it.
    LeftQueue,
    /// The base's last commit before the task's change, where that is not the task's start. `Merged` follows.
    LandedOn {
        base: Commit,
    },
    /// The merge is due again.
    WaitEnded,
    /// What the head that is about to be merged does to each file. An audit needs neither the commit nor git's diff.
    ChangeRecorded {
        head: Commit,
        files: Vec<FileChange>,
    },
    /// The consent is used up, and nothing was merged.
    MergeRefused {
        error: Refusal,
    },
    /// `by_hand` says that someone else did it, on the forge or in git.
    Merged {
        commit: Commit,
        by_hand: bool,
    },
    /// `on_forge` says that someone closed its PR.
    Cancelled {
        on_forge: bool,
    },
    /// `kept` names the refs that hold unmerged work.
    #[serde(rename = "tidied")]
    CleanedUp {
        kept: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Push,
    PullRequest,
    Review,
    Merge,
    Delete,
}

/// What a merge waits for. Format 1 stored the aliases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    #[serde(alias = "the forge's CI")]
    Ci,
    #[serde(alias = "the forge's merge queue")]
    ForgeQueue,
    /// The head or the base moved at the very moment of the merge.
    #[serde(alias = "the branches to stop moving")]
    Branches,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Its mode and its object's id, such as `100644 e69de29…`. `None` where there is no such file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// A digest of the lines that were removed and added, which is all that can be compared after a rebase.
    pub lines: String,
}

/// What an edit by hand became.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TakenIn {
    Nothing,
    /// The user had committed it.
    Commit,
    /// The engine has committed the files.
    Files,
}

/// What a moved head inherits from the old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carried {
    Nothing,
    /// Its own diff is the same, so the verdict and the grant hold.
    Verdict,
    /// Its whole tree is the same too.
    VerdictAndChecks,
}

impl Event {
    pub fn by(self, actor: Actor, task: impl Into<Option<TaskId>>) -> Fact {
        Fact { actor, task: task.into(), event: self }
    }
}
