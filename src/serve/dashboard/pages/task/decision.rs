//! How a task stands, and the buttons that follow from it.

use maud::{Markup, html};

use super::Visit;
use crate::error::Result;
use crate::language::Language;
use crate::messages::{self, Blockage};
use crate::review;
use crate::serve::dashboard::html::{commit, counted, form, markdown, output, record, sentences, task_url, time};
use crate::store::Scope;
use crate::text;
use crate::workflow::{Block, Commit, End, Head, Pause, RepoState, Review, Seen, Status, Task, Tested};

/// Names the commit and the hosts on the page, which the script leaves as it is once they differ.
/// It is empty while there is nothing to agree to.
pub fn pin(task: &Task) -> String {
    let is_settled = !task.is_open() || task.consent().is_some();
    let parts = task.head_commit().map(Commit::as_str).into_iter().chain(task.refused_hosts());
    Vec::from_iter(parts.filter(|_| !is_settled)).join(" ")
}

/// The button's words, which the log keeps as the user's.
pub fn merge_label(task: &Task, overriding: bool) -> String {
    format!("Merge {}{}", task.head_commit().map_or("", Commit::short), if overriding { " anyway" } else { "" })
}

/// Each form that decides names the offer that the page drew.
fn deciding_form(task: &Task, fields: Markup) -> Markup {
    form(&task_url(task.id), html! { input type="hidden" name="seen" value=(Seen::of([task])); (fields) })
}

fn cautions(visit: &Visit<'_>, task: &Task, repo_state: &RepoState) -> Markup {
    let (project, can_merge) = (visit.project(), task.status() == Status::Ready || task.can_be_overridden());
    // If the commits can't be read, the tab with the files says why, and no merge can succeed.
    let found = can_merge.then(|| review::Cautions::of(&project.repo, task, project.held_keys()).ok()).flatten();
    let sentences = found.map(|found| {
        [found.sentences(Language::English), messages::flaky_checks(task, &repo_state.flaky, Language::English)]
    });
    html! { @for caution in sentences.iter().flatten().flatten() { p.wide.notice.warn { (text::for_terminal(caution)) } } }
}

/// What a task that waits puts before the user, for a page where they decide in words.
pub(in super::super) fn offer(visit: &Visit<'_>, task: &Task, repo_state: &RepoState) -> Markup {
    html! {
        @if task.status() == Status::Ready { (grounds(task)) } @else { (cause(task)) }
        (cautions(visit, task, repo_state))
    }
}

pub(super) fn standing(visit: &Visit<'_>, task: &Task) -> Result<Markup> {
    let cautions = cautions(visit, task, &visit.store.state(Scope::NoTasks)?.repo_state);
    let is_held = matches!(task.block(), Some(Block::Held { .. }));
    let (url, hosts) = (task_url(task.id), task.refused_hosts());
    Ok(html! {
        section #decision class={ "decision " (task.status()) } data-live {
            @match (task.status(), task.end(), task.block()) {
                (_, Some(End::Merged { commit: id, by_hand }), ..) => {
                    h2 { "Merged " @if *by_hand { "by hand " } "as " (commit(id)) }
                }
                (_, Some(End::Cancelled { on_forge }), ..) => {
                    h2 { "Cancelled" @if *on_forge { ", since its PR was closed" } }
                }
                (Status::Ready, ..) => {
                    div.grow { h2 { "Ready to merge" } (grounds(task)) }
                    (merge(task, false))
                }
                (Status::Blocked, _, Some(block)) => (blocked(task, block)),
                (Status::Merging, ..) => {
                    h2.grow { "In the merge queue" }
                    (form(&url, html! { button name="action" value="hold" { "Take the word back" } }))
                }
                (Status::Queued, ..) => h2 { "Waits for its turn" },
                (Status::Developing, ..) => h2 { "The developer is at work" },
                (Status::Reviewing, ..) => h2 { "The reviewer is reading it" },
                _ => h2 { "It is being checked" },
            }
            (cautions)
            @if let Some(Pause { cause, until }) = task.pause() { p.wide { "Paused, and goes on " (time(*until)) ". " (cause) } }
            @if !hosts.is_empty() { p.wide { "The sandbox refused" @for host in &hosts { " " code { (host) } } } }
            @if is_held || !hosts.is_empty() {
                (deciding_form(task, html! { button name="action" value="allow" { "Allow" } }))
            }
        }
    })
}

