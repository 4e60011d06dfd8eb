//! A branch's rules: what they ask of a PR, and how a merge keeps to them.

use jiff::SignedDuration;
use rolegate::config::forge::ForgeKind;
use rolegate::error::{Cause, ForgeError, Kind, Result};
use rolegate::forge::{LeaveOutcome, MergeOutcome, MergePlan, PrState};
use rolegate::policy::PrNumber;
use rolegate::workflow::Strategy::{Merge, Rebase, Squash};
use rolegate::workflow::{Ejection, EjectionCause, QueuePlace, Want};
use serde_json::json;
use support::github::{CheckRun, Job, Method, Removal, Role, Rules, Run, Token, Workflow};
use support::until;

use crate::rig::{Rig, Task, checks, merged, permit, plan};

on_forges!(
    [on_gitea: Gitea, on_github: Github],
    [
        a_head_that_lacks_the_base_lands_as_it_was_tested,
        a_head_that_the_forge_would_merge_otherwise_needs_an_update,
        only_required_checks_gate_and_a_missing_one_is_named,
        a_strict_branch_wants_the_base_in_the_head,
        an_approval_is_wanted_until_it_is_given,
        only_an_allowed_strategy_is_used,
    ]
);

const LATER: &[(&str, &str)] = &[("later.txt", "x\n")];

/// Gives `main` these rules, as far as Gitea has them.
fn protect(rig: &Rig, rules: Rules) {
    if rig.hosted().kind == "github" {
        return rig.github().set(|github| github.rulesets = vec![rules]);
    }
    let protection = json!({
        "rule_name": "main", "enable_push": true, "enable_status_check": !rules.checks.is_empty(),
        "status_check_contexts": rules.checks, "block_on_outdated_branch": rules.strict,
        "required_approvals": rules.approvals, "block_on_rejected_reviews": rules.approvals > 0,
    });
    rig.hosted().call("bot", "POST", "branch_protections", protection);
}

async fn one(rig: &Rig) -> Task {
    rig.task("pm/one", &[("note.txt", "one\n")]).await
}

#[track_caller]
fn refusal(merge: Result<MergeOutcome>) -> ForgeError {
    let error = merge.unwrap_err();
    let (Kind::Refused, Cause::Forge(refusal)) = (error.kind, &*error.cause) else { panic!("{error}") };
    refusal.clone()
}

fn comments(rig: &Rig, task: &Task) -> Vec<String> {
    rig.hosted().list(&format!("issues/{}/comments", task.pr)).iter().map(|one| one["body"].to_string()).collect()
}

async fn a_head_that_lacks_the_base_lands_as_it_was_tested(rig: Rig) {
    for (name, strategy) in [("a", Squash), ("b", Merge), ("c", Rebase)] {
        let task = rig.task(name, &[(name, "x\n")]).await;
        let later = format!("{name}.later");
        rig.push_by_hand("main", &[(&later, "x\n")]);
        assert!(!rig.mergeability(&task).await.needs_update);
        merged(rig.merge_behind(&task, strategy).await);
        assert!([name.to_owned(), later].iter().all(|file| rig.world.files("main").contains(file)));
    }
}

async fn a_head_that_the_forge_would_merge_otherwise_needs_an_update(rig: Rig) {
    let lower = one(&rig).await;
    rig.world.git(&["branch", "pm/upper", "pm/one"]);
    let upper = rig.task("pm/upper", &[("note.txt", "two\n")]).await;
    let base = merged(rig.merge(&lower, Squash).await);
    // Only the engine knows that the squash stands for the lower task.
    let tested = rig.world.git(&["commit-tree", "pm/upper^{tree}", "-p", "pm/upper", "-p", "main", "-m", "Update"]);
    let (tested, permit) = (tested.parse().unwrap(), upper.permit());
    let plan = MergePlan { tested: &tested, ..plan(&permit, Some(&base), Squash) };
    assert_eq!(rig.forge.merge(&plan).await.unwrap(), MergeOutcome::NeedsUpdate);
    until("the forge to see the conflict", || rig.hosted().get(&format!("pulls/{}", upper.pr))["mergeable"] == false);
    assert!(rig.mergeability(&upper).await.needs_update);
}

