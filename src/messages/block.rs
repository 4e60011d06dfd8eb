//! Why a task waits for the user, and what they can do about it.

use super::{forge, task};
use crate::language::{Language, explain, tr};
use crate::text;
use crate::workflow::{Block, CheckFailure, Feedback, HookFailure, Limit, Origin, Status, Task};

const OUTPUT_SHOWN: usize = 1_200;
const SANDBOX: &str = r#"[repositories."PATH".sandbox]"#;

pub struct Blockage {
    /// It may hold a model's words or a program's output.
    pub cause: String,
    /// The engine's own words, one way a line.
    pub ways_out: String,
}

/// `None` unless the task is blocked.
pub fn blockage(task: &Task, language: Language) -> Option<Blockage> {
    let block = task.block().filter(|_| task.status() == Status::Blocked)?;
    let (cause, mut ways_out) = cause_and_way_out(task, block, language);
    if let Some(head) = task.head_commit().filter(|_| task.can_be_overridden()) {
        let (n, head, waiver) = (task.id.0, head.short(), waiver(task, language));
        ways_out += &tr!(
            language,
            "\n`rolegate merge {n} --override` merges {head} as it is, and waives {waiver}.",
            "\n`rolegate merge {n} --override` 会按现状强制合并 {head}，并豁免{waiver}。"
        );
    }
    Some(Blockage { cause: cause.trim_end().to_owned(), ways_out })
}

/// All of a block as one text, with the task's request for hosts.
pub fn waiting_for(task: &Task, language: Language) -> Option<String> {
    let Blockage { cause, ways_out } = blockage(task, language)?;
    Some(Vec::from_iter([cause, ways_out].into_iter().chain(host_request(task, language))).join("\n"))
}

pub fn host_request(task: &Task, language: Language) -> Option<String> {
    let (refused, n) = (refused_hosts(task, language)?, task.id.0);
    Some(tr!(
        language,
        "{refused} If the task needs that, `rolegate allow {n}` opens it for this repository.",
        "{refused}如果任务需要，可用 `rolegate allow {n}` 为此仓库放行。"
    ))
}

pub(super) fn refused_hosts(task: &Task, language: Language) -> Option<String> {
    let hosts = language.list(task.refused_hosts());
    (!hosts.is_empty()).then(|| tr!(language, "The sandbox refused {hosts}.", "沙箱拒绝了对 {hosts} 的访问。"))
}

/// All that an override of the task's head does without, as a list.
pub fn waiver(task: &Task, language: Language) -> String {
    let checks = task.head().into_iter().flat_map(|head| &head.failed_checks).map(|check| task::check(check, language));
    let mut waived =
        Vec::from_iter(checks.map(|check| tr!(language, "the failed check `{check}`", "未通过的检查 `{check}`")));
    match task.review().map(|review| (review.verdict.blockers.len(), review.verdict.coverage.failed.len())) {
        None => waived.push(tr!(language, "the review, which never ran on that commit", "评审（该提交从未经过评审）")),
        Some((blockers, unread)) => {
            let of_blockers = tr!(language, "the review's blockers ({blockers})", "评审的 {blockers} 个阻塞问题");
            let of_files =
                tr!(language, "the files that the review did not read ({unread})", "评审未能读取的 {unread} 个文件");
            waived.extend((blockers > 0).then_some(of_blockers).into_iter().chain((unread > 0).then_some(of_files)));
        }
    }
    if let Some(head) = task.head().filter(|head| head.has_outwaited_ci && !head.requirements.pending_checks.is_empty())
    {
        let pending = forge::checks(&head.requirements.pending_checks, language);
        waived.push(tr!(language, "the wait for {pending}", "对 {pending} 的等待"));
    }
    let waived = waived.join(&tr!(language, " and ", "和"));
    if waived.is_empty() { tr!(language, "no check and no finding", "零项检查或问题") } else { waived }
}

/// Only the command's own output could say what it lacked, so each setting is named.
pub(super) fn check_needs(language: Language) -> String {
    tr!(
        language,
        "If it needs a database, set `services` in .pm/config.toml. \
         For a host, port, file or variable, set `hosts`, `host_ports`, `mounts`, `copy` or `env` under {SANDBOX} in your settings.",
        "如需数据库，请在 .pm/config.toml 中设置 `services`。\
         如需主机、端口、文件或变量，请在你的设置的 {SANDBOX} 下设置 `hosts`、`host_ports`、`mounts`、`copy` 或 `env`。"
    )
}

