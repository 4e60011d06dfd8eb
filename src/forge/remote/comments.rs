//! What people have written on a PR, and how they voted on rolegate's comments.

use jiff::Timestamp;

use super::Remote;
use super::dialect::Post;
use super::marker::{self, PostMarker};
use super::posts::own_marker;
use super::wire::{self, Comment, Review, User};
use crate::error::Result;
use crate::forge::backend::CommentVotes;
use crate::workflow::PrComment;

impl Remote {
    pub(super) async fn comments(&self, pr: u64) -> Result<Vec<PrComment>> {
        let me = self.me().await?;
        let on_pr: Vec<Comment> = self.api.list(&format!("issues/{pr}/comments")).await?;
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        let mut on_lines = self.dialect.line_comments(&self.api, pr, &reviews).await?;
        on_lines.retain(|comment| own_marker(me, &comment.user, &comment.body).is_none());

        let mut read = Vec::new();
        for comment in on_pr.iter().filter(|comment| own_marker(me, &comment.user, &comment.body).is_none()) {
            read.push((self.read_comment("comment", comment), comment.into()));
        }
        for review in reviews.iter().filter(|one| !one.is_draft() && own_marker(me, &one.user, &one.body).is_none()) {
            let post = Post { node: review.node_id.as_deref(), updated: None };
            read.extend(self.read_review(review, &mut on_lines).map(|comment| (comment, post)));
        }
        for comment in &on_lines {
            // One that was begun as a draft is as new as its review.
            let review = reviews.iter().find(|review| Some(review.id) == comment.pull_request_review_id);
            let at = review.and_then(|review| review.submitted_at).unwrap_or_default().max(comment.created_at);
            read.push((PrComment { at, ..self.read_comment("line", comment) }, comment.into()));
        }

        let mut comments = self.with_edits(read).await?;
        let offset = *self.api.clock_offset.lock().await;
        for comment in &mut comments {
            comment.at = comment.at.checked_add(offset).unwrap_or(Timestamp::UNIX_EPOCH);
        }
        comments.sort_by_key(|comment| comment.at);
        Ok(comments)
    }

    /// An edit of an approver's comment counts as a new one, since it may take the word back.
    async fn with_edits(&self, read: Vec<(PrComment, Post<'_>)>) -> Result<Vec<PrComment>> {
        let (of_approvers, others): (Vec<_>, Vec<_>) =
            read.into_iter().partition(|(comment, _)| comment.by_approver && !comment.requests_changes);
        let (mut comments, posts): (Vec<_>, Vec<_>) = of_approvers.into_iter().unzip();
        for (comment, edit) in comments.iter_mut().zip(self.dialect.edits(&self.api, &posts).await?) {
            if let Some(at) = edit {
                (comment.id, comment.is_edited, comment.at) = (format!("{}-{}", comment.id, at.as_second()), true, at);
            }
        }
        Ok(comments.into_iter().chain(others.into_iter().map(|(comment, _)| comment)).collect())
    }

    fn read_comment(&self, kind: &str, comment: &Comment) -> PrComment {
        PrComment {
            id: format!("{kind}-{}", comment.id),
            author: wire::login(&comment.user).to_owned(),
            by_approver: self.is_approver(&comment.user),
            is_edited: false,
            requests_changes: false,
            at: comment.created_at,
            text: self.with_location(comment),
        }
    }

    /// A request for changes takes its author's own line comments with it.
    fn read_review(&self, review: &Review, on_lines: &mut Vec<Comment>) -> Option<PrComment> {
        let author = wire::login(&review.user);
        let belongs = |comment: &mut Comment| {
            review.requests_changes()
                && comment.pull_request_review_id == Some(review.id)
                && wire::login(&comment.user) == author
        };
        let lines = on_lines.extract_if(.., belongs).map(|comment| self.with_location(&comment));
        let text = [review.body.clone()].into_iter().chain(lines).collect::<Vec<_>>().join("\n\n").trim().to_owned();
        (review.requests_changes() || !text.is_empty()).then(|| PrComment {
            id: format!("review-{}", review.id),
            author: author.to_owned(),
            by_approver: self.is_approver(&review.user),
            is_edited: false,
            requests_changes: review.requests_changes(),
            at: review.submitted_at.unwrap_or(Timestamp::UNIX_EPOCH),
            text,
        })
    }

    fn with_location(&self, comment: &Comment) -> String {
        match (&comment.path, self.dialect.line_of(comment)) {
            (Some(path), Some(line)) => format!("{path}:{line}: {}", comment.body),
            (Some(path), None) => format!("{path}: {}", comment.body),
            (None, _) => comment.body.clone(),
        }
    }

    fn is_approver(&self, user: &Option<User>) -> bool {
        user.as_ref().is_some_and(|user| self.approvers.iter().any(|login| login.eq_ignore_ascii_case(&user.login)))
    }

    pub(super) async fn votes(&self, pr: u64) -> Result<Vec<CommentVotes>> {
        let me = self.me().await?;
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        let mut votes = Vec::new();
        for comment in self.dialect.line_comments(&self.api, pr, &reviews).await? {
            let Some(PostMarker::Line(..)) = own_marker(me, &comment.user, &comment.body) else { continue };
            if comment.reactions.is_some_and(|reactions| reactions.total_count == 0) {
                continue;
            }
            let reactions = self.dialect.reactions(&self.api, comment.id).await?;
            let [up, down] = ["+1", "-1"].map(|thumb| {
                let given = reactions.iter().filter(|reaction| reaction.content == thumb);
                given.map(|reaction| wire::login(&reaction.user).to_owned()).collect::<Vec<_>>()
            });
            if !up.is_empty() || !down.is_empty() {
                let markdown = marker::text_of(&comment.body).to_owned();
                votes.push(CommentVotes { markdown, up, down });
            }
        }
        Ok(votes)
    }
}
