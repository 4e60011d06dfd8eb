//! The chat as people use it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::json;
use support::{Reply, Role, until};

use crate::tty::{CTRL_C, CTRL_D, Tty, UP};
use crate::{await_state, events_of_kind, hold_developers, messages, world};

#[test]
fn a_request_becomes_a_merge_while_the_user_types() {
    let world = world();
    let plan = json!({"title": "Tax", "tasks": [{"title": "Add tax", "body": "Tax is a fifth."}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan), Reply::text("**On it.**")]);
    world.model.develop("Tax is a fifth.", &["echo 'RATE = 0.2' > tax.py"]);
    let let_go = hold_developers(&world);
    let mut chat = Tty::chat(&world, 100);

    chat.enter("Charge tax");
    chat.shows("  │ On it.");
    chat.until("the task's row", |screen| {
        screen.lines().any(|row| row.contains("PM-task-001  developing") && row.ends_with("tokens  Add tax"))
    });
    chat.enter("How is it going?");
    chat.shows("  │ Understood.");
    chat.press("half a tho");
    chat.shows("> half a tho");
    assert_eq!(chat.bells(), 0);

    let_go();
    chat.until("the card above the input", |screen| {
        screen.contains("tax.py +1 -0") && screen.ends_with("\n> half a tho")
    });
    chat.enter("ught");
    until("the message", || messages(&world) == ["Charge tax", "How is it going?", "half a thought"]);
    chat.enter("merge");
    let screen = chat.shows("PM-task-001  merged as");
    assert_eq!((screen.matches("is ready: Add tax").count(), screen.matches("half a tho").count()), (1, 1), "{screen}");
    assert!(screen.contains("read it first with /diff 1"), "{screen}");
    assert_eq!((world.read("tax.py").as_str(), chat.bells()), ("RATE = 0.2\n", 1));

    chat.press(CTRL_D);
    chat.exits(0);
    until("the terminal to be restored", || chat.is_restored());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_reply_is_shown_as_it_arrives_and_then_once() {
    let (world, listener, (go_on, held)) = (world(), TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let settings = fs::read_to_string(world.config_file()).unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    fs::write(world.config_file(), settings.replace(&world.model.url(), &url)).unwrap();
    std::thread::spawn(move || {
        let (mut line, _) = listener.accept().unwrap();
        let piece =
            |text, end| json!({"model": "model-pm", "choices": [{"delta": {"content": text}, "finish_reason": end}]});
        assert!(line.read(&mut [0; 16]).unwrap() > 0);
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
        write!(line, "{head}data: {}\n\n", piece("Two ways:\n\n- by **the", None)).unwrap();
        held.recv().unwrap();
        write!(line, "data: {}\n\ndata: [DONE]\n\n", piece(" item**\n- by order", Some("stop"))).unwrap();
        line.shutdown(std::net::Shutdown::Write).unwrap();
        let _ = line.read_to_end(&mut Vec::new());
    });
    let chat = Tty::chat(&world, 80);
    chat.enter("How?");
    chat.until("the first half", |screen| screen.contains("PM is writing") && screen.contains("  │ • by **the"));
    go_on.send(()).unwrap();
    let screen = chat.shows("\nPM\n  │ Two ways:\n  │\n  │ • by the item\n  │ • by order\n\n>");
    assert_eq!(screen.matches("Two ways").count(), 1, "{screen}");
}

#[test]
fn a_short_paste_is_one_message_and_the_history_keeps_it() {
    let world = world();
    let pasted = format!("Look:\nmerge\n{}the end", "a line of a log\n".repeat(10));
    let mut chat = Tty::chat(&world, 80);
    chat.paste(&pasted);
    chat.shows("the end");
    chat.enter("");
    chat.shows("Understood.");
    chat.enter("/quit");
    chat.exits(0);

    let chat = Tty::chat(&world, 80);
    chat.press(UP);
    chat.shows("> /quit");
    chat.press(UP);
    chat.shows("> Look:");
    chat.enter("");
    until("the second message", || messages(&world).len() == 2);
    assert_eq!(messages(&world), [pasted.clone(), pasted]);
}

#[test]
fn it_opens_with_what_waits_and_slash_commands_act_on_it() {
    let world = world();
    let task = world.add("Add a price", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which currency?"}))]);
    world.rolegate(&["run"]).exits(0);
    let chat = Tty::chat(&world, 100);
    chat.shows("  │ The developer asks: Which currency?\n  Reply with /answer 1 TEXT.");

    chat.press("/re\t");
    chat.until("the menu", |screen| screen.lines().any(|row| row.starts_with("/revise") && row.contains("/retry")));
    chat.press(CTRL_C);
    chat.until("the menu to close", |screen| screen.ends_with("Ctrl-D to leave"));
    chat.press("/an");
    chat.shows("Answer a developer's question");
    chat.press("\t");
    chat.shows("> /answer");
    chat.press("\t");
    chat.shows("> /answer 1");
    chat.enter("--not euros, and don't \"round\"");
    chat.shows("is ready");
    assert!(world.model.was_shown(Role::Developer, "--not euros, and don't \"round\""));

    for (line, answer) in [
        ("/diff", "Usage: /diff"),
        ("/mrege", "no command /mrege"),
        ("/hold 1", "not being merged"),
        ("/status", "iter-001"),
        ("/cost", "By model"),
        ("/task add Tax --agent nobody", "no agent"),
    ] {
        chat.enter(line);
        chat.shows(answer);
    }
    chat.enter("/usr/bin/make fails");
    chat.shows("Understood.");
    chat.enter("/merge 1 --rebase");
    await_state(&world, &task, "merged");
    assert_eq!(events_of_kind(&world, "consented")[0]["consent"]["strategy"], "rebase");
    assert_eq!(messages(&world), ["/usr/bin/make fails"]);
}

#[test]
fn leaving_with_work_under_way_offers_to_detach() {
    let world = world();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let let_go = hold_developers(&world);
    let asks = |chat: &Tty| chat.until("the question", |screen| screen.ends_with("to stay.\n>"));

    let mut chat = Tty::chat(&world, 120);
    chat.shows("developing");
    chat.press(CTRL_D);
    asks(&chat);
    chat.press(CTRL_C);
    chat.shows("Ctrl-D to leave");
    chat.press(CTRL_D);
    asks(&chat);
    chat.enter("n");
    chat.exits(0);
    assert!(!chat.shows("nothing is lost").contains("developing"), "the status area was left behind");

    let mut chat = Tty::chat(&world, 120);
    chat.enter("/quit");
    asks(&chat);
    chat.enter("yes");
    chat.shows("goes on in the background");
    chat.exits(0);
    let_go();
    await_state(&world, &task, "ready");
    world.rolegate(&["run"]).exits(0);
    assert_eq!(messages(&world), [""; 0]);
}

#[test]
fn leaving_without_detaching_takes_the_word_back() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['test ! -e slow || sleep 600']")]);
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.commit(&[("slow", "")]);
    let mut chat = Tty::chat(&world, 120);
    chat.shows("is ready");
    chat.enter("merge");
    chat.shows("moved onto a new base");
    chat.press(CTRL_D);
    chat.shows("Work is under way");
    chat.enter("n");
    chat.shows("The word was taken back");
    chat.exits(0);
    world.expect(&task, "checking");
}

#[test]
fn retry_all_leaves_a_question_alone() {
    let world = world();
    let asking = world.add("Ask", &[]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which?"}))]);
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["retry", "all"]).exits(1).says("No task is blocked by a fault");
    // A developer with no script is a provider's fault.
    let failed = [world.add("One", &[]), world.add("Two", &[])];
    world.rolegate(&["run"]).exits(0);
    world.model.develop("The body of", &["echo a > a.txt"]);
    world.rolegate(&["retry", "all"]).exits(0);
    assert!(failed.iter().all(|task| world.task(task)["state"] == "ready"));
    world.expect(&asking, "blocked");
}

#[test]
fn a_kill_leaves_the_terminal_as_it_was() {
    let world = world();
    let mut chat = Tty::chat(&world, 80);
    assert!(!chat.is_restored());
    assert!(world.command("sh").args(["-c", &format!("kill {}", chat.id())]).status().unwrap().success());
    chat.exits(1);
    chat.shows("nothing is lost");
    assert!(chat.is_restored());
}

#[test]
fn schedules_fire_while_the_chat_is_open() {
    let world = world();
    let chat = Tty::chat(&world, 100);
    chat.enter("/schedule add --label Nudge --every 1s --body 'How is the shop?'");
    chat.shows("Understood.");
    assert!(world.model.was_shown(Role::Pm, "How is the shop?"));
}

#[test]
fn no_color_is_heeded() {
    let mut world = world();
    world.ready("Add a note", &["echo a > a.txt"]);
    let colours = ["\x1b[32m", "\x1b[36m", "\x1b[2m", "\x1b[1m"];
    let chat = Tty::chat(&world, 80);
    chat.shows("Say merge 1");
    assert!(colours.iter().all(|colour| chat.has_written(colour)));
    drop(chat);
    world.env.insert("NO_COLOR".into(), "1".into());
    let chat = Tty::chat(&world, 80);
    chat.shows("Say `merge 1`");
    assert!(!colours.iter().any(|colour| chat.has_written(colour)));
}

#[test]
fn the_demo_ends_with_the_merge() {
    let mut demo = Tty::start(&world(), &["demo"], 100, 24);
    demo.shows("Say merge 1");
    demo.enter("merge");
    demo.shows("Reviewer-Model: scripted-reviewer");
    demo.exits(0);
}

#[test]
fn an_endless_piped_line_is_refused() {
    let world = world();
    let mut chat = world.command(env!("CARGO_BIN_EXE_rolegate"));
    let ended = chat.stdin(fs::File::open("/dev/zero").unwrap()).output().unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("over the limit"));
}

#[test]
fn the_memory_a_pause_and_every_repository_are_at_hand() {
    let world = world();
    world.add("Add tax", &["sleep 600"]);
    let mut chat = Tty::chat(&world, 100);
    await_state(&world, "PM-task-001", "developing");
    chat.enter("/pause 1");
    chat.shows("You paused it");
    chat.enter("/memory add Don't use tabs");
    chat.shows("Every role is told from now on");
    chat.enter("/memory");
    chat.shows("1. Don't use tabs");
    chat.enter("/status --everywhere");
    chat.until("the list", |screen| screen.contains(world.repo.to_str().unwrap()) && screen.ends_with("to leave"));
    chat.press(CTRL_D);
    chat.exits(0);
}
