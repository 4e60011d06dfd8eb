//! The fields of the repository, its PRs and what is posted on them. Each means what the schema says of it.

use serde_json::{Value, json};

use super::Request;
use super::values::{Failure, Found, NULL, Node, actor, commit, connection, leaf, no_node, plain, time};
use crate::github::access::{Need, PUSH, READ_CONTENTS, READ_METADATA, READ_PRS};
use crate::github::posts::{Kind, Post};
use crate::github::queue::QueueEvent;
use crate::github::rules::QUEUE_TIMEOUT_MINUTES;
use crate::github::state::{FIRST_NAME, MAIN};
use crate::github::{Method, PAGE_SIZE, Role, Token};

impl Request<'_> {
    /// The type of a node that an interface or a union can hold.
    pub fn kind(&self, node: &Node) -> Option<&'static str> {
        Some(match node {
            Node::Query | Node::Mutation | Node::Branch(_) | Node::Rollup(_) | Node::Queue => return None,
            Node::Plain(kind, _) => return *kind,
            Node::Repository => "Repository",
            Node::Pr(_) => "PullRequest",
            Node::Commit(_) => "Commit",
            Node::CheckRun(..) => "CheckRun",
            Node::Status(..) => "StatusContext",
            Node::Thread(_) => "PullRequestReviewThread",
            Node::Post(id) => match self.state.posts[id].kind {
                Kind::Comment => "IssueComment",
                Kind::Review(_) => "PullRequestReview",
                Kind::Line(_) => "PullRequestReviewComment",
            },
        })
    }

    pub fn field(&mut self, node: &Node, name: &str, arguments: &Value) -> Result<Found, Failure> {
        match node {
            Node::Query => self.of_query(name, arguments),
            Node::Mutation => self.mutate(name, &arguments["input"]),
            Node::Repository => self.of_repository(name, arguments),
            Node::Pr(number) => self.of_pr(*number, name, arguments),
            Node::Branch(branch) => self.of_branch(branch, name),
            Node::Commit(oid) => self.of_commit(oid, name),
            Node::Rollup(oid) => self.of_rollup(oid, name),
            Node::CheckRun(oid, id) => self.of_check_run(oid, *id, name, arguments),
            Node::Status(oid, id) => self.of_status(oid, *id, name, arguments),
            Node::Post(id) => self.of_post(&self.state.posts[id], name),
            Node::Thread(id) => self.of_thread(&self.state.posts[id], name),
            Node::Queue => self.of_queue(name),
            Node::Plain(_, fields) => {
                fields.iter().find(|(known, _)| *known == name).map(|(_, found)| found.clone()).ok_or(Failure::Lacking)
            }
        }
    }

    pub fn node(&self, id: &Value) -> Option<Node> {
        let (prefix, number) = id.as_str()?.split_once('_')?;
        let number: u64 = number.parse().ok()?;
        let post = self.state.post(number, self.user);
        match prefix {
            "R" => Some(Node::Repository),
            "PR" => self.state.prs().find(|pr| *pr as u64 == number).map(Node::Pr),
            "PRRT" => post?.line()?.reply_to.is_none().then_some(Node::Thread(number)),
            _ => (*id == post?.node_id()).then_some(Node::Post(number)),
        }
    }

    fn of_query(&mut self, name: &str, arguments: &Value) -> Result<Found, Failure> {
        Ok(match name {
            "viewer" => plain([("login", leaf(self.user))]),
            "node" => {
                self.need(READ_PRS)?;
                Found::Object(self.node(&arguments["id"]).ok_or_else(|| Failure::NotFound(no_node(&arguments["id"])))?)
            }
            "nodes" => {
                self.need(READ_PRS)?;
                let ids = arguments["ids"].as_array().unwrap();
                if ids.len() > 100 {
                    return Err(Failure::Unprocessable("You may not provide more than 100 node ids".to_owned()));
                }
                let nodes = Vec::from_iter(ids.iter().map(|id| self.node(id)));
                for (index, id) in ids.iter().enumerate().filter(|(index, _)| nodes[*index].is_none()) {
                    let message = Failure::NotFound(no_node(id)).message(name);
                    self.item_errors.push(json!({ "message": message, "path": [name, index] }));
                }
                Found::List(nodes.into_iter().map(|node| node.map_or(NULL, Found::Object)).collect())
            }
            "repository" => {
                self.need(READ_METADATA)?;
                let asked = ["owner", "name"].map(|key| arguments[key].as_str().unwrap()).join("/");
                let follows = asked == FIRST_NAME && arguments["followRenames"] != false;
                if !follows && !asked.eq_ignore_ascii_case(self.state.name()) {
                    return Err(Failure::NotFound(format!("a Repository with the name '{asked}'")));
                }
                Found::Object(Node::Repository)
            }
            _ => return Err(Failure::Lacking),
        })
    }

    fn of_repository(&self, name: &str, arguments: &Value) -> Result<Found, Failure> {
        let state = &*self.state;
        Ok(match name {
            "id" => leaf("R_1"),
            "name" => leaf(state.owner_and_repo().1),
            "owner" => actor(state.owner_and_repo().0),
            "nameWithOwner" => leaf(state.name()),
            "isPrivate" => leaf(!state.conditions.public),
            "mergeCommitAllowed" => leaf(state.allows(Method::Merge)),
            "squashMergeAllowed" => leaf(state.allows(Method::Squash)),
            "rebaseMergeAllowed" => leaf(state.allows(Method::Rebase)),
            "viewerPermission" if matches!(state.token(self.user), Token::App(_)) => NULL,
            "viewerPermission" => leaf(format!("{:?}", state.role(self.user)).to_uppercase()),
            "defaultBranchRef" => self.branch(MAIN)?,
            "ref" => self.branch(arguments["qualifiedName"].as_str().unwrap().trim_start_matches("refs/heads/"))?,
            "object" => {
                self.need(READ_CONTENTS)?;
                let name = arguments["oid"].as_str().or(arguments["expression"].as_str());
                commit(name.and_then(|name| state.bare.find_commit(name)).as_ref())
            }
            "mergeQueue" => self.queue(arguments["branch"].as_str().unwrap_or(MAIN)),
            "pullRequest" => {
                self.need(READ_PRS)?;
                let number = &arguments["number"];
                let found = state.prs().find(|pr| *number == *pr).map(|pr| Found::Object(Node::Pr(pr)));
                found.ok_or_else(|| Failure::NotFound(format!("a PullRequest with the number of {number}")))?
            }
            _ => return Err(Failure::Lacking),
        })
    }

    fn branch(&self, name: &str) -> Result<Found, Failure> {
        self.need(READ_CONTENTS)?;
        Ok(if self.state.tips.contains_key(name) { Found::Object(Node::Branch(name.to_owned())) } else { NULL })
    }

    fn queue(&self, branch: &str) -> Found {
        self.state.queue_method(branch).map_or(NULL, |_| Found::Object(Node::Queue))
    }

    fn of_pr(&mut self, number: usize, name: &str, arguments: &Value) -> Result<Found, Failure> {
        let is_known = ["mergeable", "mergeStateStatus"].contains(&name)
            && *self.knows_mergeability.get_or_insert_with(|| self.state.knows_mergeability())
            && !self.state.item(number).closed;
        let state = &*self.state;
        let (item, pr) = (state.item(number), state.pr(number));
        let merged = pr.merged.as_ref();
        let posts = |wanted: &dyn Fn(&Post) -> bool| {
            connection(state.posts_on(number, self.user).filter(|post| wanted(post)).map(|post| Node::Post(post.id)))
        };
        Ok(match name {
            "id" => leaf(format!("PR_{number}")),
            "number" => leaf(number),
            "url" => leaf(state.pr_url(number)),
            "title" => leaf(item.title.clone()),
            "body" => leaf(item.body.as_str().unwrap_or_default()),
            "author" => actor(item.author),
            "repository" | "baseRepository" | "headRepository" => Found::Object(Node::Repository),
            "isCrossRepository" => leaf(false),
            "state" if merged.is_some() => leaf("MERGED"),
            "state" => leaf(if item.closed { "CLOSED" } else { "OPEN" }),
            "closed" => leaf(item.closed),
            "isDraft" => leaf(pr.draft),
            "merged" => leaf(merged.is_some()),
            "mergedAt" => time(merged.map(|merged| merged.at)),
            "mergedBy" => merged.map_or(NULL, |merged| actor(merged.by)),
            "mergeCommit" => commit(merged.map(|merged| &merged.commit)),
            "headRefName" => leaf(&*pr.branch),
            "headRefOid" => leaf(&*pr.head),
            "headRef" => self.branch(&pr.branch)?,
            "baseRefName" => leaf(&*pr.base),
            "baseRefOid" => leaf(&*pr.base_tip),
            "baseRef" => self.branch(&pr.base)?,
            "commits" => {
                let listed = state.bare.git(&["rev-list", "--reverse", &pr.head, "--not", &pr.diff.merge_base]);
                let one = |oid: &str| Node::Plain(None, vec![("commit", Found::Object(Node::Commit(oid.to_owned())))]);
                connection(listed.unwrap_or_default().lines().map(one))
            }
            "statusCheckRollup" => self.of_commit(&pr.head, name)?,
            "mergeable" | "mergeStateStatus" if !is_known => leaf("UNKNOWN"),
            "mergeable" => leaf(if pr.conflicts { "CONFLICTING" } else { "MERGEABLE" }),
            "mergeStateStatus" => leaf(state.merge_state(number).to_uppercase()),
            "viewerCanMergeAsAdmin" => {
                let spares_admins = state.protection(&pr.base).is_some_and(|rules| !rules.enforce_admins);
                leaf(spares_admins && state.role(self.user) == Role::Admin)
            }
            "reviewDecision" => leaf(state.review_decision(number)),
            "latestOpinionatedReviews" => {
                let opinions = state.opinions(number, arguments["writersOnly"] == true);
                connection(opinions.iter().map(|(post, _)| Node::Post(post.id)))
            }
            "comments" => posts(&Post::is_comment),
            "reviews" => posts(&|post| {
                let by_author = arguments["author"].as_str().is_none_or(|author| author == post.author);
                by_author && post.review().is_some_and(|review| lists(&arguments["states"], review.state))
            }),
            "reviewThreads" => {
                let threads = state.threads(number, self.user).map(|(post, _)| Found::Object(Node::Thread(post.id)));
                Found::Connection(threads.collect(), PAGE_SIZE)
            }
            "autoMergeRequest" => NULL,
            "isMergeQueueEnabled" => leaf(state.queue_method(&pr.base).is_some()),
            "isInMergeQueue" => leaf(state.shows_entry(number)),
            "mergeQueue" => self.queue(&pr.base),
            "mergeQueueEntry" if !state.shows_entry(number) => NULL,
            "mergeQueueEntry" => self.entry(number),
            "timelineItems" => {
                let (types, known) = (&arguments["itemTypes"], [ADDED, REMOVED]);
                if !types.as_array().is_some_and(|types| types.iter().all(|one| known.iter().any(|known| one == known)))
                {
                    return Err(Failure::Lacking);
                }
                let since = arguments["since"].as_str().and_then(|since| since.parse().ok());
                let wanted = |event: &&QueueEvent| {
                    lists(types, if event.removal.is_some() { REMOVED } else { ADDED })
                        && Some(event.at) >= since
                        && state.has_caught_up(event.at, state.conditions.timeline_lag)
                };
                connection(pr.queue_events.iter().filter(wanted).map(queue_event))
            }
            _ => return Err(Failure::Lacking),
        })
    }

    pub fn entry(&self, number: usize) -> Found {
        let Some(place) = self.state.place(number) else { return NULL };
        let entry = &self.state.queue[place];
        let group = entry.group.as_ref();
        plain([
            ("id", leaf(format!("MQE_{number}"))),
            ("position", leaf(place + 1)),
            ("state", leaf(if group.is_some() { "AWAITING_CHECKS" } else { "QUEUED" })),
            ("enqueuedAt", time(entry.at)),
            ("enqueuer", actor(entry.by)),
            ("estimatedTimeToMerge", NULL),
            ("baseCommit", commit(group.map(|group| &group.base))),
            ("headCommit", commit(group.map(|group| &group.commit))),
            ("pullRequest", Found::Object(Node::Pr(number))),
            ("mergeQueue", Found::Object(Node::Queue)),
        ])
    }

    fn of_queue(&self, name: &str) -> Result<Found, Failure> {
        Ok(match name {
            "id" => leaf("MQ_1"),
            "url" => leaf(format!("{}/{}/queue/{MAIN}", self.state.url, self.state.name())),
            "entries" => {
                Found::Connection(self.state.queue.iter().map(|entry| self.entry(entry.pr)).collect(), usize::MAX)
            }
            "configuration" => plain([
                ("mergeMethod", leaf(self.state.queue_method(MAIN).map(|method| method.name().to_uppercase()))),
                ("checkResponseTimeout", leaf(QUEUE_TIMEOUT_MINUTES * 60)),
            ]),
            _ => return Err(Failure::Lacking),
        })
    }

    fn of_post(&self, post: &Post, name: &str) -> Result<Found, Failure> {
        Ok(match (name, &post.kind) {
            ("id", _) => leaf(post.node_id()),
            ("databaseId", _) => leaf(post.id),
            ("fullDatabaseId", _) => leaf(post.id.to_string()),
            ("author", _) => actor(post.author),
            ("body", _) => leaf(&*post.body),
            ("createdAt", _) => time(post.created),
            ("updatedAt", _) => time(self.state.updated(post)),
            ("lastEditedAt", _) => time(post.edited),
            ("viewerDidAuthor", _) => leaf(post.author == self.user),
            ("state", Kind::Review(review)) => leaf(review.state),
            ("submittedAt", Kind::Review(review)) => time(review.submitted),
            ("commit", Kind::Review(review)) => commit(Some(&review.commit)),
            ("authorCanPushToRepository", _) => leaf(self.state.role(post.author) >= Role::Write),
            ("state", Kind::Line(_)) => leaf(if self.state.is_pending(post) { "PENDING" } else { "SUBMITTED" }),
            ("path", Kind::Line(line)) => leaf(&*line.path),
            ("originalLine", Kind::Line(line)) => leaf(line.line),
            ("pullRequestReview", Kind::Line(line)) => Found::Object(Node::Post(line.review)),
            ("replyTo", Kind::Line(line)) => line.reply_to.map_or(NULL, |id| Found::Object(Node::Post(id))),
            _ => return Err(Failure::Lacking),
        })
    }

    fn of_thread(&self, first: &Post, name: &str) -> Result<Found, Failure> {
        let line = first.line().unwrap();
        Ok(match name {
            "id" => leaf(format!("PRRT_{}", first.id)),
            "path" | "originalLine" => self.of_post(first, name)?,
            "diffSide" => leaf(&*line.side),
            "isResolved" => leaf(line.resolved_by.is_some()),
            "resolvedBy" => line.resolved_by.map_or(NULL, |login| plain([("login", leaf(login))])),
            // That this follows an App's permissions, and so foretells the mutation, is inferred.
            "viewerCanResolve" => leaf(line.resolved_by.is_none() && self.may_resolve(first).is_ok()),
            "viewerCanUnresolve" => leaf(line.resolved_by.is_some() && self.may_resolve(first).is_ok()),
            "comments" => {
                let belongs =
                    |post: &&Post| post.line().is_some_and(|line| line.reply_to.unwrap_or(post.id) == first.id);
                connection(self.state.posts_on(first.item, self.user).filter(belongs).map(|post| Node::Post(post.id)))
            }
            _ => return Err(Failure::Lacking),
        })
    }

    /// "Commenting on a pull request": the PR's author may, and so may whoever can write. A token must be able to write
    /// the contents (live: github/gh-aw#35726).
    pub fn may_resolve(&self, first: &Post) -> Result<(), Failure> {
        let is_author = self.state.item(first.item).author == self.user;
        self.need(if is_author { Need(PUSH.0, Role::Read) } else { PUSH })
    }
}

const ADDED: &str = "ADDED_TO_MERGE_QUEUE_EVENT";
const REMOVED: &str = "REMOVED_FROM_MERGE_QUEUE_EVENT";

/// Whether an argument that filters by a list lets the value through.
fn lists(filter: &Value, value: &str) -> bool {
    filter.as_array().is_none_or(|listed| listed.iter().any(|one| one == value))
}

fn queue_event(event: &QueueEvent) -> Node {
    let kind = if event.removal.is_some() { "RemovedFromMergeQueueEvent" } else { "AddedToMergeQueueEvent" };
    let fields = vec![
        ("id", leaf(format!("MQEV_{}", event.id))),
        ("createdAt", time(event.at)),
        ("actor", actor(event.actor)),
        ("enqueuer", plain([("login", leaf(event.enqueuer))])),
        ("reason", leaf(event.removal.map(|removal| removal.reason()))),
        ("beforeCommit", commit(event.commit.as_ref())),
    ];
    Node::Plain(Some(kind), fields)
}
