//! GitHub's merge queue.

use serde::Deserialize;
use serde_json::{Value, json};

use super::merge;
use crate::error::Result;
use crate::forge::backend::LeaveOutcome;
use crate::forge::remote::api::{Api, refusal_in};
use crate::forge::remote::dialect::MergeResponse;
use crate::forge::remote::wire::Pr;
use crate::workflow::{Commit, Ejection, EjectionCause, QueuePlace};

/// The fields of a PR that [`Place`] reads.
pub const PLACE_FIELDS: &str = "mergeQueueEntry { id }
    timelineItems(last: 1, itemTypes: [ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { __typename ... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } } } }";

const ENTER: &str = "mutation($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }";
const LEAVE: &str = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    merge_queue_entry: Option<Value>,
    timeline_items: Option<Timeline>,
}

#[derive(Deserialize)]
struct Timeline {
    nodes: Vec<Option<Event>>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename")]
enum Event {
    #[serde(rename = "RemovedFromMergeQueueEvent", rename_all = "camelCase")]
    Removed { reason: Option<String>, before_commit: Option<Object> },
    #[serde(other)]
    Added,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
}

impl From<Place> for QueuePlace {
    fn from(place: Place) -> Self {
        if place.merge_queue_entry.is_some() {
            return Self::Inside;
        }
        let last = place.timeline_items.and_then(|timeline| timeline.nodes.into_iter().flatten().last());
        match last {
            None => Self::Outside(None),
            Some(Event::Added) => Self::Unclear,
            Some(Event::Removed { reason, before_commit }) => {
                let commit = before_commit.and_then(|commit| commit.oid.parse().ok());
                Self::Outside(ejection(reason.unwrap_or_default(), commit))
            }
        }
    }
}

/// The schema has the reason as free text, and a PR that lands is removed too.
fn ejection(said: String, commit: Option<Commit>) -> Option<Ejection> {
    let lower = said.to_lowercase();
    let words = Vec::from_iter(lower.split(|c: char| !c.is_alphabetic()));
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    let cause = match words[..] {
        ["merge" | "merged"] | ["already", "merged"] => return None,
        _ if has("conflict") => EjectionCause::Conflict,
        _ if has("fail") && (has("check") || has("ci") || has("test")) && !has("time") => {
            EjectionCause::FailedChecks(commit)
        }
        _ => EjectionCause::Other,
    };
    Some(Ejection { cause, said })
}

/// A queue has its own strategy and message, and refuses an order that names either.
pub async fn enter(api: &Api, pr: &Pr, head: &Commit) -> Result<MergeResponse> {
    // By default, the PR would be merged directly if the queue had just been switched off.
    let order = json!({ "sha": head, "merge_action": "merge_queue" });
    if let Some(response) = merge::in_background(api, pr.number, order).await? {
        return Ok(response);
    }
    let Err(error) = api.mutate(ENTER, json!({ "id": pr.node_id, "head": head })).await else {
        return Ok(MergeResponse::Queued);
    };
    match refusal_in(&error) {
        Some((403 | 422, said)) => Ok(MergeResponse::Refused(said.to_owned())),
        _ => Err(error),
    }
}

/// The refusal's words are not documented, so the PR's place says what one means.
pub async fn leave(api: &Api, pr: &Pr) -> Result<LeaveOutcome> {
    let refusal = match api.mutate(LEAVE, json!({ "id": pr.node_id })).await {
        Ok(()) => return Ok(LeaveOutcome::Removed),
        Err(error) if refusal_in(&error).is_some() => error,
        Err(error) => return Err(error),
    };
    let query = format!(
        "query($owner: String!, $name: String!, $pr: Int!) {{
            repository(owner: $owner, name: $name) {{ pullRequest(number: $pr) {{ {PLACE_FIELDS} }} }} }}"
    );
    let place: Option<Place> =
        api.query_if_known(&query, api.pr_variables(pr.number), "/repository/pullRequest", &[]).await?;
    match place.map(QueuePlace::from) {
        Some(QueuePlace::Inside) => Err(refusal),
        Some(QueuePlace::Outside(last)) => Ok(LeaveOutcome::Absent(last)),
        Some(QueuePlace::Unclear) | None => Ok(LeaveOutcome::Absent(None)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_reason_gives_its_cause() {
        let cause = |said: &str| ejection(said.into(), None).map(|ejection| ejection.cause);
        for (spellings, expected) in [
            (["failed_checks", "CI_FAILURE"], Some(EjectionCause::FailedChecks(None))),
            (["merge_conflict", "MERGE_CONFLICT"], Some(EjectionCause::Conflict)),
            (["manual", "checks_timed_out"], Some(EjectionCause::Other)),
            (["", "branch_protection_failure"], Some(EjectionCause::Other)),
            (["merged", "ALREADY_MERGED"], None),
        ] {
            assert_eq!(spellings.map(cause), [expected.clone(), expected]);
        }
    }
}
