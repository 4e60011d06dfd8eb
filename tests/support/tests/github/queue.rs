use jiff::SignedDuration;
use serde_json::{Value, json};
use support::github::{Job, Method, Rules, Workflow};

use crate::rig::Rig;

/// CI fails on a commit that has `broken`, and never ends on one that has `slow`.
fn with_queue() -> Rig {
    Rig::new(|c| {
        c.rulesets = vec![Rules { queue: Some(Method::Squash), checks: vec!["unit"], ..Rules::default() }];
        c.workflows = vec![Workflow::new("ci", |at| {
            let state = at.read("broken").map(|_| "failure").or(at.read("slow").map(|_| "in_progress"));
            vec![Job::new("unit", state.unwrap_or("success"))]
        })];
    })
}

fn queued() -> Rig {
    let rig = with_queue();
    assert!(rig.merge(json!({ "sha": rig.head })).starts_with("enqueued"));
    rig
}

fn removal(rig: &Rig) -> Value {
    let fields = "timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason actor { login } beforeCommit { oid } } } }";
    rig.pr(fields)["timelineItems"]["nodes"][0].take()
}

#[test]
fn it_takes_no_direct_merge_and_no_message() {
    let rig = with_queue();
    assert_eq!(rig.status("bot", "PUT", "pulls/1/merge", json!({})), 405);
    let refusal = "failed: Custom merge params are not supported when merging via a merge queue";
    assert_eq!(rig.merge(json!({ "sha": rig.head, "commit_title": "Mine" })), refusal);
    assert!(rig.merge(json!({ "sha": "0".repeat(40) })).starts_with("failed: Head branch was modified"));
    assert!(rig.github.queued().is_empty());
}

#[test]
fn it_lands_on_the_present_tip_with_its_own_message() {
    let rig = queued();
    let outdated = rig.github.step_queue().unwrap();
    let base = rig.move_base(("other.txt", "x\n"));
    rig.github.run_queue(1);
    rig.hosted.fetch(&rig.world, "main");
    assert_eq!(rig.world.git(&["log", "-1", "--format=%P %s", "FETCH_HEAD"]), format!("{base} Add a note (#1)"));
    assert_ne!(rig.hosted.get("pulls/1")["merge_commit_sha"], outdated);
    assert_eq!(removal(&rig)["reason"], "merged");
}

#[test]
fn it_ejects_for_a_check_that_fails_on_the_group() {
    let rig = queued();
    rig.move_base(("broken", ""));
    let group = rig.github.step_queue().unwrap();
    rig.github.set(|c| c.queue_runs = true);
    assert_eq!(rig.hosted.get(&format!("commits/{group}/check-runs"))["check_runs"][0]["conclusion"], "failure");
    let actor = json!({ "login": "github-merge-queue" });
    assert_eq!(removal(&rig), json!({ "reason": "failed_checks", "actor": actor, "beforeCommit": { "oid": group } }));
}

#[test]
fn it_ejects_for_a_conflict_or_a_time_out() {
    for (file, reason) in [("note.txt", "merge_conflict"), ("slow", "checks_timed_out")] {
        let rig = queued();
        rig.move_base((file, "other\n"));
        rig.github.run_queue(1);
        rig.github.set(|c| c.clock_ahead = SignedDuration::from_hours(2));
        rig.github.step_queue();
        assert_eq!(removal(&rig)["reason"], reason);
    }
}

#[test]
fn a_queued_branch_takes_no_push_until_its_pr_leaves() {
    let rig = queued();
    assert!(rig.refused_push("topic").unwrap().contains("queued for merging cannot be updated"));
    let leave = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }";
    let leave = |user| rig.github.graphql(user, leave, rig.pr("id"))["errors"][0]["type"].clone();
    assert_eq!(["visitor", "bot", "bot"].map(leave), [json!("FORBIDDEN"), Value::Null, json!("UNPROCESSABLE")]);
    assert_eq!(removal(&rig)["reason"], "manual");
    assert_eq!(rig.refused_push("topic"), None);
}
