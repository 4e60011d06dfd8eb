//! A store in which format 1's release recorded every kind of event. The fixture's README says how.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rolegate::agent::Entry;
use rolegate::store::Store;
use rolegate::store::findings::Findings;
use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::{Value, json};
use support::World;

use super::assert_holds;
use crate::world;

const KINDS: &str = "said replied reply_failed merge_proposed denied refused warned spent base_chosen \
    recipe_inferred hosts_opened schedule_added schedule_paused schedule_removed schedule_fired \
    reminded sweep_asked swept pull created based handed_out taken_back worktree_set hosts_refused \
    submitted sent_back checks_passed check_failed intended published reviewed review_posted moved \
    commented blocked paused resumed rechained allowed consented merge_waits merge_refused merged \
    cancelled tidied";

/// Where an enum lies within an event, and its variants in format 1.
const VARIANTS: [(&str, &str); 9] = [
    (
        "/block/cause",
        "proposed question out_of_tries out_of_rounds inconclusive setup_failed base_fails budget held orphaned fault",
    ),
    ("/feedback/reason", "check_failed commit_refused no_change ci_failed blockers conflict stalled answer revision"),
    ("/event", "noticed seen reviewed posted paused failed over_budget"),
    ("/source", "user schedule upkeep"),
    ("/effect", "push pull_request review merge delete"),
    ("/carried", "nothing verdict verdict_and_checks"),
    ("/consent/approver/channel", "terminal dashboard forge"),
    ("/consent/strategy", "squash merge rebase"),
    ("/schedule/target", "pm reviews heartbeat compact"),
];

const EVENTS: &str = "SELECT record FROM events ORDER BY seq";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/every-event-1").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

fn printed(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

fn folder(world: &World) -> PathBuf {
    world.repo.join(".git/rolegate")
}

fn open(world: &World, file: &str) -> Connection {
    Connection::open(folder(world).join(file)).unwrap()
}

fn restore(world: &World, file: &str) -> Connection {
    fs::create_dir_all(folder(world)).unwrap();
    let database = open(world, file);
    let dump = text(Path::new(file).with_extension("sql").to_str().unwrap());
    database.execute_batch(&format!("PRAGMA synchronous = OFF; {dump}")).unwrap();
    database
}

/// The repository and its three files, as the release left them.
fn released() -> World {
    let world = World::unborn(env!("CARGO_BIN_EXE_rolegate"));
    let history = fs::File::open(fixture("history.fast-export")).unwrap();
    assert!(world.command("git").args(["fast-import", "--quiet"]).stdin(history).status().unwrap().success());
    world.git(&["reset", "-q", "--hard"]);
    for file in ["store.db", "findings.db", "forge.sqlite"] {
        restore(&world, file);
    }
    world
}

/// The query gives one column of JSON.
fn select(database: &Connection, query: &str) -> Vec<Value> {
    let mut query = database.prepare(query).unwrap();
    let rows = query.query_map([], |row| row.get::<_, String>(0)).unwrap();
    rows.map(|row| serde_json::from_str(&row.unwrap()).unwrap()).collect()
}

/// The rows of each table, with the schema and its version.
fn contents(database: &Connection) -> BTreeMap<String, Vec<Vec<Cell>>> {
    let rows = |table: &str| {
        let mut query = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let columns = 0..query.column_count();
        let rows = query.query_map([], |row| columns.clone().map(|column| row.get(column)).collect()).unwrap();
        (table.to_owned(), rows.map(Result::unwrap).collect())
    };
    let tables = select(database, "SELECT json_quote(name) FROM sqlite_schema WHERE type = 'table'");
    let tables = tables.iter().filter_map(Value::as_str);
    tables.chain(["sqlite_schema", "pragma_user_version"]).map(rows).collect()
}

fn transcripts(store: &Connection, task: &str) -> Value {
    let lines = "SELECT json_set(entry, '$.conversation', conversation, '$.at', at) FROM transcripts";
    select(store, &format!("{lines} WHERE task IS {task} ORDER BY id")).into()
}

#[track_caller]
fn assert_variants<'a>(found: impl Iterator<Item = &'a Value>, all: &str) {
    let name = |variant: &'a Value| variant.as_str().or_else(|| Some(variant.as_object()?.keys().next()?));
    assert_eq!(found.filter_map(name).collect::<BTreeSet<_>>(), all.split(' ').collect());
}

