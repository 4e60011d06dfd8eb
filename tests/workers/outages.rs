//! Temporal and the store, killed and started again.

use support::Minio;

use super::*;
use crate::faults::SHORT_TIMEOUT;
use crate::latch::Latch;

#[test]
fn a_command_outlasts_temporal_and_runs_once() {
    for mut temporal in [Temporal::start(), Temporal::forgetful()] {
        let ((world, fleet), latch) = (world_on(&temporal, SHORT_TIMEOUT), Latch::new());
        let _worker = fleet.worker_with("one", 1, &latch.settings());
        let task = add(&world, [bash(&format!("{}; touch a", latch.command()))]);
        let mut running = world.start(&["run"]);
        latch.until_called(1);
        temporal.kill();
        until_waiting(&world, &task, &format!("Temporal at {} does not answer", temporal.address));
        latch.open();
        // Longer than the timeout, so that the worker gives its answer up, and Temporal the call.
        std::thread::sleep(std::time::Duration::from_secs(7));
        assert!(results(&world).is_empty());
        temporal.restart();
        assert!(running.ends_well());
        assert_eq!((results(&world), latch.calls()), (vec!["latch-passed".into()], 1));
        assert_eq!((changed_files(&world, &task).as_str(), events(&world, "worker_lost")), ("a", Vec::new()));
    }
}

#[test]
fn a_command_outlasts_a_temporal_that_hangs() {
    let mut temporal = Temporal::forgetful();
    let ((world, fleet), latch) = (world_on(&temporal, SHORT_TIMEOUT), Latch::new());
    let _worker = fleet.worker_with("one", 1, &latch.settings());
    add(&world, [bash(&format!("{}; touch a", latch.command()))]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    temporal.freeze_for(std::time::Duration::from_secs(9));
    latch.open();
    assert!(running.ends_well());
    assert_eq!((results(&world), events(&world, "worker_lost")), (vec!["latch-passed".into()], Vec::new()));
}

#[test]
fn with_the_store_down_a_task_waits_before_its_first_call_and_before_its_checkpoint() {
    let (mut world, mut minio, latch) = (World::new(PROGRAM), Minio::start(), Latch::new());
    let fleet = Fleet::on_s3(&mut world, Temporal::shared(), &minio);
    world.configure(&fleet.table);
    let _worker = fleet.worker_with("one", 1, &latch.settings());
    // More than one part of an upload.
    let task = add(&world, [bash(&format!("{}; head -c 6000000 /dev/urandom > large", latch.command()))]);
    minio.kill();
    let mut running = world.start(&["run"]);
    until_waiting(&world, &task, "The store s3://packs/rolegate does not answer");
    assert!(world.model.requests().is_empty());
    minio.restart();

    latch.until_called(1);
    assert!(world.task(&task)["waiting_for"].is_null());
    minio.kill();
    latch.open();
    until_waiting(&world, &task, "The store s3://packs/rolegate does not answer");
    minio.restart();
    assert!(running.ends_well());
    assert_eq!((changed_files(&world, &task).as_str(), latch.calls()), ("large", 1));
}

#[test]
fn a_store_that_refuses_or_that_is_another_blocks_the_task_with_the_cause() {
    let (mut world, minio) = (World::new(PROGRAM), Minio::start());
    let mut fleet = Fleet::on_s3(&mut world, Temporal::shared(), &minio);
    world.configure(&fleet.table);
    fleet.table = fleet.table.replace(&minio.url(), &format!("file://{}", fleet.store().display()));
    let _worker = fleet.worker("one", 1);
    let task = world.add("Work", &["touch a"]);
    world.rolegate(&["run"]).says("On the worker one: The store file://").says("must lead to the same place");

    world.env.insert("AWS_SECRET_ACCESS_KEY".into(), "another-dummy-key".into());
    world.rolegate(&["retry", &task]).says("can't be used").says("403");
    world.expect(&task, "blocked");
    assert!(world.model.requests().is_empty());
}
