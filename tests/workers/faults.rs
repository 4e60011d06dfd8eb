//! Workers and supervisors that die, stop or differ.

use std::sync::Arc;
use std::time::Duration;

use rolegate::config::UserConfig;
use rolegate::sandbox::remote::{self, Ending, NewActivity};
use rolegate::sandbox::{Machine, Monitor, Unmonitored};

use super::*;
use crate::latch::Latch;

/// Long enough for a busy machine, and short enough to wait for.
pub const SHORT_TIMEOUT: &str = "timeout = '6s'";

fn impatient_world() -> (World, Fleet) {
    world_on(Temporal::shared(), SHORT_TIMEOUT)
}

#[test]
fn a_worker_that_dies_costs_one_command_and_the_model_is_told() {
    let ((world, fleet), latch) = (impatient_world(), Latch::new());
    let first = fleet.worker_with("first", 1, &latch.settings());
    world.commit(&[(".pm/config.toml", "setup = ['touch ~/set-up']")]);
    let lost = bash(&format!("touch lost; {}", latch.command()));
    let task = add(
        &world,
        [bash("touch kept; git stash -qu; touch also"), lost, bash("git stash pop >/dev/null; ls ~/set-up")],
    );
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    drop(first);
    until_waiting(&world, &task, "No worker is free");
    assert_eq!(results(&world).len(), 1, "the model was paid while there was no worker");

    let _second = fleet.worker_with("second", 1, &latch.settings());
    assert!(running.ends_well());
    let told = results(&world);
    assert!(told[1].contains("was not run again") && told[1].contains("moved to another machine"), "{told:?}");
    assert_eq!((told[2].trim(), latch.calls()), ("/sandbox/home/set-up", 1));
    assert_eq!(changed_files(&world, &task), "also kept");
    world.rolegate(&["log", &task]).says("after losing the worker first");
}

#[test]
fn a_worker_that_dies_between_calls_costs_none() {
    let (world, fleet) = impatient_world();
    let first = std::sync::Mutex::new(Some(fleet.worker("first", 1)));
    let task = add(&world, [bash("touch a"), bash("ls a; touch b")]);
    world.model.script(move |request| {
        request.result().and_then(|_| first.lock().unwrap().take());
        None
    });
    let mut running = world.start(&["run"]);
    until("the first call", || !results(&world).is_empty());
    let _second = fleet.worker("second", 1);
    assert!(running.ends_well());
    assert!(results(&world)[1].starts_with("a\n"), "{:?}", results(&world));
    assert!(results(&world)[1].contains("moved to another machine"));
    assert_eq!(changed_files(&world, &task), "a b");
}

#[test]
fn a_check_that_is_lost_runs_again_until_it_has_cost_three_workers() {
    let ((world, fleet), latch) = (impatient_world(), Latch::new());
    world.commit(&[(".pm/config.toml", &format!("checks = ['{}']", latch.command()))]);
    let task = add(&world, [bash("touch a")]);
    let mut running = world.start(&["run"]);
    for (name, calls) in [("one", 1), ("two", 2), ("three", 3)] {
        let _dying = fleet.worker_with(name, 1, &latch.settings());
        latch.until_called(calls);
    }
    running.ends_well();
    assert!(world.expect(&task, "blocked")["waiting_for"].as_str().unwrap().contains("in turn: one, two, three"));
    let _lasting = fleet.worker_with("four", 1, &latch.settings());
    latch.open();
    world.rolegate(&["retry", &task]).exits(0);
    assert_eq!((changed_files(&world, &task).as_str(), results(&world).len()), ("a", 1));
}

