//! The dashboard on a real Gitea.

use support::gitea::Gitea;

use super::{TASK, open};
use crate::{head_of, world};

#[tokio::test]
async fn a_ci_change_is_allowed_its_pr_is_linked_and_its_merge_waits_for_ci() {
    let mut world = world();
    let hosted = Gitea::shared().host(&mut world);
    world.configure(&format!("{}poll = '1s'", hosted.settings()));
    world.add("Automate", &["mkdir -p .github/workflows; echo '# one' > .github/workflows/ci.yml"]);
    let (_serving, browser) = open(&world, "tasks/1").await;
    browser.sees("#decision", "Nothing was pushed").await;
    assert_eq!(hosted.branches(&world).len(), 1);
    browser.click("button", "Allow").await;
    browser.sees("#decision", "Ready to merge").await;
    let link = browser.sees("#task a", "PR 1").await.attr("href").await.unwrap().unwrap();
    assert_eq!(hosted.get("pulls/1")["html_url"], link);

    let head = head_of(&world, TASK);
    hosted.report_ci(&head, "lint", "pending", "");
    browser.click("button", "Merge").await;
    browser.sees("#decision", "for the forge's CI").await;
    browser.click("button", "Take the word back").await;
    browser.sees("#decision", "CI has yet to finish \"lint\"").await;
    browser.sees("#decision button", "anyway").await;
    browser.click("button", "Merge").await;
    browser.sees("#decision", "for the forge's CI").await;
    hosted.report_ci(&head, "lint", "success", "");
    browser.sees("#decision", "Merged as").await;
    assert_eq!(hosted.get("pulls/1")["merged"], true);
}
