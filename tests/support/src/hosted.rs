//! A repository on a forge, as the people there use it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{Serving, World, until};

/// rolegate acts as `bot`, who owns the repository. `maintainer` is the one approver.
pub const USERS: [&str; 3] = ["bot", "maintainer", "visitor"];
pub const TOKEN_VARIABLE: &str = "FORGE_TOKEN";

pub struct Hosted {
    /// `gitea` or `github`.
    pub kind: &'static str,
    /// With the port.
    pub host: String,
    /// As `org/name`.
    pub name: String,
    pub tokens: BTreeMap<&'static str, String>,
    api: String,
}

/// The dummy secret of the tests' webhooks.
pub const HOOK_SECRET: &str = "hook-secret-7d1e";

pub(crate) fn http() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

impl Hosted {
    pub(crate) fn new(
        kind: &'static str,
        host: &str,
        api_path: &str,
        name: &str,
        tokens: BTreeMap<&'static str, String>,
    ) -> Self {
        Self {
            kind,
            host: host.to_owned(),
            name: format!("bot/{name}"),
            tokens,
            api: format!("http://{host}{api_path}"),
        }
    }

    pub(crate) fn adopt(&self, world: &mut World) {
        world.git(&["remote", "add", "origin", &format!("http://{}/{}.git", self.host, self.name)]);
        self.push(world, "main");
        world.env.insert(TOKEN_VARIABLE.to_owned(), self.tokens["bot"].clone());
        world.configure(&self.settings());
    }

    /// This forge's table in the user's settings. More keys can follow it.
    pub fn settings(&self) -> String {
        let Self { host, kind, api, .. } = self;
        format!(
            "[forges.'{host}']\nkind = '{kind}'\napi_url = '{api}'\ntoken_env = '{TOKEN_VARIABLE}'\napprovers = ['maintainer']\n"
        )
    }

