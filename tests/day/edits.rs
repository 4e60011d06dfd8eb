//! Edits and commits by hand, in the worktree, in `shell` and on the branch.

use serde_json::json;
use support::{Reply, Role, World, until};

use crate::{count, field, settings, world};

#[track_caller]
fn in_worktree(world: &World, task: &str, script: &str) {
    let mut shell = world.command("sh");
    let ran = shell.current_dir(field(world, task, "worktree")).args(["-ec", script]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

fn kept_refs(world: &World) -> String {
    world.git(&["for-each-ref", "refs/rolegate"])
}

#[test]
fn an_edit_shows_at_once_and_needs_checks_a_review_and_a_new_word() {
    let world = world();
    settings(&world, "checks = ['cat note.txt']");
    let (task, base) = (world.ready("Note", &["echo theirs > note.txt"]), world.tip("main"));
    in_worktree(&world, &task, "echo mine >> note.txt");
    let logged = world.events().len();
    world.rolegate(&["status"]).exits(0).says("was edited by hand, in note.txt");
    world.rolegate(&["diff", &task]).exits(0).says("+theirs\n+mine\n");
    assert_eq!(world.events().len(), logged, "looking logs nothing");

    world.rolegate(&["merge", &task]).exits(1).says("your word does not cover that edit");
    assert_eq!(world.tip("main"), base);
    let calls = world.model.requests_of(Role::Developer).len();
    world.rolegate(&["run"]).exits(0).says("edits to note.txt");
    assert_eq!((count(&world, "checks_passed"), count(&world, "reviewed")), (2, 2));
    assert!(world.model.was_shown(Role::Reviewer, "+mine") && world.model.was_shown(Role::Reviewer, "edited these"));
    assert_eq!(world.model.requests_of(Role::Developer).len(), calls);

    // The same line again must not conflict with the edit that was taken in.
    in_worktree(&world, &task, "sed -i s/mine/better/ note.txt");
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!((world.read("note.txt").as_str(), kept_refs(&world).as_str()), ("theirs\nbetter\n", ""));
    assert!(
        world.events().iter().filter(|event| event["kind"] == "edited_by_hand").all(|event| event["actor"] == "user")
    );
    world.rolegate(&["audit"]).exits(0);
}

#[test]
fn a_commit_by_hand_keeps_its_message_wherever_it_was_made() {
    let commit = |name: &str| format!("touch {name} && git add {name} && git commit -qm 'Add {name}'");
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    in_worktree(&world, &task, &commit("in-worktree"));
    world.rolegate(&["run"]).exits(0);
    let other = world.ready("Other", &["touch other.txt"]);
    world.rolegate_with_input(&["shell", &other], &commit("in-shell")).exits(0);
    let third = world.ready("Third", &["touch third.txt"]);
    world.git(&["checkout", "-q", &field(&world, &third, "branch")]);
    assert!(world.command("sh").args(["-ec", &commit("on-branch")]).status().unwrap().success());
    world.git(&["checkout", "-q", "main"]);
    world.rolegate(&["status"]).exits(0).says(&format!("{third} was edited by hand, in on-branch"));
    world.rolegate(&["diff", &third]).exits(0).says("b/on-branch").says("b/third.txt");

    world.rolegate(&["run"]).exits(0);
    for (task, name) in [(&task, "in-worktree"), (&other, "in-shell"), (&third, "on-branch")] {
        assert_eq!(world.git(&["log", "-1", "--format=%s", &field(&world, task, "head")]), format!("Add {name}"));
    }
    world.rolegate(&["merge", "all"]).exits(0);
    assert_eq!((world.files("main").len(), kept_refs(&world).as_str()), (8, ""));
}

#[test]
fn what_setup_a_build_or_a_developers_process_leaves_is_no_edit() {
    let world = world();
    world.commit(&[(".gitignore", "build/\n")]);
    settings(&world, "setup = ['touch installed.txt; echo more >> README.md']");
    let writer = "(while :; do date +%N >> server.log; sleep 0.01; done) >/dev/null 2>&1 &\ntouch note.txt";
    let task = world.ready("Note", &[writer]);
    in_worktree(&world, &task, "mkdir build; touch build/out shop.py");
    let head = field(&world, &task, "head");
    assert!(!world.rolegate(&["status"]).exits(0).stdout.contains("by hand"));
    world.rolegate(&["run"]).exits(0);
    assert_eq!((field(&world, &task, "head"), count(&world, "edited_by_hand")), (head, 0));
    world.rolegate(&["merge", &task]).exits(0);
}

#[test]
fn an_edit_that_is_undone_costs_no_review() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    in_worktree(&world, &task, "touch scratch.txt");
    world.rolegate(&["merge", &task]).exits(1);
    in_worktree(&world, &task, "rm scratch.txt");
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!((count(&world, "reviewed"), count(&world, "work_missing"), kept_refs(&world).as_str()), (1, 0, ""));
}

#[test]
fn an_edit_in_a_worktree_that_is_behind_its_head_undoes_nothing_of_the_base() {
    let world = world();
    let first = world.ready("First", &["touch first.txt"]);
    let second = world.add_with("Second", &["touch second.txt"], &["--after", &first]);
    world.rolegate(&["run"]).exits(0);
    in_worktree(&world, &first, "touch mine-1.txt");
    world.rolegate(&["run"]).exits(0);
    in_worktree(&world, &second, "test ! -e mine-1.txt; touch mine-2.txt");
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", "all"]).exits(0);
    assert_eq!(world.files("main"), ["README.md", "first.txt", "mine-1.txt", "mine-2.txt", "second.txt", "shop.py"]);
}

#[test]
fn an_edit_can_mend_what_the_developer_could_not() {
    let world = world();
    settings(&world, "checks = ['! grep -r broken note.txt']");
    let task = world.add("Note", &["echo broken > note.txt"]);
    world.rolegate(&["run"]).exits(0).says("No tries are left");
    let calls = world.model.requests_of(Role::Developer).len();
    in_worktree(&world, &task, "echo mended > note.txt");
    world.rolegate(&["run"]).exits(0);
    let head = world.expect(&task, "ready")["head"].as_str().unwrap().to_owned();
    assert_eq!(world.model.requests_of(Role::Developer).len(), calls);
    assert!(!world.git(&["log", "-p", &format!("main..{head}")]).contains("broken"));
}

#[test]
fn a_developer_that_gets_an_edited_task_has_the_edit_and_is_told_whose_it_is() {
    let world = world();
    settings(&world, "checks = ['test ! -e mine.txt || test -e mended.txt']");
    let task = world.ready("Note", &["touch note.txt", "git status --short > mended.txt"]);
    in_worktree(&world, &task, "touch mine.txt");
    world.rolegate(&["run"]).exits(0);
    assert!(world.model.was_shown(Role::Developer, "The user has edited these files by hand"));
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("mended.txt"), "?? mended.txt\n");
    assert!(world.files("main").contains(&"mine.txt".into()));
}

#[test]
fn unfinished_work_can_be_read_while_it_goes_on_and_an_edit_does_not_end_a_pause() {
    let world = world();
    settings(&world, "setup = ['touch installed.txt']");
    let task = world.add("Work slowly", &["touch rest.txt"]);
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "echo half > half.txt; sleep 600"}))]);
    let _running = world.start(&["run"]);
    until("the unfinished work", || world.rolegate(&["diff", &task]).stdout.contains("+half"));
    assert!(!world.rolegate(&["diff", &task]).says("the unfinished work of").stdout.contains("installed"));

    world.rolegate(&["pause", &task]).exits(0);
    in_worktree(&world, &task, "echo mine >> half.txt");
    world.rolegate(&["status"]).exits(0).says("in half.txt. Its developer will go on from that.");
    world.rolegate(&["run"]).exits(0).says("You paused it");
    world.rolegate(&["retry", &task]).exits(0);
    assert!(world.model.was_shown(Role::Developer, "part of the task: half.txt"));
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("half.txt"), "half\nmine\n");
}
