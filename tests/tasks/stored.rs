//! What a release stored opens whole in every later one. A released fixture never changes.

use std::fs;

use rusqlite::Connection;
use serde_json::Value;
use support::World;

use crate::world;

/// A store as version 1 of the format wrote it, and what `status --json` then printed.
const STORE: &str = include_str!("../fixtures/store-1.sql");
const INDEX: &str = include_str!("../fixtures/index-1.json");

fn restore(world: &World, change: &str) -> std::path::PathBuf {
    let path = world.repo.join(".git/rolegate/store.db");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    Connection::open(&path).unwrap().execute_batch(&format!("{STORE}{change}")).unwrap();
    path
}

/// Later releases may add fields, and may word a cause anew.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter()
                .filter(|(key, _)| *key != "waiting_for")
                .for_each(|(key, value)| assert_holds(&now[key], value));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then))
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn a_store_with_tasks_in_every_state_opens_whole() {
    for change in ["", "UPDATE snapshot_board SET version = 'another';", "UPDATE snapshot_tasks SET task = '{}';"] {
        let world = world();
        let database = Connection::open(restore(&world, change)).unwrap();
        assert_holds(&world.rolegate(&["status", "--json"]).exits(0).json(), &serde_json::from_str(INDEX).unwrap());
        let mut states: Vec<_> = world.tasks().iter().map(|task| task["state"].to_string()).collect();
        states.sort();
        states.dedup();
        assert_eq!(states.len(), 9, "{states:?}");

        let mut rows = database.prepare("SELECT record FROM events ORDER BY seq").unwrap();
        let stored = rows
            .query_map([], |row| row.get::<_, String>(0))
            .unwrap()
            .map(|row| serde_json::from_str::<Value>(&row.unwrap()).unwrap());
        assert_holds(&world.events().into(), &stored.collect());
        let entries = world.tasks().into_iter().map(|task| {
            world.rolegate(&["show", task["id"].as_str().unwrap(), "--json"]).exits(0).json()["transcripts"]
                .as_array()
                .unwrap()
                .len() as i64
        });
        let count = "SELECT count(*) FROM transcripts WHERE task IS NOT NULL";
        assert_eq!(entries.sum::<i64>(), database.query_row(count, [], |row| row.get::<_, i64>(0)).unwrap());
        world.rolegate(&["schedule", "list"]).exits(0).says("Standup");
        assert_eq!(world.add("One more", &[]), format!("PM-task-{:03}", world.tasks().len()));
    }
}

#[test]
fn a_store_from_a_newer_release_is_refused_and_untouched() {
    let world = world();
    let path = restore(&world, "PRAGMA user_version = 1000;");
    let before = fs::read(&path).unwrap();
    for command in [&["status"][..], &["run"], &["task", "add", "A"]] {
        world.rolegate(command).exits(2).says("A newer rolegate wrote");
    }
    assert!(fs::read(&path).unwrap() == before);
}
