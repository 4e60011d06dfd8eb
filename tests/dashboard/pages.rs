use serde_json::json;
use support::{Reply, Role};

use crate::client::{Client, status};
use crate::{events_of, head_of, suggest, until_state, world};

#[tokio::test]
async fn a_long_diff_is_paged_with_each_line_once_and_a_finding_leads_to_its_page() {
    let world = world();
    suggest(&world, "long.txt", "line-2400-end", "Far down");
    let task = world.ready("Add a long file", &["seq -f 'line-%g-end' 2500 > long.txt; printf 'a\\0b' > blob.txt"]);
    let client = Client::of(&world, &[]).await;
    let mut pages = String::new();
    for page in 1..=4 {
        let html = client.page(&format!("tasks/1/files?page={page}")).await;
        assert!(html.contains(&format!("Page {page} of 4")));
        pages += &html;
    }
    assert!((1..=2500).all(|line| pages.matches(&format!(">line-{line}-end<")).count() == 1));
    assert!(pages.contains("binary, so not shown"));

    let id = world.task(&task)["reviews"][0]["suggestions"][0]["id"].as_str().unwrap().to_owned();
    let page = client.page(&format!("tasks/1/files?finding={id}")).await;
    let between = page.split_once("line-2400-end").unwrap().1.split_once("line-2401-end").unwrap().0;
    assert!(between.contains("Far down"), "{between}");
    assert!(client.page("insights").await.contains("1 raised"));
    assert!(client.page("tasks?q=LONG+ready").await.contains("Add a long file"));
    assert!(!client.page("tasks?q=merged").await.contains("Add a long file"));
    assert_eq!(status(client.get("tasks/2")).await, 404);
}

#[tokio::test]
async fn a_failed_check_shows_its_output_and_only_an_override_merges_it() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['! cat bad.txt']\n")]);
    let task = world.add("Break it", &["echo \"what the check $((40+2)) printed\" > bad.txt"]);
    let client = Client::of(&world, &[]).await;
    until_state(&world, &task, "blocked");
    let (page, head) = (client.page("tasks/1").await, head_of(&world, &task));
    assert!(page.split_once("id=\"checks\"").unwrap().1.contains("what the check 42 printed"));
    assert!(page.contains(&format!("Merge {} anyway", &head[..10])));
    assert!(client.page("tasks/1/timeline").await.contains("what the check 42 printed"));
    assert!(client.page("tasks/1/transcripts").await.contains("$((40+2))"));

    let seen = page.split(r#"name="seen" value=""#).nth(1).unwrap().split('"').next().unwrap();
    let (status, refusal) = client.press("tasks/1", &format!("action=merge&strategy=squash&seen={seen}")).await;
    assert!(status == 409 && refusal.contains("not ready"), "{status} {refusal}");
    assert_eq!(client.press("tasks/1", "action=override&strategy=squash").await.0, 422);
    assert_eq!(client.press("tasks/1", "action=allow&seen=other").await.0, 409);
    assert_eq!(client.press("tasks/1", "action=override&strategy=squash&seen=1:1:1").await.0, 409);
    assert!(page.contains("the review, which never ran on that commit"));
    assert_eq!(events_of(&world, "consented").len(), 0);
    assert_eq!(client.press("tasks/1", &format!("action=override&strategy=squash&seen={seen}")).await.0, 204);
    until_state(&world, &task, "merged");
}

#[tokio::test]
async fn the_chat_shows_the_engines_question_and_takes_the_word() {
    let world = world();
    let task = world.ready("Add a file", &["echo one > AGENTS.md"]);
    world.model.queue(Role::Pm, [Reply::call("propose_merge", json!({"task": task})), Reply::text("It looks good.")]);
    let client = Client::of(&world, &[]).await;
    let mut news = client.get("news").send().await.unwrap();
    assert_eq!(client.press("chat", "text=+").await.0, 400);
    assert_eq!(client.press("chat", "text=Is+it+done%3F").await.0, 204);
    let mut heard = String::new();
    // A reply this quick may be over between two of the stream's looks at it.
    while !heard.contains("event: changed") {
        heard += str::from_utf8(&news.chunk().await.unwrap().unwrap()).unwrap();
    }
    support::until("the question", || !events_of(&world, "merge_proposed").is_empty());
    let page = client.page("chat").await;
    assert!(page.split_once("id=\"question\"").unwrap().1.contains(&head_of(&world, &task)));
    assert!(page.contains("It looks good."));
    assert!(page.contains("Say <code>yes</code> to merge it into main. Anything else does not."));
    assert_eq!(client.press("chat", "text=merge&seen=").await.0, 409, "a page from before the task was ready");
    let seen = page.split(r#"data-offer=""#).last().unwrap().split('"').next().unwrap();
    assert!(page.contains("It edits what later agents are told") && page.contains("untested"));
    let from_before_a_restore = format!("{}:1", seen.rsplit_once(':').unwrap().0);
    assert_eq!(client.press("chat", &format!("text=merge&seen={from_before_a_restore}")).await.0, 409);
    assert_eq!(client.press("chat", &format!("text=merge&seen={seen}")).await.0, 204);
    until_state(&world, &task, "merged");
}

#[tokio::test]
async fn a_schedule_is_paused_and_removed() {
    let world = world();
    world.rolegate(&["schedule", "add", "--label", "R&D <b>", "--every", "1h"]).exits(0);
    let client = Client::of(&world, &[]).await;
    let url = "schedules?label=R%26D%20%3Cb%3E";
    let page = client.page("schedules").await;
    assert!(page.contains("R&amp;D &lt;b&gt;") && page.contains(url));
    assert_eq!(client.press(url, "action=pause").await.0, 204);
    assert!(client.page("schedules").await.contains("Resume"));
    assert_eq!(client.press(url, "action=remove").await.0, 204);
    assert!(client.page("schedules").await.contains("There are no schedules."));
}
