//! Seeing the work from the chat: a task's row, `/watch`, `/try` and `/shell`.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use serde_json::json;
use support::{Reply, Role, World, until};

use crate::tty::{CTRL_C, ESC, Tty};
use crate::{await_state, world};

#[test]
fn the_work_can_be_watched_asked_about_and_corrected_midway() {
    let world = world();
    let task = world.add("Work slowly", &["touch rest.txt; seq 500"]);
    let slow = "echo marker-$((6*7)); while sleep 0.2; do echo tick-$((++n)); done";
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": slow}))]);
    let chat = Tty::chat(&world, 100);
    assert!(!chat.shows("└ running: echo marker-").contains("marker-42"));
    world.model.queue(Role::Pm, [Reply::call("status", json!({"task": 1}))]);
    chat.enter("What is it doing?");
    chat.shows("Understood.");
    assert!(world.model.was_shown(Role::Pm, "running: echo marker-"));

    chat.enter("/watch 1");
    chat.shows("│ tick-");
    chat.shows("Esc to stop watching");
    chat.press(ESC);
    chat.shows("/ for commands");
    chat.enter("/watch 1");
    chat.shows("Esc to stop watching");
    chat.enter("/revise 1 Stop counting");
    chat.shows("running: touch rest.txt");
    assert!(!chat.shows(" lines before these]").contains("│ 250\n"));
    let screen = chat.until("the end", |screen| screen.contains("is ready:") && screen.contains("/ for commands"));
    assert_eq!(screen.matches("reviewed by model-b").count(), 1, "{screen}");
    await_state(&world, &task, "ready");
}

fn page(port: u16) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(b"GET /page HTTP/1.0\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap().rsplit('\n').next().unwrap().into()
}

fn with_start(start: &str) -> (World, String) {
    let world = world();
    world.commit(&[(".pm/config.toml", &format!("start = {}", json!(start)))]);
    let task = world.ready("Add a page", &["printf theirs > page"]);
    (world, task)
}

#[test]
fn a_change_is_tried_beside_the_chat_with_an_edit_by_hand_until_it_merges() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (world, task) = with_start(&format!("exec python3 -m http.server {port} --bind 127.0.0.1"));
    let (chat, row) = (Tty::chat(&world, 100), format!("▶ Trying {task}  http://localhost:{port}"));
    chat.shows("/try 1");
    chat.enter("/try 1");
    chat.shows(&row);
    assert_eq!(page(port), "theirs");
    assert_eq!(chat.shows("GET /page").matches("GET /page").count(), 1);
    chat.press(CTRL_C);
    chat.until("it to stop", |screen| screen.contains("Stopped trying") && !screen.contains('▶'));
    until("the port to close", || TcpStream::connect(("127.0.0.1", port)).is_err());

    chat.enter("/try 1");
    chat.shows(&row);
    std::fs::write(format!("{}/page", world.task(&task)["worktree"].as_str().unwrap()), "mine").unwrap();
    chat.enter("/try 1");
    chat.until("the edit", |screen| screen.contains("not yet checked or reviewed: page") && screen.contains(&row));
    assert_eq!(page(port), "mine");
    chat.enter("/run");
    chat.shows("edits to page");
    chat.enter("merge");
    chat.until("it to stop", |screen| screen.contains("merged as") && !screen.contains('▶'));
    until("the port to close", || TcpStream::connect(("127.0.0.1", port)).is_err());
    chat.enter("/try 1");
    chat.shows("is already merged");
}

#[test]
fn a_start_that_fails_shows_its_output_and_the_chat_goes_on() {
    let (world, _) = with_start("echo no-such-$((6*7)); exit 3");
    let chat = Tty::chat(&world, 100);
    chat.enter("/try 1");
    let screen = chat.until("the failure", |screen| screen.contains("Not done") && !screen.contains('▶'));
    assert!(screen.contains("│ no-such-42") && screen.contains("status 3"), "{screen}");
    chat.enter("/try");
    chat.until("the base's", |screen| screen.contains("Trying the base at") && screen.matches("status 3").count() == 2);
    chat.enter("/status");
    chat.shows("iter-001");
}
