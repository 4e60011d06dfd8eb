//! Each event, in one line.

use super::task::{self, local_time};
use super::{Tone, forge, refusal};
use crate::error::Error;
use crate::language::{Language, tr};
use crate::text;
use crate::workflow::{Block, Carried, Effect, End, Event, Origin, PullEvent, Refusal, Seed, Spend};

pub struct EventText {
    pub tone: Tone,
    /// The engine's own words.
    pub line: String,
    /// Someone else's words, which end the line.
    pub title: Option<String>,
    pub detail: Detail,
}

/// What stands below the line.
pub enum Detail {
    None,
    Quote(String),
    Error(Error),
    /// Each key of the settings, with its commands.
    Commands([(&'static str, String); 2]),
}

impl EventText {
    fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    fn with(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    fn quoting(self, quote: impl ToString) -> Self {
        self.with(Detail::Quote(quote.to_string()))
    }
}

/// How a task ended, in the words of the event that ended it.
pub fn end(end: End, language: Language) -> String {
    match end {
        End::Merged { commit, by_hand } => event(&Event::Merged { commit, by_hand }, language).line,
        End::Cancelled { on_forge } => event(&Event::Cancelled { on_forge }, language).line,
    }
}

pub fn event(event: &Event, lang: Language) -> EventText {
    /// A line in English and in Chinese, after its tone unless that is plain.
    macro_rules! text {
        ($tone:ident, $($message:tt)+) => {
            EventText { tone: Tone::$tone, line: tr!(lang, $($message)+), title: None, detail: Detail::None }
        };
        ($($message:tt)+) => { text!(Plain, $($message)+) };
    }
    match event {
        Event::Said { text, attachments, .. } if !attachments.is_empty() => {
            text!(Routine, "said, attaching ", "说，并附上 ").titled(task::attachments(attachments, lang)).quoting(text)
        }
        Event::Said { text, .. } => text!(Routine, "said", "说").quoting(text),
        Event::Remarked { text } => text!("said", "说").quoting(text),
        Event::ReplyInterrupted => text!("The PM was interrupted.", "已打断 PM。"),
        Event::ConversationStarted => text!(
            "The PM starts a new conversation. The tasks and the memory stay.",
            "PM 将开始新的对话，任务和长期指示不受影响。"
        ),
        Event::StartProposed { tasks } => {
            text!(Routine, "asked whether to start {tasks}", "询问是否开始 {tasks}", tasks = list(tasks, lang))
        }
        Event::Replied { text } => text!("replied", "回复").quoting(text),
        Event::ReplyFailed { error } => {
            text!(Bad, "The PM could not reply", "PM 未能回复").with(Detail::Error(error.clone()))
        }
        Event::MergeProposed { head } => {
            text!(Routine, "asked whether to merge {head}", "询问是否合并 {head}", head = head.short())
        }
        Event::Denied { attempt } => {
            text!(Warning, "the gate refused ", "权限检查拒绝了 ").titled(format!("`{}`", text::excerpt(attempt, 100)))
        }
        Event::MergeRefused { error: Refusal::TakenBack } => {
            text!("held", "已撤回").with(Detail::Error(refusal(&Refusal::TakenBack, None, lang)))
        }
        Event::MergeRefused { error: error @ Refusal::TakenBackFromQueue } => {
            text!("holding", "正在撤回").with(Detail::Error(refusal(error, None, lang)))
        }
        Event::Refused { error: error @ Refusal::TooLate } => {
            text!(Bad, "too late", "为时已晚").with(Detail::Error(refusal(error, None, lang)))
        }
        Event::Refused { error } | Event::MergeRefused { error } | Event::WordRefused { error, .. } => {
            text!(Bad, "refused", "已拒绝").with(Detail::Error(refusal(error, None, lang)))
        }
        Event::Warned { error } => text!(Warning, "warning", "警告").with(Detail::Error(error.clone())),
        Event::Spent { model, usage, cost, .. } => {
            let (read, written, cost) =
                (usage.input_tokens, usage.output_tokens, task::cost(Spend::new(*usage, *cost), lang));
            text!(
                Routine,
                "{model} read {read} tokens and wrote {written}: {cost}",
                "{model} 读取 {read} token，写出 {written}：{cost}"
            )
        }
        Event::BaseChosen { branch } => text!(Routine, "the base is {branch}", "基础分支是 {branch}"),
        Event::RecipeInferred { setup, checks, lacking, left_out } => {
            let listed =
                |commands: &[String]| if commands.is_empty() { tr!(lang, "none", "无") } else { commands.join("\n") };
            let (tools, manifests) = (list(lacking, lang), list(left_out, lang));
            let lacks = tr!(
                lang,
                "The base needs {tools}, which is not on PATH, so that part is neither set up nor tested.",
                "基础分支需要 {tools}，但 PATH 中没有，因此这部分不会安装依赖，也不会测试。"
            );
            let is_past_limit = tr!(
                lang,
                "These projects are past the limit on inference, and are neither set up nor tested: {manifests}.",
                "这些项目超出了推断的数量上限，不会安装依赖，也不会测试：{manifests}。"
            );
            let text = match (lacking.is_empty(), left_out.is_empty()) {
                (true, true) => text!(
                    "What .pm/config.toml leaves out was inferred from the base.",
                    ".pm/config.toml 未写明的部分已根据基础分支推断。"
                ),
                (true, false) => text!(Warning, "{is_past_limit}", "{is_past_limit}"),
                (false, true) => text!(Warning, "{lacks}", "{lacks}"),
                (false, false) => text!(Warning, "{lacks} {is_past_limit}", "{lacks}{is_past_limit}"),
            };
            text.with(Detail::Commands([("setup", listed(setup)), ("checks", listed(checks))]))
        }
        Event::HostsOpened { hosts } => {
            text!("The sandbox may reach {hosts}", "沙箱可以访问 {hosts}", hosts = list(hosts, lang))
        }
        Event::HostClosed { host } => {
            text!("The sandbox may no longer reach {host}", "沙箱不能再访问 {host}")
        }
        Event::Remembered { text } => {
            text!("Every role is told from now on:", "今后每个角色都会被告知：").quoting(text)
        }
        Event::Forgotten { text } => text!("No role is told any more:", "今后不再告知各角色：").quoting(text),
        Event::ScheduleAdded { schedule } => text!(
            "The schedule `{label}` is set: {when}. It fires while the chat or `rolegate serve` is up.",
            "已设置定时任务 `{label}`：{when}。聊天或 `rolegate serve` 运行期间才会触发。",
            label = schedule.label,
            when = schedule.when
        ),
        Event::SchedulePaused { label, paused: true } => {
            text!("The schedule `{label}` is paused.", "定时任务 `{label}` 已暂停。")
        }
        Event::SchedulePaused { label, .. } => {
            text!("The schedule `{label}` is resumed.", "定时任务 `{label}` 已恢复。")
        }
        Event::ScheduleRemoved { label } => {
            text!("The schedule `{label}` is removed.", "定时任务 `{label}` 已删除。")
        }
        Event::ScheduleFired { label, missed: true } => text!(
            Warning,
            "The schedule `{label}` missed its time by over six hours.",
            "定时任务 `{label}` 已错过预定时间六小时以上。"
        ),
        Event::ScheduleFired { label, .. } => {
            text!(Routine, "The schedule `{label}` fired.", "定时任务 `{label}` 已触发。")
        }
        Event::Reminded { tasks } => {
            let still = tasks.iter().map(|(task, status)| {
                tr!(lang, "{task} is still {status}", "{task} 仍然{status}", status = task::status(*status, lang))
            });
            text!("It has been quiet. {tasks}.", "已有一段时间没有动静。{tasks}。", tasks = list(still, lang))
        }
        Event::ListingAsked => text!(Routine, "asked for a review of the open PRs", "要求评审未关闭的 PR"),
        Event::Listed { changed } => {
            text!("Open PRs with something new: {changed}", "有新内容的 PR：{changed} 个")
        }
        Event::Pull { event, .. } => match event {
            PullEvent::Noticed { delivery: Some(_) } => text!(Routine, "a webhook came", "收到 webhook"),
            PullEvent::Noticed { delivery: None } => text!(Routine, "a poll found news", "轮询发现了新内容"),
            PullEvent::Seen { sighting, .. } => text!(
                Routine,
                "{standing} at {head}",
                "状态为 {standing}，位于 {head}",
                standing = sighting.standing,
                head = sighting.head.short()
            ),
            PullEvent::Reviewed { review } => text!(
                "{head} reviewed by {model}: {verdict}",
                "{model} 已评审 {head}：{verdict}",
                head = review.head.short(),
                model = task::writer(&review.author(), lang),
                verdict = task::verdict(&review.verdict, lang)
            ),
            PullEvent::Posted => text!(Routine, "review posted", "评审已发布"),
            PullEvent::Paused { until } => text!(
                Warning,
                "the provider's quota is spent, so it waits until {until}",
                "模型服务的配额已用完，等待至 {until}",
                until = local_time(*until)
            ),
            PullEvent::BudgetSpent { budget } => {
                text!("not reviewed: it takes more than {budget}", "未评审：所需用量超过 {budget}")
            }
            PullEvent::OverBudget => {
                text!("not reviewed: it takes more than `task_tokens`", "未评审：所需用量超过 `task_tokens`")
            }
            PullEvent::Failed { error, .. } => text!(Bad, "failed", "失败").with(Detail::Error(error.clone())),
        },
        Event::Created { title, .. } => text!("created: ", "已创建：").titled(title),
        Event::Seeded { seed: Seed { origin: Origin::Branch(branch), to, .. } } => {
            text!("begins with {to}, from your branch ", "以 {to} 为起点，来自你的分支 ", to = to.short())
                .titled(branch)
        }
        Event::Seeded { seed: Seed { origin: Origin::Revert(task), .. } } => {
            text!(Routine, "undoes {task}", "撤销 {task}")
        }
        Event::Attached { attachments } => text!("attached: ", "已附上：").titled(task::attachments(attachments, lang)),
        Event::Based { position } => {
            text!(Routine, "starts from {start}", "从 {start} 开始", start = position.start.short())
        }
        Event::BaseMoved => text!(Routine, "the base has moved", "基础分支已变动"),
        Event::DeveloperChosen { agent } => {
            text!(Routine, "chose `{agent}` as its developer", "已指定 `{agent}` 为开发者")
        }
        Event::HandedOut { model, .. } => text!("handed to {model}", "已交给 {model}"),
        Event::TakenBack => text!("taken back, for a fresh start", "已收回，将重新开始"),
        Event::WorktreeSet { commit, .. } => {
            text!(Routine, "its worktree is at {commit}", "其工作树位于 {commit}", commit = commit.short())
        }
        Event::TurnStarted { .. } => text!(Routine, "began a turn", "开始新的一轮"),
        Event::Placed { worker } => text!(Routine, "runs on the worker ", "运行于工作机 ").titled(worker),
        Event::WorkerLost { worker, has_answered: true } => text!(
            "goes on from its checkpoint, since this machine was silent or its worker has stopped: ",
            "将从检查点继续，因为本机曾无响应，或其工作机已停止："
        )
        .titled(worker),
        Event::WorkerLost { worker, .. } => text!(
            Warning,
            "goes on from its checkpoint, where setup and unfinished checks run again, after losing the worker ",
            "将从检查点继续（安装和未完成的检查会重新运行），因为失去了工作机 "
        )
        .titled(worker),
        Event::WorkerWaitBegan { error } => text!(Warning, "waits", "正在等待").with(Detail::Error(error.clone())),
        Event::WorkerWaitEnded => text!(Routine, "no longer waits", "不再等待"),
        Event::Checkpointed { commit } => {
            text!(Routine, "saved the checkpoint {commit}", "已保存检查点 {commit}", commit = commit.short())
        }
        Event::CheckpointFailed { error } => {
            text!(Warning, "could not save a checkpoint", "无法保存检查点").with(Detail::Error(error.clone()))
        }
        Event::EditedByHand { files, .. } if files.is_empty() => text!("the edit by hand is undone", "手动修改已撤销"),
        Event::EditedByHand { files, .. } => text!("edited by hand: ", "已手动修改：").titled(task::files(files, lang)),
        Event::EditTakenIn { .. } => text!(Routine, "took in the edit", "已接收手动修改"),
        Event::SavedAside { kept } => text!(
            Warning,
            "work that is no longer part of the task is kept as {kept}",
            "不再沿用的内容已保存在 {kept}",
            kept = text::one_line(kept)
        ),
        Event::WorkMissing { .. } => text!(
            Warning,
            "its worktree is gone, or was cleared or replaced, so unfinished work may be missing",
            "工作树已消失、被清理或被替换，未完成的工作可能已丢失"
        ),
        Event::PrLost => text!(
            Warning,
            "the forge no longer has its PR, so a new one will be opened",
            "托管平台上已没有它的 PR，将重新创建"
        ),
        Event::HostsRefused { hosts } => text!(
            Warning,
            "the sandbox refused {hosts}. To open the way, use `rolegate allow`",
            "沙箱拒绝了对 {hosts} 的访问。如需放行，请用 `rolegate allow`",
            hosts = list(hosts, lang)
        ),
        Event::Submitted { head, .. } => text!("submitted {head}", "已提交 {head}", head = head.short()),
        Event::SentBack { feedback } => {
            text!(Warning, "sent back: {why}", "已退回：{why}", why = text::one_line(&task::feedback(feedback, lang)))
        }
        Event::ChecksPassed { waived, .. } if !waived.is_empty() => {
            text!(
                Warning,
                "checks done, waiving {waived}",
                "检查完成，已豁免 {waived}",
                waived = list(waived.iter().map(|check| task::check(check, lang)), lang)
            )
        }
        Event::ChecksPassed { checks, .. } if !checks.is_empty() => text!("checks passed", "检查通过"),
        Event::ChecksPassed { .. } => {
            text!(Warning, "untested: the repository has no checks", "未经测试：仓库没有配置检查")
        }
        Event::ChecksOutdated { .. } => text!("there is a new check to run", "有新的检查需要运行"),
        Event::CheckFlaked { failure, .. } => text!(
            Warning,
            "`{command}` is flaky: it failed, and then passed",
            "`{command}` 不稳定：先失败，重试后又通过",
            command = text::one_line(&failure.command)
        ),
        Event::CheckFailed { command, .. } => {
            text!(Warning, "`{command}` failed", "`{command}` 未通过", command = task::check(command, lang))
        }
        Event::Intended { effect } => match effect {
            Effect::Push => text!(Routine, "about to push", "即将推送"),
            Effect::PullRequest => text!(Routine, "about to open or update the PR", "即将创建或更新 PR"),
            Effect::Review => text!(Routine, "about to post the review", "即将发布评审"),
            Effect::Merge => text!(Routine, "about to merge", "即将合并"),
            Effect::Delete => text!(Routine, "about to clean up", "即将清理"),
        },
        Event::ChangeRecorded { head, .. } => {
            text!(Routine, "recorded what {head} changes", "已记录 {head} 的改动", head = head.short())
        }
        Event::Published { head, pr, .. } => {
            let url = pr.url.as_ref().map(|url| format!(", {url}")).unwrap_or_default();
            text!("PR {n} is at {head}{url}", "PR {n} 已更新到 {head}{url}", n = pr.number, head = head.short())
        }
        Event::Reviewed { review } => text!(
            "reviewed by {model}: {verdict}",
            "{model} 已评审：{verdict}",
            model = task::writer(&review.author(), lang),
            verdict = task::verdict(&review.verdict, lang)
        ),
        Event::ReviewPosted => text!(Routine, "review posted", "评审已发布"),
        Event::Moved { head, by_hand: true, .. } => text!(
            Warning,
            "a change by hand is taken in, and the head is now {head}",
            "已接收手动改动，最新提交是 {head}",
            head = head.short()
        ),
        Event::Moved { head, carried: Carried::Nothing, .. } => text!(
            "moved onto a new base as {head}, with changes",
            "已移到新的基础上，成为 {head}，改动有变化",
            head = head.short()
        ),
        Event::Moved { head, .. } => text!(
            "moved onto a new base as {head}, with the same diff",
            "已移到新的基础上，成为 {head}，改动不变",
            head = head.short()
        ),
        Event::Commented { author, text, .. } => {
            text!("{author} wrote on the PR", "{author} 在 PR 上留言").quoting(text::clip(text, 2_000))
        }
        Event::WordAnswered { is_posted: true, .. } => text!(Routine, "answered on the PR", "已在 PR 上答复"),
        Event::WordAnswered { .. } => text!(Routine, "could not answer on the PR", "未能在 PR 上答复"),
        Event::RequirementsSeen { head, requirements } => {
            let notes = forge::requirement_notes(requirements, lang).into_iter().map(|(_, note)| note);
            match (head.short(), Vec::from_iter(notes).join("\n")) {
                (head, notes) if notes.is_empty() => {
                    text!(Routine, "the forge wants nothing more for {head}", "托管平台对 {head} 没有其他要求")
                }
                (head, notes) => {
                    text!(Routine, "asked the forge about {head}", "已向托管平台查询 {head}").quoting(notes)
                }
            }
        }
        Event::OptionalChecksFailed { checks } => {
            text!(Warning, "{failed}", "{failed}", failed = forge::failed_optional(checks, lang))
        }
        Event::ApprovalDismissed => text!(
            Warning,
            "the push of its new base has dismissed the PR's approval",
            "推送新的基础后，PR 原有的批准已失效"
        ),
        Event::Blocked { block: Block::Proposed { by } } => {
            text!(Warning, "proposed by the developer of {by}", "由 {by} 的开发者提议")
        }
        Event::Blocked { block: Block::Planned } => text!(Routine, "waits for your yes", "等你同意后开始"),
        Event::Blocked { block: Block::Paused } => text!("paused", "已暂停"),
        Event::Blocked { block: Block::Question { .. } } => {
            text!(Warning, "has a question for you", "有问题要问你")
        }
        Event::Blocked { .. } => text!(Warning, "blocked", "受阻"),
        Event::Paused { cause, until } => {
            text!(Warning, "{pause}", "{pause}", pause = task::pause(*until, lang)).quoting(cause)
        }
        Event::Resumed { .. } => text!(Routine, "resumed", "已继续"),
        Event::Rechained { from, .. } => {
            text!("no longer comes after {from}", "不再依赖 {from}", from = list(from, lang))
        }
        Event::Allowed { .. } => text!("allowed to be pushed as it is", "已允许按现状推送"),
        Event::Consented { consent } => text!(
            Routine,
            "{name} gave the word for {head}: {words}",
            "{name} 同意合并 {head}：{words}",
            name = consent.approver.name,
            head = consent.head.short(),
            words = text::one_line(&consent.words)
        ),
        Event::StrategyChosen { strategy } => text!(
            "merges with `--{strategy}`, since the forge forbids the usual way",
            "托管平台不允许通常的合并方式，改用 `--{strategy}`"
        ),
        Event::PendingWaived { checks } => text!(
            Warning,
            "the override waives the wait for {checks}",
            "强制合并将不再等待 {checks}",
            checks = forge::checks(checks, lang)
        ),
        Event::MergeResultMade { base, commit, is_tested: false } => text!(
            "the base has moved to {base}, so the checks run on {commit}, the head merged with it",
            "基础分支已变为 {base}，将在两者的合并结果 {commit} 上运行检查",
            base = base.short(),
            commit = commit.short()
        ),
        Event::MergeResultMade { base, .. } => text!(
            "the base has moved to {base}, and merging with it gives the files that were checked",
            "基础分支已变为 {base}，合并结果与已检查的文件相同",
            base = base.short()
        ),
        Event::MergeResultFailed { commit, command } => text!(
            Warning,
            "`{command}` failed on {commit}, so the head moves onto the new base",
            "`{command}` 在 {commit} 上未通过，因此将提交移到新的基础上",
            command = text::one_line(command),
            commit = commit.short()
        ),
        Event::MergeWaits { on, until, checks } => {
            let (on, checks) = (task::wait(*on, lang), forge::checks(checks, lang));
            let on = if checks.is_empty() { on } else { tr!(lang, "{on} ({checks})", "{on}（{checks}）") };
            match until.map(local_time) {
                Some(until) => text!("waits for {on}, until {until} at most", "正在等待{on}，最迟到 {until}"),
                None => text!("waits for {on}", "正在等待{on}"),
            }
        }
        Event::ConflictInQueue => text!(
            Warning,
            "the merge queue has put its PR out for a conflict, so the head moves onto the new base",
            "PR 因冲突被移出合并队列，因此将提交移到新的基础上"
        ),
        Event::QueuePlaceSeen { is_inside: true } => {
            text!(Routine, "its PR is in the forge's merge queue", "PR 在托管平台的合并队列中")
        }
        Event::QueuePlaceSeen { is_inside: false } => text!(
            "the forge's merge queue does not show its PR, and has given no reason yet",
            "托管平台的合并队列中看不到该 PR，且尚未给出原因"
        ),
        Event::LeftQueue => text!("its PR is out of the forge's merge queue", "PR 已不在托管平台的合并队列中"),
        Event::LandedOn { base } => {
            text!(Routine, "landed on top of {base}", "已合入到 {base} 之上", base = base.short())
        }
        Event::WaitEnded => text!(Routine, "the wait is over", "等待已结束"),
        Event::Merged { commit, by_hand: true } => {
            text!(Good, "merged by hand as {commit}", "已手动合并为 {commit}", commit = commit.short())
        }
        Event::Merged { commit, .. } => {
            text!(Good, "merged as {commit}", "已合并为 {commit}", commit = commit.short())
        }
        Event::Cancelled { on_forge: true } => {
            text!("cancelled, since its PR was closed", "PR 已关闭，任务随之取消")
        }
        Event::Cancelled { .. } => text!("cancelled", "已取消"),
        Event::CleanedUp { kept } if kept.is_empty() => text!(Routine, "cleaned up", "已清理"),
        Event::CleanedUp { kept } => text!(
            "cleaned up. What did not land is kept as {kept}",
            "已清理。未合并的内容保存在 {kept}",
            kept = list(kept, lang)
        ),
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>, language: Language) -> String {
    text::one_line(&language.list(items))
}
