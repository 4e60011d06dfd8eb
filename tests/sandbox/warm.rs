//! Builds start warm, and warmth flows only from the base and from a task's own checks.

use rolegate::sandbox::Purpose;
use rolegate::workflow::TaskId;

use crate::rig::{Rig, TASK, commit, sh};

const SETUP: &str = "mkdir -p deps; echo setup >> deps/log; echo setup >> ~/log; touch made.lock";
const LOGS: &str = "echo $(cat deps/log) / $(cat ~/log)";

async fn prepared() -> Rig {
    let mut rig = Rig::new();
    rig.world.commit(&[(".gitignore", "deps/\n"), ("old/file", "x")]);
    rig.recipe.setup = vec![SETUP.into()];
    rig.recipe.checks = vec!["echo check >> deps/log; echo check >> ~/log; touch stray".into()];
    assert_eq!(rig.prepare().await.failure, None);
    rig
}

#[tokio::test]
async fn a_worktree_starts_from_the_base_and_sets_up_once_and_commits_none_of_it() {
    let rig = prepared().await;
    for _ in 0..2 {
        let workspace = rig.worktree().await;
        assert_eq!(workspace.set_up().await.unwrap(), None);
        assert_eq!(sh(&workspace, LOGS).await, "setup setup / setup setup");
        assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "");
    }
}

#[tokio::test]
async fn checks_see_the_base_and_their_own_past_and_nothing_of_a_developer_reviewer_or_other_task() {
    let rig = prepared().await;
    let poison = "echo poison >> deps/log; echo poison >> ~/log";
    let workspace = rig.worktree().await;
    sh(&workspace, &format!("{poison}; echo x > deps/forced; git add -f deps/forced")).await;
    let first = commit(&workspace).await.unwrap();
    sh(&workspace, "git rm -qr old deps/forced").await;
    let second = commit(&workspace).await.unwrap();

    let checks = rig.checkout(TASK, &first, Purpose::Checks).await;
    assert_eq!(checks.check().await.unwrap(), None);
    checks.close().await;
    let review = rig.checkout(TASK, &first, Purpose::Review).await;
    sh(&review, poison).await;
    review.close().await;

    let again = rig.checkout(TASK, &second, Purpose::Checks).await;
    assert_eq!(sh(&again, LOGS).await, "setup check / setup check");
    sh(&again, "test ! -e old -a ! -e stray -a ! -e deps/forced").await;
    again.close().await;
    assert_eq!(sh(&rig.checkout(TaskId(2), &second, Purpose::Checks).await, LOGS).await, "setup / setup");
}

#[tokio::test]
async fn a_setup_that_works_only_once_still_works() {
    let mut rig = Rig::new();
    rig.world.write(".env", "mine");
    rig.settings = "copy = ['.env']".into();
    rig.recipe.setup = vec!["mkdir build && cp .env build/".into()];
    assert_eq!(rig.prepare().await.failure, None);
    assert_eq!(rig.worktree().await.set_up().await.unwrap(), None);
}

#[tokio::test]
async fn a_failed_setup_is_reported_and_tried_again() {
    let mut rig = Rig::new();
    rig.recipe.setup = vec!["true".into(), "echo no-$((6*7)); false".into()];
    for _ in 0..2 {
        let failure = rig.prepare().await.failure.unwrap();
        assert_eq!((&failure.command, failure.output.as_str()), (&rig.recipe.setup[1], "no-42\n"));
    }
}
