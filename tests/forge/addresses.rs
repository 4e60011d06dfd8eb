//! The ways in which `origin` can name a repository, and a name that is out of date.

use rolegate::config::forge::ForgeKind;
use rolegate::error::Kind;
use rolegate::forge::{self, Permission};
use rolegate::git::Repo;
use rolegate::policy::Leftovers;
use rolegate::workflow::Strategy;
use serde_json::json;
use support::gitea::Gitea;

use crate::rig::{Rig, config, leftovers, merged, permit, world};

on_forges!([on_gitea: Gitea, on_github: Github], [a_renamed_repository_fails_at_the_first_look_with_its_cure]);

async fn a_renamed_repository_fails_at_the_first_look_with_its_cure(rig: Rig) {
    let (task, hosted) = (rig.task("pm/one", &[("note.txt", "one\n")]).await, rig.hosted());
    let name = if hosted.kind == "gitea" { format!("{}-new", hosted.name) } else { "acme/store".to_owned() };
    match hosted.kind {
        "gitea" => drop(hosted.call("bot", "PATCH", "", json!({ "name": name.trim_start_matches("bot/") }))),
        _ => rig.github().set(|github| github.renamed_to = Some("acme/store")),
    }
    let address = format!("http://{}/{name}.git", hosted.host);
    let first_look = rig.reopened(&rig.settings).await.tip("main").await.unwrap_err();
    let write = rig.forge.close_issue(&permit(Leftovers { issue: Some(task.pr), ..leftovers("") })).await;
    for error in [first_look, write.unwrap_err()] {
        assert_eq!((error.kind, error.next()), (Kind::Wrong, format!("Run `git remote set-url origin {address}`.")));
    }
    rig.world.git(&["remote", "set-url", "origin", &address]);
    let mended = rig.reopened(&rig.settings).await;
    assert_eq!((mended.tip("pm/one").await.unwrap(), mended.open_prs().await.unwrap().len()), (Some(task.head), 1));
}

#[tokio::test]
async fn a_task_lands_over_ssh_however_origin_is_spelled() {
    let mut rig = Rig::new(ForgeKind::Gitea).await;
    let port = Gitea::shared().allow_ssh(&rig.world, rig.hosted(), "forge-work");
    let (host, name) = (rig.hosted().host.clone(), rig.hosted().name.clone());
    rig.settings += &rig.settings.replace(&format!("'{host}'"), "'127.0.0.1'");
    rig.world.git(&["config", "url.git@forge-work:.insteadOf", "work:"]);
    let addresses = [
        ("url", format!("ssh://git@127.0.0.1:{port}/{name}.git")),
        ("url", format!("git@forge-work:{name}.git")),
        ("url", format!("work:{name}")),
        ("pushurl", format!("git@forge-work:{name}.git")),
    ];
    for (number, (key, address)) in addresses.iter().enumerate() {
        rig.world.git(&["remote", "set-url", "origin", &format!("http://{host}/{name}.git")]);
        rig.world.git(&["config", &format!("remote.origin.{key}"), address]);
        rig.forge = rig.reopened(&rig.settings).await;
        assert!(rig.forge.is_remote(), "{address}");
        let branch = format!("pm/{number}");
        let task = rig.task(&branch, &[("note.txt", &branch)]).await;
        assert_eq!(merged(rig.merge(&task, Strategy::Squash).await), rig.on_forge("main"));
        rig.forge.delete_branch(&permit(leftovers(&branch)), &task.head).await.unwrap();
    }
    assert_eq!(Vec::from_iter(rig.hosted().branches(&rig.world).into_keys()), ["main"]);

    std::fs::remove_file(rig.world.home.join("key")).unwrap();
    let access = forge::access(&rig.repo, &config(&rig.settings), "main").await.unwrap().unwrap();
    let (Permission::Push, Err(error)) = &access.permissions[0] else { panic!("{access:?}") };
    assert!(error.cause.to_string().contains("Permission denied"), "{error}");
}

#[test]
fn an_alias_is_offered_as_its_host_and_stays_an_argument() {
    let world = world();
    let (repo, settings) = (Repo::discover(&world.repo).unwrap(), world.home.join("ssh_config"));
    std::fs::write(&settings, "Host github.com-work\nHostName github.com\nHost git.example\nHostName 127.0.0.1\n")
        .unwrap();
    let offered = |ssh: &str, origin| {
        world.git(&["config", "core.sshCommand", &format!("{ssh} -F '{}'", settings.display())]);
        world.git(&["config", "remote.origin.url", origin]);
        forge::unconfigured(&repo, &config("")).unwrap()
    };
    assert_eq!(offered("ssh", "git@github.com-work:o/n.git"), "github.com");
    assert_eq!(offered("ssh", "git@git.example:o/n.git"), "git.example");
    assert_eq!(offered("no-such-ssh", "git@github.com-work:o/n.git"), "github.com-work");
    assert_eq!(offered("f() { shift 6; echo \"hostname $1.example\"; }; f", "git@a;b$c:o/n.git"), "a;b$c.example");
    assert_eq!(offered("ssh", "ssh://-V/o/n.git"), "-v");
}
