//! What only Gitea does, or only a real server can show.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::HeaderMap;
use rolegate::config::forge::ForgeKind;
use rolegate::error::Kind;
use rolegate::forge::outgoing;
use rolegate::forge::webhook::{Action, Secret};
use rolegate::policy::PrNumber;
use rolegate::workflow::Strategy;
use rolegate::workflow::verdict::Side;
use serde_json::{Value, json};
use support::tool;
use support::{Server, until};

use crate::rig::{HOOK_SECRET, Rig, config, permit};

const NOTE: &[(&str, &str)] = &[("note.txt", "one\n")];

#[tokio::test]
async fn a_protected_branch_refuses_even_its_admin() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let (base, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    rig.hosted().call("bot", "POST", "branch_protections", json!({ "rule_name": "main", "required_approvals": 1 }));
    let error = rig.merge(&task, Strategy::Squash).await.unwrap_err();
    assert!(error.kind == Kind::Refused && error.cause.to_string().contains("approvals"), "{error}");
    assert_eq!(rig.on_forge("main"), base);
}

#[tokio::test]
async fn reviews_past_the_first_page_are_read() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let task = rig.task("pm/one", NOTE).await;
    for number in 0..51 {
        rig.hosted().review("visitor", task.pr, "COMMENT", &format!("Thought {number}"), &[]);
    }
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().comments.len(), 51);
}

#[tokio::test]
async fn half_a_review_is_cleared_away() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let (whole, cut) = (rig.task("pm/one", NOTE).await, rig.task("pm/two", &[("note.txt", "two\n")]).await);
    let lines = [("note.txt", 1, Side::New)];
    rig.forge.post_review(&permit(PrNumber(whole.pr)), &whole.review("key", &lines)).await.unwrap();
    let marked = rig.hosted().line_comments(whole.pr)[0]["body"].as_str().unwrap().to_owned();
    rig.hosted().review("bot", cut.pr, "PENDING", "A draft.", &[("note.txt", 1, &marked)]);
    rig.forge.post_review(&permit(PrNumber(cut.pr)), &cut.review("key", &lines)).await.unwrap();
    assert_eq!([rig.hosted().reviews(cut.pr).len(), rig.hosted().line_comments(cut.pr).len()], [1, 1]);
}

#[tokio::test]
async fn a_forks_pr_is_fetched_and_never_taken_for_a_tasks() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let hosted = rig.hosted();
    let fork = hosted.call("visitor", "POST", "forks", json!({}))["full_name"].as_str().unwrap().to_owned();
    let file = json!({ "branch": "main", "new_branch": "pm/one", "content": "eAo=" });
    let theirs: Value = hosted.call("visitor", "POST", &format!("/repos/{fork}/contents/theirs.txt"), file);
    hosted.call("visitor", "POST", "pulls", json!({ "head": "visitor:pm/one", "base": "main", "title": "WIP: Mine" }));
    let request = rig.forge.fetch_pr(1).await.unwrap().request;
    assert_eq!((request.draft, request.branch), (true, None));
    assert_eq!(theirs["commit"]["sha"], request.head.as_str());
    assert_eq!(rig.world.git(&["show", &format!("{}:theirs.txt", request.head)]), "x");
    assert_eq!(rig.task("pm/one", NOTE).await.pr, 2);
}

#[tokio::test]
async fn lfs_files_are_searched_and_pushed() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let (base, content) = (rig.on_forge("main"), "a large file's words");
    rig.world.command(tool("git-lfs")).args(["install", "--local", "--skip-repo"]).output().unwrap();
    rig.world.git(&["switch", "-c", "pm/one"]);
    rig.world.commit(&[(".gitattributes", "*.bin filter=lfs -text\n"), ("data.bin", content)]);
    assert!(rig.world.git(&["show", "HEAD:data.bin"]).contains("oid sha256:"));
    std::fs::remove_file(rig.world.repo.join(".git/hooks/pre-push")).unwrap();
    let task = rig.propose("pm/one", "main").await;
    assert_eq!(rig.hosted().get(&format!("media/data.bin?ref={}", task.head)), content);
    let held = [rolegate::secrets::Key { name: "KEY".into(), value: content.into() }].into_iter().collect();
    let found = outgoing::inspect(&rig.repo, &[base], &task.head, &held, &[].into()).unwrap();
    assert_eq!(found[0].path, "data.bin");
    assert!(!rig.world.repo.join(".git/hooks/pre-push").exists());
}

#[tokio::test]
async fn real_deliveries_are_verified_and_read() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let deliveries = Arc::new(Mutex::new(Vec::new()));
    let inbox = deliveries.clone();
    let receive = async move |headers: HeaderMap, body: Bytes| inbox.lock().unwrap().push((headers, body));
    let server = Server::start(axum::Router::new().fallback(receive));
    let hook = json!({ "url": server.url(), "content_type": "json", "secret": HOOK_SECRET });
    let hook = json!({ "type": "gitea", "active": true, "events": ["pull_request"], "config": hook });
    rig.hosted().call("bot", "POST", "hooks", hook);
    let (host, config) = (&rig.hosted().host, config(&format!("{}webhook_secret_env = 'HOOK_SECRET'", rig.settings)));
    let secret = Secret::of(host, &config.forges[host]).unwrap().unwrap();
    let arrives = |action, name: &str| {
        until(name, || {
            deliveries.lock().unwrap().iter().any(|(headers, body)| {
                let event = secret.verify(headers, body).unwrap().event().unwrap().unwrap();
                assert_eq!((&event.repository, event.pr, event.delivery.is_empty()), (&rig.hosted().name, 1, false));
                event.action == action && serde_json::from_slice::<serde_json::Value>(body).unwrap()["action"] == name
            })
        });
    };
    let task = rig.task("pm/one", NOTE).await;
    arrives(Action::Changed, "opened");
    rig.push_by_hand("pm/one", &[("more.txt", "x\n")]);
    arrives(Action::Changed, "synchronized");
    rig.hosted().comment("visitor", task.pr, "Hello.");
    arrives(Action::Commented, "created");
    rig.hosted().review("maintainer", task.pr, "REQUEST_CHANGES", "No.", &[]);
    arrives(Action::Commented, "reviewed");
    rig.hosted().close_by_hand(task.pr);
    arrives(Action::Changed, "closed");
}
