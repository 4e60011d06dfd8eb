//! A supervisor with no machine under it: jobs end however luck has it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use rolegate::error::{AgentError, Cause, Error, Kind};
use rolegate::policy::{Gate, Principal, Table};
use rolegate::workflow::step::poll::{self, News};
use rolegate::workflow::step::report::{Failure, Report};
use rolegate::workflow::step::restack::{self, Restacked};
use rolegate::workflow::step::{
    Job, Outcome, Rules, Stopped, answer, check, develop, leave_queue, merge, publish, stack, take_in, wait,
};
use rolegate::workflow::verdict::{Coverage, Finding, Severity, Side, Unread, Verdict};
use rolegate::workflow::*;

pub const RULES: Rules = Rules { review_rounds: 2, ci_wait: Duration::from_secs(5), usual_strategy: Strategy::Squash };
static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| Arc::new(Table::builtin()));

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub kind: u8,
    pub pick: u8,
    pub luck: u8,
}

/// What the user said, as they would remember it.
#[derive(Clone, Debug)]
pub struct Word {
    head: Commit,
    pub overriding: bool,
    pub was_carried: bool,
}

#[derive(Default)]
pub struct Simulation {
    pub state: State,
    pub log: Vec<Record>,
    pub merges: Vec<Word>,
    running: BTreeMap<TaskId, Job>,
    words: BTreeMap<TaskId, Word>,
    tested: BTreeSet<Commit>,
    approved: BTreeSet<Commit>,
    /// Those that the forge's queue has.
    queued: BTreeSet<TaskId>,
    clock: i64,
    seen: Seen,
    /// The head that each task had when the user last looked.
    shown: BTreeMap<TaskId, Commit>,
}

impl Simulation {
    pub fn make(&mut self, Move { kind, pick, luck }: Move) {
        let task = TaskId(u32::from(pick) % (self.state.tasks.len().max(1) as u32) + 1);
        let text = || "Some text".to_owned();
        match kind {
            0..3 if self.state.tasks.len() < 4 => {
                let after = Vec::from_iter((luck < 40).then_some(task));
                let tasks = vec![NewTask { title: text(), after, ..NewTask::default() }];
                self.send(
                    Sender::Pm { user_turn: true },
                    Command::Plan(Plan { title: text(), request: text(), tasks, asks_first: false }),
                );
            }
            3..10 => self.give_word(task, luck),
            10 => {
                let text = ["don't merge", "yes", "merge?"][usize::from(luck % 3)].to_owned();
                self.send(user(), Command::say(text, self.seen.clone()));
            }
            11 => self.send(Sender::Pm { user_turn: true }, Command::say("merge all", Seen::all(&self.state))),
            12..15 => {
                let command = match luck {
                    0..5 => Command::Cancel { task },
                    5..35 => Command::Revise { task, text: text(), attachments: Vec::new() },
                    35..50 => Command::Answer { task, text: text(), attachments: Vec::new(), seen: self.seen.clone() },
                    50..60 => Command::Allow { task, hosts: BTreeSet::new(), seen: self.seen.clone() },
                    60..70 => Command::Hold { task },
                    70..75 => Command::Pause { task },
                    _ => Command::Retry { task, agent: None },
                };
                self.steer(task, command);
            }
            15 => self.running.clear(),
            16..18 => self.poll(task),
            18 => self.edit_by_hand(task),
            19..55 => self.start(pick),
            _ => self.finish(pick, luck),
        }
    }

    /// One job from start to end, with no user. False once nothing is due.
    pub fn work(&mut self, luck: u8) -> bool {
        self.start(0);
        let was_running = !self.running.is_empty();
        self.finish(0, luck);
        was_running
    }

