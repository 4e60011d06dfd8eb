//! Which of a commit's results count, and which are still to come.

use rolegate::config::forge::ForgeKind;
use rolegate::workflow::CheckState;
use serde_json::json;
use support::github::{CheckRun, Job, Run, Token, Workflow};
use support::until;

use crate::rig::{Rig, Task, checks, leftovers, permit};

const NO_CHECKS: [&str; 0] = [];

async fn seen(rig: &Rig, task: &Task) -> Vec<String> {
    checks(&rig.mergeability(task).await)
}

/// A workflow's run, with one job.
fn run(task: &Task, workflow: &'static str, job: &'static str, state: &'static str) -> Run {
    Run::new(&task.head, workflow, [Job::new(job, state)])
}

/// Once with a token that reads check runs, and once with one that can't.
async fn with_each_token(rig: &Rig, task: &Task, expected: &[&str]) {
    let fine_grained =
        Token::FineGrained(vec!["contents=write", "pull_requests=write", "actions=read", "statuses=read"]);
    for token in [fine_grained, Token::Classic(vec!["repo"])] {
        rig.github().set(|github| drop(github.tokens.insert("bot", token)));
        assert_eq!(seen(rig, task).await, expected);
    }
}

#[tokio::test]
async fn only_the_newest_run_of_a_workflow_and_event_counts() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    let add = |run| rig.github().set(|github| github.runs.push(run));
    for state in ["cancelled", "failure", "success"] {
        add(run(&task, "title", "check", state));
    }
    with_each_token(&rig, &task, &["check: Passed"]).await;
    assert_eq!(rig.forge.ci_failures(&task.head, None).await.unwrap(), "");

    for other in [run(&task, "tests", "check", "failure"), run(&task, "title", "check", "failure").on("push")] {
        rig.github().set(|github| github.runs = vec![other, run(&task, "title", "check", "success")]);
        with_each_token(&rig, &task, &["check: Failed"]).await;
    }
    rig.github().set(|github| github.runs[0].rerun([]));
    assert_eq!(rig.mergeability(&task).await.required(CheckState::Failed), NO_CHECKS);
    rig.github().set(|github| github.runs[0].jobs.push(Job::new("check", "cancelled")));
    with_each_token(&rig, &task, &["check: Pending"]).await;
}

#[tokio::test]
async fn a_run_stands_in_for_the_jobs_that_it_has_not_made() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    let label = run(&task, "labeler", "label", "success");
    for (tests, expected) in [
        (Run::new(&task.head, "tests", []), &["label: Passed", "tests: Pending"][..]),
        (Run::new(&task.head, "tests", []).in_state("failure"), &["label: Passed", "tests: Failed"]),
        (
            run(&task, "tests", "build", "success").in_state("in_progress"),
            &["build: Passed", "label: Passed", "tests: Pending"],
        ),
    ] {
        rig.github().set(|github| github.runs = vec![label.clone(), tests]);
        with_each_token(&rig, &task, expected).await;
    }
}

#[tokio::test]
async fn a_token_that_sees_no_workflow_is_not_told_that_there_is_none() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    let mut held = vec!["contents=write", "pull_requests=write", "statuses=read"];
    rig.github().set(|github| {
        github.runs = vec![run(&task, "ci", "unit", "cancelled"), run(&task, "ci", "unit", "failure")];
        github.check_runs = ["failure", "success"].map(|state| CheckRun::new(&task.head, 9, "scan", state)).into();
        github.tokens.insert("bot", Token::FineGrained(held.clone()));
    });
    assert!(rig.forge.mergeability(task.pr, &task.head, "main").await.unwrap_err().next().contains("actions=read"));

    held.push("checks=read");
    rig.github().set(|github| drop(github.tokens.insert("bot", Token::App(held))));
    assert_eq!(seen(&rig, &task).await, ["scan: Passed", "unit: Failed"]);
    let report = rig.forge.ci_failures(&task.head, None).await.unwrap();
    assert!(report.contains("The logs could not be read. The forge answered 403"), "{report}");
}

#[tokio::test]
async fn a_workflow_that_is_due_is_waited_for_by_name() {
    let rig = Rig::new(ForgeKind::Github).await;
    let files = [
        (".github/workflows/tests.yml", "name: Tests\non: {pull_request: {branches: [main]}}\n"),
        (".github/workflows/notes.yml", "on: {pull_request: {paths: ['*.txt']}}\n"),
        (".github/workflows/release.yml", "on: {pull_request: {branches: ['release/**']}}\n"),
        (".github/workflows/off.yml", "on: pull_request\n"),
    ];
    rig.github().set(|github| {
        github.workflows.push(Workflow::always("off", "off", "failure").in_state("disabled_manually"));
        github.workflows.push(Workflow::always("labeler", "label", "success"));
    });
    let task = rig.task("pm/one", &files).await;
    assert_eq!(seen(&rig, &task).await, ["Tests: Pending", "label: Passed"]);

    rig.forge.tip("main").await.unwrap();
    let task = rig.task("pm/one", &[("note.txt", "one\n")]).await;
    rig.github().set(|github| github.runs.push(run(&task, "tests", "unit", "success")));
    assert_eq!(seen(&rig, &task).await, [".github/workflows/notes.yml: Pending", "label: Passed", "unit: Passed"]);

    rig.github().set(|github| github.workflows.clear());
    let skipped = rig.world.git(&["commit-tree", "pm/one^{tree}", "-p", "pm/one", "-m", "Again [skip ci]"]);
    rig.world.git(&["branch", "-f", "pm/one", &skipped]);
    assert_eq!(seen(&rig, &rig.propose("pm/one", "main").await).await, NO_CHECKS);
}

