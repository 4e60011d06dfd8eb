//! The repository that `scripts/test-github` was given, and one test's branches in it.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use rolegate::config::UserConfig;
use rolegate::error::Result;
use rolegate::forge::{self, Access, Forge, MergeOutcome, MergePlan, PrContent, PushOutcome};
use rolegate::git::Repo;
use rolegate::policy::MergeTarget;
use rolegate::workflow::{Commit, Mergeability, Strategy};
use serde_json::{Value, json};
use support::World;
use url::Url;

use crate::rig::{BINARY, Files, Task, branch_permit, config, merge_commit, permit, plan};

/// Whoever gives a repository this topic gives it up for these tests.
pub const TOPIC: &str = "rolegate-scratch";

/// With GitHub's pause, ten minutes.
const POLLS: u32 = 300;

fn given(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set. Run these tests with scripts/test-github."))
}

pub struct Scratch {
    pub world: World,
    pub forge: Arc<dyn Forge>,
    config: UserConfig,
    client: Client,
    base: String,
}

struct Client {
    http: reqwest::Client,
    api: Url,
    repository: String,
}

impl Client {
    /// GitHub asks for a second between writes.
    async fn pause(&self) {
        let is_loopback = self.api.host_str() == Some("127.0.0.1");
        tokio::time::sleep(Duration::from_millis(if is_loopback { 1 } else { 2000 })).await;
    }

    async fn send(&self, token: &str, method: &str, url: &str, body: Value) -> (u16, Value) {
        if method != "GET" {
            self.pause().await;
        }
        let request = self.http.request(method.parse().unwrap(), url).bearer_auth(given(token));
        let reply = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap_or_default())
    }

    async fn attempt(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let url = format!("{}/repos/{}/{path}", self.api.as_str().trim_end_matches('/'), self.repository);
        self.send(token, method, url.trim_end_matches('/'), body).await
    }

    async fn call(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.attempt(token, method, path, body).await;
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }
}

impl Scratch {
    /// It writes nothing, and panics unless the repository has the topic.
    pub async fn open() -> Self {
        let http = reqwest::Client::builder().user_agent("rolegate-tests").redirect(reqwest::redirect::Policy::none());
        let http = http.timeout(Duration::from_secs(60)).build().unwrap();
        let client = Client { http, api: given("LIVE_API").parse().unwrap(), repository: given("LIVE_REPOSITORY") };
        let found = client.call("LIVE_TOKEN", "GET", "", Value::Null).await;
        let is_given_up = found["topics"].as_array().is_some_and(|topics| topics.contains(&TOPIC.into()));
        assert!(is_given_up, "{} lacks the topic `{TOPIC}`, so nothing was done to it.", client.repository);

        let (world, origin) = (World::unborn(BINARY), format!("{}.git", found["html_url"].as_str().unwrap()));
        world.git(&["remote", "add", "origin", &origin]);
        let host = Url::parse(&origin).unwrap().authority().to_owned();
        let settings =
            format!("[forges.'{host}']\nkind = 'github'\napi_url = '{}'\ntoken_env = 'LIVE_TOKEN'", client.api);
        let repo = Repo::discover(&world.repo).unwrap();
        let login = forge::open(&repo, &config(&settings)).await.unwrap().login().await.unwrap();
        let config = config(&format!("{settings}\napprovers = ['{login}']"));
        let forge = forge::open(&repo, &config).await.unwrap();
        // The first branch of an empty repository becomes its default, and can't be deleted.
        assert!(
            !client.call("LIVE_TOKEN", "GET", "branches", Value::Null).await[0].is_null(),
            "Give the repository a first commit."
        );
        Self { world, forge, config, client, base: String::new() }
    }

