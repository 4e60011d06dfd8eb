//! What a forge asks of a head before it merges, and what rolegate answers on the PR.

use std::sync::LazyLock;

use regex::Regex;

use super::{Tone, event, plural, refusal};
use crate::error::{Cause, ForgeError, TaskError};
use crate::language::{Language, tr};
use crate::text;
use crate::workflow::{Event, FailedWord, Refusal, Requirements, Setback, Status, Strategy, Task, Wait, Want};

/// For the card of a task that waits for the word or has it. `usual` is the repository's setting, if the card needs it.
pub fn notes(task: &Task, usual: Option<Strategy>, language: Language) -> Vec<(Tone, String)> {
    let mut notes = Vec::from_iter(still_queued(task, language).map(|warning| (Tone::Bad, warning)));
    let Some(requirements) = current(task) else { return notes };
    notes.extend(requirement_notes(requirements, language));
    if let Some(usual) = usual.filter(|usual| requirements.strategy(*usual) != *usual) {
        let used = requirements.strategy(usual);
        let note = match requirements.has_queue {
            true => tr!(
                language,
                "The queue has its own strategy, so your word means `--{used}`",
                "合并队列有自己的合并方式，因此合并指令将采用 `--{used}`"
            ),
            false => tr!(
                language,
                "The forge forbids `--{usual}`, so your word means `--{used}`",
                "托管平台不允许 `--{usual}`，因此合并指令将采用 `--{used}`"
            ),
        };
        notes.push((Tone::Plain, note));
    }
    notes
}

/// For a task whose word has ended, until the forge has let go of its PR.
pub fn still_queued(task: &Task, language: Language) -> Option<String> {
    let (url, n) = (task.pr().filter(|_| task.must_leave_queue())?.url.as_ref()?, task.id.0);
    Some(tr!(
        language,
        "Its PR may still be in the forge's merge queue, and may merge. Run `rolegate hold {n}`, or take it out at {url}",
        "PR 可能仍在托管平台的合并队列中，可能被合并。请运行 `rolegate hold {n}`，或手动移出：{url}"
    ))
}

/// What its merge waits for, as things stand.
pub fn wait(task: &Task, language: Language) -> Option<String> {
    let (head, merge) = task.head().and_then(|head| Some((head, head.merge.as_ref()?)))?;
    let on = merge.waits_for()?;
    let checks = if on == Wait::Ci { head.requirements.pending_checks.clone() } else { Vec::new() };
    Some(event(&Event::MergeWaits { on, until: merge.deadline, checks }, language).line)
}

/// GitHub's reason is a code, of which it publishes no list.
pub(super) fn ejection(said: &str, language: Language) -> String {
    match said.to_lowercase().as_str() {
        "manual" => tr!(language, "someone removed it by hand", "有人手动将它移出"),
        "checks_timed_out" | "ci_timeout" => tr!(language, "its checks timed out there", "队列中的检查超时"),
        "" => tr!(language, "it gave no reason", "未给出原因"),
        _ => format!("\"{}\"", text::excerpt(said, 500)),
    }
}

/// What the forge last said, while that is kept fresh.
pub(super) fn current(task: &Task) -> Option<&Requirements> {
    let is_candidate = match task.status() {
        Status::Ready | Status::Merging => true,
        Status::Blocked => !task.is_developing(),
        _ => false,
    };
    task.head().filter(|head| is_candidate && head.is_published).map(|head| &head.requirements)
}

pub(super) fn requirement_notes(requirements: &Requirements, language: Language) -> Vec<(Tone, String)> {
    let Requirements { wants, pending_checks, failed_optional_checks, has_queue, .. } = requirements;
    let (wanted, pending) = (self::wants(wants, language), checks(pending_checks, language));
    let cancelled = checks(&requirements.cancelled_checks, language);
    let notes = [
        (
            requirements.is_unknown,
            Tone::Warning,
            tr!(language, "Its CI and the branch's rules could not be read", "未能读取它的 CI 和分支规则"),
        ),
        (
            requirements.strategies().is_empty(),
            Tone::Bad,
            tr!(
                language,
                "The forge allows no way to merge that rolegate has",
                "托管平台不允许 rolegate 支持的任何合并方式"
            ),
        ),
        (
            requirements.needs_update,
            Tone::Warning,
            tr!(
                language,
                "It conflicts with the base or must be up to date, so the word costs a push, which may dismiss an approval",
                "它与基础分支冲突或必须保持最新，因此合并前需要推送，这可能使批准失效"
            ),
        ),
        (!failed_optional_checks.is_empty(), Tone::Bad, failed_optional(failed_optional_checks, language)),
        (!wants.is_empty(), Tone::Warning, tr!(language, "The forge still wants {wanted}", "托管平台还需要{wanted}")),
        (
            !pending_checks.is_empty(),
            Tone::Plain,
            tr!(language, "CI has yet to finish {pending}", "CI 尚未完成 {pending}"),
        ),
        (
            !cancelled.is_empty(),
            Tone::Warning,
            tr!(
                language,
                "The run of {cancelled} was cancelled, so run it again on the forge",
                "{cancelled} 已被取消，请在托管平台上重新运行"
            ),
        ),
        (
            *has_queue,
            Tone::Plain,
            tr!(language, "It lands through the forge's merge queue", "将经托管平台的合并队列合入"),
        ),
    ];
    notes.into_iter().filter_map(|(applies, tone, note)| applies.then_some((tone, note))).collect()
}