    fn give_word(&mut self, task: TaskId, luck: u8) {
        let (text, overriding) = match luck {
            0..20 => ("merge".to_owned(), false),
            20..45 => ("merge all".to_owned(), false),
            45..70 => (format!("merge {}", task.0), false),
            _ => (format!("merge {} anyway", task.0), true),
        };
        // Now and then the user goes by an older look.
        if !luck.is_multiple_of(4) {
            let waiting = self.state.live_tasks().filter(|task| task.waits_for_user());
            self.shown = waiting.filter_map(|task| Some((task.id, task.head_commit()?.clone()))).collect();
            self.seen = Seen::all(&self.state);
        }
        let ready = self.state.tasks.values().filter(|one| one.status() == Status::Ready).count();
        for one in self.state.tasks.values() {
            let is_named = if luck < 20 { ready == 1 } else { luck < 45 || one.id == task };
            let is_blocked = one.status() == Status::Blocked;
            if let Some(head) =
                one.head_commit().filter(|_| is_named && (one.status() == Status::Ready || (overriding && is_blocked)))
            {
                self.words.insert(one.id, Word { head: head.clone(), overriding: is_blocked, was_carried: false });
            }
        }
        let before = self.log.len();
        self.send(user(), Command::say(text, self.seen.clone()));
        for record in &self.log[before..] {
            if let (Event::Consented { consent }, Some(task)) = (&record.event, record.task) {
                assert_eq!(self.shown.get(&task), Some(&consent.head), "the word covers a head that was not shown");
            }
        }
    }

    /// As the supervisor does: a job is interrupted first, and an open intent is settled first.
    fn steer(&mut self, task: TaskId, command: Command) {
        if self.state.tasks.get(&task).is_some_and(|task| !task.has_intent()) {
            self.running.remove(&task);
            self.send(user(), command);
        }
    }

    fn send(&mut self, sender: Sender, command: Command) {
        if let Ok(facts) = self.state.decide(&sender, &command, RULES.usual_strategy) {
            self.record(facts);
        }
    }

    fn record(&mut self, facts: Vec<Fact>) {
        let now = self.tick();
        for record in self.state.accept(facts, now) {
            if let (Event::MergeRefused { .. } | Event::Refused { .. } | Event::Resumed { .. }, Some(task)) =
                (&record.event, record.task)
                && self.state.tasks[&task].consent().is_none()
            {
                self.words.remove(&task);
            }
            self.log.push(record);
        }
    }

    fn poll(&mut self, task: TaskId) {
        let is_open = |task: &&Task| task.pr().is_some() && task.is_open() && !task.has_intent();
        if let Some(task) = self.state.tasks.get(&task).filter(is_open) {
            self.running.entry(task.id).or_insert_with(|| self.state.job(task, Step::Poll).unwrap());
        }
    }

    /// As when the user says to run: the worktree is looked at once no job has the task.
    fn edit_by_hand(&mut self, task: TaskId) {
        let is_free = |task: &&Task| task.takes_edits() && task.consent().is_none() && !task.has_intent();
        if let Some(task) = self.state.tasks.get(&task).filter(is_free) {
            self.running.entry(task.id).or_insert_with(|| self.state.job(task, Step::TakeIn).unwrap());
        }
    }

    fn start(&mut self, pick: u8) {
        let due: Vec<_> = self.state.due().filter(|(task, _)| !self.running.contains_key(&task.id)).collect();
        let Some(&(task, step)) = due.get(usize::from(pick) % due.len().max(1)) else { return };
        let (id, job) = (task.id, self.state.job(task, step).expect("a step is due that the task has no job for"));
        let may_be_queued = step == Step::LeaveQueue || task.consent().is_some();
        assert!(may_be_queued || !self.queued.contains(&id), "{step:?} is due while the forge may merge with no word");
        let first = match step {
            Step::Develop if task.development.developer.is_none() => {
                Some(Event::HandedOut { agent: "a".into(), model: "model-a".into() })
            }
            Step::Publish => Some(Event::Intended { effect: Effect::Push }),
            Step::Post => Some(Event::Intended { effect: Effect::Review }),
            Step::Merge => Some(Event::Intended { effect: Effect::Merge }),
            _ => None,
        };
        self.record(Vec::from_iter(first.map(|event| event.by(step.actor(), id))));
        self.running.insert(id, job);
    }

    fn finish(&mut self, pick: u8, luck: u8) {
        let id = self.running.keys().nth(usize::from(pick) % self.running.len().max(1)).copied();
        let Some((id, job)) = id.and_then(|id| self.running.remove_entry(&id)) else { return };
        let (outcome, now) = (self.outcome(&job, luck), self.tick());
        self.record(self.state.conclude(&self.state.tasks[&id], outcome, RULES, now));
    }

