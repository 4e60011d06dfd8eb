//! What a task's job is doing at this moment.

use crate::language::{Language, tr};
use crate::workflow::{Activity, TaskId};

/// A command may have several lines.
pub fn activity(activity: &Activity, language: Language) -> String {
    match activity {
        Activity::Preparing => tr!(language, "preparing the sandbox", "正在准备沙箱"),
        Activity::StartingServices => tr!(language, "starting the services", "正在启动服务"),
        Activity::SettingUp { command } => tr!(language, "setting up: {command}", "正在安装：{command}"),
        Activity::WaitingForModel => tr!(language, "waiting for the model", "正在等待模型"),
        Activity::Running { command } => tr!(language, "running: {command}", "正在运行：{command}"),
        Activity::Calling { tool, subject } => format!("{tool} {subject}").trim_end().into(),
        Activity::Waiting { error } => tr!(language, "waiting: {cause}", "正在等待：{cause}", cause = error.cause),
        Activity::Committing => tr!(language, "committing", "正在提交"),
        Activity::Checking { command } => tr!(language, "checking: {command}", "正在检查：{command}"),
    }
}

pub fn on_worker(worker: &str, language: Language) -> String {
    tr!(language, "on {worker}", "在 {worker} 上")
}

/// For a task whose worktree is not on this machine.
pub fn worktree_elsewhere(task: TaskId, language: Language) -> String {
    let n = task.0;
    tr!(
        language,
        "`rolegate shell {n}` makes it here, from the task's checkpoint.",
        "`rolegate shell {n}` 会根据任务的检查点在此创建它。"
    )
}

pub fn nothing_running(task: Option<TaskId>, language: Language) -> String {
    match task {
        Some(task) => tr!(
            language,
            "Nothing is running for {task}. Its work shows here once it goes on, as with `rolegate run`.",
            "{task} 目前没有在运行的工作。工作继续后（例如 `rolegate run`）会显示在这里。"
        ),
        None => tr!(
            language,
            "Nothing is running. Work shows here once it starts, as with `rolegate run`.",
            "目前没有在运行的工作。工作开始后（例如 `rolegate run`）会显示在这里。"
        ),
    }
}

pub fn refused_in_trial(task: Option<TaskId>, host: &str, language: Language) -> String {
    let way = task.map(|TaskId(n)| {
        tr!(
            language,
            " `rolegate allow {n} {host}` opens it for the next start.",
            "`rolegate allow {n} {host}` 可在下次启动时放行。"
        )
    });
    tr!(language, "The sandbox refused {host}.", "沙箱拒绝了对 {host} 的访问。") + &way.unwrap_or_default()
}
