use serde_json::json;
use support::github::{CheckRun, Job, Run, Workflow};

use crate::rig::{Rig, column};

#[test]
fn a_superseded_run_stays_and_an_earlier_attempt_is_hidden() {
    let rig = Rig::new(|_| {});
    rig.github.set(|c| {
        c.runs = ["cancelled", "failure"].map(|state| Run::new(&rig.head, "ci", [Job::new("unit", state)])).into();
        c.runs[1].rerun([Job::new("unit", "success")]);
    });
    let conclusions =
        |query| column(&rig.hosted.get(&format!("commits/topic/check-runs{query}"))["check_runs"], "conclusion");
    assert_eq!(conclusions(""), json!(["success", "cancelled"]));
    assert_eq!(conclusions("?filter=all"), json!(["success", "failure", "cancelled"]));
    let runs = &rig.hosted.get("actions/runs")["workflow_runs"];
    assert_eq!(column(runs, "run_attempt"), json!([2, 1]));
    assert_eq!(
        column(&rig.hosted.get(&format!("actions/runs/{}/jobs", runs[0]["id"]))["jobs"], "conclusion"),
        json!(["success"])
    );
    assert_eq!(rig.state(), "clean");
    assert_eq!(rig.pr("statusCheckRollup { state }")["statusCheckRollup"]["state"], "FAILURE");
    rig.github.set(|c| c.check_runs.push(CheckRun::new(&rig.head, 9, "coverage", "failure")));
    assert_eq!(rig.state(), "unstable");
}

#[test]
fn only_an_active_workflow_for_that_base_runs_and_a_queued_one_has_no_check() {
    let rig = Rig::new(|c| {
        c.workflows = vec![
            Workflow::new("slow", |_| Vec::new()),
            Workflow::always("off", "unit", "success").in_state("disabled_manually"),
            Workflow::always("release", "unit", "success").only_for(&["release"]),
        ];
    });
    let runs = &rig.hosted.get(&format!("actions/runs?head_sha={}", rig.head))["workflow_runs"];
    assert_eq!([column(runs, "name"), column(runs, "status")], [json!(["slow"]), json!(["queued"])]);
    assert_eq!(rig.hosted.get("commits/topic/check-runs")["total_count"], 0);
    assert_eq!(
        column(&rig.hosted.get("actions/workflows")["workflows"], "state"),
        json!(["disabled_manually", "active", "active"])
    );
}

#[test]
fn a_log_can_be_missing() {
    let jobs = [Job::new("unit", "failure").with_log("2 != 3"), Job::new("lint", "failure").without_log()];
    let rig = Rig::new(|c| c.workflows = vec![Workflow::new("ci", move |_| jobs.to_vec())]);
    let checks = &rig.hosted.get("commits/topic/check-runs")["check_runs"];
    let log = |index: usize| {
        rig.hosted.attempt("bot", "GET", &format!("actions/jobs/{}/logs", checks[index]["id"]), json!(null))
    };
    assert_eq!((log(0).0, log(1)), (404, (200, json!("2 != 3"))));
}
