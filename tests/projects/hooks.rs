//! A broken hook is the user's to mend, and a refusal the developer's.

use super::*;

const CONVENTIONAL: &str = r#"head -1 "$1" | grep -Eq '^(feat|fix): .{1,30}$' || { echo 'Start with feat:'; exit 1; }"#;

fn submit_with(more: Value) -> Reply {
    let mut arguments = json!({"summary": "Done."});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Reply::call("submit", arguments)
}

fn landed_subject(world: &World, task: &str) -> String {
    world.rolegate(&["merge", task]).exits(0);
    world.git(&["log", "-1", "--format=%s"])
}

#[test]
fn a_hook_that_cannot_run_costs_no_try_and_doctor_finds_it() {
    // The last calls its tool only if a file is staged.
    for (hook, text) in [
        ("pre-commit", "exec /checkout/.venv/bin/lint"),
        ("commit-msg", "python3 -m commit_lint"),
        ("commit-msg", "if then"),
        ("pre-commit", "git diff --cached --name-only | xargs -r absent-linter"),
    ] {
        let world = world();
        world.commit(&[("later.py", "x")]);
        script(&world, &format!(".git/hooks/{hook}"), text);
        let task = run(&world, "Add", [bash("touch a"), submit()]);
        assert!(waiting_for(&world, &task).contains(hook));
        assert_eq!(count(&world, "sent_back"), 0);
        world.rolegate(&["doctor"]).exits(1).says(&format!("The `{hook}` hook can't run"));

        script(&world, &format!(".git/hooks/{hook}"), "true");
        world.model.queue(Role::Developer, [submit()]);
        world.rolegate(&["retry", &task]).exits(0);
        world.expect(&task, "ready");
    }
}

#[test]
fn a_refusal_that_only_sounds_like_a_missing_tool_goes_to_the_developer() {
    let world = world();
    script(&world, ".git/hooks/pre-commit", "test ! -e draft || cat LICENCE");
    world.ready("Add", &["touch draft", "rm draft; touch final"]);
    assert!(world.model.was_shown(Role::Developer, "LICENCE: No such file"));
    world.rolegate(&["doctor"]).says("ok      hooks");
}

#[test]
fn a_message_hook_that_also_refuses_the_bases_last_message_is_not_broken() {
    let world = world();
    script(&world, ".git/hooks/commit-msg", r#"grep -q SHOP- "$1" || { echo 'Ticket ID not found'; exit 1; }"#);
    let task = run(&world, "Add", [bash("touch a"), submit(), submit_with(json!({"commit_message": "SHOP-1 Add"}))]);
    world.expect(&task, "ready");
    world.rolegate(&["doctor"]).says("ok      hooks");
}

#[test]
fn a_hook_that_refuses_the_base_in_the_same_words_blocks_at_the_second_refusal() {
    let world = world();
    script(&world, ".git/hooks/pre-commit", "echo \"shop.py is untidy, found by process $$\"; exit 1");
    let task = world.add("Add", &["touch a"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("shop.py is untidy"));
    assert_eq!((count(&world, "sent_back"), count(&world, "handed_out")), (1, 1));
    world.rolegate(&["doctor"]).says("warning hooks");
}

#[test]
fn the_developer_mends_a_subject_that_the_hook_refuses() {
    let world = world();
    script(&world, ".git/hooks/commit-msg", CONVENTIONAL);
    // It fits alone, and not with the task's id.
    let message = "feat: add a note to the shop";
    let calls = [
        bash("touch a"),
        submit_with(json!({"commit_message": message})),
        submit_with(json!({"commit_message": message, "title": "feat: add a note"})),
    ];
    let task = run(&world, "Add a note", calls);
    assert!(world.model.was_shown(Role::Developer, "would land as `Add a note (PM-task-001)`"));
    world.rolegate(&["status"]).says("feat: add a note (PM-task-001)");
    assert_eq!(landed_subject(&world, &task), "feat: add a note (PM-task-001)");
}

#[test]
fn the_first_commits_subject_stands_in_for_a_refused_title_and_stays() {
    let world = world();
    script(&world, ".git/hooks/commit-msg", CONVENTIONAL);
    let calls = [
        bash("touch a"),
        submit_with(json!({"commit_message": "feat: add a note"})),
        bash("touch b"),
        submit_with(json!({"commit_message": "fix: a typo"})),
    ];
    let task = run(&world, "Add a note", calls);
    world.rolegate(&["revise", &task, "Add another"]).exits(0);
    assert_eq!(landed_subject(&world, &task), "feat: add a note (PM-task-001)");
}

#[test]
fn pre_commit_from_the_checkouts_own_environment_works() {
    let mut world = world();
    let wheels = support::fetched("wheels").display().to_string();
    world.env.extend([("PIP_FIND_LINKS".into(), wheels), ("PIP_NO_INDEX".into(), "1".into())]);
    let hook = json!({"id": "draft", "name": "No drafts", "language": "pygrep", "entry": "DRAFT", "files": "txt$"});
    let settings = json!({"repos": [{"repo": "local", "hooks": [hook]}]}).to_string();
    world.commit(&[(".pre-commit-config.yaml", &settings), (".gitignore", ".venv/\n")]);
    let install = "python3 -m venv .venv && .venv/bin/pip install -q pre-commit && .venv/bin/pre-commit install";
    assert!(world.command("sh").args(["-c", install]).output().unwrap().status.success());
    world.ready("Add a note", &["echo DRAFT > note.txt", "echo final > note.txt"]);
    assert!(world.model.was_shown(Role::Developer, "note.txt:1:DRAFT"));
}
