//! Faults of sandboxes, and of git within them.

use super::Cause;

const TRY_AGAIN: &str = "Try again. `rolegate doctor` tests the sandbox.";
const MEND_GIT: &str = "Mend what git reports, then try again. `rolegate shell TASK` opens a task's sandbox.";

errors! { Sandbox(SandboxError) {
    NeedsLinux => Wrong, "This needs a sandbox, and sandboxes need Linux.",
        "With `[workers]` in your settings, tasks run on a Linux machine or VM, as `rolegate manual workers` shows. For `try`, \
         `shell`, `demo` or an external agent, run rolegate itself there.";
    NoBubblewrap => Wrong, "Agents work in a sandbox, and bubblewrap (`bwrap`) is not on PATH.",
        "Install the package `bubblewrap`, as with `sudo apt install bubblewrap`.";
    SelfTestFailed { inner: Box<Cause> } => Wrong, "{inner}",
        "bubblewrap 0.8 or later must be able to make user namespaces: try `bwrap --unshare-all --ro-bind / / true`. On \
         Ubuntu, give bwrap an AppArmor profile that allows `userns`. Elsewhere, check the sysctls \
         `user.max_user_namespaces` and `kernel.unprivileged_userns_clone`. A container must allow nested namespaces.";
    NoShell => Wrong, "The sandbox can't run commands, since it has no `bash`.", "Install bash, and put it on PATH.";
    NotIsolated { program: String } => Wrong, "The sandbox that {program} makes lets the host's files or network in.",
        "No command runs in it. Put the real bubblewrap first on PATH.";
    Stopped { said: String } => Wrong, "The bubblewrap sandbox stopped: {said}.", "{TRY_AGAIN}";
    NoAnswer { seconds: u64 } => Wrong, "The bubblewrap sandbox stopped: it gave no answer in {seconds} s.", "{TRY_AGAIN}";
    WorktreeVanished { task: String, path: String } => Wrong, "The worktree of {task} has vanished from {path}.",
        "`rolegate retry {task}` makes it again from the task's last checkpoint.";

    BadProxy => Wrong, "One of http_proxy, https_proxy and all_proxy is not a proxy's address.", "Correct or unset it.";
    BadMount { path: String, exists: bool } => Wrong,
        "`sandbox.mounts` names {path}, which {why}.", "Name just the folder that the tests need.",
        where why = if *exists { "holds your home, repository or settings" } else { "does not exist" };
    BadCopy { path: String } => Wrong, "`sandbox.copy` names {path}, which is not a file of at most 4 MiB.",
        "Use `sandbox.mounts` for folders and large files.";
    NoAgentProgram { program: String } => Wrong,
        "The agent's program `{program}` is not installed outside the repository, or not on PATH.",
        "Install it, or give its absolute path in `command` under the agent's settings.";

    NoStart => Wrong, "This repository does not say how it is started, so there is nothing to run.",
        "Set `start` in .pm/config.toml, as in `start = \"npm run dev\"`.";
    NothingToTry { task: String } => Refused,
        "{task} has changed nothing yet.", "`rolegate watch {task}` follows its developer.";
    TrialNotSetUp { command: String, output: String } => Refused,
        "The change can't be tried, since `{command}` failed:\n{output}",
        "Send the task back with `rolegate revise`, or mend `setup` or `services` in .pm/config.toml.";
    StartEnded { command: String, status: Option<i32> } => Refused, "`{command}` {how}, so there is nothing left to try.",
        "Its output is above. `start` in .pm/config.toml must keep its server in the foreground.",
        where how = status.map_or("was ended".into(), |status| format!("exited with status {status}"));

    GitFailed { inner: Box<Cause> } => Wrong, "git failed in the sandbox: {inner}", "{MEND_GIT}";
    SubmoduleNotFilled { path: String, inner: Box<Cause> } => Wrong,
        "git failed in the sandbox: The submodule {path} could not be filled. {inner}", "{MEND_GIT}";
    SubmoduleLacksCommit { path: String, commit: String } => Wrong,
        "Your copy of the submodule {path} lacks the commit {commit}.",
        "Run `git submodule update --init --recursive` on the base branch, then try again.";
    NoLfs => Wrong, "This repository uses Git LFS, which is not installed here.",
        "Install git-lfs, run `git lfs install` and `git lfs pull`, then try again.";
    PartialClone { inner: Box<Cause> } => Wrong,
        "This is a partial clone, and its missing files could not be fetched. {inner}",
        "Check that `git fetch` works here, then try again.";

    // Why a commit goes back to its developer, who reads only the cause.
    GitUnfinished => Refused,
        "A git command, such as a rebase, is unfinished, so the files lack some of the work. Finish it as `git status` \
         says, or a merge with `git commit`. `--abort` would discard your edits since it stopped.",
        "`git status` in the sandbox says what is left.";
    SubmoduleEdited { path: String } => Refused,
        "Files in the submodule {path} were changed, and a task can't commit there. Undo that change.", "";
    SubmoduleMoved { path: String } => Refused,
        "The submodule {path} is at a commit that the user's copy lacks. Put it back where it was.", "";
    CopyCommitted { path: String } => Refused, "{path} is the user's own file, and must stay out of the commit.", "";
} }

impl Cause {
    /// Whether no sandbox can work on this machine, whatever the task.
    pub fn is_failed_self_test(&self) -> bool {
        use SandboxError::{NoShell, NotIsolated, SelfTestFailed};
        matches!(self, Self::Sandbox(SelfTestFailed { .. } | NoShell | NotIsolated { .. }))
    }
}