#[tokio::test]
async fn a_workflow_of_the_trunk_alone_is_not_waited_for() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    let trunk = rig.forge.tip("main").await.unwrap().unwrap();
    rig.github().set(|github| github.runs.push(Run::new(trunk, "deploy", [Job::new("deploy", "success")]).on("push")));
    assert_eq!(seen(&rig, &task).await, NO_CHECKS);
}

#[tokio::test]
async fn each_failed_job_brings_its_log_or_says_why_not() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    let jobs = [
        Job::new("lint", "failure").without_log(),
        Job::new("unit", "failure").with_log("2 != 3\nPost job cleanup.\nNoise."),
        Job::new("docs", "skipped").with_log("Quiet."),
    ];
    let replaced = Run::new(&task.head, "ci", [Job::new("unit", "failure").with_log("Old.")]);
    rig.github().set(|github| github.runs = vec![replaced, Run::new(&task.head, "ci", jobs)]);
    let report = rig.forge.ci_failures(&task.head, None).await.unwrap();
    assert!(report.contains("The log of lint could not be read. The forge answered 404"), "{report}");
    assert!(report.contains("2 != 3") && !report.contains("Old."), "{report}");
    let named = rig.forge.ci_failures(&task.head, Some(&["unit".into()])).await.unwrap();
    assert_eq!(named, "unit failed.\n\n\nThe log of unit:\n2 != 3\n");
}

#[tokio::test]
async fn a_second_look_costs_one_query_and_no_other_quota() {
    let (rig, task) = Rig::with_task(ForgeKind::Github).await;
    rig.github().set(|github| github.runs.push(run(&task, "ci", "unit", "in_progress")));
    let first = rig.mergeability(&task).await;
    rig.github().served();
    assert_eq!(rig.mergeability(&task).await, first);
    let (unchanged, paid): (Vec<_>, Vec<_>) = rig.github().served().into_iter().partition(|(_, status)| *status == 304);
    assert_eq!((unchanged.len(), paid), (6, vec![("graphql", 200)]));
}

#[tokio::test]
async fn on_gitea_a_job_with_no_runner_or_a_cancelled_one_is_pending() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let workflow = "name: Tests\non: pull_request\njobs:\n  unit:\n    runs-on: linux\n    steps: [{run: make}]\n";
    let (task, hosted) = (rig.task("pm/one", &[(".gitea/workflows/ci.yml", workflow)]).await, rig.hosted());
    let mut status = json!(null);
    until("Gitea to queue the job", || {
        status = hosted.get(&format!("commits/{}/status", task.head))["statuses"][0].take();
        !status.is_null()
    });
    assert_eq!(seen(&rig, &task).await, ["Tests / unit (pull_request): Pending"]);

    // Its API can neither cancel nor fail a job, so these are the statuses that it would write.
    for (description, state) in [("Has been cancelled", CheckState::Pending), ("Failing after 2s", CheckState::Failed)]
    {
        let ended = json!({
            "context": status["context"], "target_url": status["target_url"], "state": "failure", "description": description,
        });
        hosted.call("bot", "POST", &format!("statuses/{}", task.head), ended);
        assert_eq!(rig.mergeability(&task).await.required(state), ["Tests / unit (pull_request)"]);
    }
    let report = rig.forge.ci_failures(&task.head, None).await.unwrap();
    assert!(report.contains("Failing after 2s") && !report.contains("could not be read"), "{report}");
}

#[tokio::test]
async fn on_gitea_a_disabled_workflow_is_not_waited_for() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let workflow = "on: pull_request\njobs:\n  unit:\n    runs-on: linux\n    steps: [{run: make}]\n";
    rig.push_by_hand("main", &[(".gitea/workflows/ci.yml", workflow)]);
    rig.forge.fast_forward_base(&permit(leftovers(""))).await.unwrap();
    rig.hosted().call("bot", "PUT", "actions/workflows/ci.yml/disable", json!(null));
    assert_eq!(seen(&rig, &rig.task("pm/one", &[("note.txt", "one\n")]).await).await, NO_CHECKS);
}
