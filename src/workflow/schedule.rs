//! Schedules, and when they fire. The clock and the time zone are arguments.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Actor, Event, Fact, Refusal, Seen, Source, State, Status, plan};
use crate::error::{InputError, Result};

const MAX_SCHEDULES: usize = 100;
/// A calendar slot that is older than this is no longer what the user meant.
const LATEST_CATCH_UP: SignedDuration = SignedDuration::from_hours(6);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub label: String,
    pub body: String,
    pub target: ScheduleTarget,
    pub when: When,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScheduleTarget {
    /// Send the PM the label and the body.
    #[default]
    Pm,
    /// Review the open PRs of `origin`.
    Reviews,
    /// Report the work that is stuck or waiting.
    Heartbeat,
    /// Shorten the PM's conversation.
    Compact,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[display("every {_0:#}")]
    Every(SignedDuration),
    /// In local time.
    #[display("cron {_0}")]
    Cron(String),
}

/// A schedule, and how far it has run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    pub schedule: Schedule,
    /// Intervals count from here, so neither a late firing nor a restart shifts the rhythm.
    pub made: Timestamp,
    /// The slots up to this moment are dealt with.
    pub done_until: Timestamp,
    pub last_fired: Option<Timestamp>,
    pub paused: bool,
}

impl When {
    /// From an interval, or a local time with optional weekdays, or a cron line.
    pub fn new(every: Option<Duration>, at: Option<&str>, on: Option<&str>, cron: Option<&str>) -> Result<Self> {
        match (every, at, on, cron) {
            (Some(every), None, None, None) => {
                let every = SignedDuration::try_from(every).ok().filter(|every| every.as_secs() >= 1);
                Ok(Self::Every(every.ok_or(InputError::ShortInterval)?))
            }
            (None, Some(at), days, None) => {
                let time: Time = format!("{at:0>5}").parse().map_err(|_| InputError::NotATime { text: at.into() })?;
                Self::calendar(format!(
                    "{} {} * * {}",
                    time.minute(),
                    time.hour(),
                    days.unwrap_or("*").replace(' ', "")
                ))
            }
            (None, None, None, Some(cron)) => Self::calendar(crate::text::one_line(cron)),
            _ => Err(InputError::NoTiming.into()),
        }
    }

    fn calendar(line: String) -> Result<Self> {
        let first = parse(&line)
            .and_then(|cron| cron.find_next_occurrence(&Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC), false));
        first.map_err(|error| InputError::NeverFires { line: line.clone(), said: error.to_string() })?;
        Ok(Self::Cron(line))
    }
}

/// A fixed time fires once on the days when the clocks change, even if it is skipped or repeated.
fn parse(line: &str) -> Result<Cron, croner::errors::CronError> {
    CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build()
        .parse(line)
}

impl Timer {
    /// The first slot that is not dealt with. It may be in the past.
    pub fn next(&self, zone: &TimeZone) -> Option<Timestamp> {
        self.slot_after(self.done_until, zone).filter(|_| !self.paused)
    }

    fn slot_after(&self, moment: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match &self.schedule.when {
            When::Every(every) => {
                let slots = moment.duration_since(self.made).as_nanos().max(0).checked_div(every.as_nanos())? + 1;
                Timestamp::from_nanosecond(self.made.as_nanosecond() + slots * every.as_nanos()).ok()
            }
            When::Cron(line) => Some(
                parse(line)
                    .ok()?
                    .find_next_occurrence(&moment.to_zoned_datetime(zone.clone()), false)
                    .ok()?
                    .timestamp(),
            ),
        }
    }

    fn has_missed(&self, now: Timestamp, zone: &TimeZone) -> bool {
        let recent = self.slot_after(self.done_until.max(now - LATEST_CATCH_UP), zone);
        matches!(self.schedule.when, When::Cron(_)) && recent.is_none_or(|slot| slot > now)
    }
}

impl State {
    /// Each schedule that is due fires once, however many slots have passed.
    pub fn firings(&self, now: Timestamp, zone: &TimeZone) -> Vec<Fact> {
        let due = self.repo_state.timers.values().filter(|timer| timer.next(zone).is_some_and(|slot| slot <= now));
        let events = due.flat_map(|timer| {
            let missed = timer.has_missed(now, zone);
            let fired = Event::ScheduleFired { label: timer.schedule.label.clone(), missed };
            [fired].into_iter().chain(self.firing(timer).filter(|_| !missed))
        });
        events.map(|event| event.by(Actor::Engine, None)).collect()
    }

    /// A firing is never the user's word: its text goes to the PM without being read as an order.
    fn firing(&self, timer: &Timer) -> Option<Event> {
        let Schedule { label, body, target, .. } = &timer.schedule;
        let message = |source: Source| {
            let is_unread = self.repo_state.inbox.iter().any(|message| message.source == source);
            (!is_unread).then(|| Event::Said {
                text: body.clone(),
                source,
                seen: Seen::default(),
                attachments: Vec::new(),
            })
        };
        match target {
            ScheduleTarget::Pm => message(Source::Schedule(label.clone())),
            ScheduleTarget::Compact => message(Source::Compaction),
            ScheduleTarget::Reviews => Some(Event::ListingAsked),
            ScheduleTarget::Heartbeat => {
                let unchanged =
                    self.live_tasks().filter(|task| task.since <= timer.done_until && task.status() != Status::Queued);
                let tasks: Vec<_> = unchanged.map(|task| (task.id, task.status())).collect();
                (self.repo_state.user_seen <= timer.done_until && !tasks.is_empty())
                    .then_some(Event::Reminded { tasks })
            }
        }
    }

    pub(super) fn add_schedule(&self, schedule: &Schedule) -> Result<Event, Refusal> {
        let label = plan::title_from(&schedule.label)?;
        if self.repo_state.timers.contains_key(&label) {
            return Err(Refusal::ScheduleExists(label));
        }
        if self.repo_state.timers.len() >= MAX_SCHEDULES {
            return Err(Refusal::TooManySchedules(MAX_SCHEDULES));
        }
        let body = plan::within_limit("body", &schedule.body)?.to_owned();
        Ok(Event::ScheduleAdded { schedule: Schedule { label, body, ..schedule.clone() } })
    }

    pub(super) fn known_schedule(&self, label: &str) -> Result<String> {
        let label = label.to_owned();
        if self.repo_state.timers.contains_key(&label) {
            Ok(label)
        } else {
            Err(InputError::NoSuchSchedule { label }.into())
        }
    }
}
