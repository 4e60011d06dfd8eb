use std::collections::BTreeSet;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::view;
use crate::config::TimeSpan;
use crate::error::{Error, Result};
use crate::messages;
use crate::supervisor::Project;
use crate::workflow::{Actor, Event, Record, TaskId};

const ROLES: [&str; 6] = ["user", "pm", "developer", "reviewer", "merger", "engine"];
const POLL: Duration = Duration::from_millis(200);

/// Print the events, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only this task's
    task: Option<TaskId>,
    /// Only those of this iteration's tasks, named as `iter-002` or `2`
    #[arg(long, value_name = "ITERATION", value_parser = iteration)]
    iteration: Option<u32>,
    /// Only this role's. Repeat it for several
    #[arg(long, value_parser = PossibleValuesParser::new(ROLES).try_map(|name| name.parse::<Actor>()))]
    role: Vec<Actor>,
    /// Only from this time on: `2h` for two hours ago, or a local time such as `2026-03-01` or `2026-03-01T09:30`
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = moment, conflicts_with = "follow")]
    until: Option<Timestamp>,
    /// Go on printing events as they come. It starts no work
    #[arg(long, short)]
    follow: bool,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
}

impl Args {
    /// The chat follows the log anyway.
    pub async fn run(self, project: &Project, is_in_chat: bool) -> Result<()> {
        let (store, mut seq, mut in_iteration) = (project.store()?, 0, BTreeSet::new());
        let mut print = |record: Record| self.print(&record, &mut in_iteration).map(|()| seq = record.seq);
        match self.task {
            Some(task) => store.records_of(store.task(task)?.id)?.into_iter().try_for_each(print)?,
            None => store.each_record(0, &mut print)?,
        }
        if let Some(number) = self.iteration.filter(|_| in_iteration.is_empty() && self.task.is_none()) {
            return Err(Error::wrong(
                format!("There is no iteration {number}."),
                "`rolegate status --all` lists them.",
            ));
        }
        while self.follow && !is_in_chat && !view::is_reader_gone() {
            tokio::time::sleep(POLL).await;
            store.each_record(seq, |record| self.print(&record, &mut in_iteration).map(|()| seq = record.seq))?;
        }
        Ok(())
    }

    /// `in_iteration` gathers the tasks of the iteration that was asked for.
    fn print(&self, record: &Record, in_iteration: &mut BTreeSet<TaskId>) -> Result<()> {
        if matches!(&record.event, Event::Created { iteration, .. } if Some(iteration.number) == self.iteration) {
            in_iteration.extend(record.task);
        }
        let is_wanted = self.task.is_none_or(|task| record.task == Some(task))
            && (self.iteration.is_none() || record.task.is_some_and(|task| in_iteration.contains(&task)))
            && (self.role.is_empty() || self.role.contains(&record.actor))
            && self.since.is_none_or(|since| record.at >= since)
            && self.until.is_none_or(|until| record.at < until);
        match (is_wanted, self.json) {
            (false, _) => {}
            (true, true) => view::print_json_line(&messages::json(record)),
            (true, false) => view::show(&view::events::log_entry(record, true)),
        }
        Ok(())
    }
}

fn iteration(name: &str) -> Result<u32, &'static str> {
    name.strip_prefix("iter-").unwrap_or(name).parse().map_err(|_| "name one as `iter-002` or `2`")
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || Timestamp::now().checked_sub(text.parse::<TimeSpan>().ok()?.duration()).ok();
    let local = || TimeZone::system().to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(local).or_else(ago).ok_or("write it as `2h`, `2026-03-01` or `2026-03-01T09:30`")
}
