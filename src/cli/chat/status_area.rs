//! The rows above the input that are drawn again and again: the PM's reply as it arrives, and each open task.

use jiff::Timestamp;

use super::trying::TrialRow;
use crate::cli::view::{self, Line, Tone, language, markdown, padded, report, say, spend};
use crate::messages;
use crate::text;
use crate::workflow::{Activities, State, Status, Task};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
pub const FRAME_MILLISECONDS: u64 = 120;
const MOST_TASKS: usize = 8;
/// Left free for the question, the input and its hints.
const ROWS_KEPT: usize = 8;
/// In fewer columns, a task goes by its number.
const NARROW: usize = 60;

#[derive(Default)]
pub struct StatusArea {
    /// Set while the PM owes a reply.
    pub reply: Option<Reply>,
    pub tasks: Vec<Task>,
    pub activities: Activities,
    pub trial: Option<TrialRow>,
    pub is_watching: bool,
}

pub struct Reply {
    pub since: Timestamp,
    pub so_far: String,
}

impl StatusArea {
    /// What waits for the user comes first, and what has not begun last.
    pub fn set_tasks(&mut self, state: &State) {
        self.tasks = state.live_tasks().cloned().collect();
        self.tasks.sort_by_key(|task| (task.status() == Status::Queued, is_running(task)));
    }

    pub fn is_moving(&self) -> bool {
        self.reply.is_some() || self.trial.is_some() || self.tasks.iter().any(is_running)
    }

    /// What Esc would do now.
    pub fn escape_hint(&self) -> Option<String> {
        match self {
            Self { reply: Some(_), .. } => Some(say!("Esc to interrupt", "Esc 打断")),
            Self { is_watching: true, .. } => Some(say!("Esc to stop watching", "Esc 停止跟踪")),
            Self { trial: Some(_), .. } => Some(say!("Esc to stop trying", "Esc 停止试用")),
            _ => None,
        }
    }

    /// It always fits the screen, since what scrolls away can't be drawn again.
    pub fn rows(&self) -> Vec<String> {
        let room = view::screen_size().1.saturating_sub(ROWS_KEPT);
        let trial = Vec::from_iter(self.trial.iter().flat_map(TrialRow::lines).take(room / 4));
        let mut tasks = self.task_rows((room / 2).min(MOST_TASKS), room * 3 / 4 - trial.len());
        tasks.extend(trial.iter().map(|line| line.clipped(view::canvas())));
        let reply = self.reply.as_ref().map(|reply| reply.rows(room.saturating_sub(tasks.len() + 3)));
        let parts = [reply.unwrap_or_default(), tasks].into_iter().filter(|part| !part.is_empty());
        parts.flat_map(|part| [vec![String::new()], part]).flatten().collect()
    }

    /// Below each task at work is what it is doing, as long as all of it fits in `most_rows`.
    fn task_rows(&self, room: usize, most_rows: usize) -> Vec<String> {
        let shown = if self.tasks.len() > room { room.saturating_sub(1) } else { room };
        let more = self.tasks.len().saturating_sub(shown);
        let rest = (more > 0).then(|| Line::new(Tone::Faint, say!("  and {more} more", "  另有 {more} 个任务")));
        let (mut lines, mut spare) = (Vec::new(), most_rows.saturating_sub(self.tasks.len().min(room)));
        for task in self.tasks.iter().take(shown) {
            lines.push(task_line(task));
            if let Some(activity) = self.activities.get(&task.id).filter(|_| is_running(task) && spare > 0) {
                let doing = text::one_line(&messages::activity(activity, language()));
                lines.push(Line::new(Tone::Faint, format!("  └ {doing}")));
                spare -= 1;
            }
        }
        lines.into_iter().chain(rest).map(|line| line.clipped(view::canvas())).collect()
    }
}

impl Reply {
    /// The heading, and as much of the end as there is room for.
    fn rows(&self, room: usize) -> Vec<String> {
        let doing = if self.so_far.trim().is_empty() {
            say!("is thinking", "正在思考")
        } else {
            say!("is writing", "正在回复")
        };
        let heading = Line::new(Tone::Code, format!("{} ", spinner()))
            .and(Tone::Strong, "PM")
            .and(Tone::Faint, format!(" {doing}  {}", elapsed(self.since)));
        let mut rows = markdown::quote(&self.so_far).rows(view::canvas());
        rows.splice(..rows.len().saturating_sub(room), [heading.clipped(view::canvas())]);
        rows
    }
}

fn is_running(task: &Task) -> bool {
    task.delay(Timestamp::now()).is_none() && !task.waits_for_user() && task.status() != Status::Queued
}

fn task_line(task: &Task) -> Line {
    let (sign, time) = match task.status() {
        _ if is_running(task) => (spinner(), elapsed(task.since)),
        Status::Ready | Status::Blocked => ('●', String::new()),
        _ => ('·', String::new()),
    };
    let state = task
        .delay(Timestamp::now())
        .map_or_else(|| messages::status(task.status(), language()), |_| say!("paused", "已暂停"));
    let (spend, tone) = (task.total_spend(), report::tone(task.status()));
    let cost = spend::short_cost(spend);
    let (name, spent) = match view::screen_size().0 {
        ..NARROW if spend.known_usd.is_some() => (task.id.0.to_string(), format!("{cost:>6}")),
        ..NARROW => (task.id.0.to_string(), format!("{:>6}", text::count(spend.tokens()))),
        _ => (task.id.to_string(), format!("{cost:>7} {:>13}", messages::tokens(spend, language()))),
    };
    Line::new(tone, format!("{sign} "))
        .and(Tone::Plain, format!("{name}  "))
        .and(tone, padded(&state, 10))
        .and(Tone::Faint, format!("{time:>7} {spent}  "))
        .and(Tone::Plain, &task.spec.title)
}

fn spinner() -> char {
    SPINNER[(Timestamp::now().as_millisecond().unsigned_abs() / FRAME_MILLISECONDS) as usize % SPINNER.len()]
}

fn elapsed(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
