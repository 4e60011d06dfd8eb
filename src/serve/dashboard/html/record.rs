//! A record of the log: the line that the terminal has for it, and what the terminal leaves out.

use maud::{Markup, html};

use super::{error, markdown, output, sentences, tag};
use crate::config::{language, say};
use crate::messages::{self, Detail, EventText};
use crate::text;
use crate::workflow::verdict::{Finding, Side, Verdict};
use crate::workflow::{Block, Channel, CheckFailure, Consent, Event, Feedback};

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
                @for one in review.verdict.findings() { (finding(one)) }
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

/// Why a task was blocked at the time.
fn reason(block: &Block) -> Markup {
    html! {
        @if let Some(words) = messages::past_block(block, language()) { p { (words) } }
        @if let Block::Fault { error: why } = block { (error(why)) }
        @if let Block::Held { holds } = block { @for hold in holds { p { code { (hold.path) } " " (hold.reason) } } }
        @if let Some((what, text)) = failure_behind(block) { p.meta { span { (sentences(&what)) } } (printed(&text)) }
    }
}

fn terms(consent: &Consent) -> Markup {
    let channel = match consent.approver.channel {
        Channel::Terminal => say!("in the terminal", "在终端"),
        Channel::Dashboard => say!("on the dashboard", "在仪表盘"),
        Channel::Forge => say!("on the forge", "在托管平台"),
    };
    let strategy = messages::strategy(consent.strategy, language());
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
    tag((messages::verdict_tone(verdict), messages::verdict_badge(verdict, language())))
}

pub fn finding(finding: &Finding) -> Markup {
    html! {
        div.found {
            p.meta { (severity(finding)) (place(finding)) @if finding.unsure { span { (say!("unsure", "不确定")) } } }
            @for message in finding.messages() { (markdown(message)) }
            @if let Some(proof) = &finding.proof { p { (messages::review::proven(language())) } (super::output(&proof.session())) }
        }
    }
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
