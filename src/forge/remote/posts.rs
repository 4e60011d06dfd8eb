//! What rolegate writes on a PR besides reviews: its text and its replies.

use http::Method;
use serde_json::{Value, json};

use super::Remote;
use super::marker::{self, PostMarker};
use super::wire::{self, Comment, Pr};
use crate::error::{Kind, Result};
use crate::forge::backend::{PrContent, PrLink};
use crate::forge::closing::without_closing_words;

impl Remote {
    pub(super) async fn open_or_update(&self, branch: &str, proposal: &PrContent<'_>) -> Result<PrLink> {
        let PrContent { base, .. } = *proposal;
        let title = marker::truncated_title(&without_closing_words(proposal.title));
        let body = marker::truncated(without_closing_words(proposal.markdown).trim());
        let open = self.dialect.prs_from(&self.api, branch).await?;
        let pr = match open.into_iter().find(|pr| pr.own_branch() == Some(branch)) {
            Some(pr) => {
                if pr.title != title || pr.body.as_deref().unwrap_or_default() != body {
                    self.edit(pr.number, json!({ "title": title, "body": body })).await?;
                }
                self.retarget(&pr, base).await?;
                pr
            }
            None => self.create(json!({ "head": branch, "base": base, "title": title, "body": body })).await?,
        };
        Ok(PrLink { number: pr.number, url: Some(pr.html_url) })
    }

    async fn create(&self, fields: Value) -> Result<Pr> {
        let reply = self.api.send(Method::POST, "pulls", Some(fields)).await?;
        // Gitea may not see a fresh branch yet. A duplicate will be found by the next try.
        if matches!(reply.status.as_u16(), 404 | 409) || reply.message().contains("already exists") {
            return Err(reply.error().of_kind(Kind::Passing));
        }
        reply.success()?.json()
    }

    pub(super) async fn edit(&self, pr: u64, fields: Value) -> Result<()> {
        self.api.write(Method::PATCH, &format!("pulls/{pr}"), fields).await.map(drop)
    }

    pub(super) async fn retarget(&self, pr: &Pr, base: &str) -> Result<()> {
        if pr.base.branch == base { Ok(()) } else { self.edit(pr.number, json!({ "base": base })).await }
    }

    pub(super) async fn comment_once(&self, pr: u64, key: &str, markdown: &str) -> Result<()> {
        let (me, marker, path) = (self.me().await?, PostMarker::Reply(key.to_owned()), format!("issues/{pr}/comments"));
        let comments: Vec<Comment> = self.api.list(&path).await?;
        if !comments.iter().any(|comment| own_marker(me, &comment.user, &comment.body).as_ref() == Some(&marker)) {
            self.api.write(Method::POST, &path, json!({ "body": marker.on(markdown) })).await?;
        }
        Ok(())
    }
}

/// The marker on a post, if rolegate's account wrote it. Anyone else can copy one.
pub fn own_marker(me: &str, author: &Option<wire::User>, post: &str) -> Option<PostMarker> {
    PostMarker::read(post).filter(|_| wire::login(author).eq_ignore_ascii_case(me))
}
