//! A record of the log: the line that the terminal has for it, and what the terminal leaves out.

use maud::{Markup, html};

use super::{error, markdown, output, sentences, tag};
use crate::config::{language, say};
use crate::messages::{self, Detail, EventText};
use crate::text;
use crate::workflow::verdict::{Finding, Side, Verdict};
use crate::workflow::{Block, Channel, CheckFailure, Consent, Event, Feedback, Strategy};

pub fn headline(event: &Event) -> Markup {
    let EventText { line, title, .. } = messages::event(event, language());
    html! { (sentences(&line)) (title.unwrap_or_default()) }
}

pub fn details(event: &Event) -> Markup {
    html! {
        @match event {
            Event::Created { body: text, .. }
            | Event::Blocked { block: Block::Question { question: text } }
            | Event::SentBack { feedback: Feedback::Revision { text } | Feedback::Answer { answer: text, .. } } => {
                (markdown(text))
            }
            Event::Submitted { description, .. } => {
                (markdown(&description.summary))
                @for reply in &description.replies { (markdown(reply)) }
            }
            Event::Reviewed { review } => {
                (markdown(&review.verdict.summary))
                @for finding in review.verdict.findings() {
                    div.found { p.meta { (severity(finding)) (place(finding)) } (markdown(&finding.message)) }
                }
            }
            Event::Consented { consent } => (terms(consent)),
            Event::ChecksPassed { checks: names, .. } | Event::Moved { conflicts: names, .. } if !names.is_empty() => {
                p.meta {
                    @if matches!(event, Event::Moved { .. }) { span { (say!("Conflicts:", "冲突：")) } }
                    @for name in names { code { (name) } }
                }
            }
            Event::SentBack { feedback } => { @if let Some(text) = feedback.output() { (printed(&text)) } }
            Event::CheckFlaked { failure, .. } => (printed(&failure.output)),
            Event::Blocked { block } => (reason(block)),
            _ => @match messages::event(event, language()).detail {
                Detail::None => {}
                Detail::Quote(text) => p.verbatim { (plain(&text)) },
                Detail::Error(why) => (error(&why)),
                Detail::Commands(keys) => @for (key, commands) in keys { p { code { (key) } } (output(&commands)) },
            }
        }
    }
}

/// What failed, and what it printed.
pub fn failure(event: &Event) -> Option<(String, String)> {
    match event {
        Event::SentBack { feedback } => Some((messages::feedback(feedback, language()), feedback.output()?)),
        Event::CheckFlaked { failure, .. } => Some(failed_command(failure)),
        Event::Blocked { block } => failure_behind(block),
        _ => None,
    }
}

fn failure_behind(block: &Block) -> Option<(String, String)> {
    match block {
        Block::OutOfTries { last } => Some((messages::feedback(last, language()), last.output()?)),
        Block::SetupFailed(failure) | Block::BaseFails(failure) => Some(failed_command(failure)),
        Block::HookFails(failure) => {
            Some((say!("the `{hook}` hook failed", "`{hook}` 钩子失败", hook = failure.hook), failure.output.clone()))
        }
        _ => None,
    }
}

fn failed_command(CheckFailure { command, output }: &CheckFailure) -> (String, String) {
    (say!("`{command}` failed", "`{command}` 未通过"), output.clone())
}

/// Why a task was blocked at the time. The sentences in `messages` tell how it stands now, and what to do.
fn reason(block: &Block) -> Markup {
    let words = match block {
        Block::Fault { error: why } => return error(why),
        Block::Held { holds } => {
            return html! { @for hold in holds { p { code { (hold.path) } " " (hold.reason) } } };
        }
        Block::OutOfTries { .. } => Some(say!("No tries were left.", "尝试次数已用完。")),
        Block::OutOfRounds => Some(say!("No rounds of review were left.", "评审轮数已用完。")),
        Block::Inconclusive => Some(say!("The review could not clear the change.", "评审无法确认此改动没有问题。")),
        Block::SetupFailed(_) => Some(say!("The setup failed.", "准备环境失败。")),
        Block::BaseFails(_) | Block::HookFails(_) => Some(say!("It failed on the base too.", "在基础分支上同样失败。")),
        Block::Budget { .. } => Some(say!("The task's budget was spent.", "任务的预算已用完。")),
        Block::Orphaned { cancelled } => {
            Some(say!("It came after {cancelled}, which was cancelled.", "它所依赖的 {cancelled} 已取消。"))
        }
        _ => None,
    };
    html! {
        @if let Some(words) = words { p { (words) } }
        @if let Some((what, text)) = failure_behind(block) { p.meta { span { (sentences(&what)) } } (printed(&text)) }
    }
}

fn terms(consent: &Consent) -> Markup {
    let channel = match consent.approver.channel {
        Channel::Terminal => say!("in the terminal", "在终端"),
        Channel::Dashboard => say!("on the dashboard", "在仪表盘"),
        Channel::Forge => say!("on the forge", "在托管平台"),
    };
    let strategy = match consent.strategy {
        Strategy::Squash => say!("squash", "压缩合并"),
        Strategy::Merge => say!("merge commit", "合并提交"),
        Strategy::Rebase => say!("rebase", "变基"),
    };
    html! {
        p.meta {
            span { (channel) }
            span { (strategy) }
            @if consent.overriding { span { (say!("overriding a block", "强制合并")) } }
            @for check in &consent.waived { span { (say!("waiving", "豁免")) " " code { (check) } } }
        }
    }
}

pub fn verdict(verdict: &Verdict) -> Markup {
    tag((messages::verdict_tone(verdict), messages::verdict(verdict, language())))
}

pub fn severity(Finding { severity, .. }: &Finding) -> Markup {
    html! {
        @if severity.blocks() {
            span.tag.bad { (say!("{severity} blocker", "{severity} 阻塞问题")) }
        } @else {
            span.tag.warn { (say!("{severity} suggestion", "{severity} 建议")) }
        }
    }
}

pub fn place(finding: &Finding) -> Markup {
    html! {
        span {
            code { (finding.path) @if let Some(line) = finding.line { ":" (line) } }
            @if finding.line.is_some() && finding.side == Side::Old { (say!(" (removed)", "（已删除）")) }
        }
    }
}

/// What a program wrote for a terminal.
pub fn printed(text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { (output(&plain(text))) } }
}

/// With no colour codes. A line that was drawn over, as progress is, stays as a line of its own.
pub fn plain(text: &str) -> String {
    text::without_escapes(text).replace("\r\n", "\n").replace('\r', "\n")
}

/// The ending of an English noun.
pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
