//! Faults of forges and their settings, and the reasons to hold back a push.

errors! { Forge(ForgeError) {
    UnknownHost { host: String } => Wrong,
        "The settings name no GitHub or Gitea at {host}.", "`rolegate manual forges` shows how to add one.";
    BadAddress => Wrong, "A forge's address is not a plain HTTP one.", "Set its `api_url`, as in `https://host/api/v1`.";
    BadRepositoryName { name: String } => Wrong, "`{name}` is not a repository on a forge.", "Name one as `org/name`.";
    TokenAndApp { host: String } => Wrong, "[forges.\"{host}\"] has both `token_env` and `app`.", "Remove one of them.";
    AppNeedsGithub { host: String } => Wrong,
        "[forges.\"{host}\"] has `app`, which only GitHub knows.", "Use `token_env` alone.";
    NoTokenSetting { host: String } => Wrong,
        "[forges.\"{host}\"] has no `token_env`.", "Set it to the name of a variable that holds a token.";
    VariableUnset { name: String, host: String } => Wrong,
        "The variable {name} is not set, and [forges.\"{host}\"] names it.", "Export {name}, then try again.";
    BadAppKey { path: String } => Wrong,
        "{path} is not an RSA private key in PEM form.", "Generate one on the App's settings page.";
    TokenRefused { credential: String, said: String } => Wrong,
        "The forge did not accept the token from {credential}: {said}",
        "Replace it with a valid one. `rolegate manual forges` lists the scopes.";
    TokenMalformed { credential: String } => Wrong,
        "The forge did not accept the token from {credential}: it has a space, or a character that is not ASCII.",
        "Replace it with a valid one. `rolegate manual forges` lists the scopes.";
    SignInFailed { credential: String, said: String } => Wrong, "Could not sign in as {credential}: {said}",
        "Check the App's id and key, and that it is installed on the repository.";
    /// `origin` is its new address, as a word of the shell, unless the settings name the repository.
    RepositoryMoved { from: String, to: String, origin: Option<String> } => Wrong, "The repository {from} is now {to}.",
        "{next}", where next = origin.as_ref().map_or_else(
            || format!("Name it as {to} in your settings."), |url| format!("Run `git remote set-url origin {url}`."));
    PushGoesElsewhere { repository: String } => Wrong,
        "`origin` pushes to another place than {repository}, where the PRs are opened.",
        "Look at `git remote -v`, and mend or remove its `pushurl` or `pushInsteadOf`.";
    AccountMayNotWrite { login: String, repository: String } => Wrong,
        "The account {login} may not write to {repository}.", "Give it write access there.";
    MayNotMerge { base: String } => Wrong,
        "The account may not merge into {base}.", "Give it write access, and add it to those whom the branch lets merge.";

    NoHttpClient { said: String } => Wrong, "{said}", "Install the system's CA certificates.";
    Unreachable { said: String } => Passing,
        "Could not reach the forge: {said}.", "Check the connection and `api_url`, then try again.";
    RateLimitSpent { minutes: u64 } => Passing,
        "The forge's rate limit is used up for {minutes} more minutes.", "Try again then.";
    RateLimitPersists => Wrong, "The forge's rate limit keeps turning rolegate back.", "Try again later.";
    /// `scopes` are those that the forge says would do.
    RequestFailed { request: String, status: u16, said: String, scopes: Option<String> } => Wrong,
        "The forge answered {status} to {request}: {said}", "{next}", where next = remedy(*status, scopes.as_deref());
    BadReply { request: String, said: String } => Wrong,
        "The forge's reply to {request} is not what its API promises: {said}.", "Check the forge's `kind` and `api_url`.";
    ReplyLacksList { request: String, pointer: String } => Wrong,
        "The forge's reply to {request} is not what its API promises: it lacks {pointer}.",
        "Check the forge's `kind` and `api_url`.";
    TooManyPages { path: String, most: usize } => Wrong,
        "The forge's list of {path} has over {most} pages.", "Check `api_url`.";
    BadDelivery { said: String } => Wrong,
        "Could not read a webhook delivery: {said}.", "Set the webhook's content type to application/json.";
    DeliveryLacksHeader { name: String } => Wrong,
        "Could not read a webhook delivery: it has no {name} header.", "Set the webhook's content type to application/json.";

    // A forge's API can lag behind its git server.
    BranchNotShown { branch: String } => Passing, "The forge does not show {branch} yet.", "Try again in a moment.";
    CommitNotShown { commit: String } => Passing, "The forge does not show the commit {commit} yet.", "Try again in a moment.";
    HeadNotShown { pr: u64 } => Passing, "The forge does not show the head of PR {pr} yet.", "Try again in a moment.";
    NewHeadNotShown { pr: u64 } => Passing, "The forge does not show the new head of PR {pr} yet.", "Try again in a moment.";
    MergeNotShown => Passing, "The forge does not show the PR as merged yet.", "Try again in a moment.";
    MergeCommitNotShown { pr: u64 } => Passing,
        "The forge does not show the merge commit of PR {pr} yet.", "Try again in a moment.";

    PrClosed { pr: u64 } => Refused, "PR {pr} is closed.", "Reopen it, or cancel the task.";
    PrInStack { pr: u64 } => Refused, "PR {pr} is in a stack, and the forge would merge those below it too.",
        "Merge those first, or take it out of the stack.";
    MergeRefused { pr: u64, said: String } => Refused,
        "The forge refused to merge PR {pr}: {reason}.", "Meet the branch's rules there, then merge again.",
        where reason = said.trim_end().trim_end_matches('.');
    MergeBlocked { pr: u64, base: String } => Refused,
        "PR {pr} does not meet the rules of {base}, and rolegate uses no admin's bypass.",
        "The PR's page says what is missing. Meet that, then merge again.";
    StrategyNotAllowed { pr: u64, needed: String, allowed: Vec<String> } => Refused,
        "PR {pr} would land by `{needed}`, which the repository or its branch does not allow.",
        "Allow it there, or merge in a way that it allows: {ways}.",
        where ways = if allowed.is_empty() { "none".to_owned() } else { allowed.join(", ") };
    RebaseNotPossible { pr: u64 } => Refused,
        "A rebase of PR {pr} would land other commits or files than the tested ones, and the repository allows no squash.",
        "Allow squash merges there, or cancel the task and make its change again in a new one.";
    QueueNotShown { pr: u64 } => Refused,
        "PR {pr} has to go through a merge queue that rolegate can't read, which may land commits that are not the task's own.",
        "Merge it on the forge, or cancel the task and make its change again in a new one.";
    OtherMergeUnderWay { pr: u64 } => Refused,
        "The forge has another request to merge PR {pr}, for another commit or in another way.",
        "See on the PR how that ends, then merge again if need be.";
    MergeUnderWay { pr: u64 } => Passing, "The forge is still merging PR {pr}.", "Try again in a moment.";
    MergeUndecided { pr: u64 } => Passing,
        "The forge has not worked out whether PR {pr} can be merged. It may see a conflict.",
        "Look at the PR there, then merge again.";

    BranchGone { branch: String } => Wrong, "The branch {branch} is gone.", "Restore it, or cancel the task.";
    NoLocalPr { pr: u64 } => Wrong, "There is no PR {pr} on the local forge.", "`rolegate status` lists the tasks.";
    NoLocalIssue { issue: u64 } => Wrong, "The local forge has no issues, so there is no issue {issue}.",
        "Give the text with `--body`, or set up the forge of `origin` as `rolegate manual forges` shows.";
    NoLocalIssues => Wrong, "This repository uses the local forge, which has no issues.",
        "To read those of `origin`, set up its forge as `rolegate manual forges` shows.";
    NotAnIssue { number: u64 } => Wrong, "Number {number} is a pull request, and not an issue.", "Name an issue.";
    LocalRecordsUnusable { said: String } => Wrong, "Could not use the local forge's records: {said}.",
        "Check the free disk space, and the permissions of rolegate/forge.sqlite in the git directory.";

    // With no `path`, the secret is in a commit message.
    PushHasKey { path: Option<String>, name: String } => Refused, "{place} holds the value of {name}.",
        "Remove it, or allow the push.", where place = path.as_deref().unwrap_or(ForgeError::COMMIT_MESSAGE);
    PushHasSecret { path: Option<String>, rule: String, line: u32 } => Refused,
        "{place} holds what looks like a secret ({rule}, line {line}).", "Remove it, or allow the push.",
        where place = path.as_deref().unwrap_or(ForgeError::COMMIT_MESSAGE);
    PushAddsStray { path: String } => Refused,
        "{path} was put in the worktree by hand, and never committed. If it is not to be published, delete it there and run `rolegate run`.",
        "Look at the file.";
    PushChangesCi { path: String } => Refused,
        "The task changes {path}, which CI runs with the repository's secrets.", "Read the change, then allow the push.";
} }

impl ForgeError {
    /// Stands in for the path of a secret that is in no file.
    pub const COMMIT_MESSAGE: &str = "a commit message";
}

fn remedy(status: u16, scopes: Option<&str>) -> String {
    match (status, scopes) {
        (300..400, _) => "The repository or the API has moved. Correct `origin` or `api_url`.".to_owned(),
        (403, Some(scopes)) => format!("Give the token `{scopes}`."),
        (403, None) => "Give the token the scopes that `rolegate manual forges` lists.".to_owned(),
        (404, _) => "Check that it exists, that the token may see it, and `api_url`.".to_owned(),
        (500.., _) => "Try again when the forge is well.".to_owned(),
        _ => "Mend what the forge reports, then try again.".to_owned(),
    }
}
