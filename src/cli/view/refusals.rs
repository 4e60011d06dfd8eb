//! The refusals of the word in Chinese. The log stores an error as English text, so each is known by its wording.

use regex::{Captures, Regex};

use super::language;
use crate::error::Error;
use crate::language::Language;
use crate::workflow::Status;

/// A pattern for the start of the English, and the Chinese, in which `$name` stands for a group.
const REFUSALS: [(&str, &str); 7] = [
    ("An override must name its task", "强制合并必须指明任务，因此没有合并。\n请带上任务编号，例如 `merge 2 anyway`。"),
    ("No task is ready", "没有可以合并的任务，因此没有合并。\n等 `rolegate status` 显示有任务待合并时再说一次。"),
    (
        r"Several tasks are ready \((?<ids>.*)\).*\nSay `merge (?<n>\d+)`",
        "有多个任务可以合并（${ids}），因此没有合并。\n请输入 `合并 ${n}` 或 `合并 全部`。",
    ),
    (
        r"(?<id>PM-task-0*(?<n>\d+)) is (?<status>\w+), not ready",
        "${id} 的状态是“${status}”，不能合并。\n`rolegate show ${n}` 会说明原因，以及你可以怎么做。",
    ),
    (
        r"(?<id>\S+) comes after (?<first>\S+), which is not merged.\n.*(?<both>`.*`)",
        "${id} 排在 ${first} 之后，而后者尚未合并。\n请先合并 ${first}，或用 ${both} 一并合并。",
    ),
    (
        r"(?<id>PM-task-0*(?<n>\d+)) has moved on from the commit",
        "${id} 已不是你看到的那个提交，因此没有合并。\n请用 `rolegate show ${n}` 重新查看。",
    ),
    (
        r"It comes after (?<first>\S+), which did not merge",
        "它排在 ${first} 之后，而后者没有合并成功。\n等后者可以合并时再说一次。",
    ),
];

/// The cause and the next step. Any other error stays in English.
pub fn worded(error: &Error) -> String {
    let english = error.to_string();
    let translate = |(pattern, chinese): &(&str, &str)| {
        let parts = Regex::new(&format!("^{pattern}")).ok()?.captures(&english)?;
        let mut said = String::new();
        parts.expand(&chinese.replace("${status}", &status(&parts).unwrap_or_default()), &mut said);
        Some(said)
    };
    match language() {
        Language::English => english,
        Language::Chinese => REFUSALS.iter().find_map(translate).unwrap_or(english),
    }
}

fn status(parts: &Captures<'_>) -> Option<String> {
    let status: Status = serde_json::from_value(parts.name("status")?.as_str().into()).ok()?;
    Some(status.name(Language::Chinese))
}
