//! Why a decision of the user's comes to nothing, in each language.

use super::{Commit, Task, TaskId, Unseen};
use crate::error::Error;
use crate::language::{Language, tr};

pub(super) enum Refusal<'a> {
    UnnamedOverride,
    NoneReady,
    Several { first: TaskId, all: &'a [&'a Task] },
    NotReady(&'a Task),
    OutOfOrder { id: TaskId, first: TaskId },
    PredecessorFailed(TaskId),
    Unseen { id: TaskId, unseen: Unseen, choice: Choice },
    UnseenQuestion(TaskId),
    OtherHead(&'a Task),
    TakenBack,
}

#[derive(Clone, Copy)]
pub(super) enum Choice {
    Merge,
    Answer,
    Allow,
}

impl From<Refusal<'_>> for Error {
    fn from(refusal: Refusal<'_>) -> Self {
        Self::refused(refusal.cause(Language::English), refusal.next(Language::English))
    }
}

impl Refusal<'_> {
    fn cause(&self, language: Language) -> String {
        match self {
            Self::UnnamedOverride => tr!(
                language,
                "An override must name its task, so nothing was merged.",
                "强制合并必须指明任务，因此没有合并。"
            ),
            Self::NoneReady => {
                tr!(language, "No task is ready, so nothing was merged.", "没有可以合并的任务，因此没有合并。")
            }
            Self::Several { all, .. } => tr!(
                language,
                "Several tasks are ready ({ids}), so nothing was merged.",
                "有多个任务可以合并（{ids}），因此没有合并。",
                ids = language.list(all.iter().map(|task| task.id))
            ),
            Self::NotReady(task) => tr!(
                language,
                "{id} is {status}, not ready, so this order does not merge it.",
                "{id} 的状态是“{status}”，不能合并。",
                id = task.id,
                status = task.status().name(language)
            ),
            Self::OutOfOrder { id, first } => {
                tr!(
                    language,
                    "{id} comes after {first}, which is not merged.",
                    "{id} 排在 {first} 之后，而后者尚未合并。"
                )
            }
            Self::PredecessorFailed(first) => {
                tr!(
                    language,
                    "It comes after {first}, which did not merge.",
                    "它排在 {first} 之后，而后者没有合并成功。"
                )
            }
            Self::Unseen { id, unseen, choice } => {
                let (change, undone) = (what_changed(*id, unseen, language), undone(*choice, language));
                tr!(language, "{change}, so {undone}.", "{change}，因此{undone}。")
            }
            Self::UnseenQuestion(id) => tr!(
                language,
                "You had not been shown the question whether to merge {id}, so nothing was merged.",
                "是否合并 {id} 的问题还没有显示给你，因此没有合并。"
            ),
            Self::OtherHead(task) => tr!(
                language,
                "{id} is at {head}, which is not the commit that you named, so nothing was merged.",
                "{id} 的最新提交是 {head}，不是你指定的那个，因此没有合并。",
                id = task.id,
                head = task.head_commit().map_or("", Commit::short)
            ),
            Self::TakenBack => tr!(language, "The word was taken back.", "合并指令已撤回。"),
        }
    }

    fn next(&self, language: Language) -> String {
        match self {
            Self::UnnamedOverride => {
                tr!(
                    language,
                    "Say `merge 2 anyway`, with the task's number.",
                    "请带上任务编号，例如 `merge 2 anyway`。"
                )
            }
            Self::NoneReady => tr!(
                language,
                "Say it again once `rolegate status` shows one.",
                "等 `rolegate status` 显示有任务待合并时再说一次。"
            ),
            Self::Several { first: TaskId(n), .. } => {
                tr!(language, "Say `merge {n}`, or `merge all`.", "请输入 `合并 {n}` 或 `合并 全部`。")
            }
            Self::NotReady(task) => match task.blockage(language) {
                Some((cause, ways_out)) => format!("{cause}\n{ways_out}"),
                None => tr!(
                    language,
                    "`rolegate show {n}` tells its story.",
                    "`rolegate show {n}` 可查看详情。",
                    n = task.id.0
                ),
            },
            Self::OutOfOrder { id: TaskId(n), first } => tr!(
                language,
                "Merge {first} first, or both with `rolegate merge {m} {n}`.",
                "请先合并 {first}，或用 `rolegate merge {m} {n}` 一并合并。",
                m = first.0
            ),
            Self::PredecessorFailed(_) => {
                tr!(language, "Give the word again once that one can.", "等后者可以合并时再说一次。")
            }
            Self::Unseen { id: TaskId(n), .. } | Self::OtherHead(Task { id: TaskId(n), .. }) => tr!(
                language,
                "Read how it stands now, then say it again. `rolegate show {n}` has all of it.",
                "请先看它现在的情况，再说一次。`rolegate show {n}` 可查看详情。"
            ),
            Self::UnseenQuestion(TaskId(n)) => {
                tr!(language, "Read its card, then say `merge {n}`.", "请先看它的合并卡片，再输入 `合并 {n}`。")
            }
            Self::TakenBack => tr!(
                language,
                "Give it again when you want the merge. A forge's own merge queue has to be left on the forge.",
                "想合并时再说一次即可。托管平台自己的合并队列需要到平台上退出。"
            ),
        }
    }
}

fn what_changed(id: TaskId, unseen: &Unseen, language: Language) -> String {
    match unseen {
        Unseen::NeverShown => {
            tr!(language, "You had not been shown what {id} waits for", "{id} 等你处理的事还没有显示给你")
        }
        Unseen::NewHead(head) => tr!(
            language,
            "{id} has moved on to {head} from the commit that you were shown",
            "{id} 已更新到 {head}，不再是你看到的那个提交",
            head = head.short()
        ),
        Unseen::NewQuestion => {
            tr!(language, "{id} asks a question that you had not been shown", "{id} 提出了你还没看到的问题")
        }
        Unseen::Changed => tr!(language, "{id} has changed since you were shown it", "{id} 在你看过之后有了变化"),
    }
}

fn undone(choice: Choice, language: Language) -> String {
    match choice {
        Choice::Merge => tr!(language, "nothing was merged", "没有合并"),
        Choice::Answer => tr!(language, "your answer was not sent", "你的回答没有发出"),
        Choice::Allow => tr!(language, "nothing was allowed", "没有放行"),
    }
}
