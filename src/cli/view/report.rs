//! How things stand, in the engine's own words. No model has a say in these facts.

use super::{Line, Page, Tone, advice, advice_line, card, language, spend};
use crate::error::Result;
use crate::messages;
use crate::supervisor::Project;
use crate::workflow::{Commit, MergeQuestion, Pause, State, Status, Task, TaskId};

/// With more ready tasks than this, each gets a line and not a card.
const CARDS: usize = 5;

pub fn status(project: &Project, state: &State) -> Result<Page> {
    let tasks: Vec<_> = state.tasks.values().collect();
    let today = spend::today(&project.store()?.subtotals_today()?);
    if tasks.is_empty() {
        let said = say!(
            "There are no tasks yet. Tell the PM what you want with `rolegate say TEXT`.",
            "还没有任务。用 `rolegate say 内容` 告诉 PM 你想要什么。"
        );
        return Ok(Page::paragraphs([advice(Tone::Plain, &said), today]));
    }
    let iterations =
        tasks.chunk_by(|one, next| one.spec.iteration.number == next.spec.iteration.number).map(iteration).collect();
    Ok(Page::paragraphs([iterations, today, waiting(project, state)?]))
}

fn iteration(tasks: &[&Task]) -> Page {
    let row = |task: &&Task| {
        vec![
            Line::new(Tone::Plain, task.id.to_string()),
            Line::new(tone(task.status()), messages::status(task.status(), language())),
            Line::new(Tone::Plain, &task.spec.title),
            Line::new(Tone::Faint, spend::summary(&task.spend)),
        ]
    };
    let iteration = &tasks[0].spec.iteration;
    let heading = Line::new(Tone::Faint, format!("{}  ", iteration.id())).and_title(Tone::Strong, &iteration.title);
    Page::from(heading).and(Page::table(tasks.iter().map(row).collect(), super::canvas()).indented())
}

pub fn tone(status: Status) -> Tone {
    match status {
        Status::Queued | Status::Merged | Status::Cancelled => Tone::Faint,
        Status::Developing | Status::Checking | Status::Reviewing | Status::Merging => Tone::Code,
        Status::Ready => Tone::Good,
        Status::Blocked => Tone::Attention,
    }
}

pub fn after_merge(project: &Project, state: &State, with_new_offers: &[&Task]) -> Page {
    let more = say!("There is more to do. `rolegate run` goes on with it.", "还有工作要做。`rolegate run` 会继续。");
    let more = state.due().next().map(|_| advice(Tone::Plain, &more));
    Page::paragraphs([decisions(project, state, with_new_offers), more.into()])
}

/// All that waits for the user, with the engine's question last.
pub fn waiting(project: &Project, state: &State) -> Result<Page> {
    let tasks: Vec<_> = state.live_tasks().collect();
    // The live chat keeps the question above its input.
    let question = Question::of(state).filter(|_| !super::is_in_chat()).map(|question| Page::from(question.line()));
    let parts = [decisions(project, state, &tasks), pauses(state), spent_day(project)?.into(), question.into()];
    Ok(Page::paragraphs(parts))
}

/// The offer of each task: its card, the cause of its block, or the hosts that it asks for while it works.
pub fn decisions(project: &Project, state: &State, tasks: &[&Task]) -> Page {
    let ready: Vec<_> = tasks.iter().copied().filter(|task| task.status() == Status::Ready).collect();
    let cards = if ready.len() > CARDS {
        vec![list_of_ready(project, state, &ready)]
    } else {
        ready.iter().map(|task| card::card(project, state, task)).collect()
    };
    let missing = ready.iter().filter(|task| task.work.has_gaps).map(|task| missing_work(task));
    Page::paragraphs(
        cards.into_iter().chain(missing).chain(tasks.iter().filter_map(|task| blocked(task).or_else(|| asking(task)))),
    )
}

fn asking(task: &Task) -> Option<Page> {
    let request = messages::host_request(task, language()).filter(|_| !task.waits_for_user())?;
    Some(advice(Tone::Attention, &format!("{}  {request}", task.id)))
}

fn missing_work(task: &Task) -> Page {
    let said = say!(
        "{id} lost its worktree on the way, and its developer was told to redo what was missing. See `rolegate show {n}`.",
        "{id} 的工作树曾经丢失，已告知开发者重做缺失的部分。详见 `rolegate show {n}`。",
        id = task.id,
        n = task.id.0
    );
    advice(Tone::Attention, &said)
}

fn list_of_ready(project: &Project, state: &State, ready: &[&Task]) -> Page {
    let heading = say!(
        "{count} tasks are ready. Say `merge all`, or name some. `rolegate show N` has each card.",
        "{count} 个任务可以合并了。输入 `合并 全部`，或指明编号。`rolegate show N` 可查看各自的详情。",
        count = ready.len()
    );
    let entry = |task: &&Task| {
        let line = Line::new(Tone::Plain, format!("{}  ", task.id)).then(card::checks(task)).and(Tone::Plain, "  ");
        Page::from(line.and_title(Tone::Plain, &task.spec.title)).and(card::flags(project, state, task).indented())
    };
    advice(Tone::Good, &heading).and(ready.iter().map(entry).collect::<Page>().indented())
}

fn blocked(task: &Task) -> Option<Page> {
    let messages::Blockage { cause, ways_out } = messages::blockage(task, language())?;
    let heading = Line::new(Tone::Attention, say!("{id} is blocked: ", "{id} 需要你处理：", id = task.id));
    let page = Page::from(heading.and_title(Tone::Strong, &task.spec.title)).and(Page::quote(&cause));
    let hosts = messages::host_request(task, language()).map(|request| advice(Tone::Plain, &request));
    Some(page.and(advice(Tone::Plain, &ways_out).and(hosts).indented()))
}

pub fn pauses(state: &State) -> Page {
    Page::paragraphs(state.live_tasks().filter_map(|task| {
        let Pause { cause, until } = task.pause()?;
        let said = say!(
            "{id} is paused until {until}",
            "{id} 暂停至 {until}",
            id = task.id,
            until = messages::local_time(*until)
        );
        Some(Page::text(Tone::Attention, &said).and(Page::quote(&cause.to_string())))
    }))
}

pub fn spent_day(project: &Project) -> Result<Option<Page>> {
    let Err(budget) = project.limits()?.check_day(project.store()?.spent_today()?) else { return Ok(None) };
    Ok(Some(advice(Tone::Attention, &messages::day_spent(budget, language()))))
}

/// The merge that the engine has just asked about.
#[derive(Clone, PartialEq)]
pub struct Question {
    task: TaskId,
    head: Commit,
    target: String,
}

impl Question {
    pub fn of(state: &State) -> Option<Self> {
        let MergeQuestion { task, head, .. } = state.repo_state.question.clone()?;
        Some(Self { task, head, target: state.tasks.get(&task)?.position()?.target.clone() })
    }

    pub fn line(&self) -> Line {
        let (task, head, target) = (self.task, self.head.short(), &self.target);
        let said = say!(
            "Merge {task} at {head}? Say `yes` to merge it into {target}. Anything else does not.",
            "要把 {task}（{head}）合入 {target} 吗？输入 `是` 即合并，其他回答都不会合并。"
        );
        advice_line(Tone::Strong, &said)
    }
}
