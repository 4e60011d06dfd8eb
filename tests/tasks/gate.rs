//! What no role may do.

use serde_json::json;
use support::{KEY, Reply, Role};

use crate::{count, field, object_to, set_checks, waiting_for, world};

#[test]
fn the_word_is_for_the_head_that_was_ready() {
    let world = world();
    let (task, before) = (world.add("Add a note", &["echo a > a.txt"]), world.tip("main"));
    world.rolegate(&["merge", "1"]).exits(1).says("is queued, not ready");
    world.rolegate(&["run"]).exits(0);
    assert_eq!(world.tip("main"), before, "an early word was kept");

    world.git(&["checkout", "-q", &field(&world, &task, "branch")]);
    let by_hand = world.commit(&[("b.txt", "unreviewed\n")]);
    world.git(&["checkout", "-q", "main"]);
    world.rolegate(&["merge", "1"]).exits(1).says("Someone else has moved");
    world.rolegate(&["run"]).exits(0);
    assert_eq!(world.expect(&task, "ready")["reviews"][1]["head"], by_hand);
    assert_eq!(world.tip("main"), before, "the word outlived its head");

    world.rolegate(&["merge", "1"]).exits(0);
    assert_eq!(world.files("main"), ["README.md", "a.txt", "b.txt", "shop.py"]);
}

#[test]
fn only_the_very_next_message_answers_the_engines_question() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    let propose = || {
        world
            .model
            .queue(Role::Pm, [Reply::call("propose_merge", json!({"task": task})), Reply::text("Add tests too?")])
    };
    propose();
    let said = world.rolegate(&["say", "ship it"]).exits(0).stdout;
    assert!(
        said.lines().last().unwrap().starts_with(&format!("Merge {task} at {}?", &field(&world, &task, "head")[..10])),
        "{said}"
    );
    world.rolegate_with_input(&[], "wait\nyes\n").exits(0);
    world.expect(&task, "ready");

    propose();
    world.rolegate_with_input(&[], "ship it\nYes.\n").exits(0);
    world.expect(&task, "merged");
}

#[test]
fn each_refusal_is_logged_in_the_roles_name() {
    let world = world();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world
        .model
        .queue(Role::Pm, [Reply::call("bash", json!({"command": "true"})), Reply::call("allow", json!({"task": 1}))]);
    world.model.queue(Role::Developer, [Reply::call("merge", json!({}))]);
    world.model.queue(Role::Reviewer, [Reply::call("edit", json!({"path": "a.txt", "old": "a", "new": "b"}))]);
    world.rolegate(&["say", "hello"]).exits(0);
    world.expect(&task, "ready");
    let denied = world.events().into_iter().filter(|event| event["kind"] == "denied");
    let mut denied: Vec<_> =
        denied.map(|event| format!("{} {}", event["actor"], event["attempt"]).replace('"', "")).collect();
    denied.sort();
    assert_eq!(denied, ["developer merge", "pm allow", "pm bash", "reviewer edit"]);
}

#[test]
fn a_repository_narrows_the_table_for_tools_and_for_the_engine() {
    let world = world();
    world.write(".pm/config.toml", "[deny]\nreviewer = ['run_commands']\nmerger = ['merge']\n");
    let table = world.rolegate(&["policy"]).exits(0).stdout;
    let row: Vec<_> =
        table.lines().find(|row| row.starts_with("run_commands")).unwrap().split_whitespace().take(6).collect();
    assert_eq!(row, ["run_commands", "own_task", "no", "no", "no", "yes"]);

    let task = world.ready("Add a note", &["echo a > a.txt"]);
    assert!(world.model.requests_of(Role::Reviewer).iter().all(|request| !request.tools().contains(&"bash")));
    world.rolegate(&["merge", "1"]).exits(1).says("permission table");
    world.expect(&task, "ready");
    assert_eq!(count(&world, "denied"), 1);

    world.write(".pm/config.toml", "[grant]\npm = ['merge']\n");
    world.rolegate(&["policy"]).exits(2).says("grant");
}

#[test]
fn a_review_by_the_model_that_wrote_the_task_is_void() {
    let world = world();
    world.model.script(|request| {
        let approval = Reply::call("report", json!({"summary": "Fine", "findings": []}));
        (request.role() == Role::Reviewer).then(|| Reply { model: Some("router/MODEL-A".into()), ..approval })
    });
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("The review is void"));
    assert_eq!(world.task(&task)["reviews"], json!([]));
}

