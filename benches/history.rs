//! What a long history costs: commands after 10,000 finished tasks, against the same after one.
//!
//! `cargo bench --bench history`
#![cfg(test)]

use std::time::Instant;

use rolegate::store::{Scope, Store};
use rolegate::workflow::{Event, Fact, TaskId};
use support::World;

const TASKS: u32 = 10_000;
const RUNS: usize = 7;
const COMMANDS: [&[&str]; 4] = [&["status"], &["show", "1"], &["status", "--json"], &["run"]];

fn main() {
    let world = World::new(env!("CARGO_BIN_EXE_rolegate"));
    let task = world.ready("Add a note", &["echo a > a.txt"]);
    world.rolegate(&["merge", &task]).exits(0);
    let short = COMMANDS.map(|command| median_ms(&world, command));
    repeat_first_task(&world);
    // The binary trusts only its own snapshot, which this writes.
    world.rolegate(&["run"]).exits(0);
    println!("{:<16}{:>10}{:>14}{:>8}", "command", "1 task", "10,000 tasks", "ratio");
    for (command, short) in COMMANDS.iter().zip(short) {
        let long = median_ms(&world, command);
        println!("{:<16}{short:>7.1} ms{long:>11.1} ms{:>8.1}", command.join(" "), long / short);
    }
}

fn repeat_first_task(world: &World) {
    let mut store = Store::open(&world.repo.join(".git/rolegate")).unwrap();
    let (mut state, story) = (store.state(Scope::All).unwrap(), store.records_of(TaskId(1)).unwrap());
    for number in 2..=TASKS {
        let mut facts: Vec<Fact> =
            story.iter().map(|record| record.event.clone().by(record.actor, TaskId(number))).collect();
        if let Event::Created { iteration, .. } = &mut facts[0].event {
            iteration.number = number;
        }
        let records = state.accept(facts, jiff::Timestamp::now());
        store.append(&records, &state).unwrap();
    }
}

fn median_ms(world: &World, command: &[&str]) -> f64 {
    let time = |_| {
        let started = Instant::now();
        world.rolegate(command).exits(0);
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..RUNS).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[RUNS / 2]
}
