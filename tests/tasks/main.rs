//! Tasks from a request to the merge, through the real binary, with real git and a real sandbox. The models are scripts.
#![cfg(test)]

mod attachments;
mod audit;
mod chains;
mod checkpoints;
mod checks;
mod conventions;
mod cost;
mod crashes;
mod developers;
mod faults;
mod gate;
mod identity;
mod keys;
mod life;
mod limits;
mod memory;
mod offers;
mod pause;
mod repositories;
mod repository_settings;
mod stored;
mod supervisor;

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};
use support::{Reply, Role, World};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

/// Changes the user's settings in place.
#[track_caller]
fn edit_settings(world: &World, from: &str, to: &str) {
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    assert!(settings.contains(from), "{settings}");
    std::fs::write(world.config_file(), settings.replace(from, to)).unwrap();
}

fn set_checks(world: &World, checks: &[&str]) {
    world.commit(&[(".pm/config.toml", &format!("checks = {}\n", json!(checks)))]);
}

fn waiting_for(world: &World, task: &str) -> String {
    world.expect(task, "blocked")["waiting_for"].as_str().unwrap().to_owned()
}

fn field(world: &World, task: &str, name: &str) -> String {
    world.task(task)[name].as_str().unwrap().to_owned()
}

fn count(world: &World, kind: &str) -> usize {
    world.events().iter().filter(|event| event["kind"] == kind).count()
}

/// The reviewer raises a blocker on this code, whenever it is shown it.
fn object_to(world: &World, path: &'static str, quote: &'static str) {
    let finding = json!({"path": path, "quote": quote, "severity": "P1", "message": "This runs the user's input"});
    world.model.script(move |request| {
        let report = json!({"summary": "Unsafe", "findings": [finding]});
        (request.role() == Role::Reviewer && request.text().contains(&format!("+{quote}")))
            .then(|| Reply::call("report", report))
    });
}

fn plan(tasks: Value) -> Reply {
    Reply::call("create_iteration", json!({"title": "A plan", "tasks": tasks}))
}

/// A task whose developer has run the script and asked a question. At its next turn it writes `done.txt` and submits.
fn draft(world: &World, title: &str, script: &str) -> String {
    let task = world.add(title, &["echo done > done.txt"]);
    let steps = [Reply::call("bash", json!({"command": script})), Reply::call("ask", json!({"question": "More?"}))];
    world.model.queue(Role::Developer, steps);
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "blocked");
    task
}

#[track_caller]
fn shell(world: &World, script: &str) {
    assert!(world.command("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

/// Whether the text is in a commit that outlasts git's garbage collection.
fn is_in_a_ref(world: &World, text: &str) -> bool {
    !world.git(&["log", "--glob=refs/*", "-m", "--format=%H", &format!("-S{text}")]).is_empty()
}

/// No worktree or branch is left, and the user's checkout is clean.
#[track_caller]
fn assert_tidy(world: &World) {
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

/// Holds a scripted model until the test lets it go.
#[derive(Clone, Default)]
struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |is_open| !*is_open).unwrap());
    }

    fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

/// Each developer stops at its first request.
fn hold_developers(world: &World) -> Latch {
    let latch = Latch::default();
    let held = latch.clone();
    world.model.script(move |request| {
        if request.role() == Role::Developer {
            held.wait();
        }
        None
    });
    latch
}
