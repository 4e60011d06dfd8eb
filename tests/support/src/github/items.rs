//! Issues and PRs themselves: opening, listing, editing and labelling them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::operations::{Call, Outcome, invalid, refuse};
use super::state::{Item, Pr, State, user};
use super::{Removal, Role};

impl State {
    pub fn on_items(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let state = call.query.get("state").map_or("open", String::as_str);
        let in_state = |number: &usize| state == "all" || (state == "closed") == self.item(*number).closed;
        Some(match call.operation.id {
            "pulls/list" => {
                let wanted = |number: &usize| {
                    let (pr, (owner, _)) = (self.pr(*number), self.owner_and_repo());
                    call.wants("head", format!("{owner}:{}", pr.branch)) && call.wants("base", &pr.base)
                };
                (200, self.prs().rev().filter(in_state).filter(wanted).map(|number| self.show_pr(number)).collect())
            }
            "pulls/create" => self.open_pr(call),
            "issues/list-for-repo" => {
                (200, (1..=self.items.len()).rev().filter(in_state).map(|number| self.show_issue(number)).collect())
            }
            "issues/create" if call.body["title"] == "" => invalid("title can't be blank"),
            // OpenAPI: a colour is a hexadecimal code.
            "issues/create-label" => {
                let is_hex = |colour: &str| colour.len() == 6 && colour.bytes().all(|byte| byte.is_ascii_hexdigit());
                if call.body["name"] != "" && call.body["color"].as_str().is_none_or(is_hex) {
                    self.labels.insert(call.body["name"].as_str()?.to_owned());
                    (201, call.body.clone())
                } else {
                    invalid("The label is invalid")
                }
            }
            "issues/list-labels-for-repo" => {
                let used = self.items.iter().flat_map(|item| &item.labels);
                (
                    200,
                    BTreeSet::from_iter(self.labels.iter().chain(used))
                        .into_iter()
                        .map(|name| json!({ "name": name }))
                        .collect(),
                )
            }
            "issues/create" => {
                let number = self.add(call, None);
                (201, self.show_issue(number))
            }
            _ => return None,
        })
    }

    pub fn on_item(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        Some(match call.operation.id {
            "issues/get" => (200, self.show_issue(number)),
            "issues/update" => self.edit(call, number).unwrap_or_else(|| (200, self.show_issue(number))),
            "pulls/get" => (200, self.show_whole_pr(number)),
            "pulls/update" => self.edit(call, number).unwrap_or_else(|| (200, self.show_whole_pr(number))),
            "issues/list-labels-on-issue" => (200, self.show_labels(number)),
            "issues/add-labels" => {
                let names = call.body["labels"].as_array()?.iter().filter_map(Value::as_str);
                self.item_mut(number).labels.extend(names.map(str::to_owned));
                (200, self.show_labels(number))
            }
            "issues/remove-label" if self.item_mut(number).labels.remove(call.value("name")) => {
                (200, self.show_labels(number))
            }
            "issues/remove-label" => refuse(404, "Label does not exist"),
            _ => return None,
        })
    }

    fn open_pr(&mut self, call: &Call<'_>) -> Outcome {
        let [branch, base] = ["head", "base"].map(|key| call.body[key].as_str().unwrap().to_owned());
        if !self.tips.contains_key(&branch) || !self.tips.contains_key(&base) {
            return refuse(422, "Validation Failed");
        }
        if branch == base {
            return invalid(&format!("No commits between {base} and {branch}"));
        }
        if self.prs().any(|number| !self.item(number).closed && self.pr(number).branch == branch) {
            return invalid("A pull request already exists.");
        }
        let draft = call.body["draft"] == true;
        let number = self.add(call, Some(Pr { branch, base, draft, ..Pr::default() }));
        self.settle(Some(call.user));
        (201, self.show_whole_pr(number))
    }

    fn add(&mut self, call: &Call<'_>, pr: Option<Pr>) -> usize {
        let (title, body) = (call.body["title"].clone(), call.body["body"].clone());
        self.items.push(Item { author: call.user, title, body, pr, ..Item::default() });
        self.items.len()
    }

