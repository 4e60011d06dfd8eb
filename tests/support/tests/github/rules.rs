use serde_json::{Value, json};
use support::github::{ACTIONS_APP_ID, Job, Method, Rules, Run};

use crate::rig::{Rig, column};

#[test]
fn a_required_check_must_come_from_its_app_and_be_up_to_date_if_strict() {
    let rules = Rules { checks: vec!["unit"], checks_app: Some(ACTIONS_APP_ID), strict: true, ..Rules::default() };
    let rig = Rig::new(|c| c.rulesets = vec![rules]);
    rig.hosted.report_ci(&rig.head, "unit", "success", "");
    let refusal = "failed: Repository rule violations found\n\nRequired status check \"unit\" is expected.\n\n";
    assert_eq!(rig.merge(json!({})), refusal);
    rig.github.set(|c| c.runs.push(Run::new(&rig.head, "ci", [Job::new("unit", "success")])));
    assert_eq!(rig.state(), "clean");
    rig.move_base(("other.txt", "x\n"));
    assert_eq!((rig.state(), &*rig.merge(json!({}))), (json!("behind"), refusal));
    rig.github.set(|c| c.rulesets[0].strict = false);
    assert!(rig.merge(json!({})).starts_with("merged"));
    rig.hosted.fetch(&rig.world, "main");
    assert_eq!(rig.world.git(&["diff", "--name-only", "main", "FETCH_HEAD"]), "note.txt\nother.txt");
}

#[test]
fn an_admin_bypasses_classic_protection_unasked_only_on_the_direct_call() {
    let rig = Rig::new(|c| c.protection = Some(Rules { approvals: 1, enforce_admins: true, ..Rules::default() }));
    let wanted = "At least 1 approving review is required by reviewers with write access.";
    assert_eq!(rig.status("bot", "PUT", "pulls/1/merge", json!({})), 405);
    assert!(rig.refused_push("main").unwrap().contains("GH006"));
    rig.github.set(|c| c.protection.as_mut().unwrap().enforce_admins = false);
    assert_eq!(rig.merge(json!({})), format!("failed: {wanted}"));
    assert_eq!(["maintainer", "bot"].map(|user| rig.status(user, "PUT", "pulls/1/merge", json!({}))), [405, 200]);
    assert_eq!(rig.github.bypasses(), [wanted]);
}

#[test]
fn settings_and_rules_each_forbid_methods() {
    let rig = Rig::new(|c| {
        c.forbidden_methods = vec![Method::Squash];
        c.rulesets = vec![Rules { linear_history: true, ..Rules::default() }];
    });
    assert_eq!(rig.hosted.get("")["allow_squash_merge"], false);
    let merge = |method| rig.status("bot", "PUT", "pulls/1/merge", json!({ "merge_method": method }));
    assert_eq!(["squash", "merge", "rebase"].map(merge), [405, 405, 200]);
}

#[test]
fn a_draft_is_refused_at_once() {
    let rig = Rig::new(|_| {});
    let convert = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";
    rig.github.graphql("bot", convert, rig.pr("id"));
    assert_eq!((rig.state(), rig.status("bot", "PUT", "pulls/1/merge-async", json!({}))), (json!("draft"), 400));
}

#[test]
fn each_kind_of_rule_is_shown_in_its_own_place() {
    let rules = Rules {
        checks: vec!["unit"],
        approvals: 1,
        linear_history: true,
        queue: Some(Method::Squash),
        ..Rules::default()
    };
    let rig = Rig::new(|c| c.protection = Some(rules.clone()));
    assert_eq!(rig.hosted.get("rules/branches/main"), json!([]));
    let branch = rig.hosted.call("visitor", "GET", "branches/main", Value::Null);
    assert_eq!(branch["protection"]["required_status_checks"]["contexts"], json!(["unit"]));
    assert_eq!(
        ["maintainer", "bot"].map(|user| rig.status(user, "GET", "branches/main/protection", Value::Null)),
        [404, 200]
    );
    rig.github.set(|c| c.rulesets = vec![rules]);
    let types = |page| column(&rig.hosted.get(&format!("rules/branches/main?page={page}")), "type");
    assert_eq!(
        [1, 2].map(types),
        [json!(["required_linear_history", "pull_request", "required_status_checks"]), json!(["merge_queue"])]
    );
    rig.hosted.push(&rig.world, "main:refs/heads/task/one");
    assert_eq!(rig.hosted.get("branches/task/one")["protected"], false);
    assert_eq!(rig.hosted.get("rules/branches/task/one"), json!([]));
    rig.github.set(|c| c.free_plan = true);
    assert_eq!(rig.status("bot", "GET", "rules/branches/main", Value::Null), 403);
}
