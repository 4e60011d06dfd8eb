//! Runs many tasks under seeded random faults, and checks that nothing is lost, repeated or left over.
//!
//! `cargo bench --bench soak -- [TASKS] [SEED] [workers]`
//!
//! With `workers`, the tasks run on three of them, and those and Temporal are killed too.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use support::{Fleet, Minio, Reply, Role, Temporal, Worker, World};

const STEPS: u64 = 4;

fn main() {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let (tasks, seed): (u64, u64) = (numbers.next().unwrap_or(200), numbers.next().unwrap_or(1));
    let (mut world, mut rng, started) =
        (World::new(env!("CARGO_BIN_EXE_rolegate")), StdRng::seed_from_u64(seed), Instant::now());
    let mut remote = std::env::args().any(|argument| argument == "workers").then(|| Remote::start(&mut world));
    let table = remote.as_ref().map_or("", |remote| &remote.fleet.table);
    world.configure(&format!("{table}[limits]\nstall = '5s'"));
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
        if let Some(remote) = &mut remote {
            remote.spoil(&mut process, &mut rng);
        }
        std::thread::sleep(life / 2);
        moves += usize::from(rng.random_bool(0.4) && move_base(&world, round));
        std::thread::sleep(life / 2);
        kills += usize::from(process.0.try_wait().unwrap().is_none());
    }
    world.rolegate(&["run"]).exits(0);

    let remote_faults = remote.map(|remote| remote.finish(&world));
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
    remote_faults.into_iter().for_each(|faults| println!("{faults}"));
}

struct Remote {
    workers: Vec<Worker>,
    fleet: Fleet,
    temporal: Temporal,
    minio: Minio,
    faults: BTreeMap<&'static str, u32>,
}

impl Remote {
    fn start(world: &mut World) -> Self {
        let (temporal, minio) = (Temporal::start(), Minio::start());
        let mut fleet = Fleet::on_s3(world, &temporal, &minio);
        fleet.table += "timeout = '4s'\n";
        let workers = ["one", "two", "three"].map(|name| fleet.worker(name, 2)).into();
        Self { workers, fleet, temporal, minio, faults: BTreeMap::new() }
    }

    /// A few faults while one supervisor lives, with time for it to get over each.
    fn spoil(&mut self, supervisor: &mut support::Background, rng: &mut StdRng) {
        for _ in 0..rng.random_range(0..8) {
            std::thread::sleep(Duration::from_millis(rng.random_range(200..5_000)));
            if supervisor.0.try_wait().unwrap().is_some() {
                return;
            }
            let outage = Duration::from_millis(rng.random_range(0..6_000));
            let fault = match rng.random_range(0..10) {
                0..5 => self.replace_worker("KILL", rng),
                5 => self.replace_worker("TERM", rng),
                6..9 => {
                    self.temporal.kill();
                    std::thread::sleep(outage);
                    self.temporal.restart();
                    "Temporal KILL"
                }
                _ => {
                    self.minio.kill();
                    std::thread::sleep(outage);
                    self.minio.restart();
                    "MinIO KILL"
                }
            };
            *self.faults.entry(fault).or_default() += 1;
        }
    }

    fn replace_worker(&mut self, signal: &str, rng: &mut StdRng) -> &'static str {
        let mut old = self.workers.swap_remove(rng.random_range(0..3));
        old.signal(signal);
        old.process.0.wait().unwrap();
        self.workers.push(self.fleet.worker(&old.name, 2));
        if signal == "KILL" { "worker KILL" } else { "worker TERM" }
    }

    fn finish(self, world: &World) -> String {
        world.rolegate(&["gc", "--older-than", "1ms"]).exits(0);
        assert_eq!(fs::read_dir(self.minio.folder()).unwrap().count(), 0, "objects are left in the store");
        let count = |kind: &str| world.events().iter().filter(|event| event["kind"] == kind).count();
        let requests = world.model.requests_of(Role::Developer);
        let told =
            requests.iter().filter_map(|request| request.result()).filter(|told| told.contains("was not run again"));
        format!("{:?}, leases lost {}, commands lost {}", self.faults, count("worker_lost"), told.count())
    }
}

/// Each call needs the file of the one before, whose result the model has had.
fn add_task_in_steps(world: &World, number: u64) {
    let marker = format!("«Note {number}»");
    world.model.script(move |request| {
        let text = Some(request.text()).filter(|text| request.role() == Role::Developer && text.contains(&marker))?;
        let done = (1..=STEPS).take_while(|step| text.contains(&format!("step-{step}-done"))).count() as u64;
        let command = format!(
            "mkdir -p notes steps; test {done} = 0 -o -e steps/{number}.{done} || touch lost-work; sleep 0.5
             echo {number} > notes/{number}.txt; touch steps/{number}.$(({done} + 1)); echo step-$(({done} + 1))-done"
        );
        Some(match done {
            STEPS => Reply::call("submit", json!({"summary": "Did as the task says."})),
            _ => Reply::call("bash", json!({ "command": command })),
        })
    });
    world.add(&format!("Note {number}"), &[]);
}

/// Some take several calls, some come after the task before, some conflict in a shared file, and some hang the first time.
fn add_task(world: &World, number: u64, rng: &mut StdRng) {
    let mut script = format!("mkdir -p notes; echo {number} > notes/{number}.txt");
    match rng.random_range(0..100) {
        0..4 => {
            script +=
                &format!("; sed -i '/^[<=>]/d' shared.txt; grep -qx {number} shared.txt || echo {number} >> shared.txt")
        }
        4..8 => script = format!("test -e notes/{number}.txt || {{ {script}; sleep 86399; }}"),
        8..40 => return add_task_in_steps(world, number),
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
            subjects.lines().filter(|subject| subject.starts_with(&format!("Note {number} ("))).count(),
            1,
            "task {number}"
        );
        assert_eq!(world.read(&format!("notes/{number}.txt")), format!("{number}\n"));
    }
    assert_eq!(world.files("main").iter().filter(|path| path.starts_with("user/")).count(), moves);
    assert!(
        !world.repo.join("lost-work").exists() && world.events().iter().all(|event| event["kind"] != "work_missing")
    );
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
