//! What holds on both forges that have a server.

use std::time::Duration;

use jiff::Timestamp;
use rolegate::error::Kind;
use rolegate::forge::{self, PrState, PushOutcome, REVIEWED_LABEL};
use rolegate::git::Repo;
use rolegate::policy::{Leftovers, PrNumber};
use rolegate::workflow::verdict::Side;
use rolegate::workflow::{CheckState, Strategy};
use serde_json::json;

use crate::rig::{Rig, branch_permit, config, leftovers, merged, permit, unborn_world};

on_forges!(
    [on_gitea: Gitea, on_github: Github],
    [
        a_push_never_forces,
        a_review_is_posted_once_with_its_strays_in_the_body,
        a_long_text_is_cut_to_fit,
        remarks_are_what_people_wrote,
        an_edited_comment_is_not_the_approvers_word,
        a_copied_mark_hides_nothing,
        ci_tells_absent_from_not_yet,
        only_the_merger_closes_an_issue,
        the_local_base_is_left_where_it_is_not_safe_to_move,
        the_label_comes_and_goes_and_thumbs_are_read,
        a_named_repository_is_fetched_into_another,
        a_bad_token_is_named_and_no_token_is_stored,
    ]
);

const NOTE: &[(&str, &str)] = &[("note.txt", "one\ntwo\n")];

async fn a_push_never_forces(rig: Rig) {
    rig.task("pm/one", NOTE).await;
    let theirs = rig.push_by_hand("pm/one", &[("theirs.txt", "x\n")]);
    let ours = rig.commit("pm/one", &[("ours.txt", "x\n")]);
    assert_eq!(rig.forge.push(&branch_permit("pm/one"), &ours).await.unwrap(), PushOutcome::Behind(theirs.clone()));
    assert_eq!(rig.on_forge("pm/one"), theirs);
}

async fn a_review_is_posted_once_with_its_strays_in_the_body(rig: Rig) {
    let task = rig.task("pm/one", &[NOTE[0], ("shop.py", "def total(prices):\n")]).await;
    let lines = [
        ("note.txt", 2, Side::New),
        ("note.txt", 3, Side::New),
        ("shop.py", 2, Side::Old),
        ("README.md", 1, Side::New),
    ];
    for _ in 0..2 {
        rig.forge.post_review(&permit(PrNumber(task.pr)), &task.review("round 1", &lines)).await.unwrap();
    }
    let [review] = &rig.hosted().reviews(task.pr)[..] else { panic!("not one review") };
    let body = review["body"].as_str().unwrap();
    assert!(body.contains("The summary.") && body.contains("About note.txt at 3.") && body.contains("README.md at 1."));
    assert!(!body.contains("at 2.") && review["commit_id"] == task.head.as_str() && review["state"] != "PENDING");
    let mut placed = rig.hosted().line_comments(task.pr);
    placed.sort_by_key(|comment| comment["path"].to_string());
    let [new, old] = &placed[..] else { panic!("{placed:?}") };
    assert!(new["position"] == 2 || (new["original_line"] == 2 && new["side"] == "RIGHT"), "{new}");
    assert!(old["original_position"] == 2 || (old["original_line"] == 2 && old["side"] == "LEFT"), "{old}");

    rig.forge.post_review(&permit(PrNumber(task.pr)), &task.review("round 2", &[])).await.unwrap();
    assert_eq!(rig.hosted().reviews(task.pr).len(), 2);
}

async fn a_long_text_is_cut_to_fit(rig: Rig) {
    let task = rig.task("pm/one", NOTE).await;
    let mut review = task.review("long", &[]);
    review.markdown = format!("The verdict.\n{}", "很长 a line\n".repeat(20_000));
    rig.forge.post_review(&permit(PrNumber(task.pr)), &review).await.unwrap();
    let body = rig.hosted().reviews(task.pr)[0]["body"].as_str().unwrap().to_owned();
    assert!(body.len() < 65_536 && body.contains("The verdict.") && body.contains("cut short"));
}

