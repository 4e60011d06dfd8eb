//! Stopping a developer midway, and what it is told afterwards.

use serde_json::json;
use support::{Reply, Role, World, until};

use crate::{count, draft, field, waiting_for, world};

/// Has the developer write a file and then wait for good. Returns once it is waiting.
fn start_slow_turn(world: &World, task: &str, command: &[&str]) -> support::Background {
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "touch half.txt; sleep 600"}))]);
    let running = world.start(command);
    let has_begun = || {
        world.task(task)["worktree"].as_str().is_some_and(|path| std::path::Path::new(path).join("half.txt").exists())
    };
    until("the developer's command", has_begun);
    running
}

#[test]
fn a_paused_developer_keeps_its_files_and_its_conversation() {
    let world = world();
    let task = world.add("Work slowly", &["touch rest.txt"]);
    let _running = start_slow_turn(&world, &task, &["run"]);
    world.rolegate(&["pause", &task]).exits(0).says("paused");
    assert!(waiting_for(&world, &task).contains("You paused it"));
    world.rolegate(&["retry", &task]).exits(0);
    world.expect(&task, "ready");
    assert_eq!(world.git(&["diff", "--name-only", "main", &field(&world, &task, "head")]), "half.txt\nrest.txt");
    assert_eq!(count(&world, "handed_out"), 1);
}

#[test]
fn a_revision_does_not_bring_an_old_answer_with_it() {
    let world = world();
    let task = draft(&world, "Work slowly", "true");
    let _running = start_slow_turn(&world, &task, &["answer", &task, "marker-answer"]);
    world.rolegate(&["revise", &task, "marker-revision"]).exits(0);
    let told = world.model.requests_of(Role::Developer).pop().unwrap().text();
    assert_eq!(["marker-answer", "marker-revision"].map(|text| told.matches(text).count()), [1, 1]);
}