async fn only_required_checks_gate_and_a_missing_one_is_named(rig: Rig) {
    let (task, hosted) = (one(&rig).await, rig.hosted());
    protect(&rig, Rules { checks: vec!["lint", "unit"], ..Rules::default() });
    hosted.report_ci(task.head.as_str(), "coverage", "failure", "");
    hosted.report_ci(task.head.as_str(), "lint", "success", "");
    assert_eq!(checks(&rig.mergeability(&task).await), ["coverage?: Failed", "lint: Passed", "unit: Pending"]);
    assert_eq!(rig.mergeability(&task).await.unstarted_checks, ["unit"]);
    match (hosted.kind, refusal(rig.merge(&task, Squash).await)) {
        ("gitea", ForgeError::MergeRefused { .. }) | ("github", ForgeError::MergeBlocked { .. }) => {}
        other => panic!("{other:?}"),
    }
    hosted.report_ci(task.head.as_str(), "unit", "success", "");
    merged(rig.merge(&task, Squash).await);
}

async fn a_strict_branch_wants_the_base_in_the_head(rig: Rig) {
    let task = one(&rig).await;
    rig.push_by_hand("main", LATER);
    protect(&rig, Rules { checks: vec!["unit"], strict: true, ..Rules::default() });
    rig.hosted().report_ci(task.head.as_str(), "unit", "success", "");
    assert!(rig.mergeability(&task).await.needs_update);
    assert_eq!(rig.merge_behind(&task, Squash).await.unwrap(), MergeOutcome::NeedsUpdate);
    let task = rig.update(&task).await;
    rig.hosted().report_ci(task.head.as_str(), "unit", "success", "");
    assert!(!rig.mergeability(&task).await.needs_update);
    merged(rig.merge(&task, Squash).await);
}

async fn an_approval_is_wanted_until_it_is_given(rig: Rig) {
    let (task, hosted) = (one(&rig).await, rig.hosted());
    rig.push_by_hand("main", LATER);
    let approve = if hosted.kind == "gitea" { "APPROVED" } else { "APPROVE" };
    protect(&rig, Rules { approvals: 1, ..Rules::default() });
    hosted.review("visitor", task.pr, approve, "Nice.", &[]);
    assert_eq!(rig.mergeability(&task).await.wants, [Want::Approval]);
    hosted.review("maintainer", task.pr, "REQUEST_CHANGES", "No.", &[]);
    assert!(rig.mergeability(&task).await.wants.contains(&Want::ChangesRequested));
    hosted.review("maintainer", task.pr, approve, "Yes.", &[]);
    assert_eq!(rig.mergeability(&task).await.wants, []);
    merged(rig.merge_behind(&task, Squash).await);
}

async fn only_an_allowed_strategy_is_used(rig: Rig) {
    let task = one(&rig).await;
    match rig.hosted().kind {
        "gitea" => drop(rig.hosted().call(
            "bot",
            "PATCH",
            "",
            json!({ "has_pull_requests": true, "allow_squash_merge": false }),
        )),
        _ => rig.github().set(|github| github.forbidden_methods = vec![Method::Squash]),
    }
    assert_eq!(rig.mergeability(&task).await.strategies, [Merge, Rebase]);
    let (needed, allowed) = ("squash".into(), vec!["merge".into(), "rebase".into()]);
    assert_eq!(
        refusal(rig.merge(&task, Squash).await),
        ForgeError::StrategyNotAllowed { pr: task.pr, needed, allowed }
    );
    merged(rig.merge(&task, Rebase).await);
    assert!(comments(&rig, &task)[0].contains("Approved-by: Test User"));
}

#[tokio::test]
async fn on_gitea_a_required_check_is_a_glob() {
    let (rig, task) = Rig::with_task(ForgeKind::Gitea).await;
    protect(&rig, Rules { checks: vec!["ci / *", "e2e-{a,b}"], ..Rules::default() });
    for (name, state) in [("ci / a/b (push)", "success"), ("ci / c", "failure"), ("preview", "pending")] {
        rig.hosted().report_ci(task.head.as_str(), name, state, "");
    }
    let expected = ["ci / a/b (push): Passed", "ci / c: Failed", "e2e-{a,b}: Pending", "preview?: Pending"];
    assert_eq!(checks(&rig.mergeability(&task).await), expected);
}