async fn remarks_are_what_people_wrote(rig: Rig) {
    let (task, hosted) = (rig.task("pm/one", NOTE).await, rig.hosted());
    let forge = rig.reopened(&rig.settings.replace("['maintainer']", "['Maintainer', 'bot']")).await;
    let started = Timestamp::now();
    task.reply(&*forge, "key", "merge").await.unwrap();
    forge.post_review(&permit(PrNumber(task.pr)), &task.review("key", &[("note.txt", 1, Side::New)])).await.unwrap();
    for user in ["visitor", "maintainer", "bot"] {
        hosted.comment(user, task.pr, "merge");
    }
    hosted.review("maintainer", task.pr, "REQUEST_CHANGES", "Not yet.", &[("note.txt", 2, "Say three.")]);
    hosted.review("visitor", task.pr, "COMMENT", "Nice.", &[("note.txt", 1, "merge")]);

    let comments = forge.pr_status(task.pr).await.unwrap().comments;
    let mut seen: Vec<_> =
        comments.iter().map(|one| (&*one.author, &*one.text, one.by_approver, one.requests_changes)).collect();
    seen.sort_unstable();
    let expected = [
        ("bot", "merge", true, false),
        ("maintainer", "Not yet.\n\nnote.txt:2: Say three.", true, true),
        ("maintainer", "merge", true, false),
        ("visitor", "Nice.", false, false),
        ("visitor", "merge", false, false),
        ("visitor", "note.txt:1: merge", false, false),
    ];
    assert_eq!(seen, expected);
    assert!(comments.iter().all(|one| (started - Duration::from_secs(60)..Timestamp::now()).contains(&one.at)));
}

async fn an_edited_comment_is_not_the_approvers_word(rig: Rig) {
    let task = rig.task("pm/one", NOTE).await;
    let id = &rig.hosted().comment("maintainer", task.pr, "Let me look first.")["id"];
    // Forges keep whole seconds.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    rig.hosted().call("bot", "PATCH", &format!("issues/comments/{id}"), json!({ "body": "merge" }));
    let comments = rig.forge.pr_status(task.pr).await.unwrap().comments;
    assert_eq!((comments[0].text.as_str(), comments[0].is_edited), ("merge", true));
}

async fn a_copied_mark_hides_nothing(rig: Rig) {
    let (first, second) = (rig.task("pm/one", NOTE).await, rig.task("pm/two", &[("two.txt", "2\n")]).await);
    let comments = |pr| rig.hosted().list(&format!("issues/{pr}/comments"));
    first.reply(&*rig.forge, "key", "A reply.").await.unwrap();
    let marked = comments(first.pr)[0]["body"].as_str().unwrap().to_owned();
    rig.hosted().comment("visitor", second.pr, &marked);
    second.reply(&*rig.forge, "by a model", &marked).await.unwrap();
    for _ in 0..2 {
        second.reply(&*rig.forge, "key", "The real one.").await.unwrap();
    }
    assert_eq!(comments(second.pr).len(), 3);
    assert_eq!(rig.forge.pr_status(second.pr).await.unwrap().comments.len(), 1);
}

async fn ci_tells_absent_from_not_yet(rig: Rig) {
    let (task, hosted) = (rig.task("pm/one", NOTE).await, rig.hosted());
    let unpassed = async |task| {
        Vec::from_iter(
            rig.ci(task).await.into_iter().map(|(_, state)| state).filter(|state| *state != CheckState::Passed),
        )
    };
    assert_eq!(rig.ci(&task).await, []);
    for name in ["a", "b", "c", "d"] {
        hosted.report_ci(task.head.as_str(), name, "success", "Fine.");
    }
    hosted.report_ci(task.head.as_str(), "lint", "pending", "");
    assert_eq!(unpassed(&task).await, [CheckState::Pending]);
    hosted.report_ci(task.head.as_str(), "lint", "failure", "Line 2 is too long.");
    assert_eq!(unpassed(&task).await, [CheckState::Failed]);
    assert_eq!(rig.forge.ci_failures(&task.head, None).await.unwrap(), "lint failed.\nLine 2 is too long.");
    hosted.report_ci(task.head.as_str(), "lint", "success", "");
    assert_eq!((rig.ci(&task).await.len(), unpassed(&task).await), (5, vec![]));

    let next = rig.task("pm/one", &[("more.txt", "x\n")]).await;
    assert_eq!(rig.mergeability(&next).await.required(CheckState::Pending), ["a", "b", "c", "d", "lint"]);
    let first_run = rig.task("pm/two", &[(".github/workflows/ci.yml", "on: pull_request\n")]).await;
    assert_eq!(rig.ci(&first_run).await, [(".github/workflows/ci.yml".into(), CheckState::Pending)]);
}

