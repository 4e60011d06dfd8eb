//! How things stand, in the engine's own words. No model has a say in these facts.

use std::cell::LazyCell;

use super::{Line, Page, SLASH_COMMANDS, Tone, card, language, message, say, spend};
use crate::config::RepoConfig;
use crate::error::Result;
use crate::git::Repo;
use crate::messages;
use crate::review::SensitiveChanges;
use crate::sandbox::Recipe;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{Block, Delay, Iteration, State, Status, Task};

/// With more ready tasks than this, each gets a line and not a card.
const MOST_CARDS: usize = 5;

pub async fn status(project: &Project, state: &State) -> Result<Page> {
    let tasks: Vec<_> = state.tasks.values().collect();
    let today = spend::today(&project.store()?.subtotals_today()?);
    if tasks.is_empty() {
        let said = say!(
            "There are no tasks yet. Tell the PM what you want with `rolegate say TEXT`.",
            "还没有任务。用 `rolegate say 内容` 告诉 PM 你想要什么。"
        );
        return Ok(Page::paragraphs([message(Tone::Plain, &said), today]));
    }
    let iterations = messages::by_iteration(&tasks).map(iteration).collect();
    Ok(Page::paragraphs([iterations, today, waiting(project, state)?, edits(project, state).await?]))
}

/// The edits by hand that no head has yet. A worktree that can't be read hides no other.
async fn edits(project: &Project, state: &State) -> Result<Page> {
    let (mut page, tasks) = (Page::default(), Vec::from_iter(state.live_tasks().filter(|task| task.is_idle())));
    if tasks.is_empty() {
        return Ok(page);
    }
    let context = project.context(&state.repo_state)?;
    for task in tasks {
        page = page.and(match context.unsubmitted(task).await {
            Ok(work) => work
                .filter(|work| !work.edited.is_empty())
                .map(|work| message(Tone::Warning, &messages::unsubmitted(task, &work.edited, language()))),
            Err(error) => Some(Page::text(Tone::Bad, &format!("{}  {error}", task.id))),
        });
    }
    Ok(page)
}

fn row(task: &Task) -> Vec<Line> {
    vec![
        Line::new(Tone::Plain, task.id.to_string()),
        Line::new(tone(task.status()), messages::status(task.status(), language())),
        Line::new(Tone::Plain, &task.spec.title),
    ]
}

/// What waits for the user comes first in each. A store that can't be read hides no other.
pub fn everywhere(projects: &[Project]) -> Page {
    let open_tasks = |project: &Project| -> Result<Page> {
        let state = project.store()?.state(Scope::UNFINISHED)?;
        let (waiting, others): (Vec<_>, Vec<_>) = state.live_tasks().partition(|task| task.waits_for_user());
        Ok(Page::table(waiting.into_iter().chain(others).map(row).collect(), super::canvas()))
    };
    let page = Page::paragraphs(projects.iter().filter_map(|project| {
        let tasks = open_tasks(project).unwrap_or_else(|error| Page::text(Tone::Bad, &error.to_string()));
        let heading = Page::text(Tone::Strong, &project.repo.root().display().to_string());
        (!tasks.is_empty()).then(|| heading.and(tasks.indented()))
    }));
    let none = say!("No repository has an open task.", "所有仓库都没有未结束的任务。");
    if page.is_empty() { message(Tone::Plain, &none) } else { page }
}

fn iteration((iteration, tasks): (&Iteration, &[&Task])) -> Page {
    let row = |task: &&Task| {
        let worker = task.placement.worker.iter().map(|worker| messages::on_worker(worker, language()));
        let notes = Vec::from_iter(worker.chain([spend::summary(&task.spend)]));
        row(task).into_iter().chain([Line::new(Tone::Faint, notes.join("  ").trim_end())]).collect()
    };
    let heading = Line::new(Tone::Faint, format!("{}  ", iteration.id())).and_title(Tone::Strong, &iteration.title);
    Page::from(heading).and(Page::table(tasks.iter().map(row).collect(), super::canvas()).indented())
}

pub fn tone(status: Status) -> Tone {
    match status {
        Status::Queued | Status::Merged | Status::Cancelled => Tone::Faint,
        Status::Developing | Status::Checking | Status::Reviewing | Status::Merging => Tone::Code,
        Status::Ready => Tone::Good,
        Status::Blocked => Tone::Warning,
    }
}

pub fn after_merge<'a>(project: &Project, state: &State, with_new_offers: impl Iterator<Item = &'a Task>) -> Page {
    let more = say!("There is more to do. `rolegate run` goes on with it.", "还有工作要做。`rolegate run` 会继续。");
    let more = state.due().next().map(|_| message(Tone::Plain, &more));
    Page::paragraphs([offers(project, state, with_new_offers), on_forge(state.tasks.values()), more.into()])
}

/// All that waits for the user, with the engine's question last.
pub fn waiting(project: &Project, state: &State) -> Result<Page> {
    // The live chat keeps the question above its input.
    let question = question(state).filter(|_| SLASH_COMMANDS.get().is_none());
    let offers = offers(project, state, state.live_tasks());
    // A card says it itself.
    let on_forge = on_forge(state.tasks.values().filter(|task| task.status() != Status::Ready));
    Ok(Page::paragraphs([offers, on_forge, pauses(state), waits(state), spent_day(project)?.into(), question.into()]))
}

