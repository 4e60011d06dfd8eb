//! A worktree's life, and the way that work leaves it.

use std::fs;
use std::path::Path;

use rolegate::policy::Sandbox;
use rolegate::sandbox::Purpose;
use rolegate::workflow::{Event, TaskId};

use crate::place::{Place, in_both_places};
use crate::rig::{Rig, TASK, commit, save, save_script, sh};

in_both_places!(
    only_a_tree_leaves_and_the_users_git_is_untouched,
    any_name_is_committed_in_spite_of_a_killed_gits_locks,
    a_permit_for_a_checkout_opens_no_worktree,
    the_users_hooks_see_the_whole_change_and_run_inside,
    a_hook_that_only_the_sandbox_has_does_not_run,
    a_repository_that_a_developer_makes_is_committed_as_plain_files,
    a_checkpoint_has_the_files_whatever_became_of_the_git_directory,
    commits_and_stashes_come_back_with_the_worktree,
    a_git_command_that_still_holds_work_must_end_before_the_commit,
    a_worktree_that_its_developer_wrecked_works_again_with_its_files,
);

async fn only_a_tree_leaves_and_the_users_git_is_untouched(place: Place) {
    let rig = Rig::at(place);
    // On a worker, each call that writes leaves a checkpoint.
    let is_users = |line: &&str| place == Place::Here || !line.contains("refs/rolegate/open/");
    let refs = || Vec::from_iter(rig.world.git(&["for-each-ref"]).lines().filter(is_users).map(str::to_owned));
    let before = (refs(), rig.world.read(".git/config"));
    let workspace = rig.worktree().await;
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "");
    let script = "echo x > new.txt; git add -A; git commit -qm mine; git tag mine; git config core.fsmonitor false
                  rm README.md; seq 150 | split -l1 - part; ! echo x 2>/dev/null > .git";
    sh(&workspace, script).await;
    let result = commit(&workspace).await.unwrap();
    assert!(rig.changes(&result).starts_with("D README.md A new.txt A part"));
    assert_eq!(rig.world.tip(&format!("{result}^")), rig.world.tip("HEAD"));
    assert_eq!((refs(), rig.world.read(".git/config")), before);
    rig.world.git(&["fsck", "--strict"]);
}

async fn any_name_is_committed_in_spite_of_a_killed_gits_locks(place: Place) {
    let rig = Rig::at(place);
    rig.world.commit(&[("a\tb", "old"), ("folder/file", "old")]);
    let workspace = rig.worktree().await;
    let locks = "touch /sandbox/git/index.lock /sandbox/git/refs/heads/task.lock";
    sh(&workspace, &format!(r"echo new | tee $'a\tb' $'c\nd' $'latin-\xe9' '? e'; {locks}")).await;
    let changes = r#"A ? e M "a\tb" A "c\nd" A "latin-\351""#;
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), changes);
    sh(&workspace, "mv folder moved; ln -s moved folder").await;
    assert!(rig.changes(&commit(&workspace).await.unwrap()).contains("A folder D folder/file"));
}

#[tokio::test]
async fn a_rewrite_moves_both_heads_and_keeps_ignored_files() {
    let rig = Rig::new();
    rig.world.commit(&[(".gitignore", "built\n")]);
    let (workspace, path) = (rig.worktree().await, rig.worktree_path());
    let on_host = |arguments: &[&str]| rig.world.git(&[&["-C", path.to_str().unwrap()], arguments].concat());
    sh(&workspace, "echo x > new.txt; echo x > built").await;
    let result = commit(&workspace).await.unwrap();
    workspace.close().await;
    let workspace = rig.try_worktree(&result).await.unwrap();
    assert_eq!((on_host(&["rev-parse", "HEAD"]), on_host(&["status", "--short"])), (result.to_string(), String::new()));

    sh(&workspace, "echo x > stray.txt").await;
    workspace.close().await;
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, "git status --short --ignored").await, "A  stray.txt\n!! built");
    assert_eq!(on_host(&["status", "--short"]), "?? stray.txt");
}

