//! The merge card: all that the decision needs. The facts are the engine's, and a model's words are marked.

use super::{Line, Page, Tone, language, message, padded, say, spend};
use crate::agent::team;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::change::ChangedFile;
use crate::messages;
use crate::review::SensitiveChanges;
use crate::text;
use crate::workflow::verdict::{Finding, Unread, Verdict};
use crate::workflow::{Attachment, Change, State, Strategy, Task, Writer};

const FILES_SHOWN: usize = 12;
const OPEN_POINTS_SHOWN: usize = 5;
const SUMMARY_SHOWN: usize = 1_000;
const REMARK_SHOWN: usize = 400;
const LABEL_COLUMNS: usize = 8;

pub fn card(
    repo: &Repo,
    state: &State,
    task: &Task,
    sensitive: Result<SensitiveChanges>,
    can_try: bool,
    usual: Strategy,
) -> Page {
    let Some((Change { position, head, description, .. }, review)) = task.change().zip(task.review()) else {
        return Page::default();
    };
    let writers = task.development.writers.iter().filter(|one| !has_verified_name(one, task));
    let writers = language().list(writers.map(|one| messages::writer(one, language())));
    let reviewer = messages::writer(&review.author(), language());
    let models = match writers.as_str() {
        "" => say!("no model wrote it, {reviewer} reviewed it", "无模型参与编写，{reviewer} 评审"),
        _ => say!("{writers} wrote it, {reviewer} reviewed it", "{writers} 编写，{reviewer} 评审"),
    };
    let place = task.pr().and_then(|pr| pr.url.clone()).unwrap_or_else(|| task.branch());
    let commit = say!("{head} on {place}", "{head}，位于 {place}", head = head.commit.short());
    let changed = repo.changed_files(&position.start, &head.commit);
    let by_hand = by_hand(task, changed.as_deref().unwrap_or_default());
    let (files, sensitive) = match (changed, sensitive) {
        (Ok(changed), Ok(sensitive)) => (files(&changed, &sensitive), sensitive),
        (Err(error), _) | (_, Err(error)) => (unreadable(&error), SensitiveChanges::default()),
    };
    let passed = language().list(head.passed_checks.iter().map(|command| text::excerpt(command, REMARK_SHOWN)));
    let facts = [
        (say!("files", "文件"), files),
        (say!("checks", "检查"), checks(task).and(Tone::Faint, format!("  {passed}")).into()),
        (say!("review", "评审"), findings(&review.verdict)),
        (say!("models", "模型"), Page::text(Tone::Plain, &models)),
        (say!("cost", "用量"), Page::text(Tone::Plain, &spend::summary(&task.spend))),
        (say!("commit", "提交"), Page::text(Tone::Plain, &commit)),
        (say!("into", "合入"), Page::text(Tone::Plain, &position.target)),
    ];
    let subject = description.title.as_ref().and(task.pr()).map(|pr| Page::text(Tone::Plain, &pr.title));
    let subject = subject.map(|subject| (say!("subject", "标题"), subject));
    let strategy = Some(head.requirements.strategy(usual)).filter(|strategy| *strategy != Strategy::default());
    let strategy =
        strategy.map(|one| (say!("as", "方式"), Page::text(Tone::Plain, &messages::strategy(one, language()))));
    let facts =
        facts.into_iter().chain(strategy).chain(subject).chain(by_hand).chain(screenshots(&description.screenshots));
    let facts = facts.map(|(label, value)| value.labelled(Tone::Faint, &padded(&label, LABEL_COLUMNS)));
    let title = Line::new(Tone::Good, say!("{id} is ready: ", "{id} 可以合并了：", id = task.id));
    Page::from(title.and_title(Tone::Strong, &task.spec.title))
        .and(Page::quote(&text::clip(task.summary(), SUMMARY_SHOWN)))
        .and(
            Page::from_iter(facts)
                .and(flags(&sensitive, state, task))
                .and(forge_notes(task, usual))
                .and(what_to_type(state, task, can_try))
                .indented(),
        )
}

/// In place of a card, where there are too many.
pub fn line(state: &State, task: &Task, sensitive: Result<SensitiveChanges>, usual: Strategy) -> Page {
    let line = Line::new(Tone::Plain, format!("{}  ", task.id)).then(checks(task)).and(Tone::Plain, "  ");
    let flags = sensitive.map_or_else(|error| unreadable(&error), |sensitive| flags(&sensitive, state, task));
    Page::from(line.and_title(Tone::Plain, &task.spec.title)).and(flags.and(forge_notes(task, usual)).indented())
}

fn by_hand(task: &Task, changed: &[ChangedFile]) -> Option<(String, Page)> {
    let parts = messages::by_hand(task, changed.iter().map(|file| &file.path), language());
    let parts: Page = parts.iter().map(|part| Page::text(Tone::Plain, part)).collect();
    (!parts.is_empty()).then(|| (say!("by hand", "手动"), parts))
}

fn screenshots(screenshots: &[Attachment]) -> Option<(String, Page)> {
    let names = messages::attachments(screenshots, language());
    let claim = say!("{names}, the developer's claim, on the dashboard", "{names}（据开发者所称，可在仪表盘查看）");
    (!screenshots.is_empty()).then(|| (say!("looks", "截图"), Page::text(Tone::Plain, &claim)))
}

