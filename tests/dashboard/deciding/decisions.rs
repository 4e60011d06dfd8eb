//! A decision covers what was shown, and the page says what came of it.

use serde_json::json;
use support::{Reply, Role, until};

use super::{TASK, open};
use crate::{events_of, head_of, until_state, world};

#[tokio::test]
async fn an_answer_stays_bound_to_the_question_that_it_was_begun_for() {
    let world = world();
    world.add("Add a file", &["echo a > a.txt"]);
    let ask = |question| Reply::call("ask", json!({"question": question}));
    world.model.queue(Role::Developer, [ask("Keep the data?"), ask("Delete the backups?")]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.type_in("#answer", "Yes, please").await;
    world.rolegate(&["status"]).says("Keep the data?");
    world.rolegate(&["answer", TASK, "No"]);
    browser.sees("#decision", "Delete the backups?").await;
    for _ in 0..2 {
        browser.sees("#decision", "You began this answer for an earlier question").await;
        browser.click("button", "Answer").await;
        browser.sees("#decision output", "asks a question that you had not been shown").await;
        browser.client.refresh().await.unwrap();
    }
    assert!(!world.model.was_shown(Role::Developer, "Yes, please"));

    browser.click("button", "Use it for this one").await;
    browser.click("button", "Answer").await;
    browser.sees("#decision", "Ready to merge").await;
    assert!(world.model.was_shown(Role::Developer, "Yes, please"));
    assert_eq!(browser.count("#unsent:not([hidden])").await, 0);
}

#[tokio::test]
async fn a_refused_merge_keeps_its_reason_and_its_strategy() {
    let world = world();
    world.commit(&[("a.txt", "old\n")]);
    world.ready("Change a file", &["echo new > a.txt"]);
    world.write("a.txt", "mine\n");
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#strategy", "").await.select_by_value("rebase").await.unwrap();
    browser.click("button", "Merge").await;
    for _ in 0..2 {
        browser.sees("#refused", "PM-task-001 was not merged").await;
        browser.sees("#refused", "a.txt").await;
        assert_eq!(browser.value_of("#strategy").await, "rebase");
        browser.client.refresh().await.unwrap();
    }

    world.commit(&[("a.txt", "mine\n")]);
    browser.click("button", "Merge").await;
    browser.sees("#refused", "conflicts with the base in a.txt").await;
}

#[tokio::test]
async fn a_new_commit_is_announced_until_the_user_takes_note() {
    let world = world();
    world.ready("Add a file", &["echo first > a.txt", "echo second > a.txt"]);
    let (old, (serving, browser)) = (head_of(&world, TASK), open(&world, "tasks/1").await);
    browser.sees("#decision", "Ready to merge").await;
    assert_eq!(browser.count("#moved:not([hidden])").await, 0);
    world.rolegate(&["revise", TASK, "Write something else"]).exits(0);
    let new = head_of(&world, TASK);
    let notice = format!("The commit changed from {} to {}", &old[..10], &new[..10]);
    browser.sees("button", &format!("Merge {}", &new[..10])).await;
    browser.sees("#moved", &notice).await;
    browser.client.refresh().await.unwrap();
    browser.sees("#moved", &notice).await;

    let tab = browser.client.new_window(true).await.unwrap().handle;
    browser.client.switch_to_window(tab).await.unwrap();
    browser.client.goto(&world.sign_in_link(&serving)).await.unwrap();
    browser.visit("tasks/1").await;
    browser.sees("#moved", &notice).await;
    browser.click("#moved a", "See what differs").await;
    browser.sees("tr.added", "second").await;
    assert!(browser.client.current_url().await.unwrap().as_str().ends_with(&format!("/tasks/1/files?since={old}")));

    browser.type_in("#revision", "A draft").await;
    let stored = browser.run("return JSON.stringify([localStorage, sessionStorage])").await.to_string();
    let secret_path = browser.client.current_url().await.unwrap().path_segments().unwrap().next().unwrap().to_owned();
    assert!(stored.contains(&old) && stored.contains("A draft") && !stored.contains(&secret_path), "{stored}");

    browser.click("#moved button", "I have seen it").await;
    browser.client.refresh().await.unwrap();
    assert_eq!(browser.count("#moved:not([hidden])").await, 0);
}

#[tokio::test]
async fn a_chained_task_offers_its_merge_only_after_the_first() {
    let world = world();
    world.ready("Add a file", &["echo a > a.txt"]);
    world.add_with("Add another", &["echo b > b.txt"], &["--after", "1"]);
    let (_serving, browser) = open(&world, "tasks/2").await;
    browser.sees("#first", "PM-task-002 comes after PM-task-001, which is not merged").await;
    assert_eq!(browser.count("button[value=merge]").await, 0);
    world.rolegate(&["merge", TASK]).exits(0);
    browser.sees("button[value=merge]", "Merge").await;
}

#[tokio::test]
async fn an_override_shows_the_developers_reply_to_the_blockers() {
    let world = world();
    world.configure("[limits]\nreview_rounds = 2");
    world.add("Run it", &["echo 'eval(text)' > run.py"]);
    let finding = json!({"path": "run.py", "quote": "eval(text)", "severity": "P0", "message": "This runs the input"});
    world.model.script(move |request| match request.role() {
        Role::Reviewer => Some(Reply::call("report", json!({"summary": "Unsafe", "findings": [finding]}))),
        Role::Developer if request.text().contains("This runs the input") => {
            Some(Reply::call("submit", json!({"summary": "As before", "replies": ["The input is our own."]})))
        }
        _ => None,
    });
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#decision button", "anyway").await;
    browser.sees("#decision .replies", "The input is our own.").await;
}

#[tokio::test]
async fn a_drop_is_confirmed() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    let plan = json!({"title": "Mend", "tasks": [{"title": "Mend", "body": "Mend the page."}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan)]);
    world.rolegate(&["say", "Mend it"]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.click("button", "Drop").await;
    assert_eq!(browser.client.get_alert_text().await.unwrap(), "Drop PM-task-001 for good?");
    browser.client.dismiss_alert().await.unwrap();
    assert_eq!(browser.count("[aria-busy]").await + events_of(&world, "cancelled").len(), 0);
    browser.click("button", "Drop").await;
    browser.client.accept_alert().await.unwrap();
    until_state(&world, TASK, "cancelled");
}

#[tokio::test]
async fn a_huge_message_gets_rolegates_own_error_and_is_kept() {
    let world = world();
    let (_serving, browser) = open(&world, "chat").await;
    // Hidden, since laying it out takes long.
    browser.run("message.hidden = true; message.value = 'word '.repeat(1_000_000)").await;
    browser.click("button", "Send").await;
    browser.sees("output", "That is too much text, so nothing was sent.").await;
    assert_eq!(browser.run("return message.value.length").await, 5_000_000);
    browser.run("message.value = 'Less'").await;
    browser.click("button", "Send").await;
    until("the message", || events_of(&world, "said").len() == 1);
}