#[test]
fn the_fixture_holds_every_kind_of_event_and_entry() {
    let world = released();
    let store = open(&world, "store.db");
    let events = select(&store, EVENTS);
    for (place, all) in [("/kind", KINDS)].into_iter().chain(VARIANTS) {
        assert_variants(events.iter().filter_map(|event| event.pointer(place)), all);
    }
    let entries = select(&store, "SELECT entry FROM transcripts");
    assert_variants(entries.iter().map(|entry| &entry["type"]), "input reply result summary");
    let thoughts = entries.iter().filter_map(|entry| entry["thinking"]["thoughts"].as_array());
    assert_variants(thoughts.flatten(), "text signature opaque");
    for (table, rows) in ["findings.db", "forge.sqlite"].into_iter().flat_map(|file| contents(&open(&world, file))) {
        assert!(!rows.is_empty(), "{table}");
    }
}

#[test]
fn every_event_entry_and_task_is_whole_and_can_be_shown() {
    let (world, untouched) = (released(), released());
    let before = open(&untouched, "store.db");
    let events = select(&before, EVENTS);
    assert_holds(&world.rolegate(&["status", "--json"]).exits(0).json(), &printed("status.json"));
    assert_holds(&world.events().into(), &events.clone().into());
    world.rolegate(&["status"]).exits(0).says("Add a median").says("Alone, then?").says("c.txt");

    let log = world.rolegate(&["log"]).exits(0).stdout;
    let lines: Vec<_> = log.lines().filter(|line| line.starts_with("20")).collect();
    assert_eq!(lines.len(), events.len());
    for (line, event) in lines.iter().zip(&events) {
        let lead = event["task"].as_str().or(event["actor"].as_str()).unwrap();
        assert!(line.split_once(lead).is_some_and(|(_, told)| !told.trim().is_empty()), "{line}");
    }

    for (number, task) in (1..).zip(world.tasks()) {
        let id = task["id"].as_str().unwrap();
        let own: Vec<_> = events.iter().filter(|event| event["task"] == id).collect();
        let story = json!({"events": own, "transcripts": transcripts(&before, &number.to_string())});
        assert_holds(&world.rolegate(&["show", id, "--json"]).exits(0).json(), &story);
        world.rolegate(&["show", id]).exits(0).says(task["title"].as_str().unwrap());
    }
    // No command prints the PM's conversation.
    let chat = Store::open(&folder(&world)).unwrap().transcripts::<Entry>(None).unwrap();
    assert_holds(&json!(chat), &transcripts(&before, "NULL"));
}

#[test]
fn each_task_goes_through_the_states_that_the_release_saw() {
    let changes: Vec<(u64, String, String)> = serde_json::from_value(printed("states.json")).unwrap();
    let (world, mut states) = (world(), BTreeMap::new());
    for changes in changes.chunk_by(|one, next| one.0 == next.0) {
        let seq = changes[0].0;
        states.extend(changes.iter().map(|(_, task, state)| (task, json!({"id": task, "state": state}))));
        let cut = format!("DROP TRIGGER events_never_go; DELETE FROM events WHERE seq > {seq}");
        restore(&world, "store.db").execute_batch(&cut).unwrap();
        let now: Vec<_> = world.tasks().iter().map(|task| json!({"id": task["id"], "state": task["state"]})).collect();
        assert_eq!(now, states.values().cloned().collect::<Vec<_>>(), "after event {seq}");
        fs::remove_dir_all(folder(&world)).unwrap();
    }
}

