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
    assert!(world.background_output().contains("does not answer: it has fallen silent"));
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
fn a_store_that_refuses_blocks_the_task_with_the_cause() {
    let (mut world, minio) = (World::new(PROGRAM), Minio::start());
    let fleet = Fleet::on_s3(&mut world, Temporal::shared(), &minio);
    world.configure(&fleet.table);
    world.env.insert("AWS_SECRET_ACCESS_KEY".into(), "another-dummy-key".into());
    let task = world.add("Work", &["touch a"]);
    world.rolegate(&["run"]).says("can't be used").says("403");
    world.expect(&task, "blocked");
    assert!(world.model.requests().is_empty());
}

fn worker_on_another_store(fleet: &mut Fleet, name: &str) -> support::Worker {
    let table = fleet.table.replace("/store'", "/another'");
    let right = std::mem::replace(&mut fleet.table, table);
    let worker = fleet.worker(name, 1);
    fleet.table = right;
    worker
}

#[test]
fn a_worker_that_fails_to_get_ready_passes_its_tasks_on() {
    let (world, mut fleet) = world();
    let astray = worker_on_another_store(&mut fleet, "astray");
    let tasks = ["a", "b"].map(|name| world.add(name, &[&format!("touch {name}")]));
    let mut running = world.start(&["run"]);
    let cause = "The worker astray can't take a task. The store file://";
    until(cause, || world.tasks().iter().any(|task| task["waiting_for"].to_string().contains(cause)));
    assert!(world.model.requests().is_empty() && astray.output().contains("must lead to the same place"));
    let _sound = fleet.worker("sound", 1);
    assert!(running.ends_well());
    assert_eq!(tasks.map(|task| changed_files(&world, &task)), ["a", "b"]);
}

#[test]
fn a_task_that_three_workers_fail_to_get_ready_for_is_blocked_with_the_cause() {
    let (world, mut fleet) = world();
    let _workers = ["one", "two", "three"].map(|name| worker_on_another_store(&mut fleet, name));
    let task = world.add("Work", &["touch a"]);
    world.rolegate(&["run"]).says("On the worker ").says("must lead to the same place");
    world.expect(&task, "blocked");
    assert!(world.model.requests().is_empty());
}
