//! What a task asks for, how it stands, and what it has cost.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Tone;
use crate::language::{Language, tr};
use crate::text;
use crate::workflow::verdict::{Decision, Verdict};
use crate::workflow::{
    Attachment, Block, Budget, CheckFailure, CheckName, Commit, Event, Feedback, FlakyChecks, Iteration, Origin,
    Question, Record, Spec, Spend, State, Status, Strategy, Subject, Task, TaskId, Tested, Wait, Writer,
};

/// The task's title and body, and all that the user has added since. Models read it too, so it is in English.
pub fn statement(id: TaskId, spec: &Spec) -> String {
    let added = spec.guidance.iter().filter_map(|guidance| match guidance {
        Feedback::Answer { question, .. } | Feedback::HostsAllowed { question, .. } => {
            Some(format!("The developer asked: {question}\nThe answer: {}", answer(guidance)?))
        }
        Feedback::Revision { text } => {
            Some(format!("A later revision of the task, which wins over what is above: {text}"))
        }
        _ => None,
    });
    // The PR quotes this, so it leaves out the name of a branch that may be private.
    let origin = spec.origin.as_ref().map(|origin| match origin {
        Origin::Branch(_) => {
            "The task goes on from a branch of the user's. What that changes was put in the worktree, \
            uncommitted, and is part of the task's own change."
                .into()
        }
        Origin::Revert(_) => "The user has ordered this revert, so a fault that the code had before is no objection. \
            What matters is that the undoing is whole, and breaks nothing that came later."
            .into(),
    });
    let edited = (!spec.edited.is_empty()).then(|| edited_by_hand(&Vec::from_iter(spec.edited.clone())));
    let parts =
        [format!("{id}: {}", spec.title), spec.body.clone()].into_iter().chain(origin).chain(added).chain(edited);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// For the models.
pub fn edited_by_hand(edited: &[String]) -> String {
    format!(
        "The user has edited these files by hand, and those edits are part of the task: {}.",
        files(edited, Language::English)
    )
}

/// Says that a task's files have more than its head, and what becomes of the `edited` ones.
pub fn unsubmitted(task: &Task, edited: &[String], language: Language) -> String {
    let (id, edit) = (task.id, hand_edit(task, edited, language));
    match (edited.is_empty(), task.takes_edits()) {
        (true, _) => tr!(language, "This is the unfinished work of {id}.", "这是 {id} 尚未完成的工作。"),
        (false, true) => tr!(
            language,
            "{edit} `rolegate run` takes that in, for checks, a review and a new word.",
            "{edit}`rolegate run` 会接收这些修改，之后需要重新检查、评审并再次下达合并指令。"
        ),
        (false, false) => tr!(language, "{edit} Its developer will go on from that.", "{edit}开发者会在此基础上继续。"),
    }
}

pub(super) fn hand_edit(task: &Task, edited: &[String], language: Language) -> String {
    let (id, files) = (task.id, files(edited, language).replace('`', "'"));
    tr!(language, "{id} was edited by hand, in {files}.", "{id} 有手动修改：{files}。")
}

/// The first few, on one line.
pub fn files(files: &[String], language: Language) -> String {
    const SHOWN: usize = 10;
    let more = files.len().saturating_sub(SHOWN);
    let more = (more > 0).then(|| tr!(language, "{more} more", "另外 {more} 个"));
    text::one_line(&language.list(files.iter().take(SHOWN).cloned().chain(more)))
}

/// What people put into a change, as far as it is still among the `changed` paths.
pub fn by_hand<'a>(task: &Task, changed: impl Iterator<Item = &'a String>, language: Language) -> Vec<String> {
    let branch = match &task.spec.origin {
        Some(Origin::Branch(branch)) => Some(tr!(language, "your branch {branch}", "你的分支 {branch}")),
        _ => None,
    };
    let edited = files(&Vec::from_iter(changed.filter(|path| task.spec.edited.contains(*path)).cloned()), language);
    let edited = (!edited.is_empty()).then(|| tr!(language, "edits to {edited}", "对 {edited} 的修改"));
    branch.into_iter().chain(edited).collect()
}

