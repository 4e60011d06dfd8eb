//! The PM's tools, in the real binary. The models are scripts.
#![cfg(test)]

mod planning;
mod reading;

use serde_json::Value;
use support::{Reply, Role, World};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rolegate"))
}

/// Has the PM make the calls in one turn of the user's. Returns their results, and what the user was shown.
fn turn<const N: usize>(world: &World, words: &[&str], calls: [(&str, Value); N]) -> ([String; N], String) {
    let earlier = world.model.requests_of(Role::Pm).len();
    world.model.queue(Role::Pm, calls.map(|(tool, arguments)| Reply::call(tool, arguments)));
    let shown = world.rolegate(&[&["say"], words].concat()).exits(0).stdout;
    (results(world, earlier).try_into().unwrap(), shown)
}

fn results(world: &World, earlier: usize) -> Vec<String> {
    world.model.requests_of(Role::Pm)[earlier..].iter().filter_map(|request| request.result()).collect()
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

/// The branch `wip`, one commit ahead of `main`. Returns that commit.
fn half_done(world: &World) -> String {
    world.git(&["checkout", "-qb", "wip"]);
    let commit = world.commit(&[("half.txt", "marker-half\n")]);
    world.git(&["checkout", "-q", "main"]);
    commit
}
