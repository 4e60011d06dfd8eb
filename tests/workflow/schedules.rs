//! Schedules on a simulated clock.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rolegate::workflow::{
    Actor, Command, Event, NewTask, Plan, Record, Reply, Schedule, ScheduleTarget, Sender, State, When,
};

struct Clock {
    state: State,
    log: Vec<Record>,
    now: Timestamp,
    /// New York's rules, which need no database. In 2027 the clocks change on 14 March and 7 November.
    zone: TimeZone,
}

impl Clock {
    fn with(when: When, target: ScheduleTarget, start: &str) -> Self {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        let mut clock = Self { state: State::default(), log: Vec::new(), now: start.parse().unwrap(), zone };
        clock.send(Command::AddSchedule(Schedule { label: "tick".into(), body: "merge".into(), target, when }));
        clock
    }

    fn send(&mut self, command: Command) {
        let facts =
            self.state.decide(&Sender::Pm { user_turn: true }, &command, rolegate::workflow::Strategy::Squash).unwrap();
        self.log.extend(self.state.accept(facts, self.now));
    }

    /// Wakes each minute, and returns the local times at which something followed from a firing.
    fn run(&mut self, minutes: i64) -> Vec<String> {
        let mut fired = Vec::new();
        for _ in 0..minutes {
            self.now += SignedDuration::from_mins(1);
            let records = self.state.accept(self.state.firings(self.now, &self.zone), self.now);
            if records.len() > 1 {
                fired.push(self.now.to_zoned_datetime(self.zone.clone()).strftime("%a %H:%M %Z").to_string());
            }
            self.log.extend(records);
            if !self.state.repo_state.inbox.is_empty() {
                let read = self.state.conclude_reply(Ok(Reply { text: String::new(), proposal: None }));
                self.log.extend(self.state.accept(read, self.now));
            }
        }
        fired
    }

    fn sleep(&mut self, minutes: i64) {
        self.now += SignedDuration::from_mins(minutes);
    }

    fn restart(&mut self) {
        self.state = State::default();
        for record in &self.log {
            self.state.apply(&serde_json::from_value(serde_json::to_value(record).unwrap()).unwrap());
        }
    }
}

const DAY: i64 = 24 * 60;

fn at(time: &str, days: Option<&str>) -> When {
    When::new(None, Some(time), days, None).unwrap()
}

fn hourly() -> When {
    When::new(Some(Duration::from_secs(3600)), None, None, None).unwrap()
}

#[test]
fn a_time_that_spring_skips_fires_once() {
    let mut clock = Clock::with(at("2:30", None), ScheduleTarget::Pm, "2027-03-13T00:00-05");
    assert_eq!(clock.run(3 * DAY), ["Sat 02:30 EST", "Sun 03:00 EDT", "Mon 02:30 EDT"]);
}

#[test]
fn a_time_that_autumn_repeats_fires_once_even_across_a_restart() {
    let mut clock = Clock::with(at("01:30", None), ScheduleTarget::Pm, "2027-11-06T00:00-04");
    assert_eq!(clock.run(DAY + 130), ["Sat 01:30 EDT", "Sun 01:30 EDT"]);
    clock.restart();
    assert_eq!(clock.run(DAY + 60), ["Mon 01:30 EST"]);
}

#[test]
fn weekdays_keep_their_local_time_and_an_interval_keeps_its_length() {
    let mut clock = Clock::with(at("09:00", Some("mon-fri")), ScheduleTarget::Pm, "2027-03-12T00:00-05");
    assert_eq!(clock.run(4 * DAY), ["Fri 09:00 EST", "Mon 09:00 EDT"]);
    let mut clock = Clock::with(hourly(), ScheduleTarget::Pm, "2027-11-07T00:10-04");
    assert_eq!(clock.run(180), ["Sun 01:10 EDT", "Sun 01:10 EST", "Sun 02:10 EST"]);
}

#[test]
fn a_missed_interval_fires_once_and_the_rhythm_holds() {
    let mut clock = Clock::with(hourly(), ScheduleTarget::Pm, "2027-01-04T08:00-05");
    clock.sleep(2 * DAY + 20);
    clock.restart();
    assert_eq!(clock.run(100), ["Wed 08:21 EST", "Wed 09:00 EST", "Wed 10:00 EST"]);
}

#[test]
fn a_missed_slot_fires_only_within_six_hours() {
    let mut clock = Clock::with(at("09:00", None), ScheduleTarget::Pm, "2027-01-04T08:00-05");
    clock.sleep(DAY + 6 * 60 + 50);
    assert_eq!(clock.run(10), ["Tue 14:51 EST"]);
    clock.sleep(DAY);
    assert_eq!(clock.run(DAY), ["Thu 09:00 EST"]);
}

#[test]
fn a_pause_leaves_nothing_to_catch_up_and_a_clock_set_back_repeats_nothing() {
    let mut clock = Clock::with(hourly(), ScheduleTarget::Pm, "2027-01-04T08:00-05");
    clock.send(Command::PauseSchedule { label: "tick".into(), paused: true });
    assert!(clock.run(150).is_empty());
    clock.send(Command::PauseSchedule { label: "tick".into(), paused: false });
    assert_eq!(clock.run(40), ["Mon 11:00 EST"]);
    clock.sleep(-120);
    assert_eq!(clock.run(175), ["Mon 12:00 EST"]);
    assert!(clock.log.iter().all(|record| record.actor != Actor::User), "a firing passed for the user");
}

#[test]
fn a_heartbeat_speaks_only_of_waiting_work_after_a_quiet_spell() {
    let mut clock = Clock::with(hourly(), ScheduleTarget::Heartbeat, "2027-01-04T08:00-05");
    assert!(clock.run(90).is_empty());
    let task = NewTask { title: "A".into(), ..NewTask::default() };
    clock.send(Command::Plan(Plan { title: "A".into(), tasks: vec![task], ..Plan::default() }));
    let proposal = clock.state.propose(clock.state.tasks.values().next().unwrap().id, "B", "").unwrap();
    clock.state.accept(proposal, clock.now);
    assert_eq!(clock.run(100), ["Mon 11:00 EST"]);
    assert!(matches!(&clock.log.last().unwrap().event, Event::Reminded { tasks } if tasks.len() == 1));
}

#[test]
fn a_wrong_calendar_is_refused() {
    for cron in ["", "* * * * * *", "61 * * * *", "0 0 30 2 *", "0 9 * * someday"] {
        assert!(When::new(None, None, None, Some(cron)).is_err(), "{cron}");
    }
    assert!(When::new(None, Some("25:00"), None, None).is_err());
    assert!(When::new(Some(Duration::from_millis(10)), None, None, None).is_err());
    assert!(When::new(Some(Duration::from_secs(60)), Some("09:00"), None, None).is_err());
}
