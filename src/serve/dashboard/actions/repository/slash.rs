//! The terminal's slash commands, typed into the dashboard's chat. None of them reaches the PM.

use crate::config::say;
use crate::error::{Error, Result};
use crate::serve::dashboard::pages::section_name;
use crate::workflow::Command;

/// The error says where the dashboard has what was asked for.
pub(super) fn command(name: &str, rest: &str) -> Result<Command> {
    match (name, rest.split_once(char::is_whitespace)) {
        ("clear", _) if rest.is_empty() => Ok(Command::StartConversation),
        ("memory", Some(("add", text))) => Ok(Command::Remember { text: text.into() }),
        _ => Err(Error::refused(say!("`/{name}` was not sent to the PM.", "`/{name}` 没有发给 PM。"), pointer(name))),
    }
}

fn pointer(name: &str) -> String {
    let page = |section| say!("The {page} page has that.", "请查看“{page}”页面。", page = section_name(section));
    match name {
        "status" | "watch" => page("Board"),
        "cost" => page("Insights"),
        "schedule" => page("Schedules"),
        "memory" => page("Memory"),
        "hosts" => page("Hosts"),
        "merge" => say!("Say it without the slash, such as `merge 2`.", "请去掉斜杠，例如 `合并 2`。"),
        "diff" | "show" | "log" | "try" | "revise" | "answer" | "pause" | "retry" | "hold" | "cancel" | "revert"
        | "allow" => say!("Each task's own page has that.", "请在该任务的页面上操作。"),
        "task" | "shell" | "run" | "policy" => {
            say!("Run `rolegate {name}` in a terminal.", "请在终端运行 `rolegate {name}`。")
        }
        _ => say!(
            "This chat takes `/clear` and `/memory add TEXT`, and the pages above have the rest. \
             To send such a line to the PM, start it with a space.",
            "这里可以使用 `/clear` 和 `/memory add 内容`，其余功能见上方各页面。要把它发给 PM，请在开头加一个空格。"
        ),
    }
}
