//! Commands end, and so does all that they start.

use std::time::Duration;

use rolegate::files::FileTool;
use rolegate::sandbox::{CommandEnd, ShellCommand};

use crate::place::{Place, in_both_places};
use crate::rig::{Rig, sh};

in_both_places!(
    both_streams_and_the_status_come_back_and_long_output_is_cut,
    a_background_child_lives_until_the_workspace_is_dropped,
    a_silent_command_is_ended_with_its_children_and_nothing_else,
    a_silent_command_that_is_busy_runs_until_its_timeout,
    a_command_runs_in_its_folder_or_not_at_all,
    colour_codes_and_links_are_stripped_and_an_open_sequence_hides_nothing,
    a_file_tool_answers_while_a_command_runs,
    memory_and_processes_have_caps,
);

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

async fn both_streams_and_the_status_come_back_and_long_output_is_cut(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    let ran = workspace.run(&"echo out; echo err >&2; cat; exit 3".into()).await.unwrap();
    assert_eq!((ran.end, ran.output.as_str()), (CommandEnd::Exited(3), "out\nerr\n"));
    let long = sh(&workspace, "seq 500000").await;
    assert!(long.starts_with("1\n2\n") && long.ends_with("\n500000") && long.len() < 31_000);
    assert!(long.contains("3358895 bytes cut"));
    assert_eq!(workspace.run(&"echo \0".into()).await.unwrap().end, CommandEnd::Exited(126));
}

async fn a_background_child_lives_until_the_workspace_is_dropped(place: Place) {
    let (rig, nap) = (Rig::at(place), nap());
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, &format!("setsid sleep {nap} & echo started")).await, "started");
    until_sleeping(&nap, true).await;
    drop(workspace);
    until_sleeping(&nap, false).await;
}

async fn a_silent_command_is_ended_with_its_children_and_nothing_else(place: Place) {
    let (mut rig, earlier, child) = (Rig::at(place), nap(), nap());
    rig.stall = Duration::from_secs(2);
    let workspace = rig.worktree().await;
    sh(&workspace, &format!("sleep {earlier} &")).await;
    let hang = format!("touch /sandbox/git/index.lock; echo waiting; setsid sleep {child} & sleep 300");
    let ran = workspace.run(&hang.as_str().into()).await.unwrap();
    assert_eq!(ran.end, CommandEnd::Stalled);
    assert_eq!(ran.output, "waiting\n\n[The command was ended: it was silent and idle for 2s, the limit `stall`.]");
    until_sleeping(&child, false).await;
    until_sleeping(&earlier, true).await;
    sh(&workspace, "echo x > new.txt").await;
    assert_eq!(rig.changes(&crate::rig::commit(&workspace).await.unwrap()), "A new.txt");
}

async fn a_silent_command_that_is_busy_runs_until_its_timeout(place: Place) {
    let mut rig = Rig::at(place);
    rig.stall = Duration::from_secs(3);
    let spin = ShellCommand { timeout: Duration::from_secs(5), .."echo started; while :; do :; done".into() };
    let ran = rig.worktree().await.run(&spin).await.unwrap();
    assert_eq!(ran.end, CommandEnd::TimedOut);
    assert_eq!(ran.output, "started\n\n[The command was ended: it ran for its limit of 5s.]");
}

async fn a_command_runs_in_its_folder_or_not_at_all(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    sh(&workspace, "mkdir web").await;
    for (folder, output) in [
        ("web", "/sandbox/work/web\n"),
        ("/sandbox/work/web/", "/sandbox/work/web\n"),
        ("wbe", "There is no folder /sandbox/work/wbe, so nothing was run."),
    ] {
        let command = ShellCommand { folder: Some(folder.into()), .."pwd".into() };
        assert_eq!(workspace.run(&command).await.unwrap().output, output);
    }
}

async fn colour_codes_and_links_are_stripped_and_an_open_sequence_hides_nothing(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    let coloured = r"printf '\e[1;31mFAIL\e[0m \e[38;2;1;2;3ma\e[K \e]8;;file:///a\e\\b\e]8;;\e\\'";
    assert_eq!(sh(&workspace, coloured).await, "FAIL a b");
    assert_eq!(sh(&workspace, "tput setaf 1 && echo red && tput sgr0").await, "red");
    assert!(sh(&workspace, r"printf '\e]0;open\nthe cause'").await.ends_with("the cause"));
}

async fn a_file_tool_answers_while_a_command_runs(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    let write = FileTool::Write(serde_json::from_str(r#"{"path": "go", "content": "on"}"#).unwrap());
    let waiting = sh(&workspace, "until test -e go; do sleep 0.02; done; cat go");
    assert_eq!(tokio::join!(waiting, workspace.file_tool(write)).0, "on");
}

async fn memory_and_processes_have_caps(place: Place) {
    let mut rig = Rig::at(place);
    rig.settings = "memory_mb = 40\nprocesses = 20".into();
    let workspace = rig.worktree().await;
    for (command, key) in [
        ("for i in $(seq 30); do sleep 50 & done; wait", "sandbox.processes"),
        ("{ head -c 100000000 /dev/zero; sleep 50; } | tail", "sandbox.memory_mb"),
    ] {
        let ran = workspace.run(&command.into()).await.unwrap();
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
