//! Tasks on workers, through the real binary, with a real Temporal and a real MinIO. The models are scripts.
#![cfg(test)]

mod commands;
mod faults;
mod latch;
mod life;
mod outages;
mod promises;
mod repositories;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use support::{Fleet, Reply, Role, Temporal, World, until};

const PROGRAM: &str = env!("CARGO_BIN_EXE_rolegate");

/// On the Temporal that the tests share, with a folder for its store.
fn world() -> (World, Fleet) {
    world_on(Temporal::shared(), "")
}

/// `more` goes on the `[workers]` table.
fn world_on(temporal: &Temporal, more: &str) -> (World, Fleet) {
    let world = World::new(PROGRAM);
    let fleet = Fleet::new(&world, temporal);
    world.configure(&format!("{}{more}", fleet.table));
    (world, fleet)
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn submit() -> Reply {
    Reply::call("submit", json!({"summary": "Did as the task says."}))
}

/// A task whose developer makes these calls, and then submits.
fn add(world: &World, calls: impl IntoIterator<Item = Reply>) -> String {
    world.model.queue(Role::Developer, calls.into_iter().chain([submit()]));
    world.add("Work", &[])
}

/// What the developer was told of each call.
fn results(world: &World) -> Vec<String> {
    world.model.requests_of(Role::Developer).iter().filter_map(|request| request.result()).collect()
}

fn events(world: &World, kind: &str) -> Vec<Value> {
    world.events().into_iter().filter(|event| event["kind"] == kind).collect()
}

fn changed_files(world: &World, task: &str) -> String {
    world
        .git(&["diff", "--name-only", "main", world.expect(task, "ready")["head"].as_str().unwrap()])
        .replace('\n', " ")
}

fn until_waiting(world: &World, task: &str, cause: &str) {
    until(cause, || world.task(task)["waiting_for"].as_str().is_some_and(|why| why.contains(cause)));
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    walk.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).map(|entry| entry.into_path()).collect()
}

/// A command that sleeps for good, and that no other process has.
struct Nap(String);

impl Nap {
    fn new() -> Self {
        Self(format!("sleep 600.{}", rand::random::<u32>()))
    }

    fn is_running(&self) -> bool {
        let wanted = format!("{}\0", self.0.replace(' ', "\0"));
        let is_it =
            |entry: fs::DirEntry| fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes());
        fs::read_dir("/proc").unwrap().flatten().any(is_it)
    }
}
