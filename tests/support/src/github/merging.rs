//! The two ways to ask for a merge, and what a merge does.

use serde_json::{Value, json};

use super::Method;
use super::enforcement::not_allowed;
use super::operations::{Call, Outcome, not_found, refuse};
use super::state::{MAIN, Merged, State};

pub const HEAD_MOVED: &str = "Head branch was modified. Review and try the merge again.";
const NOT_MERGEABLE: &str = "Pull Request is not mergeable";

/// An asynchronous merge. It is carried out when its result is first asked for.
pub struct Order {
    pr: usize,
    user: &'static str,
    fields: Value,
    /// OpenAPI: once there is one, it never changes.
    result: Option<Value>,
}

impl State {
    pub fn on_merge(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        Some(match call.operation.id {
            // Live, github/docs#45265 and akuity/kargo#5405: this uses a bypass unasked, even past a queue.
            "pulls/merge" => match self.merge(number, call.body, call.user, true) {
                Ok(commit) => {
                    (200, json!({ "sha": commit, "merged": true, "message": "Pull Request successfully merged" }))
                }
                Err((status, message)) => refuse(status, &message),
            },
            "pulls/merge-async" | "pulls/get-merge-async-result" if self.conditions.older_server => not_found(),
            "pulls/merge-async" => self.order_merge(call, number),
            "pulls/get-merge-async-result" => {
                let Some(mut order) = self.orders.remove(call.value("uuid")) else { return Some(not_found()) };
                let result = order.result.take().unwrap_or_else(|| self.carry_out(&order));
                self.orders.insert(call.value("uuid").to_owned(), Order { result: Some(result.clone()), ..order });
                (200, result)
            }
            _ => return None,
        })
    }

    /// OpenAPI, pulls/merge-async: only the PR's state is looked at now, and the rules later. The words of each answer
    /// and their order are inferred.
    fn order_merge(&mut self, call: &Call<'_>, number: usize) -> Outcome {
        if let Some(Merged { commit, .. }) = &self.pr(number).merged {
            return (200, merged(commit));
        } else if self.place(number).is_some() {
            return (200, progress("enqueued", "Pull request is already in the merge queue."));
        } else if self.item(number).closed {
            return (400, progress("failed", "Pull request is closed."));
        } else if self.pr(number).draft {
            return (400, progress("failed", "Pull request is still a draft."));
        }
        if let Some((uuid, order)) = self.orders.iter().find(|(_, order)| order.pr == number && order.result.is_none())
        {
            return (409, pending(uuid, &order.fields, "A merge request already exists for this pull request."));
        }
        let (uuid, mut fields) = (format!("00000000-0000-4000-8000-{:012}", self.new_id()), call.body.clone());
        fields["sha"] = json!(call.body["sha"].as_str().unwrap_or(&self.pr(number).head));
        let reply = pending(&uuid, &fields, "Merge request enqueued.");
        self.orders.insert(uuid, Order { pr: number, user: call.user, fields, result: None });
        (202, reply)
    }

    fn carry_out(&mut self, Order { pr, user, fields, .. }: &Order) -> Value {
        let queues = match fields["merge_action"].as_str() {
            None | Some("default") => self.queue_method(&self.pr(*pr).base).is_some(),
            Some(action) => action == "merge_queue",
        };
        let result = if !queues {
            // That an admin is bound by classic protection unless this is set is inferred.
            let result = self.merge(*pr, fields, user, fields["bypass_rules"] == true);
            result.map(|commit| merged(&commit)).map_err(|(_, message)| message)
        } else if ["merge_method", "commit_title", "commit_message"].iter().any(|key| fields.get(key).is_some()) {
            // Live: erwins-enkel/shepherd#2062, navikt/copilot#659.
            Err("Custom merge params are not supported when merging via a merge queue".to_owned())
        } else {
            let result = self.enqueue(*pr, fields["sha"].as_str(), user);
            result.map(|()| progress("enqueued", "Pull request is in the merge queue."))
        };
        result.unwrap_or_else(|message| progress("failed", &message))
    }

    /// The merge commit, or the status and the words of a refusal. OpenAPI, pulls/merge, has the two statuses.
    /// The words and their order are inferred.
    fn merge(
        &mut self,
        number: usize,
        fields: &Value,
        user: &'static str,
        bypass: bool,
    ) -> Result<String, (u16, String)> {
        let (item, pr) = (self.item(number), self.pr(number));
        let method = Method::ALL.into_iter().find(|one| fields["merge_method"] == one.name()).unwrap_or(Method::Merge);
        if fields["sha"].as_str().is_some_and(|sha| sha != pr.head) {
            return Err((409, HEAD_MOVED.to_owned()));
        } else if item.closed || pr.conflicts {
            return Err((405, NOT_MERGEABLE.to_owned()));
        } else if pr.draft {
            return Err((405, "Pull Request is still a draft".to_owned()));
        } else if self.place(number).is_some() {
            return Err((405, "Pull Request is in the merge queue".to_owned()));
        } else if !self.allows(method) {
            return Err((405, not_allowed(method)));
        }
        let bypassed = self.judge_merge(number, method, user, bypass).map_err(|words| (405, words))?;
        let title = fields.get("commit_title").unwrap_or(&item.title).as_str().unwrap();
        let message = format!("{title}\n\n{}", fields["commit_message"].as_str().unwrap_or_default());
        let commit =
            self.bare.merge(&pr.base_tip, &pr.head, method, &message).ok_or((405, NOT_MERGEABLE.to_owned()))?;
        self.bypasses.extend(bypassed);
        self.land(number, &commit, &message, user);
        Ok(commit)
    }

    pub fn land(&mut self, number: usize, commit: &str, message: &str, by: &'static str) {
        self.bare.set_ref(&format!("refs/heads/{}", self.pr(number).base), commit);
        self.pr_mut(number).merged = Some(Merged { commit: commit.to_owned(), by, at: self.now() });
        self.close(number);
        // "Linking a pull request to an issue": the keywords work only on the default branch.
        if self.pr(number).base == MAIN {
            let text = format!("{message}\n{}", self.item(number).body.as_str().unwrap_or_default()).to_lowercase();
            for (number, item) in (1..).zip(&mut self.items) {
                item.closed |=
                    ["closes", "fixes", "resolves"].iter().any(|verb| text.contains(&format!("{verb} #{number}")));
            }
        }
        self.settle(None);
    }
}

fn pending(uuid: &str, fields: &Value, message: &str) -> Value {
    let [method, action] = ["merge_method", "merge_action"].map(|key| fields[key].as_str().unwrap_or("default"));
    let details = json!({
        "message": message, "uuid": uuid, "merge_method": method, "merge_action": action, "expected_head_sha": fields["sha"],
        "bypass_rules": fields["bypass_rules"] == true,
    });
    json!({ "status": "pending", "details": details })
}

fn progress(status: &str, message: &str) -> Value {
    json!({ "status": status, "details": { "message": message } })
}

fn merged(commit: &str) -> Value {
    json!({ "status": "merged", "details": { "message": "Pull request was merged.", "sha": commit } })
}