    /// Returns the refusal, if there is one.
    fn edit(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        // OpenAPI, issues/update: the author may, and so may one who can triage.
        if self.item(number).author != call.user && self.role(call.user) < Role::Triage {
            return Some(refuse(403, "Must have admin rights to Repository."));
        }
        if call.body["base"].as_str().is_some_and(|base| !self.tips.contains_key(base)) {
            return Some(invalid("Proposed base branch was not found"));
        }
        for (key, value) in call.body.as_object().into_iter().flatten() {
            match key.as_str() {
                "title" => self.item_mut(number).title = value.clone(),
                "body" => self.item_mut(number).body = value.clone(),
                "state" if value == "closed" => self.close(number),
                "state" => self.item_mut(number).closed = false,
                "base" if *value == self.pr(number).base => {}
                // "Events that trigger workflows": this is `edited`, which by default starts no workflow.
                "base" => {
                    self.dequeue(number, Removal::Manual, Some(call.user));
                    self.pr_mut(number).base = value.as_str().unwrap().to_owned();
                    self.dismiss_stale_approvals(number, true);
                    self.settle(None);
                }
                other => panic!("the fake can't edit {other}"),
            }
        }
        None
    }

    fn show_labels(&self, number: usize) -> Value {
        self.item(number).labels.iter().map(|name| json!({ "name": name })).collect()
    }

    fn show_item(&self, number: usize) -> Value {
        let item = self.item(number);
        json!({
            "number": number, "title": item.title, "body": item.body, "user": user(item.author),
            "state": if item.closed { "closed" } else { "open" }, "labels": self.show_labels(number),
            "node_id": format!("{}_{number}", if item.pr.is_some() { "PR" } else { "I" }),
        })
    }

    /// A PR is an issue too, and is told from one by a key.
    fn show_issue(&self, number: usize) -> Value {
        let mut shown = self.show_item(number);
        if self.item(number).pr.is_some() {
            shown["pull_request"] = json!({});
        }
        shown
    }

    pub fn pr_url(&self, number: usize) -> String {
        format!("{}/{}/pull/{number}", self.url, self.name())
    }

    fn show_pr(&self, number: usize) -> Value {
        let (pr, mut shown) = (self.pr(number), self.show_item(number));
        let repo = json!({ "id": 1, "full_name": self.name() });
        shown["html_url"] = json!(self.pr_url(number));
        shown["draft"] = json!(pr.draft);
        shown["head"] = json!({ "ref": pr.branch, "sha": pr.head, "repo": repo });
        shown["base"] = json!({ "ref": pr.base, "sha": pr.base_tip, "repo": repo });
        shown["merged_at"] = json!(pr.merged.as_ref().map(|merged| merged.at.to_string()));
        // Until the merge, this is a trial commit.
        shown["merge_commit_sha"] = json!(pr.merged.as_ref().map_or("1".repeat(40), |merged| merged.commit.clone()));
        if let Some(position) = self.conditions.stack_position {
            shown["stack"] = json!({ "position": position });
        }
        shown
    }

    /// OpenAPI, pulls/get: lists leave these out, and `mergeable` is null while it is worked out.
    fn show_whole_pr(&mut self, number: usize) -> Value {
        let known = self.knows_mergeability() && !self.item(number).closed;
        let (pr, mut shown) = (self.pr(number), self.show_pr(number));
        shown["merged"] = json!(pr.merged.is_some());
        shown["merged_by"] = json!(pr.merged.as_ref().map(|merged| user(merged.by)));
        shown["mergeable"] = json!(known.then_some(!pr.conflicts));
        shown["mergeable_state"] = json!(if known { self.merge_state(number) } else { "unknown" });
        shown
    }

    pub fn knows_mergeability(&mut self) -> bool {
        let left = &mut self.conditions.unknown_mergeability;
        std::mem::replace(left, left.saturating_sub(1)) == 0
    }
}
