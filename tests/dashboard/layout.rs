//! What must be in sight, on a laptop and on a phone.

use serde_json::json;
use support::{Reply, Role, World};

use crate::deciding::{hold_developer, open};
use crate::{events_of, until_state, world};

const SCREENS: [(u32, u32); 2] = [(1280, 720), (390, 750)];

fn add_paused(world: &World, count: usize) {
    for _ in 0..count {
        let task = world.add("Show the saving on the receipt", &["true"]);
        world.rolegate(&["pause", &task]).exits(0);
    }
}

#[tokio::test]
async fn open_tasks_leave_the_conversation_and_the_plan_in_sight() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    add_paused(&world, 6);
    world.ready("Add a file", &["echo a > a.txt"]);
    let plan = json!({"title": "Mend", "tasks": [{"title": "Mend", "body": "Mend the page."}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan), Reply::text("Here is my plan.")]);
    world.rolegate(&["say", "Mend it"]);
    let (_serving, browser) = open(&world, "").await;
    for (width, height) in SCREENS {
        browser.resize(width, height).await;
        browser.visit("chat").await;
        for (selector, text) in [
            (".bubble.pm", "Here is my plan."),
            (".waiting .row:first-child", "Add a file"),
            (".plan:has(+ #question)", "Mend the page."),
            ("#question", "Start PM-task-008?"),
        ] {
            assert!(browser.has_in_view(selector, text).await, "{text} at {width}");
        }
    }
}

#[tokio::test]
async fn a_row_that_its_list_hides_is_not_seen_until_it_is_scrolled_to() {
    let world = world();
    for name in ["a", "b", "c"] {
        world.ready(&format!("Add {name}"), &[&format!("echo {name} > {name}.txt")]);
    }
    let (_serving, browser) = open(&world, "").await;
    browser.resize(390, 750).await;
    browser.visit("chat").await;
    assert!(!browser.has_in_view("#task-3", "").await);
    browser.type_in("#message", "merge 3").await;
    browser.click("button", "Send").await;
    browser.sees(".composer output", "PM-task-003").await;
    assert!(events_of(&world, "consented").is_empty());

    browser.run("document.getElementById('open-tasks').scrollBy(0, 1000)").await;
    browser.sees("[data-outdated]", "You began this message before").await;
    assert!(browser.has_in_view("#task-3", "").await);
    browser.click("[data-outdated] button", "Use it").await;
    browser.click("button", "Send").await;
    until_state(&world, "PM-task-003", "merged");
}

#[tokio::test]
async fn the_notice_of_a_new_commit_has_its_button_above_where_merge_is() {
    let world = world();
    world.ready("Add", &["echo first > a.txt", "echo second > a.txt"]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    let mut merge_tops = Vec::new();
    for (width, height) in SCREENS {
        browser.resize(width, height).await;
        merge_tops.push(browser.sees("[value=merge]", "").await.rectangle().await.unwrap().1);
    }
    world.rolegate(&["revise", "1", "Once more"]).exits(0);
    for ((width, height), merge_top) in SCREENS.into_iter().zip(merge_tops) {
        browser.resize(width, height).await;
        let (_, top, _, size) = browser.sees("#moved button", "").await.rectangle().await.unwrap();
        assert!(top + size < merge_top, "at {width}");
    }
}

#[tokio::test]
async fn blockers_are_prose_that_fits_and_a_row_says_where_they_are() {
    let world = world();
    world.configure("[limits]\nreview_rounds = 1");
    world.add("Run it", &["echo 'eval(text)' > run.py"]);
    let message = format!("This **runs** the input.\n\n- {}", "It does so for every caller. ".repeat(6));
    let finding = json!({"path": "run.py", "quote": "eval(text)", "severity": "P0", "message": message});
    world.model.script(move |request| {
        (request.role() == Role::Reviewer)
            .then(|| Reply::call("report", json!({"summary": "Unsafe", "findings": [finding]})))
    });
    let (_serving, browser) = open(&world, "").await;
    browser.sees(".cause", "these remain: run.py:1").await;
    browser.visit("tasks/1").await;
    browser.sees("#decision .prose strong", "runs").await;
    browser.sees("#decision .tag", "changes requested").await;
    for (width, height) in SCREENS {
        browser.resize(width, height).await;
        let fits = "return [...document.querySelectorAll('#decision, #decision .found *')]
            .every((one) => one.scrollWidth <= one.clientWidth)";
        assert_eq!(browser.run(fits).await, true, "at {width}");
    }
}

#[tokio::test]
async fn a_revision_is_confirmed_in_sight() {
    let world = world();
    world.ready("Add a file", &["seq 200 > a.txt"]);
    let _held = hold_developer(&world);
    let (_serving, browser) = open(&world, "tasks/1/files").await;
    browser.type_in("#revision", "Fewer lines").await;
    browser.click("button", "Revise").await;
    assert!(browser.has_in_view("#revised", "Your revision was sent.").await);
}