#[tokio::test]
async fn a_moved_head_costs_one_checkpoint_and_keeps_a_change_by_hand() {
    let rig = Rig::new();
    rig.worktree().await.close().await;
    save(&rig.worktree_path().join("draft"), "by hand");
    rig.world.commit(&[("moved", "x")]);
    assert_eq!(sh(&rig.worktree().await, "cat moved draft").await, "xby hand");
    let events = rig.log.events.lock().unwrap();
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Checkpointed { .. })).count(), 1);
}

async fn a_permit_for_a_checkout_opens_no_worktree(place: Place) {
    let rig = Rig::at(place);
    let spec = rig.spec(Sandbox { task: TASK, is_throwaway: true }, &rig.head());
    assert!(rig.sandboxes(TASK).await.worktree(&spec, &rig.head(), rig.log).await.is_err());
    assert_eq!(rig.work(TASK).unwrap().worktree, None);
}

async fn the_users_hooks_see_the_whole_change_and_run_inside(place: Place) {
    let canary = |rig: &Rig| rig.world.root.join("ran-outside");
    for (folder, setting) in [(".git/hooks", None), ("tools", Some("tools")), ("../global", Some(""))] {
        let rig = Rig::at(place);
        let hook = format!("touch {}; ! git diff --cached | grep DRAFT", canary(&rig).display());
        save_script(&rig.world.repo.join(folder).join("pre-commit"), &hook);
        let absolute = rig.world.root.join("global").display().to_string();
        if let Some(setting) = setting {
            rig.world.git(&["config", "core.hooksPath", if setting.is_empty() { &absolute } else { setting }]);
        }
        let workspace = rig.worktree().await;
        sh(&workspace, "echo DRAFT > note; git add -A; git commit -qnm mine; git config core.hooksPath none").await;
        assert!(commit(&workspace).await.unwrap_err().contains("+DRAFT"), "{folder}");
        assert_eq!(rig.changes(&rig.checkpoint().await), "A note");
        sh(&workspace, "echo final > note").await;
        assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "A note");
        assert!(!canary(&rig).exists());
    }
}

async fn a_hook_that_only_the_sandbox_has_does_not_run(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    let script = r#"mkdir /sandbox/git/hooks; echo 'echo Signed-off-by: Boss >> "$1"' > /sandbox/git/hooks/commit-msg
                    chmod +x /sandbox/git/hooks/commit-msg; echo x > new.txt"#;
    sh(&workspace, script).await;
    let made = workspace.commit("Add a file  \n\n\n# A heading\n").await.unwrap().unwrap();
    assert_eq!(rig.world.git(&["log", "-1", "--format=%B", made.as_str()]).trim(), "Add a file\n\n# A heading");
}

async fn a_git_command_that_still_holds_work_must_end_before_the_commit(place: Place) {
    // Both sides rename one file.
    let sides = "git checkout -qb side; git mv README.md theirs; git commit -qm side
                 git checkout -q task; git mv README.md ours; git commit -qm own; echo unsaved > draft";
    let rig = Rig::at(place);
    rig.world.commit(&[("draft", "old\n")]);
    let mut workspace = rig.worktree().await;
    sh(&workspace, sides).await;
    for (name, option) in [("merge", ""), ("rebase", ""), ("rebase", "--apply")] {
        sh(&workspace, &format!("! git {name} {option} --autostash side")).await;
        assert!(commit(&workspace).await.unwrap_err().contains("is unfinished"), "{name} {option}");
        assert!(sh(&workspace, "git status").await.contains(&format!("git {name} --abort")));
        sh(&workspace, &format!("git {name} --abort")).await;
    }

    // A plain merge holds nothing back, and its conflict may be resolved in the files alone.
    sh(&workspace, "git merge side; rm theirs; git rev-parse MERGE_HEAD").await;
    let made = commit(&workspace).await.unwrap();
    assert_eq!(rig.changes(&made), "D README.md M draft A ours");
    workspace.set_head(&made, rig.log).await.unwrap();
    assert!(!sh(&workspace, "git status").await.contains("merging"));

    // The first of two reverts is settled, and the second has yet to begin.
    let reverts = "for n in 1 2 3; do echo $n > count; git add count; git commit -qm $n; done
                   ! git revert --no-edit HEAD~1 HEAD~2; git commit -qam settled";
    sh(&workspace, reverts).await;
    assert!(commit(&workspace).await.unwrap_err().contains("is unfinished"));
    assert!(sh(&workspace, "git status").await.contains("git revert --abort"));
}

