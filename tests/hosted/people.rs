//! What people do on the forge at awkward moments.

use serde_json::json;
use support::{Hosted, Reply, Role, World, until};

use crate::{let_clocks_part, on_gitea, on_github, pr_of};

fn branch_of(world: &World, task: &str) -> String {
    world.task(task)["branch"].as_str().unwrap().to_owned()
}

fn pushed_files(world: &World, hosted: &Hosted, task: &str) -> Vec<String> {
    world.files(&hosted.branches(world)[&branch_of(world, task)])
}

/// Leaves the task in the middle of a revision, with a file written and nothing submitted.
fn start_revising(world: &World, task: &str) {
    let write = Reply::call("write", json!({"path": "more.txt", "content": "more\n"}));
    world.model.queue(Role::Developer, [write, Reply::call("ask", json!({"question": "Go on?"}))]);
    world.rolegate(&["revise", task, "More"]).exits(0);
}

#[test]
fn what_a_force_push_removed_stays_removed() {
    let (world, hosted) = on_gitea();
    let task = world.ready("Add notes", &["echo a > a.txt; echo private > private.txt", "true"]);
    start_revising(&world, &task);
    world.git(&["checkout", "-q", "--detach", "main"]);
    let amended = world.commit(&[("a.txt", "a\n")]);
    world.git(&["checkout", "-q", "main"]);
    hosted.push(&world, &format!("+{amended}:refs/heads/{}", branch_of(&world, &task)));
    until("the forge to see it", || hosted.get(&format!("pulls/{}", pr_of(&world, &task)))["head"]["sha"] == amended);
    world.rolegate(&["answer", &task, "Yes"]).exits(0);
    world.expect(&task, "ready");
    assert_eq!(pushed_files(&world, &hosted, &task), ["README.md", "a.txt", "more.txt", "shop.py"]);
    assert!(!world.git(&["log", "--name-only", &branch_of(&world, &task)]).contains("private.txt"));
}

#[test]
fn what_was_scrubbed_from_the_base_is_not_pushed_again() {
    let (world, hosted) = on_gitea();
    let clean = world.tip("main");
    hosted.push_by_hand(&world, "main", "main", ("private.txt", "private\n"));
    let task = world.add("Add a note", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Go on?"}))]);
    world.rolegate(&["run"]).exits(0);
    hosted.push(&world, &format!("+{clean}:refs/heads/main"));
    world.rolegate(&["answer", &task, "Yes"]).exits(0);
    assert_eq!(pushed_files(&world, &hosted, &task), ["README.md", "a.txt", "shop.py"]);
    assert_eq!(world.tip(&format!("{}^", branch_of(&world, &task))), clean);
}

#[test]
fn a_pr_that_is_closed_during_a_turn_is_not_opened_again() {
    let (world, hosted) = on_gitea();
    let task = world.ready("Greet", &["echo hi > a.txt", "echo hello > a.txt"]);
    let (hosted, pr) = (std::sync::Arc::new(hosted), pr_of(&world, &task));
    let closer = hosted.clone();
    world.model.script(move |_| {
        closer.close_by_hand(pr);
        None
    });
    world.rolegate(&["revise", &task, "More formal"]).exits(0);
    world.expect(&task, "cancelled");
    assert_eq!(hosted.get("pulls?state=all").as_array().unwrap().len(), 1);
}

#[test]
fn another_clones_branch_of_the_same_name_is_left_alone() {
    let (world, hosted) = on_gitea();
    let theirs = hosted.push_by_hand(&world, "main", "pm/task-001", ("theirs.txt", ""));
    let task = world.ready("加一个说明", &["echo a > a.txt"]);
    assert_eq!(pushed_files(&world, &hosted, &task), ["README.md", "a.txt", "shop.py"]);
    world.rolegate(&["cancel", &task]).exits(0);
    assert_eq!(hosted.branches(&world)["pm/task-001"], theirs);
}

#[test]
fn neither_a_retracted_word_nor_a_retargeted_pr_merges() {
    let (world, hosted) = on_gitea();
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    let pr = pr_of(&world, &task);
    let_clocks_part();
    hosted.comment("maintainer", pr, "merge");
    hosted.comment("maintainer", pr, "Wait, don't!");
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");

    hosted.push(&world, "main:refs/heads/release");
    let aim = || hosted.attempt("maintainer", "PATCH", &format!("pulls/{pr}"), json!({"base": "release"}));
    until("the forge to know the branch", || aim().0 < 300);
    world.rolegate(&["merge", &task]).exits(1);
    assert!(world.expect(&task, "blocked")["waiting_for"].as_str().unwrap().contains("aimed the PR at release"));
}

#[test]
fn a_stacked_pr_that_is_merged_by_hand_does_not_free_the_next() {
    let (world, hosted) = on_gitea();
    world.add("One", &["echo > a"]);
    let second = world.add_with("Two", &["echo > b"], &["--after", "1"]);
    let third = world.add_with("Three", &["echo > c"], &["--after", "2"]);
    world.rolegate(&["run"]).exits(0);
    hosted.squash_by_hand(pr_of(&world, &second));
    until("the push to the first task's branch to be seen", || {
        world.rolegate(&["run"]).exits(0);
        world.tasks()[0]["reviews"].as_array().unwrap().len() == 2
    });
    world.rolegate(&["merge", &third]).exits(1).says("comes after PM-task-001");
    world.rolegate(&["merge", "all"]).exits(0);
    assert_eq!(world.files("main"), ["README.md", "a", "b", "c", "shop.py"]);
}

#[test]
fn a_used_up_rate_limit_pauses_the_task_and_does_not_block_it() {
    on_github(|world, _, github| {
        github.set(|conditions| conditions.refusals = vec![(429, "retry-after", "3000".into())]);
        let task = world.add("Add a note", &["echo a > a.txt"]);
        let run = world.start(&["run"]);
        until("the pause", || world.task(&task)["paused_until"].is_string());
        drop(run);
        world.rolegate(&["retry", &task]).exits(0);
        world.expect(&task, "ready");
    });
}

#[test]
fn a_local_prs_number_is_not_looked_up_on_a_forge_that_came_later() {
    crate::on_github(|world, hosted, _| {
        let theirs = hosted.open_pr(world, "calc", "Add calc", ("calc.py", "x = 1\n")).0;
        world.configure("");
        let task = world.ready("Add a note", &["echo a > a.txt"]);
        assert_eq!(pr_of(world, &task), theirs);
        world.configure(&hosted.settings());
        world.rolegate(&["run"]).exits(0);
        assert_ne!(pr_of(world, &task), theirs);
        assert_eq!(pushed_files(world, hosted, &task), ["README.md", "a.txt", "shop.py"]);
    });
}
