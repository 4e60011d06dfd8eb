//! Repositories as users have them.

use support::World;

use crate::place::{Place, in_both_places};
use crate::rig::{PROGRAM, Rig, commit, save_script, sh};

in_both_places!(
    shallow_partial_sparse_and_borrowing_clones_work,
    a_linked_worktree_works,
    sha_256_works,
    reftable_works,
    a_repository_with_no_commit_works,
    tags_line_ends_and_ignore_rules_are_the_users,
    a_submodule_is_filled_and_an_edit_in_it_is_refused_but_rescued,
    a_submodule_that_the_user_lacks_is_named,
    lfs_without_its_program_is_named,
);

/// Moves the rig to another folder of its world, which a git command makes.
fn moved(mut rig: Rig, git: &[&str]) -> Rig {
    rig.world.git(&[git, &["../other 项目"]].concat());
    rig.world.repo = rig.world.root.join("other 项目");
    rig
}

fn with_history(place: Place) -> (Rig, String) {
    let rig = Rig::at(place);
    rig.world.commit(&[("deep/file", "deep")]);
    rig.world.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", rig.world.repo.display());
    (rig, url)
}

async fn carries_a_change(rig: &Rig) {
    let workspace = rig.worktree().await;
    sh(&workspace, "git log --oneline && cp deep/file copy").await;
    let result = commit(&workspace).await.unwrap();
    assert_eq!(rig.changes(&result), "A copy");
    workspace.close().await;
    let workspace = rig.try_worktree(&result).await.unwrap();
    assert_eq!(sh(&workspace, "git status --short; git rev-parse HEAD").await, result.as_str());
    if !rig.is_remote() {
        let path = rig.worktree_path().display().to_string();
        assert_eq!(rig.world.git(&["-C", &path, "status", "--short"]), "");
        assert_eq!(rig.world.git(&["-C", &path, "rev-parse", "HEAD"]), result.as_str());
    }
    workspace.close().await;
    rig.remove_worktree().await;
    assert!(!rig.world.git(&["worktree", "list"]).contains("PM-task"));
}

async fn shallow_partial_sparse_and_borrowing_clones_work(place: Place) {
    for options in [&["--depth=1"][..], &["--filter=blob:none", "--sparse"], &["--reference=."]] {
        let (rig, url) = with_history(place);
        carries_a_change(&moved(rig, &[&["clone", "-q"], options, &[&url]].concat())).await;
    }
}

async fn a_linked_worktree_works(place: Place) {
    carries_a_change(&moved(with_history(place).0, &["worktree", "add", "-q", "--detach"])).await;
}

async fn sha_256_works(place: Place) {
    let rig = moved(Rig::at(place), &["init", "-q", "--object-format=sha256"]);
    rig.world.commit(&[("deep/file", "deep")]);
    carries_a_change(&rig).await;
}

async fn reftable_works(place: Place) {
    let rig = moved(Rig::at(place), &["init", "-q", "--ref-format=reftable"]);
    rig.world.commit(&[("deep/file", "deep")]);
    carries_a_change(&rig).await;
}

async fn a_repository_with_no_commit_works(place: Place) {
    let rig = Rig::on(World::unborn(PROGRAM)).moved_to(place);
    let start = rig.repo().empty_root().unwrap();
    let workspace = rig.try_worktree(&start).await.unwrap();
    sh(&workspace, "echo x > first").await;
    assert_eq!(rig.world.files(commit(&workspace).await.unwrap().as_str()), ["first"]);
}

async fn tags_line_ends_and_ignore_rules_are_the_users(place: Place) {
    let rig = Rig::at(place);
    rig.world.git(&["tag", "-am", "First", "v1"]);
    rig.world.git(&["config", "core.autocrlf", "input"]);
    rig.world.write(".git/info/exclude", "*.mine");
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, r"git describe; printf '# Shop\r\n' > README.md; touch a.mine").await, "v1");
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "");
}

fn with_submodule(place: Place) -> Rig {
    let (rig, url) = with_history(place);
    let rig = moved(rig, &["init", "-q"]);
    rig.world.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", &url, "lib"]);
    rig.world.commit(&[("app", "x")]);
    rig
}

async fn a_submodule_is_filled_and_an_edit_in_it_is_refused_but_rescued(place: Place) {
    let rig = with_submodule(place);
    let workspace = rig.worktree().await;
    sh(&workspace, "cp lib/deep/file copy").await;
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "A copy");
    sh(&workspace, "echo edit >> lib/deep/file").await;
    assert!(commit(&workspace).await.unwrap_err().contains("submodule lib"));
    assert!(rig.changes(&rig.checkpoint().await).contains("A lib/deep/file"));
    sh(&workspace, "git -C lib commit -qam mine").await;
    assert!(commit(&workspace).await.unwrap_err().contains("user's copy lacks"));
}

#[tokio::test]
async fn the_users_git_status_does_not_run_a_submodules_settings() {
    let rig = with_submodule(Place::Here);
    let (monitor, ran) = (rig.world.root.join("monitor"), rig.world.root.join("ran"));
    save_script(&monitor, &format!("touch {}; false", ran.display()));
    sh(&rig.worktree().await, &format!("git -C lib config core.fsmonitor {}", monitor.display())).await;
    rig.world.git(&["-C", rig.worktree_path().to_str().unwrap(), "status"]);
    assert!(!ran.exists());
}

async fn a_submodule_that_the_user_lacks_is_named(place: Place) {
    let mut rig = with_submodule(place);
    let head = rig.world.tip("HEAD");
    rig.world.git(&["update-index", "--cacheinfo", &format!("160000,{head},lib")]);
    rig.world.git(&["commit", "-qm", "Move the pin"]);
    assert!(rig.try_worktree(&rig.head()).await.err().unwrap().cause.to_string().contains("submodule lib lacks"));

    rig.world.git(&["submodule", "deinit", "-f", "lib"]);
    rig.recipe.checks = vec!["test -e lib/deep".into()];
    assert!(rig.worktree().await.check().await.unwrap().unwrap_err().output.contains("submodule lib is empty"));
}

async fn lfs_without_its_program_is_named(place: Place) {
    let mut rig = Rig::at(place);
    rig.world.commit(&[(".gitattributes", "*.bin filter=lfs\n")]);
    save_script(&rig.world.root.join("bin/git-lfs"), "exit 127");
    let path = format!("{}/bin:{}", rig.world.root.display(), rig.world.env["PATH"]);
    rig.world.env.insert("PATH".into(), path);
    assert!(rig.try_worktree(&rig.head()).await.err().unwrap().cause.to_string().contains("Git LFS"));
}
