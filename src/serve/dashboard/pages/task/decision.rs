//! How a task stands, and the buttons that follow from it.

use maud::{Markup, html};

use super::merging::{self, LastMerge};
use super::{PageRequest, trial};
use crate::config::{language, say};
use crate::error::Result;
use crate::language::{Language, tr};
use crate::messages::{self, Blockage, buttons};
use crate::serve::dashboard::html::tasks::objection;
use crate::serve::dashboard::html::{attachments, form, markdown, output, record, sentences, task_url};
use crate::text;
use crate::workflow::{Block, Commit, Event, RepoState, Seen, Status, Task};

/// The button's words. The log keeps the English ones as the user's.
pub fn merge_label(task: &Task, overriding: bool, language: Language) -> String {
    let head = task.head_commit().map_or("", Commit::short);
    if overriding {
        tr!(language, "Merge {head} anyway", "强制合并 {head}")
    } else {
        tr!(language, "Merge {head}", "合并 {head}")
    }
}

/// By its id, an update never takes one of a task's forms for another.
fn named_form(task: &Task, name: &str, fields: Markup) -> Markup {
    html! { div.control id={ (name) "-form" } { (form(&task_url(task.id), fields)) } }
}

/// Each form that decides names the offer that the page drew.
pub(super) fn deciding_form(task: &Task, name: &str, fields: Markup) -> Markup {
    named_form(task, name, html! { input type="hidden" name="seen" value=(Seen::of([task])); (fields) })
}

pub(super) fn button(task: &Task, action: &str, label: String) -> Markup {
    named_form(task, action, html! { button name="action" value=(action) { (label) } })
}

fn sensitive(request: &PageRequest<'_>, task: &Task, repo_state: &RepoState) -> Markup {
    let (can_merge, language) = (merging::is_offered(task), language());
    // If the commits can't be read, the tab with the files says why, and no merge can succeed.
    let found = can_merge.then(|| request.dashboard.cautions.of(request.project, task).ok()).flatten();
    let flaky = found.is_some().then(|| messages::flaky_checks(task, &repo_state.flaky, language));
    html! {
        @for caution in found.iter().flatten() { p.wide.notice.warn { (text::for_terminal(caution)) } }
        @for caution in flaky.iter().flatten() { p.wide.notice.warn { (sentences(caution)) } }
        @if can_merge { (merging::forge_notes(request, task)) }
        @if let Some(hosts) = buttons::host_request(task, language) { p.wide { (hosts) } }
    }
}

/// What a task that waits puts before the user, for a page where they decide in words.
pub fn offer(request: &PageRequest<'_>, task: &Task, repo_state: &RepoState) -> Markup {
    html! {
        @match (task.status(), task.block()) {
            (Status::Ready, _) => (merging::facts(request, task)),
            (_, Some(Block::Planned)) => p.wide.verbatim { (plan(task)) },
            (_, block) => {
                (cause(task))
                (merging::replies(task))
                a href=(task_url(task.id)) {
                    @if matches!(block, Some(Block::Question { .. })) { (say!("Answer on its page", "到任务页面回答")) }
                    @else { (say!("Decide on its page", "到任务页面处理")) }
                }
            }
        }
        (sensitive(request, task, repo_state))
    }
}

/// A page that shows other files than the head's has no merge button.
pub(super) fn status_panel(request: &PageRequest<'_>, task: &Task, shows_head: bool) -> Result<Markup> {
    let (repo_state, last_merge) = (request.store.repo_state()?, LastMerge::of(request, task)?);
    let can_allow = matches!(task.block(), Some(Block::Held { .. })) || !task.refused_hosts().is_empty();
    let is_mergeable = merging::is_offered(task);
    let first = is_mergeable.then(|| merging::comes_first(request, task)).flatten();
    // A button for another offer is another button, with neither the focus nor a click that was meant for the last.
    let allow =
        html! { button id={ "allow-" (Seen::of([task])) } name="action" value="allow" { (say!("Allow", "放行")) } };
    Ok(html! {
        section #decision class={ "decision " (task.status()) } data-live {
            (standing(request, task, &last_merge, first.is_some()))
            (trial::start_button(request, task))
            @if is_mergeable && shows_head && first.is_none() { (last_merge.form(task, task.can_be_overridden(), request.project.usual_strategy())) }
            @if let Some(first) = first { (merging::out_of_order(task, first)) }
            (last_merge.refusal(task))
            (sensitive(request, task, &repo_state))
            @if can_allow { (deciding_form(task, "allow", allow)) }
        }
        (trial::panel(request, task))
    })
}

fn standing(request: &PageRequest<'_>, task: &Task, last_merge: &LastMerge, comes_later: bool) -> Markup {
    html! {
        @match (task.status(), task.end(), task.block()) {
            (_, Some(end), _) => {
                h2.event.grow title=[task.merge_commit()] { (messages::end(end.clone(), language())) }
                @if task.is_merged() { (revert(task)) }
            }
            (Status::Ready, ..) => div.grow {
                h2 {
                    @if comes_later { (say!("Ready, but another task comes first", "已就绪，但要先合并另一个任务")) }
                    @else { (say!("Ready to merge", "可以合并")) }
                }
                (merging::facts(request, task))
            },
            (Status::Blocked, _, Some(block)) => {
                (blocked(task, block))
                @if task.can_be_overridden() { div.wide { (merging::facts(request, task)) } }
            }
            _ => (under_way(task, last_merge)),
        }
    }
}

