//! Input far past a limit is refused by name, in a process whose memory is capped.

use std::fs::File;

use support::{Reply, Role, World};

use crate::{waiting_for, world};

/// Runs a shell line in which `rolegate` may use 500 MB. Returns its status and what it said.
fn capped(world: &World, line: &str) -> (Option<i32>, String) {
    let script = format!("ulimit -d 500000; rolegate() {{ \"$0\" \"$@\"; }}; {line}");
    let output = world.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_rolegate")]).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
fn assert_refused(world: &World, line: &str, cause: &str) {
    let (status, said) = capped(world, line);
    assert!(status == Some(2) && said.contains(cause), "{status:?}: {said}");
}

#[test]
fn a_settings_file_of_any_size() {
    let world = world();
    world.write(".pm/config.toml", "");
    File::create(world.repo.join(".pm/config.toml")).unwrap().set_len(64 << 30).unwrap();
    assert_refused(&world, "rolegate run", "limit of 1 MiB");
    File::create(world.config_file()).unwrap().set_len(64 << 30).unwrap();
    assert_refused(&world, "rolegate review", "limit of 1 MiB");
}

#[test]
fn a_message_with_no_end() {
    assert_refused(&world(), "rolegate < /dev/zero", "over the limit of a message");
}

#[test]
fn a_reply_of_any_length() {
    let world = world();
    let task = world.add("Ramble", &[]);
    world.model.script(|_| Some(Reply::text(&"word ".repeat(400_000))));
    assert_eq!(capped(&world, "rolegate run").0, Some(0));
    assert!(waiting_for(&world, &task).contains("cut off"));
}

#[test]
fn a_command_that_prints_more_than_memory_holds() {
    let world = world();
    let task = world.add("Shout", &["head -c 700000000 /dev/zero | tr '\\0' x; echo; echo a > a.txt"]);
    assert_eq!(capped(&world, "rolegate run").0, Some(0));
    world.expect(&task, "ready");
    assert!(world.model.was_shown(Role::Developer, "cut"));
    assert!(world.model.requests().iter().all(|request| request.text().len() < 100_000));
}
