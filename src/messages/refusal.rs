//! Why a command or the user's word came to nothing, and what to do next.

use super::{block, forge, task};
use crate::error::{Cause, Error};
use crate::language::{Language, explain, tr};
use crate::workflow::{Choice, Refusal, Setback, Status, Task, TaskId, Unseen};

/// With the task that it concerns, as that stands now, a block is explained in place.
pub fn refusal(refusal: &Refusal, task: Option<&Task>, language: Language) -> Error {
    let named = |status: &_| task::status(*status, language);
    let look_again = |n: &u32| {
        tr!(
            language,
            "Read how it stands now, then say it again. `rolegate show {n}` has all of it.",
            "请先看它现在的情况，再说一次。`rolegate show {n}` 可查看详情。"
        )
    };
    let (cause, next) = match refusal {
        Refusal::Error(error) => match (&*error.cause, language) {
            (Cause::Worded { chinese: Some(both), .. }, Language::Chinese) => {
                let (cause, next) = both.split_once('\n').unwrap_or((both, ""));
                (cause.to_owned(), next.to_owned())
            }
            _ => return error.clone(),
        },
        Refusal::NotTheUser => explain! { language;
            "Only the user gives the word.", "Call `propose_merge` to ask them.";
            "只有用户才能下达合并指令。", "请调用 `propose_merge` 询问用户。"
        },
        Refusal::UnnamedOverride => explain! { language;
            "An override must name its task, so nothing was merged.", "Say `merge 2 anyway`, with the task's number.";
            "强制合并必须指明任务，因此没有合并。", "请带上任务编号，例如 `merge 2 anyway`。"
        },
        Refusal::NoneReady => explain! { language;
            "No task is ready, so nothing was merged.", "Say it again once `rolegate status` shows one.";
            "没有可以合并的任务，因此没有合并。", "等 `rolegate status` 显示有任务待合并时再说一次。"
        },
        Refusal::SeveralReady(all) => {
            explain! { language, ids = language.list(all), n = all.first().map_or(1, |id| id.0);
                "Several tasks are ready ({ids}), so nothing was merged.", "Say `merge {n}`, or `merge all`.";
                "有多个任务可以合并（{ids}），因此没有合并。", "请输入 `合并 {n}` 或 `合并 全部`。"
            }
        }
        Refusal::NotReady { id: id @ TaskId(n), status } => {
            let story = tr!(language, "`rolegate show {n}` tells its story.", "`rolegate show {n}` 可查看详情。");
            let next = task.and_then(|task| block::waiting_for(task, language)).unwrap_or(story);
            explain! { language, status = named(status);
                "{id} is {status}, not ready, so this order does not merge it.", "{next}";
                "{id} 的状态是“{status}”，不能合并。", "{next}"
            }
        }
        Refusal::OutOfOrder { id: id @ TaskId(n), first: first @ TaskId(m) } => explain! { language;
            "{id} comes after {first}, which is not merged.", "Merge {first} first, or both with `rolegate merge {m} {n}`.";
            "{id} 排在 {first} 之后，而后者尚未合并。", "请先合并 {first}，或用 `rolegate merge {m} {n}` 一并合并。"
        },
        Refusal::PredecessorFailed(first) => explain! { language;
            "It comes after {first}, which did not merge.", "Give the word again once that one can.";
            "它排在 {first} 之后，而后者没有合并成功。", "等后者可以合并时再说一次。"
        },
        Refusal::Unseen { id, unseen, choice } => {
            let (change, undone) = (what_changed(*id, unseen, language), undone(*choice, language));
            (tr!(language, "{change}, so {undone}.", "{change}，因此{undone}。"), look_again(&id.0))
        }
        Refusal::UnseenQuestion(id @ TaskId(n)) => explain! { language;
            "You had not been shown the question whether to merge {id}, so nothing was merged.",
            "Read its card, then say `merge {n}`.";
            "是否合并 {id} 的问题还没有显示给你，因此没有合并。", "请先看它的合并卡片，再输入 `合并 {n}`。"
        },
        Refusal::UnseenPlan(id) => explain! { language;
            "You had not been shown the question whether to start {id}, so nothing was started.",
            "Read the plan, then say `yes` again.";
            "是否开始 {id} 的问题还没有显示给你，因此没有开始。", "请先看计划，再输入 `是`。"
        },
        Refusal::OtherHead { id, head } => explain! { language, head = head.short(), next = look_again(&id.0);
            "{id} is at {head}, which is not the commit that you named, so nothing was merged.", "{next}";
            "{id} 的最新提交是 {head}，不是你指定的那个，因此没有合并。", "{next}"
        },
        Refusal::EarlyWord { id, author } => explain! { language;
            "{author} wrote the word on the PR of {id} before this head was ready.", "Write it again once the task is ready.";
            "{author} 在 {id} 的 PR 上写下合并指令时，这个提交还没有就绪。", "等任务待合并时再写一次。"
        },
        Refusal::LaterComment { author } => explain! { language;
            "{author} has written on the PR since the word was given.", "Give the word again if it still holds.";
            "下达合并指令之后，{author} 又在 PR 上留了言。", "如果仍要合并，请再说一次。"
        },
        Refusal::Blocked => explain! { language;
            "The task was blocked on its way to the base.", "`rolegate status` shows what it needs now.";
            "任务在合并途中受阻。", "`rolegate status` 会显示它现在需要什么。"
        },
        Refusal::EditedWord => explain! { language;
            "The comment was edited, and anyone with write access may have done that.", "Write the word in a new comment.";
            "这条留言被编辑过，而任何有写权限的人都能编辑它。", "请在新的留言中写下合并指令。"
        },
        Refusal::DeletedWord => explain! { language;
            "The comment that gave the word was deleted.", "Give the word again if it still holds.";
            "写有合并指令的留言已被删除。", "如果仍要合并，请再说一次。"
        },
        Refusal::AlreadyQueued(id @ TaskId(n)) => explain! { language;
            "{id} has the word already, and is in the forge's merge queue.",
            "`rolegate run` waits for it to land, and `rolegate hold {n}` takes it out.";
            "{id} 已有合并指令，正在托管平台的合并队列中。", "`rolegate run` 可等待它合入，`rolegate hold {n}` 可将它撤出。"
        },
        Refusal::WordWithNews => explain! { language;
            "A push, a failure or a request for changes was found along with the word, which may not have taken it into account.",
            "Write it again once the task is ready.";
            "与合并指令同时发现了推送、失败或修改要求，下达指令时可能还不知道。", "等任务待合并时再写一次。"
        },
        Refusal::WordForOtherTask(id) => explain! { language;
            "The word names another task, and this PR is that of {id}.", "Write `merge` on the PR that is to merge.";
            "合并指令指明的是其他任务，而这是 {id} 的 PR。", "请在要合并的 PR 上写 `合并`。"
        },
        Refusal::TakenBack => explain! { language;
            "The word was taken back.", "Give it again when you want the merge.";
            "合并指令已撤回。", "想合并时再说一次即可。"
        },
        Refusal::TakenBackFromQueue => explain! { language;
            "The word was taken back, so the PR is to leave the forge's merge queue.", "Give it again when you want the merge.";
            "合并指令已撤回，PR 将退出托管平台的合并队列。", "想合并时再说一次即可。"
        },
        Refusal::TooLate => explain! { language;
            "The forge merged the PR before it could be taken out of the merge queue.", "`rolegate revert` undoes a merge.";
            "还没来得及退出合并队列，托管平台就已合并了 PR。", "`rolegate revert` 可撤销合并。"
        },
        Refusal::Setback { setback: setback @ Setback::SavedAside(_), .. } => explain! {
            language, cause = describe(setback, language);
            "{cause}", "To have them merged, commit them on the task's branch. To merge without them, give the word again.";
            "{cause}", "要合并这些改动，请把它们提交到任务的分支上。不需要的话，再下达一次合并指令即可。"
        },
        Refusal::Setback { setback, is_blocked: true } => explain! { language, cause = describe(setback, language);
            "{cause}", "`rolegate status` shows what it needs now.";
            "{cause}", "`rolegate status` 会显示它现在需要什么。"
        },
        Refusal::Setback { setback: setback @ (Setback::CiFailed | Setback::CiFailedInQueue), .. } => explain! {
            language, cause = describe(setback, language);
            "{cause}", "Its developer gets the output. Give the word again once the task is ready.";
            "{cause}", "开发者会收到失败的输出。等任务待合并时再说一次。"
        },
        Refusal::Setback { setback, is_blocked: false } => explain! { language, cause = describe(setback, language);
            "{cause}", "The new head needs a new review and a new word.";
            "{cause}", "新的提交需要重新评审，并再次下达合并指令。"
        },
        Refusal::BaseKeepsMoving => explain! { language;
            "The base keeps moving faster than the checks run.", "Give the word again at a quieter time.";
            "基础分支变动太快，检查跟不上。", "请等它稳定一些再说一次。"
        },
        Refusal::WaitedTooLong(on) => explain! { language, on = task::wait(*on, language);
            "The merge waited for {on} as long as the limit `ci_wait` allows.",
            "Look at the PR on the forge, then give the word again.";
            "合并等待{on} 的时间已达到 `ci_wait` 上限。", "请到托管平台上查看 PR，然后再说一次。"
        },
        Refusal::CiTimedOut(checks) => explain! { language, checks = forge::checks(checks, language);
            "The merge waited for {checks} as long as the limit `ci_wait` allows.",
            "Give the word again to wait longer. To do without, add `--override`, or say `anyway` after the task's number.";
            "合并等待 {checks} 的时间已达到 `ci_wait` 上限。",
            "再说一次可继续等待。如不再等待，请加上 `--override`，或在任务编号后加 `anyway`。"
        },
        Refusal::RequiredCiTimedOut(checks) => explain! { language, checks = forge::checks(checks, language);
            "The merge waited for {checks} as long as the limit `ci_wait` allows.",
            "The branch itself requires that. See on the forge that it runs, then give the word again.";
            "合并等待 {checks} 的时间已达到 `ci_wait` 上限。", "分支本身要求它通过。请到托管平台上确认它在运行，再说一次。"
        },
        Refusal::ChecksRequired(checks) => explain! { language, checks = forge::checks(checks, language);
            "The branch itself requires {checks}, which no override waives.", "Give the plain word, which waits for that.";
            "分支本身要求 {checks} 通过，强制合并无法豁免。", "请下达普通的合并指令，它会等待检查完成。"
        },
        Refusal::OptionalChecksFailed(checks) => {
            explain! { language, failed = forge::failed_optional(checks, language);
                "{failed}. You had not been shown that, so nothing was merged.", "Give the word again to merge all the same.";
                "{failed}。这一点还没有显示给你，因此没有合并。", "如果仍要合并，请再说一次。"
            }
        }
        Refusal::ForgeWants(wants) => explain! { language, wants = forge::wants(wants, language);
            "The forge still wants {wants}.", "See to that on the PR, then give the word again.";
            "托管平台还需要{wants}。", "请先在 PR 上处理，再说一次。"
        },
        Refusal::ApprovalDismissed => explain! { language;
            "The merge needed the new base in the PR, and rolegate's push of it has dismissed the approval.",
            "Have the PR approved again, then give the word again.";
            "合并需要把新的基础并入 PR，而 rolegate 的这次推送使原有的批准失效。", "请让 PR 重新获得批准，再说一次。"
        },
        Refusal::UnapprovedAfterRetarget => explain! { language;
            "The forge wants an approval. The PR now goes into the base and not into the task before it, which can dismiss an earlier one.",
            "Have the PR approved, then give the word again.";
            "托管平台还需要批准。PR 的目标已从前一个任务改为基础分支，这可能使之前的批准失效。", "请让 PR 获得批准，再说一次。"
        },
        Refusal::StrategyForbidden { strategy, allowed } => explain! {
            language, allowed = language.list(allowed.iter().map(|one| format!("`--{one}`")));
            "The forge forbids `--{strategy}` here, and allows {allowed}.", "Give the word again, with one of those or with none.";
            "托管平台不允许 `--{strategy}`，允许的是 {allowed}。", "请改用其中之一，或不指定方式，再说一次。"
        },
        Refusal::Ejected(said) => explain! { language, why = forge::ejection(said, language);
            "The forge took the PR out of its merge queue: {why}.", "Look at the PR there, then give the word again.";
            "托管平台已将 PR 移出合并队列：{why}。", "请到托管平台上查看 PR，然后再说一次。"
        },
        Refusal::MissingFromQueue => explain! { language;
            "The PR is no longer in the forge's merge queue, and the forge gives no reason.",
            "Look at the PR there, then give the word again.";
            "PR 已不在托管平台的合并队列中，托管平台未给出原因。", "请到托管平台上查看 PR，然后再说一次。"
        },
        Refusal::NeverThroughQueue => explain! { language;
            "The PR keeps dropping out of the forge's merge queue.", "Look at the PR there, then give the word again.";
            "PR 反复被移出托管平台的合并队列。", "请到托管平台上查看 PR，然后再说一次。"
        },
        Refusal::Ended { id, status } => explain! { language, status = named(status);
            "{id} is already {status}.", "`rolegate task add` starts a new task.";
            "{id} {status}。", "`rolegate task add` 可新建任务。"
        },
        Refusal::OnlyProposed(id @ TaskId(n)) => explain! { language;
            "{id} is only proposed.", "Run `rolegate task accept {n}` or `rolegate task drop {n}`.";
            "{id} 还只是提议。", "用 `rolegate task accept {n}` 接受，或用 `rolegate task drop {n}` 放弃。"
        },
        Refusal::NoProposal { id: id @ TaskId(n), status } => explain! { language, status = named(status);
            "{id} is {status}, and not a proposal.", "`rolegate cancel {n}` ends it.";
            "{id} 的状态是“{status}”，不是提议。", "`rolegate cancel {n}` 可结束它。"
        },
        Refusal::NothingToPause { id: id @ TaskId(n), status: Status::Merging } => explain! { language;
            "{id} is being merged, which can't be paused.", "`rolegate hold {n}` takes your word back.";
            "{id} 正在合并，无法暂停。", "用 `rolegate hold {n}` 撤回合并指令。"
        },
        Refusal::NothingToPause { id, status } => explain! { language, status = named(status);
            "{id} is {status}, so nothing is at work on it.", "`rolegate status` shows what it waits for.";
            "{id} 的状态是“{status}”，没有正在进行的工作。", "`rolegate status` 会显示它在等什么。"
        },
        Refusal::NothingToRetry { id: id @ TaskId(n), status } => explain! { language, status = named(status);
            "{id} is {status}, so there is nothing to retry.",
            "`rolegate run` goes on with the work. `rolegate revise {n} TEXT` changes it.";
            "{id} 的状态是“{status}”，无需重试。", "`rolegate run` 会继续工作。`rolegate revise {n} 内容` 可修改它。"
        },
        Refusal::NotMerging { id, status } => explain! { language, status = named(status);
            "{id} is {status}, and is not being merged.", "There is nothing to take back.";
            "{id} 的状态是“{status}”，并未在合并。", "没有可撤回的指令。"
        },
        Refusal::NoQuestion(id @ TaskId(n)) => explain! { language;
            "{id} has asked no question.", "`rolegate revise {n} TEXT` tells its developer what to change.";
            "{id} 没有提出问题。", "用 `rolegate revise {n} 内容` 告诉开发者要改什么。"
        },
        Refusal::NothingToAllow(id @ TaskId(n)) => explain! { language;
            "{id} asks for no host, CI change or suspected secret.", "To open a host, name it: `rolegate allow {n} HOST`.";
            "{id} 没有请求放行任何主机、CI 改动或疑似密钥。", "要放行主机，请指明：`rolegate allow {n} 主机`。"
        },
        Refusal::HostNotOpen(host) => explain! { language;
            "Neither `allow` nor `setup` has opened {host}.", "`rolegate hosts` lists each host, and where to remove it.";
            "`allow` 和 `setup` 都没有放行过 {host}。", "`rolegate hosts` 会列出每个主机，以及在哪里移除。"
        },
        Refusal::AfterCancelled(id) => explain! { language;
            "{id} was cancelled, so nothing can come after it.", "Leave it out.";
            "{id} 已取消，不能再排在它之后。", "请去掉它。"
        },
        Refusal::ScheduleExists(label) => explain! { language;
            "The schedule `{label}` already exists.", "Remove it first, or choose another label.";
            "定时任务 `{label}` 已存在。", "请先删除它，或换一个名称。"
        },
        Refusal::TooManySchedules(limit) => explain! { language;
            "There are {limit} schedules, which is the limit.", "Remove one first.";
            "定时任务已有 {limit} 个，达到上限。", "请先删除一个。"
        },
    };
    Error::refused(cause, next)
}

