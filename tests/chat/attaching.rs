//! Each way to attach a file, and what attaches nothing.

use std::fs;

use serde_json::json;
use support::{Reply, Role, World, until};

use crate::tty::{Tty, UP};
use crate::{await_state, events_of_kind, messages, world};

/// Sends the line, and returns the names of what it attached.
#[track_caller]
fn send(world: &World, chat: &Tty, keys: &str) -> Vec<String> {
    let earlier = messages(world).len();
    chat.enter(keys);
    until("the reply", || events_of_kind(world, "replied").len() > earlier);
    names(&events_of_kind(world, "said")[earlier])
}

fn names(event: &serde_json::Value) -> Vec<String> {
    event["attachments"].as_array().into_iter().flatten().map(|one| one["name"].as_str().unwrap().into()).collect()
}

fn file(world: &World, name: &str) -> String {
    let path = world.home.join(name);
    fs::write(&path, format!("The text of {name}")).unwrap();
    path.display().to_string()
}

#[test]
fn a_typed_path_attaches_only_behind_an_at_sign() {
    let world = world();
    let [plain, ..] = ["a.log", "b c.log", "d e.log"].map(|name| file(&world, name));
    let chat = Tty::chat(&world, 120);
    chat.press("See @~/d\t");
    chat.shows("> See @~/d\\ e.log\n  Enter attaches d e.log");
    assert_eq!(
        send(&world, &chat, "(@shop.py), @\"~/b c.log\" 和@../home/a.log，"),
        ["d-e.log", "shop.py", "b-c.log", "a.log"]
    );
    chat.shows("Attached: d-e.log");

    let sentence = format!("Add @types/node, mail me@shop.py, and read {plain} or @/dev/null or \\@shop.py");
    assert_eq!(send(&world, &chat, &sentence), [""; 0]);
    assert_eq!(messages(&world)[1], sentence.replace('\\', ""));
}

#[test]
fn a_dropped_file_attaches_and_a_path_in_a_pasted_text_does_not() {
    let world = world();
    let (plain, spaced) = (file(&world, "a.log"), file(&world, "b c.log"));
    let chat = Tty::chat(&world, 120);
    for (dropped, expected) in [
        (format!("'{spaced}' "), &["b-c.log"][..]),
        (spaced.clone(), &["b-c.log"]),
        (format!("{} {plain}", spaced.replace(' ', "\\ ")), &["b-c.log", "a.log"]),
        (format!("file://{}\nfile://{plain}\n", spaced.replace(' ', "%20")), &["b-c.log", "a.log"]),
        (format!("{plain}: no such key"), &[]),
        (format!("Please send @{plain} and @shop.py"), &[]),
    ] {
        chat.paste(&dropped);
        assert_eq!(send(&world, &chat, ""), expected, "{dropped}");
    }
    assert_eq!(messages(&world)[5], format!("Please send @{plain} and @shop.py"));
}

#[test]
fn a_long_paste_is_folded_and_no_later_chat_pretends_to_have_it() {
    let (world, log) = (world(), format!("merge\n{}the end @shop.py", "a line of a long log\n".repeat(400)));
    let mut chat = Tty::chat(&world, 120);
    chat.paste(&log);
    assert!(!chat.shows("> [+ 402 pasted lines").contains("long log"));
    assert_eq!(send(&world, &chat, "\x15Never mind"), [""; 0]);

    chat.press("Look: ");
    chat.paste(&log);
    let [name] = send(&world, &chat, "").try_into().unwrap();
    assert_eq!(messages(&world)[1], format!("Look: {name}"));
    let digest = events_of_kind(&world, "said")[1]["attachments"][0]["digest"].as_str().unwrap().to_owned();
    assert_eq!(world.read(&format!(".git/rolegate/attachments/{digest}")), log);
    chat.enter("/quit");
    chat.exits(0);

    let chat = Tty::chat(&world, 120);
    chat.press(&format!("{UP}{UP}"));
    assert!(!chat.shows("> Look: [+ 402").contains("Enter attaches"));
    chat.enter("");
    chat.shows("is from an earlier chat");
    assert_eq!(messages(&world).len(), 2);
}

#[test]
fn a_refused_attachment_leaves_the_line_and_its_paste() {
    let world = world();
    world.write("empty.log", "");
    let chat = Tty::chat(&world, 120);
    chat.paste(&"line\n".repeat(50));
    chat.enter(" and @empty.log");
    chat.until("the line to be back", |screen| {
        screen
            .split_once("empty.log is empty")
            .is_some_and(|(_, below)| below.contains("and @empty.log\n  Enter attaches"))
    });
    world.write("empty.log", "filled");
    assert_eq!(send(&world, &chat, "").len(), 2);
}

#[test]
fn an_answer_and_a_revision_attach_and_other_commands_get_the_text() {
    let world = world();
    let task = world.add("Add a price", &["date +%N > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which?"}))]);
    world.rolegate(&["run"]).exits(0);
    let chat = Tty::chat(&world, 120);
    chat.shows("Which?");
    chat.enter("/answer 1 As in @shop.py");
    chat.shows("attached: shop.py");
    await_state(&world, &task, "ready");
    chat.press("/revise 1 Like ");
    chat.paste(&file(&world, "b c.log"));
    chat.enter("");
    chat.shows("attached: b-c.log");
    chat.press("/task add Other --attach ");
    chat.paste(&file(&world, "d e.log"));
    chat.enter("");
    chat.shows("PM-task-002  attached: d-e.log");
}

#[test]
fn piped_input_attaches_nothing() {
    let world = world();
    world.rolegate_with_input(&[], "Send @shop.py\n").exits(0);
    assert_eq!(names(&events_of_kind(&world, "said")[0]), [""; 0]);
}
