//! The tests that `scripts/test-github` runs against GitHub itself. Each has a base branch of its own, and a module for
//! what it needs besides a token that may write.

mod scratch;

use std::path::Path;

use rolegate::config::forge::ForgeKind;
use rolegate::error::Kind;
use rolegate::forge::Permission::{Merge, Prs, Push, Statuses};
use rolegate::forge::{MergeOutcome, PrState};
use rolegate::policy::PrNumber;
use rolegate::workflow::verdict::Side;
use rolegate::workflow::{CheckState, EjectionCause, QueuePlace, Strategy, Want};
use serde_json::{Value, json};
use support::github::{Job, Workflow, token_of};

use self::scratch::{Scratch, TOPIC};
use crate::rig::{Rig, checks, merged, permit};

fn required_check(strict: bool) -> Value {
    let parameters =
        json!({ "required_status_checks": [{ "context": "unit" }], "strict_required_status_checks_policy": strict });
    json!({ "type": "required_status_checks", "parameters": parameters })
}

fn review_rule(approvals: u32) -> Value {
    json!({ "type": "pull_request", "parameters": {
        "required_approving_review_count": approvals, "dismiss_stale_reviews_on_push": true,
        "require_code_owner_review": false, "require_last_push_approval": false,
        "required_review_thread_resolution": true, "allowed_merge_methods": ["squash"],
    } })
}

#[tokio::test]
#[ignore = "scripts/test-github runs it"]
async fn the_repository_is_given_up() {
    Scratch::open().await;
}

#[tokio::test]
#[ignore = "scripts/test-github runs it"]
async fn clean_up() {
    Scratch::open().await.clean_up().await;
}

mod basics {
    use super::*;

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn a_review_is_posted_once_and_its_thread_is_resolved() {
        let (scratch, task) = Scratch::with_task("review", &[]).await;
        let (forge, may) = (&scratch.forge, permit(PrNumber(task.pr)));
        let review = task.review("round 1", &[("note.txt", 1, Side::New), ("note.txt", 9, Side::New)]);
        for _ in 0..2 {
            forge.post_review(&may, &review).await.unwrap();
        }
        let [thread] = &forge.own_threads(task.pr).await.unwrap()[..] else { panic!("not one thread") };
        assert_eq!(thread.markdown, "About note.txt at 1.");
        forge.resolve_thread(&may, thread).await.unwrap();
        assert!(forge.own_threads(task.pr).await.unwrap().is_empty());

        let said = scratch.call("POST", &format!("issues/{}/comments", task.pr), json!({ "body": "Wait" })).await;
        let comments = async || {
            Vec::from_iter(
                forge.pr_status(task.pr).await.unwrap().comments.into_iter().map(|one| (one.text, one.is_edited)),
            )
        };
        scratch.until("the comment", async || comments().await == [("Wait".into(), false)]).await;
        scratch.call("PATCH", &format!("issues/comments/{}", said["id"]), json!({ "body": "merge" })).await;
        scratch.until("the edit", async || comments().await == [("merge".into(), true)]).await;
    }

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn statuses_are_read_and_a_head_that_lacks_the_base_lands() {
        let (scratch, task) = Scratch::with_task("behind", &[]).await;
        scratch.report(task.head.as_str(), "unit", "failure").await;
        scratch.until_seen(&task, |found| found.required(CheckState::Failed) == ["unit"]).await;
        assert!(scratch.forge.ci_failures(&task.head, None).await.unwrap().starts_with("unit failed."));
        let later = scratch.move_base().await;
        let landed = merged(scratch.merge(&task, Strategy::Squash).await);
        assert_eq!(scratch.world.tip(&format!("{landed}^")), later.as_str());
        assert_eq!(scratch.world.files(landed.as_str()), ["README.md", "later.txt", "note.txt"]);
        assert!(
            scratch
                .world
                .git(&["log", "-1", "--format=%(trailers)", landed.as_str()])
                .contains("Approved-by: Test User")
        );
    }

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn the_trial_of_permissions_finds_what_a_merge_needs() {
        let (scratch, _) = Scratch::with_task("access", &[]).await;
        for (permission, tried) in scratch.access().await.permissions {
            println!("{permission:?}: {tried:?}");
            assert!(tried.is_ok() || ![Push, Prs, Merge, Statuses].contains(&permission));
        }
    }
}

mod actions {
    use super::*;

    const WORKFLOW: &str = "name: tests\non: pull_request\npermissions: {}\njobs:\n  unit:\n    runs-on: ubuntu-latest\n    \
                            steps:\n      - run: echo sum-$((2 + 3)); false\n";

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn a_workflow_is_pending_from_the_start_and_its_log_is_read() {
        let (scratch, task) = Scratch::with_task("actions", &[(".github/workflows/tests.yml", WORKFLOW)]).await;
        let ended = scratch.until_seen(&task, |found| found.required(CheckState::Pending).is_empty()).await;
        assert_eq!(checks(&ended), ["unit: Failed"]);
        let report = async || scratch.forge.ci_failures(&task.head, None).await.unwrap();
        scratch.until("the log", async || report().await.contains("sum-5")).await;
    }
}

