//! The ordinary course of a task.

use serde_json::json;
use support::{Reply, Role};

use crate::{assert_tidy, count, field, object_to, plan, set_checks, waiting_for, world};

#[test]
fn a_request_ends_as_one_commit_on_the_users_word() {
    let world = world();
    world.commit(&[("AGENTS.md", "Prices are in cents.\n")]);
    set_checks(&world, &["test -e tax.py"]);
    let before = world.tip("main");
    world
        .model
        .queue(Role::Pm, [plan(json!([{"title": "Add tax", "body": "Tax is a fifth."}])), Reply::text("On it.")]);
    world.model.develop("Tax is a fifth.", &["echo 'RATE = 0.2' > tax.py"]);

    world.rolegate(&["say", "Charge tax"]).exits(0).says("│ On it.").says("PM-task-001 is ready").says("tax.py +1 -0");
    let head = field(&world, "PM-task-001", "head");
    assert_eq!(world.tip("main"), before);
    assert_eq!(world.tip("pm/task-001-add-tax"), head);
    for role in [Role::Pm, Role::Developer, Role::Reviewer] {
        assert!(world.model.was_shown(role, "Prices are in cents."), "{role:?}");
    }
    world.rolegate(&["diff", "1"]).exits(0).says("+RATE = 0.2");
    world.rolegate(&["show", "1"]).exits(0).says("called bash").says("Nothing stands out");

    let calls = world.model.requests().len();
    world.rolegate(&["say", "Merge it."]).exits(0).says("merged as");
    assert_eq!(world.model.requests().len(), calls);
    assert_eq!(world.git(&["log", "-1", "--format=%P|%an|%s"]), format!("{before}|Test User|Add tax (PM-task-001)"));
    let trailers = format!(
        "Task: PM-task-001\nDeveloper-Model: model-a\nReviewer-Model: model-b\nReviewed-Commit: {head}\nVerdict: approve\n\
         Approved-By: Test User <user@example.org>\nApproval: word, terminal"
    );
    assert_eq!(world.git(&["log", "-1", "--format=%(trailers)"]), trailers);
    assert_tidy(&world);
    assert_eq!(world.git(&["for-each-ref", "refs/rolegate"]), "");
    let index: serde_json::Value = serde_json::from_str(&world.read(".pm/iterations.json")).unwrap();
    assert_eq!(index, world.rolegate(&["status", "--json"]).json());
}

#[test]
fn the_pm_remembers_and_reads_only_the_base() {
    let world = world();
    world.write("shop.py", "uncommitted\n");
    world.model.queue(Role::Pm, [Reply::call("read", json!({"path": "shop.py"})), Reply::text("Francs or euros?")]);
    world.rolegate_with_input(&[], "Add a currency\n\nFrancs\n").exits(0);
    let last = world.model.requests().pop().unwrap().text();
    assert!(["Add a currency", "sum(prices)", "Francs or euros?"].iter().all(|text| last.contains(text)), "{last}");
    assert!(!last.contains("uncommitted"));
}

#[test]
fn a_blocker_goes_back_and_a_dispute_reaches_the_reviewer() {
    let world = world();
    let task = world.add("Calculate", &[]);
    let write = Reply::call("write", json!({"path": "calc.py", "content": "eval(text)\n"}));
    let dispute = json!({"summary": "Adds calc", "replies": ["Only tests call it"]});
    let mend = Reply::call("edit", json!({"path": "calc.py", "old": "eval", "new": "int"}));
    let submit = || Reply::call("submit", json!({"summary": "Adds calc"}));
    world.model.queue(Role::Developer, [write, submit(), Reply::call("submit", dispute), mend, submit()]);
    object_to(&world, "calc.py", "eval(text)");
    world.rolegate(&["run"]).exits(0);

    let reviews = world.expect(&task, "ready")["reviews"].as_array().unwrap().clone();
    assert_eq!(
        Vec::from_iter(reviews.iter().map(|one| &one["verdict"])),
        ["request_changes", "request_changes", "approve"]
    );
    assert_eq!(reviews[0]["head"], reviews[1]["head"], "a dispute adds no commit");
    assert!(world.model.was_shown(Role::Developer, "This runs the user's input"));
    assert!(world.model.was_shown(Role::Reviewer, "Only tests call it"));
}

