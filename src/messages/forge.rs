//! What a forge asks of a head before it merges, and what rolegate answers on the PR.

use super::{Tone, plural, refusal};
use crate::error::{Cause, ForgeError, TaskError};
use crate::language::{Language, tr};
use crate::text;
use crate::workflow::{FailedWord, Refusal, Requirements, Setback, Status, Strategy, Task, Want};

/// For the card of a task that waits for the word or has it. `usual` is the repository's setting, if the card needs it.
pub fn notes(task: &Task, usual: Option<Strategy>, language: Language) -> Vec<(Tone, String)> {
    let Some(requirements) = current(task) else { return Vec::new() };
    let mut notes = requirement_notes(requirements, language);
    if let Some(usual) = usual.filter(|usual| requirements.strategy(*usual) != *usual) {
        let used = requirements.strategy(usual);
        let note = tr!(
            language,
            "The forge forbids `--{usual}`, so your word means `--{used}`",
            "托管平台不允许 `--{usual}`，因此合并指令将采用 `--{used}`"
        );
        notes.push((Tone::Plain, note));
    }
    notes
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
    let notes = [
        (!failed_optional_checks.is_empty(), Tone::Bad, failed_optional(failed_optional_checks, language)),
        (!wants.is_empty(), Tone::Warning, tr!(language, "The forge still wants {wanted}", "托管平台还需要{wanted}")),
        (
            !pending_checks.is_empty(),
            Tone::Plain,
            tr!(language, "CI has yet to finish {pending}", "CI 尚未完成 {pending}"),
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
    let (author, reason) = (text::for_markdown(author), text::for_markdown(&text::excerpt(&reason, 2_000)));
    format!("**The word of {author} merged nothing.** {reason}")
}

/// Anyone may read a PR, and most errors can quote a path or a program's output from this machine.
fn is_public(refusal: &Refusal) -> bool {
    use ForgeError::{MergeRefused, MergeUndecided, PrClosed, PrInStack, StrategyNotAllowed};
    use TaskError::{Denied, ForeignCommits, ForeignCommitsInQueue, OtherBase, Retargeted};
    match refusal {
        Refusal::Error(error) => matches!(
            *error.cause,
            Cause::Forge(
                MergeRefused { .. }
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
