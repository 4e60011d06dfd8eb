//! Tries what the token may do, with requests that change nothing.

use http::Method;
use serde_json::{Value, json};

use super::Remote;
use super::api::refusal_in;
use super::retry::with_retry;
use super::rules::BranchRules;
use super::wire::Repository;
use crate::error::{ForgeError, Result};
use crate::text;

/// What a task needs of the forge on its way to the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Push,
    Prs,
    Merge,
    Labels,
    Issues,
    Threads,
    Statuses,
    CheckRuns,
    Actions,
    Rules,
}

#[derive(Debug)]
pub struct Access {
    /// Those that the forge has, in order.
    pub permissions: Vec<(Permission, Result<()>)>,
    pub rules: Result<BranchRules>,
}

/// A forge checks the token before the request, so one that it finds invalid, or about nothing, was permitted.
pub fn passed_the_guard<T>(tried: Result<T>) -> Result<()> {
    match tried {
        Err(error) if refusal_in(&error).is_none_or(|(status, _)| status == 403) => Err(error),
        _ => Ok(()),
    }
}

impl Remote {
    pub async fn access(&self, base: &str) -> Result<Access> {
        let api = &self.api;
        let repository: Repository = with_retry(|| api.get("")).await?;
        // An App has no role in the repository, and GitHub says no for it whatever it may do.
        let is_reader = repository.permissions.is_some_and(|may| !may.push) && !self.me().await?.ends_with("[bot]");
        let push = if is_reader {
            Err(ForgeError::AccountMayNotWrite { login: self.me().await?.into(), repository: api.repository.clone() }
                .into())
        } else {
            self.git.try_push(&api.token().await?, &api.repository).await
        };
        let post = async |path, invalid| passed_the_guard(api.write(Method::POST, path, invalid).await);
        let read = async |path: &str| passed_the_guard(api.get::<Value>(path).await);
        let mut permissions = vec![
            (Permission::Push, push),
            (Permission::Prs, post("pulls", json!({ "head": base, "base": base, "title": "" })).await),
            (Permission::Labels, post("labels", json!({ "name": "", "color": "none" })).await),
            (Permission::Issues, post("issues", json!({ "title": "" })).await),
            (Permission::Statuses, read(&format!("commits/{}/status", text::for_url_path(base))).await),
            (Permission::Actions, read(&format!("actions/runs?{}=1", self.dialect.page_size().0)).await),
        ];
        permissions.extend(self.dialect.try_permissions(api, base).await);
        // A write that is invalid on purpose can get past the token's guard, and never meet the account's.
        let writes = [Permission::Prs, Permission::Merge, Permission::Labels, Permission::Issues, Permission::Threads];
        permissions.retain(|(permission, tried)| !(is_reader && tried.is_ok() && writes.contains(permission)));
        permissions.sort_by_key(|(permission, _)| *permission);
        Ok(Access { permissions, rules: self.dialect.rules(api, base).await })
    }
}
