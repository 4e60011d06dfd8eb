//! GitHub's two calls that merge.

use std::time::Duration;

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::rules::merge_state_of;
use crate::error::{ForgeError, Result};
use crate::forge::remote::api::Api;
use crate::forge::remote::dialect::{MergeParams, MergeResponse, MergeState};
use crate::forge::remote::wire::Pr;
use crate::text;

/// After these, the whole merge is tried again, and finds the request that is under way.
const POLLS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Progress {
    status: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    message: String,
    uuid: Option<String>,
    expected_head_sha: Option<String>,
    merge_method: Option<String>,
    merge_action: Option<String>,
    #[serde(default)]
    bypass_rules: bool,
}

impl Details {
    /// Whether the pending request asks for all that this one does, and for no bypass.
    fn are_of(&self, order: &Value) -> bool {
        let named = [
            ("sha", &self.expected_head_sha),
            ("merge_method", &self.merge_method),
            ("merge_action", &self.merge_action),
        ];
        !self.bypass_rules
            && named.iter().all(|(key, theirs)| order[key].as_str().is_none_or(|ours| theirs.as_deref() == Some(ours)))
    }
}

/// The older call uses an admin's bypass unasked, and no source says that the newer one binds an admin under classic
/// protection. So either is made only once GitHub says that no bypass is needed.
pub async fn directly(api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
    let MergeParams { pr, head, base, strategy, subject, rest } = *params;
    match merge_state_of(&api.get::<Pr>(&format!("pulls/{pr}")).await?, head, base) {
        MergeState::Clear => {}
        MergeState::Blocked => return Err(ForgeError::MergeBlocked { pr, base: base.into() }.into()),
        MergeState::Behind | MergeState::Conflict => return Ok(MergeResponse::NeedsUpdate),
        MergeState::MayConflict | MergeState::Unknown => return Err(ForgeError::MergeUndecided { pr }.into()),
    }
    let order = json!({ "sha": head, "merge_method": strategy, "commit_title": subject, "commit_message": rest });
    let response = match in_background(api, pr, order.clone()).await? {
        Some(response) => response,
        None => at_once(api, pr, order).await?,
    };
    Ok(match response {
        MergeResponse::Refused(said) if said.to_lowercase().contains("merge queue") => MergeResponse::NeedsQueue,
        response => response,
    })
}

/// `None` if the server is too old to have this call.
pub async fn in_background(api: &Api, pr: u64, order: Value) -> Result<Option<MergeResponse>> {
    let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge-async"), Some(order.clone())).await?;
    let mut progress: Progress = match reply.status.as_u16() {
        // 409 describes the request that is already under way.
        200 | 202 | 409 => reply.json()?,
        404 => return Ok(None),
        _ => return MergeResponse::refusal(&reply).map(Some),
    };
    if reply.status == StatusCode::CONFLICT && !progress.details.are_of(&order) {
        return Err(ForgeError::OtherMergeUnderWay { pr }.into());
    }
    for _ in 0..POLLS {
        match (progress.status.as_str(), progress.details.uuid) {
            ("merged", _) => return Ok(Some(MergeResponse::Merged)),
            ("enqueued", _) => return Ok(Some(MergeResponse::Queued)),
            ("failed", _) => return Ok(Some(MergeResponse::Refused(progress.details.message))),
            (_, Some(uuid)) => {
                tokio::time::sleep(PAUSE).await;
                progress = api.get(&format!("pulls/{pr}/merge-async/{}", text::for_url(&uuid))).await?;
            }
            (_, None) => break,
        }
    }
    Err(ForgeError::MergeUnderWay { pr }.into())
}

async fn at_once(api: &Api, pr: u64, order: Value) -> Result<MergeResponse> {
    let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge"), Some(order)).await?;
    match reply.status.as_u16() {
        200 => Ok(MergeResponse::Merged),
        405 if reply.message().contains("Base branch was modified") => Err(ForgeError::MergeUndecided { pr }.into()),
        _ => MergeResponse::refusal(&reply),
    }
}
