//! The real binary on a real Gitea and on the GitHub fake: tasks, and other people's PRs. The models are scripts.
#![cfg(test)]

mod bot;
mod branch_rules;
mod crashes;
mod edits;
mod issues;
mod people;
mod queue;
mod rounds;
mod tasks;

use serde_json::json;
use support::Hosted;
use support::gitea::Gitea;
use support::github::Github;
use support::{Reply, Role, World};

fn on_gitea() -> (World, Hosted) {
    let mut world = World::new(env!("CARGO_BIN_EXE_rolegate"));
    let hosted = Gitea::shared().host(&mut world);
    (world, hosted)
}

fn on_github(test: impl FnOnce(&World, &Hosted, &Github)) {
    let mut world = World::new(env!("CARGO_BIN_EXE_rolegate"));
    let (github, hosted) = Github::host(&mut world);
    test(&world, &hosted, &github);
    assert_eq!(github.violations(), [""; 0]);
}

fn on_both(test: impl Fn(&World, &Hosted)) {
    let (world, hosted) = on_gitea();
    test(&world, &hosted);
    on_github(|world, hosted, _| test(world, hosted));
}

fn pr_of(world: &World, task: &str) -> u64 {
    world.task(task)["pr"]["number"].as_u64().unwrap()
}

fn field(world: &World, task: &str, name: &str) -> String {
    world.task(task)[name].as_str().unwrap().to_owned()
}

/// A forge's times are whole seconds, and a doubtful comment counts as earlier.
fn let_clocks_part() {
    std::thread::sleep(std::time::Duration::from_millis(2_100));
}

/// The reviewer raises a blocker on `eval(text)` in this file, whenever it is shown that line.
fn object_to_eval(world: &World, path: &'static str) {
    world.model.script(move |request| {
        let finding = json!({"path": path, "quote": "eval(text)", "severity": "P0", "message": "This runs the input"});
        let is_shown = request.role() == Role::Reviewer && request.text().contains("+eval(text)");
        is_shown.then(|| Reply::call("report", json!({"summary": "Unsafe", "findings": [finding]})))
    });
}
