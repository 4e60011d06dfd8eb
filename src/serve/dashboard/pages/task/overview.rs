//! All that the decision to merge needs, on one page.

use indicatif::HumanCount;
use maud::{Markup, html};

use super::{Page, PageRequest, decision, diff, edits, files, finding, tab_url, with_tabs};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, plural};
use crate::serve::dashboard::html::record::{self, printed};
use crate::serve::dashboard::html::{attachments, markdown, sentences, tag, time};
use crate::workflow::verdict::Unread;
use crate::workflow::{Feedback, Origin, Record, Review, Spend, Task, Tested, Usage, Writer};

const FILES_SHOWN: usize = 12;
const FAILURES_SHOWN: usize = 10;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    let records = request.store.records_of(task.id)?;
    let content = html! {
        (decision::status_panel(request, &task, true)?)
        (edits::placeholder(&task))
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
    let spec = &task.spec;
    let screenshots = task.change().map_or(&[][..], |change| &change.description.screenshots);
    let has_body = !decision::shows_body(task);
    if !has_body && spec.attachments.is_empty() && spec.guidance.is_empty() {
        return html! {};
    }
    html! {
        section.card {
            header { h2 { (say!("The task", "任务")) } }
            div #asked .pad {
                @if has_body { (markdown(if spec.body.is_empty() { &spec.title } else { &spec.body })) }
                @if let Some(Origin::Branch(branch)) = &spec.origin {
                    p.meta { span { (say!("It goes on from your branch", "它接着你的分支继续：")) " " code { (branch) } } }
                }
                (attachments::list("task", &spec.attachments))
            }
            @for added in &spec.guidance { (guidance(added)) }
            @if !task.summary().is_empty() {
                div.pad { h3 { (say!("What the developer did", "开发者做了什么")) } (markdown(task.summary())) }
            }
            @if !screenshots.is_empty() {
                div #screenshots .pad {
                    h3 { (say!("The developer's screenshots", "开发者的截图")) }
                    p.meta {
                        (say!(
                            "They are the developer's claim. rolegate has not checked that they show this commit.",
                            "这只是开发者的说法，rolegate 没有核实它们是否来自此提交。"
                        ))
                    }
                    (attachments::list("screenshots", screenshots))
                }
            }
        }
    }
}

/// What the user has added to the task since.
fn guidance(added: &Feedback) -> Markup {
    let answered = |question: &str, answer: Markup| {
        html! {
            h3 { (say!("The developer asked", "开发者的问题")) } (markdown(question))
            h3 { (say!("The answer", "回答")) } (answer)
        }
    };
    html! {
        div.pad.guidance {
            @match added {
                Feedback::Revision { text } => { h3 { (say!("A revision", "修改要求")) } (markdown(text)) }
                Feedback::Answer { question, answer } => (answered(question, markdown(answer))),
                Feedback::HostsAllowed { question, hosts } => {
                    @let hosts = language().list(hosts);
                    (answered(question, html! { p { (say!("You allowed {hosts}.", "你放行了 {hosts}。")) } }))
                }
                other => p { (sentences(&messages::feedback(other, language()))) },
            }
        }
    }
}

fn review(task: &Task, review: &Review) -> Markup {
    let (verdict, is_current) = (&review.verdict, task.review().is_some());
    let (coverage, round, head) = (&verdict.coverage, task.reviews().len(), review.head.short());
    let (read, s) = (coverage.reviewed.len(), plural(coverage.reviewed.len()));
    let url = |id: &str| is_current.then(|| format!("{}&finding={id}#finding-{id}", tab_url(task, "/files")));
    let unread = |id: &str, heading: String, files: &[Unread]| {
        html! {
            @if !files.is_empty() {
                details id=(id) {
                    summary { (heading) " " span.count { (files.len()) } }
                    @for file in files { p { code { (file.path) } " " (file.reason) } }
                }
            }
        }
    };
    html! {
        section #review .card {
            header {
                h2 { (say!("Review", "评审")) } (record::verdict(verdict))
                span.meta { (say!("round {round}, {read} file{s} read", "第 {round} 轮，读了 {read} 个文件")) }
                @if !is_current { span.tag.warn { (sentences(&say!("of the older `{head}`", "针对较早的 `{head}`"))) } }
            }
            div.pad {
                (markdown(&verdict.summary))
                @for one in &verdict.withdrawn {
                    p { span.tag.warn { (say!("withdrawn", "已撤回")) } " " (messages::review::withdrawn(one, language())) }
                    (record::finding(one))
                }
                @for one in verdict.findings() { (finding::with_its_code(one, url(&one.id))) }
                (unread("unread-file", say!("Unread files", "未能读取的文件"), &coverage.failed))
                (unread("skipped-file", say!("Skipped files", "跳过的文件"), &coverage.skipped))
                (unread("abridged-file", say!("Files read without their data", "未读取内嵌数据的文件"), &coverage.abridged))
            }
        }
    }
}