    fn outcome(&mut self, job: &Job, luck: u8) -> Outcome {
        let failed = |error| Outcome::Stopped(job.into(), Stopped::Failed(error));
        match (job, luck) {
            (Job::CleanUp(_), _) => Outcome::CleanUp(Vec::new()),
            (_, 0) => failed(Error::refused("It broke.", "Mend it.")),
            (_, 1) => failed(Error::wrong("It is down.", "Wait.").of_kind(Kind::Passing)),
            (Job::Stack(job), _) => Outcome::Stack(stack::Outcome::Restacked(Box::new(self.restack(job, luck)))),
            (Job::Develop(_), _) => Outcome::Develop(match luck {
                ..6 => develop::Outcome::Stalled(AgentError::Stalled.into()),
                6..12 => develop::Outcome::Rejected(Feedback::NoChange),
                12..15 => develop::Outcome::Asked("Which?".into()),
                _ => develop::Outcome::Submitted { head: self.commit(), description: Description::default() },
            }),
            (Job::TakeIn(_), ..30) => Outcome::TakeIn(take_in::Outcome::Untouched),
            (Job::TakeIn(job), _) => {
                let moved = Some(restack::Move {
                    head: self.commit(),
                    carried: Carried::Nothing,
                    conflicts: Vec::new(),
                    edited: Vec::new(),
                });
                let position = job.change.position.clone();
                let restacked = Box::new(Restacked { position, moved });
                Outcome::TakeIn(take_in::Outcome::Edited { files: self.commit(), was_committed: false, restacked })
            }
            (Job::Check(job), _) => Outcome::Check(self.check(job.change.tested_range().1.clone(), luck)),
            (Job::Publish(_), ..6) => {
                let hold = PushConcern { path: "a".into(), reason: Cause::Quoted("b".into()), fingerprint: "c".into() };
                Outcome::Publish(publish::Outcome::Held(vec![hold]))
            }
            (Job::Publish(job), _) => Outcome::Publish(publish::Outcome::Published {
                head: job.change.head.commit.clone(),
                digest: String::new(),
                pr: PullRequest { base: "main".into(), number: 1, title: "A".into(), url: None },
                report: Report::NONE,
            }),
            (Job::Review(job), _) => self.review(job.change.head.commit.clone(), luck),
            (Job::Post(..), _) => Outcome::Post(Report::NONE),
            (Job::LeaveQueue(job), _) => {
                self.queued.remove(&job.change.task.id);
                Outcome::LeaveQueue(leave_queue::Outcome::Left)
            }
            (Job::Answer(job), _) => {
                Outcome::Answer(answer::Outcome { comment: job.word.comment.clone(), fault: None })
            }
            (Job::Poll(job), _) => Outcome::Poll(self.news(job, luck)),
            (Job::Wait(job), _) => Outcome::Wait(match luck {
                ..10 => wait::Outcome::News(self.news(&job.poll, luck)),
                10..30 => wait::Outcome::Pending,
                _ => wait::Outcome::Over,
            }),
            (Job::Merge(job), _) => Outcome::Merge(match luck {
                ..28 => merge::Outcome::BaseMoved,
                28..35 => merge::Outcome::ResultMade { base: self.commit(), commit: self.commit(), is_tested: false },
                35..45 => merge::Outcome::News(self.news(&job.poll, luck)),
                45..50 => merge::Outcome::MustWait([Wait::Ci, Wait::Branches][usize::from(luck % 2)]),
                50..55 => {
                    self.queued.insert(job.poll.change.task.id);
                    merge::Outcome::MustWait(Wait::ForgeQueue)
                }
                55 => merge::Outcome::Uncovered(Setback::EditedByHand),
                _ => merge::Outcome::Merged(self.merge(&job.poll.change)),
            }),
        }
    }

    fn check(&mut self, head: Commit, luck: u8) -> check::Outcome {
        if luck < 25 {
            let failure = CheckFailure { command: format!("check {}", luck % 2), output: String::new() };
            return check::Outcome::Failed { head, failure, on_base_too: luck < 8 };
        }
        self.tested.insert(head.clone());
        let passed = vec![check::PassedCheck { command: "check 2".into(), output: String::new() }];
        check::Outcome::Passed { head, setup: Vec::new(), passed, flaked: Vec::new() }
    }

    fn merge(&mut self, change: &Change) -> Commit {
        let task = &self.state.tasks[&change.task.id];
        let head = Gate::new(TABLE.clone(), Principal::Merger)
            .permit_merge(task)
            .expect("a merge is due without a grant")
            .target()
            .head
            .clone();
        assert!(Gate::new(TABLE.clone(), Principal::Pm { user_turn: true }).permit_merge(task).is_err());
        let word = self.words.remove(&task.id).expect("the user gave no word, or it was used up");
        assert_eq!((&head, &head), (&word.head, &change.head.commit), "the word was for another head");
        self.queued.remove(&task.id);
        let landing = change.head.result.as_ref().map_or(&head, |result| &result.commit);
        assert!(self.tested.contains(landing), "the checks never ran on what lands");
        assert!(word.overriding || self.approved.contains(&head), "no review cleared what lands");
        assert!(task.spec.after.iter().all(|first| self.state.tasks[first].is_merged()), "it overtook a predecessor");
        self.merges.push(word);
        self.commit()
    }

