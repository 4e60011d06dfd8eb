//! All that the decision to merge needs, on one page.

use maud::{Markup, html};

use super::{Page, PageRequest, decision, finding, tab_url, with_tabs};
use crate::error::Result;
use crate::language::Language::English;
use crate::messages;
use crate::serve::dashboard::html::{
    attachments, commit, counted, markdown, output, record, sentences, spend, tag, time,
};
use crate::workflow::{Block, Event, Record, Review, Task, Writer};

const FILES_SHOWN: usize = 12;
const FAILURES_SHOWN: usize = 10;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    let records = request.store.records_of(task.id)?;
    let content = html! {
        (decision::status_panel(request, &task)?)
        div.columns {
            div {
                div #summary data-live {
                    (description(&task))
                    @if let Some(latest) = task.reviews().last() { (review(&task, latest)) }
                    @if task.head().is_some() { (checks(&task, &records)) }
                }
                (decision::revision_form(&task))
            }
            aside #facts data-live { (facts(request, &task)) }
        }
    };
    Ok(with_tabs(request, &task, "Overview", content))
}

fn description(task: &Task) -> Markup {
    let statement = messages::statement(task.id, &task.spec);
    let asked = statement.split_once("\n\n").map_or(task.spec.title.as_str(), |(_title, rest)| rest);
    let screenshots = task.change().map_or(&[][..], |change| &change.description.screenshots);
    html! {
        section.card {
            header { h2 { "The task" } }
            div.pad { (markdown(asked)) (attachments::list("task", &task.spec.attachments)) }
            @if !task.summary().is_empty() {
                div.pad { h3 { "What the developer did" } (markdown(task.summary())) }
            }
            @if !screenshots.is_empty() {
                div #screenshots .pad {
                    h3 { "The developer's screenshots" }
                    p.meta { "They are the developer's claim. rolegate has not checked that they show this commit." }
                    (attachments::list("screenshots", screenshots))
                }
            }
        }
    }
}

fn review(task: &Task, review: &Review) -> Markup {
    let (verdict, is_current) = (&review.verdict, task.review().is_some());
    let coverage = &verdict.coverage;
    let url = |id: &str| is_current.then(|| format!("{}&finding={id}#finding-{id}", tab_url(task, "/files")));
    html! {
        section #review .card {
            header {
                h2 { "Review" } (record::verdict(verdict))
                span.meta { "round " (task.reviews().len()) ", " (counted(coverage.reviewed.len(), "file")) " read" }
                @if !is_current { span.tag.warn { "of the older " (commit(&review.head)) } }
            }
            div.pad {
                (markdown(&verdict.summary))
                @for one in verdict.findings() { (finding::with_its_code(one, url(&one.id))) }
                @for (files, fate) in [(&coverage.failed, "unread file"), (&coverage.skipped, "skipped file")] {
                    @if !files.is_empty() {
                        details id=(fate.replace(' ', "-")) {
                            summary { (counted(files.len(), fate)) }
                            @for file in files { p { code { (file.path) } " " (file.reason) } }
                        }
                    }
                }
            }
        }
    }
}

fn checks(task: &Task, records: &[Record]) -> Markup {
    let failed = task.head().map_or(&[][..], |head| &head.failed_checks);
    let failures = records.iter().rev().filter_map(|record| Some((record, failure(&record.event)?)));
    html! {
        section #checks .card {
            header { h2 { "Checks" } (tag(messages::checks(task, English))) @for check in failed { code { (check) } } }
            @for (index, check) in task.head().into_iter().flat_map(|head| &head.passed_checks).enumerate() {
                @let name = html! { span.plus { "✓ " } code { (check) } };
                @if let Some((.., printed)) = messages::check_outputs(records).find(|(_, other, _)| *other == check) {
                    details.pad id={ "passed-" (index) } { summary { (name) } (output(printed)) }
                } @else {
                    p.pad { (name) }
                }
            }
            @for (index, (record, (headline, printed))) in failures.take(FAILURES_SHOWN).enumerate() {
                @let is_current = index == 0 && !failed.is_empty();
                details.pad id={ "failure-" (record.seq) } open[is_current] {
                    summary {
                        @if is_current { "Now, " } @else { "Earlier, " } (sentences(&headline)) " " span.meta {
                            (time(record.at))
                        }
                    }
                    (output(&printed))
                }
            }
        }
    }
}

/// What failed, and what it printed.
fn failure(event: &Event) -> Option<(String, String)> {
    match event {
        Event::SentBack { feedback } | Event::Blocked { block: Block::OutOfTries { last: feedback } } => {
            Some((messages::feedback(feedback, English), feedback.output()?))
        }
        Event::CheckFlaked { failure, .. }
        | Event::Blocked { block: Block::SetupFailed(failure) | Block::BaseFails(failure) } => {
            Some((format!("`{}` failed", failure.command), failure.output.clone()))
        }
        Event::Blocked { block: Block::HookFails(failure) } => {
            Some((format!("the `{}` hook failed", failure.hook), failure.output.clone()))
        }
        _ => None,
    }
}

fn facts(request: &PageRequest<'_>, task: &Task) -> Markup {
    // If the commits can't be read, the tab with the files says why.
    let files = task.range().and_then(|(start, head)| request.project.repo.changed_files(start, head).ok());
    let model = |writer: &Writer, part: &str| {
        html! { p.pair { span.grow { (messages::writer(writer, English)) } span.meta { (part) } } }
    };
    html! {
        @if let Some(files) = files {
            h2 { a href=(tab_url(task, "/files")) { (counted(files.len(), "file")) " changed" } }
            @for file in files.iter().take(FILES_SHOWN) {
                p.pair { code.grow { (file.path) } (super::files::sizes(file.added, file.removed)) }
            }
            @if files.len() > FILES_SHOWN { p.meta { "and " (files.len() - FILES_SHOWN) " more" } }
        }
        @if !task.development.writers.is_empty() {
            h2 { "Models" }
            @for writer in &task.development.writers { (model(writer, "wrote it")) }
            @if let Some(review) = task.reviews().last() { (model(&review.author(), "reviewed it")) }
        }
        @if !task.spend.is_empty() {
            h2 { (spend(task.total_spend())) }
            @for (role, spent) in &task.spend {
                p.pair { span.grow { (role) } span.meta { (spend(*spent)) } }
            }
        }
        h2 { "Iteration" }
        p { a href={ "tasks?q=" (task.spec.iteration.id()) } { (task.spec.iteration.title) } }
    }
}
