//! Work as it happens, for `watch`, `try` and `shell`. What a model or a program wrote stands behind the mark.

use super::{Line, Page, Tone, events, language, message, say};
use crate::messages;
use crate::roles::{Progress, TrialNews};
use crate::sandbox::ForwardedPort;
use crate::store::Store;
use crate::supervisor::Watched;
use crate::workflow::{Activity, Task, TaskId};

/// With no one `watched`, each line of output names its task.
pub fn watched(news: &Watched, watched: Option<TaskId>, store: &Store) -> Page {
    match news {
        Watched::Progress(task, progress) => {
            let output = match progress {
                Progress::Began(activity) => return began(Line::new(Tone::Plain, format!("{task}  ")), activity),
                Progress::Said(words) => Page::quote(words),
                Progress::Printed(lines) => Page::text(Tone::Faint, lines).marked(),
                Progress::Failed(lines) => Page::text(Tone::Bad, lines).marked(),
            };
            let label = if watched.is_some() { "  ".into() } else { format!("{:>3} ", task.0) };
            output.with_margin(Tone::Faint, &label, &label)
        }
        Watched::Logged(record) => events::progress(record, store).into(),
        Watched::Skipped => Page::text(Tone::Warning, &say!("Some output was left out.", "部分输出已省略。")),
        Watched::Idle => message(Tone::Plain, &messages::nothing_running(watched, language())),
    }
}

/// Why there is nothing more to watch.
pub fn watch_ended(task: &Task) -> Page {
    let (id, n, status) = (task.id, task.id.0, messages::status(task.status(), language()));
    let said = say!(
        "{id} is {status}, so nothing is running for it. `rolegate show {n}` has its story.",
        "{id} {status}，没有在运行的工作。`rolegate show {n}` 可查看全过程。"
    );
    message(Tone::Plain, &said)
}

/// What a trial runs.
pub fn tried(task: Option<TaskId>) -> String {
    task.map_or_else(|| say!("the base", "基础分支"), |task| task.to_string())
}

pub fn trial(news: &TrialNews, id: Option<TaskId>) -> Page {
    let task = tried(id);
    match news {
        TrialNews::Head(head) => Page::text(
            Tone::Strong,
            &say!("Trying {task} at {head}.", "正在试用 {task}（{head}）。", head = head.short()),
        ),
        TrialNews::Unsubmitted(paths) => {
            let said = say!(
                "Trying {task} with changes that are not yet checked or reviewed: {files}",
                "正在试用 {task}，包含尚未检查和评审的改动：{files}",
                files = messages::files(paths, language())
            );
            Line::new(Tone::Warning, said).hanging().into()
        }
        TrialNews::Began(activity) => began(Line::default(), activity),
        TrialNews::Printed(lines) => Page::text(Tone::Plain, lines).marked().indented(),
        TrialNews::Forwarded(port) => address(*port).into(),
        TrialNews::Refused { host } => message(Tone::Warning, &messages::refused_in_trial(id, host, language())),
    }
}

fn address(port @ ForwardedPort { inside, outside, .. }: ForwardedPort) -> Line {
    let Some(address) = port.page() else {
        let said =
            say!("A service's port {inside} is at localhost:{outside}", "服务的端口 {inside} 位于 localhost:{outside}");
        return Line::new(Tone::Faint, said);
    };
    let which = match inside == outside {
        true => say!("port {inside}", "端口 {inside}"),
        false => say!("port {inside}, which is taken or reserved here", "端口 {inside}，该端口在本机已被占用或保留"),
    };
    Line::new(Tone::Good, say!("Open ", "打开 ")).and(Tone::Strong, address).and(Tone::Faint, format!("  {which}"))
}

fn began(start: Line, activity: &Activity) -> Page {
    let words = messages::activity(activity, language());
    let (first, rest) = words.split_once('\n').unwrap_or((&words, ""));
    Page::from(start.and_title(Tone::Strong, first)).and(Page::text(Tone::Strong, rest).marked().indented())
}
