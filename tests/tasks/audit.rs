//! The base's history, held against the log.

use serde_json::Value;
use support::World;

use crate::{object_to, set_checks, world};

fn audit(world: &World, status: i32) -> Value {
    world.rolegate(&["audit", "--json"]).exits(status).json()
}

fn merged_note(world: &World) {
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
}

#[test]
fn each_way_to_merge_is_accounted_for_even_after_git_has_pruned() {
    let world = world();
    world.configure("[limits]\nreview_rounds = 1");
    set_checks(&world, &["true"]);
    object_to(&world, "calc.py", "eval(text)");
    for name in ["a", "b", "c"] {
        let task = world.ready(&format!("Add {name}"), &[&format!("date +%N >> {name}.txt")]);
        world.rolegate(&["revise", &task, "More"]).exits(0);
    }
    world.add("Calculate", &["echo 'eval(text)' > calc.py"]);
    world.rolegate(&["say", "Merge 1!"]).exits(0);
    let by_hand = world.commit(&[("mine.txt", "")]);
    world.rolegate(&["merge", "2", "--merge"]).exits(0);
    world.rolegate(&["merge", "3", "--rebase"]).exits(0);
    world.rolegate(&["say", "merge 4 anyway"]).exits(0);
    world.git(&["gc", "-q", "--prune=now"]);

    world.rolegate(&["diff", "1"]).exits(0).says("+++ b/a.txt");
    let found = audit(&world, 0);
    let tasks: Vec<_> =
        found["merges"].as_array().unwrap().iter().map(|merge| merge["task"].as_str().unwrap()).collect();
    assert_eq!(tasks, ["PM-task-004", "PM-task-003", "PM-task-002", "PM-task-001"]);
    let hands = found["by_hand"].as_array().unwrap();
    assert!(
        hands[0]["commit"] == by_hand && hands.iter().all(|commit| commit["subject"] == "The user's change"),
        "{hands:?}"
    );
    let said = world.rolegate(&["audit"]).exits(0).says("Calculate  OVERRIDE").says("request_changes, by model-b");
    said.says("\"Merge 1!\", from Test User <user@example.org> (terminal)").says("overrides 1");
}

#[test]
fn a_claim_that_the_log_lacks_is_a_problem() {
    let world = world();
    world.ready("Never merged", &["echo a > a.txt"]);
    world.git(&["commit", "-q", "--allow-empty", "-m", "Sneak", "-m", "Task: PM-task-001\nApproval: word, terminal"]);
    world.rolegate(&["audit"]).exits(1).says("claims an approval that the log lacks");
    world.rolegate(&["audit", "--since", "main"]).exits(0);
}

#[test]
fn an_amended_merge_is_a_problem_unless_only_its_id_changed() {
    let world = world();
    merged_note(&world);
    let (made, message) = (world.tip("main"), world.git(&["log", "-1", "--format=%B"]));
    world.git(&["commit", "-q", "--amend", "--no-edit", "--date", "2020-01-01T00:00"]);
    assert_eq!(audit(&world, 0)["merges"][0]["rewritten_from"], made);

    world.git(&["commit", "-q", "--amend", "-m", &message.replace("model-b", "model-z")]);
    world.rolegate(&["audit"]).exits(1).says("trailers are not what the log has");

    world.write("a.txt", "something else\n");
    world.git(&["commit", "-q", "--amend", "-a", "-m", &message]);
    world.rolegate(&["audit"]).exits(1).says("differs from the one that was reviewed");
}

#[test]
fn one_approval_covers_one_commit() {
    let world = world();
    merged_note(&world);
    let made = world.tip("main");
    world.git(&["revert", "--no-edit", "HEAD"]);
    world.git(&["cherry-pick", &made]);
    assert_eq!(audit(&world, 1)["problems"][0]["commit"], world.tip("main"), "the copy is to blame");
    world.rolegate(&["audit"]).says("a second time");
}

#[test]
fn a_reviewed_line_in_another_place_is_another_change() {
    let world = world();
    let task = world.ready("Guard", &["sed -i '1i authorise()' shop.py"]);
    let before = world.read("shop.py");
    world.rolegate(&["merge", &task]).exits(0);
    world.write("shop.py", format!("{before}authorise()\n"));
    world.git(&["commit", "-q", "--amend", "-a", "--no-edit"]);
    world.rolegate(&["audit"]).exits(1).says("differs from the one that was reviewed");
}

#[test]
fn a_backdated_commit_is_listed_and_a_merge_cannot_undo_it_unseen() {
    let world = world();
    merged_note(&world);
    let (made, message) = (world.tip("main"), world.git(&["log", "-1", "--format=%B"]));
    world.git(&["reset", "-q", "--hard", "main^"]);
    world.write("guard.py", "guard()\n");
    world.git(&["add", "guard.py"]);
    assert!(
        world
            .command("git")
            .args(["commit", "-qm", "Guard"])
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00")
            .status()
            .unwrap()
            .success()
    );
    let found = audit(&world, 0);
    assert_eq!((&found["by_hand"][0]["subject"], &found["vanished"][0]), (&"Guard".into(), &"PM-task-001".into()));

    let forged = world.git(&["commit-tree", &format!("{made}^{{tree}}"), "-p", "main", "-m", &message]);
    world.git(&["reset", "-q", "--hard", &forged]);
    world.rolegate(&["audit"]).exits(1).says("differs from the one that was reviewed");
}
