//! A task's PR on a forge, where people and CI have a say too.

use serde_json::json;
use support::{KEY, Reply, Role, until};

use crate::{field, let_clocks_part, object_to_eval, on_both, on_gitea, pr_of};

#[test]
fn an_issue_becomes_a_reviewed_pr_and_then_one_commit() {
    on_both(|world, hosted| {
        let issue = hosted.open_issue("Calculate", "It should add up.");
        let task = world.add_with("Add calc", &[], &["--issue", &issue.to_string()]);
        let write = |content| Reply::call("write", json!({"path": "calc.py", "content": content}));
        let mended = json!({"summary": "Parses a number. Closes #999", "replies": ["No more eval"]});
        let first = json!({"summary": "A draft"});
        world.model.queue(
            Role::Developer,
            [write("eval(text)\n"), Reply::call("submit", first), write("int(text)\n"), Reply::call("submit", mended)],
        );
        object_to_eval(world, "calc.py");
        world.rolegate(&["run"]).exits(0);

        let pr = pr_of(world, &task);
        assert!(world.model.was_shown(Role::Developer, "It should add up."));
        assert_eq!((hosted.reviews(pr).len(), hosted.line_comments(pr).len()), (2, 1));
        let body = hosted.get(&format!("pulls/{pr}"))["body"].as_str().unwrap().to_owned();
        assert!(body.contains("Parses a number") && body.contains(&format!("For #{issue}.")), "{body}");
        assert!(hosted.list(&format!("issues/{pr}/comments"))[0]["body"].as_str().unwrap().contains("No more eval"));

        let moved = hosted.push_by_hand(world, "main", "main", ("later.txt", "x\n"));
        world.rolegate(&["merge", &task]).exits(0);
        assert_eq!(hosted.branches(world), [("main".into(), world.tip("main"))].into());
        assert_eq!((world.tip("main^"), world.read("calc.py")), (moved, "int(text)\n".into()));
        assert_eq!(hosted.get(&format!("issues/{issue}"))["state"], "closed");
    });
}

#[test]
fn a_chain_is_stacked_and_lands_in_order() {
    on_both(|world, hosted| {
        let first = world.add("One", &["echo one > a.txt"]);
        let second = world.add_with("Two", &["echo two > a.txt"], &["--after", &first]);
        world.rolegate(&["run"]).exits(0);
        assert_eq!(
            hosted.get(&format!("pulls/{}", pr_of(world, &second)))["base"]["ref"],
            field(world, &first, "branch")
        );
        world.rolegate(&["merge", "all"]).exits(0);
        assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Two (PM-task-002)\nOne (PM-task-001)");
        assert_eq!(hosted.branches(world), [("main".into(), world.tip("main"))].into());
    });
}

#[test]
fn a_mended_secret_is_in_no_commit_that_is_pushed() {
    let (world, hosted) = on_gitea();
    let task = world.add("Configure", &[&format!("echo 'key = {KEY}' > app.ini"), "echo 'key = $KEY' > app.ini"]);
    assert!(!world.rolegate(&["run"]).exits(0).says("app.ini").stdout.contains(KEY));
    assert_eq!(hosted.branches(&world).len(), 1);
    world.rolegate(&["merge", &task, "--override"]).exits(1);
    assert_eq!(hosted.branches(&world).len(), 1, "an override is no `allow`");

    world.rolegate(&["revise", &task, "Take the key out"]).exits(0);
    let pushed = &hosted.branches(&world)[&field(&world, &task, "branch")];
    assert!(!world.git(&["log", "-p", pushed]).contains(KEY));
}

#[test]
fn a_ci_change_is_pushed_once_allowed_and_another_asks_again() {
    let (world, hosted) = on_gitea();
    let write = |text| format!("mkdir -p .github/workflows; echo '{text}' > .github/workflows/ci.yml");
    let task = world.add("Automate", &[&write("# one"), &write("# two")]);
    world.rolegate(&["run"]).exits(0).says("ci.yml").says("rolegate allow 1");
    world.rolegate(&["allow", &task]).exits(0);
    let pushed = hosted.branches(&world);
    assert_eq!(pushed.len(), 2);
    world.rolegate(&["revise", &task, "Say two"]).exits(0);
    world.expect(&task, "blocked");
    assert_eq!(hosted.branches(&world), pushed);
}

