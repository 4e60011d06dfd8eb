//! Every way out ends the process.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;
use support::{Background, Role, World, until};

use crate::tty::{CTRL_BACKSLASH, CTRL_Z, Tty};
use crate::{await_state, hold_developers, world};

const BINARY: &str = env!("CARGO_BIN_EXE_rolegate");

fn send(id: u32, signal: Signal) {
    kill_process(Pid::from_raw(id.try_into().unwrap()).unwrap(), signal).unwrap();
}

#[track_caller]
fn end_of(process: &mut Background) -> ExitStatus {
    until("rolegate to end", || process.0.try_wait().unwrap().is_some());
    process.0.wait().unwrap()
}

/// A ready task whose merge stays in its checks.
fn slow_to_merge(world: &World) -> String {
    world.commit(&[(".pm/config.toml", "checks = ['test ! -e other.txt || sleep 600']\n")]);
    let task = world.ready("Add a note", &["echo x > note.txt"]);
    world.commit(&[("other.txt", "x\n")]);
    task
}

#[track_caller]
fn has_no_word(world: &World, task: &str) {
    let state = world.task(task)["state"].clone();
    assert!(state == "ready" || state == "checking", "{state}");
}

/// A model that never answers, and a change for it to review.
fn stuck_reviewer() -> World {
    let world = world();
    world.write("new.py", "a = 1\n");
    world.model.script(|_| {
        std::thread::sleep(std::time::Duration::from_secs(600));
        None
    });
    world
}

#[test]
fn a_terminal_that_closes_with_no_signal_ends_the_chat_and_takes_the_word_back() {
    let world = world();
    let task = slow_to_merge(&world);
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags).unwrap();
    pty::unlockpt(&master).unwrap();
    let end = || -> OwnedFd { pty::ioctl_tiocgptpeer(&master, flags).unwrap() };
    let mut command = world.command(BINARY);
    let mut chat = Background(command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap());

    let (mut terminal, mut screen) = (File::from(master), String::new());
    let mut read_until = |text: &str, keys: &str| {
        while !screen.contains(text) {
            let mut bytes = [0; 1 << 16];
            let count = terminal.read(&mut bytes).unwrap();
            let news = String::from_utf8_lossy(&bytes[..count]);
            terminal.write_all("\x1b[1;1R".repeat(news.matches("\x1b[6n").count()).as_bytes()).unwrap();
            screen.push_str(&news);
        }
        terminal.write_all(keys.as_bytes()).unwrap();
    };
    read_until("Ctrl-D", "");
    read_until("is ready", "merge 1\r");
    read_until("merging", "");
    drop(terminal);
    assert_eq!(end_of(&mut chat).code(), Some(1));
    has_no_word(&world, &task);
}

#[test]
fn a_hang_up_takes_the_word_back_from_another_supervisor_wherever_the_output_goes() {
    let world = world();
    let task = slow_to_merge(&world);
    let chat = Tty::chat(&world, 80);
    let mut merge = world.start(&["merge", &task]);
    await_state(&world, &task, "merging");
    send(merge.0.id(), Signal::HUP);
    assert_eq!(end_of(&mut merge).code(), Some(1));
    has_no_word(&world, &task);
    drop(chat);
}

#[test]
fn under_nohup_a_hang_up_is_ignored() {
    let world = world();
    let let_go = hold_developers(&world);
    let task = world.add("Add a note", &["echo x > note.txt"]);
    let mut command = world.command("nohup");
    let mut run = Background(command.args([BINARY, "run"]).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap());
    await_state(&world, &task, "developing");
    send(run.0.id(), Signal::HUP);
    let_go();
    assert!(end_of(&mut run).success());
    world.expect(&task, "ready");
}

#[test]
fn a_server_ends_by_the_signal_as_a_service_manager_expects() {
    let world = world();
    let mut serving = world.serve();
    send(serving.process.0.id(), Signal::TERM);
    assert_eq!(end_of(&mut serving.process).signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_review_and_a_scan_end_by_the_signal() {
    for (command, signal) in [("review", Signal::TERM), ("scan", Signal::HUP)] {
        let world = stuck_reviewer();
        let mut review = world.start(&[command]);
        until("the call", || !world.model.requests_of(Role::Reviewer).is_empty());
        send(review.0.id(), signal);
        assert_eq!(end_of(&mut review).signal(), Some(signal.as_raw()));
    }
}

#[test]
fn the_end_of_input_ends_a_server_in_the_middle_of_a_review() {
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let mcp = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "review"}}),
    ];
    let lsp = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}),
        json!({"jsonrpc": "2.0", "method": "initialized", "params": {}}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "workspace/executeCommand", "params": {"command": "rolegate.review"}}),
    ];
    let lsp = lsp.map(|message| format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len()));
    for (command, input, last_words) in
        [("mcp", mcp.map(|message| format!("{message}\n")), "The review was cancelled."), ("lsp", lsp, "capabilities")]
    {
        let world = stuck_reviewer();
        let mut start = world.command(BINARY);
        let mut server = Background(start.arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        server.0.stdin.as_ref().unwrap().write_all(input.concat().as_bytes()).unwrap();
        until("the call", || !world.model.requests_of(Role::Reviewer).is_empty());
        drop(server.0.stdin.take());
        assert!(end_of(&mut server).success());
        assert!(std::io::read_to_string(server.0.stdout.take().unwrap()).unwrap().contains(last_words));
    }
}

