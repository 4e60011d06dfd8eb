//! Repositories as people have them, and work that must not be lost.

use std::fs;
use std::path::Path;

use serde_json::json;
use support::{Reply, Role, World};

use crate::{assert_tidy, field, waiting_for, world};

fn land_a_note(world: &World) {
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
}

#[test]
fn a_cancel_keeps_committed_and_unfinished_work() {
    let world = world();
    let task = world.ready("Draft", &["echo one > done.txt"]);
    let write = Reply::call("write", json!({"path": "draft.txt", "content": "unfinished\n"}));
    world.model.queue(Role::Developer, [write, Reply::call("ask", json!({"question": "More?"}))]);
    world.rolegate(&["revise", &task, "Write more"]).exits(0);
    world.rolegate(&["cancel", &task]).exits(0).says("refs/rolegate/PM-task-001/worktree");
    assert_eq!(world.files("refs/rolegate/PM-task-001/worktree"), ["README.md", "done.txt", "draft.txt", "shop.py"]);
    assert_tidy(&world);
}

#[test]
fn what_the_user_left_in_the_worktree_outlasts_the_task_and_a_links_target_is_spared() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    let worktree = field(&world, &task, "worktree");
    fs::write(Path::new(&worktree).join("mine.txt"), "by hand\n").unwrap();
    std::os::unix::fs::symlink(&world.home, Path::new(&worktree).join("door")).unwrap();
    world.rolegate(&["merge", &task]).exits(1);
    world.rolegate(&["cancel", &task]).exits(0);
    assert!(!Path::new(&worktree).exists());
    assert_eq!(world.git(&["show", "refs/rolegate/PM-task-001/worktree:mine.txt"]), "by hand");
    assert!(world.config_file().exists() && !world.files("main").contains(&"mine.txt".into()));
}

#[test]
fn a_commit_by_hand_outlasts_a_revision() {
    let world = world();
    let task = world.ready("Greet", &["echo hi > a.txt", "echo hello > a.txt"]);
    let branch = field(&world, &task, "branch");
    world.git(&["checkout", "-q", &branch]);
    let by_hand = world.commit(&[("b.txt", "mine\n")]);
    world.rolegate(&["revise", &task, "More formal"]).exits(0);
    world.expect(&task, "ready");
    world.git(&["merge-base", "--is-ancestor", &by_hand, &branch]);
    assert_eq!((world.read("a.txt"), world.read("b.txt")), ("hello\n".into(), "mine\n".into()));

    world.rolegate(&["merge", &task]).exits(0).says(&format!("git branch -D {branch}"));
    assert_eq!(world.git(&["status", "--porcelain"]), "", "the branch that the user is on stays");
}

#[test]
fn a_cancel_names_the_other_worktree_that_keeps_its_branch() {
    let world = world();
    let task = world.ready("Greet", &["echo hi > a.txt"]);
    let (branch, folder) = (field(&world, &task, "branch"), world.home.join("aside").display().to_string());
    world.git(&["worktree", "add", "-q", &folder, &branch]);
    world.rolegate(&["cancel", &task]).exits(0).says(&format!("is checked out in {folder}"));
    assert_eq!(world.git(&["-C", &folder, "show", "HEAD:a.txt"]), "hi");
}

#[test]
fn a_squash_by_hand_is_noticed_and_cleaned_up() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.git(&["merge", "-q", "--squash", &field(&world, &task, "branch")]);
    world.git(&["commit", "-q", "-m", "By hand"]);
    world.rolegate(&["run"]).exits(0).says("merged by hand");
    assert_tidy(&world);
}

