//! Gitea.

use async_trait::async_trait;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::api::Api;
use super::dialect::{Check, Dialect, MergeParams, MergeResponse, Post};
use super::wire::{Comment, Pr, Reaction, Review, User};
use crate::error::{ForgeError, Result};
use crate::forge::backend::{LineComment, Thread};
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

#[derive(Default)]
pub struct Gitea {
    /// Gitea lets two labels have one name, so only one caller at a time may find it missing.
    label_lock: Mutex<()>,
}

#[derive(Deserialize)]
struct Label {
    id: u64,
    name: String,
}

#[async_trait]
impl Dialect for Gitea {
    fn api_url(&self, website: &str) -> String {
        format!("{website}/api/v1")
    }

    fn token_variable(&self, _: &str) -> Option<&'static str> {
        Some("GITEA_TOKEN")
    }

    fn page_size(&self) -> (&'static str, usize) {
        ("limit", 50)
    }

    async fn login(&self, api: &Api) -> Result<String> {
        Ok(api.get::<User>("/user").await?.login)
    }

    async fn prs_from(&self, api: &Api, _: &str) -> Result<Vec<Pr>> {
        api.list("pulls?state=open").await
    }

    async fn line_comments(&self, api: &Api, pr: u64, reviews: &[Review]) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0 && !review.is_draft()) {
            comments.extend(self.review_comments(api, &format!("pulls/{pr}/reviews/{}", review.id)).await?);
        }
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    /// This list has no pages.
    async fn review_comments(&self, api: &Api, review: &str) -> Result<Vec<Comment>> {
        api.get(&format!("{review}/comments")).await
    }

    fn line_of(&self, comment: &Comment) -> Option<u32> {
        comment.position.max(comment.original_position)
    }

    fn comment_fields(&self, comment: &LineComment, body: String) -> Value {
        let side = if comment.side == Side::New { "new_position" } else { "old_position" };
        json!({ "path": comment.path, side: comment.line, "body": body })
    }

    async fn edits(&self, _: &Api, posts: &[Post<'_>]) -> Result<Vec<Option<Timestamp>>> {
        Ok(posts.iter().map(|post| post.updated).collect())
    }

    /// Its API can resolve none, and no rule of a branch asks for that.
    async fn own_threads(&self, _: &Api, _: u64) -> Result<Vec<Thread>> {
        Ok(Vec::new())
    }

    async fn resolve_thread(&self, _: &Api, _: &str) -> Result<()> {
        Ok(())
    }

    async fn leave_queue(&self, _: &Api, _: u64) -> Result<()> {
        Ok(())
    }

    async fn reactions(&self, api: &Api, line_comment: u64) -> Result<Vec<Reaction>> {
        Ok(api.get::<Option<_>>(&format!("issues/comments/{line_comment}/reactions")).await?.unwrap_or_default())
    }

    async fn set_label(&self, api: &Api, pr: u64, label: &str, present: bool) -> Result<()> {
        let labels = format!("issues/{pr}/labels");
        if !present {
            for held in api.get::<Vec<Label>>(&labels).await?.iter().filter(|held| held.name == label) {
                api.send(Method::DELETE, &format!("{labels}/{}", held.id), None).await?.success()?;
            }
            return Ok(());
        }
        let _lock = self.label_lock.lock().await;
        let known = match api.list::<Label>("labels").await?.into_iter().find(|known| known.name == label) {
            Some(known) => known,
            None => api.write(Method::POST, "labels", json!({ "name": label, "color": "#6e7781" })).await?.json()?,
        };
        api.write(Method::POST, &labels, json!({ "labels": [known.id] })).await.map(drop)
    }

    async fn check_runs(&self, _: &Api, _: &Commit) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".gitea/workflows", ".github/workflows"]
    }

    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
        let MergeParams { pr, head, strategy, subject, rest } = params;
        // Gitea ignores GitHub's `sha`, and would merge any head.
        let body =
            json!({ "Do": strategy, "head_commit_id": head, "MergeTitleField": subject, "MergeMessageField": rest });
        let reply = api.send(Method::POST, &format!("pulls/{pr}/merge"), Some(body)).await?;
        match reply.status.as_u16() {
            200 => Ok(MergeResponse::Merged),
            405 if reply.message().contains("try again later") => Err(ForgeError::MergeUndecided { pr: *pr }.into()),
            _ => MergeResponse::refusal(&reply),
        }
    }
}
