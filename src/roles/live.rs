//! What the running jobs are doing and printing. It is kept in memory, and none of it reaches the log.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{broadcast, watch};

use crate::agent::{Call, Entry};
use crate::sync::locked;
use crate::text;
use crate::workflow::{Activities, Activity, TaskId};

/// How far a watcher may fall behind. No job ever waits for one.
const BACKLOG: usize = 256;
/// Of the command under way, for a watcher who comes late.
const OUTPUT_KEPT: usize = 4_000;
const WORDS_SHOWN: usize = 2_000;
const SUBJECT_SHOWN: usize = 200;
const RESULT_LINES_SHOWN: usize = 3;
/// The sandbox tells of this tool's command when it really starts, and of its output as it comes.
const SHELL_TOOL: &str = "bash";
/// The arguments that say most about a call, the best first.
const SUBJECTS: [&str; 3] = ["command", "pattern", "path"];

/// One piece of a job's work, with held keys masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    Began(Activity),
    /// What a model said beside its calls.
    Said(String),
    /// Whole lines of a command's output, or the start of another tool's result.
    Printed(String),
    /// How a call failed.
    Failed(String),
}

type TaskProgress = (TaskId, Progress);

pub struct Live {
    jobs: Mutex<BTreeMap<TaskId, JobState>>,
    activities: watch::Sender<Activities>,
    progress: broadcast::Sender<TaskProgress>,
    /// The PM's, as far as it has arrived.
    reply: Mutex<String>,
}

#[derive(Default)]
struct JobState {
    /// What its sandboxes are doing, the innermost last.
    in_sandbox: Vec<Activity>,
    /// Each conversation's calls that have no result yet, with their ids. The first is running.
    calls: BTreeMap<String, VecDeque<(String, Activity)>>,
    output: String,
}

/// A task's job counts as running while this lives.
pub(super) struct RunningJob<'a>(&'a Live, TaskId);

impl Drop for RunningJob<'_> {
    fn drop(&mut self) {
        let mut jobs = self.0.lock();
        jobs.remove(&self.1);
        self.0.activities.send_modify(|all| drop(all.remove(&self.1)));
    }
}

impl Default for Live {
    fn default() -> Self {
        let (jobs, activities, reply) = <_>::default();
        Self { jobs, activities, reply, progress: broadcast::Sender::new(BACKLOG) }
    }
}

impl Live {
    pub fn activity(&self, task: TaskId) -> Option<Activity> {
        self.activities.borrow().get(&task).cloned()
    }

    /// It holds only the newest, so a slow reader costs nothing.
    pub fn activities(&self) -> watch::Receiver<Activities> {
        self.activities.subscribe()
    }

    /// What is under way, and all that follows it.
    pub fn watch(&self) -> (Vec<TaskProgress>, broadcast::Receiver<TaskProgress>) {
        let jobs = self.lock();
        let under_way = jobs.iter().flat_map(|(task, job)| {
            let output = (!job.output.is_empty()).then(|| Progress::Printed(job.output.clone()));
            [Progress::Began(job.activity())].into_iter().chain(output).map(|progress| (*task, progress))
        });
        (under_way.collect(), self.progress.subscribe())
    }

    pub fn reply(&self) -> String {
        locked(&self.reply).clone()
    }

    /// It tells under the lock, so that the newest text is heard last.
    pub(super) fn change_reply(&self, change: impl FnOnce(&mut String), tell: impl FnOnce(String)) {
        let mut reply = locked(&self.reply);
        let length = reply.len();
        change(&mut reply);
        if reply.len() != length {
            tell(reply.clone());
        }
    }

