//! What workers cost and give, with a real Temporal and a real MinIO on this machine, and scripted models.
//!
//! `cargo bench --bench workers -- [throughput] [calls] [bytes]`
#![cfg(test)]

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rolegate::config::UserConfig;
use rolegate::sandbox::remote::{self, NewActivity};
use rolegate::sandbox::{Machine, Monitor, Unmonitored};
use serde_json::json;
use support::{Fleet, Minio, Relay, Reply, Role, Temporal, World};

const PROGRAM: &str = env!("CARGO_BIN_EXE_rolegate");
const TASKS: usize = 16;
const CHECK_SECONDS: u32 = 10;
const CALLS: usize = 60;
const CALLERS: usize = 16;

type Part = fn(&Temporal, &Minio);

fn main() {
    let (temporal, minio) = (Temporal::start(), Minio::start());
    let named = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    for (name, part) in [("throughput", throughput as Part), ("calls", calls), ("bytes", bytes)] {
        if named.is_empty() || named.iter().any(|wanted| wanted == name) {
            part(&temporal, &minio);
        }
    }
}

/// rolegate's own repository, with its history and with a check that costs nothing.
fn real_project() -> World {
    let world = World::unborn(PROGRAM);
    world.git(&["-c", "safe.directory=*", "pull", "-q", env!("CARGO_MANIFEST_DIR"), "HEAD"]);
    world.commit(&[(".pm/config.toml", "setup = []\nchecks = ['true']")]);
    world
}

fn throughput(temporal: &Temporal, minio: &Minio) {
    let [one, eight] = [1, 8].map(|count| {
        let mut world = World::new(PROGRAM);
        let fleet = Fleet::on_s3(&mut world, temporal, minio);
        world.configure(&format!("{}[limits]\nparallel = 8", fleet.table));
        world.commit(&[(".pm/config.toml", &format!("checks = ['sleep {CHECK_SECONDS}']"))]);
        let _workers = Vec::from_iter((0..count).map(|number| fleet.worker(&format!("worker-{number}"), 1)));
        (0..TASKS).for_each(|number| drop(world.add(&format!("Note {number}"), &[&format!("touch {number}")])));
        let started = Instant::now();
        world.rolegate(&["run"]).exits(0);
        let seconds = started.elapsed().as_secs_f64();
        assert!(world.tasks().iter().all(|task| task["state"] == "ready"));
        let rate = TASKS as f64 * 60.0 / seconds;
        println!("{count} worker(s): {TASKS} tasks in {seconds:.1} s, {rate:.1} a minute");
        rate
    });
    println!("throughput at 8 is {:.2} times that at 1\n", eight / one);
}

fn calls(temporal: &Temporal, minio: &Minio) {
    let (here, mut there) = (real_project(), real_project());
    let fleet = Fleet::on_s3(&mut there, temporal, minio);
    there.configure(&fleet.table);
    let _worker = fleet.worker("one", 1);
    let (local, remote, (round_trip, rate)) = (time_calls(&here), time_calls(&there), time_temporal(&there, &fleet));
    println!("Temporal: a round trip takes {round_trip:.1} ms, and {CALLERS} callers get {rate:.0} a second");
    println!("{:<22}{:>10}{:>14}{:>8}{:>14}", "call", "here, ms", "worker, ms", "added", "round trips");
    for ((name, local), remote) in local.into_iter().zip(remote.into_values()) {
        let added = remote - local;
        println!("{name:<22}{local:>10.1}{remote:>14.1}{added:>8.1}{:>14.2}", added / round_trip);
    }
    println!();
}

fn tool_call(number: usize) -> (&'static str, Reply) {
    let bash = |command: String| Reply::call("bash", json!({ "command": command }));
    match number % 4 {
        0 => ("read", Reply::call("read", json!({"path": "README.md", "offset": number + 1, "limit": 20}))),
        1 => ("write", Reply::call("write", json!({"path": "note", "content": format!("{number}\n")}))),
        2 => ("bash that only reads", bash(format!("cat note; : {number}"))),
        _ => ("bash that writes", bash(format!("echo {number} >> src/lib.rs"))),
    }
}

