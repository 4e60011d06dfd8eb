//! GitHub, on github.com or an Enterprise Server.

use std::time::Duration;

use async_trait::async_trait;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, escaped};
use super::client::{Client, variable};
use super::dialect::{Check, Dialect, MergeParams, MergeResponse, Post, check_state};
use super::threads;
use super::wire::{Comment, Pr, Reaction, Review, User};
use crate::error::{ForgeError, Result};
use crate::forge::backend::{LineComment, Thread};
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

pub const GITHUB: &str = "github.com";

/// A merge that is still under way after this many polls counts as queued.
const MERGE_POLLS: u32 = 120;
const MERGE_PAUSE: Duration = Duration::from_millis(500);

pub struct Github;

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    conclusion: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct MergeProgress {
    status: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    message: String,
    uuid: Option<String>,
}

#[async_trait]
impl Dialect for Github {
    fn api_url(&self, website: &str) -> String {
        match website.strip_prefix("https://") {
            Some(host) if host == GITHUB || host.ends_with(".ghe.com") => format!("https://api.{host}"),
            _ => format!("{website}/api/v3"),
        }
    }

    /// A token for github.com is never named for another host. With none exported, `gh` has it.
    fn token_variable(&self, host: &str) -> Option<&'static str> {
        let names = if host == GITHUB {
            ["GH_TOKEN", "GITHUB_TOKEN"]
        } else {
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        };
        names.into_iter().find(|name| variable(name, host).is_ok())
    }

    fn page_size(&self) -> (&'static str, usize) {
        ("per_page", 100)
    }

    async fn login(&self, api: &Api) -> Result<String> {
        if let Client::App { login, .. } = api.client().await? {
            return Ok(login.clone());
        }
        let reply = api.send(Method::GET, "/user", None).await?;
        // A workflow's own token may not ask who it is.
        if reply.status == StatusCode::FORBIDDEN && reply.message().contains("integration") {
            return Ok("github-actions[bot]".to_owned());
        }
        Ok(reply.success()?.json::<User>()?.login)
    }

    async fn prs_from(&self, api: &Api, branch: &str) -> Result<Vec<Pr>> {
        let owner = api.repository.split('/').next().unwrap_or_default();
        api.list(&format!("pulls?state=open&head={}", escaped(&format!("{owner}:{branch}")))).await
    }

    async fn line_comments(&self, api: &Api, pr: u64, reviews: &[Review]) -> Result<Vec<Comment>> {
        let published = |id| reviews.iter().any(|review| review.id == id && !review.is_draft());
        let mut comments: Vec<Comment> = api.list(&format!("pulls/{pr}/comments")).await?;
        comments.retain(|comment| comment.pull_request_review_id.is_none_or(published));
        Ok(comments)
    }

    async fn review_comments(&self, api: &Api, review: &str) -> Result<Vec<Comment>> {
        api.list(&format!("{review}/comments")).await
    }

    fn line_of(&self, comment: &Comment) -> Option<u32> {
        comment.original_line
    }

    fn comment_fields(&self, comment: &LineComment, body: String) -> Value {
        let side = if comment.side == Side::New { "RIGHT" } else { "LEFT" };
        json!({ "path": comment.path, "line": comment.line, "side": side, "body": body })
    }

    async fn edits(&self, api: &Api, posts: &[Post<'_>]) -> Result<Vec<Option<Timestamp>>> {
        threads::edits(api, posts).await
    }

    async fn own_threads(&self, api: &Api, pr: u64) -> Result<Vec<Thread>> {
        threads::own(api, pr).await
    }

    async fn resolve_thread(&self, api: &Api, id: &str) -> Result<()> {
        threads::resolve(api, id).await
    }

    async fn leave_queue(&self, api: &Api, pr: u64) -> Result<()> {
        const PLACE: &str = "query($owner: String!, $name: String!, $pr: Int!) {
            repository(owner: $owner, name: $name) { pullRequest(number: $pr) { id isInMergeQueue } } }";
        const LEAVE: &str = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }";
        let found: Value = api.query(PLACE, api.pr_variables(pr), "/repository/pullRequest").await?;
        if found["isInMergeQueue"] == true { api.mutate(LEAVE, json!({ "id": found["id"] })).await } else { Ok(()) }
    }

    async fn reactions(&self, api: &Api, line_comment: u64) -> Result<Vec<Reaction>> {
        api.list(&format!("pulls/comments/{line_comment}/reactions")).await
    }

    async fn set_label(&self, api: &Api, pr: u64, label: &str, present: bool) -> Result<()> {
        let labels = format!("issues/{pr}/labels");
        if present {
            return api.write(Method::POST, &labels, json!({ "labels": [label] })).await.map(drop);
        }
        let reply = api.send(Method::DELETE, &format!("{labels}/{}", escaped(label)), None).await?;
        if reply.status == StatusCode::NOT_FOUND { Ok(()) } else { reply.success().map(drop) }
    }

    async fn check_runs(&self, api: &Api, commit: &Commit) -> Result<Vec<Check>> {
        let runs: Vec<CheckRun> = api.list_under(&format!("commits/{commit}/check-runs"), "/check_runs").await?;
        let check = |CheckRun { name, conclusion, output, app }| Check {
            name,
            state: check_state(conclusion.as_deref().unwrap_or_default()),
            output: [output.title, output.summary, output.text].into_iter().flatten().collect::<Vec<_>>().join("\n"),
            by_actions: app.and_then(|app| app.slug).is_some_and(|slug| slug == "github-actions"),
        };
        Ok(runs.into_iter().map(check).collect())
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".github/workflows"]
    }

    /// Only the asynchronous call knows merge queues, and only newer servers have it.
    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
        let MergeParams { pr, head, strategy, subject, rest } = params;
        let body = json!({ "sha": head, "merge_method": strategy, "commit_title": subject, "commit_message": rest });
        let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge-async"), Some(body.clone())).await?;
        match reply.status.as_u16() {
            // 409 describes the request that is already under way.
            200 | 202 | 409 => poll_merge(api, *pr, reply.json()?).await,
            404 => {
                let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge"), Some(body)).await?;
                match reply.status.as_u16() {
                    200 => Ok(MergeResponse::Merged),
                    405 if reply.message().contains("Base branch was modified") => {
                        Err(ForgeError::MergeUndecided { pr: *pr }.into())
                    }
                    _ => MergeResponse::refusal(&reply),
                }
            }
            _ => MergeResponse::refusal(&reply),
        }
    }
}

async fn poll_merge(api: &Api, pr: u64, mut progress: MergeProgress) -> Result<MergeResponse> {
    for _ in 0..MERGE_POLLS {
        match (progress.status.as_str(), progress.details.uuid) {
            ("merged", _) => return Ok(MergeResponse::Merged),
            ("failed", _) => return Ok(MergeResponse::Refused(progress.details.message)),
            ("pending", Some(uuid)) => {
                tokio::time::sleep(MERGE_PAUSE).await;
                progress = api.get(&format!("pulls/{pr}/merge-async/{}", escaped(&uuid))).await?;
            }
            _ => break,
        }
    }
    Ok(MergeResponse::Queued)
}