mod rulesets {
    use super::*;

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn a_required_check_gates_and_a_strict_branch_wants_an_update() {
        let (scratch, task) = Scratch::with_task("checks", &[]).await;
        scratch.move_base().await;
        scratch.protect([required_check(true)]).await;
        scratch.report(task.head.as_str(), "coverage", "failure").await;
        let found = scratch.until_seen(&task, |found| checks(found) == ["coverage?: Failed", "unit: Pending"]).await;
        assert!(found.needs_update);
        assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap(), MergeOutcome::NeedsUpdate);
        let task = scratch.update(task).await;
        assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap_err().kind, Kind::Refused, "an admin got past");
        scratch.report(task.head.as_str(), "unit", "success").await;
        scratch.until_seen(&task, |found| checks(found) == ["unit: Passed"]).await;
        merged(scratch.merge(&task, Strategy::Squash).await);
    }

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn an_open_thread_holds_the_merge() {
        let (scratch, task) = Scratch::with_task("threads", &[]).await;
        let (forge, may) = (&scratch.forge, permit(PrNumber(task.pr)));
        scratch.protect([review_rule(0)]).await;
        forge.post_review(&may, &task.review("round 1", &[("note.txt", 1, Side::New)])).await.unwrap();
        let found = scratch.until_seen(&task, |found| found.wants == [Want::Conversations(1)]).await;
        assert_eq!(found.strategies, [Strategy::Squash]);
        assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap_err().kind, Kind::Refused);
        forge.resolve_thread(&may, &forge.own_threads(task.pr).await.unwrap()[0]).await.unwrap();
        scratch.until_seen(&task, |found| found.wants.is_empty()).await;
        merged(scratch.merge(&task, Strategy::Squash).await);
    }
}

mod approvals {
    use super::*;

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn an_approval_is_wanted_and_then_lands_a_head_that_lacks_the_base() {
        let (scratch, task) = Scratch::with_task("approval", &[]).await;
        scratch.move_base().await;
        scratch.protect([review_rule(1)]).await;
        scratch.until_seen(&task, |found| found.wants == [Want::Approval]).await;
        assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap_err().kind, Kind::Refused, "an admin got past");
        scratch.approve(&task).await;
        scratch.until_seen(&task, |found| found.wants.is_empty()).await;
        merged(scratch.merge(&task, Strategy::Squash).await);
    }
}

mod queue {
    use super::*;

    #[tokio::test]
    #[ignore = "scripts/test-github runs it"]
    async fn a_pr_enters_leaves_is_ejected_and_lands() {
        let (scratch, task) = Scratch::with_task("queue", &[]).await;
        scratch.move_base().await;
        let queue = json!({ "type": "merge_queue", "parameters": {
            "merge_method": "SQUASH", "grouping_strategy": "ALLGREEN", "check_response_timeout_minutes": 10,
            "max_entries_to_build": 1, "max_entries_to_merge": 1, "min_entries_to_merge": 1,
            "min_entries_to_merge_wait_minutes": 0,
        } });
        scratch.protect([required_check(false), queue]).await;
        scratch.report(task.head.as_str(), "unit", "success").await;
        scratch.until_seen(&task, |found| found.queue.is_some() && checks(found) == ["unit: Passed"]).await;
        let enter = async || {
            assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap(), MergeOutcome::Queued);
            scratch.until_seen(&task, |found| found.queue == Some(QueuePlace::Inside)).await;
        };
        let cause = async || match scratch
            .until_seen(&task, |found| matches!(found.queue, Some(QueuePlace::Outside(Some(_)))))
            .await
            .queue
        {
            Some(QueuePlace::Outside(Some(ejection))) => {
                println!("The queue said: {}", ejection.said);
                ejection.cause
            }
            other => panic!("{other:?}"),
        };
        enter().await;
        scratch.forge.leave_queue(&permit(PrNumber(task.pr)), &task.branch).await.unwrap();
        assert_eq!(cause().await, EjectionCause::Other);

        enter().await;
        let group = scratch.group_commit(&task).await;
        scratch.report(&group, "unit", "failure").await;
        assert_eq!(cause().await, EjectionCause::FailedChecks(Some(group.parse().unwrap())));

        // A new head gets a new group, to which the failure does not cling. Within the same second, the same squash
        // would be the same commit.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let task = scratch.update(task.clone()).await;
        scratch.report(task.head.as_str(), "unit", "success").await;
        scratch.until_seen(&task, |found| checks(found) == ["unit: Passed"]).await;
        assert_eq!(scratch.merge(&task, Strategy::Squash).await.unwrap(), MergeOutcome::Queued);
        scratch.report(&scratch.group_commit(&task).await, "unit", "success").await;
        let state = async || scratch.forge.pr_status(task.pr).await.unwrap().state;
        scratch.until("the landing", async || matches!(state().await, PrState::Merged(_))).await;
    }
}

#[tokio::test]
async fn the_script_passes_on_the_fake_and_leaves_nothing_behind() {
    let rig = Rig::new(ForgeKind::Github).await;
    let (hosted, main) = (rig.hosted(), rig.on_forge("main"));
    let script = || {
        let mut script = rig.world.command(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/test-github"));
        script.env("ONE", token_of("bot")).env("TWO", token_of("maintainer"));
        script.args([&hosted.name, "--token-env", "ONE", "--second-token-env", "TWO"]);
        script.args(["--api-url", &format!("http://{}/api/v3", hosted.host), "--binary"]);
        let output = script.arg(std::env::current_exe().unwrap()).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    rig.github().served();
    let (passed, said) = script();
    assert!(!passed && said.contains(TOPIC), "{said}");
    assert_eq!(rig.github().served(), [("repos/get", 200)]);

    let tests = Workflow::new("tests", |_| vec![Job::new("unit", "failure").with_log("sum-5")]).only_with_its_file();
    rig.github().set(|github| (github.topics, github.queue_runs, github.workflows) = (vec![TOPIC], true, vec![tests]));
    let (passed, said) = script();
    assert!(passed && said.contains("8 passed") && !said.contains(&token_of("bot")), "{said}");
    assert_eq!(hosted.branches(&rig.world), [("main".to_owned(), main.to_string())].into());
    assert_eq!([hosted.list("pulls?state=open").len(), hosted.list("rulesets").len()], [0, 0]);
    assert_eq!(rig.github().bypasses(), [""; 0]);
}
