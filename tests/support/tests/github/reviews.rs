use serde_json::{Value, json};
use support::github::Rules;

use crate::rig::{Rig, column};

#[test]
fn an_approval_outlives_a_moving_base_but_not_a_push() {
    let rig = Rig::new(|c| c.rulesets = vec![Rules { approvals: 1, dismiss_on_push: true, ..Rules::default() }]);
    let decision = || rig.pr("reviewDecision")["reviewDecision"].take();
    assert_eq!(rig.status("bot", "POST", "pulls/1/reviews", json!({ "event": "APPROVE" })), 422);
    rig.hosted.review("visitor", 1, "APPROVE", "", &[]);
    assert_eq!(decision(), "REVIEW_REQUIRED");
    rig.approve();
    rig.move_base(("other.txt", "x\n"));
    assert_eq!(decision(), "APPROVED");
    rig.hosted.push_by_hand(&rig.world, &rig.head, "topic", ("note.txt", "two\n"));
    assert_eq!((decision(), &rig.hosted.reviews(1)[1]["state"]), (json!("REVIEW_REQUIRED"), &json!("DISMISSED")));
    rig.hosted.review("maintainer", 1, "REQUEST_CHANGES", "No.", &[]);
    assert_eq!(decision(), "CHANGES_REQUESTED");
}

#[test]
fn the_last_pusher_does_not_count_as_an_approver() {
    let rig = Rig::new(|c| c.rulesets = vec![Rules { last_push_approval: true, ..Rules::default() }]);
    rig.hosted.push_by_hand(&rig.world, &rig.head, "topic", ("note.txt", "two\n"));
    rig.approve();
    assert!(rig.merge(json!({})).contains("someone other than the last pusher"));
}

#[test]
fn a_pending_review_is_private_and_stops_its_authors_next() {
    let rig = Rig::new(|_| {});
    let draft = json!({ "comments": [{ "path": "note.txt", "line": 1, "body": "Private" }] });
    let id = &rig.hosted.call("maintainer", "POST", "pulls/1/reviews", draft)["id"];
    assert_eq!([rig.hosted.get("pulls/1/reviews"), rig.hosted.get("pulls/1/comments")], [json!([]), json!([])]);
    let post = || rig.status("maintainer", "POST", "pulls/1/reviews", json!({ "event": "COMMENT", "body": "Hm." }));
    assert_eq!(post(), 422);
    rig.hosted.call("maintainer", "DELETE", &format!("pulls/1/reviews/{id}"), Value::Null);
    assert_eq!(post(), 200);
}

#[test]
fn an_open_thread_blocks_until_someone_who_may_resolves_it() {
    let rig = Rig::new(|c| c.rulesets = vec![Rules { resolved_threads: true, ..Rules::default() }]);
    rig.hosted.review("bot", 1, "COMMENT", "Findings", &[("note.txt", 1, "Why?"); 4]);
    let replies = format!("pulls/1/comments/{}/replies", rig.hosted.get("pulls/1/comments")[0]["id"]);
    rig.hosted.call("visitor", "POST", &replies, json!({ "body": "Because." }));
    let page = |after: &Value| {
        let fields = "pageInfo { hasNextPage endCursor } nodes { id comments { totalCount } }";
        rig.pr(&format!("reviewThreads(first: 100, after: {after}) {{ {fields} }}"))["reviewThreads"].take()
    };
    let first = page(&Value::Null);
    let second = page(&first["pageInfo"]["endCursor"]);
    assert_eq!([&first, &second].map(|page| page["pageInfo"]["hasNextPage"] == true), [true, false]);
    assert_eq!(column(&column(&first["nodes"], "comments"), "totalCount"), json!([2, 1, 1]));
    let resolve = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }";
    for thread in [first, second].iter().flat_map(|page| page["nodes"].as_array().unwrap()) {
        assert_eq!(rig.state(), "blocked");
        assert_eq!(
            rig.github.graphql("visitor", resolve, json!({ "id": thread["id"] }))["errors"][0]["type"],
            "FORBIDDEN"
        );
        rig.github.graphql("bot", resolve, json!({ "id": thread["id"] }));
    }
    assert_eq!((rig.state(), rig.github.resolved_threads(1)), (json!("clean"), vec![true; 4]));
}

#[test]
fn only_graphql_tells_an_edit_for_certain() {
    let rig = Rig::new(|c| c.touches_comments = true);
    let comment = rig.hosted.comment("maintainer", 1, "merge");
    assert_ne!(comment["created_at"], comment["updated_at"]);
    rig.approve();
    let review = &rig.hosted.reviews(1)[0];
    rig.hosted.call("maintainer", "PUT", &format!("pulls/1/reviews/{}", review["id"]), json!({ "body": "Edited" }));
    let query = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Comment { lastEditedAt } } }";
    let reply = rig.github.graphql("bot", query, json!({ "ids": [comment["node_id"], review["node_id"]] }));
    assert_eq!([0, 1].map(|index| reply["data"]["nodes"][index]["lastEditedAt"].is_string()), [false, true]);
}