fn cause_and_way_out(task: &Task, block: &Block, language: Language) -> (String, String) {
    let (n, spend) = (task.id.0, task.total_spend());
    let shown = |output: &str| text::clip(output.trim(), OUTPUT_SHOWN).into_owned();
    let guide = tr!(
        language,
        "Guide it with `rolegate revise {n} TEXT`, or run `rolegate retry {n}` or `rolegate cancel {n}`.",
        "用 `rolegate revise {n} 内容` 给出指引，或运行 `rolegate retry {n}`、`rolegate cancel {n}`。"
    );
    let needs = check_needs(language);
    let mend = tr!(
        language,
        "Mend the base or .pm/config.toml, then run `rolegate retry {n}`. `rolegate shell {n}` opens its sandbox.\n{needs}",
        "修复基础分支或 .pm/config.toml，再运行 `rolegate retry {n}`。`rolegate shell {n}` 可进入它的沙箱。\n{needs}"
    );
    match block {
        Block::Proposed { by } => explain! { language, body = shown(&task.spec.body);
            "The developer of {by} proposes this task: {body}", "Run `rolegate task accept {n}` or `rolegate task drop {n}`.";
            "{by} 的开发者提议新增此任务：{body}", "用 `rolegate task accept {n}` 接受，或用 `rolegate task drop {n}` 放弃。"
        },
        Block::Planned => explain! { language, plan = plan(task, language);
            "{plan}", "`rolegate task accept {n}` starts it, and `rolegate task drop {n}` turns it down.";
            "{plan}", "用 `rolegate task accept {n}` 开始，或用 `rolegate task drop {n}` 放弃。"
        },
        Block::Question { question } => explain! { language;
            "The developer asks: {question}", "Reply with `rolegate answer {n} TEXT`.";
            "开发者问：{question}", "用 `rolegate answer {n} 内容` 回答。"
        },
        Block::OutOfTries { last } => explain! {
            language, why = task::feedback(last, language), output = shown(&last.output().unwrap_or_default()),
            needs = if matches!(last, Feedback::CheckFailed(_)) { format!("\n{needs}") } else { String::new() };
            "No tries are left, and {why}.\n{output}", "{guide}{needs}";
            "尝试次数已用完，{why}。\n{output}", "{guide}{needs}"
        },
        Block::Paused => explain! { language;
            "You paused it. Its work is kept.", "`rolegate retry {n}` goes on, as does `rolegate revise {n} TEXT`.";
            "你暂停了它，已完成的工作会保留。", "用 `rolegate retry {n}` 或 `rolegate revise {n} 内容` 继续。"
        },
        Block::OutOfRounds => explain! { language, objections = objections(task, language);
            "The limit `review_rounds` is reached, and these remain:{objections}", "{guide}";
            "已达到 `review_rounds` 上限，仍有以下问题：{objections}", "{guide}"
        },
        Block::Inconclusive => explain! { language, objections = objections(task, language);
            "The review could not clear the change:{objections}", "{guide}";
            "评审无法确认此改动没有问题：{objections}", "{guide}"
        },
        Block::SetupFailed(CheckFailure { command, output }) => explain! { language, output = shown(output);
            "The setup failed at `{command}`.\n{output}", "{mend}";
            "准备环境时 `{command}` 失败。\n{output}", "{mend}"
        },
        Block::HookFails(HookFailure { hook, output }) => explain! { language, output = shown(output);
            "Your `{hook}` hook fails in the sandbox, on the base too. The work is kept.\n{output}",
            "Mend the hook, or have `setup` in .pm/config.toml install what it calls. Then run `rolegate retry {n}`. \
             `rolegate doctor` tries the hooks.";
            "你的 `{hook}` 钩子在沙箱中失败，在基础分支上同样失败。已完成的工作会保留。\n{output}",
            "修复该钩子，或让 .pm/config.toml 中的 `setup` 安装它调用的程序，再运行 `rolegate retry {n}`。\
             `rolegate doctor` 会试运行钩子。"
        },
        Block::BaseFails(CheckFailure { command, output }) => explain! { language, output = shown(output);
            "The check `{command}` fails, and it fails on the base too.\n{output}", "{mend}";
            "检查 `{command}` 未通过，在基础分支上同样未通过。\n{output}", "{mend}"
        },
        Block::Budget { limit } => {
            let tokens = spend.usage.charged();
            let used = match limit {
                Limit::TaskTokens | Limit::DayTokens => tr!(language, "{tokens} tokens", "{tokens} token"),
                Limit::TaskUsd | Limit::DayUsd => spend.known_usd.unwrap_or_default().to_string(),
            };
            explain! { language;
                "The limit `{limit}` is spent, at {used}.",
                "Raise `{limit}` under [limits] and run `rolegate retry {n}`, or `rolegate cancel {n}`.";
                "已用 {used}，达到 `{limit}` 上限。",
                "调高 [limits] 下的 `{limit}` 后运行 `rolegate retry {n}`，或用 `rolegate cancel {n}` 取消。"
            }
        }
        Block::Held { holds } => explain! {
            language, lines = String::from_iter(holds.iter().map(|concern| format!("\n- {}", concern.reason)));
            "Nothing was pushed.{lines}",
            "`rolegate allow {n}` pushes it as it is. `rolegate revise {n} TEXT` has it changed.";
            "未推送任何内容。{lines}", "`rolegate allow {n}` 按现状推送。`rolegate revise {n} 内容` 让开发者修改。"
        },
        Block::Orphaned { cancelled } => explain! { language;
            "It comes after {cancelled}, which was cancelled.",
            "`rolegate retry {n}` goes on without that change. `rolegate cancel {n}` ends it.";
            "它依赖的 {cancelled} 已被取消。", "`rolegate retry {n}` 会去掉那项改动后继续。`rolegate cancel {n}` 结束此任务。"
        },
        Block::Fault { error } => explain! { language;
            "{error}", "`rolegate retry {n}` goes on from here.";
            "{error}", "`rolegate retry {n}` 会从这里继续。"
        },
    }
}

