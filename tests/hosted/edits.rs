//! What the user's edit in a worktree takes to the forge.

use support::{KEY, World};

use crate::on_gitea;

#[track_caller]
fn in_worktree(world: &World, task: &str, script: &str) {
    let mut shell = world.command("sh");
    let ran = shell.current_dir(world.task(task)["worktree"].as_str().unwrap()).args(["-ec", script]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

#[test]
fn a_stray_file_waits_for_the_user_and_a_secret_that_is_taken_out_is_never_pushed() {
    let (world, hosted) = on_gitea();
    let task = world.ready("Note", &["touch note.txt"]);
    let branch = world.task(&task)["branch"].as_str().unwrap().to_owned();
    let pushed = || world.git(&["log", "-p", &hosted.branches(&world)[&branch]]);

    in_worktree(&world, &task, "echo mine > note.txt; touch customers.csv wanted.txt");
    world.rolegate(&["run"]).exits(0).says("customers.csv was put in the worktree by hand");
    in_worktree(&world, &task, "rm customers.csv");
    world.rolegate(&["run"]).exits(0).says("wanted.txt was put");
    world.rolegate(&["allow", &task]).exits(0);
    assert!(pushed().contains("wanted.txt") && !pushed().contains("customers.csv"));

    in_worktree(&world, &task, &format!("echo {KEY} > key.txt; touch new.txt; git add -A; git commit -qm Mine"));
    world.rolegate(&["run"]).exits(0).says("Nothing was pushed");
    in_worktree(&world, &task, "git rm -q key.txt; git commit -q --amend -m Mine");
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "ready");
    assert!(pushed().contains("new.txt") && !pushed().contains(KEY));
}
