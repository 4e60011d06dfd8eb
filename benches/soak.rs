//! Runs many tasks under seeded random faults, and checks that nothing is lost, repeated or left over.
//!
//! `cargo bench --bench soak -- [TASKS] [SEED]`
#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use support::{Reply, World};

fn main() {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let (tasks, seed): (u64, u64) = (numbers.next().unwrap_or(200), numbers.next().unwrap_or(1));
    let (world, mut rng, started) =
        (World::new(env!("CARGO_BIN_EXE_rolegate")), StdRng::seed_from_u64(seed), Instant::now());
    world.configure("[limits]\nstall = '5s'");
    world.commit(&[(".pm/config.toml", "checks = ['test -e README.md']\n"), ("shared.txt", "")]);
    (1..=tasks).for_each(|number| add_task(&world, number, &mut rng));
    let provider_faults = spoil_provider(&world, seed);

    let (mut kills, mut moves, mut retries) = (0, 0, 0);
    for round in 0.. {
        assert!(round < 20 * tasks + 100, "the work does not end");
        let open: Vec<_> = world.tasks().into_iter().filter(|task| task["state"] != "merged").collect();
        let Some(first) = open.first() else { break };
        let blocked = open
            .iter()
            .find(|task| task["state"] == "blocked")
            .inspect(|task| println!("retrying: {}", task["waiting_for"]));
        retries += usize::from(blocked.is_some());
        let mut process = match blocked {
            Some(task) => world.start(&["retry", task["id"].as_str().unwrap()]),
            None if first["state"] == "ready"
                || rng.random_bool(0.3) && open.iter().any(|task| task["state"] == "ready") =>
            {
                world.start(&["say", "merge all"])
            }
            None => world.start(&["run"]),
        };
        let life = Duration::from_millis(if rng.random_bool(0.85) { rng.random_range(20..1_500) } else { 8_000 });
        std::thread::sleep(life / 2);
        moves += usize::from(rng.random_bool(0.4) && move_base(&world, round));
        std::thread::sleep(life / 2);
        kills += usize::from(process.0.try_wait().unwrap().is_none());
    }
    world.rolegate(&["run"]).exits(0);

    check(&world, tasks, moves);
    let mut reasons = BTreeMap::new();
    for event in world.events().iter().filter(|event| event["kind"] == "sent_back") {
        *reasons.entry(event["feedback"]["reason"].as_str().unwrap().to_owned()).or_insert(0) += 1;
    }
    println!(
        "{tasks} tasks merged once each, with nothing left over, in {} s (seed {seed})",
        started.elapsed().as_secs()
    );
    println!(
        "kills {kills}, provider faults {}, base moves {moves}, retries {retries}, sent back {reasons:?}",
        provider_faults.load(SeqCst)
    );
}

/// Some come after the task before, some conflict in a shared file, and some hang the first time.
fn add_task(world: &World, number: u64, rng: &mut StdRng) {
    let mut script = format!("mkdir -p notes; echo {number} > notes/{number}.txt");
    match rng.random_range(0..100) {
        0..4 => {
            script +=
                &format!("; sed -i '/^[<=>]/d' shared.txt; grep -qx {number} shared.txt || echo {number} >> shared.txt")
        }
        4..8 => script = format!("test -e notes/{number}.txt || {{ {script}; sleep 86399; }}"),
        _ => {}
    }
    let previous = (number - 1).to_string();
    let after = if number > 1 && rng.random_bool(0.15) { &["--after", previous.as_str()][..] } else { &[] };
    world.add_with(&format!("Note {number}"), &[&script], after);
}

fn spoil_provider(world: &World, seed: u64) -> Arc<AtomicU32> {
    let (faults, rng) = (Arc::new(AtomicU32::new(0)), Mutex::new(StdRng::seed_from_u64(seed)));
    let counted = faults.clone();
    world.model.script(move |_| {
        let status = [429, 500, 503].get(rng.lock().unwrap().random_range(0..60)).copied()?;
        counted.fetch_add(1, SeqCst);
        Some(Reply::fault(status, "A passing fault"))
    });
    faults
}

/// The user commits while rolegate works. Either may find the other holding git's lock.
fn move_base(world: &World, round: u64) -> bool {
    let path = format!("user/{round}.txt");
    world.write(&path, "");
    let git = |arguments: &[&str]| world.command("git").args(arguments).output().unwrap().status.success();
    support::until("the user's commit", || {
        git(&["add", &path]) && git(&["commit", "-q", "-m", "The user's change", &path])
    });
    true
}

fn check(world: &World, tasks: u64, moves: usize) {
    let subjects = world.git(&["log", "--format=%s"]);
    for number in 1..=tasks {
        assert_eq!(
            subjects.lines().filter(|subject| subject.ends_with(&format!(": Note {number}"))).count(),
            1,
            "task {number}"
        );
        assert_eq!(world.read(&format!("notes/{number}.txt")), format!("{number}\n"));
    }
    assert_eq!(world.files("main").iter().filter(|path| path.starts_with("user/")).count(), moves);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    world.git(&["fsck", "--no-dangling"]);
    world.rolegate(&["audit"]).exits(0);
    let root = world.root.display().to_string();
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let about = ["cmdline", "environ"].map(|file| fs::read(process.path().join(file)).unwrap_or_default()).concat();
        let about = String::from_utf8_lossy(&about);
        assert!(
            !about.contains(&root) && !about.starts_with("sleep\x0086399"),
            "left over: {}",
            process.path().display()
        );
    }
}