#[test]
fn an_answer_reaches_a_later_developer_and_the_reviewer() {
    let world = world();
    let task = world.add("Set a currency", &["true", "true", "echo CHF > currency.txt"]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which one?"}))]);
    world.rolegate(&["run"]).exits(0).says("Which one?");
    world.model.queue(Role::Pm, [Reply::call("answer", json!({"task": 1, "text": "Swiss francs"}))]);
    world.rolegate(&["say", "francs"]).exits(0);

    world.expect(&task, "ready");
    let newcomer = world.model.requests_of(Role::Developer).pop().unwrap().text();
    assert!(newcomer.contains("Another developer began") && newcomer.contains("Swiss francs"), "{newcomer}");
    assert!(world.model.was_shown(Role::Reviewer, "Swiss francs"));
}

#[test]
fn a_proposal_starts_only_when_accepted() {
    let world = world();
    let propose = |title| Reply::call("propose_task", json!({"title": title, "body": format!("Please: {title}")}));
    let first = world.add("Add a note", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [propose("Tidy"), propose("Rewrite")]);
    world.model.develop("Please: Tidy", &["echo b > b.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert!(waiting_for(&world, "PM-task-002").contains(&first));
    world.rolegate(&["retry", "2"]).exits(1).says("task accept 2");

    world.rolegate(&["task", "accept", "2"]).exits(0);
    world.rolegate(&["task", "drop", "3"]).exits(0);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(Vec::from_iter(world.tasks().iter().map(|task| task["state"].clone())), ["ready", "ready", "cancelled"]);
}

#[test]
fn a_lock_file_alone_is_ready_and_says_that_nothing_was_read() {
    let world = world();
    let task = world.add("Update", &["echo '{}' > package-lock.json"]);
    world.rolegate(&["run"]).exits(0).says("The reviewer read nothing").says("untested");
    assert_eq!(world.expect(&task, "ready")["reviews"][0]["verdict"], "comment");
}

#[test]
fn the_prs_title_follows_the_setting() {
    let world = world();
    world.write(".pm/config.toml", "pr_title = 'feat: {title} ({id})'");
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    assert_eq!(world.task(&task)["pr"]["title"], "feat: Add a note (PM-task-001)");
}

#[test]
fn a_wrong_call_names_the_cause_and_loses_nothing() {
    let mut world = world();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["show", "7"]).exits(2).says("no task PM-task-007");
    world.rolegate(&["merge", "seven"]).exits(2).says("`seven` is not a task");
    world.rolegate(&["answer", "1", "yes"]).exits(1).says("no question");
    world.rolegate(&["task", "add", " "]).exits(2).says("title is empty");
    world.rolegate(&["task", "add", "Next", "--after", "9"]).exits(2).says("PM-task-009");
    world.rolegate_with_input(&[], &"x".repeat(300_000)).exits(2).says("the limit is 200000");
    let key = world.env.remove("MODEL_KEY").unwrap();
    world.rolegate(&["run"]).exits(2).says("MODEL_KEY");
    world.rolegate(&["say", "hello"]).exits(2).says("MODEL_KEY");
    assert_eq!((world.tasks().len(), count(&world, "said")), (1, 0));

    world.env.insert("MODEL_KEY".into(), key);
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");
    world.env.remove("MODEL_KEY");
    world.rolegate(&["merge", "all"]).exits(0);
}

#[test]
fn the_demo_needs_no_settings_and_waits_for_the_word() {
    let world = world();
    std::fs::remove_file(world.config_file()).unwrap();
    std::fs::remove_file(world.home.join(".gitconfig")).unwrap();
    world.rolegate(&["demo"]).exits(0).says("are scripts").says("request_changes").says("nothing was merged");
    world
        .rolegate_with_input(&["demo"], "ship it\nmerge\n")
        .exits(0)
        .says("I can't merge")
        .says("Reviewer-Model: scripted-reviewer");
}

#[test]
fn the_merge_setting_chooses_what_a_plain_word_does_and_a_flag_wins() {
    let world = world();
    world.commit(&[(".pm/config.toml", "merge = 'merge'\n")]);
    let parents = || world.git(&["log", "-1", "--format=%P"]).split(' ').count();
    world.add("One", &["echo a > a.txt"]);
    world.add("Two", &["echo b > b.txt"]);
    world.rolegate(&["run"]).exits(0).says("Merge commit");
    world.rolegate(&["say", "merge 1"]).exits(0);
    assert_eq!(parents(), 2);
    world.rolegate(&["merge", "2", "--squash"]).exits(0);
    assert_eq!(parents(), 1);
}
