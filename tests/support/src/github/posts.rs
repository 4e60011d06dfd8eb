//! Comments, reviews, and the threads on a PR's lines.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Role;
use super::operations::{Call, Outcome, not_found, refuse};
use super::state::{Diff, State, user};

pub struct Post {
    pub id: u64,
    /// The number of its issue or PR.
    pub item: usize,
    pub author: &'static str,
    pub body: String,
    pub created: Timestamp,
    pub edited: Option<Timestamp>,
    pub kind: Kind,
}

pub enum Kind {
    Comment,
    Review(Review),
    Line(Line),
}

pub struct Review {
    pub state: &'static str,
    pub commit: String,
    /// What the reviewer saw.
    pub diff: Diff,
    pub submitted: Option<Timestamp>,
}

/// A comment on a line. One that is no reply stands for its thread.
#[derive(Clone)]
pub struct Line {
    pub review: u64,
    pub path: String,
    pub line: u64,
    pub side: String,
    pub reply_to: Option<u64>,
    pub resolved_by: Option<&'static str>,
}

impl Post {
    pub fn review(&self) -> Option<&Review> {
        if let Kind::Review(review) = &self.kind { Some(review) } else { None }
    }

    pub fn line(&self) -> Option<&Line> {
        if let Kind::Line(line) = &self.kind { Some(line) } else { None }
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::Comment)
    }

    pub fn node_id(&self) -> String {
        let prefix = match self.kind {
            Kind::Comment => "IC",
            Kind::Review(_) => "PRR",
            Kind::Line(_) => "PRRC",
        };
        format!("{prefix}_{}", self.id)
    }
}

impl State {
    /// "Reviewing proposed changes in a pull request": a pending review and its comments are their author's alone.
    pub fn post(&self, id: u64, viewer: &str) -> Option<&Post> {
        self.posts.get(&id).filter(|post| post.author == viewer || !self.is_pending(post))
    }

    pub fn is_pending(&self, post: &Post) -> bool {
        let review = post.line().map_or(post, |line| &self.posts[&line.review]).review();
        review.is_some_and(|review| review.submitted.is_none())
    }

    pub fn posts_on(&self, number: usize, viewer: &str) -> impl Iterator<Item = &Post> {
        self.posts.keys().filter_map(move |id| self.post(*id, viewer)).filter(move |post| post.item == number)
    }

    pub fn threads(&self, number: usize, viewer: &str) -> impl Iterator<Item = (&Post, &Line)> {
        let lines = self.posts_on(number, viewer).filter_map(|post| Some((post, post.line()?)));
        lines.filter(|(_, line)| line.reply_to.is_none())
    }

    pub fn updated(&self, post: &Post) -> Timestamp {
        post.edited.unwrap_or(post.created + SignedDuration::from_secs(self.conditions.touches_comments.into()))
    }

    /// The operations that name a comment and not its PR.
    pub fn on_post(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let id = call.operation.values.contains_key("comment_id").then(|| call.id("comment_id"))?;
        let on_issue = call.operation.id.starts_with("issues/");
        let Some(post) =
            self.post(id, call.user).filter(|post| if on_issue { post.is_comment() } else { post.line().is_some() })
        else {
            return Some(not_found());
        };
        // "Managing disruptive comments": whoever may write may edit or delete anyone's.
        let may_change = post.author == call.user || self.role(call.user) >= Role::Write;
        Some(match call.operation.id {
            "issues/get-comment" | "pulls/get-review-comment" => (200, self.show_post(post)),
            "issues/update-comment" | "pulls/update-review-comment" | "issues/delete-comment" if !may_change => {
                refuse(403, "Must have admin rights to Repository.")
            }
            "issues/update-comment" | "pulls/update-review-comment" => self.edit_post(id, call),
            "issues/delete-comment" => {
                self.posts.remove(&id);
                (204, Value::Null)
            }
            "reactions/create-for-pull-request-review-comment" => {
                let reaction = json!({ "user": user(call.user), "content": call.body["content"] });
                self.reactions.entry(id).or_default().push(reaction.clone());
                (201, reaction)
            }
            "reactions/list-for-pull-request-review-comment" => {
                (200, self.reactions.entry(id).or_default().clone().into())
            }
            _ => return None,
        })
    }

