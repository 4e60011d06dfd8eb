//! Tasks that begin with a change: the user's branch, or the undoing of a merge.

use support::{Role, World};

use crate::{field, settings, world};

fn branch(world: &World, name: &str, files: &[(&str, &str)]) -> String {
    world.git(&["checkout", "-qb", name]);
    let commit = world.commit(files);
    world.git(&["checkout", "-q", "main"]);
    commit
}

#[test]
fn a_branchs_change_is_part_of_the_task_on_the_newest_base_and_the_branch_stays() {
    let world = world();
    let mine = branch(&world, "wip", &[("half.txt", "marker-half\n"), ("README.md", "# Mine\n")]);
    world.commit(&[("later.txt", "later\n"), ("README.md", "# Base\n")]);
    let script = "grep -q '<<<<<<<' README.md && echo '# Both' > README.md; cat half.txt later.txt > whole.txt";
    let task = world.add_with("Finish it", &[script], &["--from", "wip"]);
    world.rolegate(&["run"]).exits(0).says("your branch wip");
    assert!(world.model.was_shown(Role::Developer, "These files conflict: README.md"));
    assert!(world.model.was_shown(Role::Reviewer, "+marker-half"));
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!((world.read("whole.txt"), world.read("README.md")), ("marker-half\nlater\n".into(), "# Both\n".into()));
    assert_eq!(world.tip("wip"), mine);
}

#[test]
fn a_branch_that_gives_nothing_to_start_from_is_refused_by_name() {
    let world = world();
    world.git(&["branch", "same"]);
    let root = world.git(&["commit-tree", "-m", "Apart", "HEAD^{tree}"]);
    world.git(&["branch", "apart", &root]);
    for (name, status, cause) in [
        ("nowhere", 2, "There is no branch `nowhere`"),
        ("main~1", 2, "There is no branch"),
        ("same", 1, "same changes nothing that main lacks"),
        ("apart", 1, "no commit in common"),
    ] {
        world.rolegate(&["task", "add", "Go on", "--from", name]).exits(status).says(cause);
    }
    assert!(world.tasks().is_empty());
}

#[test]
fn a_revert_undoes_just_the_task_however_it_was_merged_and_whatever_git_has_pruned() {
    for strategy in [&[][..], &["--merge"], &["--rebase"]] {
        let world = world();
        settings(&world, "checks = ['true']");
        let task = world.ready("Add notes", &["touch one.txt", "touch two.txt; rm shop.py"]);
        world.rolegate(&["revise", &task, "More"]).exits(0);
        world.commit(&[("before.txt", "")]);
        world.rolegate(&[&["merge", &task], strategy].concat()).exits(0);
        world.commit(&[("after.txt", "")]);
        world.git(&["reflog", "expire", "--expire=now", "--all"]);
        world.git(&["gc", "-q", "--prune=now"]);

        let calls = world.model.requests_of(Role::Developer).len();
        world.rolegate(&["revert", &task]).exits(0).says("checks passed").says("no model wrote it");
        assert!(world.files("main").contains(&"one.txt".into()), "a revert needs the word too");
        world.rolegate(&["say", "merge"]).exits(0);
        assert_eq!(world.files("main"), [".pm/config.toml", "README.md", "after.txt", "before.txt", "shop.py"]);
        assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Revert \"Add notes\" (PM-task-002)");
        assert_eq!(world.model.requests_of(Role::Developer).len(), calls);
        world.rolegate(&["audit"]).exits(0);
        world.rolegate(&["revert", &task]).exits(1).says("main no longer has the change of PM-task-001");
    }
}

#[test]
fn a_revert_that_conflicts_or_fails_a_check_goes_to_a_developer() {
    for (later, script, told) in [
        (("note.txt", "changed\n"), "rm note.txt", "These files conflict: note.txt"),
        ((".pm/config.toml", "checks = ['ls note.txt || ls mended.txt']"), "touch mended.txt", "failed on a clean"),
    ] {
        let world = world();
        let task = world.ready("Note", &["echo note > note.txt; touch also.txt"]);
        world.rolegate(&["revert", &task]).exits(1).says("nothing of it is there to revert");
        world.rolegate(&["merge", &task]).exits(0);
        world.commit(&[later]);
        world.model.develop("This reverts commit", &[script]);
        world.rolegate(&["revert", &task]).exits(0).says("model-a wrote it");
        assert!(world.model.was_shown(Role::Developer, told));
        let files = world.files(&field(&world, "PM-task-002", "head"));
        assert!(!files.contains(&"note.txt".into()) && !files.contains(&"also.txt".into()), "{files:?}");
    }
}

#[test]
fn a_merge_by_hand_is_reverted_whole_or_not_at_all() {
    let more = "touch more.txt; git add more.txt; git commit -qm More";
    for (by_hand, is_reverted) in [
        ("git merge -q --no-edit --no-ff $0".to_owned(), true),
        ("git merge -q --ff-only $0".to_owned(), true),
        (format!("git checkout -q $0; {more}; git checkout -q main; git merge -q --no-edit --no-ff $0"), false),
        (
            format!("{more}; git checkout -q $0; git merge -q --no-edit main; git checkout -q main; git merge -q $0"),
            false,
        ),
    ] {
        let world = world();
        let (before, task) = (world.files("main"), world.ready("Note", &["touch one.txt", "touch two.txt"]));
        world.rolegate(&["revise", &task, "More"]).exits(0);
        assert!(
            world.command("sh").args(["-ec", &by_hand, &field(&world, &task, "branch")]).status().unwrap().success()
        );
        world.rolegate(&["run"]).exits(0).says("merged by hand");
        if is_reverted {
            world.rolegate(&["revert", &task]).exits(0);
            assert_eq!(world.files(&field(&world, "PM-task-002", "head")), before);
        } else {
            world.rolegate(&["revert", &task]).exits(1).says("does not show just what");
        }
    }
}
