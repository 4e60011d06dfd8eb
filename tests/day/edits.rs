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
    world.rolegate(&["audit"]).exits(0).says("edited by hand  note.txt");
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

    world.rolegate(&["run"]).exits(0).says("edits to on-branch");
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

#[test]
fn only_a_run_or_the_word_looks_at_a_worktree() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    in_worktree(&world, &task, "touch .note.txt.swp");
    world.rolegate(&["say", "How is it going?"]).exits(0);
    world.rolegate(&["say", "--detach", "And now?"]).exits(0);
    until("the reply", || count(&world, "replied") == 2);
    world.rolegate(&["say", "And now?"]).exits(0);
    assert_eq!(count(&world, "edited_by_hand"), 0);
    world.rolegate(&["run", "--detach"]).exits(0);
    until("the edit to be taken in", || count(&world, "reviewed") == 2);
    world.rolegate(&["run"]).exits(0);
}

#[test]
fn a_commit_from_the_sandbox_names_no_other_author_and_closes_no_issue() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    let commit = "touch b; git add b; git commit -qm 'Add b' -m 'Closes #7' -m 'Signed-off-by: Other <other@example.org>' \
                  --author 'Other <other@example.org>'";
    world.rolegate_with_input(&["shell", &task], commit).exits(0);
    world.rolegate(&["run"]).exits(0);
    let made = world.git(&["log", "-1", "--format=%an %B", &field(&world, &task, "head")]);
    assert!(made.starts_with("Test User Add b") && !made.contains("Other") && !made.contains("Closes #7"), "{made}");
}

#[test]
fn an_edit_elsewhere_does_not_let_conflict_markers_through() {
    let world = world();
    let task = world.ready("Note", &["echo mine > README.md", "true"]);
    world.commit(&[("README.md", "theirs\n")]);
    world.rolegate(&["merge", &task]).exits(1);
    world.rolegate(&["run"]).exits(0).says("still has conflict markers");
    in_worktree(&world, &task, "touch other.txt");
    world.rolegate(&["run"]).exits(0).says("still has conflict markers");
    in_worktree(&world, &task, "echo both > README.md");
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("README.md"), "both\n");
}

#[test]
fn a_stash_outlasts_an_edit_and_the_developers_next_turn() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt", "touch more.txt"]);
    world.rolegate_with_input(&["shell", &task], "echo precious > x; git add x; git stash -q; touch y").exits(0);
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["revise", &task, "More"]).exits(0);
    world.rolegate_with_input(&["shell", &task], "git stash show -p").exits(0).says("+precious");
    in_worktree(&world, &task, "touch z");
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0).says("refs/rolegate/PM-task-001/worktree");
    assert_ne!(world.git(&["log", "--glob=refs/*", "-m", "--format=%H", "-Sprecious"]), "");
}

#[test]
fn an_edit_that_cannot_be_taken_in_stops_the_merge_once() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    // As `git worktree repair` does.
    in_worktree(&world, &task, "touch -d yesterday .git; touch mine.txt");
    world.rolegate(&["merge", &task]).exits(1).says("They are kept as refs/rolegate/PM-task-001/aside");
    world.rolegate(&["merge", &task]).exits(0);
    assert!(world.files("refs/rolegate/PM-task-001/aside").contains(&"mine.txt".into()));
}

/// A ready task that was sent back, and whose developer has run the script and asked a question.
fn asking(world: &World, script: &str) -> String {
    let task = world.ready("Note", &["touch note.txt", "true"]);
    let steps = [Reply::call("bash", json!({"command": script})), Reply::call("ask", json!({"question": "Which?"}))];
    world.model.queue(Role::Developer, steps);
    world.rolegate(&["revise", &task, "More"]).exits(0).says("Which?");
    task
}

#[test]
fn an_edit_that_is_undone_no_longer_stops_an_override() {
    let world = world();
    let task = asking(&world, "true");
    in_worktree(&world, &task, "touch scratch.txt");
    world.rolegate(&["merge", &task, "--override"]).exits(1).says("edited by hand");
    in_worktree(&world, &task, "rm scratch.txt");
    world.rolegate(&["status"]).exits(0);
    world.rolegate(&["merge", &task, "--override"]).exits(0);
}

#[test]
fn deleting_one_unfinished_file_is_an_edit_and_no_lost_worktree() {
    let world = world();
    let task = asking(&world, "touch good.txt bad.txt");
    in_worktree(&world, &task, "rm bad.txt");
    world.rolegate(&["answer", &task, "That one"]).exits(0).says("edited by hand: bad.txt");
    assert!(count(&world, "work_missing") == 0 && world.model.was_shown(Role::Developer, "part of the task: bad.txt"));
}

#[test]
fn a_commit_on_the_branch_does_not_end_a_pause() {
    let world = world();
    let task = world.ready("Note", &["touch note.txt"]);
    world.model.queue(Role::Developer, [Reply::call("bash", json!({"command": "touch half.txt; sleep 600"}))]);
    let _running = world.start(&["revise", &task, "More"]);
    until("the unfinished work", || world.rolegate(&["diff", &task]).stdout.contains("half.txt"));
    world.rolegate(&["pause", &task]).exits(0);
    world.git(&["checkout", "-q", &field(&world, &task, "branch")]);
    let mine = world.commit(&[("mine.txt", "")]);
    world.git(&["checkout", "-q", "main"]);
    world.rolegate(&["run"]).exits(0).says("You paused it");
    assert_eq!(field(&world, &task, "head"), mine);
}