#[test]
fn a_merge_waits_for_ci_up_to_the_limit_and_red_ci_goes_back() {
    on_both(|world, hosted| {
        let task = world.ready("Add a note", &["echo one > a.txt", "echo two > a.txt"]);
        hosted.report_ci(&field(world, &task, "head"), "lint", "pending", "");
        world.configure(&format!("[limits]\nci_wait = '1s'\n{}", hosted.settings()));
        world.rolegate(&["merge", &task]).exits(1).says("ci_wait").says("lint");
        hosted.report_ci(&field(world, &task, "head"), "lint", "failure", "a.txt is too short");
        world.rolegate(&["run"]).exits(0);
        assert!(world.model.was_shown(Role::Developer, "a.txt is too short"));

        world.configure(&hosted.settings());
        let head = field(world, &task, "head");
        hosted.report_ci(&head, "lint", "pending", "");
        let mut merge = world.start(&["merge", &task]);
        until("the second wait", || world.events().iter().filter(|event| event["kind"] == "merge_waits").count() == 2);
        hosted.report_ci(&head, "lint", "success", "");
        assert!(merge.0.wait().unwrap().success());
        assert_eq!(world.read("a.txt"), "two\n");
    });
}

#[test]
fn a_base_that_moves_during_the_wait_for_ci_does_not_start_it_again() {
    on_both(|world, hosted| {
        let task = world.ready("Add a note", &["echo one > a.txt"]);
        let head = field(world, &task, "head");
        hosted.report_ci(&head, "lint", "pending", "");
        let mut merge = world.start(&["merge", &task]);
        until("the wait", || world.events().iter().any(|event| event["checks"] == json!(["lint"])));
        hosted.push_by_hand(world, "main", "main", ("b.txt", "b\n"));
        hosted.report_ci(&head, "lint", "success", "");
        assert!(merge.0.wait().unwrap().success());
        assert_eq!(field(world, &task, "head"), head);
        assert_eq!([world.read("a.txt"), world.read("b.txt")], ["one\n", "b\n"]);
    });
}

#[test]
fn the_word_on_a_pr_is_an_approvers_and_covers_the_head_that_was_ready() {
    on_both(|world, hosted| {
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        let (pr, branch) = (pr_of(world, &task), field(world, &task, "branch"));
        hosted.comment("visitor", pr, "merge");
        hosted.comment("maintainer", pr, "merge 7");
        world.rolegate(&["run"]).exits(0).says("visitor wrote on the PR");
        hosted.comment("maintainer", pr, "merge");
        hosted.push_by_hand(world, &branch, &branch, ("b.txt", "unseen\n"));
        until("the push to be noticed", || {
            world.rolegate(&["run"]).exits(0);
            world.expect(&task, "ready")["reviews"].as_array().unwrap().len() == 2
        });
        world.rolegate(&["run"]).exits(0);
        world.expect(&task, "ready");

        let_clocks_part();
        hosted.comment("maintainer", pr, "Merge it!");
        world.rolegate(&["run"]).exits(0);
        assert!(world.git(&["log", "-1", "--format=%B"]).contains("Approved-By: maintainer\nApproval: word, forge"));
    });
}

#[test]
fn a_pr_closed_by_hand_keeps_its_branch_and_a_cancel_does_not() {
    on_both(|world, hosted| {
        let closed = world.add("One", &["echo a > a.txt"]);
        let cancelled = world.ready("Two", &["echo b > b.txt"]);
        hosted.close_by_hand(pr_of(world, &closed));
        world.rolegate(&["cancel", &cancelled]).exits(0);
        world.expect(&closed, "cancelled");
        assert_eq!(Vec::from_iter(hosted.branches(world).into_keys()), ["main", "pm/task-001-one"]);
        assert_eq!(hosted.get(&format!("pulls/{}", pr_of(world, &cancelled)))["state"], "closed");
    });
}

#[test]
fn a_bad_token_is_named() {
    let (mut world, _hosted) = on_gitea();
    let task = world.add("Add a note", &["echo a > a.txt"]);
    let token = world.env.remove("FORGE_TOKEN").unwrap();
    world.rolegate(&["run"]).exits(2).says("FORGE_TOKEN");
    world.env.insert("FORGE_TOKEN".into(), "0".repeat(40));
    world.rolegate(&["run"]).says("FORGE_TOKEN");
    world.env.insert("FORGE_TOKEN".into(), token);
    world.rolegate(&["retry", &task]);
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");
}
