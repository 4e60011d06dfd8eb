//! Naming a task's developer.

use serde_json::json;
use support::{Reply, Role, until};

use crate::{count, edit_settings, plan, set_checks, waiting_for, world};

#[test]
fn the_choice_holds_through_fresh_hand_outs_and_retries() {
    let world = world();
    set_checks(&world, &["test ! -e broken"]);
    let task = world.add_with("A hard one", &["touch broken"], &["--agent", "c"]);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(count(&world, "handed_out"), 2);
    world.model.develop("A hard one", &["rm broken; echo a > a.txt"]);
    world.rolegate(&["retry", &task]).exits(0);
    assert_eq!(world.expect(&task, "ready")["developer_models"], json!(["model-c"]));
}

#[test]
fn an_agent_that_could_not_do_the_task_is_refused_at_once() {
    let mut world = world();
    world.rolegate(&["task", "add", "A", "--agent", "d"]).exits(2).says("no agent `d`").says("`a`, `b`, `c`");
    world.rolegate(&["task", "add", "A", "--agent", "b"]).exits(2).says("no reviewer of another model");
    world.env.remove("MODEL_KEY");
    world.rolegate(&["task", "add", "A", "--agent", "c"]).exits(2).says("MODEL_KEY");
    assert_eq!(world.tasks().len(), 0);
}

#[test]
fn a_task_whose_agent_has_left_the_settings_waits_for_another() {
    let world = world();
    let task = world.add_with("A hard one", &["echo a > a.txt"], &["--agent", "c"]);
    edit_settings(&world, "[agents.c]", "[agents.d]");
    world.rolegate(&["run"]).exits(0);
    let advice = waiting_for(&world, &task);
    assert!(advice.contains("no agent `c`") && advice.contains("`rolegate retry 1 --agent NAME`"), "{advice}");
    assert_eq!(world.model.requests().len(), 0);

    world.rolegate(&["retry", "1", "--agent", "b"]).exits(2).says("no reviewer of another model");
    world.rolegate(&["retry", "1", "--agent", "a"]).exits(0);
    assert_eq!(world.expect(&task, "ready")["developer_models"], json!(["model-a"]));
}

#[test]
fn the_pm_learns_the_agents_from_the_note_and_chooses_one_for_the_user() {
    let world = world();
    world.rolegate(&["say", "Hello"]).exits(0);
    edit_settings(&world, "[agents.c]", "[agents.strong]");
    world.model.develop("The body", &["echo a > a.txt"]);
    world.model.queue(Role::Pm, [plan(json!([{"title": "A hard one", "body": "The body", "agent": "strong"}]))]);
    world.rolegate(&["say", "Use model-c for this"]).exits(0);
    assert_eq!(world.expect("PM-task-001", "ready")["developer_models"], json!(["model-c"]));

    let turns = world.model.requests_of(Role::Pm);
    let note = turns[1].messages().last().unwrap().to_string();
    assert!(note.contains("name: `a` (model-a, a usual developer), `pm` (model-pm), `strong` (model-c)."), "{note}");
    assert_eq!(turns[0].body["tools"], turns[1].body["tools"]);
    assert_eq!(turns[0].messages()[0], turns[1].messages()[0]);
}

#[test]
fn a_schedule_chooses_only_among_the_developers() {
    let world = world();
    let choose = |agent| plan(json!([{"title": "Nightly", "body": "The body", "agent": agent}]));
    world.model.develop("The body", &["echo a > a.txt"]);
    world.model.queue(Role::Pm, [choose("c"), choose("a"), Reply::text("Started.")]);
    world.rolegate(&["schedule", "add", "--label", "Nightly", "--every", "1s", "--body", "Tidy up"]).exits(0);
    let _serving = world.serve();
    until("a task", || !world.tasks().is_empty());
    assert_eq!(world.task("PM-task-001")["chosen_developer"], "a");
    assert!(world.events().iter().any(|event| event["kind"] == "denied" && event["attempt"] == "choose_agent"));
    assert!(!world.model.was_shown(Role::Pm, "model-c"));
}
