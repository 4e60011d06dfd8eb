//! GitHub, on github.com or an Enterprise Server.

mod checks;
mod graphql;
mod merge;
mod queue;
mod rules;
mod threads;

use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::{Api, refusal_in};
use super::ci::Ci;
use super::client::variable;
use super::dialect::{Dialect, MergeParams, MergeResponse, Post, Standing};
use super::permissions::{Permission, passed_the_guard};
use super::rules::BranchRules;
use super::wire::{Comment, Pr, Reaction, Review, User};
use crate::error::Result;
use crate::forge::backend::{LeaveOutcome, LineComment, Thread};
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

pub const GITHUB: &str = "github.com";

#[derive(Default)]
pub struct Github {
    /// Set once the server has turned down a query for naming merge queues.
    predates_queues: AtomicBool,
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
        if let Some(login) = api.client().await?.app_login() {
            return Ok(login);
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
        api.list(&format!("pulls?state=open&head={}", text::for_url(&format!("{owner}:{branch}")))).await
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

    async fn leave_queue(&self, api: &Api, pr: &Pr) -> Result<LeaveOutcome> {
        queue::leave(api, pr).await
    }

    async fn reactions(&self, api: &Api, line_comment: u64) -> Result<Vec<Reaction>> {
        api.list(&format!("pulls/comments/{line_comment}/reactions")).await
    }

    async fn set_label(&self, api: &Api, pr: u64, label: &str, present: bool) -> Result<()> {
        let labels = format!("issues/{pr}/labels");
        if present {
            return api.write(Method::POST, &labels, json!({ "labels": [label] })).await.map(drop);
        }
        let reply = api.send(Method::DELETE, &format!("{labels}/{}", text::for_url(label)), None).await?;
        if reply.status == StatusCode::NOT_FOUND { Ok(()) } else { reply.success().map(drop) }
    }

    async fn ci(&self, api: &Api, commit: &Commit) -> Result<Ci> {
        checks::read(api, commit).await
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".github/workflows"]
    }

    async fn rules(&self, api: &Api, base: &str) -> Result<BranchRules> {
        self.rules_of(api, base).await
    }

    async fn standing(&self, api: &Api, pr: &Pr, head: &Commit, base: &str) -> Result<Standing> {
        self.standing_of(api, pr, head, base).await
    }

    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
        merge::directly(api, params).await
    }

    async fn enter_queue(&self, api: &Api, pr: &Pr, head: &Commit) -> Result<MergeResponse> {
        queue::enter(api, pr, head).await
    }

    async fn try_permissions(&self, api: &Api, base: &str) -> Vec<(Permission, Result<()>)> {
        let base = text::for_url_path(base);
        let read = async |path: String| passed_the_guard(api.get::<Value>(&path).await);
        // No PR has the number 0, and no thread this id.
        let merge = passed_the_guard(api.write(Method::PUT, "pulls/0/merge", json!({})).await);
        let resolve = passed_the_guard(threads::resolve(api, "none").await);
        let rulesets = read(format!("rules/branches/{base}")).await;
        // A private repository on the free plan has no rulesets, whatever the token.
        let has_none =
            matches!(rulesets.as_ref().map_err(refusal_in), Err(Some((_, said))) if said.contains("Upgrade to"));
        let mut tried = vec![
            // A real thread takes what a merge takes: writing the contents.
            (Permission::Threads, resolve.and(merge.clone())),
            (Permission::Merge, merge),
            (Permission::CheckRuns, read(format!("commits/{base}/check-runs?per_page=1")).await),
        ];
        tried.extend((!has_none).then_some((Permission::Rules, rulesets)));
        tried
    }
}