/// The offer of each task: its card, the cause of its block, or the hosts that it asks for while it works.
pub fn offers<'a>(project: &Project, state: &State, tasks: impl IntoIterator<Item = &'a Task>) -> Page {
    let (ready, others): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|task| task.status() == Status::Ready);
    let (count, held_keys) = (ready.len(), LazyCell::new(|| project.held_keys()));
    // A card is drawn even while the settings don't parse.
    let settings = LazyCell::new(|| project.settings().ok());
    let usual = LazyCell::new(|| settings.as_ref().map(|settings| settings.merge).unwrap_or_default());
    let can_try = |task| settings.as_ref().is_some_and(|settings| has_start(&project.repo, settings, task));
    let cards = ready.iter().map(|task| {
        let sensitive = SensitiveChanges::of(&project.repo, task, held_keys.clone());
        match count {
            ..=MOST_CARDS => card::card(&project.repo, state, task, sensitive, can_try(task), *usual),
            _ => card::line(state, task, sensitive, *usual),
        }
        .offering(task.id, task.offer_id())
    });
    let cards = if count > MOST_CARDS {
        let heading = say!(
            "{count} tasks are ready. Say `merge all`, or name some. `rolegate show N` has each card.",
            "{count} 个任务可以合并了。输入 `合并 全部`，或指明编号。`rolegate show N` 可查看各自的详情。"
        );
        message(Tone::Good, &heading).and(Page::from_iter(cards).indented())
    } else {
        Page::paragraphs(cards)
    };
    let missing = ready.iter().filter(|task| task.work.is_incomplete).map(|task| missing_work(task));
    let requests = others.iter().filter_map(|task| {
        let request = request(task)?;
        let notes = task.can_be_overridden().then(|| card::forge_notes(task, *usual).indented());
        Some(request.and(notes).offering(task.id, task.offer_id()))
    });
    Page::paragraphs([cards].into_iter().chain(missing).chain(requests))
}

fn has_start(repo: &Repo, settings: &RepoConfig, task: &Task) -> bool {
    let recipe = |base| Recipe::for_base(repo, base, settings).ok();
    task.position().and_then(|position| recipe(&position.base)?.start).is_some()
}

fn missing_work(task: &Task) -> Page {
    let (id, n) = (task.id, task.id.0);
    let said = say!(
        "{id} lost its worktree on the way, and its developer was told to redo what was missing. See `rolegate show {n}`.",
        "{id} 的工作树曾经丢失，已告知开发者重做缺失的部分。详见 `rolegate show {n}`。"
    );
    message(Tone::Warning, &said)
}

/// What a task that is not ready asks of the user.
fn request(task: &Task) -> Option<Page> {
    let (id, hosts) = (task.id, messages::host_request(task, language()));
    let Some(messages::Blockage { cause, ways_out }) = messages::blockage(task, language()) else {
        return Some(message(Tone::Warning, &format!("{id}  {}", hosts?)));
    };
    let heading = match task.block() {
        Some(Block::Planned) => Line::new(Tone::Warning, say!("{id} is planned: ", "{id} 已规划：")),
        _ => Line::new(Tone::Warning, say!("{id} is blocked: ", "{id} 需要你处理：")),
    };
    let page = Page::from(heading.and_title(Tone::Strong, &task.spec.title)).and(Page::quote(&cause));
    Some(page.and(message(Tone::Plain, &ways_out).and(hosts.map(|hosts| message(Tone::Plain, &hosts))).indented()))
}

/// The merges that wait for the forge, and the PRs that it may merge with no word.
pub fn on_forge<'a>(tasks: impl Iterator<Item = &'a Task>) -> Page {
    let line = |task: &Task| {
        let warning = messages::forge::still_queued(task, language()).map(|warning| (Tone::Bad, warning));
        let (tone, said) = warning.or_else(|| Some((Tone::Plain, messages::forge::wait(task, language())?)))?;
        Some(message(tone, &format!("{}  {said}", task.id)))
    };
    tasks.filter_map(line).collect()
}

pub fn pauses(state: &State) -> Page {
    Page::paragraphs(state.live_tasks().filter_map(|task| {
        let Delay { cause, until } = task.delay(jiff::Timestamp::now())?;
        let said =
            say!("{id} is {paused}", "{id} {paused}", id = task.id, paused = messages::pause(*until, language()));
        Some(Page::text(Tone::Warning, &said).and(Page::quote(&cause.to_string())))
    }))
}

fn waits(state: &State) -> Page {
    Page::paragraphs(state.live_tasks().filter_map(|task| {
        let (id, error) = (task.id, task.placement.wait.as_ref()?);
        Some(Page::text(Tone::Warning, &say!("{id} waits", "{id} 正在等待")).and(Page::quote(&error.to_string())))
    }))
}

pub fn spent_day(project: &Project) -> Result<Option<Page>> {
    let Err(budget) = project.limits()?.check_day(project.store()?.spent_today()?) else { return Ok(None) };
    Ok(Some(message(Tone::Warning, &messages::day_spent(budget, language()))))
}

pub fn question(state: &State) -> Option<Page> {
    let (question, words) = messages::question(state, language())?;
    Some(message(Tone::Strong, &words).offering(question.task, Some(question.id)))
}
