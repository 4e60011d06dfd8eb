use std::sync::{Mutex, mpsc};

use support::Role;

use super::{TASK, go, open, revise_until_a_question, texts, worktree};
use crate::browser::Browser;
use crate::client::Client;
use crate::{head_of, until_state, world};

async fn changed_lines(browser: &Browser) -> [Vec<String>; 2] {
    [texts(browser, ".removed .code").await, texts(browser, ".added .code").await]
}

#[tokio::test]
async fn what_changed_since_the_last_look_leaves_out_what_the_base_brought() {
    let world = world();
    let lines = |first: &str| format!("{first}\n2\n3\n4\n5\n6\n7\n8\n9\n");
    world.commit(&[("a.txt", &lines("1"))]);
    world.ready("Change it", &["echo first >> a.txt; echo stays > b.txt", "sed -i s/first/second/ a.txt"]);
    let old = head_of(&world, TASK);
    let (browser, _serving) = open(&world, "/files").await;
    browser.sees("tr.added", "first").await;
    assert_eq!(browser.count("[data-since]").await, 0);
    go(&browser, "/timeline").await;

    let base = world.commit(&[("a.txt", &lines("from the base")), ("c.txt", "from the base\n")]);
    revise_until_a_question(&world);
    world.rolegate(&["retry", TASK]).exits(0);
    until_state(&world, TASK, "ready");
    assert_eq!(world.git(&["merge-base", "main", &head_of(&world, TASK)]).trim(), base);

    go(&browser, "/files").await;
    browser.client.refresh().await.unwrap();
    browser.run("document.querySelector('#moved button')?.click()").await;
    browser.sees("[data-since]", &old[..10]).await;
    browser.click("[data-since] a", "Show only what changed since").await;
    browser.sees("#since", "Merge covers the whole change").await;
    assert_eq!(changed_lines(&browser).await, [["first"], ["second"]]);
    browser.click("tr.removed button", "").await;
    browser.sees("#drafts", &format!("line 10 in commit {} as put on today's base", &old[..10])).await;
    browser.click("#since a", "Show the whole change").await;
    browser.sees("tr.added", "stays").await;
    assert_eq!(browser.count("#since").await, 0);

    go(&browser, &format!("/files?since={}", head_of(&world, TASK))).await;
    browser.sees("#change", "own change is the same").await;
    for stranger in [base.as_str(), "main", &old[..2], ""] {
        go(&browser, &format!("/files?since={stranger}")).await;
        browser.sees("#comparison", "has never had that commit").await;
        assert_eq!(changed_lines(&browser).await, [&[][..], &["second", "stays"]]);
    }
}

#[tokio::test]
async fn a_conflict_with_the_base_since_then_is_shown_as_it_was_settled() {
    let world = world();
    world.commit(&[("a.txt", "first\n")]);
    world.ready("Change it", &["echo ours > a.txt", "echo both > a.txt"]);
    let old = head_of(&world, TASK);
    world.commit(&[("a.txt", "theirs\n"), ("c.txt", "from the base\n")]);
    let client = Client::of(&world, &[]).await;
    revise_until_a_question(&world);
    world.rolegate(&["retry", TASK]).exits(0);
    until_state(&world, TASK, "ready");
    let page = client.page(&format!("tasks/1/files?since={old}")).await;
    assert!(
        ["settles a conflict with the base", ">ours<", ">theirs<", ">both<"].iter().all(|part| page.contains(part))
    );
    assert!(!page.contains("c.txt"));
}

#[tokio::test]
async fn unfinished_work_and_an_edit_by_hand_are_shown_as_such() {
    let (world, (go_on, held)) = (world(), mpsc::channel::<()>());
    let held = Mutex::new(held);
    world.add("Add a file", &["echo begun > a.txt"]);
    world.model.script(move |request| {
        if request.role() == Role::Developer && request.result().is_some() {
            held.lock().unwrap().recv().ok();
        }
        None
    });
    let (browser, _serving) = open(&world, "/files").await;
    browser.sees("#unfinished", "This is the unfinished work of PM-task-001").await;
    browser.sees("tr.added", "begun").await;

    drop(go_on);
    until_state(&world, TASK, "ready");
    browser.sees("main:not(:has(#unfinished)) tr.added", "begun").await;

    revise_until_a_question(&world);
    std::fs::write(worktree(&world).join("a.txt"), "mine\n").unwrap();
    browser.sees("#unfinished", "which this commit does not have").await;
    browser.sees("#merge-form", "anyway").await;
    assert_eq!(texts(&browser, ".added .code").await, ["begun"]);
    browser.click("#unfinished a", "Show the unfinished work").await;
    browser.sees("#unfinished", "edited by hand, in a.txt").await;
    browser.sees("tr.added", "mine").await;
    assert_eq!(browser.count("#merge-form").await, 0);
    browser.click("#unfinished a", "Show the submitted").await;
    browser.sees("#merge-form", "anyway").await;
    assert_eq!(texts(&browser, ".added .code").await, ["begun"]);
}

#[tokio::test]
async fn a_conflict_that_leaves_no_difference_is_still_listed() {
    let world = world();
    world.commit(&[("old.py", "a=1\n")]);
    world.ready("Change it", &["echo b=2 >> old.py", "printf 'a=1\\nb=2\\n' > old.py"]);
    let old = head_of(&world, TASK);
    world.git(&["rm", "-q", "old.py"]);
    world.git(&["commit", "-qm", "Remove it"]);
    world.rolegate(&["merge", TASK]);
    world.rolegate(&["run"]);
    let (browser, _serving) = open(&world, &format!("/files?since={old}")).await;
    browser.sees("#conflicts", "old.py").await;
    assert!(!texts(&browser, "#change").await[0].contains("the same"));
}

#[tokio::test]
async fn a_commit_with_edits_by_hand_says_so_beside_its_merge_button() {
    let world = world();
    world.ready("Add a file", &["echo a > a.txt"]);
    std::fs::write(worktree(&world).join("b.txt"), "mine\n").unwrap();
    world.rolegate(&["run"]).exits(0);
    let (browser, _serving) = open(&world, "").await;
    browser.sees("#decision", "By hand: edits to b.txt").await;
}

#[tokio::test]
async fn redraws_ask_for_colours_one_at_a_time() {
    let world = world();
    world.ready("Add a file", &["echo 'x = 1' > a.py"]);
    let (browser, _serving) = open(&world, "/files?unfinished=on").await;
    browser.sees("td.code span", "1").await;
    revise_until_a_question(&world);
    let never_answer = "const real = fetch; window.asked = 0;
        window.fetch = (url, ...rest) =>
            String(url).includes('colour=') ? new Promise(() => asked++) : real(url, ...rest)";
    browser.run(never_answer).await;
    for line in ["second = 2", "third = 3"] {
        std::fs::write(worktree(&world).join("a.py"), line).unwrap();
        browser.sees("tr.added", line).await;
    }
    assert_eq!(browser.run("return asked").await, 1);
}