fn under_way(task: &Task, last_merge: &LastMerge) -> Markup {
    let delay = task.delay(jiff::Timestamp::now());
    let heading = match task.status() {
        _ if task.is_in_forge_queue() => say!("In the forge's merge queue", "在托管平台的合并队列中"),
        Status::Merging => say!("Being merged", "正在合并"),
        _ if delay.is_some() => say!("It goes on by itself later", "稍后会自动继续"),
        Status::Queued => say!("Waits for its turn", "正在排队"),
        Status::Developing => say!("The developer is at work", "开发者正在工作"),
        Status::Reviewing => say!("The reviewer is reading it", "评审正在阅读"),
        _ => say!("It is being checked", "正在检查"),
    };
    html! {
        div.grow {
            h2 { (heading) }
            (last_merge.revision())
            @if task.consent().is_some() { (last_merge.wait()) }
            @if let Some(delay) = delay {
                p.event { (messages::pause(delay.until, language())) (say!(". ", "。")) (sentences(&delay.cause.to_string())) }
            }
            p #activity .activity data-activity=(task.id.0) data-client {}
        }
        @if task.consent().is_some() {
            (button(task, "hold", say!("Take the word back", "撤回合并指令")))
        } @else {
            @if delay.is_some() { (button(task, "retry", say!("Retry", "重试"))) }
            (button(task, "pause", say!("Pause", "暂停")))
        }
    }
}

fn revert(task: &Task) -> Markup {
    let question = say!(
        "Make a task that undoes {id}? It needs checks, a review and your word.",
        "要新建一个撤销 {id} 的任务吗？它同样需要检查、评审和你的合并指令。",
        id = task.id
    );
    let button = html! { button name="action" value="revert" data-confirm=(question) { (say!("Revert", "撤销")) } };
    named_form(task, "revert", button)
}

pub(super) fn revision_form(task: &Task) -> Markup {
    let id = task.id;
    let question = say!(
        "Cancel {id}? Its work is kept under refs/rolegate.",
        "要取消 {id} 吗？它的工作会保留在 refs/rolegate 下。"
    );
    let fields = html! {
        textarea #revision name="text" rows="3" required
            placeholder=(say!("What should the developer do differently?", "希望开发者怎么改？")) {}
        button name="action" value="revise" { (say!("Revise", "要求修改")) }
        (attachments::picker())
        button.danger.end name="action" value="cancel" formnovalidate data-confirm=(question) {
            (say!("Cancel task", "取消任务"))
        }
    };
    html! {
        // Each page that has this has all of the task's forms, so a draft with no form on it has lost its form.
        div #revision-form data-live data-drafts=(task_url(id)) {
            @if task.is_open() && !task.is_proposal() {
                section.card {
                    header { h2 { label for="revision" { (say!("Ask for a change", "提出修改")) } } }
                    div.pad { (form(&task_url(id), fields)) }
                }
            }
        }
    }
}

fn cause(task: &Task) -> Markup {
    let Some(Blockage { cause, .. }) = messages::blockage(task, language()) else { return html! {} };
    let (headline, evidence) = cause.split_once('\n').unwrap_or((&cause, ""));
    html! {
        div.wide {
            h2 { (sentences(headline)) }
            @if let Some(verdict) = objection(task) {
                @for blocker in &verdict.blockers { (record::finding(blocker)) }
                @for file in &verdict.coverage.failed {
                    p.found { span.tag.warn { (say!("not read", "未能读取")) } " " code { (file.path) } " " (file.reason) }
                }
            } @else if !evidence.trim().is_empty() {
                (output(evidence))
            }
            @for way in buttons::ways_out(task, language()) { p.meta { span { (sentences(&way)) } } }
        }
    }
}

/// What the user agrees to by accepting a task, as it was written.
fn plan(task: &Task) -> String {
    let planned = messages::blockage(task, language()).filter(|_| task.block() == Some(&Block::Planned));
    planned.map_or_else(|| task.spec.body.clone(), |plan| plan.cause)
}

/// Whether the panel has all of the task's body. A long plan is cut.
pub(super) fn shows_body(task: &Task) -> bool {
    task.status() == Status::Blocked && task.is_proposal() && plan(task).contains(task.spec.body.trim())
}

fn blocked(task: &Task, block: &Block) -> Markup {
    html! {
        @match block {
            Block::Question { question } => {
                div.wide { h2 { label for="answer" { (say!("The developer asks", "开发者提问")) } } (markdown(question)) }
                (answer(task))
            }
            Block::Proposed { .. } | Block::Planned => {
                div.wide {
                    h2.event { (record::headline(&Event::Blocked { block: block.clone() })) }
                    p.verbatim { (plan(task)) }
                }
                (form(&task_url(task.id), html! {
                    button.primary name="action" value="accept" { (say!("Accept", "接受")) }
                    button name="action" value="drop"
                        data-confirm=(say!("Drop {id} for good?", "确定放弃 {id} 吗？", id = task.id))
                        { (say!("Drop", "放弃")) }
                }))
            }
            Block::Held { .. } => (cause(task)),
            Block::Paused => { (cause(task)) (button(task, "retry", say!("Resume", "继续"))) }
            _ => { (cause(task)) (merging::replies(task)) (button(task, "retry", say!("Retry", "重试"))) }
        }
    }
}

/// The script shows it while a form's text was begun for other offers, and sends the text for those.
pub fn outdated_draft(notice: String, label: String) -> Markup {
    html! {
        div.wide.notice.warn.with-buttons data-outdated hidden { p.grow { (notice) } button type="button" { (label) } }
    }
}

fn answer(task: &Task) -> Markup {
    let fields = html! {
        (outdated_draft(
            say!("You began this answer for an earlier question.", "这段回答是你为之前的问题写的。"),
            say!("Use it for this one", "用于当前问题"),
        ))
        textarea #answer name="text" rows="2" required {}
        button.primary name="action" value="answer" { (say!("Answer", "回答")) }
        (attachments::picker())
    };
    deciding_form(task, "answer", fields)
}
