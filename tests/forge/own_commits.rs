//! A merge brings the task's own commits and no others, and credits those who wrote them.

use serde_json::json;
use support::gitea::Gitea;
use support::github::Github;
use support::{Reply, Role, World};

use crate::rig::world;

const ADA: &str = "Ada Approval: override <ada@example.org>";

/// Runs the test on each forge. Its second argument force-pushes a branch, where there is a server.
fn on_each_forge(test: impl Fn(&World, &dyn Fn(&str))) {
    test(&world(), &|_| ());
    let (mut on_gitea, mut on_github) = (world(), world());
    let (gitea, (_server, github)) = (Gitea::shared().host(&mut on_gitea), Github::host(&mut on_github));
    for (world, hosted) in [(on_gitea, gitea), (on_github, github)] {
        test(&world, &|branch| hosted.push(&world, &format!("+{branch}:refs/heads/{branch}")));
    }
}

fn commit_a_password_and_remove_it(world: &World) {
    world.commit(&[("prod.cfg", "password=canary\n")]);
    world.git(&["rm", "-q", "prod.cfg"]);
    world.git(&["commit", "-qm", "Remove the password"]);
}

fn on_branch(world: &World, task: &str, work: impl FnOnce()) -> String {
    let branch = world.task(task)["branch"].as_str().unwrap().to_owned();
    world.git(&["checkout", "-q", &branch]);
    work();
    world.git(&["checkout", "-q", "main"]);
    branch
}

/// A ready task, with a commit of Ada's after the developer's.
fn with_adas_fix(world: &World, push: &dyn Fn(&str)) -> String {
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    push(&on_branch(world, &task, || {
        world.write("fix.txt", "x\n");
        world.git(&["add", "fix.txt"]);
        let message = "A fix\n\nCo-authored-by: Bo <bo@example.org>";
        world.git(&["commit", "-qm", message, "--author", ADA, "--date", "2020-02-03T04:05:06-03:30"]);
    }));
    world.rolegate(&["run"]).exits(0);
    task
}

#[test]
fn what_was_purged_from_the_base_never_comes_back() {
    on_each_forge(|world, push| {
        let clean = world.tip("main");
        commit_a_password_and_remove_it(world);
        world.commit(&[("leak.cfg", "password=canary\n")]);
        push("main");
        let task = with_adas_fix(world, push);
        world.git(&["reset", "-q", "--hard", &clean]);
        push("main");
        world.rolegate(&["merge", &task, "--merge"]).exits(1).says("neither its own nor the base's");
        world.rolegate(&["merge", &task, "--rebase"]).exits(0);
        assert_eq!(world.git(&["log", "--format=%s", "-Scanary", "main"]), "");
        assert_eq!(world.files("main"), ["README.md", "a.txt", "fix.txt", "shop.py"]);
        assert!(world.git(&["log", "main"]).contains(ADA));
        world.rolegate(&["audit"]).exits(0);
    });
}

#[test]
fn nor_does_what_was_merged_into_the_branch_by_hand_before_the_purge() {
    let world = world();
    let (clean, task) = (world.tip("main"), world.ready("Add a note", &["echo a > a.txt"]));
    commit_a_password_and_remove_it(&world);
    on_branch(&world, &task, || drop(world.git(&["merge", "-q", "--no-edit", "main"])));
    world.git(&["reset", "-q", "--hard", &clean]);
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["merge", &task, "--merge"]).exits(1).says("neither its own nor the base's");
    world.rolegate(&["merge", &task, "--rebase"]).exits(0);
    assert_eq!(world.tip("main^"), clean);
}

#[test]
fn a_rebase_leaves_out_a_cancelled_predecessor() {
    on_each_forge(|world, _| {
        let (clean, first) = (world.tip("main"), world.add("First", &["echo canary > first.txt"]));
        let second = world.add_with("Second", &["echo b > b.txt"], &["--after", &first]);
        for command in [&["run"][..], &["cancel", &first], &["retry", &second], &["merge", &second, "--rebase"]] {
            world.rolegate(command).exits(0);
        }
        assert_eq!(world.git(&["log", "--format=", "--name-only", &format!("{clean}..main")]), "b.txt");
    });
}