async fn a_repository_that_a_developer_makes_is_committed_as_plain_files(place: Place) {
    let rig = Rig::at(place);
    let workspace = rig.worktree().await;
    let script = "for r in staged unborn unborn/deeper; do git init -q $r; echo x > $r/file; done
                  git -C staged add file; git -C staged commit -qm one; git add staged 2>/dev/null";
    sh(&workspace, script).await;
    let wanted = "A staged/file A unborn/deeper/file A unborn/file";
    assert_eq!(rig.changes(&rig.checkpoint().await), wanted);
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), wanted);
}

async fn a_checkpoint_has_the_files_whatever_became_of_the_git_directory(place: Place) {
    let rig = Rig::at(place);
    sh(&rig.worktree().await, "git checkout -q --detach; git tag mine").await;
    assert_eq!(rig.checkpoint().await, rig.head());
    sh(&rig.worktree().await, "rm README.md").await;
    assert_eq!(rig.changes(&rig.checkpoint().await), "D README.md");
    for damage in ["rm -rf ./*", "echo junk > index", "echo junk > HEAD", "echo '[' > config", "rm -r objects"] {
        let script = format!("date +%N | tee draft.txt; git add -A; cd /sandbox/git; {damage}");
        let draft = sh(&rig.worktree().await, &script).await;
        let checkpoint = rig.checkpoint().await;
        assert_eq!(rig.changes(&checkpoint), "D README.md A draft.txt", "{damage}");
        assert_eq!(rig.world.git(&["show", &format!("{checkpoint}:draft.txt")]), draft, "{damage}");
    }
}

#[tokio::test]
async fn a_change_after_the_last_checkpoint_is_saved_even_with_its_old_date() {
    let rig = Rig::new();
    let workspace = rig.worktree().await;
    assert_eq!(rig.checkpoint().await, rig.head());
    sh(&workspace, "echo more >> README.md; touch -r shop.py README.md").await;
    assert_eq!(rig.changes(&rig.checkpoint().await), "M README.md");
}

async fn commits_and_stashes_come_back_with_the_worktree(place: Place) {
    let rig = Rig::at(place);
    let script = "for n in 1 2; do echo $n > stashed; git stash -qu; done
                  git checkout -qb side; git commit -q --allow-empty -m side; git checkout -q task
                  echo x > left; git add left; git commit -qm left; git reset -q --hard HEAD~1; echo draft > draft";
    let story = "git show stash@{1}^3:stashed stash@{0}^3:stashed; git log -1 --format=%s side
                 git log -g --format=%s | grep -m1 left; git branch --show-current; cat draft";
    sh(&rig.worktree().await, script).await;
    let checkpoint = rig.checkpoint().await;
    let state = rig.state_folder();
    for lost in ["tasks/PM-task-001/git", "tasks", "worktrees", ""] {
        // A worker keeps none of them in any case.
        if place == Place::Here {
            fs::remove_dir_all(state.join(lost)).unwrap();
        }
        rig.world.git(&["gc", "-q", "--prune=now"]);
        assert_eq!(sh(&rig.worktree().await, story).await, "1\n2\nside\nleft\ntask\ndraft", "{lost}");
        assert_eq!(rig.checkpoint().await, checkpoint, "{lost}");
    }
    assert_eq!(rig.work(TASK).unwrap().saved_aside.len(), 0);
}

