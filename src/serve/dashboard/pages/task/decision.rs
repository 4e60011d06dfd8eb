//! How a task stands, and the buttons that follow from it.

use maud::{Markup, html};

use super::PageRequest;
use crate::error::Result;
use crate::language::Language::English;
use crate::messages::{self, Blockage};
use crate::review::SensitiveChanges;
use crate::secrets::HeldKeys;
use crate::serve::dashboard::html::{attachments, form, markdown, output, record, sentences, tag, task_url};
use crate::store::Scope;
use crate::text;
use crate::workflow::{Block, Commit, Event, RepoState, Seen, Status, Task};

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

fn sensitive(request: &PageRequest<'_>, task: &Task, repo_state: &RepoState, held_keys: &HeldKeys) -> Markup {
    let can_merge = task.status() == Status::Ready || task.can_be_overridden();
    // If the commits can't be read, the tab with the files says why, and no merge can succeed.
    let found = can_merge.then(|| SensitiveChanges::of(&request.project.repo, task, held_keys.clone()).ok()).flatten();
    let all = found.map(|found| [found.sentences(English), messages::flaky_checks(task, &repo_state.flaky, English)]);
    html! {
        @for caution in all.iter().flatten().flatten() { p.wide.notice.warn { (text::for_terminal(caution)) } }
        @if let Some(hosts) = messages::host_request(task, English) { p.wide { (sentences(&hosts)) } }
    }
}

/// What a task that waits puts before the user, for a page where they decide in words.
pub fn offer(request: &PageRequest<'_>, task: &Task, repo_state: &RepoState, held_keys: &HeldKeys) -> Markup {
    html! {
        @match (task.status(), task.block()) {
            (Status::Ready, _) => (merge_facts(task)),
            (_, Some(Block::Planned)) => div.wide { (plan(task)) },
            _ => (cause(task)),
        }
        (sensitive(request, task, repo_state, held_keys))
    }
}

pub(super) fn status_panel(request: &PageRequest<'_>, task: &Task) -> Result<Markup> {
    let repo_state = request.store.state(Scope::NoTasks)?.repo_state;
    let can_allow = matches!(task.block(), Some(Block::Held { .. })) || !task.refused_hosts().is_empty();
    Ok(html! {
        section #decision class={ "decision " (task.status()) } data-live {
            @match (task.status(), task.end(), task.block()) {
                (_, Some(end), _) => h2.event title=[task.merge_commit()] { (messages::end(end.clone(), English)) },
                (Status::Ready, ..) => {
                    div.grow { h2 { "Ready to merge" } (merge_facts(task)) }
                    (merge(task, false))
                }
                (Status::Blocked, _, Some(block)) => (blocked(task, block)),
                (Status::Merging, ..) => {
                    h2.grow { "In the merge queue" }
                    (form(&task_url(task.id), html! { button name="action" value="hold" { "Take the word back" } }))
                }
                (Status::Queued, ..) => h2 { "Waits for its turn" },
                (Status::Developing, ..) => h2 { "The developer is at work" },
                (Status::Reviewing, ..) => h2 { "The reviewer is reading it" },
                _ => h2 { "It is being checked" },
            }
            @if let Some(pause) = task.pause() {
                p.wide.event { (messages::pause(pause.until, English)) ". " (pause.cause) }
            }
            (sensitive(request, task, &repo_state, &request.project.held_keys()))
            @if can_allow { (deciding_form(task, html! { button name="action" value="allow" { "Allow" } })) }
        }
    })
}

/// Apart from [`status_panel`], so that it stays as it is while the user types and the task moves on.
pub(super) fn revision_form(task: &Task) -> Markup {
    let url = task_url(task.id);
    html! {
        div #revision-form data-live {
            @if task.is_open() && !task.is_proposal() {
                section.card {
                    header { h2 { label for="revision" { "Ask for a change" } } }
                    div.pad {
                        (form(&url, html! {
                            textarea #revision name="text" rows="3" required
                                placeholder="What should the developer do differently?" {}
                            button name="action" value="revise" { "Revise" }
                            (attachments::picker())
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

/// Where it would merge, and how its checks and its review went.
fn merge_facts(task: &Task) -> Markup {
    html! {
        p.meta {
            @if let Some(position) = task.position() { span { "Into " code { (position.target) } } }
            span { "Checks " (tag(messages::checks(task, English))) }
            @if let Some(review) = task.review() { span { "Review " (record::verdict(&review.verdict)) } }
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
                data-confirm={ (label) ", waiving " (messages::waiver(task, English)) "?" } { (label) }
        } @else {
            button.primary name="action" value="merge" { (label) }
        }
    };
    deciding_form(task, fields)
}

fn cause(task: &Task) -> Markup {
    let Some(Blockage { cause, ways_out }) = messages::blockage(task, English) else { return html! {} };
    let (headline, evidence) = cause.split_once('\n').unwrap_or((&cause, ""));
    html! {
        div.wide {
            h2 { (sentences(headline)) }
            @if !evidence.trim().is_empty() { (output(evidence)) }
            @for way in ways_out.lines() { p.meta { span { (sentences(way)) } } }
        }
    }
}

/// What the user agrees to by accepting a task, as it was written.
fn plan(task: &Task) -> Markup {
    let planned = messages::blockage(task, English).filter(|_| task.block() == Some(&Block::Planned));
    html! { p.verbatim { (planned.as_ref().map_or(&task.spec.body, |plan| &plan.cause)) } }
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
                        (attachments::picker())
                    }))
                }
            }
            Block::Proposed { .. } | Block::Planned => {
                div.wide {
                    h2.event { (record::headline(&Event::Blocked { block: block.clone() })) }
                    (plan(task))
                }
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
