use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use strum::VariantNames;

use super::view::{self, Tone, say};
use super::work::Terminal;
use crate::config::TimeSpan;
use crate::error::Result;
use crate::messages;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::text;
use crate::workflow::{self, Schedule, ScheduleTarget, Timer, When};

/// Manage the schedules, which fire while the chat or `serve` is up
#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a schedule
    Add(Add),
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

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("when").required(true))]
pub struct Add {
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
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let project = Project::here()?;
        let Some(command) = self.list_or_command(&project)? else { return Ok(ExitCode::SUCCESS) };
        let work = async |terminal: &mut Terminal| {
            terminal.send(command).await?;
            terminal.show_news().map(|()| ExitCode::SUCCESS)
        };
        Terminal::with(project, work).await
    }

    /// Prints the list, or returns the change to make.
    pub fn list_or_command(self, project: &Project) -> Result<Option<workflow::Command>> {
        Ok(Some(match self {
            Self::List { json } => return list(project, json).map(|()| None),
            Self::Add(Add { label, body, target, every, at, on, cron }) => {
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
    let timers: Vec<_> =
        project.store()?.state(Scope::Unfinished { and_newest: 0 })?.repo_state.timers.into_values().collect();
    if json {
        view::print_json(&timers);
    } else if timers.is_empty() {
        view::show(&view::advice(
            Tone::Plain,
            &say!(
                "There are no schedules. Ask the PM for one, or use `rolegate schedule add`.",
                "还没有定时任务。可以让 PM 设置，或使用 `rolegate schedule add`。"
            ),
        ));
    } else {
        let header = ["label", "when", "target", "last", "next", "body"].map(str::to_owned).into();
        view::print(&view::table(&[header].into_iter().chain(timers.iter().map(row)).collect::<Vec<_>>()));
    }
    Ok(())
}

fn row(timer: &Timer) -> Vec<String> {
    let Schedule { label, body, target, when } = &timer.schedule;
    vec![
        label.clone(),
        when.to_string(),
        target.to_string(),
        timer.last_fired.map_or_else(|| "never".into(), messages::local_time),
        timer.next(&TimeZone::system()).map_or_else(|| "paused".into(), messages::local_time),
        text::one_line(&text::clip(body, 200)),
    ]
}
