//! The parts of the replies that rolegate reads. GitHub and Gitea spell nearly all of them alike.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::forge::backend::{self, PullRequest};
use crate::workflow::Commit;

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

/// A deleted account is null.
pub fn login(user: &Option<User>) -> &str {
    user.as_ref().map_or("ghost", |user| &user.login)
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    /// Only Gitea says.
    pub has_actions: Option<bool>,
    /// Those of the account, whatever its token allows.
    pub permissions: Option<Permissions>,
}

#[derive(Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Deserialize)]
pub struct WithId {
    pub id: i64,
}

#[derive(Deserialize)]
pub struct Pr {
    pub number: u64,
    pub node_id: Option<String>,
    pub html_url: String,
    pub state: String,
    pub title: String,
    pub body: Option<String>,
    #[serde(default)]
    pub draft: bool,
    /// While it works this out, GitHub has null and Gitea has false.
    pub mergeable: Option<bool>,
    /// GitHub's.
    pub mergeable_state: Option<String>,
    pub merged_at: Option<Timestamp>,
    /// Before the merge, GitHub puts a trial merge here.
    pub merge_commit_sha: Option<String>,
    pub head: PrBranch,
    pub base: PrBranch,
    pub stack: Option<Stack>,
}

#[derive(Deserialize)]
pub struct PrBranch {
    #[serde(rename = "ref")]
    pub branch: String,
    /// Gitea leaves it empty for a moment after a push.
    pub sha: String,
    pub repo: Option<WithId>,
}

#[derive(Deserialize)]
pub struct Stack {
    /// From 1, at the bottom.
    pub position: Option<u32>,
}

impl Pr {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Whether what it says of merging is about this head and this base.
    pub fn shows(&self, head: &Commit, base: &str) -> bool {
        self.head.sha == head.as_str() && self.base.branch == base
    }

    /// The head's branch, unless that is in a fork.
    pub fn own_branch(&self) -> Option<&str> {
        let (head, base) = (self.head.repo.as_ref()?, self.base.repo.as_ref()?);
        (head.id == base.id && !self.head.branch.starts_with("refs/")).then_some(&self.head.branch)
    }

    pub fn describe(self, head: Commit) -> PullRequest {
        PullRequest {
            number: self.number,
            branch: self.own_branch().map(str::to_owned),
            title: self.title,
            body: self.body.unwrap_or_default(),
            draft: self.draft,
            head,
            base: self.base.branch,
            url: Some(self.html_url),
        }
    }
}

/// Both forges count a PR as an issue too.
#[derive(Deserialize)]
pub struct Issue {
    number: u64,
    state: String,
    title: String,
    body: Option<String>,
    user: Option<User>,
    labels: Option<Vec<Label>>,
    /// For a true issue, GitHub leaves it out and Gitea sends null.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Issue {
    /// `None` for a PR.
    pub fn describe(self) -> Option<backend::Issue> {
        self.pull_request.is_none().then(|| backend::Issue {
            number: self.number,
            title: self.title,
            body: self.body.unwrap_or_default(),
            author: login(&self.user).to_owned(),
            labels: self.labels.into_iter().flatten().map(|label| label.name).collect(),
            is_open: self.state == "open",
        })
    }
}

/// On the PR as a whole, or on a line.
#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub node_id: Option<String>,
    pub user: Option<User>,
    #[serde(default)]
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub pull_request_review_id: Option<u64>,
    pub path: Option<String>,
    /// GitHub's. Its `position` counts lines of the diff.
    pub original_line: Option<u32>,
    /// Gitea's lines in the new and the old file, of which one is 0.
    pub position: Option<u32>,
    pub original_position: Option<u32>,
    pub reactions: Option<Count>,
}

impl Comment {
    pub fn updated(&self) -> Option<Timestamp> {
        (self.updated_at > self.created_at).then_some(self.updated_at)
    }
}

#[derive(Deserialize)]
pub struct Count {
    pub total_count: u64,
}

#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub node_id: Option<String>,
    pub user: Option<User>,
    pub body: String,
    pub state: String,
    pub submitted_at: Option<Timestamp>,
    #[serde(default)]
    pub dismissed: bool,
    /// Only Gitea says.
    #[serde(default)]
    pub comments_count: u32,
    /// Gitea's: whether it counts towards the branch's rules.
    pub official: Option<bool>,
    /// Gitea's: whether the PR's change is no longer the one that it saw.
    #[serde(default)]
    pub stale: bool,
}

impl Review {
    pub fn is_draft(&self) -> bool {
        self.state == "PENDING"
    }

    pub fn requests_changes(&self) -> bool {
        matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES") && !self.dismissed
    }
}

#[derive(Deserialize)]
pub struct Reaction {
    pub user: Option<User>,
    pub content: String,
}

#[derive(Deserialize)]
pub struct Status {
    pub context: String,
    #[serde(alias = "status")]
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
}