#[test]
fn a_command_that_is_stuck_in_a_read_still_ends() {
    let world = world();
    let mut start = world.command(BINARY);
    let mut lsp = Background(start.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}).to_string();
    write!(lsp.0.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{greeting}", greeting.len()).unwrap();
    lsp.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    send(lsp.0.id(), Signal::TERM);
    assert_eq!(end_of(&mut lsp).signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_reader_that_has_gone_causes_no_panic() {
    let world = world();
    world.write("new.py", "a = 1\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut review = world.command(BINARY);
    review.arg("review").env("ROLEGATE_LOG", "trace").stdout(writer.try_clone().unwrap()).stderr(writer);
    assert_eq!(review.status().unwrap().code(), Some(0));
}

#[test]
fn a_kill_ends_the_pager_and_the_shell_and_leaves_the_terminal_usable() {
    let mut world = world();
    world.ready("Add a note", &["echo x > note.txt"]);
    let pager = "cat | sh -c 'trap \"touch ../ended; exit\" TERM; stty raw < /dev/tty; echo paging; sleep 600 & wait'";
    world.env.insert("GIT_PAGER".into(), pager.into());
    for (command, sign) in [("diff", "paging"), ("shell", "bash")] {
        let mut tty = Tty::start(&world, &[command, "1"], 80, 24);
        tty.enter("echo $0");
        tty.shows(sign);
        assert!(!tty.is_restored());
        send(tty.id(), Signal::TERM);
        tty.exits(1);
        until("the terminal to be restored", || tty.is_restored());
    }
    assert!(world.root.join("ended").exists());
}

/// A user's shell, in which a pager waits for a line.
fn paging(world: &mut World) -> Tty {
    let pager = "(trap '' QUIT; echo paging; read -r key < /dev/tty; echo \"pressed $key\")";
    world.env.insert("GIT_PAGER".into(), pager.into());
    let tty = Tty::run(world, "bash", &["--norc", "-b"], 200, 50);
    tty.enter(&format!("'{BINARY}' manual roles"));
    tty.shows("paging");
    tty
}

#[test]
fn ctrl_z_in_the_pager_returns_to_the_users_shell_and_fg_goes_on() {
    let mut world = world();
    let tty = paging(&mut world);
    tty.press(CTRL_BACKSLASH);
    tty.press(CTRL_Z);
    tty.shows("Stopped");
    tty.enter("bg");
    tty.shows("manual roles &");
    tty.enter("fg; echo status $?");
    tty.shows(&format!("$?\n'{BINARY}' manual roles"));
    tty.enter("q");
    tty.shows("pressed q\nstatus 0");
}

#[test]
fn a_kill_ends_a_pager_that_ctrl_z_has_stopped() {
    let mut world = world();
    let tty = paging(&mut world);
    tty.press(CTRL_Z);
    tty.shows("Stopped");
    tty.enter("kill %1");
    tty.shows("Terminated");
}

#[test]
fn json_that_could_not_be_written_is_an_error_and_shows_no_offer() {
    let world = world();
    world.add("Add a note", &["touch a.txt"]);
    let onto_full_disk = |command: &str| {
        let mut rolegate = world.command(env!("CARGO_BIN_EXE_rolegate"));
        rolegate.args(command.split(' ')).stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap()
    };
    onto_full_disk("run");
    assert!(String::from_utf8_lossy(&onto_full_disk("status --json").stderr).contains("No space left"));
    world.rolegate(&["merge", "1"]).exits(1);
    world.rolegate(&["merge", "1"]).exits(0);
}

#[test]
fn a_piped_diff_may_lose_its_reader_and_fails_if_git_is_killed() {
    let mut world = world();
    world.ready("Add a note", &["echo a > a.txt"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut diff = world.command(env!("CARGO_BIN_EXE_rolegate"));
    assert!(diff.args(["diff", "1"]).stdout(writer).status().unwrap().success());

    let git = which::which("git").unwrap();
    world.write("../bin/git", format!("#!/bin/sh\ncase $* in *--binary*) kill -9 $$; esac\nexec {git:?} \"$@\"\n"));
    assert!(world.command("chmod").args(["+x", "../bin/git"]).status().unwrap().success());
    world.env.insert("PATH".into(), format!("{}/bin:{}", world.root.display(), world.env["PATH"]));
    assert_ne!(world.rolegate(&["diff", "1"]).says("diff-tree").status, Some(0));
}