    /// A path with no leading slash lies under the repository. A null body is none.
    pub fn attempt(&self, user: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let under = if path.starts_with('/') { String::new() } else { format!("/repos/{}/", self.name) };
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{under}{path}", self.api).trim_end_matches('/'))
            .header("Authorization", format!("token {}", self.tokens[user]))
            .header("Content-Type", "application/json")
            .body(if body.is_null() { String::new() } else { body.to_string() });
        let mut response = http().run(request.unwrap()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.attempt(user, method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("bot", "GET", path, Value::Null)
    }

    /// Every page of a list.
    pub fn list(&self, path: &str) -> Vec<Value> {
        let mut all = Vec::new();
        for page in 1.. {
            let joint = if path.contains('?') { '&' } else { '?' };
            let items = self.get(&format!("{path}{joint}page={page}")).as_array().unwrap().clone();
            // Some of Gitea's lists have no pages, and give everything each time. An item may change in between.
            if items.first().is_none_or(|first| all.iter().any(|item: &Value| item["id"] == first["id"])) {
                break;
            }
            all.extend(items);
        }
        all
    }

    /// The maintainer pushes from the world's repository, and leaves its tracking refs alone.
    pub fn push(&self, world: &World, refspec: &str) {
        self.git(world, &["push", "-q"], refspec);
    }

    /// The maintainer commits a file on top of `start`, and pushes that to the branch.
    pub fn push_by_hand(&self, world: &World, start: &str, branch: &str, file: (&str, &str)) -> String {
        world.git(&["checkout", "-q", "--detach", start]);
        let commit = world.commit(&[file]);
        world.git(&["checkout", "-q", "main"]);
        self.push(world, &format!("{commit}:refs/heads/{branch}"));
        commit
    }

    /// Returns the PR's number and its head.
    pub fn open_pr(&self, world: &World, branch: &str, title: &str, file: (&str, &str)) -> (u64, String) {
        let (head, mut number) = (self.push_by_hand(world, "main", branch, file), None);
        until("the forge to take the PR", || {
            let request = json!({ "head": branch, "base": "main", "title": title });
            number = self.attempt("maintainer", "POST", "pulls", request).1["number"].as_u64();
            number.is_some()
        });
        (number.unwrap(), head)
    }

    /// Returns the new head, once the PR shows it.
    pub fn push_to(&self, world: &World, (pr, head): &(u64, String), branch: &str, file: (&str, &str)) -> String {
        let head = self.push_by_hand(world, head, branch, file);
        until("the forge to see the push", || self.get(&format!("pulls/{pr}"))["head"]["sha"] == head);
        head
    }

    pub fn fetch(&self, world: &World, refspec: &str) {
        self.git(world, &["fetch", "-q"], refspec);
    }

    pub fn branches(&self, world: &World) -> BTreeMap<String, String> {
        let listed = self.git(world, &["ls-remote"], "refs/heads/*");
        let branches = listed.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        branches.map(|(commit, name)| (name.to_owned(), commit.to_owned())).collect()
    }

    fn git(&self, world: &World, verb: &[&str], last: &str) -> String {
        let login = BASE64_STANDARD.encode(format!("maintainer:{}", self.tokens["maintainer"]));
        let header = format!("http.extraHeader=Authorization: Basic {login}");
        world.git(&[&["-c", &header], verb, &[&format!("http://{}/{}", self.host, self.name), last]].concat())
    }

    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        self.call("maintainer", "POST", "issues", json!({ "title": title, "body": body }))["number"].as_u64().unwrap()
    }

    pub fn comment(&self, user: &str, pr: u64, text: &str) -> Value {
        self.call(user, "POST", &format!("issues/{pr}/comments"), json!({ "body": text }))
    }

    /// `event` is `COMMENT` or `REQUEST_CHANGES`. Each of `lines` is a path, a line of the new file, and a text.
    pub fn review(&self, user: &str, pr: u64, event: &str, body: &str, lines: &[(&str, u32, &str)]) {
        let line_key = if self.kind == "gitea" { "new_position" } else { "line" };
        let comments: Vec<_> =
            lines.iter().map(|(path, line, text)| json!({ "path": path, line_key: line, "body": text })).collect();
        let review = json!({ "event": event, "body": body, "comments": comments });
        self.call(user, "POST", &format!("pulls/{pr}/reviews"), review);
    }

    pub fn report_ci(&self, commit: &str, name: &str, state: &str, output: &str) {
        let status = json!({ "state": state, "context": name, "description": output });
        self.call("maintainer", "POST", &format!("statuses/{commit}"), status);
    }

    pub fn close_by_hand(&self, pr: u64) {
        self.call("maintainer", "PATCH", &format!("pulls/{pr}"), json!({ "state": "closed" }));
    }

    pub fn squash_by_hand(&self, pr: u64) {
        let (method, key) = if self.kind == "gitea" { ("POST", "Do") } else { ("PUT", "merge_method") };
        let merge = || self.attempt("maintainer", method, &format!("pulls/{pr}/merge"), json!({ key: "squash" }));
        until("the forge to merge", || merge().0 == 200);
    }

    pub fn reviews(&self, pr: u64) -> Vec<Value> {
        self.list(&format!("pulls/{pr}/reviews"))
    }

    pub fn line_comments(&self, pr: u64) -> Vec<Value> {
        let of = |review: &Value| self.list(&format!("pulls/{pr}/reviews/{}/comments", review["id"]));
        self.reviews(pr).iter().flat_map(of).collect()
    }

    pub fn labels(&self, pr: u64) -> Vec<String> {
        self.list(&format!("issues/{pr}/labels")).iter().map(|label| label["name"].as_str().unwrap().into()).collect()
    }
}

impl Serving {
    /// Sends a signed webhook as Gitea does, and returns the status.
    pub fn deliver(&self, secret: &str, repository: &str, pr: u64, action: &str, id: &str) -> u16 {
        let (repository, sender) = (json!({ "full_name": repository }), json!({ "login": "maintainer" }));
        let body =
            json!({ "action": action, "pull_request": { "number": pr }, "repository": repository, "sender": sender })
                .to_string();
        let signature = hex::encode(
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body).finalize().into_bytes(),
        );
        let headers = [("x-gitea-event", "pull_request"), ("x-gitea-delivery", id), ("x-gitea-signature", &signature)];
        crate::post(&format!("{}/webhook", self.url), &headers, body.as_bytes()).unwrap()
    }
}
