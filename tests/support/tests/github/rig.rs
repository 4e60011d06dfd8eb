use serde_json::{Value, json};
use support::github::{Conditions, Github};
use support::{Hosted, World};

/// A GitHub on which `bot` has opened PR 1, from `topic`.
pub struct Rig {
    pub world: World,
    pub github: Github,
    pub hosted: Hosted,
    pub head: String,
}

impl Rig {
    pub fn new(conditions: impl FnOnce(&mut Conditions)) -> Self {
        let mut world = World::new("unused");
        let (github, hosted) = Github::host(&mut world);
        github.set(conditions);
        let head = hosted.push_by_hand(&world, "main", "topic", ("note.txt", "one\n"));
        hosted.call("bot", "POST", "pulls", json!({ "head": "topic", "base": "main", "title": "Add a note" }));
        Self { world, github, hosted, head }
    }

    pub fn move_base(&self, file: (&str, &str)) -> String {
        self.hosted.push_by_hand(&self.world, "main", "main", file)
    }

    pub fn approve(&self) {
        self.hosted.review("maintainer", 1, "APPROVE", "", &[]);
    }

    pub fn state(&self) -> Value {
        self.hosted.get("pulls/1")["mergeable_state"].clone()
    }

    pub fn status(&self, user: &str, method: &str, path: &str, body: Value) -> u16 {
        self.hosted.attempt(user, method, path, body).0
    }

    /// The status and the message that an asynchronous merge ends with.
    pub fn merge(&self, order: Value) -> String {
        let accepted = self.hosted.call("bot", "PUT", "pulls/1/merge-async", order);
        let result = self.hosted.get(&format!("pulls/1/merge-async/{}", accepted["details"]["uuid"].as_str().unwrap()));
        format!("{}: {}", result["status"].as_str().unwrap(), result["details"]["message"].as_str().unwrap())
    }

    pub fn query(&self, user: &'static str, fields: &str) -> Value {
        let query =
            format!(r#"{{ repository(owner: "bot", name: "shop") {{ pullRequest(number: 1) {{ {fields} }} }} }}"#);
        self.github.graphql(user, &query, Value::Null)
    }

    pub fn pr(&self, fields: &str) -> Value {
        self.query("bot", fields)["data"]["repository"]["pullRequest"].take()
    }

    /// What git says if `bot` may not push a new commit to the branch.
    pub fn refused_push(&self, branch: &str) -> Option<String> {
        let commit = self.world.git(&["commit-tree", "main^{tree}", "-p", &self.head, "-m", "More"]);
        let url = format!("http://bot:{}@{}/bot/shop", self.hosted.tokens["bot"], self.hosted.host);
        let output =
            self.world.command("git").args(["push", &url, &format!("{commit}:refs/heads/{branch}")]).output().unwrap();
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
    }
}

pub fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}
