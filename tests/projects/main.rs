//! Tasks in projects with a setup, services and hooks, through the real binary. The models are scripts.
#![cfg(test)]

mod attachments;
mod hooks;
mod services;
mod setup;
mod shell;
mod trying;
mod watching;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use support::{Reply, Role, World, until};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

fn set(world: &World, settings: Value) {
    world.commit(&[(".pm/config.toml", &toml::to_string(&settings).unwrap())]);
}

fn script(world: &World, path: &str, text: &str) {
    world.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(world.repo.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

fn submit() -> Reply {
    Reply::call("submit", json!({"summary": "Done."}))
}

/// Runs a task whose developer makes these calls, in order.
fn run(world: &World, title: &str, calls: impl IntoIterator<Item = Reply>) -> String {
    let task = world.add(title, &[]);
    world.model.queue(Role::Developer, calls);
    world.rolegate(&["run"]).exits(0);
    task
}

/// What the developers' calls returned, in order.
fn results(world: &World) -> Vec<String> {
    world.model.requests_of(Role::Developer).iter().filter_map(|request| request.result()).collect()
}

fn until_printed(world: &World, text: &str) {
    until(text, || world.background_output().contains(text));
}

fn waiting_for(world: &World, task: &str) -> String {
    world.expect(task, "blocked")["waiting_for"].as_str().unwrap().to_owned()
}

fn count(world: &World, kind: &str) -> usize {
    world.events().iter().filter(|event| event["kind"] == kind).count()
}