    fn restack(&mut self, job: &stack::Job, luck: u8) -> Restacked {
        let position = self.position(&job.layers);
        let Some((_, old)) = job.change.as_ref().map(Change::range) else {
            return Restacked { position, moved: None };
        };
        let head = self.commit();
        let carried =
            [Carried::Nothing, Carried::Verdict, Carried::Verdict, Carried::VerdictAndChecks][usize::from(luck % 4)];
        let conflicts = Vec::from_iter(luck.is_multiple_of(7).then(|| "a.py".to_owned()));
        if carried != Carried::Nothing && conflicts.is_empty() {
            if let Some(word) = self.words.get_mut(&job.task.id).filter(|word| word.head == *old) {
                (word.head, word.was_carried) = (head.clone(), true);
            }
            self.approved.extend(self.approved.contains(old).then(|| head.clone()));
            self.tested
                .extend((self.tested.contains(old) && carried == Carried::VerdictAndChecks).then(|| head.clone()));
        }
        Restacked { position, moved: Some(restack::Move { head, carried, conflicts, edited: Vec::new() }) }
    }

    fn review(&mut self, head: Commit, luck: u8) -> Outcome {
        let blocker = serde_json::json!({
            "id": "1", "path": "a.py", "line": 1, "side": Side::New, "severity": Severity::P1,
            "message": "Wrong.", "quote": "a", "unsure": luck < 8, "lenses": [],
        });
        let findings = Vec::from_iter((luck < 30).then(|| serde_json::from_value::<Finding>(blocker).unwrap()));
        let failed =
            Vec::from_iter((30..36).contains(&luck).then(|| Unread { path: "b.py".into(), reason: "Refused.".into() }));
        self.approved.extend((luck >= 36).then(|| head.clone()));
        let verdict = Verdict::new(
            String::new(),
            findings,
            "model-b".into(),
            Coverage { reviewed: vec!["a.py".into()], failed, ..Coverage::default() },
        );
        Outcome::Review(Box::new(Review {
            start: head.clone(),
            head,
            agent: "b".into(),
            verified: true,
            comment: String::new(),
            verdict,
        }))
    }

    /// None of these comments is the word: one is a stranger's, and one is older than the head.
    fn news(&mut self, job: &poll::Job, luck: u8) -> News {
        // Whoever reports a push by hand, its verdict must not carry over.
        let moved =
            restack::Move { head: self.commit(), carried: Carried::Verdict, conflicts: Vec::new(), edited: Vec::new() };
        let position = self.position(&self.state.layers(&self.state.tasks[&job.change.task.id]));
        let pushed = luck.is_multiple_of(4).then(|| Box::new(Restacked { position, moved: Some(moved) }));
        let comment = |by_approver, at| PrComment {
            id: format!("{} {by_approver}", self.clock),
            author: "someone".into(),
            by_approver,
            is_edited: false,
            requests_changes: false,
            at,
            text: "merge".into(),
        };
        let comments = vec![comment(false, Timestamp::MAX), comment(true, Timestamp::UNIX_EPOCH)];
        let failure = (luck % 4 == 1).then(|| Failure::Ci(String::new()));
        News::Open { pushed, report: Report { failure, requirements: None }, comments }
    }

    fn position(&mut self, layers: &[Layer]) -> Position {
        let (start, stacked_on) =
            (self.commit(), layers.iter().map(|layer| (layer.task, layer.head.clone())).collect());
        Position {
            target: "main".into(),
            branch: Branch::default(),
            base: start.clone(),
            parents: vec![start.clone()],
            start,
            stacked_on,
        }
    }

    fn commit(&mut self) -> Commit {
        self.clock += 1;
        format!("{:040x}", self.clock).parse().unwrap()
    }

    fn tick(&mut self) -> Timestamp {
        self.clock += 1;
        Timestamp::from_second(self.clock).unwrap()
    }
}

fn user() -> Sender {
    Sender::User(Some(Person { name: "The user".into(), channel: Channel::Terminal }))
}