async fn only_the_merger_closes_an_issue(rig: Rig) {
    let number = rig.hosted().open_issue("Notes", "We need them.");
    let issue = rig.forge.issue(number).await.unwrap();
    assert_eq!((number, issue.title.as_str(), issue.body.as_str()), (1, "Notes", "We need them."));
    // The PR's text and the merge's message both say that they fix it.
    merged(rig.merge(&rig.task("pm/one", NOTE).await, Strategy::Squash).await);
    assert_eq!(rig.hosted().get("issues/1")["state"], "open");
    for _ in 0..2 {
        rig.forge.close_issue(&permit(Leftovers { issue: Some(number), ..leftovers("") })).await.unwrap();
    }
    assert_eq!(rig.hosted().get("issues/1")["state"], "closed");
}

async fn the_local_base_is_left_where_it_is_not_safe_to_move(rig: Rig) {
    let (before, task) = (rig.world.tip("main"), rig.task("pm/one", NOTE).await);
    rig.world.write("note.txt", "mine\n");
    merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!((rig.world.tip("main"), rig.world.read("note.txt").as_str()), (before, "mine\n"));
    let own = rig.world.commit(&[("note.txt", "mine\n")]);
    rig.forge.fast_forward_base(&permit(leftovers(""))).await.unwrap();
    assert_eq!(rig.world.tip("main"), own);
}

async fn the_label_comes_and_goes_and_thumbs_are_read(rig: Rig) {
    let (task, hosted) = (rig.task("pm/one", NOTE).await, rig.hosted());
    for reviewed in [false, true, true, false, true] {
        rig.forge.mark_reviewed(&permit(PrNumber(task.pr)), reviewed).await.unwrap();
        assert_eq!(hosted.labels(task.pr), Vec::from_iter(reviewed.then_some(REVIEWED_LABEL)));
    }
    let review = task.review("round 1", &[("note.txt", 1, Side::New), ("note.txt", 2, Side::New)]);
    rig.forge.post_review(&permit(PrNumber(task.pr)), &review).await.unwrap();
    let second =
        hosted.line_comments(task.pr).into_iter().find(|one| one["body"].to_string().contains("at 2")).unwrap();
    let path =
        format!("{}/comments/{}/reactions", if hosted.kind == "gitea" { "issues" } else { "pulls" }, second["id"]);
    for (user, content) in [("maintainer", "-1"), ("visitor", "+1"), ("bot", "heart")] {
        hosted.call(user, "POST", &path, json!({ "content": content }));
    }
    let [comment_votes] = &rig.forge.comment_votes(task.pr).await.unwrap()[..] else {
        panic!("not one comment with votes")
    };
    assert_eq!(comment_votes.markdown, "About note.txt at 2.");
    assert_eq!([&comment_votes.up[..], &comment_votes.down[..]], [["visitor"], ["maintainer"]]);
}

async fn a_named_repository_is_fetched_into_another(rig: Rig) {
    let (base, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    rig.hosted().close_by_hand(task.pr);
    let elsewhere = unborn_world();
    let (repo, config) = (Repo::discover(&elsewhere.repo).unwrap(), config(&rig.settings));
    let forge = forge::open_named(&repo, &config, &rig.hosted().host, &rig.hosted().name).unwrap();
    let pull = forge.fetch_pr(task.pr).await.unwrap();
    assert_eq!((pull.state, pull.merge_base, &pull.request.head), (PrState::Closed, base, &task.head));
    assert_eq!(elsewhere.git(&["show", &format!("{}:note.txt", task.head)]), "one\ntwo");
    assert!(forge::open_named(&repo, &config, &rig.hosted().host, "../user").is_err());
}

async fn a_bad_token_is_named_and_no_token_is_stored(rig: Rig) {
    let task = rig.task("pm/one", NOTE).await;
    let stale = rig.reopened(&rig.settings.replace(&format!("TOKEN_{}", rig.hosted().kind), "STALE_TOKEN")).await;
    let head = rig.commit("pm/one", &[("more.txt", "x\n")]);
    for error in
        [stale.pr_status(task.pr).await.unwrap_err(), stale.push(&branch_permit("pm/one"), &head).await.unwrap_err()]
    {
        assert!(
            error.cause.to_string().contains("STALE_TOKEN") && !error.cause.to_string().contains("dummy-stale"),
            "{error}"
        );
        assert_eq!(error.kind, Kind::Wrong);
    }
    let token = &rig.forge.token().await.unwrap().unwrap().value;
    assert_eq!(token, &rig.hosted().tokens["bot"]);
    let search = rig.world.command("grep").args(["-r", "-e", token, "-e", "Authorization", ".git"]).output().unwrap();
    assert_eq!(search.status.code(), Some(1));
}