#[test]
fn schedules_findings_and_costs_are_whole() {
    let world = released();
    let (events, findings) = (select(&open(&world, "store.db"), EVENTS), contents(&open(&world, "findings.db")));

    let list = world.rolegate(&["schedule", "list"]).exits(0).stdout;
    let schedules = [
        ["Nudge", "every 2s", "pm", "paused", "Look around."],
        ["Pulse", "every 2s", "heartbeat", "paused", "Look around."],
        ["Standup", "0 9 * * mon-fri", "pm", "never", "Sum up."],
        ["Sweep", "every 24h", "reviews", "never", ":26"],
    ];
    assert_eq!(list.lines().count(), 1 + schedules.len(), "{list}");
    for (line, cells) in list.lines().skip(1).zip(schedules) {
        assert!(cells.iter().all(|cell| line.contains(cell)), "{line}");
    }

    assert_holds(&world.rolegate(&["feedback", "--json"]).exits(0).json(), &printed("feedback.json"));
    let opened = Findings::open(&folder(&world)).unwrap();
    assert_eq!(Vec::from_iter(opened.dismissed().unwrap().into_keys()), ["3c77fed6a2e2"]);
    let round =
        opened.last_round::<rolegate::forge::PostedRounds>("http://forge.example.org/bot/shop/pulls/5").unwrap();
    assert_holds(&json!([round]), &select(&open(&world, "findings.db"), "SELECT round FROM rounds").into());
    for table in ["raised", "marks", "scan_reports"] {
        assert_eq!(contents(&open(&world, "findings.db"))[table], findings[table]);
    }

    let logged = |kind: &str| events.iter().filter_map(|event| event["usage"][kind].as_u64()).sum::<u64>();
    let reviews_and_scans = 88_401;
    let total =
        json!({"input_tokens": logged("input_tokens") + reviews_and_scans, "output_tokens": logged("output_tokens")});
    assert_holds(&world.rolegate(&["cost", "--json"]).exits(0).json()["total"], &total);
    world.rolegate(&["cost"]).exits(0).says("model-pm");
}

#[test]
fn the_local_forge_keeps_its_prs_and_numbers_the_next() {
    let world = world();
    let before = contents(&restore(&world, "forge.sqlite"));
    let task = world.ready("One more", &["echo more > more.txt"]);
    assert_eq!(world.task(&task)["pr"]["number"], 5);
    assert_eq!(contents(&open(&world, "forge.sqlite"))["prs"][..4], before["prs"]);
}

#[test]
fn a_second_opening_changes_nothing() {
    let world = released();
    let look = || {
        let said = ["status", "log", "cost", "feedback"].map(|name| world.rolegate(&[name, "--json"]).exits(0).stdout);
        (said, ["store.db", "findings.db", "forge.sqlite"].map(|file| fs::read(folder(&world).join(file)).unwrap()))
    };
    assert!(look() == look());
}

#[test]
fn a_migration_that_fails_at_its_last_step_leaves_format_1() {
    let world = released();
    let (before, findings) = (contents(&open(&world, "store.db")), folder(&world).join("findings.db"));
    fs::write(&findings, "Not a database").unwrap();
    world.rolegate(&["status"]).exits(2).says("not a database");
    assert!(contents(&open(&world, "store.db")) == before);

    fs::remove_file(findings).unwrap();
    assert_holds(&world.rolegate(&["status", "--json"]).exits(0).json(), &printed("status.json"));
}

/// A write past the limit on a file's size kills the process, or fails if the signal is ignored.
#[test]
fn a_migration_that_is_stopped_at_any_page_leaves_format_1() {
    let cost = released().rolegate(&["cost", "--json"]).exits(0).json();
    for (trap, status) in [("-", None), ("''", Some(2))] {
        let world = released();
        for pages in 0.. {
            // A reader keeps the journal's index open, which would otherwise be the first file to pass the limit.
            let reader = open(&world, "store.db");
            let before = contents(&reader);
            let script = format!("trap {trap} XFSZ; ulimit -c 0; ulimit -f {}; exec \"$0\" cost --json", pages * 8);
            let ended = world.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_rolegate")]).output().unwrap();
            if ended.status.success() {
                assert!(pages > 3, "only {pages} pages were written");
                break;
            }
            assert_eq!(ended.status.code(), status, "page {pages}: {ended:?}");
            drop(reader);
            assert!(contents(&open(&world, "store.db")) == before, "page {pages}");
        }
        assert_eq!(world.rolegate(&["cost", "--json"]).exits(0).json(), cost);
    }
}

#[test]
fn each_file_from_a_later_format_is_refused_and_untouched() {
    for (file, command) in [("store.db", "status"), ("findings.db", "feedback"), ("forge.sqlite", "run")] {
        let world = world();
        if command == "run" {
            world.add("One more", &["echo more > more.txt"]);
        }
        restore(&world, file).pragma_update(None, "user_version", 1000).unwrap();
        let before = fs::read(folder(&world).join(file)).unwrap();
        world.rolegate(&[command]).says("A newer rolegate wrote").says(file);
        assert!(fs::read(folder(&world).join(file)).unwrap() == before, "{file}");
    }
}
