//! The dashboard of the real binary, in headless Chromium and over plain HTTP. The models are scripts.
#![cfg(test)]

mod attachments;
mod browser;
mod client;
mod deciding;
mod following;
mod guards;
mod journeys;
mod layout;
mod pages;
mod reading;
mod wording;

use serde_json::{Value, json};
use support::{Reply, Role, World};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

/// The reviewer makes a suggestion on this code, whenever it is shown it.
fn suggest(world: &World, path: &str, quote: &str, message: &str) {
    let finding = json!({"path": path, "quote": quote, "severity": "P2", "message": message});
    let shown = format!("+{quote}");
    world.model.script(move |request| {
        (request.role() == Role::Reviewer && request.text().contains(&shown))
            .then(|| Reply::call("report", json!({"summary": "One small thing", "findings": [finding]})))
    });
}

fn events_of(world: &World, kind: &str) -> Vec<Value> {
    world.events().into_iter().filter(|event| event["kind"] == kind).collect()
}

fn head_of(world: &World, task: &str) -> String {
    world.task(task)["head"].as_str().unwrap().to_owned()
}

#[track_caller]
fn until_state(world: &World, task: &str, state: &str) {
    support::until(&format!("{task} to be {state}"), || world.task(task)["state"] == state);
}
