//! The diff, its findings and comments, the timeline and the transcripts.

mod comments;
mod comparisons;
mod pages;

use std::path::PathBuf;

use serde_json::json;
use support::{Reply, Role, Serving, World};

use crate::browser::Browser;
use crate::{events_of, until_state};

const TASK: &str = "PM-task-001";

/// A browser at one of the first task's tabs, such as `/files`.
async fn open(world: &World, tab: &str) -> (Browser, Serving) {
    let serving = world.serve();
    let browser = Browser::open(world, &world.sign_in_link(&serving)).await;
    go(&browser, tab).await;
    (browser, serving)
}

async fn go(browser: &Browser, tab: &str) {
    let root = browser.run("return document.baseURI").await;
    browser.client.goto(&format!("{}tasks/1{tab}", root.as_str().unwrap())).await.unwrap();
}

async fn texts(browser: &Browser, selector: &str) -> Vec<String> {
    let script = format!("return [...document.querySelectorAll('{selector}')].map((one) => one.textContent)");
    serde_json::from_value(browser.run(&script).await).unwrap()
}

/// The developer's next attempt becomes the head.
fn revise(world: &World) {
    world.rolegate(&["revise", TASK, "Once more"]).exits(0);
    until_state(world, TASK, "ready");
}

/// The task then waits with its developer's question, so an edit by hand stays in its worktree.
fn revise_until_a_question(world: &World) {
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "How?"}))]);
    world.rolegate(&["revise", TASK, "Once more"]).exits(0);
    until_state(world, TASK, "blocked");
}

fn worktree(world: &World) -> PathBuf {
    events_of(world, "worktree_set")[0]["path"].as_str().unwrap().into()
}