/// The median of each kind, from the model's reply to its next request.
fn time_calls(world: &World) -> BTreeMap<&'static str, f64> {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let times = asked.clone();
    world.model.script(move |request| {
        let mut times = times.lock().unwrap();
        let number = (request.role() == Role::Developer).then_some(times.len())?;
        times.push(Instant::now());
        Some(if number < 4 * CALLS { tool_call(number).1 } else { Reply::call("submit", json!({"summary": "Done."})) })
    });
    world.ready("Work", &[]);
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for (number, pair) in asked.lock().unwrap().windows(2).enumerate() {
        by_kind.entry(tool_call(number).0).or_default().push(pair[1] - pair[0]);
    }
    by_kind.into_iter().map(|(kind, times)| (kind, median_ms(times))).collect()
}

/// An activity that does nothing: its median alone, and how many end each second side by side.
fn time_temporal(world: &World, fleet: &Fleet) -> (f64, f64) {
    let settings = toml::from_str::<UserConfig>(&fleet.table).unwrap().workers.unwrap();
    let env = [("TEMPORAL_CONFIG_FILE".into(), world.root.join("none").display().to_string())].into();
    let connect =
        || remote::Temporal::new(&settings, &Machine { program: PROGRAM.into(), env: BTreeMap::clone(&env) }, "bench");
    let (caller, echo, queue) = (connect().unwrap(), connect().unwrap(), format!("{}/echo", fleet.queue));
    let monitor: Arc<dyn Monitor> = Arc::new(Unmonitored);
    let answer = async || loop {
        echo.answer(&echo.take(&queue, &monitor).await.unwrap(), async { b"{}".into() }, &monitor).await;
    };
    let series = async || {
        let (mut times, limit) = (Vec::new(), Duration::from_secs(30));
        for _ in 0..CALLS {
            let (started, input) = (Instant::now(), b"{}".into());
            let activity = NewActivity { name: "echo", queue: &queue, input, queued: limit, silent: limit };
            assert_eq!(caller.execute(activity, &monitor).await.unwrap(), remote::Ending::Answered(b"{}".into()));
            times.push(started.elapsed());
        }
        times
    };
    let measure = async {
        let (alone, started) = (median_ms(series().await), Instant::now());
        futures::future::join_all((0..CALLERS).map(|_| series())).await;
        (alone, (CALLERS * CALLS) as f64 / started.elapsed().as_secs_f64())
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        tokio::select! {
            figures = measure => figures,
            _ = futures::future::join_all((0..CALLERS).map(|_| answer())) => unreachable!(),
        }
    })
}

/// All that the supervisor sends to Temporal and to the store. The second task starts from the first one's merge.
fn bytes(temporal: &Temporal, minio: &Minio) {
    let (mut world, relays) = (real_project(), [Relay::start(&temporal.address), Relay::start(&minio.address)]);
    let fleet = Fleet::on_s3(&mut world, temporal, minio);
    world.configure(&fleet.table.replace(&temporal.address, &relays[0].address()));
    world.env.insert("AWS_ENDPOINT".into(), format!("http://{}", relays[1].address()));
    let (mut worker, mut first) = (None, None);
    for (title, name) in [("first", "one"), ("second", "one"), ("third, on a new worker", "two")] {
        drop(worker.take());
        worker = Some(fleet.worker(name, 1));
        let task = world.ready(title, &["echo '// A note' >> src/lib.rs"]);
        world.rolegate(&["merge", &task]).exits(0);
        let [to_temporal, to_store] = relays.each_ref().map(Relay::take_bytes_sent);
        let all = (to_temporal + to_store) as f64;
        let share = 100.0 * all / *first.get_or_insert(all);
        println!("{title}: {to_temporal} bytes to Temporal and {to_store} to the store, {share:.2}% of the first");
    }
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}
