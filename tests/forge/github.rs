//! What only GitHub does, as far as the fake can show it.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use rolegate::config::forge::ForgeKind;
use rolegate::error::Kind;
use rolegate::policy::PrNumber;
use rolegate::workflow::Strategy;
use rolegate::workflow::verdict::Side;
use serde_json::json;
use support::github::{APP_ID, APP_LOGIN, GraphqlFault, token_of};
use support::tool;

use crate::rig::{Rig, Task, merged, permit};

async fn with_task() -> (Rig, Task) {
    Rig::with_task(ForgeKind::Github).await
}

#[tokio::test]
async fn the_fake_refuses_what_the_description_does() {
    let (rig, _) = with_task().await;
    let wrong = [
        ("POST", "pulls/1/reviews", json!({ "event": "APPROVED" })),
        ("PUT", "pulls/1/merge", json!({ "head_commit_id": "a" })),
        ("GET", "pulls?limit=50", json!(null)),
        ("POST", "pulls/1/merge", json!({})),
    ];
    for (method, path, body) in wrong {
        assert_eq!((rig.hosted().attempt("bot", method, path, body).0, rig.github().violations().len()), (400, 1));
    }
}

#[tokio::test]
async fn a_pr_that_is_high_in_a_stack_is_refused() {
    let (rig, task) = with_task().await;
    rig.github().set(|github| github.stack_position = Some(2));
    let error = rig.merge(&task, Strategy::Squash).await.unwrap_err();
    assert!(error.kind == Kind::Refused && error.cause.to_string().contains("stack"), "{error}");
    rig.github().set(|github| github.stack_position = Some(1));
    assert_eq!(merged(rig.merge(&task, Strategy::Squash).await), rig.on_forge("main"));
}

#[tokio::test]
async fn the_version_of_the_api_is_pinned() {
    let (rig, task) = with_task().await;
    rig.github().set(|github| github.defaults_to_new_api = true);
    assert_eq!(merged(rig.merge(&task, Strategy::Squash).await), rig.on_forge("main"));
}

#[tokio::test]
async fn a_head_that_the_api_does_not_show_yet_is_not_taken_for_a_move() {
    let (rig, _) = with_task().await;
    rig.github().set(|github| github.lags = true);
    let task = rig.task("pm/one", &[("more.txt", "x\n")]).await;
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().request.head, task.head);
    rig.github().served();
    let fast_forward_base = async {
        while !rig.github().served().iter().any(|(id, _)| *id == "pulls/get") {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        rig.github().set(|github| github.lags = false);
    };
    merged(tokio::join!(rig.merge(&task, Strategy::Squash), fast_forward_base).0);
}

#[tokio::test]
async fn a_refused_position_loses_no_review() {
    let (rig, task) = with_task().await;
    rig.github().set(|github| github.refuses_line_comments = true);
    rig.forge
        .post_review(&permit(PrNumber(task.pr)), &task.review("key", &[("note.txt", 1, Side::New)]))
        .await
        .unwrap();
    let [review] = &rig.hosted().reviews(task.pr)[..] else { panic!("not one review") };
    assert!(review["body"].as_str().unwrap().contains("About note.txt at 1."));
}

#[tokio::test]
async fn polling_follows_pages_and_costs_no_quota() {
    let (rig, _) = with_task().await;
    for name in ["two", "three", "four"] {
        rig.task(name, &[(name, "x\n")]).await;
    }
    let open = rig.forge.open_prs().await.unwrap();
    rig.github().served();
    assert_eq!((open.len(), &rig.forge.open_prs().await.unwrap()), (4, &open));
    assert_eq!(rig.github().served(), [("pulls/list", 304); 2]);
}

#[tokio::test]
async fn a_limit_is_obeyed_and_a_missing_scope_is_named() {
    let (rig, _) = with_task().await;
    let refuse =
        |status, header, value: &str| rig.github().set(|github| github.refusals.push((status, header, value.into())));
    refuse(403, "retry-after", "1");
    let asked = Instant::now();
    assert_eq!(rig.forge.open_prs().await.unwrap().len(), 1);
    assert!(asked.elapsed() >= Duration::from_secs(1));

    refuse(403, "x-accepted-github-permissions", "pull_requests=read");
    assert!(rig.forge.open_prs().await.unwrap_err().next().contains("pull_requests=read"));

    rig.github().served();
    refuse(429, "retry-after", "3000");
    for _ in 0..2 {
        assert!(rig.forge.open_prs().await.unwrap_err().cause.to_string().contains("rate limit"));
    }
    assert_eq!(rig.github().served().len(), 1);
}

#[tokio::test]
async fn graphqls_time_out_is_retried_and_its_rate_limit_is_obeyed() {
    let (rig, task) = with_task().await;
    rig.github().set(|github| github.graphql_faults = vec![GraphqlFault::TimedOut, GraphqlFault::RateLimited(0)]);
    rig.forge.own_threads(task.pr).await.unwrap();

    rig.github().served();
    rig.github().set(|github| github.graphql_faults = vec![GraphqlFault::RateLimited(3000)]);
    for _ in 0..2 {
        assert!(rig.forge.own_threads(task.pr).await.unwrap_err().cause.to_string().contains("more minutes"));
    }
    assert_eq!(rig.github().served().len(), 1);
}

#[tokio::test]
async fn a_clock_that_runs_ahead_makes_no_comment_later() {
    let (rig, task) = with_task().await;
    rig.github().set(|github| github.clock_ahead = SignedDuration::from_mins(10));
    let before = Timestamp::now();
    rig.hosted().comment("maintainer", task.pr, "merge");
    let after = Timestamp::now();
    let at = rig.forge.pr_status(task.pr).await.unwrap().comments[0].at;
    assert!((before - SignedDuration::from_mins(1)..after).contains(&at), "{at} is not just before {after}");
}

#[tokio::test]
async fn the_token_can_come_from_gh() {
    let (rig, _) = with_task().await;
    let forge = rig.reopened(&rig.settings.replace("token_env = 'TOKEN_github'", "")).await;
    assert_eq!(forge.login().await.unwrap(), "bot");
    let token = forge.token().await.unwrap().unwrap();
    assert_eq!((token.name, token.value), ("`gh auth token`".to_owned(), token_of("bot")));
}

#[tokio::test]
async fn an_app_signs_in_pushes_and_knows_its_own_posts() {
    let mut rig = Rig::new(ForgeKind::Github).await;
    let key = rig.world.home.join("app.pem");
    assert!(rig.world.command(tool("openssl")).args(["genrsa", "-out"]).arg(&key).output().unwrap().status.success());
    let app = format!("app = {{ id = {APP_ID}, private_key_file = '{}' }}", key.display());
    rig.forge = rig.reopened(&rig.settings.replace("token_env = 'TOKEN_github'", &app)).await;
    assert!(rig.forge.login().await.unwrap_err().cause.to_string().contains("GitHub App 42"));

    rig.github().set(|github| github.app_key = Some(key));
    let task = rig.task("pm/one", &[("note.txt", "one\n")]).await;
    for _ in 0..2 {
        task.reply(&*rig.forge, "key", "Mended.").await.unwrap();
    }
    let [comment] = &rig.hosted().list("issues/1/comments")[..] else { panic!("not one comment") };
    assert_eq!(comment["user"]["login"], APP_LOGIN);
    assert_eq!(rig.forge.token().await.unwrap().unwrap().value, token_of(APP_LOGIN));
}
