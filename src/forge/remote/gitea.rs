//! Gitea.

use async_trait::async_trait;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::api::{Api, if_readable};
use super::ci::{self, Check, Ci};
use super::dialect::{Dialect, MergeParams, MergeResponse, MergeState, Post, Standing};
use super::permissions::{Permission, passed_the_guard};
use super::rules::{BranchRules, RequiredCheck, strategies};
use super::wire::{Comment, Pr, Reaction, Review, Status, User};
use crate::error::{Error, ForgeError, Result};
use crate::forge::backend::{LeaveOutcome, LineComment, Thread};
use crate::text;
use crate::workflow::verdict::Side;
use crate::workflow::{CheckState, Commit};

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

#[derive(Deserialize)]
struct MergeSettings {
    allow_squash_merge: bool,
    allow_merge_commits: bool,
    allow_rebase: bool,
}

#[derive(Default, Deserialize)]
struct Branch {
    commit: Option<Tip>,
    required_approvals: u32,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    user_can_merge: bool,
    /// Empty for anyone but an admin, who alone may read that rule.
    effective_branch_protection_name: String,
}

#[derive(Deserialize)]
struct Tip {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Protection {
    block_on_outdated_branch: bool,
    block_on_rejected_reviews: bool,
    dismiss_stale_approvals: bool,
    ignore_stale_approvals: bool,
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

    async fn leave_queue(&self, _: &Api, _: &Pr) -> Result<LeaveOutcome> {
        Ok(LeaveOutcome::Absent(None))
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

    async fn ci(&self, api: &Api, commit: &Commit) -> Result<Ci> {
        let checks = ci::statuses(api, commit).await?.into_iter().map(check_of).collect();
        Ok(Ci { checks, workflows: None, is_partial: false })
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".gitea/workflows", ".github/workflows"]
    }

    async fn rules(&self, api: &Api, base: &str) -> Result<BranchRules> {
        rules_of(api, branch(api, base).await?.unwrap_or_default()).await
    }

    async fn standing(&self, api: &Api, pr: &Pr, _: &Commit, base: &str) -> Result<Standing> {
        let branch = branch(api, base).await?.unwrap_or_default();
        let base_tip = branch.commit.as_ref().and_then(|tip| tip.id.parse().ok());
        let rules = rules_of(api, branch).await?;
        let mut wants = Vec::new();
        if rules.approvals > 0 || rules.heeds_change_requests {
            wants = rules.reviews_wanted(&api.list(&format!("pulls/{}/reviews", pr.number)).await?);
        }
        let merge_state = if pr.mergeable == Some(false) { MergeState::MayConflict } else { MergeState::Unknown };
        Ok(Standing { rules, base_tip, wants, merge_state, queue: None })
    }

    /// Only `force_merge` would use an admin's bypass.
    async fn merge(&self, api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
        let MergeParams { pr, head, strategy, subject, rest, .. } = params;
        // Gitea ignores GitHub's `sha`, and would merge any head.
        let body =
            json!({ "Do": strategy, "head_commit_id": head, "MergeTitleField": subject, "MergeMessageField": rest });
        let reply = api.send(Method::POST, &format!("pulls/{pr}/merge"), Some(body)).await?;
        match reply.status.as_u16() {
            200 => Ok(MergeResponse::Merged),
            405 if reply.message().contains("try again later") => Err(ForgeError::MergeUndecided { pr: *pr }.into()),
            405 if reply.message().contains("behind the base") => Ok(MergeResponse::NeedsUpdate),
            _ => MergeResponse::refusal(&reply),
        }
    }

    async fn enter_queue(&self, _: &Api, _: &Pr, _: &Commit) -> Result<MergeResponse> {
        Err(Error::bug("Gitea has no merge queue"))
    }

    async fn try_permissions(&self, api: &Api, base: &str) -> Vec<(Permission, Result<()>)> {
        let merge = async {
            // No PR has the number 0.
            passed_the_guard(api.write(Method::POST, "pulls/0/merge", json!({ "Do": "squash" })).await)?;
            match branch(api, base).await? {
                Some(branch) if !branch.user_can_merge => Err(ForgeError::MayNotMerge { base: base.into() }.into()),
                _ => Ok(()),
            }
        };
        vec![(Permission::Merge, merge.await)]
    }
}

/// A job reports as a status, and one that was cancelled as a failure.
fn check_of(status: Status) -> Check {
    let by_actions = status.target_url.as_ref().is_some_and(|url| url.contains("/actions/runs/"));
    let is_cancelled = by_actions && status.description.as_deref() == Some("Has been cancelled");
    let check = Check::from(status);
    Check { by_actions, is_cancelled, state: if is_cancelled { CheckState::Pending } else { check.state }, ..check }
}

async fn branch(api: &Api, name: &str) -> Result<Option<Branch>> {
    if_readable(api.get(&format!("branches/{}", text::for_url_path(name))).await)
}

async fn rules_of(api: &Api, branch: Branch) -> Result<BranchRules> {
    let settings: MergeSettings = api.get("").await?;
    let protection: Protection = match branch.effective_branch_protection_name.as_str() {
        "" => Protection::default(),
        name => if_readable(api.get(&format!("branch_protections/{}", text::for_url(name))).await)?.unwrap_or_default(),
    };
    let contexts = branch.status_check_contexts.filter(|_| branch.enable_status_check);
    Ok(BranchRules {
        checks: contexts.into_iter().flatten().map(RequiredCheck::Glob).collect(),
        approvals: branch.required_approvals,
        dismisses_approvals: protection.dismiss_stale_approvals || protection.ignore_stale_approvals,
        heeds_change_requests: protection.block_on_rejected_reviews,
        needs_base_in_head: protection.block_on_outdated_branch,
        strategies: strategies(settings.allow_squash_merge, settings.allow_merge_commits, settings.allow_rebase),
        ..BranchRules::default()
    })
}
