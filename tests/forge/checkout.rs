//! The local forge's merge, in checkouts as users have them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rolegate::config::forge::ForgeKind;
use rolegate::error::Kind;
use rolegate::forge::PrState;
use rolegate::workflow::Strategy;

use crate::rig::{Files, Rig, Task, merged, plan, unborn_world, world};

const NOTE: Files<'_> = &[("note.txt", "one\n")];

async fn with_task(files: Files<'_>) -> (Rig, Task) {
    let rig = Rig::new(ForgeKind::Local).await;
    let task = rig.task("pm/one", files).await;
    (rig, task)
}

fn status(rig: &Rig) -> String {
    rig.world.git(&["status", "--porcelain", "--ignored"])
}

fn script(rig: &Rig, path: &str, text: &str) {
    rig.world.write(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(rig.world.repo.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

async fn refused(rig: &Rig, task: &Task, names: &str) {
    let before = (rig.repo.branch_tip("main").unwrap(), status(rig));
    let error = rig.merge(task, Strategy::Squash).await.unwrap_err();
    assert!(error.kind == Kind::Refused && error.cause.to_string().contains(names), "{error}");
    assert_eq!((rig.repo.branch_tip("main").unwrap(), status(rig)), before);
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, PrState::Open);
}

#[tokio::test]
async fn uncommitted_work_survives_whatever_the_settings_and_no_hook_runs() {
    let (rig, task) = with_task(NOTE).await;
    for (key, value) in [("merge.ff", "false"), ("merge.autostash", "true"), ("merge.verifySignatures", "true")] {
        rig.world.git(&["config", key, value]);
    }
    rig.world.git(&["config", "branch.main.mergeOptions", "--squash --no-commit"]);
    rig.world.write("README.md", "# Staged\n");
    rig.world.git(&["add", "README.md"]);
    rig.world.write("shop.py", "# unstaged\n");
    rig.world.write("scratch.txt", "untracked\n");
    for hook in ["post-merge", "reference-transaction"] {
        script(&rig, &format!(".git/hooks/{hook}"), "touch hooked.txt");
    }
    let before = status(&rig);
    let landed = merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!(
        (rig.world.tip("HEAD"), status(&rig), rig.world.read("note.txt")),
        (landed.to_string(), before, "one\n".into())
    );
}

#[tokio::test]
async fn a_file_that_was_only_touched_is_no_obstacle() {
    let (rig, task) = with_task(&[("README.md", "# Store\n")]).await;
    let file = fs::File::open(rig.world.repo.join("README.md")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!((rig.world.read("README.md"), status(&rig)), ("# Store\n".into(), String::new()));
}

#[tokio::test]
async fn no_file_of_the_users_is_overwritten() {
    let files =
        [("README.md", "# Store\n"), ("本地.cfg", "x\n"), ("cache/a", "x\n"), ("out", "x\n"), ("new.txt", "x\n")];
    let (rig, task) = with_task(&files).await;
    rig.world.write(".git/info/exclude", "本地.cfg\ncache\nout/\n");
    for (mine, named) in [
        ("本地.cfg", "本地.cfg"),
        ("cache", "cache"),
        ("out/mine", "out"),
        ("new.txt", "new.txt"),
        ("README.md", "README.md"),
    ] {
        rig.world.write(mine, "mine\n");
        refused(&rig, &task, named).await;
        assert_eq!(rig.world.read(mine), "mine\n");
        rig.world.git(&["clean", "-fdx"]);
    }
    rig.world.git(&["add", "README.md"]);
    refused(&rig, &task, "README.md").await;
    rig.world.git(&["reset", "--hard"]);
    merged(rig.merge(&task, Strategy::Squash).await);
}

#[tokio::test]
async fn a_rebase_or_a_merge_in_progress_is_named() {
    let (rig, task) = with_task(NOTE).await;
    rig.world.git(&["-c", "sequence.editor=sed -i 1ibreak", "rebase", "-i", "--root"]);
    refused(&rig, &task, "rebase").await;
    rig.world.git(&["rebase", "--abort"]);
    rig.commit("side", &[("side.txt", "x\n")]);
    rig.world.git(&["merge", "--no-ff", "--no-commit", "side"]);
    refused(&rig, &task, "A merge of main").await;
}

#[tokio::test]
async fn the_base_moves_wherever_it_is_checked_out_or_if_nowhere() {
    let (rig, task) = with_task(NOTE).await;
    rig.world.git(&["switch", "-c", "side"]);
    merged(rig.merge(&task, Strategy::Squash).await);
    rig.world.git(&["worktree", "add", "../linked", "main"]);
    merged(rig.merge(&rig.task("pm/two", &[("two.txt", "2\n")]).await, Strategy::Squash).await);
    assert_eq!([status(&rig), rig.world.git(&["-C", "../linked", "status", "--porcelain"])], ["", ""]);
    assert_eq!([rig.world.read("../linked/note.txt"), rig.world.read("../linked/two.txt")], ["one\n", "2\n"]);
    assert_eq!(rig.world.files("HEAD"), ["README.md", "shop.py"]);
}

#[tokio::test]
async fn a_git_directory_apart_from_its_checkout_is_no_obstacle() {
    let world = world();
    world.git(&["init", "-q", "--separate-git-dir", "../apart"]);
    let rig = Rig::around(world, ForgeKind::Local).await;
    merged(rig.merge(&rig.task("pm/one", NOTE).await, Strategy::Squash).await);
    assert_eq!([status(&rig), rig.world.read("note.txt")], ["", "one\n"]);
    assert!(rig.repo.checked_out_in("main").unwrap().is_some() && rig.repo.checked_out_in("pm/one").unwrap().is_none());
}

#[tokio::test]
async fn a_sparse_checkout_stays_sparse() {
    let (rig, task) = with_task(&[("near/a", "x\n"), ("far/b", "x\n")]).await;
    rig.world.git(&["sparse-checkout", "set", "--sparse-index", "near"]);
    merged(rig.merge(&task, Strategy::Squash).await);
    assert!(status(&rig).is_empty() && rig.world.repo.join("near/a").exists() && !rig.world.repo.join("far").exists());
    let next = rig.task("pm/two", &[("near/a", "y\n"), ("far/b", "y\n"), ("far/c", "y\n")]).await;
    merged(rig.merge(&next, Strategy::Squash).await);
    assert_eq!([status(&rig), rig.world.read("near/a"), rig.world.git(&["show", ":far/b"])], ["", "y\n", "y"]);
    assert!(!rig.world.repo.join("far").exists());
}

#[tokio::test]
async fn staged_work_is_neither_dropped_for_a_folder_nor_in_the_way_of_the_same_change() {
    let (rig, task) = with_task(&[("README.md", "# Store\n"), ("out/a", "x\n")]).await;
    rig.world.write("out", "mine\n");
    rig.world.git(&["add", "out"]);
    refused(&rig, &task, "out").await;
    rig.world.git(&["rm", "-qf", "out"]);
    rig.world.write("README.md", "# Store\n");
    rig.world.git(&["add", "README.md"]);
    rig.world.write("README.md", "# Mine\n");
    merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!([status(&rig), rig.world.read("README.md")], [" M README.md", "# Mine\n"]);
}

#[tokio::test]
async fn files_are_written_under_the_attributes_that_come_with_them() {
    let rig = Rig::new(ForgeKind::Local).await;
    rig.world.commit(&[(".gitattributes", "*.md text\n")]);
    rig.world.git(&["lfs", "install", "--local", "--skip-repo"]);
    rig.world.git(&["switch", "-qc", "pm/one"]);
    rig.world.commit(&[(".gitattributes", "*.bin filter=lfs\n*.bat eol=crlf\n"), ("a.bin", "big\n"), ("a.bat", "x\n")]);
    rig.world.git(&["switch", "-q", "main"]);
    merged(rig.merge(&rig.propose("pm/one", "main").await, Strategy::Squash).await);
    assert_eq!(
        [rig.world.git(&["diff-files"]), rig.world.read("a.bin"), rig.world.read("a.bat")],
        ["", "big\n", "x\r\n"]
    );
    assert!(rig.world.git(&["show", "main:a.bin"]).contains("oid sha256:"));
}

#[tokio::test]
async fn a_submodule_keeps_its_files_and_a_new_one_gets_a_folder() {
    let rig = Rig::new(ForgeKind::Local).await;
    let [one, two] = [rig.world.tip("main"), rig.world.commit(NOTE)];
    let link = |path: &str, commit: &str| {
        rig.world.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
        rig.world.git(&["commit", "-qm", "Link"]);
    };
    link("lib", &one);
    rig.world.git(&["switch", "-qc", "pm/one"]);
    link("lib", &two);
    link("vendor/new", &two);
    rig.world.git(&["switch", "-q", "main"]);
    rig.world.git(&["clone", "-q", "-b", "main", ".", "lib"]);
    rig.world.write("lib/mine", "mine\n");
    merged(rig.merge(&rig.propose("pm/one", "main").await, Strategy::Squash).await);
    assert_eq!([status(&rig), rig.world.tip(":lib"), rig.world.read("lib/mine")], [" M lib", &two, "mine\n"]);
}

#[tokio::test]
async fn a_checkout_on_another_file_system_moves_too() {
    let (rig, task) = with_task(&[("README.md", "# Store\n"), ("new/a", "x\n")]).await;
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let folder = elsewhere.path().to_str().unwrap();
    rig.world.git(&["switch", "-qc", "side"]);
    rig.world.git(&["worktree", "add", "-q", folder, "main"]);
    merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!(
        [rig.world.git(&["-C", folder, "status", "--porcelain"]), rig.world.read(&format!("{folder}/new/a"))],
        ["", "x\n"]
    );
}

#[tokio::test]
async fn the_first_commit_of_a_repository_spares_ignored_files_too() {
    for (strategy, commits) in [(Strategy::Squash, "1"), (Strategy::Rebase, "2"), (Strategy::Merge, "3")] {
        let rig = Rig::around(unborn_world(), ForgeKind::Local).await;
        rig.commit("pm/one", &[("local.cfg", "x\n")]);
        let task = rig.task("pm/one", NOTE).await;
        rig.world.write(".git/info/exclude", "local.cfg\n");
        rig.world.write("local.cfg", "mine\n");
        refused(&rig, &task, "local.cfg").await;
        rig.world.git(&["clean", "-fdx"]);
        merged(rig.merge(&task, strategy).await);
        assert_eq!([&rig.world.git(&["rev-list", "--count", "main"]), &status(&rig)], [commits, ""]);
    }
}

#[tokio::test]
async fn a_rebase_that_would_lose_a_resolution_lands_as_one_commit() {
    let (rig, _) = with_task(&[("README.md", "# Ours\n")]).await;
    rig.commit("pm/one", NOTE);
    let base = rig.world.commit(&[("README.md", "# Theirs\n")]);
    let resolved = rig.world.git(&["commit-tree", "pm/one^{tree}", "-p", "pm/one", "-p", "main", "-m", "Resolve"]);
    rig.world.git(&["branch", "-f", "pm/one", &resolved]);
    merged(rig.merge(&rig.propose("pm/one", "main").await, Strategy::Rebase).await);
    assert_eq!((rig.world.tip("main^"), rig.world.tip("main^{tree}")), (base, rig.world.tip("pm/one^{tree}")));
}

#[tokio::test]
async fn a_merge_that_is_cut_off_in_the_checkout_lands_once() {
    let (rig, task) = with_task(NOTE).await;
    let base = rig.on_forge("main");
    script(&rig, ".git/slow", "touch .git/entered; until test -e .git/go || ! test -e .git; do sleep 0.02; done; cat");
    rig.world.git(&["config", "filter.slow.smudge", ".git/slow"]);
    rig.world.write(".git/info/attributes", "note.txt filter=slow\n");
    let entered = async {
        while !rig.world.repo.join(".git/entered").exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        ended = rig.merge(&task, Strategy::Squash) => panic!("it ended early: {ended:?}"),
        () = entered => {}
    }
    assert_eq!([rig.world.tip("main"), status(&rig)], [base.as_str(), ""]);
    rig.world.write(".git/go", "");
    let landed = merged(rig.reopened("").await.merge(&plan(&task.permit(), Some(&base), Strategy::Squash)).await);
    assert_eq!([rig.world.tip("main"), rig.world.tip("main^"), status(&rig)], [landed.as_str(), base.as_str(), ""]);
}

#[tokio::test]
async fn only_a_real_merge_by_hand_counts_as_one() {
    let (rig, first) = with_task(NOTE).await;
    rig.commit("pm/twin", &[("note.txt", "draft\n")]);
    let twin = rig.task("pm/twin", NOTE).await;
    let [reset, deleted, by_hand] = [
        rig.task("reset", &[("a", "x")]).await,
        rig.task("deleted", &[("b", "x")]).await,
        rig.task("by-hand", &[("c", "x")]).await,
    ];
    merged(rig.merge(&first, Strategy::Squash).await);
    rig.world.git(&["branch", "-f", "reset", "main~"]);
    rig.world.git(&["merge", "--no-edit", "by-hand"]);
    let landed = rig.on_forge("main");
    rig.world.commit(&[("later.txt", "x\n")]);
    rig.world.git(&["branch", "-D", "deleted", "by-hand"]);
    for (task, state) in
        [(twin, PrState::Open), (reset, PrState::Open), (deleted, PrState::Closed), (by_hand, PrState::Merged(landed))]
    {
        assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, state, "{}", task.branch);
    }
}
