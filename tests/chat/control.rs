//! Steering the PM and the work from the chat.

use std::fs;
use std::path::Path;
use std::sync::{Mutex, mpsc};

use serde_json::json;
use support::{Reply, Role, until};

use crate::tty::{CTRL_C, CTRL_D, ESC, Tty};
use crate::{await_state, events_of_kind, messages, world};

#[test]
fn esc_closes_the_menu_first_then_interrupts_the_pm_and_keeps_the_line() {
    let (world, (_let_go, held)) = (world(), mpsc::channel::<()>());
    let held = Mutex::new(Some(held));
    world.model.script(move |_| {
        let first = held.lock().unwrap().take();
        first?.recv().ok().map(|()| Reply::text("Too late"))
    });
    let chat = Tty::chat(&world, 100);
    chat.enter("Think hard");
    chat.shows("Esc to interrupt");
    until("the request", || !world.model.requests().is_empty());
    let has_menu = |screen: &str| screen.lines().any(|row| row.starts_with("/revise") && row.contains("/retry"));
    chat.press("/re\t");
    chat.until("the menu", has_menu);
    chat.press(ESC);
    chat.until("the menu to close", |screen| !has_menu(screen));
    chat.press(CTRL_C);
    chat.shows("Esc to interrupt");
    chat.press("half a tho");
    assert!(chat.shows("> half a tho").contains("PM is thinking"));
    assert!(events_of_kind(&world, "reply_interrupted").is_empty());

    chat.press(ESC);
    let screen =
        chat.until("the interruption", |screen| screen.contains("was interrupted") && screen.ends_with("> half a tho"));
    assert!(!screen.contains("is thinking") && screen.matches("half a tho").count() == 1, "{screen}");
    chat.enter("ught");
    chat.shows("Understood.");
    assert_eq!(messages(&world), ["Think hard", "half a thought"]);
}

#[test]
fn a_reopened_chat_shows_the_last_exchange_until_it_is_cleared() {
    let world = world();
    let remark = Reply::text("Let me look.").then(Reply::call("read", json!({"path": "shop.py"})));
    world.model.queue(Role::Pm, [remark, Reply::text("It adds prices up.")]);
    let mut chat = Tty::chat(&world, 100);
    chat.enter("What does the shop do?");
    let screen = chat.until("the reply", |screen| screen.contains("prices up.") && !screen.contains("PM is "));
    assert_eq!(screen.matches("Let me look.").count(), 1, "{screen}");
    chat.press(CTRL_D);
    chat.exits(0);

    let mut chat = Tty::chat(&world, 100);
    chat.shows("│ What does the shop do?\n\nPM\n  │ It adds prices up.");
    chat.enter("/clear");
    chat.shows("new conversation");
    chat.press(CTRL_D);
    chat.exits(0);

    let chat = Tty::chat(&world, 100);
    chat.enter("Hello");
    assert!(!chat.shows("Understood.").contains("prices up"));
    assert!(!world.model.requests_of(Role::Pm).last().unwrap().text().contains("What does the shop do?"));
}

#[test]
fn edits_by_hand_are_run_merged_and_reverted() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    let chat = Tty::chat(&world, 100);
    chat.shows("is ready");
    chat.enter("/shell 1");
    chat.until("the shell", |screen| screen.ends_with('$'));
    chat.enter("echo in-$((1+1)) | tee shell.txt; exit");
    chat.until("the chat again", |screen| screen.contains("in-2") && screen.ends_with("Ctrl-D to leave"));
    fs::write(Path::new(world.task(&task)["worktree"].as_str().unwrap()).join("mine.txt"), "mine\n").unwrap();
    chat.enter("/run");
    chat.shows("mine.txt +1 -0");
    chat.enter("merge");
    chat.shows("PM-task-001  merged as");
    assert_eq!([world.read("mine.txt"), world.read("shell.txt")], ["mine\n", "in-2\n"]);

    chat.enter("/revert 1");
    chat.shows("Say merge 2");
    chat.enter("merge");
    chat.shows("PM-task-002  merged as");
    assert_eq!(world.files("main"), ["README.md", "shop.py"]);
}

#[test]
fn diff_shows_the_unfinished_work_of_a_task_from_a_branch() {
    let mut world = world();
    world.env.insert("GIT_PAGER".into(), "cat".into());
    world.git(&["checkout", "-qb", "wip"]);
    world.commit(&[("half.txt", "marker-half\n")]);
    world.git(&["checkout", "-q", "main"]);
    let bash = |command| Reply::call("bash", json!({"command": command}));
    world.model.queue(Role::Developer, [bash("echo marker-draft > draft.txt"), bash("sleep 600")]);
    let chat = Tty::chat(&world, 100);
    chat.enter("/task add Finish --from wip");
    until("the draft", || world.model.requests_of(Role::Developer).len() == 2);
    chat.enter("/diff 1");
    assert!(chat.shows("+marker-half").contains("+marker-draft"));
}

#[test]
fn a_plan_is_shown_and_waits_for_a_yes() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    let plan = json!({"title": "Tax", "tasks": [{"title": "Add tax", "body": "Tax is a fifth."}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan)]);
    world.model.develop("Tax is a fifth.", &["echo a > a.txt"]);
    let chat = Tty::chat(&world, 100);
    chat.enter("Charge tax");
    assert!(chat.shows("Start PM-task-001?").contains("│ Tax is a fifth."));
    assert!(world.model.requests_of(Role::Developer).is_empty());
    chat.enter("yes");
    await_state(&world, "PM-task-001", "ready");
    assert_eq!(messages(&world), ["Charge tax"]);
}

#[test]
fn help_begins_with_what_a_newcomer_needs() {
    let world = world();
    let chat = Tty::chat(&world, 100);
    chat.enter("/help");
    let screen = chat.shows("Esc interrupts the PM");
    let places =
        ["To begin with", "/merge", "Steer the work", "/revert", "/clear"].map(|text| screen.find(text).unwrap());
    assert!(places.is_sorted(), "{screen}");
}
