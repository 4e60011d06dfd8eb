//! What a release stored opens whole in every later one. A released fixture never changes.

mod every_event;

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};
use support::{Reply, Role, World};

use crate::world;

/// A store as version 1 of the format wrote it, and what `status --json` then printed.
const STORE: &str = include_str!("../fixtures/store-1.sql");
const FINDINGS: &str = include_str!("../fixtures/findings-1.sql");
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
            for (key, value) in then {
                match key.as_str() {
                    "waiting_for" => assert_eq!(now[key].is_null(), value.is_null(), "{value}"),
                    _ => assert_holds(&now[key], value),
                }
            }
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
fn what_was_spent_is_carried_over_once_with_no_price() {
    let world = world();
    let findings = restore(&world, "").with_file_name("findings.db");
    Connection::open(findings).unwrap().execute_batch(FINDINGS).unwrap();
    let cost = || world.rolegate(&["cost", "--json"]).exits(0).json();
    let (carried, events) = (cost(), world.events());
    let logged = |kind: &str| events.iter().filter_map(|event| event["usage"][kind].as_u64()).sum::<u64>();
    assert!(logged("output_tokens") > 0);
    let total = json!({
        "input_tokens": logged("input_tokens") + 12_000, "output_tokens": logged("output_tokens"), "cost_usd": null
    });
    assert_holds(&carried["total"], &total);
    assert_eq!(carried["by_day"]["2026-12-29"]["input_tokens"], 5_000);
    assert_eq!(carried["by_role"]["pm"]["input_tokens"], 1_850 + 1_936);
    assert_eq!(world.tasks()[0]["usage"].get("cost_usd"), Some(&Value::Null));

    world.add("One more", &[]);
    assert_eq!(cost(), carried);
}

#[test]
fn the_log_stores_facts_that_each_reader_words_in_their_own_language() {
    let mut world = world();
    world.add("Add tax", &["echo tax > tax.txt"]);
    world.model.queue(Role::Developer, [Reply::fault(401, "Incorrect API key")]);
    world.rolegate(&["run"]).exits(0).says("refused the key");
    world.rolegate(&["merge", "1"]).exits(1).says("not ready");
    world.rolegate(&["hold", "1"]).exits(1).says("not being merged");

    let store = Connection::open(world.repo.join(".git/rolegate/store.db")).unwrap();
    let stored: String = store.query_row("SELECT group_concat(record) FROM events", [], |row| row.get(0)).unwrap();
    assert!(stored.contains("Incorrect API key"), "what the provider said is a fact");
    for words in ["refused the key", "try again", "not ready", "not being merged", "rolegate retry"] {
        assert!(!stored.contains(words), "{words} in {stored}");
    }
    world.rolegate(&["log", "--json"]).says("refused the key").says("not ready").says("not being merged");
    world.env.insert("LANG".into(), "zh_CN.UTF-8".into());
    world.rolegate(&["log"]).says("不能合并").says("并未在合并");
}

#[test]
fn a_snapshot_is_trusted_only_by_the_executable_that_wrote_it() {
    let world = world();
    let task = world.add("As logged", &[]);
    let store = Connection::open(world.repo.join(".git/rolegate/store.db")).unwrap();
    store.execute_batch("UPDATE snapshot_tasks SET task = json_set(task, '$.spec.title', 'As cached')").unwrap();
    assert_eq!(world.task(&task)["title"], "As cached");

    // This test is another executable of the very same version.
    let other = rolegate::store::Store::open(&world.repo.join(".git/rolegate")).unwrap();
    assert_eq!(other.task(task.parse().unwrap()).unwrap().spec.title, "As logged");

    store.execute_batch("UPDATE snapshot_tasks SET task = '{}'").unwrap();
    assert_eq!(world.task(&task)["title"], "As logged");
}

#[test]
fn a_stored_block_by_a_budget_reads_and_prints_as_it_did() {
    let world = world();
    let block = json!({"cause": "budget", "limit": "task_tokens"});
    let record = json!({
        "seq": 120, "at": "2026-12-31T13:00:00Z", "actor": "developer", "task": "PM-task-009",
        "kind": "blocked", "block": block
    });
    restore(&world, &format!("INSERT INTO events VALUES (120, 9, '{record}');"));
    assert_eq!(world.events().pop(), Some(record));
    assert!(crate::waiting_for(&world, "PM-task-009").starts_with("The limit `task_tokens` is spent, at 0 tokens."));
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
