//! One supervisor for each repository: how commands share it, stop it and leave it running.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use support::{Background, Role, World, until};

use crate::{count, field, hold_developers, world};

fn developers_at_work(world: &World, wanted: usize) {
    until("the developers to start", || world.model.requests_of(Role::Developer).len() >= wanted);
}

pub fn interrupt(process: &mut Background) -> Option<i32> {
    Command::new("kill").args(["-INT", &process.0.id().to_string()]).status().unwrap();
    process.0.wait().unwrap().code()
}

#[test]
fn a_second_terminal_joins_the_work_and_takes_it_over() {
    let world = world();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let latch = hold_developers(&world);
    let mut first = world.start(&["run"]);
    developers_at_work(&world, 1);
    let mut second = world.start(&["run"]);
    let later = world.add("Added meanwhile", &["echo b > b.txt"]);
    until("the running supervisor to take the new task", || field(&world, &later, "state") == "ready");

    assert_eq!(interrupt(&mut first), Some(1));
    latch.open();
    assert!(second.0.wait().unwrap().success());
    world.expect(&task, "ready");
    assert_eq!((count(&world, "handed_out"), count(&world, "reviewed")), (2, 2));
}

#[test]
fn no_more_than_parallel_tasks_run_at_once() {
    let world = world();
    world.configure("[limits]\nparallel = 2");
    for name in ["a", "b", "c"] {
        world.add(name, &[&format!("echo > {name}")]);
    }
    let latch = hold_developers(&world);
    let mut run = world.start(&["run"]);
    developers_at_work(&world, 2);
    assert_eq!(field(&world, "PM-task-003", "state"), "queued");
    latch.open();
    assert!(run.0.wait().unwrap().success());
    world.expect("PM-task-003", "ready");
}

#[test]
fn a_cancel_ends_a_running_developer_and_keeps_its_files() {
    let world = world();
    let task = world.add("Work slowly", &["echo half > half.txt; sleep 600"]);
    let mut run = world.start(&["run"]);
    let has_begun = || {
        world.task(&task)["worktree"].as_str().is_some_and(|path| std::path::Path::new(path).join("half.txt").exists())
    };
    until("the file", has_begun);
    world.rolegate(&["cancel", &task]).exits(0);
    assert!(run.0.wait().unwrap().success());
    assert_eq!(world.git(&["show", "refs/rolegate/PM-task-001/worktree:half.txt"]), "half");
}

#[test]
fn detached_work_goes_on_after_the_command_returns() {
    let world = world();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let latch = hold_developers(&world);
    world.rolegate(&["run", "--detach"]).exits(0).says("in the background");
    developers_at_work(&world, 1);
    latch.open();
    until("the task to be ready", || field(&world, &task, "state") == "ready");
    world.rolegate(&["merge", &task]).exits(0);
}

#[test]
fn a_machine_that_starts_no_sandbox_stops_the_run_and_blocks_no_task() {
    let mut world = world();
    let fake = world.root.join("bin/bwrap");
    fs::create_dir(world.root.join("bin")).unwrap();
    fs::write(&fake, "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n").unwrap();
    fs::set_permissions(&fake, fs::Permissions::from_mode(0o755)).unwrap();
    world.env.insert("PATH".into(), format!("{}/bin:{}", world.root.display(), world.env["PATH"]));
    let tasks = ["a", "b"].map(|name| world.add(&format!("Add {name}"), &[&format!("echo x > {name}.txt")]));
    for command in [&["run", "--detach"][..], &["run"], &["run"]] {
        world.rolegate(command).exits(2).says("uid map").says("AppArmor");
    }
    assert!(world.model.requests().is_empty());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);

    fs::remove_file(fake).unwrap();
    let said = world.rolegate(&["run"]).exits(0).stdout;
    assert!(!said.contains("missing") && !said.contains("aside"), "{said}");
    for task in tasks {
        world.expect(&task, "ready");
    }
}

#[test]
fn a_merge_names_an_identity_that_git_has_lost() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    fs::write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    for strategy in ["--squash", "--merge"] {
        world.rolegate(&["merge", &task, strategy]).exits(1).says("git does not know who you are");
    }
}

/// The repository is copied to a small file system of its own, which is then filled up.
#[test]
fn a_full_disk_is_named_and_the_store_still_opens() {
    let world = world();
    world.add("Add a note", &["echo a > a.txt"]);
    let script = r#"
        cp -a . ../small && cd ../small || exit
        cat /dev/zero > .git/filler 2> /dev/null
        "$0" task add Another; echo "status $?"
        rm .git/filler; "$0" status"#;
    let small = world.root.join("small").display().to_string();
    std::fs::create_dir(&small).unwrap();
    let options = [
        "--dev-bind",
        "/",
        "/",
        "--size",
        "2000000",
        "--tmpfs",
        &small,
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_rolegate"),
    ];
    let output = world.command("bwrap").args(options).output().unwrap();
    let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(
        ["space", "status 2", "PM-task-001  queued"].iter().all(|text| said.contains(text))
            && !said.contains("Another"),
        "{said}"
    );
}

#[test]
fn ctrl_c_takes_the_word_back() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['test ! -e slow || sleep 600']")]);
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.commit(&[("slow", "")]);
    let mut merge = world.start(&["merge", &task]);
    until("the retest", || count(&world, "moved") == 1);
    assert_eq!(interrupt(&mut merge), Some(1));
    world.expect(&task, "checking");
    world.rolegate(&["hold", &task]).exits(1).says("is not being merged");
}

#[test]
fn a_supervisor_that_started_idle_still_knows_the_finished_tasks() {
    let world = world();
    let first = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &first]).exits(0);
    let _serve = world.start(&["serve", "--listen", "127.0.0.1:0"]);
    let log = world.root.join("background.log");
    until("the server to listen", || std::fs::read_to_string(&log).unwrap().contains("Listening"));
    world.rolegate(&["cancel", &first]).exits(1).says("merged");
    let second = world.add_with("Add another", &["echo b > b.txt"], &["--after", &first]);
    assert_eq!(second, "PM-task-002");
    until("the second task to be ready", || field(&world, &second, "state") == "ready");
}

#[test]
fn an_idle_run_writes_the_index_only_if_someone_has_changed_it() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
    let (path, whole) = (world.repo.join(".pm/iterations.json"), world.read(".pm/iterations.json"));
    let written = || path.metadata().unwrap().modified().unwrap();
    let before = written();
    world.rolegate(&["run"]).exits(0);
    assert_eq!(written(), before);
    world.write(".pm/iterations.json", "{}");
    world.rolegate(&["run"]).exits(0);
    assert!(whole.contains("Add a note") && world.read(".pm/iterations.json") == whole);
}
