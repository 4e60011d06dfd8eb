//! Why a review can't start, or does not count.

use super::Cause;

const READ_LESS: &str = "Split the change, scan fewer paths, or add what needs no review to `skip` in .pm/config.toml.";

errors! { Review(ReviewError) {
    NoSuchRevision { revision: String } => Wrong,
        "`{revision}` names no commit.", "Check the spelling with `git log`, or fetch it first.";
    NoCommonCommit { from: String, to: String } => Wrong, "`{from}` and `{to}` have no commit in common.",
        "Name two revisions of one history. In a shallow clone, run `git fetch --unshallow` first.";
    OutsideRepository { path: String } => Wrong, "{path} is outside this repository.", "Run the scan from inside its own.";
    NothingToScan { path: String } => Wrong,
        "There is nothing to scan in {path}: it is empty, ignored by git, or in a submodule.",
        "Name files that `git status` or `git ls-files` lists.";
    TooManyFiles => Wrong, "There is more to read than the limit of 10,000 files for one review.", "{READ_LESS}";
    TooMuchText => Wrong, "There is more to read than the limit of 32 MiB of text for one review.", "{READ_LESS}";
    NoRuleFile { path: String } => Wrong, "There is no rule file {path}.", "Check the path after --rule.";
    WrongPattern { file: String, said: String } => Wrong, "{file} has a wrong path: {said}.", "Write it as in .gitignore.";

    NoReviewers { file: String } => Wrong,
        "{file} names no reviewers.", "Run `rolegate init`, or add an agent to `reviewers` under [roles].";
    AllExcluded => Wrong,
        "Excluding those models leaves no reviewer.", "Add an agent with another model to `reviewers` under [roles].";
    WriterAnswered { asked: String, answered: String } => Refused,
        "The review is void: {asked} was asked, but {answered} answered, and that model wrote the task.",
        "Turn off the provider's fallback, or change `reviewers`.";
    ExcludedAnswered { answered: String } => Refused,
        "The provider answered with {answered}, which is excluded, so the review is void.",
        "Run it again, or turn off the provider's fallback to that model.";

    DaySpent { budget: String } => Refused,
        "The limit {budget} is spent, so no model is called until midnight.", "To go on sooner, raise it under [limits].";
    BudgetSpent { budget: String, is_tokens: bool } => Refused,
        "The limit {budget} is spent.", "Raise it under [limits]{option}. A scan goes on from here when you run it again.",
        where option = if *is_tokens { ", or give a higher --max-tokens" } else { "" };
    RepeatedCall { tool: String } => Refused,
        "The model keeps calling `{tool}` several times in one reply.", "Run the review again, or with another model.";
    Stopped { inner: Box<Cause> } => Refused, "{inner}", "Run the review again later, or with another model.";
    /// `reason` is the verdict's, for the first file that failed.
    NothingRead { reason: String } => Refused, "{reason}", "Mend that, then ask the PM to review the open PRs.";
} }