pub fn strategy(strategy: Strategy, language: Language) -> String {
    match strategy {
        Strategy::Squash => tr!(language, "Squash", "压缩合并"),
        Strategy::Merge => tr!(language, "Merge commit", "合并提交"),
        Strategy::Rebase => tr!(language, "Rebase", "变基"),
    }
}

/// The ending of an English noun.
pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn attachments(attachments: &[Attachment], language: Language) -> String {
    language.list(attachments.iter().map(|attachment| &attachment.name))
}

/// What the user answered to a developer's question.
pub fn answer(feedback: &Feedback) -> Option<String> {
    match feedback {
        Feedback::Answer { answer, .. } => Some(answer.clone()),
        Feedback::HostsAllowed { hosts, .. } => {
            Some(format!("The user has allowed {}.", Language::English.list(hosts)))
        }
        _ => None,
    }
}

pub fn request(iteration: &Iteration) -> String {
    iteration.proposed_by.map_or_else(|| iteration.request.clone(), |by| format!("Proposed by the developer of {by}"))
}

/// For tasks that are in the order of their iterations.
pub fn by_iteration<'a, 't>(tasks: &'a [&'t Task]) -> impl Iterator<Item = (&'t Iteration, &'a [&'t Task])> {
    let groups = tasks.chunk_by(|one, next| one.spec.iteration.number == next.spec.iteration.number);
    groups.map(|tasks| (&tasks[0].spec.iteration, tasks))
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

pub fn pause(until: Timestamp, language: Language) -> String {
    tr!(language, "paused until {until}", "暂停至 {until}", until = local_time(until))
}

/// What the engine has just asked, if anything.
pub fn question(state: &State, language: Language) -> Option<(&Question, String)> {
    let question @ Question { task, subject, .. } = state.repo_state.question.as_ref()?;
    let words = match subject {
        Subject::Merge(head) => tr!(
            language,
            "Merge {task} at {head}? Say `yes` to merge it into {target}. Anything else does not.",
            "要把 {task}（{head}）合入 {target} 吗？输入 `是` 即合并，其他回答都不会合并。",
            head = head.short(),
            target = state.tasks.get(task)?.position()?.target
        ),
        Subject::Start(tasks) => tr!(
            language,
            "Start {tasks}? Say `yes`, or tell the PM what to change.",
            "要开始 {tasks} 吗？输入 `是`，或告诉 PM 要改什么。",
            tasks = language.list(tasks)
        ),
    };
    Some((question, words))
}

pub fn status(status: Status, language: Language) -> String {
    let chinese = match status {
        Status::Queued => "排队中",
        Status::Developing => "开发中",
        Status::Checking => "检查中",
        Status::Reviewing => "评审中",
        Status::Ready => "待合并",
        Status::Blocked => "受阻",
        Status::Merging => "合并中",
        Status::Merged => "已合并",
        Status::Cancelled => "已取消",
    };
    tr!(language, "{status}", "{chinese}")
}

/// Its status, except that a task which nothing has gone wrong with is not called blocked.
pub fn badge(task: &Task, language: Language) -> String {
    match (task.status(), task.block()) {
        (Status::Blocked, Some(Block::Paused)) => tr!(language, "paused", "已暂停"),
        (Status::Blocked, Some(Block::Planned)) => tr!(language, "planned", "已计划"),
        (Status::Blocked, Some(Block::Proposed { .. })) => tr!(language, "proposed", "已提议"),
        (other, _) => status(other, language),
    }
}

/// Why a task went back to its developer, in one clause.
pub fn feedback(feedback: &Feedback, language: Language) -> String {
    match feedback {
        Feedback::CheckFailed(CheckFailure { command, .. }) => {
            tr!(language, "the check `{command}` failed", "检查 `{command}` 未通过")
        }
        Feedback::CommitRefused { .. } => tr!(language, "the commit was refused", "提交被拒绝"),
        Feedback::NoChange => tr!(language, "nothing differs from the base", "与基础分支没有差异"),
        Feedback::ConflictMarkers { paths } => {
            tr!(
                language,
                "it adds conflict markers to {files}",
                "{files} 中新增了冲突标记",
                files = files(&Vec::from_iter(paths.clone()), language)
            )
        }
        Feedback::CiFailed { .. } => tr!(language, "the forge's CI failed", "托管平台的 CI 未通过"),
        Feedback::Blockers => tr!(language, "the reviewer requested changes", "评审要求修改"),
        Feedback::Conflict => tr!(language, "the change conflicts with the base", "改动与基础分支冲突"),
        Feedback::WorkMissing { .. } => tr!(language, "unfinished work is missing", "未完成的工作已丢失"),
        Feedback::Stalled { cause } => {
            let cause = cause.to_string().trim_end_matches('.').to_owned();
            tr!(language, "the developer was stopped: {cause}", "开发者已被中止：{cause}")
        }
        Feedback::Answer { .. } | Feedback::HostsAllowed { .. } => {
            tr!(language, "its question was answered", "问题已得到回答")
        }
        Feedback::EditedByHand { .. } => tr!(language, "it was edited by hand", "有手动修改"),
        Feedback::Revision { .. } => tr!(language, "a revision was asked for", "收到了修改要求"),
    }
}

pub(super) fn check(check: &CheckName, language: Language) -> String {
    check.command().map_or_else(|| wait(Wait::Ci, language), text::one_line)
}

pub(super) fn wait(on: Wait, language: Language) -> String {
    match on {
        Wait::Ci => tr!(language, "the forge's CI", "托管平台的 CI"),
        Wait::ForgeQueue => tr!(language, "the forge's merge queue", "托管平台的合并队列"),
        Wait::Branches => tr!(language, "the branches to stop moving", "分支停止变动"),
    }
}

/// How the checks went on the task's head.
pub fn checks(task: &Task, language: Language) -> (Tone, String) {
    match task.head().map(|head| (head.tested, head.failed_checks.is_empty())) {
        Some((_, false)) => (Tone::Bad, tr!(language, "failed", "未通过")),
        Some((Tested::Passed, _)) => (Tone::Good, tr!(language, "passed", "通过")),
        Some((Tested::NoChecks, _)) => {
            (Tone::Warning, tr!(language, "none, so the change is untested", "没有检查，改动未经测试"))
        }
        _ => (Tone::Plain, tr!(language, "not run yet", "尚未运行")),
    }
}

/// The commit, command and output of each check that printed anything when the checks last passed.
pub fn check_outputs(records: &[Record]) -> impl Iterator<Item = (&Commit, &String, &String)> {
    let last = records.iter().rev().find_map(|record| {
        let Event::ChecksPassed { head, checks, outputs, .. } = &record.event else { return None };
        Some(checks.iter().zip(outputs).map(move |(check, output)| (head, check, output)))
    });
    last.into_iter().flatten().filter(|(.., output)| !output.trim().is_empty())
}

/// One for each flaky check that the task's head has passed.
pub fn flaky_checks(task: &Task, flaky: &FlakyChecks, language: Language) -> Vec<String> {
    let warning = |command: &String| {
        let (id, command) = (flaky.last_flake(command)?, text::one_line(command));
        Some(tr!(
            language,
            "The check `{command}` is flaky: at the merge of {id} it failed, and then passed",
            "检查 `{command}` 不稳定：合并 {id} 时先失败，重试后又通过"
        ))
    };
    task.head().into_iter().flat_map(|head| &head.passed_checks).filter_map(warning).collect()
}

pub fn writer(Writer { model, verified }: &Writer, language: Language) -> String {
    if *verified { model.to_string() } else { tr!(language, "{model} (unverified)", "{model}（未经核实）") }
}

/// In English, its decision is spelled as in the JSON.
pub fn verdict(verdict: &Verdict, language: Language) -> String {
    worded_verdict(verdict, "request_changes", language)
}

pub fn verdict_badge(verdict: &Verdict, language: Language) -> String {
    worded_verdict(verdict, "changes requested", language)
}

fn worded_verdict(verdict: &Verdict, request_changes: &str, language: Language) -> String {
    let coverage = &verdict.coverage;
    let decision = match verdict.verdict {
        Decision::Approve => tr!(language, "approve", "批准"),
        Decision::RequestChanges => tr!(language, "{request_changes}", "要求修改"),
        Decision::Comment => tr!(language, "comment", "仅作评论"),
    };
    let counts = [
        (verdict.blockers.len(), tr!(language, "blocker", "个阻塞问题")),
        (verdict.suggestions.len(), tr!(language, "suggestion", "条建议")),
        (coverage.skipped.len(), tr!(language, "skipped file", "个文件被跳过")),
        (coverage.failed.len(), tr!(language, "unread file", "个文件未能读取")),
    ];
    let counted = |(count, what): (usize, String)| {
        let plural = plural(count);
        (count > 0).then(|| tr!(language, ", {count} {what}{plural}", "，{count} {what}"))
    };
    let unread =
        coverage.reviewed.is_empty().then(|| tr!(language, ". The reviewer read nothing", "。评审没有读任何文件"));
    [decision].into_iter().chain(counts.into_iter().filter_map(counted)).chain(unread).collect()
}

pub fn verdict_tone(verdict: &Verdict) -> Tone {
    match verdict.verdict {
        Decision::Approve => Tone::Good,
        Decision::RequestChanges => Tone::Bad,
        Decision::Comment => Tone::Warning,
    }
}

/// It never lets a part pass for the whole.
pub fn cost(spend: Spend, language: Language) -> String {
    match (spend.known_usd, spend.has_unknown_price, spend.has_subscription) {
        (Some(usd), true, _) => tr!(language, "at least {usd}", "至少 {usd}"),
        (None, true, _) => tr!(language, "price unknown", "价格未知"),
        (Some(usd), false, true) => tr!(language, "{usd} + subscription", "{usd} + 订阅"),
        (None, false, true) => tr!(language, "subscription", "订阅"),
        (usd, false, false) => usd.unwrap_or_default().to_string(),
    }
}

pub fn tokens(spend: Spend, language: Language) -> String {
    tr!(language, "{count} tokens", "{count} token", count = text::count(spend.tokens()))
}

/// Such as `$0.42, 12.3k tokens`.
pub fn spend(spend: Spend, language: Language) -> String {
    tr!(
        language,
        "{cost}, {tokens}",
        "{cost}，{tokens}",
        cost = cost(spend, language),
        tokens = tokens(spend, language)
    )
}

pub fn no_schedules(language: Language) -> String {
    tr!(
        language,
        "There are no schedules. Ask the PM for one, or use `rolegate schedule add`.",
        "还没有定时任务。可以让 PM 设置，或使用 `rolegate schedule add`。"
    )
}

pub fn day_spent(budget: Budget, language: Language) -> String {
    tr!(
        language,
        "The limit {budget} is spent, so no model is called until midnight.\n\
         To go on sooner, raise it under [limits] and run `rolegate run`.",
        "已达到上限 {budget}，午夜之前不会再调用模型。\n\
         如需提前继续，请在 [limits] 下调高它，再运行 `rolegate run`。"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::{Cost, SpendEntry, Usage};

    #[test]
    fn a_part_never_passes_for_the_whole() {
        use Cost::{Subscription, Unknown};
        let sums: [(&[Cost], _, _); 6] = [
            (&[], "$0.00", Some(0.0)),
            (&[Cost::Usd(0.1), Cost::Usd(0.2)], "$0.30", Some(0.3)),
            (&[Cost::Usd(0.1), Unknown], "at least $0.10", None),
            (&[Subscription, Unknown], "price unknown", None),
            (&[Subscription, Cost::Usd(0.1)], "$0.10 + subscription", Some(0.1)),
            (&[Subscription], "subscription", Some(0.0)),
        ];
        for (costs, words, cost_usd) in sums {
            let sum: Spend = costs.iter().map(|cost| Spend::new(Usage::default(), *cost)).sum();
            assert_eq!(cost(sum, Language::English), words);
            assert_eq!(serde_json::json!(SpendEntry::from(sum))["cost_usd"].as_f64(), cost_usd);
        }
    }
}
