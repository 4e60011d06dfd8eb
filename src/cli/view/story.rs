//! One task's story, down to each tool call.

use std::borrow::Cow;

use serde_json::Value;

use super::{Line, Page, Tone, events, language, report, spend};
use crate::agent::{Call, Entry};
use crate::messages;
use crate::store;
use crate::text;
use crate::workflow::verdict::{Finding, Verdict};
use crate::workflow::{Event, Record, Task};

const ENTRY_SHOWN: usize = 600;

/// What was asked for, and what has come of it.
pub fn overview(task: &Task) -> Page {
    let status = task.status();
    let heading =
        say!("{id} is {status}", "{id}：{status}", id = task.id, status = messages::status(status, language()));
    let asked = Page::text(report::tone(status), &heading).and(Page::quote(&messages::statement(task.id, &task.spec)));
    let pr = task.pr().map(|pr| {
        let place = pr.url.clone().unwrap_or_else(|| task.branch());
        section(&format!("PR {}, {place}", pr.number), Page::quote(&format!("{}\n{}", pr.title, task.summary())))
    });
    let reviews = task.reviews().iter().zip(1..).map(|(review, round): (_, u32)| {
        let heading = say!(
            "Review {round}, by {by}",
            "第 {round} 轮评审，由 {by} 完成",
            by = messages::writer(&review.author(), language())
        );
        section(&heading, findings(&review.verdict))
    });
    let cost = (!task.spend.is_empty())
        .then(|| section(&say!("Cost", "用量"), Page::text(Tone::Plain, &spend::summary(&task.spend)).indented()));
    Page::paragraphs([asked, cost.into(), pr.into()].into_iter().chain(reviews))
}

fn findings(verdict: &Verdict) -> Page {
    let finding = |finding: &Finding| {
        let place = Line::new(Tone::Attention, format!("{} ", finding.severity));
        let place = place.and_title(Tone::Plain, &finding.location());
        Page::from(place).and(finding.messages().map(Page::quote).collect::<Page>())
    };
    let unread = verdict.coverage.skipped.iter().chain(&verdict.coverage.failed).map(|file| {
        Line::new(Tone::Faint, say!("not read: ", "未读："))
            .and_title(Tone::Plain, &format!("{}: {}", file.path, file.reason))
    });
    Page::text(Tone::Plain, &messages::verdict(verdict, language()))
        .and(Page::text(Tone::Plain, &verdict.summary).marked())
        .and(verdict.findings().map(finding).collect::<Page>())
        .and(unread.collect::<Page>())
        .indented()
}

/// What the checks printed when they last passed.
pub fn checks(records: &[Record]) -> Page {
    let printed = records.iter().rev().find_map(|record| match &record.event {
        Event::ChecksPassed { head, checks, outputs, .. } => Some((head, checks.iter().zip(outputs))),
        _ => None,
    });
    let Some((head, checks)) = printed else { return Page::default() };
    Page::paragraphs(checks.filter(|(_, output)| !output.trim().is_empty()).map(|(check, output)| {
        let (check, head) = (text::one_line(check), head.short());
        section(&say!("`{check}` passed on {head}", "`{check}` 在 {head} 上通过"), Page::quote(output))
    }))
}

pub fn timeline(records: &[Record]) -> Page {
    section(&say!("Events", "事件"), records.iter().map(events::story_entry).collect::<Page>().indented())
}

/// Each conversation whole, in the order in which they began.
pub fn transcripts(lines: &[store::Line<Entry>], is_full: bool) -> Page {
    let mut conversations: Vec<(&str, Vec<&Entry>)> = Vec::new();
    for line in lines {
        match conversations.iter_mut().find(|(name, _)| *name == line.conversation) {
            Some((_, entries)) => entries.push(&line.entry),
            None => conversations.push((&line.conversation, vec![&line.entry])),
        }
    }
    Page::paragraphs(conversations.iter().map(|(name, entries)| {
        section(&say!("Transcript of {name}", "{name} 的对话记录"), Transcript { is_full }.page(entries).indented())
    }))
}

fn section(heading: &str, body: Page) -> Page {
    Page::from(Line::new(Tone::Strong, heading).hanging()).and(body)
}

struct Transcript {
    is_full: bool,
}

impl Transcript {
    fn page(&self, entries: &[&Entry]) -> Page {
        let entry = |(index, entry): (usize, &&Entry)| match entry {
            Entry::Input { text } => self.part(Tone::Faint, &say!("told", "收到"), text),
            Entry::Summary { text } => self.part(Tone::Faint, &say!("summarised", "摘要"), text),
            Entry::Reply { text, calls, .. } => {
                let said = (!text.is_empty()).then(|| self.part(Tone::Faint, &say!("said", "说"), text));
                Page::from(said).and(calls.iter().map(|call| self.call(call, &entries[index..])).collect::<Page>())
            }
            // It stands under its call.
            Entry::Result { .. } => Page::default(),
        };
        entries.iter().enumerate().map(entry).collect()
    }

    fn call(&self, call: &Call, later: &[&Entry]) -> Page {
        let result = later.iter().find_map(|entry| match entry {
            Entry::Result { call: id, text, failed } if *id == call.id => Some(match failed {
                true => self.part(Tone::Bad, &say!("error", "出错"), text),
                false => self.part(Tone::Faint, &say!("result", "结果"), text),
            }),
            _ => None,
        });
        let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let arguments = match &call.arguments {
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| Page::quote(&format!("{name}: {}", self.cut(&spelled(value)))))
                .collect(),
            other => Page::quote(&self.cut(&spelled(other))),
        };
        let heading = Line::new(Tone::Code, say!("called ", "调用 ")).and_title(Tone::Code, &call.name);
        Page::from(heading).and(arguments).and(result.map(Page::indented))
    }

    fn part(&self, tone: Tone, label: &str, text: &str) -> Page {
        Page::text(tone, label).and(Page::quote(&self.cut(text)))
    }

    fn cut<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_full { text.into() } else { text::clip(text, ENTRY_SHOWN) }
    }
}
