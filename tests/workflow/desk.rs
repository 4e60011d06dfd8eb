//! Ready tasks with PRs on a server, and the outcomes that a test gives them one by one.

use jiff::{SignedDuration, Timestamp};
use rolegate::workflow::step::poll::{self, News};
use rolegate::workflow::step::report::{Failure, Report};
use rolegate::workflow::step::{Job, Outcome, Rules, merge};
use rolegate::workflow::verdict::{Coverage, Verdict};
use rolegate::workflow::*;

use crate::simulation::RULES;

pub const ONE: TaskId = TaskId(1);

pub struct Desk {
    pub state: State,
    pub rules: Rules,
    pub now: Timestamp,
}

pub fn commit(number: u32) -> Commit {
    format!("{number:040x}").parse().unwrap()
}

pub fn check(name: &str, state: CheckState, is_required: bool) -> CiCheck {
    CiCheck { name: name.into(), state, is_required }
}

impl Desk {
    pub fn with_ready(count: u32) -> Self {
        let mut desk = Self { state: State::default(), rules: RULES, now: Timestamp::UNIX_EPOCH };
        for number in 1..=count {
            let (start, head) = (commit(100), commit(number));
            let position = Position {
                target: "main".into(),
                base: start.clone(),
                parents: vec![start.clone()],
                start: start.clone(),
                stacked_on: <_>::default(),
                branch: Branch::default(),
            };
            let url = Some("https://forge.example.org/pr".into());
            let pr = PullRequest { number: number.into(), title: "A".into(), base: "main".into(), url };
            let coverage = Coverage {
                reviewed: vec!["a.py".into()],
                skipped: Vec::new(),
                failed: Vec::new(),
                abridged: Vec::new(),
            };
            let verdict = Verdict::new(String::new(), Vec::new(), "model-b".into(), coverage);
            let review =
                Review { start, head: head.clone(), agent: "b".into(), verified: true, comment: "".into(), verdict };
            let (iteration, title, body, after) = <_>::default();
            let (waived, setup, outputs) = <_>::default();
            let events = [
                Event::Created { iteration, title, body, after, issue: None },
                Event::Based { position },
                Event::Submitted { head: head.clone(), description: Description::default() },
                Event::ChecksPassed { head: head.clone(), checks: vec!["test".into()], waived, setup, outputs },
                Event::Published { head, change: String::new(), pr },
                Event::Reviewed { review: Box::new(review) },
                Event::ReviewPosted,
            ];
            desk.record(events.into_iter().map(|event| event.by(Actor::Engine, TaskId(number))).collect());
        }
        desk
    }

    pub fn record(&mut self, facts: Vec<Fact>) -> Vec<Event> {
        self.pass(1);
        self.state.accept(facts, self.now).into_iter().map(|record| record.event).collect()
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn task(&self) -> &Task {
        &self.state.tasks[&ONE]
    }

    pub fn due(&self) -> Vec<(u32, Step)> {
        self.state.due().map(|(task, step)| (task.id.0, step)).collect()
    }

    pub fn send(&mut self, command: Command) -> Result<Vec<Event>, Refusal> {
        let user = Sender::User(Some(Person { name: "Ann".into(), channel: Channel::Terminal }));
        let facts = self.state.decide(&user, &command, self.rules.usual_strategy)?;
        Ok(self.record(facts))
    }

    /// With all that waits on the screen.
    pub fn say(&mut self, text: &str) {
        self.send(Command::say(text, Seen::all(&self.state))).unwrap();
    }

    pub fn conclude(&mut self, outcome: Outcome) -> Vec<Event> {
        self.record(self.state.conclude(self.task(), outcome, self.rules, self.now))
    }

    pub fn merger(&mut self, outcome: merge::Outcome) -> Vec<Event> {
        self.conclude(Outcome::Merge(outcome))
    }

    pub fn merge_job(&self) -> merge::Job {
        let Some(Job::Merge(job)) = self.state.job(self.task(), Step::Merge) else { panic!("it has no word") };
        job
    }

    pub fn poll_job(&self) -> poll::Job {
        let Some(Job::Poll(job)) = self.state.job(self.task(), Step::Poll) else { panic!("it has no PR") };
        job
    }

    pub fn forge_says(&mut self, found: &Mergeability, failure: Option<Failure>) -> Vec<Event> {
        let report = Report { requirements: Some(Requirements::of(found).into()), failure };
        self.conclude(Outcome::Poll(News::Open { pushed: None, report, comments: Vec::new() }))
    }

    /// An approver's, written just now.
    pub fn comment(&mut self, text: &str) -> PrComment {
        self.pass(1);
        PrComment {
            id: format!("comment-{}", self.now.as_second()),
            author: "bob".into(),
            by_approver: true,
            is_edited: false,
            requests_changes: false,
            at: self.now,
            text: text.into(),
        }
    }

    pub fn read(&mut self, comments: Vec<PrComment>) -> Vec<Event> {
        self.conclude(Outcome::Poll(News::Open { pushed: None, report: Report::NONE, comments }))
    }
}
