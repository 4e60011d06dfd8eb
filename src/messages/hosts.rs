//! Why tasks may reach a host.

use std::path::Path;

use super::local_time;
use crate::error::Error;
use crate::language::{Language, explain, tr};
use crate::workflow::Opening;

pub enum Reason {
    /// With the table that names the host.
    Settings(String),
    Opened(Opening),
}

pub fn reason(reason: &Reason, language: Language) -> String {
    match reason {
        Reason::Settings(table) => tr!(language, "in `hosts` under [{table}]", "来自 [{table}] 下的 `hosts`"),
        Reason::Opened(Opening { task: Some(task), at }) => {
            tr!(language, "you allowed it for {task}, {at}", "你于 {at} 为 {task} 放行", at = local_time(*at))
        }
        Reason::Opened(Opening { task: None, at }) => {
            tr!(language, "`setup` reached it, {at}", "`setup` 于 {at} 访问过", at = local_time(*at))
        }
    }
}

/// Says that tasks may reach no host, if that is so.
pub fn all_closed(is_list_empty: bool, is_offline: bool, language: Language) -> Option<String> {
    match (is_list_empty, is_offline) {
        (_, true) => Some(tr!(language, "`offline = true` closes every host.", "`offline = true` 已关闭所有主机。")),
        (true, false) => Some(tr!(
            language,
            "Tasks may reach no host. `rolegate allow TASK HOST` opens one.",
            "任务目前不能访问任何主机。用 `rolegate allow 任务 主机` 放行。"
        )),
        (false, false) => None,
    }
}

/// The refusal to revoke a host that `other` covers too.
pub fn stays_open(host: &str, (other, reason): &(String, Reason), settings: &Path, language: Language) -> Error {
    let next = match reason {
        Reason::Settings(table) => tr!(
            language,
            "Remove it from `hosts` under [{table}] in {file}.",
            "请在 {file} 中把它从 [{table}] 下的 `hosts` 里删除。",
            file = settings.display()
        ),
        Reason::Opened(_) => {
            tr!(
                language,
                "Run `rolegate hosts revoke '{other}'` first.",
                "请先运行 `rolegate hosts revoke '{other}'`。"
            )
        }
    };
    let (cause, next) = explain! { language;
        "{host} would stay open through `{other}`.", "{next}";
        "{host} 仍会通过 `{other}` 保持开放。", "{next}"
    };
    Error::refused(cause, next)
}