#[test]
fn a_worktree_that_was_deleted_is_made_again() {
    let world = world();
    let task = world.ready("Greet", &["echo hi > a.txt", "echo there >> a.txt"]);
    fs::remove_dir_all(field(&world, &task, "worktree")).unwrap();
    world.rolegate(&["revise", &task, "More"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("a.txt"), "hi\nthere\n");
}

#[test]
fn a_branch_of_the_same_name_is_left_alone() {
    let world = world();
    world.git(&["checkout", "-q", "-b", "pm/task-001-add-a-note"]);
    let mine = world.commit(&[("mine.txt", "")]);
    world.git(&["checkout", "-q", "main"]);
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(field(&world, &task, "branch").starts_with("pm/task-001-add-a-note-"));
    world.rolegate(&["cancel", &task]).exits(0);
    assert_eq!(world.tip("pm/task-001-add-a-note"), mine);
}

#[test]
fn the_base_is_origins_default_branch_even_from_a_linked_worktree_at_a_long_path() {
    let mut world = world();
    world.git(&["branch", "-m", "develop"]);
    world.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop"]);
    let main_checkout = world.root.join("a long name 项目 ".repeat(8));
    fs::rename(&world.repo, &main_checkout).unwrap();
    world.repo.clone_from(&main_checkout);
    world.git(&["worktree", "add", "-q", "-b", "side", "../linked"]);
    world.repo = world.root.join("linked");
    land_a_note(&world);
    assert!(main_checkout.join("a.txt").exists() && !world.repo.join("a.txt").exists());
}

#[test]
fn an_unknown_base_or_identity_is_named_before_any_token_is_spent() {
    let world = world();
    world.git(&["checkout", "-q", "--detach"]);
    world.rolegate(&["task", "add", "A"]).exits(2).says("No branch is checked out");
    world.git(&["checkout", "-q", "main"]);
    world.add("Add a note", &["echo a > a.txt"]);
    world.write(".pm/config.toml", "base = 'trunk'");
    world.rolegate(&["run"]).exits(2).says("`trunk` does not exist");
    world.write(".pm/config.toml", "");
    fs::write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n").unwrap();
    world.rolegate(&["run"]).exits(2).says("user.name");
    assert!(world.model.requests().is_empty());
}

#[test]
fn two_tasks_land_in_a_repository_with_no_commit() {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    world.add("One", &["echo a > a.txt"]);
    world.ready("Two", &["echo b > b.txt"]);
    world.rolegate(&["merge", "all"]).exits(0);
    assert_eq!(world.git(&["log", "--format=%s"]), "Two (PM-task-002)\nOne (PM-task-001)");
    assert_tidy(&world);
}

#[test]
fn commits_are_signed_or_the_task_says_why_not() {
    let world = world();
    let key = world.home.join("key").display().to_string();
    // libgit2 does not follow this kind of include.
    fs::write(
        world.home.join("signing"),
        format!("[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = {key}\n"),
    )
    .unwrap();
    world.git(&["config", "--global", "includeIf.hasconfig:remote.*.url:*.path", "signing"]);
    world.git(&["remote", "add", "mirror", "elsewhere"]);
    let make_key = |passphrase| {
        let _ = fs::remove_file(&key);
        assert!(
            world
                .command("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", passphrase, "-f", &key])
                .status()
                .unwrap()
                .success()
        );
    };
    make_key("a passphrase");
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("Unlock the key"));

    make_key("");
    world.rolegate(&["retry", &task]).exits(0);
    let head = field(&world, &task, "head");
    world.rolegate(&["merge", &task]).exits(0);
    for commit in [head.as_str(), "main"] {
        assert!(world.git(&["cat-file", "commit", commit]).contains("BEGIN SSH SIGNATURE"));
    }
}

#[test]
fn other_layouts_of_git_carry_a_task_to_the_merge() {
    let layouts: [&[&[&str]]; 4] = [
        &[&["sparse-checkout", "set", "--sparse-index", "docs"]],
        &[&["update-index", "--split-index"], &["config", "core.autocrlf", "input"], &["config", "merge.ff", "false"]],
        &[&["init", "-q", "--separate-git-dir", "../elsewhere.git"]],
        &[&["gc", "-q"], &["config", "core.hooksPath", ".githooks"], &["config", "extensions.worktreeConfig", "true"]],
    ];
    for commands in layouts {
        let world = world();
        world.commit(&[("src/lib.txt", "kept\n")]);
        commands.iter().for_each(|command| drop(world.git(command)));
        let settings = world.git(&["config", "--list"]);
        land_a_note(&world);
        assert_eq!(world.files("main"), ["README.md", "a.txt", "shop.py", "src/lib.txt"], "{commands:?}");
        assert_eq!(world.git(&["config", "--list"]), settings);
        assert_tidy(&world);
    }
}

#[test]
fn a_sha256_repository_works() {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.git(&["init", "-q", "-b", "main", "--object-format=sha256"]);
    world.commit(&[("README.md", "")]);
    land_a_note(&world);
    assert_eq!(field(&world, "PM-task-001", "merge_commit").len(), 64);
}

fn leave_a_draft(world: &World) -> String {
    let task = world.add("Draft", &[]);
    let write = Reply::call("write", json!({"path": "draft.txt", "content": "unfinished\n"}));
    world.model.queue(Role::Developer, [write, Reply::call("ask", json!({"question": "More?"}))]);
    world.rolegate(&["run"]).exits(0);
    task
}

#[test]
fn a_new_clone_at_an_old_path_inherits_nothing() {
    let world = world();
    leave_a_draft(&world);
    fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.git(&["init", "-q", "-b", "main"]);
    world.commit(&[("README.md", "# Another\n")]);
    land_a_note(&world);
    assert_eq!(world.files("main"), ["README.md", "a.txt"]);
}

