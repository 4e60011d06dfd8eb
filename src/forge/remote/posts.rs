//! What rolegate writes on a PR: its text, replies and reviews.

use std::collections::HashMap;
use std::ops::Range;

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::Remote;
use super::fault::{Attempt, Fault};
use super::mark::{self, Mark};
use super::wire::{self, Comment, Pr, Review};
use crate::error::Result;
use crate::forge::{LineComment, Proposal, Published, ReviewPost, history, without_closing_words};
use crate::git::Repo;
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::Side;

impl Remote {
    pub(super) async fn open_or_update(&self, proposal: &Proposal<'_>) -> Attempt<Published> {
        let Proposal { branch, base, .. } = *proposal;
        let title = mark::fitted_title(&without_closing_words(proposal.title));
        let body = mark::fitted(without_closing_words(proposal.markdown).trim());
        let open = self.dialect.prs_from(&self.api, branch).await?;
        let pr = match open.into_iter().find(|pr| pr.own_branch() == Some(branch)) {
            Some(pr) => {
                if pr.title != title || pr.body.as_deref().unwrap_or_default() != body {
                    self.edit(pr.number, json!({ "title": title, "body": body })).await?;
                }
                self.aim(&pr, base).await?;
                pr
            }
            None => self.create(json!({ "head": branch, "base": base, "title": title, "body": body })).await?,
        };
        Ok(Published { number: pr.number, url: Some(pr.html_url) })
    }

    async fn create(&self, fields: Value) -> Attempt<Pr> {
        let reply = self.api.send(Method::POST, "pulls", Some(fields)).await?;
        // Gitea may not see a fresh branch yet. A duplicate will be found by the next try.
        if matches!(reply.status.as_u16(), 404 | 409) || reply.message().contains("already exists") {
            return Err(Fault::Brief(reply.error()));
        }
        reply.success()?.json()
    }

    pub(super) async fn edit(&self, pr: u64, fields: Value) -> Attempt<()> {
        self.api.write(Method::PATCH, &format!("pulls/{pr}"), fields).await.map(drop)
    }

    pub(super) async fn aim(&self, pr: &Pr, base: &str) -> Attempt<()> {
        if pr.base.branch == base { Ok(()) } else { self.edit(pr.number, json!({ "base": base })).await }
    }

    pub(super) async fn comment_once(&self, pr: u64, key: &str, markdown: &str) -> Attempt<()> {
        let (me, mark, path) = (self.me().await?, Mark::Reply(key.to_owned()), format!("issues/{pr}/comments"));
        let comments: Vec<Comment> = self.api.list(&path).await?;
        if !comments.iter().any(|comment| own_mark(me, &comment.user, &comment.body).as_ref() == Some(&mark)) {
            self.api.write(Method::POST, &path, json!({ "body": mark.on(markdown) })).await?;
        }
        Ok(())
    }

    pub(super) async fn review_once(&self, pr: u64, review: &ReviewPost) -> Attempt<()> {
        if self.has_review(pr, review).await? {
            return Ok(());
        }
        let path = format!("pulls/{pr}/reviews");
        if !review.comments.is_empty() {
            let request = self.pr(pr).await?;
            self.obtain(&review.head, &format!("refs/pull/{pr}/head")).await?;
            let base = self.fetch_branch(&request.base.branch).await?;
            let hunks = Hunks::of(&self.repo, base.as_ref(), &review.head)?;
            let reply = self.api.send(Method::POST, &path, Some(self.review_fields(review, &hunks))).await?;
            // The forge may see the diff otherwise, and it refuses the whole review for one stray comment.
            if reply.status != StatusCode::UNPROCESSABLE_ENTITY {
                return reply.success().map(drop);
            }
            if self.has_review(pr, review).await? {
                return Ok(());
            }
        }
        self.api.write(Method::POST, &path, self.review_fields(review, &Hunks::default())).await.map(drop)
    }

    /// It also clears away half of a review, which a request that was cut off can leave as a draft.
    async fn has_review(&self, pr: u64, review: &ReviewPost) -> Attempt<bool> {
        let (me, mark) = (self.me().await?, Some(Mark::Review(review.key.clone())));
        let reviews: Vec<Review> = self.api.list(&format!("pulls/{pr}/reviews")).await?;
        for draft in reviews.iter().filter(|one| one.is_draft() && wire::login(&one.user).eq_ignore_ascii_case(me)) {
            let path = format!("pulls/{pr}/reviews/{}", draft.id);
            let comments: Vec<Comment> = self.api.get(&format!("{path}/comments")).await?;
            if !comments.is_empty() && comments.iter().all(|comment| Mark::read(&comment.body).is_some()) {
                self.api.send(Method::DELETE, &path, None).await?.success()?;
            }
        }
        Ok(reviews.iter().any(|one| !one.is_draft() && own_mark(me, &one.user, &one.body) == mark))
    }

    /// Always a plain comment: an account may not judge its own PR, and the last word is the user's.
    fn review_fields(&self, review: &ReviewPost, hunks: &Hunks) -> Value {
        let mut body = review.markdown.clone();
        let mut comments = Vec::new();
        for (place, comment) in review.comments.iter().enumerate() {
            if hunks.show(comment) {
                let marked = Mark::Line(review.key.clone(), place).on(&comment.markdown);
                comments.push(self.dialect.placed(comment, marked));
            } else {
                let path = text::for_markdown(&text::one_line(&comment.path));
                body.push_str(&format!("\n\n**{path}, line {}**\n\n{}", comment.line, comment.markdown));
            }
        }
        let body = Mark::Review(review.key.clone()).on(&body);
        json!({ "event": "COMMENT", "commit_id": review.head, "body": body, "comments": comments })
    }
}

/// The mark on a post, if rolegate's account wrote it. Anyone else can copy one.
pub fn own_mark(me: &str, author: &Option<wire::User>, post: &str) -> Option<Mark> {
    Mark::read(post).filter(|_| wire::login(author).eq_ignore_ascii_case(me))
}

/// The lines that a PR's diff shows, by path.
#[derive(Default)]
struct Hunks(HashMap<String, Vec<Hunk>>);

struct Hunk {
    old: Range<u32>,
    new: Range<u32>,
}

impl Hunks {
    fn of(repo: &Repo, base: Option<&Commit>, head: &Commit) -> Result<Self> {
        let mut hunks = Self::default();
        let Some(fork) = base.map(|base| repo.merge_base(base, head)).transpose()?.flatten() else { return Ok(hunks) };
        let objects = repo.objects()?;
        let (old, new) = (history::find(&objects, &fork)?.tree()?, history::find(&objects, head)?.tree()?);
        let mut diff = objects.diff_tree_to_tree(Some(&old), Some(&new), None)?;
        diff.find_similar(Some(git2::DiffFindOptions::new().renames(true)))?;
        let mut note = |file: git2::DiffDelta<'_>, hunk: git2::DiffHunk<'_>| {
            let path = String::from_utf8_lossy(file.new_file().path_bytes().unwrap_or_default()).into_owned();
            let (old, new) = (hunk.old_start(), hunk.new_start());
            hunks
                .0
                .entry(path)
                .or_default()
                .push(Hunk { old: old..old + hunk.old_lines(), new: new..new + hunk.new_lines() });
            true
        };
        diff.foreach(&mut |_, _| true, None, Some(&mut note), None)?;
        Ok(hunks)
    }

    fn show(&self, comment: &LineComment) -> bool {
        let mut hunks = self.0.get(&comment.path).into_iter().flatten();
        hunks.any(|Hunk { old, new }| if comment.side == Side::New { new } else { old }.contains(&comment.line))
    }
}
