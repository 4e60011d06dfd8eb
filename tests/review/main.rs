//! The review pipeline, with a scripted model: through the real binary, and through the library for later rounds.
#![cfg(test)]

mod attributes;
mod changes;
mod embedded;
mod feedback;
mod findings;
mod lenses;
mod limits;
mod outputs;
mod proofs;
mod pull_request;
mod rounds;
mod scan;
mod secrets;
mod selection;

use serde_json::{Value, json};
use support::{Outcome, Reply, Request, Role, World};

const BILLING: &str =
    "def net(a, fee):\n    log(a)\n    return a\n\n\ndef gross(a):\n    check_owner(a)\n    return a\n";

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

/// A world whose last commit changes `before` into `after`.
fn changed(before: &[(&str, &str)], after: &[(&str, &str)]) -> World {
    let world = world();
    if !before.is_empty() {
        world.commit(before);
    }
    world.commit(after);
    world
}

/// Reviews the last commit.
fn review(world: &World, options: &[&str]) -> Outcome {
    world.rolegate(&[&["review", "--commit", "HEAD"], options].concat())
}

#[track_caller]
fn verdict(world: &World, status: i32) -> Value {
    review(world, &["--format", "json"]).exits(status).json()
}

fn filler(name: &str, lines: usize) -> String {
    (0..lines).map(|number| format!("{name}_{number} = compute({number})\n")).collect()
}

fn finding(path: &str, quote: &str, severity: &str, message: &str) -> Value {
    json!({"path": path, "quote": quote, "severity": severity, "message": message})
}

fn under(concern: &str, mut finding: Value) -> Value {
    finding["concern"] = concern.into();
    finding
}

fn report(findings: Vec<Value>) -> Reply {
    Reply::call("report", json!({"summary": "It bills people", "findings": findings}))
}

/// Each conversation reports what this gives it.
fn finds(world: &World, findings: impl Fn(&Request) -> Vec<Value> + Send + Sync + 'static) {
    world.model.script(move |request| (request.role() == Role::Reviewer).then(|| report(findings(request))));
}

/// The next fact check gives this answer.
fn edits(world: &World, answer: Value) {
    world.model.queue(Role::FactCheck, [Reply::call("discard", answer)]);
}

fn lenses_of(request: &Request) -> Vec<String> {
    request.text().lines().filter_map(|line| line.strip_prefix("# Your concern: ").map(str::to_owned)).collect()
}

fn shown(world: &World, text: &str) -> bool {
    world.model.was_shown(Role::Reviewer, text)
}

/// One field of each entry in a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}