#[test]
fn a_moved_clone_keeps_its_unfinished_work_and_a_copy_leaves_it_alone() {
    let mut world = world();
    let task = leave_a_draft(&world);
    let original = world.repo.clone();
    assert!(world.command("cp").args(["-a", ".", "../copy"]).status().unwrap().success());
    world.repo = world.root.join("copy");
    world.rolegate(&["cancel", &task]).exits(0);

    world.repo = world.root.join("moved");
    fs::rename(original, &world.repo).unwrap();
    world.model.develop("Draft", &["git status"]);
    world.rolegate(&["answer", &task, "No"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("draft.txt"), "unfinished\n");
    assert_tidy(&world);
}

#[test]
fn a_failed_command_does_not_fix_the_base() {
    let world = world();
    world.git(&["checkout", "-q", "-b", "scratch"]);
    world.rolegate(&["merge", "9"]).exits(2);
    world.git(&["checkout", "-q", "main"]);
    land_a_note(&world);
    assert!(world.files("main").contains(&"a.txt".into()));
}

#[test]
fn a_link_named_pm_is_not_written_through() {
    let world = world();
    std::os::unix::fs::symlink(&world.home, world.repo.join(".pm")).unwrap();
    land_a_note(&world);
    assert!(!world.home.join("iterations.json").exists());
}

#[test]
fn a_task_merges_only_into_the_branch_that_it_was_made_for() {
    let world = world();
    world.git(&["branch", "old"]);
    world.git(&["checkout", "-q", "-b", "develop"]);
    world.commit(&[(".pm/config.toml", "base = 'develop'\nchecks = ['true']")]);
    world.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    let [first, second] = ["a", "b"].map(|name| world.ready(name, &[&format!("echo > {name}")]));
    world.git(&["checkout", "-q", "old"]);
    world.rolegate(&["merge", &first]).exits(0);
    assert!(world.files("develop").contains(&"a".into()));

    world.write(".pm/config.toml", "base = 'main'");
    world.rolegate(&["merge", &second]).exits(1).says("was made for develop");
    world.rolegate(&["retry", &second]).exits(0);
    assert_eq!(world.expect(&second, "ready")["reviews"].as_array().unwrap().len(), 2);
    world.rolegate(&["merge", &second]).exits(0);
    assert_eq!(world.files("main"), ["README.md", "b", "shop.py"]);
}

#[test]
fn a_moved_head_outlasts_gits_garbage_collection() {
    let world = world();
    let task = world.ready("Retitle", &["echo '# Store' > README.md", "echo '# Both' > README.md"]);
    world.commit(&[("README.md", "# Market\n")]);
    world.rolegate(&["merge", &task]).exits(1);
    world.git(&["gc", "-q", "--prune=now"]);
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.git(&["for-each-ref", "refs/rolegate"]), "");
}

#[test]
fn unfinished_edits_that_conflict_with_a_new_base_are_named_and_never_committed_with_markers() {
    let world = world();
    let task = world.add("Retitle", &["true", "echo '# Both' > README.md"]);
    let write = Reply::call("write", json!({"path": "README.md", "content": "# Store\n"}));
    world.model.queue(Role::Developer, [write, Reply::call("ask", json!({"question": "More?"}))]);
    world.rolegate(&["run"]).exits(0);
    world.commit(&[("README.md", "# Market\n")]);
    world.rolegate(&["retry", &task]).exits(0);
    for text in ["These files conflict: README.md", "README.md still has conflict markers"] {
        assert!(world.model.was_shown(Role::Developer, text), "{text}");
    }
    assert_eq!(world.git(&["show", &format!("{}:README.md", field(&world, &task, "head"))]), "# Both");
}

#[test]
fn the_markers_of_a_developers_own_conflict_go_back_to_it() {
    let history = "for n in 1 2 3; do echo $n > count; git add count; git commit -qm $n; done";
    for conflict in [
        "git revert --no-edit HEAD~1",
        "git revert --no-edit HEAD~1; git commit -qam settled; git reset -q --hard",
        "git revert --no-edit HEAD~1; sed -i /^'<'/d count",
        "echo 'count conflict-marker-size=32' > .gitattributes; git revert --no-edit HEAD~1",
    ] {
        let world = world();
        let task = world.ready("Count", &[&format!("{history}; {conflict}; true"), "echo 4 > count"]);
        assert!(world.model.was_shown(Role::Developer, "adds conflict markers to count"), "{conflict}");
        assert_eq!(world.git(&["show", &format!("{}:count", field(&world, &task, "head"))]), "4");
    }
}

