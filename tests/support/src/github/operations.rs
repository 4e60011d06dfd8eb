//! The operations that the fake knows. Each gives only the facts, and the description fills in the rest.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::description::Operation;
use super::state::{Item, Job, Pr, State, user};
use super::{APP_LOGIN, token_of};

const MOST_CHARACTERS: usize = 65_536;

pub struct Call<'a> {
    pub operation: &'a Operation,
    pub query: &'a BTreeMap<String, String>,
    pub body: &'a Value,
    pub user: &'a str,
}

/// A status, and the facts of the reply.
pub type Outcome = (u16, Value);

impl Call<'_> {
    fn value(&self, name: &str) -> &str {
        &self.operation.values[name]
    }

    fn id(&self, name: &str) -> u64 {
        self.value(name).parse().unwrap()
    }
}

pub fn refuse(status: u16, message: &str) -> Outcome {
    (status, json!({ "message": message }))
}

impl State {
    /// `None` for an operation that the fake does not have.
    pub fn perform(&mut self, call: &Call<'_>) -> Option<Outcome> {
        if call.body["body"].as_str().is_some_and(|text| text.chars().count() > MOST_CHARACTERS) {
            return Some(refuse(422, "Body is too long (maximum is 65536 characters)"));
        }
        let values = &call.operation.values;
        match values.get("pull_number").or(values.get("issue_number")).map(|number| number.parse().unwrap()) {
            Some(number) if !(1..=self.items.len()).contains(&number) => Some(refuse(404, "Not Found")),
            Some(number) if call.operation.id.starts_with("issues/") => self.on_issue(call, number),
            Some(number) if self.item(number).pr.is_none() => Some(refuse(404, "Not Found")),
            Some(number) => self.on_pr(call, number),
            None => self.on_repository(call).or_else(|| self.on_ci(call)),
        }
    }

    fn on_repository(&mut self, call: &Call<'_>) -> Option<Outcome> {
        Some(match call.operation.id {
            "users/get-authenticated" if call.user == APP_LOGIN => {
                refuse(403, "Resource not accessible by integration")
            }
            "users/get-authenticated" => (200, json!({ "login": call.user })),
            "apps/get-repo-installation" => (200, json!({ "id": 7, "app_slug": APP_LOGIN.replace("[bot]", "") })),
            "apps/create-installation-access-token" => {
                let expiry = (self.now() + jiff::SignedDuration::from_hours(1)).to_string();
                (201, json!({ "token": token_of(APP_LOGIN), "expires_at": expiry, "permissions": {} }))
            }
            "repos/get" => (200, json!({ "id": 1, "default_branch": "main" })),
            "pulls/list" => (200, self.list_prs(call.query).into()),
            "pulls/create" => self.open_pr(call),
            "issues/list-for-repo" => (200, self.list_issues(call.query).into()),
            "issues/create" => (201, self.add(call, None).0),
            "issues/update-comment" => {
                let now = self.now().to_string();
                let mut all = self.items.iter_mut().flat_map(|item| &mut item.comments);
                let comment = all.find(|comment| comment["id"] == call.id("comment_id"))?;
                (comment["body"], comment["updated_at"]) = (call.body["body"].clone(), json!(now));
                (200, comment.clone())
            }
            "reactions/create-for-pull-request-review-comment" => {
                let reaction = json!({ "user": user(call.user), "content": call.body["content"] });
                self.reactions.entry(call.id("comment_id")).or_default().push(reaction.clone());
                (201, reaction)
            }
            "reactions/list-for-pull-request-review-comment" => {
                (200, self.reactions.entry(call.id("comment_id")).or_default().clone().into())
            }
            _ => return None,
        })
    }

