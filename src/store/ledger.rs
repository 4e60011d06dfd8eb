//! The ledger: a row for each model call, and subtotals that SQLite keeps in step with them.

use std::ops::RangeInclusive;

use jiff::ZonedDateTime;
use jiff::civil::Date;
use rusqlite::{Connection, Row};

use super::{Store, execute, query};
use crate::error::{Error, Result};
use crate::workflow::{Actor, Cost, Event, ModelCall, ModelName, Record, Spend, Subtotal, TaskId, Usage, Usd};

struct Entry<'a> {
    day: Date,
    role: Actor,
    task: Option<TaskId>,
    model: &'a ModelName,
    usage: Usage,
    cost: Cost,
}

impl Store {
    /// Books a call that no supervisor made. [`Store::append`] books those in the log.
    pub fn book(&self, role: Actor, call: &ModelCall) -> Result<()> {
        Entry { day: today(), role, task: None, model: &call.model, usage: call.usage, cost: call.cost }.insert(&self.0)
    }

    /// It reads a few rows for each day, however many calls there were.
    pub fn subtotals(&self, days: RangeInclusive<Date>) -> Result<Vec<Subtotal>> {
        let days = [days.start(), days.end()].map(Date::to_string);
        query(&self.0, "SELECT * FROM ledger_subtotals WHERE day BETWEEN ? AND ?", days, subtotal)
    }

    pub fn subtotals_today(&self) -> Result<Vec<Subtotal>> {
        let today = today();
        self.subtotals(today..=today)
    }

    pub fn spent_today(&self) -> Result<Spend> {
        Ok(self.subtotals_today()?.iter().map(|subtotal| subtotal.spend).sum())
    }
}

/// Does nothing unless the record is of a model call.
pub(super) fn book_record(database: &Connection, record: &Record) -> Result<()> {
    let Event::Spent { day, ref model, usage, cost, .. } = record.event else { return Ok(()) };
    Entry { day, role: record.actor, task: record.task, model, usage, cost }.insert(database)
}

impl Entry<'_> {
    fn insert(self, database: &Connection) -> Result<()> {
        let (billing, usd) = match self.cost {
            Cost::Usd(dollars) => ("usd", Usd::from(dollars)),
            Cost::Subscription => ("subscription", Usd::default()),
            Cost::Unknown => ("unknown", Usd::default()),
        };
        let integer = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        let Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens } = self.usage;
        let [input, output, cached, cache_write, nanos] =
            [input_tokens, output_tokens, cached_tokens, cache_write_tokens, usd.nanos].map(integer);
        let (day, role) = (self.day.to_string(), self.role.to_string());
        let row = (day, role, self.task, &self.model.0, input, output, cached, cache_write, billing, nanos);
        execute(database, "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }
}

fn subtotal(row: &Row<'_>) -> Result<Subtotal> {
    let text = |column: &str| row.get::<_, String>(column);
    let count = |column: &str| row.get(column).map(i64::unsigned_abs);
    let usage = Usage {
        input_tokens: count("input_tokens")?,
        output_tokens: count("output_tokens")?,
        cached_tokens: count("cached_tokens")?,
        cache_write_tokens: count("cache_write_tokens")?,
    };
    let cost = match text("billing")?.as_str() {
        "usd" => Cost::Usd(Usd { nanos: count("nano_usd")? }.into()),
        "subscription" => Cost::Subscription,
        _ => Cost::Unknown,
    };
    Ok(Subtotal {
        day: text("day")?.parse().map_err(Error::bug)?,
        role: text("role")?.parse().map_err(Error::bug)?,
        model: ModelName(text("model")?),
        spend: Spend::new(usage, cost),
    })
}

fn today() -> Date {
    ZonedDateTime::now().date()
}
