//! The local forge's PRs, on disk.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::error::{Error, ForgeError, IoContext, Result, SystemError};
use crate::forge::backend::PrContent;
use crate::workflow::Commit;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS prs (
        number INTEGER PRIMARY KEY, branch TEXT NOT NULL, base TEXT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
        head TEXT NOT NULL, closed INTEGER NOT NULL DEFAULT 0, landing TEXT
    );
    CREATE INDEX IF NOT EXISTS by_branch ON prs (branch);
";

pub struct Record {
    pub number: u64,
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    /// The branch's tip when it was last published.
    pub head: Commit,
    pub closed: bool,
    /// Written before the base moves. The PR is merged if the base holds this commit.
    pub merge_commit: Option<Commit>,
}

pub struct Records(Connection);

impl Records {
    pub fn open(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).on("create", folder)?;
        let path = folder.join("forge.sqlite");
        let connection = Connection::open(&path).map_err(unusable)?;
        connection.busy_timeout(Duration::from_secs(30)).map_err(unusable)?;
        // This schema is version 0, which is SQLite's default.
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(unusable)?;
        if version > 0 {
            return Err(SystemError::NewerStore { path: path.display().to_string(), version }.into());
        }
        connection.execute_batch(SCHEMA).map_err(unusable)?;
        Ok(Self(connection))
    }

    pub fn get(&self, number: u64) -> Result<Record> {
        Ok(self.find("number = ?", [number.cast_signed()])?.ok_or(ForgeError::NoLocalPr { pr: number })?)
    }

    pub fn newest_of(&self, branch: &str) -> Result<Option<Record>> {
        self.find("branch = ? ORDER BY number DESC", [branch])
    }

    pub fn has_merge_commit(&self, commit: &Commit) -> Result<bool> {
        Ok(self.find("landing = ?", [commit.as_str()])?.is_some())
    }

    pub fn not_closed(&self) -> Result<Vec<Record>> {
        let mut query = self.0.prepare("SELECT * FROM prs WHERE NOT closed").map_err(unusable)?;
        query.query_map([], record).and_then(Iterator::collect).map_err(unusable)
    }

    /// With no number, the PR takes the next one.
    pub fn save(&self, number: Option<u64>, branch: &str, proposal: &PrContent<'_>, head: &Commit) -> Result<u64> {
        let PrContent { base, title, markdown, .. } = proposal;
        self.write(
            "REPLACE INTO prs (number, branch, base, title, body, head) VALUES (?, ?, ?, ?, ?, ?)",
            (number.map(u64::cast_signed), branch, base, title, markdown, head.as_str()),
        )?;
        Ok(self.0.last_insert_rowid().cast_unsigned())
    }

    pub fn record_merge_intent(&self, number: u64, base: &str, merge_commit: &Commit) -> Result<()> {
        self.write(
            "UPDATE prs SET base = ?, landing = ? WHERE number = ?",
            (base, merge_commit.as_str(), number.cast_signed()),
        )
    }

    pub fn close(&self, number: u64) -> Result<()> {
        self.write("UPDATE prs SET closed = 1 WHERE number = ?", [number.cast_signed()])
    }

    pub fn retarget(&self, from: &str, to: &str) -> Result<()> {
        self.write("UPDATE prs SET base = ? WHERE base = ?", [to, from])
    }

    fn find(&self, condition: &str, values: impl Params) -> Result<Option<Record>> {
        self.0.query_row(&format!("SELECT * FROM prs WHERE {condition}"), values, record).optional().map_err(unusable)
    }

    fn write(&self, statement: &str, values: impl Params) -> Result<()> {
        self.0.execute(statement, values).map(drop).map_err(unusable)
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    let commit = |id: String| id.parse().map_err(|error: Error| rusqlite::types::FromSqlError::Other(error.into()));
    Ok(Record {
        number: row.get::<_, i64>("number")?.cast_unsigned(),
        branch: row.get("branch")?,
        base: row.get("base")?,
        title: row.get("title")?,
        body: row.get("body")?,
        head: commit(row.get("head")?)?,
        closed: row.get("closed")?,
        merge_commit: row.get::<_, Option<String>>("landing")?.map(commit).transpose()?,
    })
}

fn unusable(error: rusqlite::Error) -> Error {
    ForgeError::LocalRecordsUnusable { said: error.to_string() }.into()
}
