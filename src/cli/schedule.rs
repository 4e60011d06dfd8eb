use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::client::Outcome;
use super::view::{self, Tone};
use crate::config::TimeSpan;
use crate::error::Result;
use crate::messages::{self, local_time};
use crate::supervisor::Project;
use crate::text;
use crate::workflow::{self, Schedule, ScheduleTarget, Timer, When};

/// Manage the schedules, which fire while the chat or `serve` is up
#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a schedule
    #[command(group = clap::ArgGroup::new("when").required(true))]
    Add {
        /// The schedule's name
        #[arg(long)]
        label: String,
        /// What the PM is told, after the label
        #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", allow_hyphen_values = true)]
        body: String,
        /// Message the PM, review origin's open PRs, report waiting work, or shorten the PM's conversation
        #[arg(long, default_value = "pm", value_parser = PossibleValuesParser::new(ScheduleTarget::VARIANTS).try_map(|name| name.parse::<ScheduleTarget>()))]
        target: ScheduleTarget,
        /// An interval, such as 90s or 1h
        #[arg(long, group = "when", value_name = "SPAN")]
        every: Option<TimeSpan>,
        /// A local time, such as 09:00
        #[arg(long, group = "when", value_name = "TIME")]
        at: Option<String>,
        /// The weekdays for --at, such as mon-fri or sat,sun
        #[arg(long, requires = "at", value_name = "DAYS")]
        on: Option<String>,
        /// Five cron fields, in local time
        #[arg(long, group = "when", value_name = "LINE")]
        cron: Option<String>,
    },
    /// List the schedules, with their last and next firings
    List {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a schedule from firing
    Pause {
        /// The schedule's name
        label: String,
    },
    /// Let a paused schedule fire again, from its next slot
    Resume {
        /// The schedule's name
        label: String,
    },
    /// Delete a schedule
    Remove {
        /// The schedule's name
        label: String,
    },
}

impl Command {
    pub fn run(self, project: &Project) -> Result<Outcome> {
        Ok(Outcome::send(match self {
            Self::List { json } => return list(project, json).map(|()| Outcome::DONE),
            Self::Add { label, body, target, every, at, on, cron } => {
                let when = When::new(every.map(TimeSpan::duration), at.as_deref(), on.as_deref(), cron.as_deref())?;
                workflow::Command::AddSchedule(Schedule { label, body, target, when })
            }
            Self::Pause { label } => workflow::Command::PauseSchedule { label, paused: true },
            Self::Resume { label } => workflow::Command::PauseSchedule { label, paused: false },
            Self::Remove { label } => workflow::Command::RemoveSchedule { label },
        }))
    }
}

fn list(project: &Project, json: bool) -> Result<()> {
    let timers = Vec::from_iter(project.store()?.repo_state()?.timers.into_values());
    if json {
        view::print_json(&timers)?;
    } else if timers.is_empty() {
        view::show(&view::message(Tone::Plain, &messages::no_schedules(view::language())));
    } else {
        let header = ["label", "when", "target", "last", "next", "body"].map(str::to_owned);
        view::print(&view::table([header].into_iter().chain(timers.iter().map(row))));
    }
    Ok(())
}

fn row(timer: &Timer) -> [String; 6] {
    let Schedule { label, body, target, when } = &timer.schedule;
    let last = timer.last_fired.map_or("never".into(), local_time);
    let next = timer.next(&TimeZone::system()).map_or("paused".into(), local_time);
    [label.clone(), when.to_string(), target.to_string(), last, next, text::excerpt(body, 200)]
}
