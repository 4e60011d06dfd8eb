//! GitHub's two calls that merge.

use std::time::Duration;

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rules::verdict_on;
use crate::error::{ForgeError, Result};
use crate::forge::remote::api::{Api, escaped};
use crate::forge::remote::dialect::{MergeParams, MergeResponse, Verdict};
use crate::forge::remote::wire::Pr;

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
}

pub async fn directly(api: &Api, params: &MergeParams<'_>) -> Result<MergeResponse> {
    let MergeParams { pr, head, strategy, subject, rest, .. } = params;
    let order = json!({ "sha": head, "merge_method": strategy, "commit_title": subject, "commit_message": rest });
    let response = match in_background(api, *pr, order.clone()).await? {
        Some(response) => response,
        None => at_once(api, params, order).await?,
    };
    Ok(match response {
        MergeResponse::Refused(said) if said.to_lowercase().contains("merge queue") => MergeResponse::NeedsQueue,
        response => response,
    })
}

/// This call bypasses no rule unless it is asked to. `None` if the server is too old to have it.
pub async fn in_background(api: &Api, pr: u64, order: Value) -> Result<Option<MergeResponse>> {
    let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge-async"), Some(order)).await?;
    let mut progress: Progress = match reply.status.as_u16() {
        // 409 describes the request that is already under way.
        200 | 202 | 409 => reply.json()?,
        404 => return Ok(None),
        _ => return MergeResponse::refusal(&reply).map(Some),
    };
    for _ in 0..POLLS {
        match (progress.status.as_str(), progress.details.uuid) {
            ("merged", _) => return Ok(Some(MergeResponse::Merged)),
            ("enqueued", _) => return Ok(Some(MergeResponse::Queued)),
            ("failed", _) => return Ok(Some(MergeResponse::Refused(progress.details.message))),
            (_, Some(uuid)) => {
                tokio::time::sleep(PAUSE).await;
                progress = api.get(&format!("pulls/{pr}/merge-async/{}", escaped(&uuid))).await?;
            }
            (_, None) => break,
        }
    }
    Err(ForgeError::MergeUnderWay { pr }.into())
}

/// This call uses an admin's bypass unasked, so it is made only once GitHub says that none is needed.
async fn at_once(api: &Api, params: &MergeParams<'_>, order: Value) -> Result<MergeResponse> {
    let MergeParams { pr, head, base, .. } = *params;
    match verdict_on(&api.get::<Pr>(&format!("pulls/{pr}")).await?, head, base) {
        Verdict::Clear => {}
        Verdict::Blocked => return Err(ForgeError::MergeBlocked { pr, base: base.into() }.into()),
        Verdict::Behind | Verdict::Conflict => return Ok(MergeResponse::NeedsUpdate),
        Verdict::MayConflict | Verdict::Unknown => return Err(ForgeError::MergeUndecided { pr }.into()),
    }
    let reply = api.send(Method::PUT, &format!("pulls/{pr}/merge"), Some(order)).await?;
    match reply.status.as_u16() {
        200 => Ok(MergeResponse::Merged),
        405 if reply.message().contains("Base branch was modified") => Err(ForgeError::MergeUndecided { pr }.into()),
        _ => MergeResponse::refusal(&reply),
    }
}
