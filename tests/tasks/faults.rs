//! What can go wrong with a task, and the budgets.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use support::{Reply, Role, World};

use crate::{count, field, set_checks, waiting_for, world};

#[test]
fn failed_checks_get_two_tries_in_each_of_two_conversations() {
    let world = world();
    set_checks(&world, &["test ! -e a.txt || { echo wrong-$((1+1)); false; }"]);
    let task = world.add("Break it", &["date +%N > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("wrong-2"));
    assert_eq!((count(&world, "submitted"), count(&world, "handed_out"), count(&world, "reviewed")), (4, 2, 0));
    assert!(world.model.was_shown(Role::Developer, "wrong-2"));
}

#[test]
fn a_check_that_fails_on_the_base_too_waits_until_the_base_is_mended() {
    let world = world();
    set_checks(&world, &["test -e mended.txt"]);
    let task = world.add("Add a note", &["date +%N > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("on the base too"));
    world.commit(&[("mended.txt", "")]);
    world.rolegate(&["retry", "1"]).exits(0);
    world.expect(&task, "ready");
    assert_eq!(count(&world, "submitted"), 2);
}

#[test]
fn a_failed_setup_costs_no_tokens() {
    let world = world();
    world.commit(&[(".pm/config.toml", "setup = ['cat deps.txt']")]);
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("cat deps.txt"));
    assert!(world.model.requests().is_empty());
    world.commit(&[("deps.txt", "")]);
    world.rolegate(&["retry", "1"]).exits(0);
    world.expect(&task, "ready");
}

#[test]
fn an_agent_that_repeats_one_call_gets_one_fresh_start() {
    let world = world();
    world.model.script(|_| Some(Reply::call("glob", json!({"pattern": "*"}))));
    let task = world.add("Loop", &[]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("the developer was stopped"));
    assert!(world.model.requests().len() < 20);
    assert_eq!(count(&world, "handed_out"), 2);
}

#[test]
fn a_spent_quota_pauses_the_task_and_it_resumes_by_itself() {
    let world = world();
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    std::fs::write(world.config_file(), settings.replace("kind = 'openai'", "kind = 'openai'\nretry_for = '100ms'"))
        .unwrap();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.model.queue(
        Role::Developer,
        [Reply { headers: vec![("retry-after", "2".into())], ..Reply::fault(429, "Slow down") }],
    );
    world.rolegate(&["run"]).exits(0).says("paused until");
    assert_eq!(world.expect(&task, "ready")["paused_until"], json!(null));
    assert_eq!(count(&world, "handed_out"), 1);
}

fn never_finish(world: &World) {
    let steps = AtomicU32::new(0);
    world.model.script(move |_| {
        Some(Reply::call("glob", json!({"pattern": steps.fetch_add(1, Ordering::SeqCst).to_string()})))
    });
}

#[test]
fn a_task_stops_at_its_budget_and_status_shows_the_spend() {
    let world = world();
    world.configure("[limits]\ntask_tokens = 6000");
    never_finish(&world);
    let task = world.add("Wander", &[]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("task_tokens"));
    let spent = world.task(&task)["usage_by_role"]["developer"]["input_tokens"].as_u64().unwrap();
    assert!((5_000..9_000).contains(&spent), "{spent}");
    world.rolegate(&["status"]).exits(0).says("k tokens (developer ");

    let calls = world.model.requests().len();
    world.rolegate(&["retry", "1"]).exits(0);
    assert_eq!(world.model.requests().len(), calls);
}

#[test]
fn the_days_budget_pauses_all_work_and_blocks_none() {
    let world = world();
    world.configure("[limits]\nday_tokens = 100\nparallel = 1");
    let tasks = [world.add("One", &["echo a > a.txt"]), world.add("Two", &["echo b > b.txt"])];
    world.rolegate(&["run"]).exits(0).says("`day_tokens` (100) is spent");
    world.rolegate(&["say", "hello"]).exits(1).says("day_tokens");
    assert_eq!(world.model.requests().len(), 1);
    assert_eq!(tasks.each_ref().map(|task| field(&world, task, "state")), ["developing", "queued"]);

    world.configure("");
    world.rolegate(&["run"]).exits(0);
    assert_eq!(tasks.each_ref().map(|task| field(&world, task, "state")), ["ready", "ready"]);
}

#[test]
fn a_refused_host_is_shown_and_can_be_allowed() {
    let world = world();
    let task = world.add("Fetch", &[]);
    let fetch = Reply::call("bash", json!({"command": "git ls-remote https://docs.example.invalid/x"}));
    world
        .model
        .queue(Role::Developer, [fetch, Reply::call("ask", json!({"question": "May I reach docs.example.invalid?"}))]);
    world.rolegate(&["run"]).exits(0);
    let request = "refused docs.example.invalid. If the task needs that, `rolegate allow 1` opens it";
    assert!(waiting_for(&world, &task).contains(request));
    world.model.develop("Fetch", &["echo a > a.txt"]);
    world.rolegate(&["allow", "1"]).exits(0).says("may reach docs.example.invalid");
    world.expect(&task, "ready");
    assert!(world.model.was_shown(Role::Developer, "has allowed docs.example.invalid"));
}
