//! Commands end, and so does all that they start.

use std::time::Duration;

use rolegate::sandbox::CommandEnd;

use crate::rig::{Rig, sh};

/// An argument for `sleep` that no other process has.
fn nap() -> String {
    format!("300.{}", rand::random::<u32>())
}

async fn until_sleeping(nap: &str, wanted: bool) {
    let is_it = |entry: std::fs::DirEntry| {
        std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == format!("sleep\0{nap}\0").as_bytes())
    };
    for _ in 0..500 {
        if std::fs::read_dir("/proc").unwrap().flatten().any(is_it) == wanted {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("`sleep {nap}` running: {}", !wanted);
}

#[tokio::test]
async fn both_streams_and_the_status_come_back_and_long_output_is_cut() {
    let rig = Rig::new();
    let workspace = rig.worktree().await;
    let ran = workspace.run("echo out; echo err >&2; cat; exit 3").await.unwrap();
    assert_eq!((ran.end, ran.output.as_str()), (CommandEnd::Exited(3), "out\nerr\n"));
    let long = sh(&workspace, "seq 500000").await;
    assert!(long.starts_with("1\n2\n") && long.ends_with("\n500000") && long.len() < 31_000);
    assert!(long.contains("3358895 bytes cut"));
    assert_eq!(workspace.run("echo \0").await.unwrap().end, CommandEnd::Exited(126));
}

#[tokio::test]
async fn a_background_child_lives_until_the_workspace_is_dropped() {
    let (rig, nap) = (Rig::new(), nap());
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, &format!("setsid sleep {nap} & echo started")).await, "started");
    until_sleeping(&nap, true).await;
    drop(workspace);
    until_sleeping(&nap, false).await;
}

#[tokio::test]
async fn a_stall_ends_every_process_and_the_workspace_goes_on() {
    let (mut rig, nap) = (Rig::new(), nap());
    rig.stall = Duration::from_secs(2);
    let workspace = rig.worktree().await;
    sh(&workspace, &format!("setsid sleep {nap} &")).await;
    until_sleeping(&nap, true).await;
    let ran = workspace.run("touch /sandbox/git/index.lock; echo waiting; sleep 300").await.unwrap();
    assert_eq!(ran.end, CommandEnd::Stalled);
    assert!(ran.output.starts_with("waiting\n") && ran.output.contains("no output for 2 s"));
    until_sleeping(&nap, false).await;
    sh(&workspace, "echo x > new.txt").await;
    assert_eq!(rig.changes(&crate::rig::commit(&workspace).await.unwrap()), "A new.txt");
}

#[tokio::test]
async fn memory_and_processes_have_caps() {
    let mut rig = Rig::new();
    rig.settings = "memory_mb = 40\nprocesses = 20".into();
    let workspace = rig.worktree().await;
    for (command, key) in [
        ("for i in $(seq 30); do sleep 50 & done; wait", "sandbox.processes"),
        ("{ head -c 100000000 /dev/zero; sleep 50; } | tail", "sandbox.memory_mb"),
    ] {
        let ran = workspace.run(command).await.unwrap();
        assert!(ran.end == CommandEnd::Exited(137) && ran.output.contains(key), "{ran:?}");
    }
}

#[test]
fn the_user_can_open_a_shell_in_a_tasks_sandbox() {
    let world = Rig::new().world;
    let task = world.ready("Add a note", &["echo note > note.txt"]);
    let typed = "echo $(cat note.txt) in $PWD with ${MODEL_KEY:-no key}; exit 7";
    world.rolegate_with_input(&["shell", &task], typed).exits(7).says("note in /sandbox/work with no key");
}