    pub(super) fn start(&self, task: TaskId) -> RunningJob<'_> {
        self.lock().insert(task, JobState::default());
        self.update(task, |_| Vec::new());
        RunningJob(self, task)
    }

    pub(super) fn began(&self, task: TaskId, activity: &Activity) {
        self.update(task, |job| {
            job.in_sandbox.push(activity.clone());
            job.output.clear();
            Vec::from_iter((*activity != Activity::Preparing).then(|| Progress::Began(activity.clone())))
        });
    }

    pub(super) fn ended(&self, task: TaskId, activity: &Activity) {
        self.update(task, |job| {
            if let Some(place) = job.in_sandbox.iter().rposition(|one| one == activity) {
                job.in_sandbox.remove(place);
            }
            job.output.clear();
            Vec::new()
        });
    }

    pub(super) fn printed(&self, task: TaskId, lines: &str) {
        if let Some(job) = self.lock().get_mut(&task) {
            job.output.push_str(lines);
            if let Some(excess) = job.output.len().checked_sub(OUTPUT_KEPT) {
                let end = job.output.as_bytes()[excess..].iter().position(|byte| *byte == b'\n');
                job.output.drain(..end.map_or(job.output.len(), |end| excess + end + 1));
            }
            if self.progress.receiver_count() > 0 {
                let _ = self.progress.send((task, Progress::Printed(lines.into())));
            }
        }
    }

    /// Every kind of agent has its calls and their results transcribed as they happen.
    pub fn transcribed(&self, task: TaskId, conversation: &str, entry: &Entry) {
        self.update(task, |job| {
            let open = job.calls.entry(conversation.into()).or_default();
            let news = match entry {
                Entry::Reply { text, calls, .. } => {
                    *open = calls.iter().map(|call| (call.id.clone(), calling(call))).collect();
                    (!text.trim().is_empty()).then(|| Progress::Said(text::clip(text.trim(), WORDS_SHOWN).into()))
                }
                Entry::Result { call, text, failed, .. } => {
                    let Some((_, call)) = open.pop_front_if(|(id, _)| id == call) else { return Vec::new() };
                    result(&call, text, *failed)
                }
                _ => return Vec::new(),
            };
            let next = open.front().map(|(_, call)| call).filter(|call| !is_shell(call));
            news.into_iter().chain(next.cloned().map(Progress::Began)).collect()
        });
    }

    fn update(&self, task: TaskId, change: impl FnOnce(&mut JobState) -> Vec<Progress>) {
        let mut jobs = self.lock();
        let Some(job) = jobs.get_mut(&task) else { return };
        for progress in change(job) {
            // Nobody may be watching.
            let _ = self.progress.send((task, progress));
        }
        let activity = job.activity();
        self.activities.send_if_modified(|all| all.insert(task, activity.clone()) != Some(activity));
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<TaskId, JobState>> {
        locked(&self.jobs)
    }
}

impl JobState {
    fn activity(&self) -> Activity {
        let call = self.calls.values().find_map(VecDeque::front).map(|(_, call)| call);
        let otherwise = if self.calls.is_empty() { Activity::Preparing } else { Activity::WaitingForModel };
        self.in_sandbox.last().or(call).cloned().unwrap_or(otherwise)
    }
}

fn calling(call: &Call) -> Activity {
    let subject = SUBJECTS.iter().find_map(|name| call.arguments.get(name).and_then(Value::as_str));
    let [tool, subject] = [&call.name, subject.unwrap_or_default()].map(|text| text::excerpt(text, SUBJECT_SHOWN));
    Activity::Calling { tool, subject }
}

fn is_shell(call: &Activity) -> bool {
    matches!(call, Activity::Calling { tool, .. } if tool == SHELL_TOOL)
}

fn result(call: &Activity, text: &str, failed: bool) -> Option<Progress> {
    let line = |line: &str| format!("{}\n", &line[..line.floor_char_boundary(SUBJECT_SHOWN)]);
    if is_shell(call) {
        // Its last line says how it ended.
        return text.lines().last().filter(|_| failed).map(line).map(Progress::Failed);
    }
    // One that touches no file, such as `submit`, is only acknowledged.
    if !failed && matches!(call, Activity::Calling { subject, .. } if subject.is_empty()) {
        return None;
    }
    let mut start = String::from_iter(text.lines().take(RESULT_LINES_SHOWN).map(line));
    start.extend(text.lines().nth(RESULT_LINES_SHOWN).map(|_| "…\n"));
    Some(if failed { Progress::Failed(start) } else { Progress::Printed(start) })
}