fn checks(task: &Task, records: &[Record]) -> Markup {
    let failed = task.head().map_or(&[][..], |head| &head.failed_checks);
    // A head that has moved still lists what passed before it did.
    let passed =
        task.head().filter(|head| head.tested == Tested::Passed).into_iter().flat_map(|head| &head.passed_checks);
    let passed = passed.filter(|check| failed.iter().all(|failed| failed.command() != Some(check.as_str())));
    let failures = records.iter().rev().filter_map(|record| Some((record, record::failure(&record.event)?)));
    html! {
        section #checks .card {
            header {
                h2 { (say!("Checks", "检查")) }
                (tag(messages::checks(task, language())))
                @for check in failed { code { (check) } }
            }
            @for (index, check) in passed.enumerate() {
                @let name = html! { span.plus { "✓ " } code { (check) } };
                @if let Some((.., text)) = messages::check_outputs(records).find(|(_, other, _)| *other == check) {
                    details.pad id={ "passed-" (index) } { summary { (name) } (printed(text)) }
                } @else {
                    p.pad { (name) }
                }
            }
            @for (index, (record, (headline, text))) in failures.take(FAILURES_SHOWN).enumerate() {
                @let is_current = index == 0 && !failed.is_empty();
                details.pad id={ "failure-" (record.seq) } open[is_current] {
                    summary {
                        @if is_current { (say!("Now, ", "现在：")) } @else { (say!("Earlier, ", "此前：")) }
                        (sentences(&headline)) " " span.meta { (time(record.at)) }
                    }
                    (printed(&text))
                }
            }
        }
    }
}

fn facts(request: &PageRequest<'_>, task: &Task) -> Markup {
    // If the commits can't be read, the tab with the files says why.
    let files = task.range().and_then(|(start, head)| diff::outlines(request.project, start, head, FILES_SHOWN).ok());
    let model = |writer: &Writer, part: String| {
        html! { p.pair { span.grow { (messages::writer(writer, language())) } span.meta { (part) } } }
    };
    html! {
        @if let Some((shown, count)) = files {
            h2 { a href=(tab_url(task, "/files")) { (files::files_changed(count)) } }
            @for file in &shown { p.outline { code { (file.path) } (files::notes_and_sizes(file)) } }
            @let more = count - shown.len();
            @if more > 0 { p.meta { (say!("and {more} more", "另有 {more} 个")) } }
        }
        @if !task.development.writers.is_empty() {
            h2 { (say!("Models", "模型")) }
            @for writer in &task.development.writers { (model(writer, say!("wrote it", "编写"))) }
            @if let Some(review) = task.reviews().last() { (model(&review.author(), say!("reviewed it", "评审"))) }
        }
        @if !task.spend.is_empty() {
            h2 { (say!("Cost", "费用")) }
            @for (role, spent) in &task.spend { (sum(&role.to_string(), messages::spending::role(*role, language()), *spent)) }
            (sum("total", say!("in all", "合计"), task.total_spend()))
        }
        @if let Some(worktree) = &task.work.worktree {
            h2 { (say!("Worktree", "工作树")) }
            p { code #worktree { (worktree.path.display()) } }
            @if !worktree.path.exists() { p { (sentences(&messages::worktree_elsewhere(task.id, language()))) } }
        }
        h2 { (say!("Iteration", "迭代")) }
        p { a href={ "tasks?q=" (task.spec.iteration.id()) } { (task.spec.iteration.title) } }
    }
}

/// `data-usd` is what the calls with a known price cost.
fn sum(role: &str, name: String, spent: Spend) -> Markup {
    let Usage { input_tokens, output_tokens, cached_tokens, .. } = spent.usage;
    let [all, input, output, cached] = [spent.tokens(), input_tokens, output_tokens, cached_tokens].map(HumanCount);
    html! {
        div.sum data-role=(role) data-tokens=(spent.tokens()) data-usd=(f64::from(spent.known_usd.unwrap_or_default())) {
            p.outline { span { (name) } span { (messages::cost(spent, language())) } }
            p.meta {
                span { (say!("{all} tokens", "{all} token")) }
                span { (say!("{input} in ({cached} cached), {output} out", "输入 {input}（缓存 {cached}），输出 {output}")) }
            }
        }
    }
}
