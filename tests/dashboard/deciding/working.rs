//! The working day on a task's page.

use std::fs;
use std::net::TcpStream;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use support::{Reply, Role, until};

use super::{TASK, open};
use crate::browser::Browser;
use crate::{events_of, until_state, world};

const SERVER: &str = "start = 'echo serving-$((1+1)); exec python3 -m http.server 0 --bind 127.0.0.1'\n";

#[tokio::test]
async fn a_page_that_opens_late_shows_the_activity_and_pauses_the_task() {
    let world = world();
    world.add("Add a file", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "sleep 1000"}))]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#activity", "running: sleep 1000").await;
    browser.client.refresh().await.unwrap();
    browser.sees("#activity", "running: sleep 1000").await;
    browser.click("button", "Pause").await;
    browser.sees("#decision", "You paused it").await;
    browser.click("button", "Resume").await;
    browser.sees("#decision", "Ready to merge").await;
}

#[tokio::test]
async fn a_task_that_waits_for_a_quota_can_be_retried() {
    let world = world();
    world.add("Add a file", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::fault(429, "Slow down").header("retry-after", "3000")]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#decision", "aused until").await;
    browser.click("button", "Retry").await;
    browser.sees("#decision", "Ready to merge").await;
}

#[tokio::test]
async fn an_edit_by_hand_is_taken_in_and_the_merge_reverted() {
    let world = world();
    let task = world.ready("Add a file", &["echo a > a.txt"]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    fs::write(Path::new(world.task(&task)["worktree"].as_str().unwrap()).join("a.txt"), "mine\n").unwrap();
    browser.run("dispatchEvent(new Event('focus'))").await;
    browser.sees("#edits", "PM-task-001 was edited by hand, in a.txt").await;
    browser.click("button", "Take it in").await;
    browser.sees("#moved", "The commit changed").await;
    browser.click("button", "Merge").await;
    until_state(&world, TASK, "merged");
    assert_eq!(world.read("a.txt"), "mine\n");

    browser.click("button", "Revert").await;
    browser.client.accept_alert().await.unwrap();
    browser.sees("h1", "Revert \"Add a file\" PM-task-002").await;
    assert_eq!(events_of(&world, "created").len(), 2);
}

/// Returns the port of the page.
async fn start_trial(browser: &Browser, button: &str) -> u16 {
    browser.click("button", button).await;
    let link = browser.sees("#trial a[target=_blank][rel='noopener noreferrer']", "http://localhost:").await;
    link.attr("href").await.unwrap().unwrap().rsplit_once(':').unwrap().1.parse().unwrap()
}

fn until_closed(port: u16) {
    until("the port to close", || TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[tokio::test]
async fn a_trial_shows_its_failure_or_its_page_and_ends_with_its_task_or_the_server() {
    let world = world();
    world.commit(&[(".pm/config.toml", "start = 'echo no-$((1+1)); exit 3'\n")]);
    world.ready("Add a page", &["echo by-developer > page"]);
    world.ready("Add another", &["echo b > other"]);
    let (serving, browser) = open(&world, "tasks/1").await;
    browser.click("button", "Try").await;
    browser.sees("#trial .notice.bad", "exit 3").await;
    browser.sees("#trial .output", "no-2").await;

    world.write(".pm/config.toml", SERVER);
    let port = start_trial(&browser, "Start again").await;
    browser.sees("#trial .output", "serving-2").await;
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let page = http.get(format!("http://127.0.0.1:{port}/page")).send().await.unwrap();
    assert_eq!(page.text().await.unwrap(), "by-developer\n");
    browser.click("button", "Stop").await;
    until_closed(port);

    let port = start_trial(&browser, "Try").await;
    world.rolegate(&["cancel", TASK]).exits(0);
    until_closed(port);

    browser.visit("tasks/2").await;
    let port = start_trial(&browser, "Try").await;
    kill_process(Pid::from_child(&serving.process.0), Signal::TERM).unwrap();
    until_closed(port);
}