#[tokio::test]
async fn on_gitea_only_the_merge_tells_a_writer_that_the_branch_is_strict() {
    let (mut rig, task) = Rig::with_task(ForgeKind::Gitea).await;
    rig.push_by_hand("main", LATER);
    protect(&rig, Rules { strict: true, ..Rules::default() });
    until("Gitea to see the push", || {
        let pr = rig.hosted().get(&format!("pulls/{}", task.pr));
        pr["mergeable"] == true && pr["base"]["sha"] != pr["merge_base"]
    });
    rig.forge = rig.reopened(&rig.settings.replace("TOKEN_gitea", "TOKEN_maintainer")).await;
    assert!(!rig.mergeability(&task).await.needs_update);
    assert_eq!(rig.merge_behind(&task, Squash).await.unwrap(), MergeOutcome::NeedsUpdate);
}

#[tokio::test]
async fn rulesets_and_classic_protection_add_up_for_any_account() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    rig.github().set(|github| {
        let methods = vec![Method::Merge, Method::Squash];
        github.rulesets = vec![Rules { checks: vec!["scan"], checks_app: Some(9), methods, ..Rules::default() }];
        let checks = vec!["unit"];
        github.protection =
            Some(Rules { checks, approvals: 1, resolved_threads: true, linear_history: true, ..Rules::default() });
        github.check_runs = vec![CheckRun::new(&task.head, 8, "scan", "success")];
    });
    let lines = [("note.txt", 1, "Why?"); 4];
    rig.hosted().review("maintainer", task.pr, "COMMENT", "Questions.", &lines);
    let app = Token::App(vec!["contents=write", "pull_requests=write", "checks=read", "statuses=read", "actions=read"]);
    let user = Token::Classic(vec!["repo"]);
    for (role, token) in [(Role::Admin, user.clone()), (Role::Write, user), (Role::Write, app)] {
        rig.github().set(|github| drop((github.roles.insert("bot", role), github.tokens.insert("bot", token))));
        let found = rig.mergeability(&task).await;
        assert_eq!(checks(&found), ["scan?: Passed", "scan: Pending", "unit: Pending"]);
        assert_eq!((found.wants, found.strategies), (vec![Want::Approval, Want::Conversations(4)], vec![Squash]));
    }
}

#[tokio::test]
async fn a_pr_that_is_aimed_elsewhere_is_held_to_the_rules_of_the_base() {
    let (rig, _) = Rig::with_task(ForgeKind::Github).await;
    protect(&rig, Rules { checks: vec!["unit"], approvals: 1, ..Rules::default() });
    rig.commit("pm/upper", &[("upper.txt", "x\n")]);
    let found = rig.mergeability(&rig.propose("pm/upper", "pm/one").await).await;
    assert_eq!((checks(&found), found.wants), (vec!["unit: Pending".into()], vec![Want::Approval]));
}

#[tokio::test]
async fn a_required_check_that_the_token_cannot_see_is_left_to_the_forge() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    protect(&rig, Rules { checks: vec!["scan"], ..Rules::default() });
    let token = Token::FineGrained(vec!["contents=write", "pull_requests=write", "actions=read", "statuses=read"]);
    rig.github().set(|github| drop(github.tokens.insert("bot", token)));
    assert_eq!(checks(&rig.mergeability(&task).await), ["scan: Pending"]);
    rig.github().set(|github| github.check_runs.push(CheckRun::new(&task.head, 9, "scan", "success")));
    assert_eq!(rig.mergeability(&task).await.checks, []);
    merged(rig.merge(&task, Squash).await);
}

#[tokio::test]
async fn with_no_rules_to_read_all_checks_count() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    rig.hosted().report_ci(task.head.as_str(), "unit", "success", "");
    rig.github().set(|github| (github.free_plan, github.predates_queues) = (true, true));
    let found = rig.mergeability(&task).await;
    assert_eq!((checks(&found), found.queue), (vec!["unit: Passed".into()], None));
    rig.forge.leave_queue(&permit(PrNumber(task.pr)), &task.branch).await.unwrap();
    merged(rig.merge(&task, Squash).await);
}

