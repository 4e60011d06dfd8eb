//! `kill -9` for rolegate alone, whose git runs on. `tests/stops` kills them together, at every write.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::World;

use crate::{assert_tidy, count, world};

/// Puts a git on PATH that kills its parent at the `nth` command that writes, and then takes its time.
fn plant_crash(world: &mut World, nth: usize) {
    let (real, folder) = (which::which("git").unwrap(), world.root.join("crash"));
    let (real, calls) = (real.display(), folder.join("calls"));
    let script = format!(
        r#"#!/bin/sh
        case " $* " in *" update-ref "* | *" commit-tree "*) ;; *) exec {real} "$@" ;; esac
        test -w {0} && echo "$*" >> {0} && test "$(wc -l < {0})" = {nth} || exec {real} "$@"
        kill -9 $PPID; sleep 0.5; {real} "$@" > /dev/null 2>&1"#,
        calls.display()
    );
    fs::create_dir(&folder).unwrap();
    fs::write(&calls, "").unwrap();
    fs::write(folder.join("git"), script).unwrap();
    fs::set_permissions(folder.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    world.env.insert("PATH".into(), format!("{}:{}", folder.display(), world.env["PATH"]));
}

/// Runs the command, and then `run` if it was killed. Returns whether it was.
fn survive(world: &World, arguments: &[&str]) -> bool {
    let outcome = world.rolegate(arguments);
    let was_killed = outcome.status.is_none();
    if was_killed { world.rolegate(&["run"]) } else { outcome }.exits(0);
    was_killed
}

#[test]
fn a_git_that_outlives_its_supervisor_is_waited_for() {
    for nth in 1.. {
        let mut world = world();
        let task = world.add("Add a note", &["echo a > a.txt"]);
        plant_crash(&mut world, nth);
        let mut was_killed = survive(&world, &["run"]);
        world.write("b.txt", "the base moves\n");
        world.git(&["add", "b.txt"]);
        world.git(&["commit", "-q", "-m", "Move the base"]);
        let before = world.tip("main");
        was_killed |= survive(&world, &["merge", &task]);

        assert_eq!(world.expect(&task, "merged")["merge_commit"], world.tip("main"), "write {nth}");
        assert_eq!(world.tip("main^"), before, "write {nth}");
        assert_eq!(world.files("main"), ["README.md", "a.txt", "b.txt", "shop.py"]);
        assert_eq!(
            ["reviewed", "consented", "merged", "tidied"].map(|kind| count(&world, kind)),
            [1; 4],
            "write {nth}"
        );
        assert_tidy(&world);
        if !was_killed {
            return assert!(nth > 6, "only {nth} writes were seen");
        }
    }
}

/// A ready task whose merge was killed while its head was being moved onto the base.
fn killed_while_moving() -> (World, String) {
    let mut world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.commit(&[("b.txt", "the base moves\n")]);
    plant_crash(&mut world, 1);
    assert_eq!(world.rolegate(&["merge", &task]).status, None);
    assert_eq!((count(&world, "base_moved"), count(&world, "moved")), (1, 0));
    (world, task)
}

#[test]
fn a_merge_that_goes_on_after_a_crash_does_not_move_the_task_to_another_base() {
    let (world, task) = killed_while_moving();
    world.git(&["branch", "release"]);
    world.write(".pm/config.toml", "base = 'release'\n");
    world.rolegate(&["run"]).says("was made for main");
    world.expect(&task, "ready");
    assert_eq!(count(&world, "moved"), 0);
}

#[test]
fn a_merge_that_goes_on_after_a_crash_first_finds_a_merge_by_hand() {
    let (world, task) = killed_while_moving();
    world.git(&["merge", "-q", "--no-edit", "pm/task-001-add-a-note"]);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(world.expect(&task, "merged")["merge_commit"], world.tip("main"));
    assert_eq!((count(&world, "moved"), count(&world, "merge_refused")), (0, 0));
    assert_eq!(world.git(&["for-each-ref", "refs/rolegate"]), "");
}