#[test]
fn a_drain_finishes_the_call_under_way_and_hands_the_task_on() {
    let ((world, fleet), latch) = (world(), Latch::new());
    let mut first = fleet.worker_with("first", 1, &latch.settings());
    let task = add(&world, [bash(&format!("{}; touch a", latch.command())), bash("ls a")]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    first.signal("TERM");
    until("the drain", || first.output().contains("Finishing the calls"));
    let _second = fleet.worker("second", 1);
    latch.open();
    first.process.ends_well();
    assert!(running.ends_well());
    let told = results(&world);
    assert!(told[0] == "latch-passed" && told[1].starts_with("a\n"), "{told:?}");
    assert_eq!((changed_files(&world, &task).as_str(), latch.calls()), ("a", 1));
    world.rolegate(&["log", &task]).says("its worker has stopped: first");
}

#[test]
fn a_cancel_or_a_pause_ends_the_remote_processes_and_keeps_the_work() {
    // The lease does not run out while the test waits.
    let (world, fleet) = world_on(Temporal::shared(), "timeout = '10m'");
    let _worker = fleet.worker("one", 1);
    for (order, [background, foreground]) in [("cancel", [Nap::new(), Nap::new()]), ("pause", [Nap::new(), Nap::new()])]
    {
        let task = add(&world, [bash(&format!("touch {order}; {} &", background.0)), bash(&foreground.0)]);
        let mut running = world.start(&["run"]);
        until("the commands", || background.is_running() && foreground.is_running());
        world.rolegate(&[order, &task]).exits(0);
        until("their end", || !background.is_running() && !foreground.is_running());
        running.ends_well();
    }
    assert!(world.files("refs/rolegate/PM-task-001/worktree").contains(&"cancel".into()));
    world.rolegate(&["retry", "2"]).exits(0);
    assert_eq!(changed_files(&world, "PM-task-002"), "pause");
}

#[test]
fn a_supervisors_death_ends_the_remote_processes_and_loses_no_work() {
    let ((world, fleet), nap) = (impatient_world(), Nap::new());
    let worker = fleet.worker("one", 1);
    let task = add(&world, [bash("touch a"), bash(&nap.0)]);
    let running = world.start(&["run"]);
    until("the command", || nap.is_running());
    drop(running);
    until("its end", || !nap.is_running() && worker.output().contains("its supervisor fell silent"));

    world.rolegate(&["gc", "--dry-run"]).exits(0).says("Would remove what interrupted tasks left");
    world.rolegate(&["gc"]).exits(0).says("Removed what interrupted tasks left");
    assert_eq!(files_under(&fleet.store()).len(), 1, "the history stays");
    world.rolegate(&["run"]).exits(0);
    assert_eq!(changed_files(&world, &task), "a");
    assert!(events(&world, "work_missing").is_empty());
}

#[test]
fn a_task_that_waits_for_a_worker_says_why_spends_nothing_and_can_be_cancelled() {
    let (world, fleet) = world();
    let [first, second] = ["One", "Two"].map(|title| world.add(title, &["touch a"]));
    let mut running = world.start(&["run"]);
    until_waiting(&world, &second, "No worker is free");
    world.rolegate(&["status"]).says("PM-task-002 waits").says("`rolegate worker` starts another");
    world.rolegate(&["cancel", &first, "--detach"]).exits(0);
    assert!(world.model.requests().is_empty());
    let worker = fleet.worker("one", 1);
    assert!(running.ends_well());
    assert!(world.expect(&second, "ready")["waiting_for"].is_null() && !worker.output().contains(&first));
}

/// The test plays the other release, with just the fields that every release keeps.
#[test]
fn another_version_is_refused_by_name_on_both_sides() {
    let ((world, fleet), runtime) = (world(), tokio::runtime::Runtime::new().unwrap());
    let settings = toml::from_str::<UserConfig>(&fleet.table).unwrap().workers.unwrap();
    let env = [("TEMPORAL_CONFIG_FILE".into(), world.root.join("none").display().to_string())].into();
    let temporal = remote::Temporal::new(&settings, &Machine { program: PROGRAM.into(), env }, "test").unwrap();
    let monitor: Arc<dyn Monitor> = Arc::new(Unmonitored);
    let handshake = json!({"version": "9.9.9", "name": "ahead", "body": {"new": true}}).to_string().into_bytes();

    let task = world.add("Work", &["touch a"]);
    let mut running = world.start(&["run"]);
    runtime.block_on(async {
        let taken = temporal.take(&fleet.queue, &monitor).await.unwrap();
        temporal.answer(&taken, async { handshake.clone() }, &monitor).await;
    });
    let refusal =
        format!("The worker ahead runs rolegate 9.9.9, and is refused, since this is {}.", env!("CARGO_PKG_VERSION"));
    until("the refusal", || world.rolegate(&["log"]).stdout.contains(&refusal));
    let worker = fleet.worker("one", 1);
    assert!(running.ends_well());
    world.expect(&task, "ready");

    let (queued, silent) = (Duration::from_secs(60), Duration::from_secs(60));
    let lease = NewActivity { name: "lease", queue: &fleet.queue, input: handshake, queued, silent };
    let Ending::Answered(answer) = runtime.block_on(temporal.execute(lease, &monitor)).unwrap() else { panic!() };
    let answer: Value = serde_json::from_slice(&answer).unwrap();
    assert_eq!(answer, json!({"version": env!("CARGO_PKG_VERSION"), "name": "one", "body": null}));
    assert!(worker.output().contains("ahead runs rolegate 9.9.9, and is refused"));
}

#[test]
fn a_worker_that_cannot_take_a_task_is_named_and_the_task_waits_for_another() {
    let (world, fleet) = world();
    let broken = fleet.worker("broken", 1);
    fs::write(broken.home.join(".local/state/rolegate/workers/broken/mirrors"), "Not a folder").unwrap();
    let task = world.add("Work", &["touch a"]);
    let mut running = world.start(&["run"]);
    until_waiting(&world, &task, "The worker broken can't take a task");
    let _sound = fleet.worker("sound", 1);
    assert!(running.ends_well());
    assert_eq!(changed_files(&world, &task), "a");
}

#[test]
fn the_only_worker_takes_the_task_back_after_it_was_frozen() {
    let ((world, fleet), latch) = (impatient_world(), Latch::new());
    let worker = fleet.worker_with("one", 1, &latch.settings());
    let task = add(&world, [bash("touch a"), bash(&latch.command())]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    worker.signal("STOP");
    until_waiting(&world, &task, "No worker is free");
    worker.signal("CONT");
    assert!(running.ends_well());
    assert_eq!((changed_files(&world, &task).as_str(), latch.calls()), ("a", 1));
}

#[test]
fn a_setup_that_fails_only_on_the_next_worker_is_not_blamed_on_the_change() {
    let ((world, fleet), latch) = (impatient_world(), Latch::new());
    world.commit(&[(".pm/config.toml", &format!("setup = ['test $HAS_TOOL']\nchecks = ['{}']", latch.command()))]);
    let first = fleet.worker_with("first", 1, &format!("{}\nenv.HAS_TOOL = '1'", latch.settings()));
    let task = add(&world, [bash("touch a")]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    drop(first);
    let _bare = fleet.worker("bare", 1);
    running.ends_well();
    let why = world.expect(&task, "blocked")["waiting_for"].to_string();
    assert!(why.contains("moved to the worker bare, where its setup `test $HAS_TOOL` fails"), "{why}");
    assert!(events(&world, "sent_back").is_empty());
}

#[test]
fn a_proof_that_is_lost_runs_again_and_its_blocker_stands() {
    let ((world, fleet), latch) = (impatient_world(), Latch::new());
    let first = fleet.worker_with("first", 1, &latch.settings());
    let finding = json!({"path": "note", "line": 1, "quote": "wrong", "severity": "P1", "message": "It is wrong.",
                         "proof": format!("{}; grep right note", latch.command())});
    let report = || Reply::call("report", json!({"summary": "One fault", "findings": [finding]}));
    world.model.queue(Role::Reviewer, [report(), report()]);
    world.add("Add a note", &["echo wrong > note", "echo right > note"]);
    let mut running = world.start(&["run"]);
    latch.until_called(1);
    drop(first);
    latch.open();
    let _second = fleet.worker_with("second", 1, &latch.settings());
    assert!(running.ends_well());
    assert_eq!(world.tasks()[0]["reviews"][0]["blockers"][0]["proven"], true, "{}", world.tasks()[0]);
}

#[test]
fn files_that_were_never_saved_are_reported_after_the_supervisors_death_too() {
    let ((world, fleet), nap) = (impatient_world(), Nap::new());
    let _worker = fleet.worker("one", 2);
    add(&world, [bash("touch a"), bash("echo x > locked; chmod 0 locked"), bash(&nap.0)]);
    let running = world.start(&["run"]);
    until("the command", || nap.is_running());
    drop(running);
    world.rolegate(&["run"]);
    assert_eq!(events(&world, "work_missing").len(), 1);
}
