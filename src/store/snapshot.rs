//! A cache of the state, so that no command has to replay a long log. It can always be rebuilt.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use rusqlite::{Connection, Params};
use serde::de::DeserializeOwned;

use super::{Store, decode, encode, execute, query};
use crate::error::Result;
use crate::workflow::{Pull, PullId, RepoState, State, Task, TaskId};

/// Any other build may fold the same log differently, whatever its version. So a snapshot is marked with the
/// executable that wrote it, and no other trusts it. A process that can't tell its own trusts only itself.
static WRITER: LazyLock<String> = LazyLock::new(|| {
    let identity = std::env::current_exe().and_then(std::fs::metadata).map_or_else(
        |_| rand::random::<u64>().to_string(),
        |file| format!("{} {} {}.{}", file.ino(), file.size(), file.mtime(), file.mtime_nsec()),
    );
    format!("{} {identity}", env!("CARGO_PKG_VERSION"))
});

/// Which tasks a reader needs. It may get more.
#[derive(Clone, Copy, Debug)]
pub enum Scope {
    /// With other people's PRs too.
    All,
    /// Those with work left, and this many others: those that finished last.
    Unfinished {
        and_newest: u32,
    },
    One(TaskId),
    /// No task at all.
    NoTasks,
}

impl Scope {
    pub const UNFINISHED: Self = Self::Unfinished { and_newest: 0 };
}

impl Store {
    pub fn repo_state(&self) -> Result<RepoState> {
        Ok(self.state(Scope::NoTasks)?.repo_state)
    }

    pub fn state(&self, scope: Scope) -> Result<State> {
        self.snapshot(scope)?.map_or_else(|| self.replay(), Ok)
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.state(Scope::One(id))?.tasks.remove(&id).ok_or_else(|| id.unknown())
    }

    /// For the one writer: the tasks with work left, those that they come after, and other people's PRs.
    /// A snapshot that can't be used is replaced.
    pub fn state_to_write(&mut self) -> Result<State> {
        if let Some(state) = self.snapshot_in_use()? {
            return Ok(state);
        }
        let state = self.replay()?;
        let transaction = self.0.transaction()?;
        transaction.execute_batch("DELETE FROM snapshot_tasks; DELETE FROM snapshot_pulls")?;
        save(&transaction, &state, state.tasks.keys().copied().collect(), state.pulls.keys().collect())?;
        transaction.commit()?;
        Ok(state)
    }

    fn snapshot_in_use(&self) -> Result<Option<State>> {
        let Some(mut state) = self.snapshot(Scope::UNFINISHED)? else { return Ok(None) };
        let predecessors = BTreeSet::from_iter(state.tasks.values().flat_map(|task| task.spec.after.clone()));
        for id in predecessors {
            if let Entry::Vacant(place) = state.tasks.entry(id) {
                place.insert(self.task(id)?);
            }
        }
        Ok(pulls(&self.0)?.map(|pulls| State { pulls, ..state }))
    }

    fn snapshot(&self, scope: Scope) -> Result<Option<State>> {
        let moment = self.0.unchecked_transaction()?;
        let board = cached(&moment, "SELECT board FROM snapshot_board WHERE version = ?", [&*WRITER])?;
        let Some(repo_state) = board.and_then(|mut board| board.pop()) else { return Ok(None) };
        let (filter, number) = match scope {
            Scope::All => ("id > ?", 0),
            Scope::Unfinished { and_newest } => (
                "finished = 0 OR id IN (
                    SELECT id FROM snapshot_tasks WHERE finished = 1
                    ORDER BY (SELECT max(seq) FROM events WHERE events.task = snapshot_tasks.id) DESC LIMIT ?
                )",
                and_newest,
            ),
            Scope::One(id) => ("id = ?", id.0),
            Scope::NoTasks => ("id < ?", 0),
        };
        let tasks = cached::<Task>(&moment, &format!("SELECT task FROM snapshot_tasks WHERE {filter}"), [number])?;
        let pulls = if matches!(scope, Scope::All) { pulls(&moment)? } else { Some(BTreeMap::new()) };
        Ok(tasks.zip(pulls).map(|(tasks, pulls)| State {
            repo_state,
            tasks: tasks.into_iter().map(|task| (task.id, task)).collect(),
            pulls,
        }))
    }
}

fn pulls(database: &Connection) -> Result<Option<BTreeMap<PullId, Pull>>> {
    let pulls = cached::<Pull>(database, "SELECT pull FROM snapshot_pulls", [])?;
    Ok(pulls.map(|pulls| pulls.into_iter().map(|pull| (pull.id.clone(), pull)).collect()))
}

/// `None` if a row can't be decoded.
fn cached<T: DeserializeOwned>(database: &Connection, sql: &str, values: impl Params) -> Result<Option<Vec<T>>> {
    Ok(query(database, sql, values, |row| Ok(decode(row).ok()))?.into_iter().collect())
}

pub(super) fn save(
    database: &Connection,
    state: &State,
    tasks: BTreeSet<TaskId>,
    pulls: BTreeSet<&PullId>,
) -> Result<()> {
    let board = [&*WRITER, &encode(&state.repo_state)?];
    execute(database, "REPLACE INTO snapshot_board (rowid, version, board) VALUES (1, ?, ?)", board)?;
    for pull in pulls.into_iter().filter_map(|id| state.pulls.get(id)) {
        execute(database, "REPLACE INTO snapshot_pulls VALUES (?, ?)", [encode(&pull.id)?, encode(pull)?])?;
    }
    for task in tasks.iter().filter_map(|id| state.tasks.get(id)) {
        let row = (task.id, task.is_cleaned_up() && !task.must_leave_queue(), encode(task)?);
        execute(database, "REPLACE INTO snapshot_tasks VALUES (?, ?, ?)", row)?;
    }
    Ok(())
}