pub(super) fn failed_optional(names: &[String], language: Language) -> String {
    let names = checks(names, language);
    tr!(language, "CI failed {names}, which the branch does not require", "CI 的 {names} 未通过，但分支并不要求它通过")
}

pub(super) fn wants(wants: &[Want], language: Language) -> String {
    language.list(wants.iter().map(|want| match *want {
        Want::Approval => tr!(language, "an approval", "批准"),
        Want::ChangesRequested => tr!(language, "a request for changes withdrawn", "撤销已有的修改要求"),
        Want::Conversations(count) => {
            let plural = plural(count as usize);
            tr!(language, "{count} open conversation{plural} resolved", "解决 {count} 个未结束的讨论")
        }
        Want::ReadyForReview => tr!(language, "the draft marked as ready", "将草稿标记为可评审"),
    }))
}

/// Whoever can push names a check, so a name is never something to type.
pub fn checks(names: &[String], language: Language) -> String {
    let quoted = names.iter().map(|name| format!("\"{}\"", text::excerpt(name, 100).replace('`', "'")));
    super::files(&Vec::from_iter(quoted), language)
}

/// In Markdown, and in English like the rest of the PR.
pub fn answer(FailedWord { author, why, .. }: &FailedWord) -> String {
    let reason = if is_public(why) {
        let error = refusal(why, None, Language::English);
        format!("{} {}", error.cause, error.next())
    } else {
        "Something on the machine that runs rolegate stopped it. `rolegate log` has the reason there.".to_owned()
    };
    let (author, reason) = (text::for_markdown(author), with_code_spans(&text::excerpt(&reason, 2_000)));
    format!("**The word of {author} merged nothing.** {reason}")
}

/// As text, except that a command or a setting's name in backticks stays code. None of its characters can be markup.
fn with_code_spans(words: &str) -> String {
    static SPAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"`[\w ./-]+`").expect("the pattern is valid"));
    let spans = SPAN.find_iter(words).map(|span| span.as_str()).chain([""]);
    SPAN.split(words).zip(spans).map(|(plain, span)| text::for_markdown(plain) + span).collect()
}

/// Anyone may read a PR, and most errors can quote a path or a program's output from this machine.
fn is_public(refusal: &Refusal) -> bool {
    use ForgeError::{
        MergeBlocked, MergeRefused, MergeUndecided, OtherMergeUnderWay, PrClosed, PrInStack, QueueNotShown,
        RebaseNotPossible, StrategyNotAllowed,
    };
    use TaskError::{Denied, ForeignCommits, ForeignCommitsInQueue, OtherBase, Retargeted};
    match refusal {
        Refusal::Error(error) => matches!(
            *error.cause,
            Cause::Forge(
                MergeBlocked { .. }
                    | MergeRefused { .. }
                    | OtherMergeUnderWay { .. }
                    | QueueNotShown { .. }
                    | RebaseNotPossible { .. }
                    | MergeUndecided { .. }
                    | PrClosed { .. }
                    | PrInStack { .. }
                    | StrategyNotAllowed { .. }
            ) | Cause::Task(
                Denied { .. }
                    | ForeignCommits { .. }
                    | ForeignCommitsInQueue { .. }
                    | OtherBase { .. }
                    | Retargeted { .. }
            )
        ),
        // A check's command may name a folder.
        Refusal::Setback { setback: Setback::CheckFailed(command), .. } => !command.contains(['/', '~']),
        Refusal::Setback { setback, .. } => !matches!(setback, Setback::SavedAside(_) | Setback::Rejected(_)),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer_to(why: Refusal) -> String {
        answer(&FailedWord { comment: "comment-1".into(), author: "ann".into(), why })
    }

    #[test]
    fn an_answer_has_whole_sentences_and_code_spans() {
        assert!(answer_to(Refusal::Ejected("manual".into())).contains("removed it by hand. Look at"));
        assert!(answer_to(ForgeError::MergeRefused { pr: 1, said: "No".into() }.into()).contains("No. Meet"));
        assert!(answer_to(Refusal::CiTimedOut(vec!["unit".into()])).contains("the limit `ci_wait` allows"));
        assert_eq!(with_code_spans("`a` `<b>` @c"), "`a` \\`\\<b\\>\\` @\u{200b}c");
    }

    #[test]
    fn an_answer_is_text_and_has_no_local_path() {
        let ejected = answer_to(Refusal::Ejected("@all [see](http://x)".into()));
        assert!(ejected.contains("@\u{200b}all \\[see\\]"), "{ejected}");
        let setback = Setback::SavedAside(vec!["/home/ann/aside".into()]);
        let fault = TaskError::NoPm { file: "/home/ann/config.toml".into() };
        for why in [Refusal::Setback { setback, is_blocked: false }, fault.into()] {
            assert!(!answer_to(why).contains("/home"));
        }
    }
}
