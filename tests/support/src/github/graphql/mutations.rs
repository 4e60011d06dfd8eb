//! What only GraphQL can change.

use serde_json::Value;

use super::Request;
use super::values::{Failure, Found, Node, leaf, no_node, plain};
use crate::github::access::{Need, PUSH};
use crate::github::posts::{Kind, Post};
use crate::github::{Removal, Role};

impl Request<'_> {
    /// An id is looked up first, since it is its repository that the token needs a permission for (inferred).
    pub fn mutate(&mut self, name: &str, input: &Value) -> Result<Found, Failure> {
        let changed = match name {
            "resolveReviewThread" | "unresolveReviewThread" => {
                let Some(Node::Thread(id)) = self.node(&input["threadId"]) else {
                    return Err(Failure::NotFound(no_node(&input["threadId"])));
                };
                self.may_resolve(&self.state.posts[&id])?;
                if self.state.conditions.refuses_resolving {
                    return Err(Failure::Forbidden("Resource not accessible by integration".to_owned()));
                }
                if let Some(Post { kind: Kind::Line(line), .. }) = self.state.posts.get_mut(&id) {
                    line.resolved_by = (name == "resolveReviewThread").then_some(self.user);
                }
                ("thread", Found::Object(Node::Thread(id)))
            }
            // "Merging a pull request with a merge queue": it takes write access. The token's permission is inferred.
            "enqueuePullRequest" => {
                let number = self.pr(&input["pullRequestId"], PUSH)?;
                self.state
                    .enqueue(number, input["expectedHeadOid"].as_str(), self.user)
                    .map_err(Failure::Unprocessable)?;
                ("mergeQueueEntry", self.entry(number))
            }
            // The schema: `id` is that of the PR, and not of its entry. The permission is inferred, and so are the
            // refusal of a PR that is not queued and its words.
            "dequeuePullRequest" => {
                let number = self.pr(&input["id"], PUSH)?;
                self.state
                    .place(number)
                    .ok_or_else(|| Failure::Unprocessable("Pull request is not in the queue".into()))?;
                let entry = self.entry(number);
                self.state.dequeue(number, Removal::Manual, Some(self.user));
                ("mergeQueueEntry", entry)
            }
            "convertPullRequestToDraft" | "markPullRequestReadyForReview" => {
                let number = self.pr(&input["pullRequestId"], Need(&["pull_requests=write"], Role::Write))?;
                self.state.pr_mut(number).draft = name == "convertPullRequestToDraft";
                ("pullRequest", Found::Object(Node::Pr(number)))
            }
            _ => return Err(Failure::Lacking),
        };
        Ok(plain([changed, ("clientMutationId", leaf(input["clientMutationId"].clone()))]))
    }

    fn pr(&self, id: &Value, need: Need) -> Result<usize, Failure> {
        let Some(Node::Pr(number)) = self.node(id) else { return Err(Failure::NotFound(no_node(id))) };
        self.need(need).map(|()| number)
    }
}
