//! Posts a review once, and leaves alone any draft of the account's owner.

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::dialect::Post;
use super::marker::PostMarker;
use super::posts::own_marker;
use super::wire::{self, Comment, Review};
use super::{Remote, memory};
use crate::error::Result;
use crate::forge::backend::ReviewPost;
use crate::git::Repo;
use crate::git::change::{LineKind, ObjectReader};
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

/// How many unchanged lines a forge shows around each changed one.
const CONTEXT_LINES: u32 = 3;

/// Those of rolegate's account.
pub struct OwnReviews {
    /// By rolegate, as a review or as a plain comment.
    pub posted: Vec<PostedReview>,
    drafts: Vec<Review>,
}

pub struct PostedReview {
    pub at: Timestamp,
    pub body: String,
    node: Option<String>,
    updated: Option<Timestamp>,
}

impl PostedReview {
    pub fn post(&self) -> Post<'_> {
        Post { node: self.node.as_deref(), updated: self.updated }
    }
}

impl Remote {
    pub(super) async fn review_once(&self, pr: u64, review: &ReviewPost) -> Result<()> {
        let (path, marker) = (format!("pulls/{pr}/reviews"), Some(PostMarker::Review(review.key.clone())));
        let mut inline = self.placeable(pr, review).await?;
        loop {
            let own = self.own_reviews(pr).await?;
            if own.posted.iter().any(|posted| PostMarker::read(&posted.body) == marker) {
                return Ok(());
            }
            // GitHub refuses a second review beside a draft, and Gitea publishes the draft with it.
            if !self.clear_drafts(pr, &own.drafts).await? {
                let comment = json!({ "body": self.review_fields(review, &[])?["body"] });
                return self.api.write(Method::POST, &format!("issues/{pr}/comments"), comment).await.map(drop);
            }
            let reply = self.api.send(Method::POST, &path, Some(self.review_fields(review, &inline)?)).await?;
            // The forge may see the diff otherwise, and it refuses the whole review for one stray comment.
            if reply.status != StatusCode::UNPROCESSABLE_ENTITY || inline.is_empty() {
                return reply.success().map(drop);
            }
            inline.clear();
        }
    }

    pub(super) async fn own_reviews(&self, pr: u64) -> Result<OwnReviews> {
        let me = self.me().await?;
        let is_review = |author, body: &str| matches!(own_marker(me, author, body), Some(PostMarker::Review(_)));
        let comments: Vec<Comment> = self.api.list(&format!("issues/{pr}/comments")).await?;
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        let (mut drafts, reviews): (Vec<_>, Vec<_>) = reviews.into_iter().partition(Review::is_draft);
        drafts.retain(|draft| wire::login(&draft.user).eq_ignore_ascii_case(me));
        let as_comments = comments.iter().filter(|one| is_review(&one.user, &one.body)).map(|one| PostedReview {
            at: one.created_at,
            body: one.body.clone(),
            node: one.node_id.clone(),
            updated: one.updated(),
        });
        let as_reviews = reviews.iter().filter(|one| is_review(&one.user, &one.body)).map(|one| PostedReview {
            at: one.submitted_at.unwrap_or(Timestamp::UNIX_EPOCH),
            body: one.body.clone(),
            node: one.node_id.clone(),
            updated: None,
        });
        Ok(OwnReviews { posted: as_reviews.chain(as_comments).collect(), drafts })
    }

    /// Deletes half of a review, which a request that was cut off can leave as a draft. False if a person's is left.
    async fn clear_drafts(&self, pr: u64, drafts: &[Review]) -> Result<bool> {
        for draft in drafts {
            let path = format!("pulls/{pr}/reviews/{}", draft.id);
            let comments: Vec<Comment> = self.dialect.review_comments(&self.api, &path).await?;
            let texts = comments.iter().map(|comment| &comment.body).chain([&draft.body]);
            if comments.is_empty()
                || !texts.filter(|text| !text.is_empty()).all(|text| PostMarker::read(text).is_some())
            {
                return Ok(false);
            }
            self.api.send(Method::DELETE, &path, None).await?.success()?;
        }
        Ok(true)
    }

    async fn placeable(&self, pr: u64, review: &ReviewPost) -> Result<Vec<usize>> {
        if review.comments.is_empty() {
            return Ok(Vec::new());
        }
        let request = self.pr(pr).await?;
        self.fetch_commit(&review.head, &format!("refs/pull/{pr}/head")).await?;
        comments_in_diff(&self.repo, self.fetch_branch(&request.base.branch).await?.as_ref(), review)
    }

    /// Always a plain comment: an account may not judge its own PR, and the last word is the user's.
    fn review_fields(&self, review: &ReviewPost, inline: &[usize]) -> Result<Value> {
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
        let note = review.rounds.as_ref().map(memory::note).transpose()?.unwrap_or_default();
        let body = PostMarker::Review(review.key.clone()).with_note(&note, &body);
        Ok(json!({ "event": "COMMENT", "commit_id": review.head, "body": body, "comments": comments }))
    }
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
