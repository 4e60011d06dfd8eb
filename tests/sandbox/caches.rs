//! Only listed caches are handed on, and only from the base and from a task's own checks.

use rolegate::sandbox::Purpose;
use rolegate::workflow::TaskId;

use crate::place::{Place, in_both_places};
use crate::rig::{Rig, TASK, commit, sh};

in_both_places!(
    a_worktree_starts_from_the_base_and_sets_up_once_and_commits_none_of_it,
    a_link_in_a_worktree_leads_no_cache_out_of_it,
    no_other_output_of_the_base_or_of_a_check_reaches_a_checkout,
    a_cache_stays_behind_once_its_manifest_has_changed_or_its_folder_is_gone,
    a_setup_that_works_only_once_still_works,
    a_failed_setup_is_reported_and_tried_again,
);

const SETUP: &str =
    "mkdir -p node_modules ~/.cache/pip; echo setup | tee -a node_modules/log ~/.cache/pip/log; touch made.lock";
const LOGS: &str = "echo $(cat node_modules/log 2>/dev/null) / $(cat ~/.cache/pip/log)";

async fn prepared(place: Place) -> Rig {
    let mut rig = Rig::at(place);
    rig.world.commit(&[(".gitignore", "node_modules/\ndist/\ntarget/\n"), ("old/file", "x")]);
    rig.recipe.setup = vec![SETUP.into()];
    rig.recipe.checks = vec!["echo check | tee -a node_modules/log ~/.cache/pip/log; touch stray".into()];
    assert_eq!(rig.prepare().await.failure, None);
    rig
}

async fn a_worktree_starts_from_the_base_and_sets_up_once_and_commits_none_of_it(place: Place) {
    let rig = prepared(place).await;
    for _ in 0..2 {
        let workspace = rig.worktree().await;
        assert_eq!(workspace.set_up().await.unwrap(), None);
        assert_eq!(sh(&workspace, LOGS).await, "setup setup / setup setup");
        assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "");
    }
}

async fn a_link_in_a_worktree_leads_no_cache_out_of_it(place: Place) {
    let rig = prepared(place).await;
    let outside = rig.world.home.join("outside");
    std::fs::create_dir(&outside).unwrap();
    let workspace = rig.worktree().await;
    sh(&workspace, &format!("ln -s {} ~/.cache", outside.display())).await;
    workspace.set_up().await.unwrap();
    assert_eq!(std::fs::read_dir(outside).unwrap().count(), 0);
}

#[tokio::test]
async fn checks_see_the_base_and_their_own_past_and_nothing_of_a_developer_reviewer_or_other_task() {
    let rig = prepared(Place::Here).await;
    let poison = "echo poison | tee -a node_modules/log ~/.cache/pip/log";
    let workspace = rig.worktree().await;
    sh(
        &workspace,
        &format!("{poison}; mkdir -p dist/node_modules; echo x > dist/node_modules/forced; git add -f dist"),
    )
    .await;
    let first = commit(&workspace).await.unwrap();
    sh(&workspace, "echo y > old/file").await;
    let second = commit(&workspace).await.unwrap();
    sh(&workspace, "git rm -qrf old dist").await;
    let third = commit(&workspace).await.unwrap();

    let checks = rig.checkout(TASK, &first, Purpose::Checks).await;
    assert_eq!(checks.check().await.unwrap().err(), None);
    checks.close().await;
    let review = rig.checkout(TASK, &first, Purpose::Review).await;
    sh(&review, poison).await;
    review.close().await;

    let again = rig.checkout(TASK, &second, Purpose::Checks).await;
    assert_eq!(sh(&again, LOGS).await, "setup check / setup check");
    again.close().await;
    let smaller = rig.checkout(TASK, &third, Purpose::Checks).await;
    assert_eq!(sh(&smaller, LOGS).await, "/ setup check");
    sh(&smaller, "test ! -e old -a ! -e stray -a ! -e dist").await;
    smaller.close().await;
    assert_eq!(sh(&rig.checkout(TaskId(2), &second, Purpose::Checks).await, LOGS).await, "setup / setup");
}

async fn no_other_output_of_the_base_or_of_a_check_reaches_a_checkout(place: Place) {
    let mut rig = Rig::at(place);
    rig.world.commit(&[(".gitignore", "dist/\ntarget/\n")]);
    let build =
        "for f in dist/a target/classes/a target/debug/a target/debug/deps/a unignored/a ~/out/a ~/.cache/mine/a
                 do mkdir -p $(dirname $f); touch $f; done";
    (rig.recipe.setup, rig.recipe.checks) = (vec![build.into()], vec![build.into()]);
    rig.prepare().await;
    for purpose in [Purpose::Checks, Purpose::Checks, Purpose::Review] {
        let checkout = rig.checkout(TASK, &rig.head(), purpose).await;
        assert_eq!(sh(&checkout, "find . ~ -name a").await, "./target/debug/deps/a");
        assert_eq!(checkout.check().await.unwrap().err(), None);
        checkout.close().await;
        drop(rig.worktree().await);
    }
}

async fn a_cache_stays_behind_once_its_manifest_has_changed_or_its_folder_is_gone(place: Place) {
    let mut rig = Rig::at(place);
    rig.world.commit(&[(".gitignore", "target/\n"), ("requirements.txt", "one\n"), ("part/lib.rs", "")]);
    rig.recipe.setup = vec!["mkdir -p ~/.venv part/target/debug/deps".into()];
    rig.prepare().await;
    let found = async |at: &str| {
        let checkout = rig.checkout(TASK, &at.parse().unwrap(), Purpose::Checks).await;
        sh(&checkout, "find . ~ -name .venv -o -name deps").await
    };
    let edited = rig.world.commit(&[("part/lib.rs", "// more")]);
    assert_eq!(found(&edited).await, "./part/target/debug/deps\n/sandbox/home/.venv");
    rig.world.git(&["rm", "-qr", "part"]);
    assert_eq!(found(&rig.world.commit(&[("requirements.txt", "")])).await, "");
}

async fn a_setup_that_works_only_once_still_works(place: Place) {
    let mut rig = Rig::at(place);
    rig.world.write(".env", "mine");
    rig.settings = "copy = ['.env']".into();
    rig.recipe.setup = vec!["mkdir node_modules && cp .env node_modules/".into()];
    rig.world.commit(&[(".gitignore", "node_modules/\n")]);
    assert_eq!(rig.prepare().await.failure, None);
    assert_eq!(rig.worktree().await.set_up().await.unwrap(), None);
}

async fn a_failed_setup_is_reported_and_tried_again(place: Place) {
    let mut rig = Rig::at(place);
    rig.recipe.setup = vec!["true".into(), "echo no-$((6*7)); false".into()];
    for _ in 0..2 {
        let failure = rig.prepare().await.failure.unwrap();
        assert_eq!((&failure.command, failure.output.as_str()), (&rig.recipe.setup[1], "no-42\n"));
    }
}
