//! Faults of git, of the user's repository and of its remotes.

use super::Cause;

errors! { Git(GitError) {
    NotStarted { said: String } => Wrong, "Could not start git: {said}.", "Install git, and put it on PATH.";
    TooOld { said: String, oldest: String } => Wrong, "{said} is too old.", "Install git {oldest} or later.";
    NoIdentity => Wrong, "git does not know who you are.",
        "Commits carry your identity. Set it with `git config --global user.name` and `user.email`.";
    BadSettings { said: String } => Wrong, "{said}", "Mend git's settings, then try again.";
    Failed { command: String, said: String } => Wrong,
        "`git {command}` failed: {said}", "Mend what git reports, then try again.";
    TimedOut { command: String, seconds: u64 } => Wrong,
        "`git {command}` did not finish in {seconds} s.", "Run it by hand, to see what it waits for.";

    NotARepository { path: String } => Wrong,
        "{path} is not in a git repository.", "Change to one, or make one with `git init`.";
    BareRepository => Wrong, "This is a bare git repository.", "Run rolegate in a checkout. `git worktree add` makes one.";
    Unreadable { said: String } => Wrong,
        "Could not read the git repository: {said}.", "Check that `git status` and `git fsck` work here.";
    ShallowClone { commit: String } => Wrong,
        "This shallow clone lacks the parent of {commit}.", "Run `git fetch --deepen 1`, then try again.";
    CommitFailed { inner: Box<Cause> } => Wrong, "{inner}", "Check `git config user.name` and `git config user.email`.";
    SignedCommitFailed { inner: Box<Cause> } => Wrong, "{inner}",
        "Your commits are signed. Unlock the key in gpg-agent or ssh-agent, and check user.name and user.email.";

    BranchNotMoved { branch: String, inner: Box<Cause> } => Refused,
        "Could not move {branch}. {inner}", "Nothing has changed. Mend that, then merge again.";
    WouldOverwrite { paths: String } => Refused,
        "The merge would overwrite what you have not committed: {paths}.", "Commit, stash or move that, then merge again.";
    /// `command` is git's, such as `rebase`.
    OperationInProgress { command: String, branch: String, path: String } => Refused,
        "A {operation} of {branch} is in progress in {path}.", "Finish or abort the {operation}, then merge again.",
        where operation = if command == "am" { "`git am`" } else { command };
    IndexLocked { path: String } => Refused,
        "Another git holds {path}.", "Let it finish, or remove that file if none is running. Then merge again.";
    IndexKeepsChanging { branch: String } => Refused,
        "Another program keeps changing the index of the checkout of {branch}.", "Let it finish, then merge again.";
    UndoLogDamaged { path: String, said: String } => Wrong,
        "The journal of an unfinished merge, {path}, is damaged: {said}.", "Check `git status`, then remove that file.";

    PushRejected { url: String, reason: String, said: String } => Refused, "{url} refused the push {reason}: {said}",
        "Check the branch's rules there, and that the token has the scopes that `rolegate manual forges` lists.";
    TokenDenied { command: String, url: String } => Refused, "The forge's token may not {verb} {url}.",
        "Check that it is valid, and has the scopes that `rolegate manual forges` lists.", where verb = transfer(command);
    RemoteDenied { command: String, url: String, said: String } => Refused, "Could not {verb} {url}: {said}",
        "Check the address, and your access to it. `git remote -v` shows it.", where verb = transfer(command);
    TransferFailed { command: String, url: String, said: String } => Wrong, "Could not {verb} {url}: {said}",
        "Check the connection, then try again.", where verb = transfer(command);
} }

/// What a git command does to a remote.
fn transfer(command: &str) -> &str {
    match command {
        "fetch" => "fetch from",
        "lfs" => "push LFS files to",
        _ => "push to",
    }
}
