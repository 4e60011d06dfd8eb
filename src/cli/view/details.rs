//! All about one task, down to each tool call.

use super::{Line, Page, Tone, events, language, report, say, spend};
use crate::agent::{Call, Entry};
use crate::error::Result;
use crate::messages::{self, EntryKind};
use crate::store::Store;
use crate::text;
use crate::workflow::verdict::{Finding, Verdict};
use crate::workflow::{Record, Task, TaskId};

const ENTRY_SHOWN: usize = 600;

/// What was asked for, and what has come of it.
pub fn overview(task: &Task) -> Page {
    let (id, status) = (task.id, messages::status(task.status(), language()));
    let heading = Page::text(report::tone(task.status()), &say!("{id} is {status}", "{id}：{status}"));
    let asked = heading.and(Page::quote(&messages::statement(id, &task.spec)));
    let pr = task.pr().map(|pr| {
        let place = pr.url.clone().unwrap_or_else(|| task.branch());
        section(&format!("PR {}, {place}", pr.number), Page::quote(&format!("{}\n{}", pr.title, task.summary())))
    });
    let reviews = task.reviews().iter().zip(1..).map(|(review, round): (_, u32)| {
        let by = messages::writer(&review.author(), language());
        section(&say!("Review {round}, by {by}", "第 {round} 轮评审，由 {by} 完成"), findings(&review.verdict))
    });
    let cost = (!task.spend.is_empty())
        .then(|| section(&say!("Cost", "用量"), Page::text(Tone::Plain, &spend::summary(&task.spend)).indented()));
    let worktree = task.work.worktree.as_ref().map(|worktree| {
        let absent =
            (!worktree.path.exists()).then(|| Page::text(Tone::Faint, &messages::worktree_elsewhere(id, language())));
        let path = Line::new(Tone::Plain, worktree.path.display().to_string());
        section(&say!("Worktree, for your own edits", "工作树（可手动修改）"), Page::from(path).and(absent).indented())
    });
    Page::paragraphs([asked, cost.into(), worktree.into(), pr.into()].into_iter().chain(reviews))
}

fn findings(verdict: &Verdict) -> Page {
    let finding = |finding: &Finding| {
        let place = Line::new(Tone::Warning, format!("{} ", finding.severity));
        let place = place.and_title(Tone::Plain, &finding.location());
        let proof = messages::review::proof(finding, language());
        Page::from(place).and(finding.messages().chain(proof.as_deref()).map(Page::quote).collect::<Page>())
    };
    let withdrawn =
        |one: &Finding| Page::text(Tone::Warning, &messages::review::withdrawn(one, language())).and(finding(one));
    let unread = verdict.coverage.skipped.iter().chain(&verdict.coverage.failed).map(|file| {
        Line::new(Tone::Faint, say!("not read: ", "未读："))
            .and_title(Tone::Plain, &format!("{}: {}", file.path, file.reason))
    });
    let abridged = verdict.coverage.abridged.iter().map(|file| messages::review::abridged(file, language()));
    Page::text(Tone::Plain, &messages::verdict(verdict, language()))
        .and(Page::text(Tone::Plain, &verdict.summary).marked())
        .and(verdict.findings().map(finding).collect::<Page>())
        .and(verdict.withdrawn.iter().map(withdrawn).collect::<Page>())
        .and(unread.collect::<Page>())
        .and(abridged.map(|words| Page::text(Tone::Faint, &words)).collect::<Page>())
        .indented()
}

pub fn checks(records: &[Record]) -> Page {
    Page::paragraphs(messages::check_outputs(records).map(|(head, check, output)| {
        let (check, head) = (text::one_line(check), head.short());
        section(&say!("`{check}` passed on {head}", "`{check}` 在 {head} 上通过"), Page::quote(output))
    }))
}

pub fn timeline(records: &[Record]) -> Page {
    let entries = records.iter().map(|record| events::log_entry(record, false));
    section(&say!("Events", "事件"), Page::from_iter(entries).indented())
}

/// Each conversation whole, in the order in which they began.
pub fn transcripts(store: &Store, task: TaskId, is_full: bool) -> Result<Page> {
    let limit = if is_full { usize::MAX } else { ENTRY_SHOWN };
    let conversation = |(name, length): (String, usize)| {
        let entries = store.entries(Some(task), &name, 0..length)?;
        let page: Page = (0..entries.len()).map(|index| entry(&entries[index], &entries[index..], limit)).collect();
        Ok(section(&say!("Transcript of {name}", "{name} 的对话记录"), page.indented()))
    };
    store.conversations(Some(task))?.into_iter().map(conversation).collect::<Result<Vec<_>>>().map(Page::paragraphs)
}

fn section(heading: &str, body: Page) -> Page {
    Page::from(Line::new(Tone::Strong, heading).hanging()).and(body)
}

fn entry(entry: &Entry, later: &[Entry], limit: usize) -> Page {
    match entry {
        Entry::Input { text, .. } => labelled(EntryKind::Input, text, limit),
        Entry::Summary { text, .. } => labelled(EntryKind::Summary, text, limit),
        Entry::Reply { text, calls, .. } => {
            let said = (!text.is_empty()).then(|| labelled(EntryKind::Reply, text, limit));
            said.into_iter().chain(calls.iter().map(|one| call(one, later, limit))).collect()
        }
        // It stands under its call.
        Entry::Result { .. } => Page::default(),
    }
}

fn call(call: &Call, later: &[Entry], limit: usize) -> Page {
    let result = later.iter().find_map(|entry| match entry {
        Entry::Result { call: id, text, failed, .. } if *id == call.id => {
            Some(labelled(EntryKind::Result { failed: *failed }, text, limit).indented())
        }
        _ => None,
    });
    let arguments = messages::arguments(&call.arguments).into_iter().map(|(name, value)| {
        let name = name.map(|name| format!("{name}: ")).unwrap_or_default();
        Page::quote(&(name + &text::clip(&value, limit)))
    });
    let heading = Line::new(Tone::Code, say!("called ", "调用 ")).and_title(Tone::Code, &call.name);
    Page::from(heading).and(Page::from_iter(arguments)).and(result)
}

fn labelled(kind: EntryKind, text: &str, limit: usize) -> Page {
    let (tone, label) = messages::entry_label(kind, language());
    Page::text(tone, &label).and(Page::quote(&text::clip(text, limit)))
}