/// One task's missing commits must not hide what else waits. They can't be merged either.
fn unreadable(error: &Error) -> Page {
    Page::text(Tone::Bad, &error.to_string())
}

/// A provider may answer under a longer name than the one that it was asked by, such as a dated one.
fn has_verified_name(writer: &Writer, task: &Task) -> bool {
    let is_same =
        |other: &Writer| other.verified && team::canonical_name(&other.model) == team::canonical_name(&writer.model);
    !writer.verified && task.development.writers.iter().any(is_same)
}

/// The first few, and how many more there are.
fn some_of<T>(items: &[T], limit: usize, show: impl Fn(&T) -> Page) -> Page {
    items.iter().take(limit).map(show).collect::<Page>().and(and_more(items.len().saturating_sub(limit)))
}

fn and_more(more: usize) -> Option<Page> {
    (more > 0).then(|| Page::text(Tone::Faint, &say!("and {more} more", "另有 {more} 项")))
}

/// Every flagged file, and as many others as there is room for.
fn files(files: &[ChangedFile], sensitive: &SensitiveChanges) -> Page {
    let (mut shown, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| sensitive.covers(&file.path));
    shown.extend(others.into_iter().take(FILES_SHOWN.saturating_sub(shown.len())));
    shown.sort_by_key(|file| &file.path);
    let row = |file: &&ChangedFile| -> Page {
        let path = Line::new(Tone::Plain, &file.path).hanging();
        path.and(Tone::Good, format!(" +{}", file.added)).and(Tone::Bad, format!(" -{}", file.removed)).into()
    };
    shown.iter().map(row).collect::<Page>().and(and_more(files.len() - shown.len()))
}

fn checks(task: &Task) -> Line {
    let (tone, result) = messages::checks(task, language());
    Line::new(tone, result)
}

/// The verdict, and what it left open.
fn findings(found: &Verdict) -> Page {
    let suggestion = |finding: &Finding| {
        Page::text(Tone::Plain, &text::clip(&format!("{}: {}", finding.location(), finding.message), REMARK_SHOWN))
            .labelled(Tone::Plain, "• ")
            .marked()
    };
    let skipped = |Unread { path, reason }: &Unread| {
        Line::new(Tone::Warning, say!("skipped {path}: {reason}", "已跳过 {path}：{reason}")).hanging().into()
    };
    let abridged = |file: &Unread| Page::text(Tone::Warning, &messages::review::abridged(file, language()));
    let withdrawn = |finding: &Finding| {
        let proof = finding.proof.iter().map(|proof| Page::quote(&text::clip(&proof.command, REMARK_SHOWN)));
        Page::text(Tone::Warning, &messages::review::withdrawn(finding, language())).and(proof.collect::<Page>())
    };
    Page::text(messages::verdict_tone(found), &messages::verdict(found, language()))
        .and(found.withdrawn.iter().map(withdrawn).collect::<Page>())
        .and(some_of(&found.suggestions, OPEN_POINTS_SHOWN, suggestion))
        .and(some_of(&found.coverage.skipped, OPEN_POINTS_SHOWN, skipped))
        .and(some_of(&found.coverage.abridged, OPEN_POINTS_SHOWN, abridged))
}

fn flags(sensitive: &SensitiveChanges, state: &State, task: &Task) -> Page {
    let flaky = messages::flaky_checks(task, &state.repo_state.flaky, language());
    let flags =
        sensitive.sentences(language()).into_iter().chain(flaky).map(|flag| Line::new(Tone::Warning, flag).into());
    let hosts = messages::host_request(task, language()).map(|request| message(Tone::Warning, &request));
    flags.chain(hosts).map(|flag: Page| flag.labelled(Tone::Warning, "! ")).collect()
}

pub fn forge_notes(task: &Task, usual: Strategy) -> Page {
    let notes = messages::forge::notes(task, Some(usual), language()).into_iter();
    notes
        .map(|(tone, note)| message(tone, &note).labelled(tone, if tone == Tone::Plain { "• " } else { "! " }))
        .collect()
}

fn what_to_type(state: &State, task: &Task, can_try: bool) -> Page {
    let n = task.id.0;
    let beneath: Vec<_> = state.layers(task).iter().map(|layer| layer.task).collect();
    let all = Vec::from_iter(beneath.iter().chain([&task.id]).map(|id| id.0.to_string())).join(" ");
    let mut said = match can_try {
        true => say!(
            "Say `merge {all}`, or first `rolegate diff {n}` or `rolegate try {n}`.",
            "输入 `合并 {all}`，或先用 `rolegate diff {n}` 查看、`rolegate try {n}` 试用。"
        ),
        false => say!(
            "Say `merge {all}`, or read it first with `rolegate diff {n}`.",
            "输入 `合并 {all}`，或先用 `rolegate diff {n}` 查看改动。"
        ),
    };
    if !beneath.is_empty() {
        let first = language().list(&beneath);
        said = say!("It can merge only after {first}. {said}", "它必须在 {first} 之后合并。{said}");
    }
    message(Tone::Plain, &said)
}
