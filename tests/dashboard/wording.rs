//! A page says each thing once, truly, and in its own terms.

use std::fs;
use std::path::Path;

use serde_json::json;
use support::{Reply, Role};

use crate::browser::Browser;
use crate::deciding::{hold_developer, open};
use crate::world;

async fn times_said(browser: &Browser, words: &str) -> usize {
    browser.run("return document.querySelector('main').innerText").await.as_str().unwrap().matches(words).count()
}

#[tokio::test]
async fn a_check_that_fails_on_a_moved_head_has_no_tick() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['! test -e a.txt -a -e b.txt']\n")]);
    world.ready("Add a file", &["echo a > a.txt"]);
    world.commit(&[("b.txt", "")]);
    let _held = hold_developer(&world);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#checks", "✓").await;
    browser.click("button", "Merge").await;
    browser.sees("#checks header", "failed").await;
    assert_eq!((times_said(&browser, "✓").await, times_said(&browser, "`").await), (0, 0));
}

#[tokio::test]
async fn the_files_tab_has_one_notice_of_an_edit_by_hand() {
    let world = world();
    let task = world.ready("Add a file", &["echo a > a.txt"]);
    fs::write(Path::new(world.task(&task)["worktree"].as_str().unwrap()).join("a.txt"), "mine\n").unwrap();
    let (_serving, browser) = open(&world, "tasks/1/files?unfinished=on").await;
    browser.sees("#unfinished", "It can't be merged until that is taken in").await;
    assert_eq!((browser.count("#edits").await, times_said(&browser, "rolegate").await), (0, 0));
    browser.click("#unfinished button", "Take it in").await;
    browser.sees("#moved", "The commit changed").await;
}

#[tokio::test]
async fn paused_and_planned_tasks_are_called_so_and_name_no_command() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    world.rolegate(&["pause", &world.add("Add a file", &["true"])]).exits(0);
    let plan = json!({"title": "Mend", "tasks": [{"title": "Mend", "body": "Fix the page."}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan)]);
    world.rolegate(&["say", "Do it"]);
    let (_serving, browser) = open(&world, "tasks").await;
    assert_eq!(times_said(&browser, "Add a file").await, 1);
    for (page, selector, text) in [
        ("tasks/1", ".status", "paused"),
        ("chat", ".offer a", "Decide on its page"),
        ("tasks/9", "#failure", "There is no task PM-task-009"),
        ("tasks/2", ".status", "planned"),
    ] {
        browser.visit(page).await;
        browser.sees(selector, text).await;
        assert_eq!(times_said(&browser, "rolegate").await, 0, "{page}");
    }
    assert_eq!(times_said(&browser, "Fix the page.").await, 1);
}

#[tokio::test]
async fn a_command_in_a_refusal_or_a_banner_is_code() {
    let world = world();
    let (_serving, browser) = open(&world, "chat").await;
    browser.type_in("#message", "Hello").await;
    fs::remove_file(world.repo.join(".git/rolegate/dashboard.token")).unwrap();
    browser.click("button", "Send").await;
    for place in ["output code", "#offline code"] {
        browser.sees(place, "rolegate serve --link").await;
    }
}

#[tokio::test]
async fn a_missing_task_is_reported_in_the_users_language() {
    let world = world();
    world.configure("[chat]\nlanguage = 'zh'");
    let (_serving, browser) = open(&world, "tasks/9").await;
    browser.sees("#failure", "没有任务 PM-task-009。\n看板").await;
    assert!(browser.client.title().await.unwrap().starts_with("未找到"));
}
