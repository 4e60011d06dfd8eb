//! With `plans = "ask"`, the PM's plan waits for the user's yes.

use serde_json::json;
use support::{Reply, Role, World};

use crate::world;

fn planned() -> World {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    world.model.develop("marker-body", &["touch file-$RANDOM"]);
    let tasks =
        json!([{"title": "One", "body": "marker-body 1"}, {"title": "Two", "body": "marker-body 2", "after": [1]}]);
    world.model.queue(Role::Pm, [Reply::call("create_iteration", json!({"title": "A plan", "tasks": tasks}))]);
    let asked = world.rolegate(&["say", "Do both"]).exits(0);
    asked.says("marker-body 2").says("Start PM-task-001, PM-task-002? Say `yes`");
    assert!(world.model.requests_of(Role::Developer).is_empty());
    world
}

#[test]
fn a_yes_starts_the_whole_plan_and_merges_nothing() {
    let world = planned();
    let calls = world.model.requests_of(Role::Pm).len();
    world.rolegate(&["say", "yes"]).exits(0);
    assert!(world.tasks().iter().all(|task| task["state"] == "ready"));
    assert_eq!(world.model.requests_of(Role::Pm).len(), calls);
}

#[test]
fn neither_the_pm_nor_a_late_yes_starts_it() {
    let world = planned();
    world.rolegate(&["say", "merge"]).exits(1).says("No task is ready");
    world.model.queue(Role::Pm, [Reply::call("retry", json!({"task": 1}))]);
    world.rolegate(&["say", "Why two?"]).exits(0);
    world.rolegate(&["say", "yes"]).exits(0);
    assert!(world.model.was_shown(Role::Pm, "is only proposed") && world.model.requests_of(Role::Developer).is_empty());

    world.rolegate(&["task", "accept", "1"]).exits(0);
    world.rolegate(&["task", "drop", "2"]).exits(0);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(Vec::from_iter(world.tasks().iter().map(|task| task["state"].clone())), ["ready", "cancelled"]);
}

#[test]
fn the_users_own_task_does_not_wait() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    world.ready("Mine", &["touch note.txt"]);
}