    pub fn on_posts(&mut self, call: &Call<'_>, number: usize) -> Option<Outcome> {
        if call.operation.values.contains_key("review_id") {
            return self.on_review(call, number, call.id("review_id"));
        }
        Some(match call.operation.id {
            "issues/list-comments" => self.list_posts(call, number, Post::is_comment),
            "pulls/list-reviews" => self.list_posts(call, number, |post| post.review().is_some()),
            "pulls/list-review-comments" => self.list_posts(call, number, |post| post.line().is_some()),
            "issues/create-comment" => {
                let id = self.add_post(number, call.user, call.body, Kind::Comment);
                (201, self.show_post(&self.posts[&id]))
            }
            "pulls/create-review" => self.review(call, number).unwrap_or_else(|refusal| refusal),
            "pulls/create-reply-for-review-comment" => self.reply(call, number).unwrap_or_else(|refusal| refusal),
            _ => return None,
        })
    }

    fn on_review(&mut self, call: &Call<'_>, number: usize, id: u64) -> Option<Outcome> {
        let Some(post) = self.post(id, call.user).filter(|post| post.item == number && post.review().is_some()) else {
            return Some(not_found());
        };
        let (state, shown) = (post.review()?.state, self.show_post(post));
        let belongs = |post: &Post| post.line().is_some_and(|line| line.review == id);
        Some(match (call.operation.id, state) {
            ("pulls/get-review", _) => (200, shown),
            ("pulls/list-comments-for-review", _) => self.list_posts(call, number, belongs),
            ("pulls/update-review", _) => self.edit_post(id, call),
            // OpenAPI: a submitted review can't be deleted.
            ("pulls/delete-pending-review", "PENDING") => {
                self.posts.retain(|_, post| post.id != id && !belongs(post));
                (200, shown)
            }
            ("pulls/submit-review", "PENDING") => match self.verdict(call, number) {
                Ok(state) => {
                    if let Some(body) = call.body["body"].as_str() {
                        self.posts.get_mut(&id)?.body = body.to_owned();
                    }
                    self.set_review_state(id, state);
                    (200, self.show_post(&self.posts[&id]))
                }
                Err(refusal) => refusal,
            },
            ("pulls/dismiss-review", "APPROVED" | "CHANGES_REQUESTED") => {
                self.set_review_state(id, "DISMISSED");
                (200, self.show_post(&self.posts[&id]))
            }
            ("pulls/delete-pending-review" | "pulls/submit-review" | "pulls/dismiss-review", _) => {
                unprocessable(&format!("Can not do that to a review that is {state}"))
            }
            _ => return None,
        })
    }

    pub fn set_review_state(&mut self, id: u64, state: &'static str) {
        let now = self.now();
        if let Some(Post { kind: Kind::Review(review), .. }) = self.posts.get_mut(&id) {
            review.state = state;
            review.submitted.get_or_insert(now);
        }
    }

    fn list_posts(&self, call: &Call<'_>, number: usize, wanted: impl Fn(&Post) -> bool) -> Outcome {
        (200, self.posts_on(number, call.user).filter(|post| wanted(post)).map(|post| self.show_post(post)).collect())
    }

    fn add_post(&mut self, item: usize, author: &'static str, fields: &Value, kind: Kind) -> u64 {
        let (id, body) = (self.new_id(), fields["body"].as_str().unwrap_or_default().to_owned());
        self.posts.insert(id, Post { id, item, author, body, created: self.now(), edited: None, kind });
        id
    }

    fn edit_post(&mut self, id: u64, call: &Call<'_>) -> Outcome {
        let now = self.now();
        let post = self.posts.get_mut(&id).unwrap();
        (post.body, post.edited) = (call.body["body"].as_str().unwrap().to_owned(), Some(now));
        (200, self.show_post(&self.posts[&id]))
    }