#[test]
fn markers_that_are_meant_are_asked_about_once() {
    let (world, example) = (world(), "<<<<<<< ours\n=======\n>>>>>>> theirs\n");
    world.commit(&[("guide", example), ("old", ">>>>>>> a quote\n")]);
    let task = world
        .ready("Test merges", &["echo more >> guide; cp guide input; git mv old new", "true", "echo more >> input"]);
    world.rolegate(&["revise", &task, "Make it longer"]).exits(0);
    let log = world.rolegate(&["log", &task]).exits(0).stdout;
    assert_eq!(log.matches("sent back: it adds conflict markers to input").count(), 1, "{log}");
    assert!(world.model.was_shown(Role::Developer, "adds conflict markers to input."));
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("input"), format!("{example}more\nmore\n"));
}

#[test]
fn what_a_hook_adds_to_the_message_is_on_the_tasks_commit() {
    let world = world();
    world.write(".git/hooks/commit-msg", "#!/bin/sh\nprintf '\\nSigned-off-by: A hook\\n' >> \"$1\"\n");
    assert!(world.command("chmod").args(["+x", ".git/hooks/commit-msg"]).status().unwrap().success());
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    assert_eq!(
        world.git(&["log", "-1", "--format=%B", &field(&world, &task, "head")]),
        "Add a note\n\nSigned-off-by: A hook"
    );
}

#[test]
fn a_path_may_change_its_kind() {
    let world = world();
    world.commit(&[("folder/inner", "1\n"), ("file", "2\n"), ("other/inner", "3\n"), ("gone/inner", "4\n")]);
    let task = world.ready(
        "Swap",
        &[
            "rm -r file gone; mkdir file; echo 5 > file/inner; echo 6 > gone; echo '# Stop' > README.md",
            "rm -r folder; ln -s other folder",
        ],
    );
    let head = || field(&world, &task, "head");
    assert_eq!(world.files(&head()), ["README.md", "file/inner", "folder/inner", "gone", "other/inner", "shop.py"]);
    assert_eq!(world.git(&["show", &format!("{}:README.md", head())]), "# Stop", "an edit of the same size, at once");
    world.rolegate(&["revise", &task, "Link it"]).exits(0);
    assert_eq!(world.files(&head()), ["README.md", "file/inner", "folder", "gone", "other/inner", "shop.py"]);
}

#[test]
fn a_binary_file_too_large_to_hold_is_added_renamed_and_merged_whole() {
    let world = world();
    let added = world.ready("Add data", &["{ head -c 17000000 /dev/zero; echo end; } > data; echo a > a.txt"]);
    world.rolegate(&["diff", &added]).exits(0).says("GIT binary patch").says("+a");
    let [start, head] = [world.tip("main"), crate::field(&world, &added, "head")].map(|id| id.parse().unwrap());
    let on_screen = rolegate::git::Repo::discover(&world.repo).unwrap().patch(&start, &head).unwrap();
    assert!(on_screen.contains("Binary files /dev/null and b/data differ") && on_screen.contains("+a"));
    world.rolegate(&["merge", &added]).exits(0);
    let moved = world.ready("Move it", &["git mv data moved; git mv a.txt b.txt"]);
    world.commit(&[("c.txt", "c")]);
    world.rolegate(&["merge", &moved]).exits(0);
    assert!(world.read("moved") == "\0".repeat(17_000_000) + "end\n");
    assert_eq!(world.files("main"), ["README.md", "b.txt", "c.txt", "moved", "shop.py"]);
    world.rolegate(&["audit"]).exits(0);
}

#[test]
fn a_new_worktree_is_older_than_its_index_and_an_edit_of_the_same_size_is_still_seen() {
    let world = world();
    world.commit(&[("count", "1\n")]);
    let is_older = r#"test "$(stat -c %Y count)" -lt "$(stat -c %Y /sandbox/git/index)""#;
    let task = world.ready("Count on", &[&format!("{is_older} && echo 2 > count")]);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("count"), "2\n");
}

#[test]
fn version_files_above_the_checkout_lie_above_the_worktree() {
    let mut world = world();
    let deeper = world.root.join("src/repo");
    std::fs::create_dir(world.root.join("src")).unwrap();
    std::fs::rename(std::mem::replace(&mut world.repo, deeper), &world.repo).unwrap();
    world.write("../../.tool-versions", "nodejs 18\ngolang 1.22\n");
    world.write("../.tool-versions", "\u{feff}nodejs 20\r\n");
    world.write("../../.python-version", "3.11\n");
    world.write("../.python-version", "3.12");
    let task = world.ready("Look up", &["cat ../.tool-versions ../.python-version > seen"]);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("seen"), "nodejs 20\ngolang 1.22\n3.12\n");
}