#[tokio::test]
async fn an_admins_bypass_is_never_used() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    rig.github().set(|github| github.protection = Some(Rules { approvals: 1, ..Rules::default() }));
    for (is_older, unknown) in [(false, 0), (true, 0), (true, 4)] {
        rig.github().set(|github| (github.older_server, github.unknown_mergeability) = (is_older, unknown));
        assert_eq!(
            refusal(rig.merge(&task, Squash).await),
            ForgeError::MergeBlocked { pr: task.pr, base: "main".into() }
        );
    }
    assert!(rig.github().served().iter().all(|(operation, _)| !operation.starts_with("pulls/merge")));
    rig.hosted().review("maintainer", task.pr, "APPROVE", "Yes.", &[]);
    merged(rig.merge(&task, Squash).await);
    assert_eq!(rig.github().bypasses(), [""; 0]);
}

async fn with_queue() -> (Rig, Task) {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    rig.push_by_hand("main", LATER);
    protect(&rig, Rules { checks: vec!["unit"], strict: true, queue: Some(Method::Squash), ..Rules::default() });
    rig.github().set(|github| github.runs.push(Run::new(&task.head, "ci", [Job::new("unit", "success")])));
    (rig, task)
}

#[tokio::test]
async fn a_queue_takes_the_pr_whatever_the_base_does() {
    for older_server in [false, true] {
        let (rig, task) = with_queue().await;
        rig.github().set(|github| {
            (github.older_server, github.forbidden_methods) = (older_server, vec![Method::Squash]);
            github.workflows.push(Workflow::always("ci", "unit", "success"));
        });
        let found = rig.mergeability(&task).await;
        assert_eq!((found.queue, found.needs_update), (Some(QueuePlace::Outside(None)), false));
        assert_eq!(found.strategies, [Squash]);
        assert!(matches!(refusal(rig.merge_behind(&task, Merge).await), ForgeError::StrategyNotAllowed { .. }));
        let tested_on = rig.world.tip("main").parse().unwrap();
        for _ in 0..2 {
            assert_eq!(rig.merge_onto(&task, Some(&tested_on), Squash).await.unwrap(), MergeOutcome::Queued);
            assert_eq!(rig.mergeability(&task).await.queue, Some(QueuePlace::Inside));
            assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, PrState::Open);
        }
        rig.github().run_queue(task.pr);
        assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, PrState::Merged(rig.on_forge("main")));
        assert_eq!(rig.mergeability(&task).await.queue, Some(QueuePlace::Outside(None)));
        merged(rig.merge(&task, Rebase).await);
        let [comment] = &comments(&rig, &task)[..] else { panic!("not one comment") };
        assert!(comment.contains("Approved-by: Test User"));
    }
}

#[tokio::test]
async fn each_way_out_of_the_queue_has_its_cause() {
    let (rig, task) = with_queue().await;
    let enter = async || assert_eq!(rig.merge_behind(&task, Squash).await.unwrap(), MergeOutcome::Queued);
    let cause = async || match rig.mergeability(&task).await.queue {
        Some(QueuePlace::Outside(Some(Ejection { cause, .. }))) => cause,
        other => panic!("{other:?}"),
    };
    for (removal, expected) in [(Removal::Conflict, EjectionCause::Conflict), (Removal::TimedOut, EjectionCause::Other)]
    {
        enter().await;
        rig.github().eject(task.pr, removal);
        assert_eq!(cause().await, expected);
    }
    enter().await;
    for _ in 0..2 {
        rig.forge.leave_queue(&permit(PrNumber(task.pr)), &task.branch).await.unwrap();
    }
    assert_eq!((rig.github().queued(), cause().await), (vec![], EjectionCause::Other));

    let fails = Workflow::new("ci", |_| vec![Job::new("unit", "failure").with_log("2 != 3")]);
    rig.github().set(|github| github.workflows.push(fails));
    enter().await;
    rig.github().run_queue(task.pr);
    let EjectionCause::FailedChecks(Some(group)) = cause().await else { panic!("no commit is named") };
    assert!(rig.forge.ci_failures(&group, None).await.unwrap().contains("2 != 3"));
    assert_eq!(checks(&rig.mergeability(&task).await), ["unit: Passed"]);
}