/// What the engine knows of a planned task comes before the PM's words.
fn plan(task: &Task, language: Language) -> String {
    let origin = match &task.spec.origin {
        Some(Origin::Branch(branch)) => Some(tr!(
            language,
            "It starts from your branch {branch}, so what is on that branch may be published with it.",
            "它从你的分支 {branch} 开始，因此该分支上的内容可能随它一起发布。"
        )),
        _ => None,
    };
    let after = (!task.spec.after.is_empty()).then(|| {
        tr!(language, "It comes after {first}.", "它排在 {first} 之后。", first = language.list(&task.spec.after))
    });
    let body = text::clip(task.spec.body.trim(), 4 * OUTPUT_SHOWN).into_owned();
    Vec::from_iter(origin.into_iter().chain(after).chain([body])).join("\n")
}

fn objections(task: &Task, language: Language) -> String {
    let Some(verdict) = task.reviews().last().map(|review| &review.verdict) else { return String::new() };
    let blockers = verdict.blockers.iter().map(|blocker| {
        let doubt = if blocker.unsure { tr!(language, ", unsure", "，存疑") } else { String::new() };
        let proof = super::review::proof(blocker, language).map(|proof| format!("\n{proof}")).unwrap_or_default();
        format!("\n- {} ({}{doubt}): {}{proof}", blocker.location(), blocker.severity, text::one_line(&blocker.message))
    });
    let unread = verdict.coverage.failed.iter().map(|file| {
        let (path, reason) = (&file.path, text::one_line(&file.reason));
        tr!(language, "\n- {path} was not read: {reason}", "\n- 未能读取 {path}：{reason}")
    });
    text::clip(&blockers.chain(unread).collect::<String>(), 4 * OUTPUT_SHOWN).into_owned()
}

/// Why a task was blocked, for its history. There is none where the event's line or the block's own text says it.
pub fn past_block(block: &Block, language: Language) -> Option<String> {
    Some(match block {
        Block::OutOfTries { .. } => tr!(language, "No tries were left.", "尝试次数已用完。"),
        Block::OutOfRounds => tr!(language, "No rounds of review were left.", "评审轮数已用完。"),
        Block::Inconclusive => tr!(language, "The review could not clear the change.", "评审无法确认此改动没有问题。"),
        Block::SetupFailed(_) => tr!(language, "The setup failed.", "准备环境失败。"),
        Block::BaseFails(_) | Block::HookFails(_) => {
            tr!(language, "It failed on the base too.", "在基础分支上同样失败。")
        }
        Block::Budget { .. } => tr!(language, "The task's budget was spent.", "任务的预算已用完。"),
        Block::Orphaned { cancelled } => {
            tr!(language, "It came after {cancelled}, which was cancelled.", "它所依赖的 {cancelled} 已取消。")
        }
        Block::Proposed { .. }
        | Block::Planned
        | Block::Question { .. }
        | Block::Held { .. }
        | Block::Paused
        | Block::Fault { .. } => return None,
    })
}
