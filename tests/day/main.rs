//! The user's own hand in a task, through the real binary, with real git and a real sandbox. The models are scripts.
#![cfg(test)]

mod edits;
mod plans;
mod seeds;

use support::World;

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

fn field(world: &World, task: &str, name: &str) -> String {
    world.task(task)[name].as_str().unwrap().to_owned()
}

fn count(world: &World, kind: &str) -> usize {
    world.events().iter().filter(|event| event["kind"] == kind).count()
}

fn settings(world: &World, text: &str) {
    world.commit(&[(".pm/config.toml", text)]);
}
