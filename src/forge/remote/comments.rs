//! What people have written on a PR, and how they voted on rolegate's comments.

use jiff::Timestamp;

use super::Remote;
use super::marker::PostMarker;
use super::posts::own_marker;
use super::wire::{self, Comment, Review, User};
use crate::error::Result;
use crate::forge::backend::Thumbs;
use crate::workflow::Remark;

impl Remote {
    pub(super) async fn remarks(&self, pr: u64) -> Result<Vec<Remark>> {
        let me = self.me().await?;
        let comments: Vec<Comment> = self.api.list(&format!("issues/{pr}/comments")).await?;
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        let mut on_lines = self.dialect.line_comments(&self.api, pr, &reviews).await?;
        on_lines.retain(|comment| own_marker(me, &comment.user, &comment.body).is_none());

        let mut remarks = Vec::new();
        for comment in comments.iter().filter(|comment| own_marker(me, &comment.user, &comment.body).is_none()) {
            remarks.push(self.comment_remark("comment", comment));
        }
        for review in reviews.iter().filter(|one| !one.is_draft() && own_marker(me, &one.user, &one.body).is_none()) {
            remarks.extend(self.review_remark(review, &mut on_lines));
        }
        remarks.extend(on_lines.iter().map(|comment| self.comment_remark("line", comment)));

        let offset = *self.api.clock_offset.lock().await;
        for remark in &mut remarks {
            remark.at = remark.at.checked_add(offset).unwrap_or(Timestamp::UNIX_EPOCH);
        }
        remarks.sort_by_key(|remark| remark.at);
        Ok(remarks)
    }

    fn comment_remark(&self, kind: &str, comment: &Comment) -> Remark {
        Remark {
            id: format!("{kind}-{}", comment.id),
            author: wire::login(&comment.user).to_owned(),
            // Anyone with write access can edit a comment, and the API does not say who did.
            by_approver: self.is_approver(&comment.user) && comment.updated_at <= comment.created_at,
            requests_changes: false,
            at: comment.updated_at,
            text: self.with_location(comment),
        }
    }

    /// A request for changes takes its author's own line comments with it.
    fn review_remark(&self, review: &Review, on_lines: &mut Vec<Comment>) -> Option<Remark> {
        let author = wire::login(&review.user);
        let belongs = |comment: &mut Comment| {
            review.requests_changes()
                && comment.pull_request_review_id == Some(review.id)
                && wire::login(&comment.user) == author
        };
        let lines = on_lines.extract_if(.., belongs).map(|comment| self.with_location(&comment));
        let text = [review.body.clone()].into_iter().chain(lines).collect::<Vec<_>>().join("\n\n").trim().to_owned();
        (review.requests_changes() || !text.is_empty()).then(|| Remark {
            id: format!("review-{}", review.id),
            author: author.to_owned(),
            by_approver: self.is_approver(&review.user),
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

    pub(super) async fn votes(&self, pr: u64) -> Result<Vec<Thumbs>> {
        let me = self.me().await?;
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        let mut votes = Vec::new();
        for comment in self.dialect.line_comments(&self.api, pr, &reviews).await? {
            let Some(PostMarker::Line(review, place)) = own_marker(me, &comment.user, &comment.body) else { continue };
            if comment.reactions.is_some_and(|reactions| reactions.total_count == 0) {
                continue;
            }
            let reactions = self.dialect.reactions(&self.api, comment.id).await?;
            let [up, down] = ["+1", "-1"].map(|thumb| {
                let given = reactions.iter().filter(|reaction| reaction.content == thumb);
                given.map(|reaction| wire::login(&reaction.user).to_owned()).collect::<Vec<_>>()
            });
            if !up.is_empty() || !down.is_empty() {
                let markdown = comment.body.split_once('\n').unwrap_or_default().1.trim_start().to_owned();
                votes.push(Thumbs { review, comment: place, markdown, up, down });
            }
        }
        Ok(votes)
    }
}
