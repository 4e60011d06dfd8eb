//! A task's life when nothing fails.

use support::Minio;

use super::*;
use crate::latch::Latch;

#[test]
fn tasks_go_from_the_chat_to_the_merge_on_three_workers_and_s3() {
    let (mut world, minio, latch) = (World::new(PROGRAM), Minio::start(), Latch::new());
    let fleet = Fleet::on_s3(&mut world, Temporal::shared(), &minio);
    world.configure(&fleet.table);
    let workers = ["one", "two", "three"].map(|name| fleet.worker_with(name, 1, &latch.settings()));
    // The supervisor's machine can't run a sandbox, as a Mac can't.
    let no_sandbox = world.root.join("bin");
    fs::create_dir(&no_sandbox).unwrap();
    std::os::unix::fs::symlink(which::which("git").unwrap(), no_sandbox.join("git")).unwrap();
    world.env.insert("PATH".into(), no_sandbox.display().to_string());
    world.commit(&[(".pm/config.toml", "setup = ['mkdir -p ~/.cache/pip']\nchecks = ['test -d ~/.cache/pip']")]);

    let tasks = ["a", "b", "c"].map(|name| {
        world
            .model
            .develop(&format!("«{name}»"), &[&format!("{}; head -c 200000 /dev/urandom > {name}", latch.command())]);
        json!({"title": format!("Add {name}"), "body": format!("Add «{name}».")})
    });
    world.model.queue(Role::Pm, [Reply::call("create_iteration", json!({"title": "Letters", "tasks": tasks}))]);
    let mut saying = world.start(&["say", "Add three files."]);
    latch.until_called(3);
    let status = world.rolegate(&["status"]).exits(0);
    workers.iter().fold(status, |status, worker| status.says(&format!("on {}", worker.name)));
    latch.open();
    assert!(saying.ends_well());
    assert!(world.tasks().iter().all(|task| task["state"] == "ready" && task["worker"].is_null()));

    world.rolegate(&["say", "merge all"]).exits(0);
    assert_eq!(world.files("main"), [".pm/config.toml", "README.md", "a", "b", "c", "shop.py"]);
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    world.git(&["fsck", "--strict"]);
    world.rolegate(&["audit"]).exits(0);
    world.rolegate(&["log", "1"]).says("runs on the worker");
    // All three started from one pack, and nothing else is left.
    assert_eq!(files_under(&minio.folder()).len(), 1);
    for worker in workers {
        let leases = worker.home.join(format!(".local/state/rolegate/workers/{}/scratch", worker.name));
        until("the leases' folders to go", || fs::read_dir(&leases).unwrap().count() == 0);
    }
}

#[test]
fn one_slot_is_enough_for_a_setup_beside_a_turn_and_a_proof_beside_a_review() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    world.commit(&[(".pm/config.toml", "setup = ['true']")]);
    let finding = json!({"path": "note", "line": 1, "quote": "wrong", "severity": "P1", "message": "It is wrong.",
                         "proof": "echo proof-$((1+1)); grep right note"});
    let report = || Reply::call("report", json!({"summary": "One fault", "findings": [finding]}));
    world.model.queue(Role::Reviewer, [bash("cat note; hostname"), report(), report()]);
    world.ready("Add a note", &["echo wrong > note", "echo right > note"]);
    assert!(world.model.was_shown(Role::Reviewer, "wrong\nsandbox"));
    assert_eq!(world.tasks()[0]["reviews"][0]["blockers"][0]["proven"], true, "{}", world.tasks()[0]);
}

#[test]
fn watch_and_diff_follow_a_turn() {
    let ((world, fleet), latch) = (world(), Latch::new());
    let _worker = fleet.worker_with("one", 1, &latch.settings());
    let write = Reply::call("write", json!({"path": "first", "content": "first-line\n"}));
    let task = add(&world, [write, bash(&format!("echo live-$((1+1)); {}", latch.command()))]);
    let (_watching, mut running) = (world.start(&["watch"]), world.start(&["run"]));
    until("the live output", || world.background_output().contains("live-2"));
    world.rolegate(&["diff", &task]).exits(0).says("+first-line");
    latch.open();
    assert!(running.ends_well());
}

#[test]
fn an_edit_in_a_shell_here_goes_along_to_the_worker() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    let task = world.ready("Add a note", &["echo note > note", "cat mine > copied"]);
    world.rolegate(&["show", &task]).says("`rolegate shell 1` makes it here");
    world.rolegate_with_input(&["shell", &task], "cat note; echo by-hand > mine").exits(0).says("note");
    world.rolegate(&["merge", &task]).exits(1);
    world.rolegate(&["revise", &task, "Copy my file."]).exits(0);
    assert_eq!(changed_files(&world, &task), "copied mine note");
    assert!(!Path::new(world.task(&task)["worktree"].as_str().unwrap()).exists());
    world.rolegate_with_input(&["shell", &task], "cat copied").exits(0).says("by-hand");
}

#[test]
fn a_shell_during_a_turn_has_the_newest_checkpoint_and_its_edit_is_saved_aside() {
    let ((world, fleet), [first, second]) = (world(), [Latch::new(), Latch::new()]);
    let ports =
        format!("{}, {}", first.settings().trim_end_matches(']'), second.settings().rsplit('[').next().unwrap());
    let _worker = fleet.worker_with("one", 1, &ports);
    let then = |latch: &Latch, file: &str| bash(&format!("{}; touch {file}", latch.command()));
    let task = add(&world, [bash("touch a"), then(&first, "b"), then(&second, "c")]);
    let mut running = world.start(&["run"]);
    first.until_called(1);
    world.rolegate_with_input(&["shell", &task], "test -e a -a ! -e b").exits(0);
    first.open();
    second.until_called(1);
    world.rolegate_with_input(&["shell", &task], "test -e b && touch mine").exits(0);
    second.open();
    assert!(running.ends_well());
    assert_eq!(changed_files(&world, &task), "a b c");
    assert!(world.files(events(&world, "saved_aside")[0]["kept"].as_str().unwrap()).contains(&"mine".into()));
}

#[test]
fn an_attachment_and_a_large_call_travel_through_the_store() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    world.write("../given.txt", "given-words");
    let large = Reply::call("write", json!({"path": "large", "content": "0123456789\n".repeat(20_000)}));
    world.model.queue(Role::Developer, [bash("cat /sandbox/attachments/given.txt"), large, submit()]);
    let task = world.add_with("Work", &[], &["--attach", "../given.txt"]);
    world.rolegate(&["run"]).exits(0);
    assert_eq!((results(&world)[0].as_str(), changed_files(&world, &task).as_str()), ("given-words", "large"));
}

#[test]
fn a_developer_is_told_when_its_files_cannot_be_saved_and_the_user_when_they_never_were() {
    let (world, fleet) = world();
    let _worker = fleet.worker("one", 1);
    let ask = Reply::call("ask", json!({"question": "Which?"}));
    let spoil = || bash("echo x > locked; chmod 0 locked");
    add(&world, [spoil(), bash("rm -f locked; touch kept"), spoil(), ask]);
    world.rolegate(&["run"]);
    assert_eq!(
        Vec::from_iter(results(&world).iter().map(|told| told.contains("could not be saved"))),
        [true, false, true]
    );
    assert_eq!(events(&world, "work_missing").len(), 1);
    world.rolegate(&["diff", "1"]).says("kept");
}