    /// "Approving a pull request with required reviews": an author can't judge their own PR.
    fn verdict(&self, call: &Call<'_>, number: usize) -> Result<&'static str, Outcome> {
        let own = self.item(number).author == call.user;
        match call.body["event"].as_str() {
            None => Ok("PENDING"),
            Some("COMMENT") => Ok("COMMENTED"),
            Some("APPROVE") if own => Err(unprocessable("Can not approve your own pull request")),
            Some("APPROVE") => Ok("APPROVED"),
            Some(_) if own => Err(unprocessable("Can not request changes on your own pull request")),
            Some(_) => Ok("CHANGES_REQUESTED"),
        }
    }

    /// Live, max-sixty/tend#1171: a pending review stops its author's next one, even one that is submitted at once.
    fn add_review(
        &mut self,
        number: usize,
        author: &'static str,
        fields: &Value,
        state: &'static str,
    ) -> Result<u64, Outcome> {
        if self.posts_on(number, author).any(|post| self.is_pending(post)) {
            return Err(unprocessable("User can only have one pending review per pull request"));
        }
        let pr = self.pr(number);
        let commit = fields["commit_id"].as_str().unwrap_or(&pr.head).to_owned();
        let review =
            Review { state, commit, diff: pr.diff.clone(), submitted: (state != "PENDING").then(|| self.now()) };
        Ok(self.add_post(number, author, fields, Kind::Review(review)))
    }

    fn review(&mut self, call: &Call<'_>, number: usize) -> Result<Outcome, Outcome> {
        let state = self.verdict(call, number)?;
        // OpenAPI, pulls/create-review.
        if state == "COMMENTED" && call.body["body"].as_str().is_none_or(str::is_empty) {
            return Err(unprocessable("A comment needs a body"));
        }
        let pr = self.pr(number);
        let head = call.body["commit_id"].as_str().unwrap_or(&pr.head);
        let comments = Vec::from_iter(call.body["comments"].as_array().into_iter().flatten().map(|fields| {
            let (path, line) = (fields["path"].as_str().unwrap().to_owned(), fields["line"].as_u64().unwrap());
            let side = fields["side"].as_str().unwrap_or("RIGHT").to_owned();
            (fields, Line { review: 0, path, line, side, reply_to: None, resolved_by: None })
        }));
        // Live, pingdotgg/t3code#12549: one comment outside the diff fails the whole review.
        let shown = |one: &Line| self.bare.shows(&pr.base, head, &one.path, one.side == "LEFT", one.line);
        if comments.iter().any(|(_, line)| self.conditions.refuses_line_comments || !shown(line)) {
            return Err(refuse(422, "Line could not be resolved"));
        }
        let review = self.add_review(number, call.user, call.body, state)?;
        for (fields, line) in comments {
            self.add_post(number, call.user, fields, Kind::Line(Line { review, ..line }));
        }
        Ok((200, self.show_post(&self.posts[&review])))
    }

    /// OpenAPI: a reply to a reply is not supported. That each comes in a review with no body is inferred.
    fn reply(&mut self, call: &Call<'_>, number: usize) -> Result<Outcome, Outcome> {
        let first = call.id("comment_id");
        let line = self.threads(number, call.user).find(|(post, _)| post.id == first).ok_or_else(not_found)?.1.clone();
        let review = self.add_review(number, call.user, &Value::Null, "COMMENTED")?;
        let line = Line { review, reply_to: Some(first), resolved_by: None, ..line };
        let id = self.add_post(number, call.user, call.body, Kind::Line(line));
        Ok((201, self.show_post(&self.posts[&id])))
    }

    fn show_post(&self, post: &Post) -> Value {
        let mut shown =
            json!({ "id": post.id, "node_id": post.node_id(), "user": user(post.author), "body": post.body });
        // OpenAPI: a review has no time but that of its submission, so REST shows no edit of one.
        if let Some(review) = post.review() {
            (shown["state"], shown["commit_id"]) = (json!(review.state), json!(review.commit));
            if let Some(time) = review.submitted {
                shown["submitted_at"] = json!(time.to_string());
            }
            return shown;
        }
        shown["created_at"] = json!(post.created.to_string());
        shown["updated_at"] = json!(self.updated(post).to_string());
        if let Some(line) = post.line() {
            (shown["pull_request_review_id"], shown["path"]) = (json!(line.review), json!(line.path));
            (shown["original_line"], shown["side"]) = (json!(line.line), json!(line.side));
            if let Some(first) = line.reply_to {
                shown["in_reply_to_id"] = json!(first);
            }
        }
        shown
    }
}

/// The refusals of reviews list plain strings, as OpenAPI's `validation-error-simple` has it.
fn unprocessable(reason: &str) -> Outcome {
    (422, json!({ "message": "Unprocessable Entity", "errors": [reason] }))
}