fn describe(setback: &Setback, language: Language) -> String {
    match setback {
        Setback::PushedByHand => {
            tr!(
                language,
                "Someone else has moved the task's branch. Their commits are kept.",
                "有人改动了任务的分支，其提交已保留。"
            )
        }
        Setback::EditedByHand => tr!(
            language,
            "Its worktree was edited by hand, and your word does not cover that edit.",
            "它的工作树有手动修改，你的合并指令不包含这些修改。"
        ),
        Setback::SavedAside(kept) => tr!(
            language,
            "Its worktree has changes that can't be taken in. They are kept as {kept}.",
            "它的工作树中有无法接收的改动，已保存在 {kept}。",
            kept = language.list(kept)
        ),
        Setback::Conflicts(paths) => {
            let paths = language.list(paths);
            tr!(language, "The change conflicts with the base in {paths}.", "改动在 {paths} 中与基础分支冲突。")
        }
        Setback::OtherChange => {
            tr!(
                language,
                "On top of the new base, the change is not the one that was reviewed.",
                "在新的基础上，改动已不同于评审过的。"
            )
        }
        Setback::Rejected(feedback) => {
            let why = task::feedback(feedback, language);
            tr!(language, "On the base as it now stands, {why}.", "在当前的基础分支上，{why}。")
        }
        Setback::CheckFailed(command) => {
            tr!(language, "The check `{command}` fails on the merged result.", "检查 `{command}` 在合并结果上未通过。")
        }
        Setback::CiFailed => tr!(language, "The forge's CI has failed.", "托管平台的 CI 未通过。"),
        Setback::CiFailedInQueue => tr!(
            language,
            "The forge's CI has failed in the merge queue, which put the PR out.",
            "托管平台的 CI 在合并队列中未通过，PR 已被移出队列。"
        ),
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
