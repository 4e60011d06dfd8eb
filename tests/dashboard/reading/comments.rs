use support::Role;

use super::{TASK, go, open, revise, revise_until_a_question, texts, worktree};
use crate::browser::Browser;
use crate::{events_of, head_of, until_state, world};

const ENTER: char = '\u{e007}';
const ESCAPE: char = '\u{e00c}';
const DOWN: char = '\u{e015}';

async fn press(browser: &Browser, keys: &str) {
    browser.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
}

async fn comment(browser: &Browser, row: &str, line: &str, text: &str) {
    browser.click(&format!("{row} button"), line).await;
    browser.type_in(".commented textarea", text).await;
    browser.click(".commented button", "Done").await;
}

#[tokio::test]
async fn comments_on_both_sides_and_two_pages_go_as_one_revision() {
    let world = world();
    world.commit(&[("a.txt", "kept\nold ``` line\n")]);
    world.ready(
        "Change it",
        &["printf 'kept\\nnew <b>\\nlast' > a.txt; seq -f 'n%g' 1000 > b.txt", "echo more > c.txt"],
    );
    let head = head_of(&world, TASK)[..10].to_owned();
    let (browser, _serving) = open(&world, "/files").await;

    comment(&browser, "tr.removed", "2", "Why did this go?").await;
    press(&browser, &format!("{DOWN}{DOWN}{ENTER}")).await;
    press(&browser, &format!("End the line{ESCAPE}")).await;
    comment(&browser, "tr.same", "1", "Never mind").await;
    browser.click("tr.same + .commented button", "Delete").await;
    browser.click("tr.removed + .commented button", "Edit").await;
    press(&browser, " Keep it.").await;
    browser.client.refresh().await.unwrap();
    browser.sees("tr.removed + .commented", "Why did this go? Keep it.").await;

    browser.click(".pager a", "Next").await;
    browser.sees("summary", "b.txt").await;
    assert_eq!(browser.count(".commented").await, 0);
    comment(&browser, "tr.added", "7", "Skip <i>seven</i>").await;
    browser.click("#to-comments", "3").await;
    press(&browser, "Nearly there.").await;
    assert_eq!(browser.count("[value=revise]").await, 1);

    browser.run("document.querySelector('#revision-form form').action = 'tasks/2'").await;
    browser.click("button", "Revise").await;
    browser.sees("#revision-form output", "PM-task-002").await;
    browser.client.refresh().await.unwrap();
    browser.sees("#to-comments", "3").await;

    browser.click("button", "Revise").await;
    support::until("the revision", || !events_of(&world, "sent_back").is_empty());
    until_state(&world, TASK, "ready");
    let revision = format!(
        "Nearly there.\n\n\
         `a.txt`, old line 2, removed in commit {head}:\n````diff\n-old ``` line\n````\nWhy did this go? Keep it.\n\n\
         `a.txt`, line 3 in commit {head}:\n```diff\n+last\n```\nEnd the line\n\n\
         `b.txt`, line 7 in commit {head}:\n```diff\n+n7\n```\nSkip <i>seven</i>"
    );
    let sent = events_of(&world, "sent_back");
    assert_eq!(Vec::from_iter(sent.iter().map(|event| &event["feedback"]["text"])), [&revision]);
    assert!(world.model.was_shown(Role::Developer, &revision));
    browser.sees("body:not(:has(.draft))", "").await;
    go(&browser, "/files").await;
    assert_eq!(browser.count(".draft").await, 0);
    assert_eq!(texts(&browser, "#revision:placeholder-shown").await.len(), 1);
}

#[tokio::test]
async fn a_new_head_leaves_a_draft_on_its_line_only_where_the_file_is_the_same() {
    let world = world();
    world.ready("Add two", &["echo same > a.txt; echo twin > b.txt", "printf 'twin\\ntwin\\n' > b.txt"]);
    let old = head_of(&world, TASK)[..10].to_owned();
    let (browser, _serving) = open(&world, "/files").await;
    comment(&browser, "#file-0", "1", "On a").await;
    comment(&browser, "#file-1", "1", "On b").await;

    revise(&world);
    browser.client.refresh().await.unwrap();
    browser.sees("#file-1 tr.added", "2").await;
    browser.sees("#file-0 .commented", "On a").await;
    assert_eq!(browser.count(".commented").await, 1);
    let moved = browser.sees("#drafts .draft", "written on another version").await.text().await.unwrap();
    assert!(["b.txt", &format!("line 1 in commit {old}"), "+twin", "On b"].iter().all(|part| moved.contains(part)));
}

#[tokio::test]
async fn a_live_update_of_the_diff_keeps_the_comment_that_is_being_typed() {
    let world = world();
    world.ready("Add a file", &["echo one > a.txt"]);
    let (browser, _serving) = open(&world, "/files?unfinished=on").await;
    revise_until_a_question(&world);
    let worktree = worktree(&world);
    std::fs::write(worktree.join("b.txt"), "two\n").unwrap();
    browser.click("#file-1 button", "1").await;
    press(&browser, "Half a").await;

    std::fs::write(worktree.join("0.txt"), "zero\n").unwrap();
    browser.sees("tr.added", "zero").await;
    press(&browser, " thought").await;
    assert_eq!(browser.value_of("#file-2 .commented textarea").await, "Half a thought");
    assert_eq!(browser.count(".commented").await, 1);
}

#[tokio::test]
async fn comments_need_no_remark() {
    let world = world();
    world.ready("Add a file", &["echo one > a.txt", "echo two > a.txt"]);
    let (browser, _serving) = open(&world, "/files").await;
    comment(&browser, "tr.added", "1", "Make it two").await;
    browser.click("button", "Revise").await;
    browser.sees("tr.added", "two").await;
    assert!(world.model.was_shown(Role::Developer, "Make it two"));
}