/// Apart from [`standing`], so that it stays as it is while the user types and the task moves on.
pub(super) fn steering(task: &Task) -> Markup {
    let url = task_url(task.id);
    html! {
        div #steering data-live {
            @if task.is_open() && !matches!(task.block(), Some(Block::Proposed { .. })) {
                section.card {
                    header { h2 { label for="revision" { "Ask for a change" } } }
                    div.pad {
                        (form(&url, html! {
                            textarea #revision name="text" rows="3" required
                                placeholder="What should the developer do differently?" {}
                            button name="action" value="revise" { "Revise" }
                            button.danger.end name="action" value="cancel" formnovalidate
                                data-confirm={ "Cancel " (task.id) "? Its work is kept under refs/rolegate." }
                                { "Cancel task" }
                        }))
                    }
                }
            }
        }
    }
}

pub(super) fn checks(task: &Task) -> Markup {
    let (tone, words) = match task.head() {
        Some(head) if !head.failed_checks.is_empty() => ("bad", "failed".into()),
        Some(Head { tested: Tested::Passed, .. }) => ("good", "passed".into()),
        Some(Head { tested: Tested::NoChecks, .. }) => ("warn", messages::untested(Language::English)),
        _ => ("", "not run yet".into()),
    };
    html! { span class={ "tag " (tone) } { (words) } }
}

/// What speaks for the merge, and what the review left open.
fn grounds(task: &Task) -> Markup {
    html! {
        p.meta {
            @if let Some(position) = task.position() { span { "Into " code { (position.target) } } }
            span { "Checks " (checks(task)) }
            @if let Some(Review { verdict, .. }) = task.review() {
                span { "Review " (record::verdict(verdict)) }
                @let (suggestions, skipped) = (verdict.suggestions.len(), verdict.coverage.skipped.len());
                @for (count, noun) in [(suggestions, "suggestion"), (skipped, "skipped file")] {
                    @if count > 0 { span { (counted(count, noun)) } }
                }
            }
        }
    }
}

fn merge(task: &Task, overriding: bool) -> Markup {
    let label = merge_label(task, overriding);
    let fields = html! {
        select #strategy name="strategy" aria-label="How to merge" {
            option value="squash" { "Squash" }
            option value="merge" { "Merge commit" }
            option value="rebase" { "Rebase" }
        }
        @if overriding {
            button.danger name="action" value="override"
                data-confirm={ (label) ", waiving " (messages::waiver(task, Language::English)) "?" } { (label) }
        } @else {
            button.primary name="action" value="merge" { (label) }
        }
    };
    deciding_form(task, fields)
}

fn cause(task: &Task) -> Markup {
    let Some(Blockage { cause, ways_out }) = messages::blockage(task, Language::English) else { return html! {} };
    let (headline, evidence) = cause.split_once('\n').unwrap_or((&cause, ""));
    html! {
        div.wide {
            h2 { (sentences(headline)) }
            @if !evidence.trim().is_empty() { (output(evidence)) }
            @for way in ways_out.lines() { p.meta { span { (sentences(way)) } } }
        }
    }
}

fn blocked(task: &Task, block: &Block) -> Markup {
    let url = task_url(task.id);
    html! {
        @match block {
            Block::Question { question } => {
                div.wide { h2 { label for="answer" { "The developer asks" } } (markdown(question)) }
                div.wide {
                    (deciding_form(task, html! {
                        textarea #answer name="text" rows="2" required {}
                        button.primary name="action" value="answer" { "Answer" }
                    }))
                }
            }
            Block::Proposed { by } => {
                h2.grow { "The developer of " (by) " proposes this task" }
                (form(&url, html! {
                    button.primary name="action" value="accept" { "Accept" }
                    button name="action" value="drop" { "Drop" }
                }))
            }
            _ => {
                (cause(task))
                @if !matches!(block, Block::Held { .. }) {
                    (form(&url, html! { button name="action" value="retry" { "Retry" } }))
                }
                @if task.can_be_overridden() { (merge(task, true)) }
            }
        }
    }
}
