//! What only GitHub's GraphQL knows of the posts on a PR: their threads, and their edits.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::forge::backend::Thread;
use crate::forge::remote::api::Api;
use crate::forge::remote::dialect::Post;
use crate::forge::remote::marker::{self, PostMarker};

/// GitHub's limit for one query.
const MOST_NODES: usize = 100;

const EDITS: &str = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Comment { lastEditedAt } } }";
const THREADS: &str = "query($owner: String!, $name: String!, $pr: Int!, $after: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $pr) { reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved viewerCanResolve comments(first: 1) { totalCount nodes { body viewerDidAuthor } } }
    } } } }";
const RESOLVE: &str = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edit {
    last_edited_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewThread {
    id: String,
    is_resolved: bool,
    viewer_can_resolve: bool,
    comments: Comments,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comments {
    total_count: u32,
    nodes: Vec<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    body: String,
    viewer_did_author: bool,
}

/// REST's two times can differ with no edit, and it gives a review only one.
pub async fn edits(api: &Api, posts: &[Post<'_>]) -> Result<Vec<Option<Timestamp>>> {
    let mut edits = Vec::new();
    for some in posts.chunks(MOST_NODES) {
        let ids = Vec::from_iter(some.iter().map(|post| post.node));
        let found: Vec<Edit> = api.query(EDITS, json!({ "ids": ids }), "/nodes").await?;
        edits.extend(found.into_iter().map(|edit| edit.last_edited_at));
    }
    Ok(edits)
}

pub async fn own(api: &Api, pr: u64) -> Result<Vec<Thread>> {
    let threads = api.query_all(THREADS, api.pr_variables(pr), "/repository/pullRequest/reviewThreads").await?;
    let own = |ReviewThread { id, is_resolved, viewer_can_resolve, comments }| {
        let first = comments.nodes.first().filter(|first| first.viewer_did_author && comments.total_count == 1)?;
        let is_finding = matches!(PostMarker::read(&first.body), Some(PostMarker::Line(..)));
        (is_finding && !is_resolved && viewer_can_resolve)
            .then(|| Thread { id, markdown: marker::text_of(&first.body).to_owned() })
    };
    Ok(threads.into_iter().filter_map(own).collect())
}

pub async fn resolve(api: &Api, id: &str) -> Result<()> {
    api.mutate(RESOLVE, json!({ "id": id })).await
}
