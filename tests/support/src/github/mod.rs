//! A GitHub on loopback that remembers, over a real bare repository, and refuses what GitHub refuses.
//!
//! Each request and each reply must fit GitHub's OpenAPI description or its GraphQL schema. One that does not fails
//! the test. A comment names the source of each behaviour: a page of docs.github.com by its title, "OpenAPI" for the
//! description, or a report of the live service. "Inferred" marks what no source confirms.

mod access;
mod bare;
mod branches;
mod checks;
mod conditions;
mod description;
mod enforcement;
mod graphql;
mod http;
mod items;
mod merging;
mod operations;
mod posts;
mod queue;
mod rules;
mod state;
mod workflows;

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use tempfile::TempDir;

pub use self::access::{Role, Token};
use self::bare::Bare;
pub use self::checks::CheckRun;
pub use self::conditions::{Conditions, GraphqlFault};
pub use self::queue::Removal;
pub use self::rules::{Method, Rules};
use self::state::State;
pub use self::workflows::{Job, Run, Trigger, Workflow};
use crate::{Hosted, Server, USERS, World};

pub const APP_ID: u64 = 42;
pub const APP_LOGIN: &str = "shop-app[bot]";
/// The App that GitHub Actions reports as.
pub const ACTIONS_APP_ID: u64 = 15_368;

/// Far fewer than GitHub's 100, so that short lists have pages too.
const PAGE_SIZE: usize = 3;

/// The dummy token of an account.
pub fn token_of(login: &str) -> String {
    format!("dummy-{}-7c1e59a0", login.replace(['[', ']'], ""))
}

pub struct Github {
    state: Arc<Mutex<State>>,
    server: Server,
    _storage: Server,
    _folder: TempDir,
}

impl Github {
    /// Puts the world's repository on a new GitHub, and sets rolegate up to use it. Keep both results.
    pub fn host(world: &mut World) -> (Self, Hosted) {
        let folder = tempfile::Builder::new().prefix("rolegate-github-").tempdir().unwrap();
        let state = Arc::new(Mutex::new(State::new(Bare::create(folder.path()))));
        let shared = state.clone();
        let log = async move |Path(job): Path<u64>, headers: HeaderMap| shared.lock().unwrap().log(job, &headers);
        let storage = Server::start(axum::Router::new().route("/{job}", axum::routing::get(log)));
        let (shared, logs) = (state.clone(), storage.url());
        let answer = async move |request: Parts, body: Bytes| shared.lock().unwrap().answer(&request, &body, &logs);
        let server = Server::start(axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()));
        state.lock().unwrap().url = server.url();
        let github = Self { state, server, _storage: storage, _folder: folder };
        let tokens = USERS.map(|user| (user, token_of(user))).into();
        let hosted = Hosted::new("github", &github.server.address.to_string(), "/api/v3", "shop", tokens);
        hosted.adopt(world);
        (github, hosted)
    }

    pub fn set(&self, change: impl FnOnce(&mut Conditions)) {
        let mut state = self.state.lock().unwrap();
        change(&mut state.conditions);
        state.settle(None);
    }

    /// The PRs in the merge queue, from the front.
    pub fn queued(&self) -> Vec<u64> {
        self.state.lock().unwrap().queue.iter().map(|entry| entry.pr as u64).collect()
    }

    /// The queue builds a group for its first PR, or acts on that group's checks. Returns the group's commit, if one
    /// is then waiting.
    pub fn step_queue(&self) -> Option<String> {
        let mut state = self.state.lock().unwrap();
        state.step_queue();
        Some(state.queue.first()?.group.as_ref()?.commit.clone())
    }

    /// The queue works until the PR has landed or been ejected, or until it must wait for a check.
    #[track_caller]
    pub fn run_queue(&self, pr: u64) {
        assert!(self.queued().contains(&pr), "PR {pr} is not queued");
        let mut state = self.state.lock().unwrap();
        while state.place(pr as usize).is_some() && state.step_queue() {}
    }

    /// Takes a PR out of the queue. It is the maintainer who does so by hand.
    #[track_caller]
    pub fn eject(&self, pr: u64, reason: Removal) {
        assert!(self.queued().contains(&pr), "PR {pr} is not queued");
        self.state.lock().unwrap().dequeue(pr as usize, reason, (reason == Removal::Manual).then_some("maintainer"));
    }

    /// Each rule that an admin has got past, in GitHub's words.
    pub fn bypasses(&self) -> Vec<String> {
        self.state.lock().unwrap().bypasses.clone()
    }

    /// Whether each review thread of a PR is resolved, oldest first.
    pub fn resolved_threads(&self, pr: u64) -> Vec<bool> {
        self.state.lock().unwrap().threads(pr as usize, "").map(|(_, line)| line.resolved_by.is_some()).collect()
    }

    /// Sends a GraphQL request as an account, and returns the whole reply.
    pub fn graphql(&self, user: &'static str, query: &str, variables: serde_json::Value) -> serde_json::Value {
        self.state.lock().unwrap().graphql(user, &serde_json::json!({ "query": query, "variables": variables }))
    }

    /// The id and the status of each operation since the last call. GraphQL's is `graphql`.
    pub fn served(&self) -> Vec<(&'static str, u16)> {
        std::mem::take(&mut self.state.lock().unwrap().served)
    }

    /// What has not fitted the description or the schema since the last call.
    pub fn violations(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().violations)
    }
}

impl Drop for Github {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.violations(), [""; 0]);
        }
    }
}
