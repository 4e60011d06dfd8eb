//! What a test sets, to bring about what GitHub sometimes does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::SignedDuration;

use super::{CheckRun, Method, Role, Rules, Run, Token, Workflow};

/// GraphQL answers each with a 200.
#[derive(Clone, Copy)]
pub enum GraphqlFault {
    /// Users report these words, and that the error has no type.
    TimedOut,
    /// "Rate limits and query limits for the GraphQL API". It ends after so many seconds. The type is as users report it.
    RateLimited(i64),
}

#[derive(Default)]
pub struct Conditions {
    /// How far GitHub's clock is ahead.
    pub clock_ahead: SignedDuration,
    /// An Enterprise Server that has no asynchronous merge.
    pub older_server: bool,
    /// An Enterprise Server whose GraphQL schema has no merge queue.
    pub predates_queues: bool,
    /// A request that names no version of the API gets 2026-03-10.
    pub defaults_to_new_api: bool,
    /// The next requests are turned back with these statuses and headers.
    pub refusals: Vec<(u16, &'static str, String)>,
    /// The next GraphQL requests end in these.
    pub graphql_faults: Vec<GraphqlFault>,

    /// The repository's new `owner/name`.
    pub renamed_to: Option<&'static str>,
    pub public: bool,
    pub topics: Vec<&'static str>,
    /// The owner's plan has no rules for a private repository.
    pub free_plan: bool,
    /// The repository's settings turn these off.
    pub forbidden_methods: Vec<Method>,
    /// The rulesets that apply to `main`.
    pub rulesets: Vec<Rules>,
    /// The classic protection of `main`.
    pub protection: Option<Rules>,
    /// The merge queue takes a step before each request to the API.
    pub queue_runs: bool,
    /// How long GraphQL hides a new entry of the merge queue. That a mutation does not lag is inferred.
    pub entry_lag: SignedDuration,
    /// How long a PR's timeline hides that it was added to the queue or removed.
    pub timeline_lag: SignedDuration,

    /// By login. Otherwise `bot` is an admin, `maintainer` may write, and `visitor` may read.
    pub roles: BTreeMap<&'static str, Role>,
    /// By login. Otherwise a token may do all that its account may.
    pub tokens: BTreeMap<&'static str, Token>,
    /// The private key of the App that is installed.
    pub app_key: Option<PathBuf>,

    /// Each PR says that it is this high in a stack.
    pub stack_position: Option<u32>,
    /// Each line comment is refused, wherever it is.
    pub refuses_line_comments: bool,
    /// No thread can be resolved, whatever `viewerCanResolve` says.
    pub refuses_resolving: bool,
    /// PRs keep showing the head that they had.
    pub lags: bool,
    /// So many of the next requests that ask whether a PR can merge are told that it is not yet known.
    pub unknown_mergeability: u32,
    /// A comment's `updated_at` is later than its `created_at`, with no edit. palantir/policy-bot#459 saw this in
    /// GraphQL, and that REST shows it too is inferred.
    pub touches_comments: bool,

    /// Each one adds to `runs` by itself, at its events.
    pub workflows: Vec<Workflow>,
    /// Oldest first.
    pub runs: Vec<Run>,
    /// Those of Apps other than Actions, oldest first.
    pub check_runs: Vec<CheckRun>,
}