    /// Each job is a run of its own, and both have its place in the list as their id.
    fn on_ci(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let jobs_at = |commit: &str, show: fn(usize, &Job) -> Value| -> Vec<Value> {
            let jobs = self.conditions.jobs.iter().enumerate();
            jobs.filter(|(_, job)| job.commit == commit).map(|(id, job)| show(id, job)).collect()
        };
        Some(match call.operation.id {
            "repos/create-commit-status" => {
                let statuses = self.statuses.entry(call.value("sha").to_owned()).or_default();
                statuses.retain(|status| status["context"] != call.body["context"]);
                statuses.push(call.body.clone());
                (201, call.body.clone())
            }
            "repos/get-combined-status-for-ref" => {
                let statuses = self.statuses.get(call.value("ref")).cloned().unwrap_or_default();
                let any = |state: &str| statuses.iter().any(|status| status["state"] == state);
                let settled = if statuses.is_empty() || any("pending") { "pending" } else { "success" };
                let state = if any("failure") || any("error") { "failure" } else { settled };
                (200, json!({ "state": state, "total_count": statuses.len(), "statuses": statuses }))
            }
            "checks/list-for-ref" => {
                let runs = jobs_at(call.value("ref"), |id, job| {
                    let mut run = show_job(id, job);
                    run["app"] = json!({ "slug": "github-actions" });
                    run
                });
                (200, json!({ "total_count": runs.len(), "check_runs": runs }))
            }
            "actions/list-workflow-runs-for-repo" => {
                let runs = jobs_at(&call.query["head_sha"], |id, _| json!({ "id": id }));
                (200, json!({ "total_count": runs.len(), "workflow_runs": runs }))
            }
            "actions/list-jobs-for-workflow-run" => {
                let id = call.value("run_id").parse().unwrap();
                (200, json!({ "total_count": 1, "jobs": [show_job(id, &self.conditions.jobs[id])] }))
            }
            "actions/download-job-logs-for-workflow-run" => (302, json!(call.value("job_id"))),
            _ => return None,
        })
    }

    fn on_issue(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        let labels = |item: &Item| item.labels.iter().map(|name| json!({ "name": name })).collect();
        Some(match call.operation.id {
            "issues/get" => (200, self.show_issue(number)),
            "issues/update" => {
                self.edit(number, call.body);
                (200, self.show_issue(number))
            }
            "issues/list-comments" => (200, self.item(number).comments.clone().into()),
            "issues/create-comment" => {
                let comment = self.comment(call.user, call.body);
                self.item(number).comments.push(comment.clone());
                (201, comment)
            }
            "issues/list-labels-on-issue" => (200, labels(self.item(number))),
            "issues/add-labels" => {
                let names = call.body["labels"].as_array()?.iter().filter_map(Value::as_str);
                self.item(number).labels.extend(names.map(str::to_owned));
                (200, labels(self.item(number)))
            }
            "issues/remove-label" if self.item(number).labels.remove(call.value("name")) => {
                (200, labels(self.item(number)))
            }
            "issues/remove-label" => refuse(404, "Label does not exist"),
            _ => return None,
        })
    }

    fn on_pr(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        Some(match call.operation.id {
            "pulls/get" => (200, self.show_pr(number)),
            "pulls/update" => {
                self.edit(number, call.body);
                (200, self.show_pr(number))
            }
            "pulls/list-reviews" => (200, self.item(number).reviews.clone().into()),
            "pulls/create-review" => self.review(call, number),
            "pulls/list-review-comments" => (200, self.item(number).line_comments.clone().into()),
            "pulls/list-comments-for-review" => {
                let all = self.item(number).line_comments.iter();
                (
                    200,
                    all.filter(|comment| comment["pull_request_review_id"] == call.id("review_id")).cloned().collect(),
                )
            }
            "pulls/merge" if self.conditions.merge_queue => refuse(405, "Changes must be made through the merge queue"),
            "pulls/merge" => match self.merge(number, call.body) {
                Ok(commit) => (200, json!({ "sha": commit, "merged": true })),
                Err((status, message)) => refuse(status, message),
            },
            "pulls/merge-async" if self.conditions.older_server => refuse(404, "Not Found"),
            "pulls/merge-async" => self.order_merge(call.body, number),
            "pulls/get-merge-async-result" if self.conditions.merge_queue => (200, progress("enqueued", "Queued")),
            "pulls/get-merge-async-result" => {
                let order = self.pr(number).order.take()?;
                (200, self.merge(number, &order).map_or_else(|(_, message)| progress("failed", message), merged))
            }
            _ => return None,
        })
    }

    fn order_merge(&mut self, order: &Value, number: usize) -> Outcome {
        if let Some(commit) = self.pr(number).merged.clone() {
            return (200, merged(commit));
        }
        if self.item(number).closed {
            return (400, progress("failed", "Pull request is closed"));
        }
        let pr = self.pr(number);
        let status = if pr.order.is_some() { 409 } else { 202 };
        let method = &pr.order.get_or_insert(order.clone())["merge_method"];
        let details = json!({
            "message": "Pending", "uuid": "u", "merge_method": method, "merge_action": "default", "expected_head_sha": pr.head,
        });
        (status, json!({ "status": "pending", "details": details }))
    }

    fn list_issues(&self, query: &BTreeMap<String, String>) -> Vec<Value> {
        let state = query.get("state").map_or("open", String::as_str);
        let newest_first = (1..=self.items.len()).rev().map(|number| self.show_issue(number));
        newest_first.filter(|issue| state == "all" || issue["state"] == state).collect()
    }

