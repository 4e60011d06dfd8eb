//! What rolegate writes on a PR: its text, replies and reviews.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::Remote;
use super::marker::{self, PostMarker};
use super::wire::{self, Comment, Pr, Review};
use crate::error::{Kind, Result};
use crate::forge::backend::{PrContent, PrLink, ReviewPost};
use crate::forge::closing::without_closing_words;
use crate::git::Repo;
use crate::git::change::{LineKind, ObjectReader};
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

/// How many unchanged lines a forge shows around each changed one.
const CONTEXT_LINES: u32 = 3;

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

    pub(super) async fn review_once(&self, pr: u64, review: &ReviewPost) -> Result<()> {
        if self.has_review(pr, review).await? {
            return Ok(());
        }
        let path = format!("pulls/{pr}/reviews");
        if !review.comments.is_empty() {
            let request = self.pr(pr).await?;
            self.fetch_commit(&review.head, &format!("refs/pull/{pr}/head")).await?;
            let base = self.fetch_branch(&request.base.branch).await?;
            let inline = comments_in_diff(&self.repo, base.as_ref(), review)?;
            let reply = self.api.send(Method::POST, &path, Some(self.review_fields(review, &inline))).await?;
            // The forge may see the diff otherwise, and it refuses the whole review for one stray comment.
            if reply.status != StatusCode::UNPROCESSABLE_ENTITY {
                return reply.success().map(drop);
            }
            if self.has_review(pr, review).await? {
                return Ok(());
            }
        }
        self.api.write(Method::POST, &path, self.review_fields(review, &[])).await.map(drop)
    }

    /// It also clears away half of a review, which a request that was cut off can leave as a draft.
    async fn has_review(&self, pr: u64, review: &ReviewPost) -> Result<bool> {
        let (me, marker) = (self.me().await?, Some(PostMarker::Review(review.key.clone())));
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        for draft in reviews.iter().filter(|one| one.is_draft() && wire::login(&one.user).eq_ignore_ascii_case(me)) {
            let path = format!("pulls/{pr}/reviews/{}", draft.id);
            let comments: Vec<Comment> = self.api.get(&format!("{path}/comments")).await?;
            if !comments.is_empty() && comments.iter().all(|comment| PostMarker::read(&comment.body).is_some()) {
                self.api.send(Method::DELETE, &path, None).await?.success()?;
            }
        }
        Ok(reviews.iter().any(|one| !one.is_draft() && own_marker(me, &one.user, &one.body) == marker))
    }

    /// Always a plain comment: an account may not judge its own PR, and the last word is the user's.
    fn review_fields(&self, review: &ReviewPost, inline: &[usize]) -> Value {
        let mut body = review.markdown.clone();
        let mut comments = Vec::new();
        for (place, comment) in review.comments.iter().enumerate() {
            if inline.contains(&place) {
                let marked = PostMarker::Line(review.key.clone(), place).on(&comment.markdown);
                comments.push(self.dialect.comment_fields(comment, marked));
            } else {
                let path = text::for_markdown(&text::one_line(&comment.path));
                body.push_str(&format!("\n\n**{path}, line {}**\n\n{}", comment.line, comment.markdown));
            }
        }
        let body = PostMarker::Review(review.key.clone()).on(&body);
        json!({ "event": "COMMENT", "commit_id": review.head, "body": body, "comments": comments })
    }
}

/// The marker on a post, if rolegate's account wrote it. Anyone else can copy one.
pub fn own_marker(me: &str, author: &Option<wire::User>, post: &str) -> Option<PostMarker> {
    PostMarker::read(post).filter(|_| wire::login(author).eq_ignore_ascii_case(me))
}

/// The indexes of the review's comments whose lines the PR's diff shows.
fn comments_in_diff(repo: &Repo, base: Option<&Commit>, review: &ReviewPost) -> Result<Vec<usize>> {
    let fork = base.map(|base| repo.merge_base(base, &review.head)).transpose()?.flatten();
    let (changes, mut shown) = (ObjectReader::open(repo)?, Vec::new());
    let deltas = fork.map(|fork| changes.deltas(&fork, &review.head)).transpose()?.unwrap_or_default();
    for (index, comment) in review.comments.iter().enumerate() {
        let Some(delta) = deltas.iter().find(|delta| delta.path() == comment.path) else { continue };
        let is_shown = changes.lines(delta, CONTEXT_LINES)?.iter().flatten().any(|line| match comment.side {
            Side::New => line.mark != LineKind::Removed && line.new == comment.line,
            Side::Old => line.mark != LineKind::Added && line.old == comment.line,
        });
        shown.extend(is_shown.then_some(index));
    }
    Ok(shown)
}
