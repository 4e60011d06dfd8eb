//! What outlasts a task: the memory, the schedules, and the reviews of other people's PRs.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Output, Tools};
use crate::config::TimeSpan;
use crate::error::Result;
use crate::workflow::{Command, Schedule, ScheduleTarget, When};

/// Keep a standing instruction of the user's for this repository. Every role is told it from then on.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Remember {
    /// One rule that stands by itself, as near to the user's words as may be.
    text: String,
}

/// Have the engine review each open pull request on the forge that has something new, and post the reviews.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReviewPrs {}

/// Make something happen again and again. Give one of `every`, `at` and `cron`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AddSchedule {
    /// A short name.
    label: String,
    /// The message that you will get each time.
    #[serde(default)]
    body: String,
    /// An interval, such as `30m` or `1h`.
    every: Option<String>,
    /// A local time, such as `09:00`.
    at: Option<String>,
    /// The weekdays for `at`, such as `mon-fri`.
    on: Option<String>,
    /// Five cron fields, in local time.
    cron: Option<String>,
    /// `pm`, the default, sends you the body. `reviews` reviews the open pull requests without you, and is free when
    /// nothing is new. `heartbeat` reminds the user of waiting work. `compact` shortens this conversation.
    #[schemars(with = "Option<String>")]
    target: Option<ScheduleTarget>,
}

impl AddSchedule {
    fn command(self) -> Result<Command> {
        let every = self.every.map(|every| every.parse().map(TimeSpan::duration)).transpose()?;
        let when = When::new(every, self.at.as_deref(), self.on.as_deref(), self.cron.as_deref())?;
        Ok(Command::AddSchedule(Schedule {
            label: self.label,
            body: self.body,
            target: self.target.unwrap_or_default(),
            when,
        }))
    }
}

impl Tools<'_> {
    pub(super) async fn remember(&self, Remember { text }: Remember) -> Output {
        self.command(Command::Remember { text }).await?;
        Ok("Kept. The engine shows it to the user, and `rolegate memory` manages the list.".into())
    }

    pub(super) async fn review_prs(&self) -> Output {
        self.command(Command::ReviewPrs).await?;
        Ok("The engine is at it, and reports each review itself.".into())
    }

    pub(super) async fn schedule(&self, schedule: AddSchedule) -> Output {
        self.command(schedule.command()?).await?;
        Ok("Added. It fires while the chat or `rolegate serve` is up. `rolegate schedule` manages it.".into())
    }
}
