//! What `gc` removes, and what it must not.

use std::fs;
use std::path::PathBuf;

use rolegate::store::Store;
use serde_json::Value;
use support::github::Github;
use support::{Role, World, until};

use crate::tty::Tty;
use crate::{await_state, world};

const ALL_OF_IT: [&str; 3] = ["gc", "--older-than", "1ms"];

fn has_transcripts(world: &World, task: &str) -> bool {
    !world.rolegate(&["show", task, "--json"]).exits(0).json()["transcripts"].as_array().unwrap().is_empty()
}

fn warm_folder(world: &World) -> PathBuf {
    fs::read_dir(world.home.join(".local/state/rolegate")).unwrap().next().unwrap().unwrap().path().join("base")
}

/// Files are judged by whole seconds.
fn let_a_second_pass() {
    std::thread::sleep(std::time::Duration::from_millis(1100));
}

#[test]
fn only_what_is_old_and_finished_goes() {
    let world = world();
    let setup = "setup = ['mkdir -p ~/mod/x && touch ~/mod/x/y && chmod a-w ~/mod/x']\n";
    world.commit(&[(".pm/config.toml", setup)]);
    let [merged, cancelled, ready] = ["a", "b", "c"].map(|name| world.ready(name, &[&format!("echo > {name}.txt")]));
    world.rolegate(&["merge", &merged]).exits(0);
    world.rolegate(&["cancel", &cancelled]).exits(0);
    world.rolegate(&["say", "Prices are in francs."]).exits(0);
    let (refs, events) = (world.git(&["for-each-ref"]), world.events());
    let_a_second_pass();

    world.rolegate(&["gc"]).exits(0).says("Nothing is old enough");
    let planned = world.rolegate(&[&ALL_OF_IT[..], &["--dry-run"]].concat()).exits(0).stdout;
    assert!(has_transcripts(&world, &merged) && warm_folder(&world).exists());
    let done = world.rolegate(&ALL_OF_IT).exits(0).says("Removed the transcripts of PM-task-001").stdout;
    assert_eq!(planned.replace("Would remove", "Removed"), done);
    assert_eq!([&merged, &cancelled, &ready].map(|task| has_transcripts(&world, task)), [false, false, true]);
    assert!(!warm_folder(&world).exists());
    assert_eq!((world.git(&["for-each-ref"]), world.events()), (refs, events));

    world.rolegate(&["say", "Which currency?"]).exits(0);
    assert!(world.model.requests_of(Role::Pm).pop().unwrap().text().contains("Prices are in francs."));
    world.rolegate(&["merge", &ready]).exits(0);

    let chat = Tty::chat(&world, 100);
    await_state(&world, &world.add("Later", &["echo > d.txt"]), "ready");
    let_a_second_pass();
    world.rolegate(&ALL_OF_IT).exits(0).says("rolegate is running here").says("transcripts of PM-task-003");
    assert!(warm_folder(&world).exists());
    chat.enter("/merge 4");
    chat.shows("merged as");
}

#[test]
fn an_attachment_stays_while_a_task_or_the_conversation_needs_it() {
    let world = world();
    let [ended, shared, said] = ["ended", "shared", "said"].map(|name| {
        fs::write(world.root.join(name), name).unwrap();
        world.root.join(name).display().to_string()
    });
    let cancelled = world.add_with("Ended", &[], &["--attach", &ended, "--attach", &shared]);
    world.rolegate(&["cancel", &cancelled]).exits(0);
    world.rolegate(&["say", "--attach", &said, "Look"]).exits(0);
    world.add_with("Open", &[], &["--attach", &shared]);
    let_a_second_pass();

    world.rolegate(&["gc"]).exits(0).says("Nothing is old enough");
    world.rolegate(&ALL_OF_IT).exits(0).says("Removed the attachments of ended tasks and conversations (5 B)");
    let files = fs::read_dir(world.repo.join(".git/rolegate/attachments")).unwrap();
    let mut left = Vec::from_iter(files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()));
    left.sort();
    assert_eq!(left, ["said", "shared"]);
    world.rolegate(&["show", &cancelled]).exits(0);
}

#[test]
fn the_bots_transcripts_go_and_a_watched_clone_stays() {
    let mut world = world();
    let (_github, hosted) = Github::host(&mut world);
    let watch = |world: &World, names: &str| world.configure(&format!("{}review_repos = [{names}]", hosted.settings()));
    watch(&world, &format!("'{}'", hosted.name));
    let pr = hosted.open_pr(&world, "calc", "Add calc", ("calc.py", "x = 1\n"));
    let serving = world.serve();
    until("the review", || !hosted.reviews(pr.0).is_empty());
    world.rolegate(&["say", "Hello"]).exits(0);

    world.rolegate(&ALL_OF_IT).exits(0).says("review 1");
    let left = Store::open(&world.repo.join(".git/rolegate")).unwrap().transcripts::<Value>(None).unwrap();
    assert!(!left.is_empty() && left.iter().all(|line| line.conversation == "pm"));
    drop(serving);

    let pr = hosted.open_pr(&world, "more", "Add more", ("more.py", "y = 1\n"));
    // Without `origin`, the bot fetches into a clone of its own.
    world.git(&["remote", "remove", "origin"]);
    let serving = world.serve();
    until("the next review", || !hosted.reviews(pr.0).is_empty());
    drop(serving);
    let clones = || fs::read_dir(world.home.join(".cache/rolegate/pulls")).unwrap().count();
    let_a_second_pass();
    world.rolegate(&ALL_OF_IT).exits(0);
    assert_eq!(clones(), 1);
    watch(&world, "");
    world.rolegate(&ALL_OF_IT).exits(0).says("no longer watched");
    assert_eq!(clones(), 0);
}
