//! Choosing a forge, and the recipe in the docs.

use rolegate::config::forge::ForgeKind;
use rolegate::config::{Folders, UserFile};
use rolegate::error::Kind;
use rolegate::forge;
use rolegate::git::Repo;
use support::tool;

use crate::rig::{config, world};

#[tokio::test]
async fn a_missing_token_is_named() {
    let world = world();
    world.git(&["remote", "add", "origin", "http://127.0.0.1:1/org/name.git"]);
    let repo = Repo::discover(&world.repo).unwrap();
    for (keys, named) in [("token_env = 'UNSET_TOKEN'", "UNSET_TOKEN"), ("", "token_env")] {
        let error = forge::open(&repo, &config(&format!("[forges.'127.0.0.1:1']\nkind = 'gitea'\n{keys}")))
            .await
            .err()
            .unwrap();
        assert!(error.kind == Kind::Wrong && error.cause.to_string().contains(named), "{error}");
    }
}

#[tokio::test]
async fn the_user_is_asked_about_github_once() {
    for (answer, remote) in [(ForgeKind::Github, true), (ForgeKind::Local, false)] {
        let world = world();
        world.git(&["remote", "add", "origin", "git@github.com:org/name.git"]);
        world.configure("# A comment of the user's.");
        let (repo, home) = (Repo::discover(&world.repo).unwrap(), world.home.clone());
        let folders = Folders { config: home.join(".config/rolegate"), state: home.clone(), cache: home.clone(), home };
        let host = forge::unconfigured_github(&repo, UserFile::load(&folders).unwrap().general()).unwrap();
        forge::save_choice(&folders, &host, answer).unwrap();
        let config = UserFile::load(&folders).unwrap().general().clone();
        assert_eq!(forge::unconfigured_github(&repo, &config), None);
        assert_eq!(forge::open(&repo, &config).await.unwrap().is_remote(), remote);
        assert!(std::fs::read_to_string(world.config_file()).unwrap().contains("# A comment of the user's."));
    }
}

#[test]
fn the_workflows_pass_actionlint() {
    let workflows = ["docs/review-workflow.yml", ".github/workflows/release.yml"];
    let workflows = workflows.map(|path| format!("{}/{path}", env!("CARGO_MANIFEST_DIR")));
    let output = world().command(tool("actionlint")).args(workflows).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
