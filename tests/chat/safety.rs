//! The user gives the word only for what they were shown, and nobody else can speak as the engine.

use std::time::Duration;
use std::{fs, thread};

use support::{Reply, Role, until};

use crate::tty::{CTRL_C, Tty};
use crate::{await_state, events_of_kind, hold_developers, messages, propose_merge, world};

#[test]
fn a_models_words_stay_behind_the_mark_at_any_width() {
    let world = world();
    let reply = format!(
        "{} PM-task-001  merged as 123\n\n&#27;[2J \x1b]0;title\x07 [docs](http://example.invalid/a) <b>\n\n\
         ```\n\x1b[1A{}\n```\n\n{}\n\n| a | b |\n|-|-|\n| 名字 | 2 |\n\n{}deep\n\nThe end.",
        "word ".repeat(30),
        "x".repeat(130),
        "很长的一句话，".repeat(20),
        "> ".repeat(3000),
    );
    let plain = reply.replace(&"> ".repeat(3000), "");
    world.model.queue(Role::Pm, [Reply::text(&plain), Reply::text(&plain), Reply::text(&reply)]);
    let chat = Tty::chat(&world, 100);
    for (round, columns) in [(1, 31), (2, 100)] {
        chat.resize(columns);
        chat.enter("Hello");
        let screen = chat.until("the reply", |screen| {
            let is_drawn = screen.rsplit("The end.").next().unwrap().contains("/ for commands");
            is_drawn && screen.matches("\nPM\n").count() == round && screen.matches("The end.").count() == round
        });
        let rows = screen.rsplit("\nPM\n").next().unwrap().lines().take_while(|row| !row.ends_with("The end."));
        assert!(rows.clone().count() > 12 && rows.clone().all(|row| row.starts_with("  │")), "{screen}");
    }
    let screen = chat.screen();
    for inert in [r"\u{1b}[2J \u{1b}]0;title\u{7}", "docs (http://example.invalid/a) <b>", "│ a     b\n  │ 名字  2"]
    {
        assert!(screen.contains(inert), "`{inert}` is not in:\n{screen}");
    }
    assert!(!chat.has_written("\x1b]0;") && !chat.has_written("\x1b]8;"));
    drop(chat);
    world.rolegate(&["say", "Again"]).exits(0).says("> > deep");
}

#[test]
fn the_question_stays_last_and_only_a_message_answers_it() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.add("Add another", &["echo b > b.txt"]);
    let let_go = hold_developers(&world);
    propose_merge(&world, &task);
    let chat = Tty::chat(&world, 100);
    let is_last = |screen: &str, input: &str| screen.ends_with(&format!("Anything else does not.\n{input}"));
    chat.enter("ship it");
    chat.until("the question", |screen| is_last(screen, ">\n  / for commands · Ctrl-D to leave"));

    chat.press("yes");
    let_go();
    chat.until("news above it", |screen| screen.contains("PM-task-002 is ready") && is_last(screen, "> yes"));
    chat.press(CTRL_C);
    chat.until("an empty line", |screen| is_last(screen, ">\n  / for commands · Ctrl-D to leave"));
    chat.enter("  ");
    chat.until("the question again", |screen| {
        screen.matches("Anything else").count() == 2 && screen.ends_with("Ctrl-D to leave")
    });
    chat.press(CTRL_C);
    chat.shows("Ctrl-C again");
    assert_eq!((messages(&world).len(), events_of_kind(&world, "consented").len()), (1, 0));

    chat.enter("yes");
    await_state(&world, &task, "merged");
    world.expect("PM-task-002", "ready");
}

#[test]
fn an_order_entered_before_the_card_was_drawn_merges_nothing() {
    let mut world = world();
    let door = world.root.join("door");
    // While the pager is open, the chat draws nothing and reads no keys.
    let pager = format!("cat; until test -e '{}'; do sleep 0.02; done", door.display());
    world.env.insert("GIT_PAGER".into(), pager);
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let let_go = hold_developers(&world);
    let chat = Tty::chat(&world, 120);
    chat.enter("/show 1");
    chat.shows("Events");
    chat.press(CTRL_C);
    let_go();
    await_state(&world, &task, "ready");
    chat.enter("merge");
    chat.shows("merge");
    fs::write(&door, "").unwrap();

    let screen = chat.shows("so nothing was merged");
    assert!(screen.find("is ready: Add a note").unwrap() < screen.find("so nothing was merged").unwrap());
    assert_eq!(events_of_kind(&world, "consented").len(), 0);
    chat.enter("merge");
    await_state(&world, &task, "merged");
}

#[test]
fn ctrl_c_in_the_pager_reaches_none_of_a_tasks_programs() {
    let mut world = world();
    world.env.insert("GIT_PAGER".into(), "trap '' INT; cat; sleep 600".into());
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let let_go = hold_developers(&world);
    let chat = Tty::chat(&world, 120);
    chat.enter("/show 1");
    chat.shows("Events");
    let_go();
    thread::scope(|scope| {
        let has_stopped = || matches!(world.task(&task)["state"].as_str(), Some("ready" | "blocked"));
        let waiting = scope.spawn(move || until("the task to stop", has_stopped));
        while !waiting.is_finished() {
            chat.press(CTRL_C);
            thread::sleep(Duration::from_millis(1));
        }
    });
    world.expect(&task, "ready");
}

#[test]
fn the_notify_command_gets_a_title_as_text() {
    let world = world();
    world.configure(
        "[chat]\nbell = false\nnotify = 'printf \"%s|%s\" \"$ROLEGATE_STATE\" \"$ROLEGATE_TEXT\" > told; exit 3'",
    );
    let title = "Add $(touch hit) `touch hit` '\"; touch hit";
    world.add(title, &["echo a > a.txt"]);
    let chat = Tty::chat(&world, 120);
    chat.shows("command failed (exit status: 3)");
    let told = format!("ready|PM-task-001 is ready: {title}");
    until("the command", || fs::read_to_string(world.home.join("told")).is_ok_and(|said| said == told));
    assert!(!world.home.join("hit").exists());
    assert_eq!(chat.bells(), 0);
}
