//! Past findings and what users thought of them, and the progress of scans.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{database, execute, migrations, query};
use crate::error::{Error, InputError, Result};
use crate::workflow::verdict::{Dismissed, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "snake_case")]
pub enum Mark {
    Useful,
    Wrong,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marked {
    pub id: String,
    pub path: String,
    pub message: String,
}

/// How the findings of one lens, or one model, were received.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Score {
    pub name: String,
    pub raised: u32,
    pub useful: u32,
    pub wrong: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Scores {
    pub lenses: Vec<Score>,
    pub models: Vec<Score>,
}

const FILE: &str = "findings.db";

pub struct Findings(Connection);

impl Findings {
    pub fn open(private_dir: &Path) -> Result<Self> {
        database::open(&private_dir.join(FILE), migrations::FINDINGS).map(Self)
    }

    /// A review that finds nothing is spared the making of the file.
    pub fn record_in(private_dir: &Path, verdict: &Verdict) -> Result<()> {
        if verdict.findings().next().is_none() { Ok(()) } else { Self::open(private_dir)?.record(verdict) }
    }

    pub fn dismissed_in(private_dir: &Path) -> Result<Dismissed> {
        if private_dir.join(FILE).exists() { Self::open(private_dir)?.dismissed() } else { Ok(Dismissed::default()) }
    }

    /// A finding that is raised again counts once. One that is marked wrong keeps the words that were marked.
    fn record(&self, verdict: &Verdict) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO raised SELECT ?1, ?2, ?3, ?4, ?5
                   WHERE NOT EXISTS (SELECT * FROM marks WHERE id = ?1 AND mark = 'wrong')";
        let all = self.0.unchecked_transaction()?;
        for finding in verdict.findings() {
            for lens in &finding.lenses {
                let row = (&finding.id, &verdict.reviewer_model.0, lens, &finding.path, &finding.message);
                execute(&all, sql, row)?;
            }
        }
        Ok(all.commit()?)
    }

    pub fn dismissed(&self) -> Result<Dismissed> {
        let sql = "SELECT id, message, max(raised.rowid) FROM marks LEFT JOIN raised USING (id)
                   WHERE mark = 'wrong' GROUP BY id";
        Ok(query(&self.0, sql, (), |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// `id` may be the start of one, and means the finding that had it last. The latest mark stands.
    pub fn mark(&self, id: &str, mark: Mark, by: &str) -> Result<Marked> {
        let sql = "SELECT id, path, message, max(rowid) FROM raised WHERE instr(id, ?) = 1 GROUP BY id LIMIT 2";
        let marked = |row: &Row<'_>| Ok(Marked { id: row.get(0)?, path: row.get(1)?, message: row.get(2)? });
        let mut found = query(&self.0, sql, [id], marked)?;
        let marked = found.pop().filter(|_| !id.is_empty());
        let marked = marked.ok_or_else(|| InputError::NoSuchFinding { id: id.into() })?;
        if !found.is_empty() {
            return Err(InputError::SeveralFindings { id: id.into() }.into());
        }
        let row = (&marked.id, mark.to_string(), by, jiff::Timestamp::now().to_string());
        execute(&self.0, "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)", row)?;
        Ok(marked)
    }

    pub fn scores(&self) -> Result<Scores> {
        Ok(Scores { lenses: self.scores_by("lens")?, models: self.scores_by("model")? })
    }

    fn scores_by(&self, column: &'static str) -> Result<Vec<Score>> {
        let sql = format!(
            "SELECT name, count(*), count(*) FILTER (WHERE mark = 'useful'), count(*) FILTER (WHERE mark = 'wrong')
             FROM (SELECT DISTINCT id, {column} AS name FROM raised) LEFT JOIN marks USING (id)
             GROUP BY name ORDER BY name"
        );
        query(&self.0, &sql, (), |row| {
            Ok(Score { name: row.get(0)?, raised: row.get(1)?, useful: row.get(2)?, wrong: row.get(3)? })
        })
    }

    /// What format 1 kept of the rounds on the PR at this URL. A PR now keeps its own.
    pub fn last_round<T: DeserializeOwned>(&self, pr: &str) -> Result<Option<T>> {
        let round: Option<String> =
            self.0.query_row("SELECT round FROM rounds WHERE pr = ?", [pr], |row| row.get(0)).optional()?;
        round.map(|round| serde_json::from_str(&round).map_err(Error::bug)).transpose()
    }

    pub fn scan_report(&self, scan: &str, key: &str) -> Result<Option<String>> {
        let sql = "SELECT report FROM scan_reports WHERE scan = ? AND key = ?";
        Ok(self.0.query_row(sql, (scan, key), |row| row.get(0)).optional()?)
    }

    pub fn keep_scan_report(&self, scan: &str, key: &str, report: &str) -> Result<()> {
        execute(&self.0, "INSERT OR REPLACE INTO scan_reports VALUES (?, ?, ?)", (scan, key, report))
    }

    pub fn forget_scan(&self, scan: &str) -> Result<()> {
        execute(&self.0, "DELETE FROM scan_reports WHERE scan = ?", [scan])
    }
}
