//! Each format of each file, as a change to the one before. A released migration never changes.

use std::path::Path;

use rusqlite::Connection;

use super::database::Migration;
use crate::error::{Result, SystemError};

pub const STORE: &[Migration] = &[|store, _| Ok(store.execute_batch(STORE_1)?), store_2];
pub const FINDINGS: &[Migration] = &[|findings, _| Ok(findings.execute_batch(FINDINGS_1)?)];

const STORE_1: &str = "
    CREATE TABLE events (seq INTEGER PRIMARY KEY, task INTEGER, record TEXT NOT NULL);
    CREATE INDEX events_by_task ON events (task);
    CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;
    CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the log only grows'); END;

    CREATE TABLE transcripts (
        id INTEGER PRIMARY KEY, task INTEGER, conversation TEXT NOT NULL, at TEXT NOT NULL,
        is_summary INTEGER NOT NULL, entry TEXT NOT NULL
    );
    CREATE INDEX transcripts_by_task ON transcripts (task, conversation);

    CREATE TABLE snapshot_board (version TEXT NOT NULL, board TEXT NOT NULL);
    CREATE TABLE snapshot_tasks (id INTEGER PRIMARY KEY, finished INTEGER NOT NULL, task TEXT NOT NULL);
    CREATE INDEX snapshot_tasks_by_finished ON snapshot_tasks (finished);
    CREATE TABLE snapshot_pulls (id TEXT PRIMARY KEY, pull TEXT NOT NULL);
";

/// A sum that overflows becomes a float in SQLite, which `CAST` turns into the largest integer.
const LEDGER: &str = "
    CREATE TABLE ledger (
        id INTEGER PRIMARY KEY, day TEXT NOT NULL, role TEXT NOT NULL, task INTEGER, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT NULL,
        billing TEXT NOT NULL, nano_usd INTEGER NOT NULL
    );
    CREATE TABLE ledger_subtotals (
        day TEXT NOT NULL, role TEXT NOT NULL, model TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT NULL,
        billing TEXT NOT NULL, nano_usd INTEGER NOT NULL,
        PRIMARY KEY (day, role, model, billing)
    ) WITHOUT ROWID;
    CREATE TRIGGER ledger_adds_up AFTER INSERT ON ledger BEGIN
        INSERT INTO ledger_subtotals VALUES (
            new.day, new.role, new.model, new.input_tokens, new.output_tokens,
            new.cached_tokens, new.cache_write_tokens, new.billing, new.nano_usd
        ) ON CONFLICT DO UPDATE SET
            input_tokens = CAST(input_tokens + new.input_tokens AS INTEGER),
            output_tokens = CAST(output_tokens + new.output_tokens AS INTEGER),
            cached_tokens = CAST(cached_tokens + new.cached_tokens AS INTEGER),
            cache_write_tokens = CAST(cache_write_tokens + new.cache_write_tokens AS INTEGER),
            nano_usd = CAST(nano_usd + new.nano_usd AS INTEGER);
    END;

    INSERT INTO ledger
    SELECT NULL, record ->> 'day', record ->> 'actor', task, record ->> 'model',
        CAST(record ->> '$.usage.input_tokens' AS INTEGER), CAST(record ->> '$.usage.output_tokens' AS INTEGER),
        CAST(record ->> '$.usage.cached_tokens' AS INTEGER), 0, 'unknown', 0
    FROM events WHERE record ->> 'kind' = 'spent' ORDER BY seq;
";

/// A store of format 1 is named by its first event, so that it and its backups come to the same name.
const IDENTITY: &str = "
    CREATE TABLE identity (id TEXT NOT NULL);
    INSERT INTO identity VALUES (coalesce((SELECT record ->> 'at' FROM events WHERE seq = 1), hex(randomblob(16))));
";

/// Only [`store_2`] reads `review_spend`. It can't be dropped here, since this file may be opened first.
const FINDINGS_1: &str = "
    CREATE TABLE raised (
        id TEXT NOT NULL, model TEXT NOT NULL, lens TEXT NOT NULL, path TEXT NOT NULL, message TEXT NOT NULL,
        PRIMARY KEY (id, model, lens)
    );
    CREATE TABLE marks (id TEXT PRIMARY KEY, mark TEXT NOT NULL, marked_by TEXT NOT NULL, at TEXT NOT NULL);
    CREATE TABLE rounds (pr TEXT PRIMARY KEY, round TEXT NOT NULL);
    CREATE TABLE scan_reports (scan TEXT NOT NULL, key TEXT NOT NULL, report TEXT NOT NULL, PRIMARY KEY (scan, key));
    CREATE TABLE review_spend (day TEXT PRIMARY KEY, charged INTEGER NOT NULL);
";

fn store_2(store: &Connection, folder: &Path) -> Result<()> {
    store.execute_batch(IDENTITY)?;
    store.execute_batch(LEDGER)?;
    store.execute_batch(
        "CREATE TABLE seen (task INTEGER PRIMARY KEY, seq INTEGER NOT NULL, millisecond INTEGER NOT NULL);",
    )?;
    // Of reviews outside the log, format 1 kept one weighted count of tokens a day, and no model.
    let book = "INSERT INTO ledger VALUES (NULL, ?, 'reviewer', NULL, 'unrecorded', ?, 0, 0, 0, 'unknown', 0)";
    let findings = folder.join("findings.db");
    let days = review_spend(&findings).map_err(|error| SystemError::FindingsUnreadable {
        path: findings.display().to_string(),
        said: error.to_string(),
    })?;
    Ok(days.into_iter().try_for_each(|day| store.execute(book, day).map(drop))?)
}

fn review_spend(file: &Path) -> rusqlite::Result<Vec<(String, i64)>> {
    if !file.exists() {
        return Ok(Vec::new());
    }
    let findings = Connection::open(file)?;
    // Another process may have made the file, and not yet its tables.
    if !findings.table_exists(None::<&str>, "review_spend")? {
        return Ok(Vec::new());
    }
    findings.prepare("SELECT day, charged FROM review_spend")?.query_map((), |row| row.try_into())?.collect()
}