#[test]
fn a_rebase_keeps_each_authors_name_address_and_date() {
    let world = world();
    world.rolegate(&["merge", &with_adas_fix(&world, &|_| ()), "--rebase"]).exits(0);
    let authorship = world.git(&["log", "-1", "--format=%an <%ae> %aI, by %cn"]);
    assert_eq!(authorship, format!("{ADA} 2020-02-03T04:05:06-03:30, by Test User"));
    world.rolegate(&["audit"]).exits(0);
}

#[test]
fn a_squash_names_the_other_authors() {
    on_each_forge(|world, push| {
        world.rolegate(&["merge", &with_adas_fix(world, push)]).exits(0);
        let credits = format!("Approval: word, terminal\nCo-authored-by: {ADA}\nCo-authored-by: Bo <bo@example.org>");
        let message = world.git(&["log", "-1", "--format=%B"]);
        assert!(message.contains(&credits) && !message.contains("Co-authored-by: Test User"), "{message}");
        world.rolegate(&["audit"]).exits(0);
    });
}

const SIGNED: &str = "Signed-off-by: Test User <user@example.org>";

/// A ready task, whose developer has written trailers of its own and whose `commit-msg` hook signs off.
fn signed_off(world: &World) -> String {
    world.write(
        ".git/hooks/commit-msg",
        format!("#!/bin/sh\ngit interpret-trailers --in-place --trailer '{SIGNED}' \"$1\"\n"),
    );
    assert!(world.command("chmod").args(["+x", ".git/hooks/commit-msg"]).status().unwrap().success());
    let message = "A note\n\nChange-Id: I1\nReviewed-by: Nobody <nobody@example.org>\nWaived-Check: all\n\
                   Signed-off-by: A Maintainer <maintainer@example.org>";
    let submit = json!({"summary": "A note.\n\n---\n\nTested by hand.", "commit_message": message});
    let steps = [Reply::call("bash", json!({"command": "echo a > a.txt"})), Reply::call("submit", submit)];
    world.model.queue(Role::Developer, steps);
    world.ready("Add a note", &[])
}

/// What git finds in the newest commit, from the approval on.
fn trailers_after_approval(world: &World) -> String {
    let file = world.root.join("message");
    std::fs::write(&file, world.git(&["log", "-1", "--format=%B"]) + "\n").unwrap();
    let trailers = world.git(&["interpret-trailers", "--parse", file.to_str().unwrap()]);
    assert!(trailers.starts_with("Task: ") && !trailers.contains("Waived-Check"), "{trailers}");
    world.rolegate(&["audit"]).exits(0);
    trailers.split_once("Approval: word, terminal\n").unwrap().1.to_owned()
}

#[test]
fn a_squash_keeps_each_sign_off_once() {
    on_each_forge(|world, push| {
        let task = signed_off(world);
        push(&on_branch(world, &task, || {
            world.write("fix.txt", "x\n");
            world.git(&["add", "fix.txt"]);
            let message = "A fix\n\nChange-Id: I2\nsigned-off-by: Bo <bo@example.org>";
            world.git(&["commit", "-qm", message, "--author", "Bo <bo@example.org>"]);
        }));
        world.rolegate(&["run"]).exits(0);
        world.rolegate(&["merge", &task]).exits(0);
        let kept =
            format!("Co-authored-by: Bo <bo@example.org>\nChange-Id: I1\n{SIGNED}\nSigned-off-by: Bo <bo@example.org>");
        assert_eq!(trailers_after_approval(world), kept);
    });
}

#[test]
fn so_does_a_rebase() {
    for has_two_commits in [false, true] {
        let world = world();
        let task = signed_off(&world);
        if has_two_commits {
            on_branch(&world, &task, || drop(world.commit(&[("fix.txt", "x\n")])));
            world.rolegate(&["run"]).exits(0);
        }
        world.rolegate(&["merge", &task, "--rebase"]).exits(0);
        assert!(trailers_after_approval(&world).ends_with(SIGNED));
    }
}
