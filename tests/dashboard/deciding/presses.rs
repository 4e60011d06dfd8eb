//! One press does one thing.

use serde_json::json;

use super::{TASK, open, slow_to_merge};
use crate::browser::Browser;
use crate::{events_of, until_state, world};

async fn press(browser: &Browser, selector: &str, text: &str, count: u32) {
    let control = browser.settled(selector, text).await;
    for event in ["mousePressed", "mouseReleased"] {
        browser.mouse(event, &control, count).await;
    }
}

async fn count_submissions(browser: &Browser) {
    browser.run("window.sent = []; addEventListener('submit', (event) => sent.push(event.submitter.value))").await;
}

#[tokio::test]
async fn a_double_click_neither_undoes_a_merge_nor_gives_the_word_again() {
    let world = world();
    slow_to_merge(&world);
    let (_serving, browser) = open(&world, "").await;
    press(&browser, ".waiting a.button", "Review", 1).await;
    browser.sees("#decision", "Ready to merge").await;
    count_submissions(&browser).await;
    press(&browser, "button", "Merge", 2).await;

    press(&browser, "button", "Merge", 1).await;
    press(&browser, "button", "Take the word back", 2).await;
    assert_eq!(browser.run("return sent").await, json!(["merge"]));

    press(&browser, "button", "Take the word back", 1).await;
    browser.sees("#decision", "It is being checked").await;
    press(&browser, "button", "Pause", 2).await;
    assert_eq!(browser.run("return sent").await, json!(["merge", "hold"]));
    assert_eq!((events_of(&world, "consented").len(), events_of(&world, "merge_refused").len()), (1, 1));
    world.expect(TASK, "checking");
}

#[tokio::test]
async fn a_schedule_stays_paused_after_a_double_click_a_held_key_or_a_click_as_it_changes() {
    let world = world();
    world.rolegate(&["schedule", "add", "--label", "nightly", "--every", "1h"]).exits(0);
    let (_serving, browser) = open(&world, "schedules").await;
    count_submissions(&browser).await;
    // This click comes in the very moment in which the button appears.
    let script = "new MutationObserver((_, observer) => {
        const button = document.querySelector('[value=resume]');
        if (button) { observer.disconnect(); button.click(); }
    }).observe(document.body, { childList: true, subtree: true })";
    browser.run(script).await;
    press(&browser, "button", "Pause", 1).await;
    press(&browser, "button", "Resume", 2).await;

    browser.run("document.querySelector('[value=resume]').focus()").await;
    let enter = |is_held| json!({"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": is_held});
    browser.devtools("Input.dispatchKeyEvent", enter(true)).await;
    assert_eq!(browser.run("return sent").await, json!(["pause"]));
    browser.devtools("Input.dispatchKeyEvent", enter(false)).await;
    browser.sees("button", "Pause").await;
    assert_eq!(events_of(&world, "schedule_paused").len(), 2);
}

#[tokio::test]
async fn a_merge_button_takes_no_press_as_it_appears_wherever_the_pointer_was() {
    let world = world();
    world.ready("Add a file", &["echo good > a.txt", "echo unseen > a.txt"]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    count_submissions(&browser).await;
    // If the revision is quick, the page keeps the button and changes only the offer that it is for.
    let script = "const offer = (button) => button.form.querySelector('[name=seen]').getAttribute('value');
    const old = offer(document.querySelector('[value=merge]'));
    new MutationObserver((_, observer) => {
        const button = document.querySelector('[value=merge]');
        if (button && offer(button) !== old) { observer.disconnect(); button.click(); document.body.dataset.pressed = ''; }
    }).observe(document.body, { attributes: true, childList: true, subtree: true })";
    browser.run(script).await;
    world.rolegate(&["revise", TASK, "Once more"]).exits(0);
    browser.sees("[data-pressed]", "").await;
    assert_eq!(browser.run("return sent").await, json!([]));
    browser.click("button", "Merge").await;
    until_state(&world, TASK, "merged");
}

#[tokio::test]
async fn a_double_click_on_taking_the_word_back_does_not_press_the_merge_that_follows() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['while test -e slow; do sleep 1; done']\n")]);
    world.ready("Add a file", &["echo a > a.txt"]);
    world.ready("Add another", &["echo b > b.txt"]);
    // The second then waits in the queue behind the first, with its head as it was.
    world.commit(&[("slow", "")]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.click("button", "Merge").await;
    browser.sees("#decision", "Being merged").await;
    browser.visit("tasks/2").await;
    browser.click("button", "Merge").await;
    browser.sees("button", "Take the word back").await;
    count_submissions(&browser).await;
    press(&browser, "button", "Take the word back", 1).await;
    press(&browser, "button[value=merge]", "Merge", 2).await;
    assert_eq!(browser.run("return sent").await, json!(["hold"]));
    world.expect("PM-task-002", "ready");
}
