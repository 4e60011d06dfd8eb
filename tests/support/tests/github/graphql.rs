use serde_json::json;
use support::github::{Rules, Workflow};

use crate::rig::Rig;

#[test]
fn a_query_that_github_would_not_run_is_a_violation() {
    let rig = Rig::new(|_| {});
    assert_eq!(rig.pr("isDraft reviewThreads(first: 100) { nodes { id } }")["isDraft"], false);
    assert_eq!(rig.github.violations(), [""; 0]);
    for (fields, complaint) in [
        ("isDarft", "isDarft"),
        ("reviewThreads { nodes { id } }", "reviewThreads needs"),
        ("reviewThreads(first: 101) { nodes { id } }", "reviewThreads needs"),
        ("reviewThreads(first: 1) { nodes { comments { nodes { id } } } }", "comments needs"),
        ("additions", "the fake lacks PullRequest.additions"),
    ] {
        assert!(rig.query("bot", fields)["errors"].is_array());
        let violations = rig.github.violations();
        assert!(matches!(&violations[..], [only] if only.contains(complaint)), "{violations:?}");
    }
}

#[test]
fn an_unknown_id_is_an_error_beside_the_rest() {
    let rig = Rig::new(|_| {});
    let query = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest { number } } }";
    let reply = rig.github.graphql("bot", query, json!({ "ids": [rig.hosted.get("pulls/1")["node_id"], "gone"] }));
    assert_eq!(
        (&reply["data"]["nodes"], &reply["errors"][0]["type"]),
        (&json!([{ "number": 1 }, null]), &json!("NOT_FOUND"))
    );
}

#[test]
fn the_rollup_says_which_checks_are_required() {
    let rig = Rig::new(|c| {
        c.workflows = vec![Workflow::always("ci", "unit", "success")];
        c.protection = Some(Rules { checks: vec!["unit"], enforce_admins: true, ..Rules::default() });
        c.unknown_mergeability = 2;
    });
    rig.hosted.report_ci(&rig.head, "preview", "failure", "");
    assert_eq!(rig.pr("mergeable mergeStateStatus"), json!({ "mergeable": "UNKNOWN", "mergeStateStatus": "UNKNOWN" }));
    let pr = rig.pr("mergeStateStatus baseRef { refUpdateRule { requiredStatusCheckContexts } }
        commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 9) { nodes {
            __typename ... on RequirableByPullRequest { isRequired(pullRequestNumber: 1) } } } } } } }");
    assert_eq!(pr["mergeStateStatus"], "UNSTABLE");
    assert_eq!(pr["baseRef"]["refUpdateRule"]["requiredStatusCheckContexts"], json!(["unit"]));
    assert_eq!(
        pr["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"]["nodes"],
        json!([{ "__typename": "CheckRun", "isRequired": true }, { "__typename": "StatusContext", "isRequired": false }])
    );
}
