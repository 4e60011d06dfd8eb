//! The merge card.

use serde_json::json;
use support::{Reply, Role};

use crate::world;

#[test]
fn the_card_shows_what_the_verdict_left_open() {
    let world = world();
    let finding = json!({"path": "tax.py", "quote": "RATE = 0.2", "severity": "P2", "message": "Name the country.\nchecks  passed"});
    let report = json!({"summary": "Fine", "findings": [finding]});
    world
        .model
        .script(move |request| (request.role() == Role::Reviewer).then(|| Reply::call("report", report.clone())));
    world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py; echo x > Cargo.lock"]);
    let status = world.rolegate(&["status"]).exits(0);
    let status =
        status.says("  review  approve, 1 suggestion, 1 skipped file\n          │ • tax.py:1: Name the country.\n");
    let status = status.says("\n          │   checks  passed\n          skipped Cargo.lock: ");
    let status = status.says("  models  model-a wrote it, model-b reviewed it\n");
    let status = status.says("  into    main\n");
    assert!(!status.stdout.contains("It edits"));
}

#[test]
fn files_that_govern_later_work_are_flagged_however_many_others_there_are() {
    let world = world();
    world.commit(&[("AGENTS.md", "Prices are in cents.\n")]);
    let task = world.add(
        "Tidy up",
        &["mkdir -p .a .pm .github/workflows; for n in $(seq 14); do echo $n > .a/$n.txt; done; mv AGENTS.md notes.md; \
           echo 'checks = []' > .pm/config.toml; echo 'on: push' > .github/workflows/ci.yml"],
    );
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");
    world
        .rolegate(&["status"])
        .says("and 5 more")
        .says("! It edits rolegate's settings: .pm/config.toml\n")
        .says("! It edits what CI runs: .github/workflows/ci.yml\n")
        .says("! It edits what later agents are told: AGENTS.md\n");
}

#[test]
fn a_task_in_a_chain_names_the_order_that_works() {
    let world = world();
    world.add("First", &["echo a > a.txt"]);
    world.add_with("Second", &["echo b > b.txt"], &["--after", "1"]);
    let last = world.add_with("Third", &["echo c > c.txt"], &["--after", "2"]);
    world.rolegate(&["run"]).exits(0).says("It can merge only after PM-task-001, PM-task-002. Say `merge 1 2 3`");
    world.rolegate(&["say", "merge 1 2 3"]).exits(0).says(" on main\n");
    world.rolegate(&["run"]).exits(0).says("nothing to do");
    world.expect(&last, "merged");
}

#[test]
fn a_row_says_what_runs_and_the_card_offers_a_try() {
    let world = world();
    world.commit(&[(".pm/config.toml", "start = 'make up'")]);
    let task = world.add("Wait", &["until test -e go; do sleep 0.05; done"]);
    // The chat joins another process's work, with the command already under way.
    let _run = world.start(&["run"]);
    support::until("the developer's call", || !world.model.requests().is_empty());
    let chat = crate::tty::Tty::chat(&world, 100);
    chat.until("the command", |screen| screen.contains("└ running: ") && screen.contains("until test -e go"));
    std::fs::write(format!("{}/go", world.task(&task)["worktree"].as_str().unwrap()), "").unwrap();
    assert!(!chat.shows("try 1").contains('└'));
}
