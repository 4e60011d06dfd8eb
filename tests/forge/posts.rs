//! The account's own drafts, and comments that are edited.

use std::time::Duration;

use rolegate::config::forge::ForgeKind;
use rolegate::policy::PrNumber;
use rolegate::workflow::verdict::Side;
use serde_json::json;

use crate::rig::{Rig, permit};

on_forges!([on_gitea: Gitea, on_github: Github], [a_persons_draft_stays_private, an_edit_is_a_new_comment]);

const NOTE: &[(&str, &str)] = &[("note.txt", "one\ntwo\n")];

async fn a_persons_draft_stays_private(rig: Rig) {
    let (task, hosted) = (rig.task("pm/one", NOTE).await, rig.hosted());
    let draft = match hosted.kind {
        "gitea" => {
            json!({"event": "PENDING", "body": "A draft", "comments": [{"path": "note.txt", "new_position": 1, "body": "Private"}]})
        }
        _ => json!({"body": "A draft", "comments": [{"path": "note.txt", "line": 1, "body": "Private"}]}),
    };
    hosted.call("bot", "POST", &format!("pulls/{}/reviews", task.pr), draft);
    for _ in 0..2 {
        let review = task.review("round 1", &[("note.txt", 2, Side::New)]);
        rig.forge.post_review(&permit(PrNumber(task.pr)), &review).await.unwrap();
    }
    let [draft] = &hosted.reviews(task.pr)[..] else { panic!("not one review") };
    assert_eq!((&draft["state"], hosted.line_comments(task.pr).len()), (&json!("PENDING"), 1));
    let [comment] = &hosted.list(&format!("issues/{}/comments", task.pr))[..] else { panic!("not one comment") };
    assert!(comment["body"].as_str().unwrap().contains("About note.txt at 2."));
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().comments, []);
}

async fn an_edit_is_a_new_comment(rig: Rig) {
    let task = rig.task("pm/one", NOTE).await;
    let id = &rig.hosted().comment("maintainer", task.pr, "merge")["id"];
    let before = rig.forge.pr_status(task.pr).await.unwrap().comments.remove(0);
    // Forges keep whole seconds.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    rig.hosted().call("maintainer", "PATCH", &format!("issues/comments/{id}"), json!({ "body": "Don't merge" }));
    let after = rig.forge.pr_status(task.pr).await.unwrap().comments.remove(0);
    assert_eq!((before.is_edited, after.is_edited, after.by_approver), (false, true, true));
    assert_ne!(before.id, after.id);
}

#[tokio::test]
async fn on_github_only_a_true_edit_counts_and_a_reviews_does_too() {
    let rig = Rig::new(ForgeKind::Github).await;
    rig.github().set(|conditions| conditions.touches_comments = true);
    let (task, hosted) = (rig.task("pm/one", NOTE).await, rig.hosted());
    hosted.comment("maintainer", task.pr, "merge");
    hosted.review("maintainer", task.pr, "COMMENT", "Let me look.", &[]);
    let review = format!("pulls/{}/reviews/{}", task.pr, hosted.reviews(task.pr)[0]["id"]);
    hosted.call("maintainer", "PUT", &review, json!({ "body": "merge it" }));
    let comments = rig.forge.pr_status(task.pr).await.unwrap().comments;
    let mut seen = Vec::from_iter(comments.iter().map(|one| (one.text.as_str(), one.is_edited)));
    seen.sort_unstable();
    assert_eq!(seen, [("merge", false), ("merge it", true)]);
}
