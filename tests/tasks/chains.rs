//! Tasks that build on each other, and the merge queue.

use serde_json::json;
use support::{Role, World};

use crate::{assert_tidy, count, field, plan, set_checks, waiting_for, world};

fn chain(world: &World, first: &[&str]) -> [String; 2] {
    let first = world.add("Lay the base", first);
    let second = world.add_with("Build on it", &["echo top > top.txt"], &["--after", &first]);
    world.rolegate(&["run"]).exits(0);
    [first, second]
}

#[test]
fn a_diamond_lands_one_change_at_a_time() {
    let world = world();
    let task = |name: &str, after: &[u8]| json!({"title": name, "body": format!("Body of {name}."), "after": after});
    world.model.queue(Role::Pm, [plan(json!([task("a", &[]), task("b", &[1]), task("c", &[1]), task("d", &[2, 3])]))]);
    for (name, script) in [("a", "echo a > a"), ("b", "echo b >> a"), ("c", "cat a > c"), ("d", "cat a c > d")] {
        world.model.develop(&format!("Body of {name}."), &[script]);
    }
    world.rolegate(&["say", "Do four things"]).exits(0);
    world.rolegate(&["merge", "4"]).exits(1).says("comes after PM-task-002");
    world.rolegate(&["merge", "1"]).exits(0);
    world.rolegate(&["merge", "all"]).exits(0);
    assert_eq!(world.git(&["log", "-4", "--reverse", "--format=", "--name-only"]), "a\na\nc\nd");
    assert_eq!(world.read("d"), "a\nb\na\n");
    assert_eq!(count(&world, "reviewed"), 4, "a verdict moves with an unchanged diff");
    assert_tidy(&world);
}

#[test]
fn a_revision_moves_the_next_task_and_checks_it_again() {
    let world = world();
    set_checks(&world, &["true"]);
    let [first, second] = chain(&world, &["echo one > base.txt", "echo two > base.txt"]);
    world.rolegate(&["revise", &first, "Say two"]).exits(0);
    let head = field(&world, &second, "head");
    assert_eq!(world.git(&["show", &format!("{head}:base.txt")]), "two");
    assert_eq!(world.expect(&second, "ready")["reviews"].as_array().unwrap().len(), 1);
    assert!(world.events().iter().any(|event| event["kind"] == "checks_passed" && event["head"] == head));
    assert!(!world.rolegate(&["diff", &second]).stdout.contains("base.txt"));
}

#[test]
fn a_cancel_blocks_the_next_task_which_can_go_on_without_it() {
    let world = world();
    let [first, second] = chain(&world, &["echo one > base.txt"]);
    world.rolegate(&["cancel", &first]).exits(0);
    assert!(waiting_for(&world, &second).contains("PM-task-001, which was cancelled"));
    world.rolegate(&["retry", &second]).exits(0);
    world.rolegate(&["merge", &second, "--merge"]).exits(1).says("neither its own nor the base's");
    world.rolegate(&["merge", &second]).exits(0);
    assert_eq!(world.files("main"), ["README.md", "shop.py", "top.txt"]);
}

#[test]
fn a_word_lapses_when_the_task_before_it_does_not_merge() {
    let world = world();
    let [first, second] = chain(&world, &["echo one > base.txt"]);
    world.write("base.txt", "the user's own\n");
    world.rolegate(&["merge", "all"]).exits(1).says("base.txt");
    std::fs::remove_file(world.repo.join("base.txt")).unwrap();
    world.rolegate(&["merge", &first]).exits(0);
    world.rolegate(&["run"]).exits(0);
    world.expect(&second, "ready");
}

#[test]
fn what_lands_was_tested_on_the_base_as_it_then_stood() {
    let world = world();
    set_checks(&world, &["test ! -e a.txt || test ! -e b.txt"]);
    let first = world.ready("One", &["echo a > a.txt"]);
    let second = world.ready("Two", &["echo b > b.txt", "mv b.txt c.txt"]);
    world.rolegate(&["merge", "all"]).exits(1).says("fails on the merged result");
    world.expect(&first, "merged");
    assert!(!world.files("main").contains(&"b.txt".into()));

    world.rolegate(&["run"]).exits(0);
    assert_eq!(world.expect(&second, "ready")["reviews"].as_array().unwrap().len(), 2);
    world.rolegate(&["merge", &second]).exits(0);
}

#[test]
fn a_conflict_reaches_the_developer_with_its_markers() {
    let world = world();
    let task = world.ready("Retitle", &["echo '# Store' > README.md", "cat README.md", "echo '# Both' > README.md"]);
    let before = world.commit(&[("README.md", "# Market\n")]);
    world.rolegate(&["merge", &task]).exits(1).says("conflicts with the base in README.md");
    world.rolegate(&["run"]).exits(0);
    for text in ["# Market\n=======\n# Store", "README.md still has conflict markers"] {
        assert!(world.model.was_shown(Role::Developer, text), "{text}");
    }
    assert_eq!(world.expect(&task, "ready")["reviews"].as_array().unwrap().len(), 2);
    assert_eq!(world.tip("main"), before);
    assert!(!world.git(&["log", "-p", &field(&world, &task, "branch")]).contains("<<<<<<<"));
    world.rolegate(&["merge", &task, "--rebase"]).exits(0);
    assert_eq!(world.read("README.md"), "# Both\n");
}
