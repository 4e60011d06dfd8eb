//! What keeps a step of a task, or a role, from going on.

use super::{Cause, Error};

errors! { Task(TaskError) {
    Denied { role: String, attempt: String } => Refused,
        "The permission table does not let the {role} use `{attempt}` here.", "`rolegate policy` shows what each role may do.";
    QuotaGone { inner: Box<Cause> } => Refused, "{inner}", "It has not come back after many tries.";
    Unsettled { task: String, inner: Error } => Wrong,
        "{task} was interrupted, and can't be settled. {cause}", "{next}", where cause = &inner.cause, next = inner.next();

    NoPm { file: String } => Wrong,
        "No agent plays the PM.", "Set `pm` under [roles] in {file}. `rolegate task add` needs no PM.";
    PmFailed { inner: Error } => Refused,
        "{cause}", "{next} The PM has not answered, so then say it again.", where cause = &inner.cause, next = inner.next();
    NoOtherReviewer => Wrong, "Every reviewer is a model that wrote this task.", "Add another model to `reviewers`.";
    NoDeveloper => Wrong,
        "Any developer would leave this task without a reviewer of another model.", "Add another model to `reviewers`.";
    UnreviewableDeveloper { agent: String } => Wrong,
        "With `{agent}` as its developer, the task would have no reviewer of another model.",
        "Name another agent, or add an agent with another model to `reviewers` under [roles].";
    ChosenDeveloper { task: u32, inner: Error } => Wrong,
        "The developer that was chosen for this task can't take it. {cause}",
        "{next} `rolegate retry {task} --agent NAME` gives it to another.", where cause = &inner.cause, next = inner.next();

    NoBase { base: String } => Wrong,
        "The base branch `{base}` does not exist.", "Create or push that branch, or set `base` in .pm/config.toml.";
    BaseName { base: String } => Wrong, "`{base}` can't be the name of a branch.",
        "Check out the branch that tasks should merge into, or set `base` in .pm/config.toml.";
    BaseUnknown => Wrong, "No branch is checked out, so the base is unknown.",
        "Check out the branch that tasks should merge into, or set `base` in .pm/config.toml.";
    OtherBase { task: String, number: u32, target: String, base: String } => Refused,
        "{task} was made for {target}, and the base is now {base}.",
        "Set `base` back, or move the task to {base} with `rolegate retry {number}`.";
    NoSuchBranch { branch: String } => Wrong, "There is no branch `{branch}`.", "`git branch --all` lists them.";
    UnrelatedBranch { branch: String, base: String } => Refused,
        "{branch} and {base} have no commit in common.", "Rebase it onto {base}. In a shallow clone, run `git fetch --unshallow`.";
    EmptyBranch { branch: String, base: String } => Refused,
        "{branch} changes nothing that {base} lacks.", "Commit your work on it first. Uncommitted changes are not taken.";
    NotMerged { task: String, number: u32, status: String } => Refused,
        "{task} is {status}, so nothing of it is there to revert.", "`rolegate show {number}` tells its story.";
    LandedUnknown { task: String, commit: String } => Refused,
        "Git's history does not show just what {task} brought to the base.",
        "Undo it yourself with `git revert`, starting from {commit}.";
    SeedPruned { commit: String } => Refused,
        "The task was to begin with {commit}, which git has pruned since.", "Cancel the task, or fetch that commit again.";
    NothingToRevert { task: String, base: String } => Refused,
        "{base} no longer has the change of {task}.", "There is nothing to undo. `git log {base}` shows what became of it.";
    LayersConflict { task: String, paths: Vec<String> } => Refused,
        "{task} conflicts with the rest of what this task comes after, in {paths}.",
        "Merge those tasks first. The conflict then goes to the developer of {task}.", where paths = paths.join(", ");
    ForeignCommits { task: String } => Refused,
        "The history of {task} holds commits that are neither its own nor the base's, and `--merge` would land them.",
        "Squash or rebase it.";
    ForeignCommitsInQueue { task: String } => Refused,
        "The history of {task} holds commits that are neither its own nor the base's, and the merge queue would land them.",
        "Cancel it, and make its change again in a new task.";
    BranchStays { branch: String, path: String } => Refused, "The branch {branch} stays, since it is checked out in {path}.",
        "Switch to another branch there, then delete it with `git branch -D {branch}`.";
    BranchRewritten { branch: String } => Refused,
        "{branch} was rewritten here, and rolegate never forces a push.",
        "Push it yourself, with `git push --force-with-lease origin {branch}`.";
    Retargeted { base: String } => Refused,
        "Someone has aimed the PR at {base}, which the task was neither made for nor tested on.",
        "Aim it back, or merge it by hand.";
    ForgeNowLocal { task: String, url: String } => Refused,
        "The PR of {task} is {url}, and the forge is now the local one.",
        "Put back `origin` and its entry under [forges], or cancel the task.";
    NoPullsOnLocalForge => Wrong, "The forge is local, so there are no other people's PRs to review.",
        "Add the host of `origin` under [forges] in your settings.";

    NotSetUp => Refused, "The worktree could not be set up.", "`rolegate doctor` tries its `setup`.";
    ConflictMarkers { path: String } => Refused, "{path} still has conflict markers.", "Resolve the conflict.";
    SubjectRefused { subject: String, said: String } => Refused,
        "The change would land as `{subject}`, and the `commit-msg` hook refuses that subject. It is made by the \
         repository's `pr_title` from the `title` in `submit`, or else from the task's title.\n{said}",
        "Submit again with another `title`.";
    MaskInFile { path: String, mask: String, start: String } => Refused,
        "{path} has {mask} where a real key was. Restore that line from {start}.", "Submit again.";
    NoWorktree { task: String, status: String } => Refused,
        "{task} is {status}, and has no worktree.", "`rolegate status` lists the others.";
    WorktreeChanged { task: String } => Refused,
        "The worktree of {task} is not as rolegate left it.",
        "It is saved and built again at the developer's next turn, as after `rolegate run` or `revise`.";
    InsideWorktree => Wrong, "This is inside a task's worktree.", "Run rolegate in your own checkout.";
    DevelopersFiles { task: Option<u32> } => Wrong,
        "This is inside a task's worktree. A developer wrote its files, so rolegate reads them only in a sandbox.",
        "`rolegate diff {n}` shows the task's change. Review your own work in your own checkout.",
        where n = task.map_or("N".into(), |number| number.to_string());
} }