#[tokio::test]
async fn a_pr_is_taken_out_of_the_queue_before_the_api_shows_it_there() {
    let (rig, task) = with_queue().await;
    let leave = async |branch| rig.forge.leave_queue(&permit(PrNumber(task.pr)), branch).await.unwrap();
    rig.github().set(|github| github.entry_lag = SignedDuration::from_hours(1));
    rig.merge_behind(&task, Squash).await.unwrap();
    assert_eq!(rig.mergeability(&task).await.queue, Some(QueuePlace::Unclear));
    assert_eq!((leave("pm/another").await, rig.github().queued()), (LeaveOutcome::Absent(None), vec![task.pr]));
    assert_eq!((leave(&task.branch).await, rig.github().queued()), (LeaveOutcome::Removed, vec![]));
    assert!(matches!(leave(&task.branch).await, LeaveOutcome::Absent(Some(_))));
}

#[tokio::test]
async fn a_queue_with_no_required_check_takes_only_what_was_tested_on_the_base() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    protect(&rig, Rules { queue: Some(Method::Squash), ..Rules::default() });
    let tested_on = rig.world.tip("main").parse().unwrap();
    rig.push_by_hand("main", LATER);
    assert_eq!(rig.merge_onto(&task, Some(&tested_on), Squash).await.unwrap(), MergeOutcome::BaseMoved);
    assert_eq!(rig.merge_behind(&task, Squash).await.unwrap(), MergeOutcome::Queued);
}

#[tokio::test]
async fn a_new_word_for_a_queued_head_gets_its_own_trailers() {
    let (rig, task) = with_queue().await;
    let (base, permit) = (rig.world.tip("main").parse().unwrap(), task.permit());
    for message in ["A note\n\nApproved-By: Ann", "A note\n\nApproved-By: Bob", "A note\n\nApproved-By: Bob"] {
        rig.forge.merge(&MergePlan { message, ..plan(&permit, Some(&base), Squash) }).await.unwrap();
        rig.github().eject(task.pr, Removal::Manual);
    }
    assert!(matches!(&comments(&rig, &task)[..], [first, second] if first.contains("Ann") && second.contains("Bob")));
}

#[tokio::test]
async fn a_pending_order_is_adopted_only_if_it_is_the_same() {
    let others = [("sha", json!("1".repeat(40))), ("merge_method", json!("merge")), ("bypass_rules", json!(true))];
    let rig = Rig::new(ForgeKind::Github).await;
    for (key, value) in others.into_iter().chain([("commit_title", json!("A note"))]) {
        let task = rig.task(key, &[(key, "x\n")]).await;
        let order = json!({ "sha": task.head, "merge_method": "squash", key: value });
        rig.hosted().call("bot", "PUT", &format!("pulls/{}/merge-async", task.pr), order);
        match (key, rig.merge(&task, Squash).await) {
            ("commit_title", merge) => drop(merged(merge)),
            (_, merge) => assert_eq!(refusal(merge), ForgeError::OtherMergeUnderWay { pr: task.pr }),
        }
    }
}

#[tokio::test]
async fn an_order_for_the_queue_is_never_one_that_could_merge_directly() {
    let (rig, task) = with_queue().await;
    rig.hosted().call("bot", "PUT", &format!("pulls/{}/merge-async", task.pr), json!({ "sha": task.head }));
    assert_eq!(refusal(rig.merge_behind(&task, Squash).await), ForgeError::OtherMergeUnderWay { pr: task.pr });
}

#[tokio::test]
async fn a_rulesets_workflows_are_required() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    protect(&rig, Rules { workflows: vec!["scan"], ..Rules::default() });
    let run = |name, job, state| rig.github().set(|c| c.runs.push(Run::new(&task.head, name, [Job::new(job, state)])));
    run("ci", "unit", "success");
    assert_eq!(checks(&rig.mergeability(&task).await), [".github/workflows/scan.yml: Pending", "unit?: Passed"]);
    run("scan", "secrets", "failure");
    assert_eq!(checks(&rig.mergeability(&task).await), ["secrets: Failed", "unit?: Passed"]);
    run("scan", "secrets", "success");
    merged(rig.merge(&task, Squash).await);
}