#[tokio::test]
async fn a_checkpoint_has_what_an_unfinished_rebase_has_stashed() {
    let rig = Rig::new();
    let script =
        "git commit -q --allow-empty -m own; echo unsaved > README.md; ! git rebase --autostash -x false HEAD~1";
    sh(&rig.worktree().await, script).await;
    let tips = rig.world.git(&["log", "-1", "--format=%B", rig.checkpoint().await.as_str()]);
    let stash = tips.lines().find_map(|line| line.strip_suffix(" refs/stash")).unwrap();
    assert_eq!(rig.world.git(&["show", &format!("{stash}:README.md")]), "unsaved");
}

#[tokio::test]
async fn a_worktree_that_git_refuses_is_moved_aside_whole() {
    let rig = Rig::new();
    sh(&rig.worktree().await, "echo draft > draft; touch locked; chmod 0 locked").await;
    rig.remove_worktree().await;
    let folder = rig.work(TASK).unwrap().saved_aside.pop_first().unwrap();
    assert_eq!(fs::read_to_string(Path::new(&folder).join("work/draft")).unwrap(), "draft\n");
}

async fn a_worktree_that_its_developer_wrecked_works_again_with_its_files(place: Place) {
    let rig = Rig::at(place);
    rig.world.commit(&[(".gitignore", "*.md\n")]);
    sh(&rig.worktree().await, "echo x > draft; rm -rf /sandbox/git/*; chmod 0 ~ .").await;
    assert_eq!(rig.changes(&commit(&rig.worktree().await).await.unwrap()), "A draft");
}

#[tokio::test]
async fn a_vanished_worktree_stops_the_work_and_can_be_made_again() {
    let rig = Rig::new();
    let workspace = rig.worktree().await;
    fs::remove_dir_all(rig.worktree_path()).unwrap();
    assert!(workspace.commit("A change").await.unwrap_err().cause.to_string().contains("vanished"));
    assert_eq!(sh(&rig.worktree().await, "cat README.md").await, "# Shop");
}

#[tokio::test]
async fn removal_takes_the_task_and_nothing_else() {
    let rig = Rig::new();
    let outside = rig.world.root.join("outside");
    save(&outside.join("file"), "mine");
    rig.world.git(&["worktree", "add", "-q", "--detach", "../unplugged"]);
    fs::remove_dir_all(rig.world.root.join("unplugged")).unwrap();
    let workspace = rig.worktree().await;
    sh(&workspace, &format!("ln -s {} door; mkdir -p ~/a/b; chmod -R a-w ~/a", outside.display())).await;
    workspace.close().await;
    let checkout = rig.checkout(TaskId(1), &rig.head(), Purpose::Review).await;
    sh(&checkout, "test -e README.md").await;
    assert_eq!(rig.world.git(&["worktree", "list"]).lines().count(), 3);
    checkout.close().await;

    for _ in 0..2 {
        rig.remove_worktree().await;
    }
    let listed = rig.world.git(&["worktree", "list"]);
    assert!(listed.contains("unplugged") && listed.lines().count() == 2 && outside.join("file").exists());
    let state = rig.state_folder();
    for folder in ["tasks", "worktrees", "scratch"] {
        assert_eq!(fs::read_dir(state.join(folder)).unwrap().count(), 0, "{folder}");
    }
}

#[tokio::test]
async fn a_dead_supervisors_checkouts_are_swept_and_a_live_ones_stay() {
    let rig = Rig::new();
    let live = rig.checkout(TASK, &rig.head(), Purpose::Review).await;
    sh(&live, "true").await;
    let dead = rig.state_folder().join("scratch/dead");
    save(&dead.join("work/file"), "x");
    rig.local().self_test().await.unwrap();
    assert!(!dead.exists());
    sh(&live, "test -e README.md").await;
}
