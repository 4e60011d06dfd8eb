//! A supervisor with no machine under it: jobs end however luck has it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use rolegate::error::Error;
use rolegate::policy::{Gate, Seat, Table};
use rolegate::workflow::verdict::{Coverage, Finding, Severity, Side, Unread, Verdict};
use rolegate::workflow::*;

const RULES: Rules = Rules { review_rounds: 2, ci_wait: Duration::from_secs(5) };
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
                self.send(Sender::Pm { user_turn: true }, Command::Plan { title: text(), request: text(), tasks });
            }
            3..10 => self.give_word(task, luck),
            10 => {
                let text = ["don't merge", "yes", "merge?"][usize::from(luck % 3)].to_owned();
                self.send(user(), Command::Say { text, seen: self.seen.clone() });
            }
            11 => self.send(
                Sender::Pm { user_turn: true },
                Command::Say { text: "merge all".into(), seen: Seen::all(&self.state) },
            ),
            12..15 => {
                let command = match luck {
                    0..5 => Command::Cancel { task },
                    5..35 => Command::Revise { task, text: text() },
                    35..50 => Command::Answer { task, text: text(), seen: self.seen.clone() },
                    50..60 => Command::Allow { task, hosts: BTreeSet::new(), seen: self.seen.clone() },
                    60..70 => Command::Hold { task },
                    _ => Command::Retry { task, agent: None },
                };
                self.steer(task, command);
            }
            15 => self.running.clear(),
            16..19 => self.look(task),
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
        self.send(user(), Command::Say { text, seen: self.seen.clone() });
        for record in &self.log[before..] {
            if let (Event::Consented { consent }, Some(task)) = (&record.event, record.task) {
                assert_eq!(self.shown.get(&task), Some(&consent.head), "the word covers a head that was not shown");
            }
        }
    }

    /// As the supervisor does: a job is interrupted first, and an open intent is settled first.
    fn steer(&mut self, task: TaskId, command: Command) {
        if self.state.tasks.get(&task).is_some_and(|task| task.intent.is_none()) {
            self.running.remove(&task);
            self.send(user(), command);
        }
    }

    fn send(&mut self, sender: Sender, command: Command) {
        if let Ok(facts) = self.state.decide(&sender, &command) {
            self.record(facts);
        }
    }

    fn record(&mut self, facts: Vec<Fact>) {
        let now = self.tick();
        for record in self.state.accept(facts, now) {
            if let (Event::MergeRefused { .. } | Event::Refused { .. } | Event::Resumed { .. }, Some(task)) =
                (&record.event, record.task)
                && self.state.tasks[&task].consent.is_none()
            {
                self.words.remove(&task);
            }
            self.log.push(record);
        }
    }

    fn look(&mut self, task: TaskId) {
        let is_open = |task: &&Task| task.pr.is_some() && task.end.is_none() && task.intent.is_none();
        if let Some(task) = self.state.tasks.get(&task).filter(is_open) {
            self.running.entry(task.id).or_insert_with(|| self.state.job(task, Step::Look));
        }
    }

    fn start(&mut self, pick: u8) {
        let due: Vec<_> = self.state.due().filter(|(task, _)| !self.running.contains_key(&task.id)).collect();
        let Some(&(task, step)) = due.get(usize::from(pick) % due.len().max(1)) else { return };
        let job = self.state.job(task, step);
        let first = match step {
            Step::Develop if task.developer.is_none() => {
                Some(Event::HandedOut { agent: "a".into(), model: "model-a".into() })
            }
            Step::Publish => Some(Event::Intended { effect: Effect::Push }),
            Step::Post => Some(Event::Intended { effect: Effect::Review }),
            Step::Land => Some(Event::Intended { effect: Effect::Merge }),
            _ => None,
        };
        self.record(Vec::from_iter(first.map(|event| event.by(step.actor(), job.task.id))));
        self.running.insert(job.task.id, job);
    }

    fn finish(&mut self, pick: u8, luck: u8) {
        let id = self.running.keys().nth(usize::from(pick) % self.running.len().max(1)).copied();
        let Some(job) = id.and_then(|id| self.running.remove(&id)) else { return };
        let (outcome, now) = (self.outcome(&job, luck), self.tick());
        self.record(self.state.conclude(&self.state.tasks[&job.task.id], job.step, outcome, RULES, now));
    }

    fn outcome(&mut self, job: &Job, luck: u8) -> Outcome {
        let head = || job.task.head_commit().unwrap().clone();
        let failure = CheckFailure { command: format!("check {}", luck % 2), output: String::new() };
        match (job.step, luck) {
            (Step::Tidy, _) => Outcome::Tidied { kept: Vec::new() },
            (_, 0) => Outcome::Failed(Error::refused("It broke.", "Mend it.")),
            (_, 1) => Outcome::Failed(Error::wrong("It is down.", "Wait.").of_kind(rolegate::error::Kind::Passing)),
            (Step::Stack, _) | (Step::Land, 2..35) => self.restack(job, luck),
            (Step::Develop, 2..6) => Outcome::Stalled { cause: "It hung.".into() },
            (Step::Develop, 6..12) => Outcome::Rejected(Feedback::NoChange),
            (Step::Develop, 12..15) => Outcome::Asked { question: "Which?".into() },
            (Step::Develop, _) => Outcome::Submitted { head: self.commit(), description: Description::default() },
            (Step::Check, 2..25) => Outcome::CheckFailed { head: head(), failure, on_base_too: luck < 8 },
            (Step::Check, _) => {
                self.tested.insert(head());
                let passed = vec![PassedCheck { command: "check 2".into(), output: String::new() }];
                Outcome::Checked { head: head(), setup: Vec::new(), passed, flaked: Vec::new() }
            }
            (Step::Publish, 2..6) => {
                Outcome::Held(vec![Hold { path: "a".into(), reason: "b".into(), fingerprint: "c".into() }])
            }
            (Step::Publish, _) => Outcome::Published {
                head: head(),
                change: String::new(),
                pr: PullRequest { base: "main".into(), number: 1, title: "A".into(), url: None },
            },
            (Step::Review, _) => self.review(head(), luck),
            (Step::Post, _) => Outcome::Posted,
            (Step::Look, _) | (Step::Land, 35..45) => Outcome::News(self.news(job, luck)),
            (Step::Land, 45..55) => Outcome::Waiting { on: "CI".into() },
            (Step::Land, _) => self.merge(job),
        }
    }

    fn merge(&mut self, job: &Job) -> Outcome {
        let task = &job.task;
        let head = Gate::new(TABLE.clone(), Seat::Merger)
            .grant(task)
            .expect("a merge is due without a grant")
            .consent()
            .head
            .clone();
        assert!(Gate::new(TABLE.clone(), Seat::Pm { user_turn: true }).grant(task).is_err());
        let word = self.words.remove(&task.id).expect("the user gave no word, or it was used up");
        assert_eq!(
            (&head, Some(&head)),
            (&word.head, self.state.tasks[&task.id].head_commit()),
            "the word was for another head"
        );
        assert!(self.tested.contains(&head), "the checks never ran on what lands");
        assert!(word.overriding || self.approved.contains(&head), "no review cleared what lands");
        assert!(task.after.iter().all(|first| self.state.tasks[first].is_merged()), "it overtook a predecessor");
        self.merges.push(word);
        Outcome::Merged { commit: self.commit() }
    }

    fn restack(&mut self, job: &Job, luck: u8) -> Outcome {
        let footing = self.footing(job);
        let Some(old) = job.task.head_commit() else { return Outcome::Stacked { footing, moved: None } };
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
        Outcome::Stacked { footing, moved: Some(rolegate::workflow::Move { head, carried, conflicts }) }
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
            Coverage { reviewed: vec!["a.py".into()], skipped: Vec::new(), failed },
        );
        Outcome::Reviewed(Box::new(Review {
            start: head.clone(),
            head,
            agent: "b".into(),
            verified: true,
            comment: String::new(),
            verdict,
        }))
    }

    /// None of these comments is the word: one is a stranger's, and one is older than the head.
    fn news(&mut self, job: &Job, luck: u8) -> News {
        // Whoever reports a push by hand, its verdict must not carry over.
        let moved = rolegate::workflow::Move { head: self.commit(), carried: Carried::Verdict, conflicts: Vec::new() };
        let pushed = luck.is_multiple_of(4).then(|| Box::new((self.footing(job), moved)));
        let comment = |by_approver, at| Remark {
            id: format!("{} {by_approver}", self.clock),
            author: "someone".into(),
            by_approver,
            requests_changes: false,
            at,
            text: "merge".into(),
        };
        let comments = vec![comment(false, Timestamp::MAX), comment(true, Timestamp::UNIX_EPOCH)];
        News::Open { pushed, red_ci: (luck % 4 == 1).then(String::new), comments }
    }

    fn footing(&mut self, job: &Job) -> Footing {
        let (start, stacked_on) =
            (self.commit(), job.stack.iter().map(|layer| (layer.task, layer.head.clone())).collect());
        Footing {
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
    Sender::User(Person { name: "The user".into(), channel: Channel::Terminal })
}
