//! What the fake remembers, and the rules that GitHub applies to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::bare::Bare;

/// A test sets these to bring about what GitHub sometimes does.
#[derive(Default)]
pub struct Conditions {
    /// How far GitHub's clock is ahead.
    pub clock_ahead: SignedDuration,
    /// An Enterprise Server that has no asynchronous merge.
    pub older_server: bool,
    pub protects_main: bool,
    pub merge_queue: bool,
    /// Each PR says that it is this high in a stack.
    pub stack_position: Option<u32>,
    /// Each line comment is refused, wherever it is.
    pub refuses_line_comments: bool,
    /// PRs keep showing the head that they had.
    pub lags: bool,
    /// The next requests are turned back with these statuses and headers.
    pub refusals: Vec<(u16, &'static str, String)>,
    /// The private key of the App that is installed.
    pub app_key: Option<PathBuf>,
    pub jobs: Vec<Job>,
}

/// A job of a workflow, with its check run.
pub struct Job {
    pub commit: String,
    pub name: &'static str,
    /// `None` while it runs.
    pub conclusion: Option<&'static str>,
    pub log: &'static str,
}

/// An issue or a PR. The lists hold what GitHub shows of each thing.
#[derive(Default)]
pub struct Item {
    pub author: String,
    pub title: Value,
    pub body: Value,
    pub closed: bool,
    pub pr: Option<Pr>,
    pub labels: BTreeSet<String>,
    pub comments: Vec<Value>,
    pub reviews: Vec<Value>,
    pub line_comments: Vec<Value>,
}

#[derive(Default)]
pub struct Pr {
    pub branch: String,
    pub base: String,
    pub head: String,
    pub merged: Option<String>,
    /// What an asynchronous merge was asked for, until it is carried out.
    pub order: Option<Value>,
}

pub struct State {
    pub conditions: Conditions,
    pub bare: Bare,
    pub url: String,
    /// Numbered from 1.
    pub items: Vec<Item>,
    pub statuses: BTreeMap<String, Vec<Value>>,
    pub reactions: BTreeMap<u64, Vec<Value>>,
    /// The id of each operation that was asked for, and the status that it got.
    pub served: Vec<(&'static str, u16)>,
    pub violations: Vec<String>,
    last_id: u64,
}

impl State {
    pub fn new(bare: Bare) -> Self {
        let (conditions, url, items, statuses, reactions, served, violations) = Default::default();
        Self { conditions, bare, url, items, statuses, reactions, served, violations, last_id: 0 }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second((Timestamp::now() + self.conditions.clock_ahead).as_second()).unwrap()
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn item(&mut self, number: usize) -> &mut Item {
        &mut self.items[number - 1]
    }

    pub fn pr(&mut self, number: usize) -> &mut Pr {
        self.item(number).pr.as_mut().unwrap()
    }

    /// After a push: a PR follows its branch, and closes if that or its base is gone.
    pub fn follow_branches(&mut self) {
        for (number, item) in (1..).zip(&mut self.items).filter(|(_, item)| !item.closed) {
            let Some(pr) = &mut item.pr else { continue };
            match self.bare.tip(&pr.base).and(self.bare.tip(&pr.branch)) {
                Some(tip) if tip != pr.head && !self.conditions.lags => {
                    self.bare.git(&["update-ref", &format!("refs/pull/{number}/head"), &tip]).unwrap();
                    pr.head = tip;
                }
                Some(_) => {}
                None => item.closed = true,
            }
        }
    }

    /// The merge commit, or the status and the words of a refusal.
    pub fn merge(&mut self, number: usize, order: &Value) -> Result<String, (u16, &'static str)> {
        let (head, base) = (self.pr(number).head.clone(), self.pr(number).base.clone());
        if order["sha"].as_str().is_some_and(|sha| sha != head) {
            return Err((409, "Head branch was modified. Review and try the merge again."));
        }
        if self.conditions.protects_main && base == "main" {
            return Err((405, "At least 1 approving review is required by reviewers with write access."));
        }
        let title = order.get("commit_title").unwrap_or(&self.items[number - 1].title).as_str().unwrap();
        let message = format!("{title}\n\n{}", order["commit_message"].as_str().unwrap_or_default());
        let method = order["merge_method"].as_str().unwrap_or("merge");
        let merged = (!self.item(number).closed).then(|| self.bare.merge(&base, &head, method, &message)).flatten();
        let commit = merged.ok_or((405, "Pull Request is not mergeable"))?;
        self.pr(number).merged = Some(commit.clone());
        self.item(number).closed = true;
        let body = self.item(number).body.as_str().unwrap_or_default().to_owned();
        self.close_issues_named_in(&format!("{message}\n{body}").to_lowercase());
        Ok(commit)
    }

    fn close_issues_named_in(&mut self, text: &str) {
        for (number, item) in (1..).zip(&mut self.items) {
            item.closed |=
                ["closes", "fixes", "resolves"].iter().any(|verb| text.contains(&format!("{verb} #{number}")));
        }
    }

    /// A PR is an issue too, and is told from one by a key.
    pub fn show_issue(&self, number: usize) -> Value {
        let (item, mut shown) = (&self.items[number - 1], self.show_item(number));
        shown["labels"] = item.labels.iter().map(|name| json!({ "name": name })).collect();
        if item.pr.is_some() {
            shown["pull_request"] = json!({});
        }
        shown
    }

    fn show_item(&self, number: usize) -> Value {
        let item = &self.items[number - 1];
        let state = if item.closed { "closed" } else { "open" };
        json!({ "number": number, "title": item.title, "body": item.body, "state": state, "user": user(&item.author) })
    }

    pub fn show_pr(&self, number: usize) -> Value {
        let pr = self.items[number - 1].pr.as_ref().unwrap();
        let mut shown = self.show_item(number);
        shown["html_url"] = json!(format!("{}/bot/shop/pull/{number}", self.url));
        shown["head"] = json!({ "ref": pr.branch, "sha": pr.head, "repo": { "id": 1 } });
        shown["base"] = json!({ "ref": pr.base, "repo": { "id": 1 } });
        shown["merged_at"] = json!(pr.merged.as_ref().map(|_| "2000-01-01T00:00:00Z"));
        // Until the merge, this is a trial commit.
        shown["merge_commit_sha"] = json!(pr.merged.clone().unwrap_or_else(|| "1".repeat(40)));
        if let Some(position) = self.conditions.stack_position {
            shown["stack"] = json!({ "position": position });
        }
        shown
    }
}

pub fn user(login: &str) -> Value {
    json!({ "login": login })
}