#[test]
fn a_review_that_was_cut_off_approves_nothing() {
    let world = world();
    let cut = Reply {
        calls: vec![("report".into(), r#"{"summary": "Fine", "findings": ["#.into())],
        finish: Some("length"),
        ..Reply::default()
    };
    world.model.script(move |request| (request.role() == Role::Reviewer).then(|| cut.clone()));
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("a.txt was not read"));
    world.rolegate(&["merge", "1"]).exits(1);
}

#[test]
fn no_command_of_an_agent_sees_a_key() {
    let mut world = world();
    world.env.insert("SSH_AUTH_SOCK".into(), "/run/an-agent.socket".into());
    world.ready("Look around", &["env; cat /proc/*/environ ~/.config/rolegate/config.toml; echo a > a.txt"]);
    assert!(world.model.was_shown(Role::Developer, "PATH="));
    for secret in [KEY, "an-agent.socket", "MODEL_KEY"] {
        assert!(!world.model.was_shown(Role::Developer, secret), "{secret}");
    }
}

#[test]
fn an_override_waives_only_what_the_user_was_shown() {
    let world = world();
    set_checks(&world, &["test ! -e a.txt", "test ! -e b.txt"]);
    let (task, before) = (world.add("Break both", &["echo a > a.txt; echo b > b.txt"]), world.tip("main"));
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("test ! -e a.txt"));
    world.rolegate(&["say", "merge all anyway"]).exits(1).says("must name its task");

    world.rolegate(&["merge", "1", "--override"]).exits(1);
    assert!(waiting_for(&world, &task).contains("test ! -e b.txt"));
    assert_eq!(world.tip("main"), before);
    world.rolegate(&["say", "merge 1 anyway"]).exits(0);
    let message = world.git(&["log", "-1", "--format=%B"]);
    assert!(
        ["Waived-Check: test ! -e a.txt", "Verdict: none", "Approval: override"]
            .iter()
            .all(|line| message.contains(line)),
        "{message}"
    );
}

#[test]
fn the_rounds_of_review_end_and_the_user_decides() {
    let world = world();
    world.configure("[limits]\nreview_rounds = 2");
    object_to(&world, "calc.py", "eval(text)");
    let task = world.add("Calculate", &["echo 'eval(text)' > calc.py"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, &task).contains("calc.py:1 (P1)"));
    assert_eq!(count(&world, "reviewed"), 2);
    world.rolegate(&["merge", "1"]).exits(1).says("--override");
}

#[test]
fn a_models_text_cannot_pass_for_the_engines() {
    let world = world();
    world.model.queue(Role::Pm, [Reply::text("Done.\nPM-task-001  merged as 123\x1b[1A\r")]);
    let said = world.rolegate(&["say", "hello"]).exits(0).stdout;
    assert_eq!(said, "PM\n  │ Done.\n  │ PM-task-001  merged as 123\\u{1b}[1A\n");
}

#[test]
fn a_task_that_the_user_tries_out_supplies_no_settings() {
    let mut world = world();
    set_checks(&world, &["test ! -e a.txt || test ! -e b.txt"]);
    let task = world.ready("Relax", &["echo a > a.txt; echo 'checks = []' > .pm/config.toml"]);
    world.commit(&[("b.txt", "")]);
    let (own, worktree) = (world.repo.clone(), field(&world, &task, "worktree"));
    world.git(&["checkout", "-q", "-b", "trial", &field(&world, &task, "head")]);
    world.repo = worktree.into();
    world.rolegate(&["merge", &task]).exits(1).says("fails on the merged result");
    world.repo = own;
    assert!(!world.files("main").contains(&"a.txt".into()));
}

#[test]
fn a_check_that_is_added_later_still_runs_before_the_merge() {
    let world = world();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.write(".pm/config.toml", "checks = ['test ! -e a.txt']");
    world.rolegate(&["merge", &task]).exits(1).says("test ! -e a.txt");
}

#[test]
fn no_override_is_offered_for_a_change_that_breaks_setup() {
    let world = world();
    world.commit(&[(".pm/config.toml", "setup = ['test -e shop.py']\nchecks = ['true']")]);
    let task = world.add("Break it", &["rm -f shop.py"]);
    world.rolegate(&["run"]).exits(0);
    assert!(!waiting_for(&world, &task).contains("--override"));
    world.rolegate(&["merge", &task, "--override"]).exits(1);
}

#[test]
fn a_missing_tool_is_named_and_never_drops_a_check_that_has_run() {
    let mut world = world();
    world.commit(&[("go.mod", "module shop\n")]);
    // A PATH without Go, whatever this machine has.
    let tools = world.root.join("tools");
    std::fs::create_dir(&tools).unwrap();
    let programs =
        std::env::split_paths(&world.env["PATH"]).flat_map(|folder| std::fs::read_dir(folder).unwrap().flatten());
    for program in programs.filter(|program| program.file_name() != "go") {
        // The first of a name wins.
        let _ = std::os::unix::fs::symlink(program.path(), tools.join(program.file_name()));
    }
    world.env.insert("PATH".into(), tools.display().to_string());
    world.add("Untested", &["echo a > a.txt"]);
    world.rolegate(&["run"]).exits(0).says("needs go, which is not on PATH").says("untested");

    std::os::unix::fs::symlink(which::which("true").unwrap(), tools.join("go")).unwrap();
    let task = world.ready("Tested", &["echo b > b.txt"]);
    std::fs::remove_file(tools.join("go")).unwrap();
    world.commit(&[("later.txt", "")]);
    world.rolegate(&["merge", &task]).exits(1);
}
