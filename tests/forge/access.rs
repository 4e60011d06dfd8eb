//! The trial of a token's permissions.

use rolegate::config::forge::ForgeKind;
use rolegate::forge;
use rolegate::forge::Permission::{self, Actions, CheckRuns, Issues, Labels, Merge, Prs, Push, Statuses, Threads};
use support::github::Token;

use crate::rig::{Rig, config};

on_forges!([on_gitea: Gitea, on_github: Github], [the_trial_changes_nothing, a_push_to_another_repository_is_caught]);

async fn missing(rig: &Rig, settings: &str) -> Vec<Permission> {
    let access = forge::access(&rig.repo, &config(settings), "main").await.unwrap().unwrap();
    access.permissions.into_iter().filter_map(|(permission, tried)| tried.is_err().then_some(permission)).collect()
}

async fn the_trial_changes_nothing(rig: Rig) {
    assert_eq!(missing(&rig, &rig.settings).await, []);
    assert_eq!(Vec::from_iter(rig.hosted().branches(&rig.world).into_keys()), ["main"]);
    assert_eq!(["issues?state=all", "pulls?state=all", "labels"].map(|path| rig.hosted().list(path).len()), [0; 3]);
}

async fn a_push_to_another_repository_is_caught(rig: Rig) {
    rig.world.git(&["config", "remote.origin.pushurl", &format!("http://{}/visitor/fork.git", rig.hosted().host)]);
    assert_eq!(missing(&rig, &rig.settings).await, [Push]);
}

#[tokio::test]
async fn on_github_each_missing_permission_is_found() {
    let rig = Rig::new(ForgeKind::Github).await;
    let all = ["contents=write", "pull_requests=write", "issues=write", "statuses=read", "checks=read", "actions=read"];
    for (lacking, expected) in [
        (&["contents=write"][..], &[Push, Merge, Threads][..]),
        (&["pull_requests=write", "issues=write"], &[Prs, Labels, Issues]),
        (&["issues=write", "statuses=read"], &[Issues, Statuses]),
        (&["checks=read", "actions=read"], &[CheckRuns, Actions]),
    ] {
        let held = all.into_iter().filter(|one| !lacking.contains(one)).chain(["contents=read"]).collect();
        rig.github().set(|github| drop(github.tokens.insert("bot", Token::App(held))));
        assert_eq!(missing(&rig, &rig.settings).await, expected);
    }
}

#[tokio::test]
async fn on_gitea_a_reader_may_not_push_or_merge() {
    let rig = Rig::new(ForgeKind::Gitea).await;
    let found = missing(&rig, &rig.settings.replace("TOKEN_gitea", "TOKEN_visitor")).await;
    assert_eq!(found, [Push, Merge, Labels, Actions]);
}