    fn list_prs(&self, query: &BTreeMap<String, String>) -> Vec<Value> {
        let state = query.get("state").map_or("open", String::as_str);
        let prs = (1..=self.items.len()).rev().filter(|number| self.items[number - 1].pr.is_some());
        let from_head =
            |pr: &Value| query.get("head").is_none_or(|head| head.strip_prefix("bot:") == pr["head"]["ref"].as_str());
        prs.map(|number| self.show_pr(number))
            .filter(|pr| (state == "all" || pr["state"] == state) && from_head(pr))
            .collect()
    }

    fn open_pr(&mut self, call: &Call<'_>) -> Outcome {
        let [branch, base] = ["head", "base"].map(|key| call.body[key].as_str().unwrap().to_owned());
        if self.bare.tip(&branch).and(self.bare.tip(&base)).is_none() {
            return refuse(422, "Validation Failed");
        }
        if self.items.iter().any(|item| !item.closed && item.pr.as_ref().is_some_and(|pr| pr.branch == branch)) {
            let errors = json!([{ "code": "custom", "message": "A pull request already exists." }]);
            return (422, json!({ "message": "Validation Failed", "errors": errors }));
        }
        let (_, number) = self.add(call, Some(Pr { branch, base, ..Pr::default() }));
        self.follow_branches();
        (201, self.show_pr(number))
    }

    fn add(&mut self, call: &Call<'_>, pr: Option<Pr>) -> (Value, usize) {
        let (title, body) = (call.body["title"].clone(), call.body["body"].clone());
        self.items.push(Item { author: call.user.to_owned(), title, body, pr, ..Item::default() });
        (self.show_issue(self.items.len()), self.items.len())
    }

    fn edit(&mut self, number: usize, fields: &Value) {
        let item = self.item(number);
        for (key, value) in fields.as_object().unwrap() {
            match key.as_str() {
                "title" => item.title = value.clone(),
                "body" => item.body = value.clone(),
                "state" => item.closed = value == "closed",
                "base" => item.pr.as_mut().unwrap().base = value.as_str().unwrap().to_owned(),
                other => panic!("the fake can't edit {other}"),
            }
        }
    }

    fn comment(&mut self, author: &str, fields: &Value) -> Value {
        let now = self.now().to_string();
        json!({ "id": self.new_id(), "user": user(author), "body": fields["body"], "created_at": now, "updated_at": now })
    }

    fn review(&mut self, call: &Call<'_>, number: usize) -> Outcome {
        let state = match call.body["event"].as_str() {
            None => "PENDING",
            Some("COMMENT") => "COMMENTED",
            _ if self.item(number).author == call.user => return refuse(422, "Can not judge your own pull request"),
            Some("APPROVE") => "APPROVED",
            Some(_) => "CHANGES_REQUESTED",
        };
        if state == "COMMENTED" && call.body["body"].as_str().is_none_or(str::is_empty) {
            return refuse(422, "A comment needs a body");
        }
        let base = self.pr(number).base.clone();
        let head = call.body["commit_id"].as_str().unwrap_or(&self.pr(number).head).to_owned();
        let comments = call.body["comments"].as_array().cloned().unwrap_or_default();
        let shown = |one: &Value| {
            let (path, line) = (one["path"].as_str().unwrap(), one["line"].as_u64().unwrap());
            !self.conditions.refuses_line_comments && self.bare.shows(&base, &head, path, one["side"] == "LEFT", line)
        };
        if !comments.iter().all(shown) {
            return refuse(422, "Line could not be resolved");
        }
        let id = self.new_id();
        for fields in &comments {
            let mut comment = self.comment(call.user, fields);
            (comment["pull_request_review_id"], comment["path"]) = (json!(id), fields["path"].clone());
            comment["original_line"] = fields["line"].clone();
            comment["side"] = fields.get("side").cloned().unwrap_or(json!("RIGHT"));
            self.item(number).line_comments.push(comment);
        }
        let review = json!({
            "id": id, "user": user(call.user), "body": call.body["body"].as_str().unwrap_or_default(),
            "state": state, "commit_id": head, "submitted_at": self.now().to_string(),
        });
        self.item(number).reviews.push(review.clone());
        (200, review)
    }
}

fn show_job(id: usize, job: &Job) -> Value {
    let status = if job.conclusion.is_some() { "completed" } else { "in_progress" };
    json!({ "id": id, "name": job.name, "status": status, "conclusion": job.conclusion })
}

fn progress(status: &str, message: &str) -> Value {
    json!({ "status": status, "details": { "message": message } })
}

fn merged(commit: String) -> Value {
    json!({ "status": "merged", "details": { "message": "Merged", "sha": commit } })
}