    /// A base with a history of its own, and a PR into it that adds a note and the files.
    pub async fn with_task(test: &str, files: Files<'_>) -> (Self, Task) {
        let scratch = Self { base: format!("{}-{test}", given("LIVE_PREFIX")), ..Self::open().await };
        let (world, base, branch) = (&scratch.world, &scratch.base, format!("{}-task", scratch.base));
        scratch.push(base, &world.commit(&[("README.md", base)]).parse().unwrap()).await;
        world.git(&["switch", "-q", "-c", "task"]);
        let head = world.commit(&[&[("note.txt", "one\n")], files].concat()).parse().unwrap();
        world.git(&["switch", "-q", "main"]);
        scratch.push(&branch, &head).await;
        let content = PrContent { base, title: "Add a note", markdown: "A test of rolegate.", reply: None };
        let pr = scratch.forge.publish(&branch_permit(&branch), &content).await.unwrap().number;
        (scratch, Task { branch, head, pr })
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> Value {
        self.client.call("LIVE_TOKEN", method, path, body).await
    }

    async fn push(&self, branch: &str, head: &Commit) {
        self.client.pause().await;
        assert_eq!(self.forge.push(&branch_permit(branch), head).await.unwrap(), PushOutcome::Done);
    }

    pub async fn move_base(&self) -> Commit {
        let later = self.world.commit(&[("later.txt", "x\n")]).parse().unwrap();
        self.push(&self.base, &later).await;
        later
    }

    async fn base_tip(&self) -> Commit {
        self.forge.tip(&self.base).await.unwrap().unwrap()
    }

    /// Takes the base into the task's branch.
    pub async fn update(&self, task: Task) -> Task {
        let head = merge_commit(&self.world, &task.head, &self.base_tip().await);
        self.push(&task.branch, &head).await;
        Task { head, ..task }
    }

    pub async fn merge(&self, task: &Task, strategy: Strategy) -> Result<MergeOutcome> {
        let (tip, target) =
            (self.base_tip().await, MergeTarget { pr: task.pr, head: task.head.clone(), base: self.base.clone() });
        let (tested, permit) = (merge_commit(&self.world, &task.head, &tip), permit(target));
        self.client.pause().await;
        self.forge.merge(&MergePlan { tested: &tested, ..plan(&permit, Some(&tip), strategy) }).await
    }

    pub async fn access(&self) -> Access {
        forge::access(&Repo::discover(&self.world.repo).unwrap(), &self.config, &self.base).await.unwrap().unwrap()
    }

    pub async fn report(&self, commit: &str, context: &str, state: &str) {
        self.call("POST", &format!("statuses/{commit}"), json!({ "context": context, "state": state })).await;
    }

    pub async fn approve(&self, task: &Task) {
        let path = format!("pulls/{}/reviews", task.pr);
        self.client.call("LIVE_SECOND_TOKEN", "POST", &path, json!({ "event": "APPROVE" })).await;
    }

    /// A ruleset for the base alone. Admins may bypass it, so that a test sees it if rolegate does.
    pub async fn protect(&self, rules: impl IntoIterator<Item = Value>) {
        let ruleset = json!({
            "name": self.base, "target": "branch", "enforcement": "active", "rules": Vec::from_iter(rules),
            "conditions": { "ref_name": { "include": [format!("refs/heads/{}", self.base)], "exclude": [] } },
            "bypass_actors": [{ "actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always" }],
        });
        let (status, reply) = self.client.attempt("LIVE_TOKEN", "POST", "rulesets", ruleset).await;
        assert_eq!(
            status, 201,
            "{reply}\n`scripts/test-github --help` says what this group needs, and how to leave it out."
        );
    }

    /// The commit on which the queue waits for checks.
    pub async fn group_commit(&self, task: &Task) -> String {
        let (owner, name) = self.client.repository.split_once('/').unwrap();
        let query = "query($owner: String!, $name: String!, $pr: Int!) { repository(owner: $owner, name: $name) {
            pullRequest(number: $pr) { mergeQueueEntry { headCommit { oid } } } } }";
        let request = json!({ "query": query, "variables": { "owner": owner, "name": name, "pr": task.pr } });
        let url = format!("{}/graphql", self.client.api.as_str().trim_end_matches('/').trim_end_matches("/v3"));
        let mut commit = None;
        self.until("the queue's commit", async || {
            let (_, reply) = self.client.send("LIVE_TOKEN", "POST", &url, request.clone()).await;
            let found = &reply["data"]["repository"]["pullRequest"]["mergeQueueEntry"]["headCommit"]["oid"];
            commit = found.as_str().filter(|oid| *oid != task.head.as_str()).map(str::to_owned);
            commit.is_some()
        })
        .await;
        commit.unwrap()
    }

    pub async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> bool) {
        for _ in 0..POLLS {
            if holds().await {
                return;
            }
            self.client.pause().await;
        }
        panic!("Gave up waiting for {what}.");
    }

    /// Each new answer is printed, which shows if the test fails.
    pub async fn until_seen(&self, task: &Task, holds: impl Fn(&Mergeability) -> bool) -> Mergeability {
        let mut last = None;
        self.until("the PR to stand as expected", async || {
            let found = self.forge.mergeability(task.pr, &task.head, &self.base).await.unwrap();
            if last.as_ref() != Some(&found) {
                println!("{found:?}");
            }
            holds(last.insert(found))
        })
        .await;
        last.unwrap()
    }

    /// Removes this run's rulesets and branches. A PR closes with its branch.
    pub async fn clean_up(&self) {
        let prefix = format!("{}-", given("LIVE_PREFIX"));
        for (list, under, key) in [("rulesets", "rulesets", "id"), ("branches", "git/refs/heads", "name")] {
            let mut ours = Vec::new();
            for page in 1.. {
                let (status, items) =
                    self.client.attempt("LIVE_TOKEN", "GET", &format!("{list}?page={page}"), Value::Null).await;
                // A repository that can have no rulesets refuses to list them.
                assert!(
                    status == 200 || (list == "rulesets" && matches!(status, 403 | 404)),
                    "{list}: {status} {items}"
                );
                let Some(items) = items.as_array().filter(|items| !items.is_empty()) else { break };
                let own = items.iter().filter(|item| item["name"].as_str().unwrap().starts_with(&prefix));
                ours.extend(own.map(|item| item[key].to_string().trim_matches('"').to_owned()));
            }
            for item in ours {
                self.call("DELETE", &format!("{under}/{item}"), Value::Null).await;
            }
        }
    }
}
