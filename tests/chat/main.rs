//! The chat on a real pseudo-terminal, and the commands that show what happened. The models are scripts.
#![cfg(test)]

mod attaching;
mod card;
mod chinese;
mod control;
mod exits;
mod following;
mod gc;
mod live;
mod logs;
mod manual;
mod open_files;
mod recording;
mod safety;
mod tty;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use support::{Reply, Role, World, until};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

fn events_of_kind(world: &World, kind: &str) -> Vec<Value> {
    world.events().into_iter().filter(|event| event["kind"] == kind).collect()
}

/// What has been sent to the PM.
fn messages(world: &World) -> Vec<String> {
    events_of_kind(world, "said").iter().map(|event| event["text"].as_str().unwrap().to_owned()).collect()
}

fn await_state(world: &World, task: &str, state: &str) {
    until(&format!("{task} to be {state}"), || world.task(task)["state"] == state);
}

fn propose_merge(world: &World, task: &str) {
    world.model.queue(Role::Pm, [Reply::call("propose_merge", json!({"task": task})), Reply::text("Add tests too?")]);
}

/// Each developer waits until the returned function is called.
fn hold_developers(world: &World) -> impl Fn() + use<> {
    let is_free = Arc::new(AtomicBool::new(false));
    let watched = is_free.clone();
    world.model.script(move |request| {
        until("the test to let go", || request.role() != Role::Developer || watched.load(Ordering::SeqCst));
        None
    });
    move || is_free.store(true, Ordering::SeqCst)
}
