//! What the dashboard says where the terminal names a command. A button that speaks for itself needs no words.

use super::block::{check_needs, refused_hosts};
use super::task::hand_edit;
use super::{unsubmitted, waiver};
use crate::language::{Language, tr};
use crate::workflow::{Block, Feedback, Task};

/// What a blocked task needs besides a press, and what a press would give up.
pub fn ways_out(task: &Task, language: Language) -> Vec<String> {
    let n = task.id.0;
    let mut ways = match task.block() {
        Some(Block::OutOfTries { last: Feedback::CheckFailed(_) }) => vec![check_needs(language)],
        Some(Block::SetupFailed(_) | Block::BaseFails(_)) => vec![
            tr!(
                language,
                "Mend the base or .pm/config.toml, then press Retry. `rolegate shell {n}` opens its sandbox.",
                "修复基础分支或 .pm/config.toml，再点击“重试”。`rolegate shell {n}` 可进入它的沙箱。"
            ),
            check_needs(language),
        ],
        Some(Block::HookFails(_)) => vec![tr!(
            language,
            "Mend the hook, or have `setup` in .pm/config.toml install what it calls. Then press Retry. \
             `rolegate doctor` tries the hooks.",
            "修复该钩子，或让 .pm/config.toml 中的 `setup` 安装它调用的程序，再点击“重试”。`rolegate doctor` 会试运行钩子。"
        )],
        Some(Block::Budget { limit }) => vec![tr!(
            language,
            "Raise `{limit}` under [limits], then press Retry.",
            "调高 [limits] 下的 `{limit}`，再点击“重试”。"
        )],
        Some(Block::Held { .. }) => vec![tr!(language, "Allow pushes it as it is.", "“放行”会按现状推送。")],
        Some(Block::Orphaned { .. }) => {
            vec![tr!(language, "Retry goes on without that change.", "“重试”会去掉那项改动后继续。")]
        }
        _ => Vec::new(),
    };
    if task.can_be_overridden() {
        let waiver = waiver(task, language);
        ways.push(tr!(language, "Merging it anyway waives {waiver}.", "强制合并会豁免{waiver}。"));
    }
    ways
}

pub fn host_request(task: &Task, language: Language) -> Option<String> {
    let refused = refused_hosts(task, language)?;
    Some(tr!(
        language,
        "{refused} If the task needs that, Allow opens it for this repository.",
        "{refused}如果任务需要，可点击“放行”为此仓库放行。"
    ))
}

/// Says that a task's files have more than its head, and what becomes of the `edited` ones.
pub fn unsubmitted_work(task: &Task, edited: &[String], language: Language) -> String {
    if edited.is_empty() || !task.takes_edits() {
        return unsubmitted(task, edited, language);
    }
    tr!(
        language,
        "{edit} It can't be merged until that is taken in, for checks, a review and a new word.",
        "{edit}接收这些修改之前无法合并，接收后需要重新检查、评审并再次下达合并指令。",
        edit = hand_edit(task, edited, language)
    )
}
