//! An open page shows the true state, or why it can't, and an update disturbs nothing.

use std::fs;

use serde_json::json;
use support::{Reply, Role};

use super::{TASK, hold_developer, open};
use crate::world;

#[tokio::test]
async fn the_page_follows_a_check_that_fails_in_the_merge_and_then_a_revision() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['! (test -e a.txt && test -e b.txt)']\n")]);
    world.ready("Add a file", &["echo a > a.txt", "rm -f a.txt; echo c > c.txt", "echo d > d.txt"]);
    world.commit(&[("b.txt", "b\n")]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.click("button", "Merge").await;
    browser.sees("#refused", "test -e a.txt").await;
    browser.sees("#facts", "c.txt").await;
    browser.sees("#decision", "Ready to merge").await;
    browser.type_in("#revision", "Add one more").await;
    browser.click("button", "Revise").await;
    browser.sees("#facts", "d.txt").await;
    browser.sees("#decision", "Ready to merge").await;
    assert_eq!((browser.count("#refused").await, browser.value_of("#revision").await), (0, String::new()));
}

#[tokio::test]
async fn scroll_selection_and_a_click_outlast_an_update() {
    let world = world();
    world.add("Add a file", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "seq -f 'line-%g' 200"}))]);
    let go_on = hold_developer(&world);
    go_on.send(()).unwrap();
    let (_serving, browser) = open(&world, "tasks/1/transcripts").await;
    browser.sees("body:has(.output)", "seq -f").await;
    support::until("the output", || world.model.was_shown(Role::Developer, "line-200"));
    browser.client.refresh().await.unwrap();
    let script =
        "window.box = [...document.querySelectorAll('.output')].find((one) => one.textContent.includes('line-200'));
        for (let at = box; at; at = at.parentElement) if (at.localName === 'details') at.open = true;
        box.scrollTop = 300;
        getSelection().setBaseAndExtent(box.firstChild, 0, box.firstChild, 6);
        return [box.checkVisibility(), box.scrollTop, String(getSelection())]";
    let before = browser.run(script).await;
    assert_eq!((&before[0], &before[1], before[2].as_str().unwrap().len()), (&json!(true), &json!(300), 6));
    let tab = browser.sees(".tabs a", "Timeline").await;
    drop(go_on);
    browser.sees("#task .status", "ready").await;
    assert_eq!(browser.run("return [box.checkVisibility(), box.scrollTop, String(getSelection())]").await, before);

    browser.mouse("mousePressed", &browser.sees(".tabs a", "Timeline").await, 1).await;
    world.rolegate(&["cancel", TASK]).exits(0);
    browser.sees("#task .status", "cancelled").await;
    browser.mouse("mouseReleased", &tab, 1).await;
    browser.sees(".tabs [aria-current]", "Timeline").await;
}

#[tokio::test]
async fn a_selection_in_the_chat_outlasts_new_messages() {
    let world = world();
    world.model.queue(Role::Pm, [Reply::text("The first reply"), Reply::text("The second reply")]);
    world.rolegate(&["say", "Hello"]).exits(0);
    let (_serving, browser) = open(&world, "chat").await;
    browser.run("getSelection().selectAllChildren(document.querySelector('.bubble.pm .prose p'))").await;
    world.rolegate(&["say", "Again"]).exits(0);
    browser.sees(".bubble.pm .prose", "The second reply").await;
    assert_eq!(browser.run("return String(getSelection()).trim()").await, "The first reply");
}

#[tokio::test]
async fn a_page_names_the_real_cause_and_the_link_always_works() {
    let world = world();
    let (serving, browser) = open(&world, "tasks/one").await;
    browser.sees("#failure", "There is no such page").await;
    browser.visit("tasks/1").await;
    browser.sees("#failure", TASK).await;
    world.add("Add a file", &["echo a > a.txt"]);
    browser.sees("#decision", "Ready to merge").await;
    assert_eq!(browser.count("#offline:not([hidden])").await, 0);

    world.configure("[limits");
    browser.sees("#settings, #offline", "config.toml").await;
    world.configure("");
    browser.sees("body:not(:has(#settings *, #offline:not([hidden])))", "Ready to merge").await;

    fs::remove_file(world.repo.join(".git/rolegate/dashboard.token")).unwrap();
    browser.sees("#offline", "This browser is signed out").await;
    let link = world.rolegate(&["serve", "--link"]).exits(0).stdout;
    assert!(link.starts_with(&serving.url), "{link}");
    browser.client.goto(link.trim()).await.unwrap();
    browser.sees(".waiting", "Add a file").await;

    drop(serving);
    browser.sees("#offline", "rolegate does not answer").await;
    world.rolegate(&["serve", "--link"]).exits(0).says("http://127.0.0.1:7878/");
}

#[tokio::test]
async fn the_frame_and_the_decision_follow_the_language() {
    let world = world();
    world.ready("Add a file", &["echo a > a.txt"]);
    world.configure("[chat]\nlanguage = 'zh'");
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees(".top nav", "看板").await;
    browser.click("#decision button", "合并").await;
    browser.sees("#task .status", "已合并").await;
    let time = browser.sees("#task time", "").await.text().await.unwrap();
    assert!(time == "刚刚" || time.ends_with("前"), "{time}");
}
