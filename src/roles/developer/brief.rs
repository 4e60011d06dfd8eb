//! What the developer is told at the start of a turn.

use std::collections::BTreeSet;

use crate::language::Language;
use crate::sandbox::WorkspaceSpec;
use crate::workflow::step::develop::Job;
use crate::workflow::{Development, Feedback};
use crate::{messages, text};

const PROVEN: &str = "This command failed in a clean checkout of your work. The blocker stays open until it passes there, \
                      or the reviewer withdraws it.";

pub(super) struct Brief<'a> {
    pub job: &'a Job,
    pub development: Development,
    /// The files in which the developer will find conflict markers.
    pub conflicts: BTreeSet<String>,
    pub workspace: WorkspaceSpec,
}

impl Brief<'_> {
    /// The first message of a conversation, with all that a newcomer to the task needs.
    pub fn opening(&self) -> String {
        let mut parts =
            vec![format!("# Your task\n\n{}", messages::statement(self.job.environment.task, &self.job.spec))];
        if self.development.handouts > 1 {
            parts.push(
                "Another developer began this task, and their work is in the worktree. Look at it with git first."
                    .into(),
            );
        }
        let has_blockers = self.job.last_verdict.as_ref().is_some_and(|verdict| !verdict.blockers.is_empty());
        let mut pending = self.pending();
        pending.retain(|feedback| !feedback.is_guidance());
        pending.extend((has_blockers && !pending.contains(&Feedback::Blockers)).then_some(Feedback::Blockers));
        parts.extend(pending.iter().map(|feedback| self.told(feedback)));
        parts.join("\n\n")
    }

    pub fn follow_up(&self) -> String {
        match self.pending().as_slice() {
            [] => "The work was paused, and any command that was running has ended. Go on with the task.".into(),
            pending => pending.iter().map(|feedback| self.told(feedback)).collect::<Vec<_>>().join("\n\n"),
        }
    }

    /// Conflicts are mentioned at each turn until they are mended.
    fn pending(&self) -> Vec<Feedback> {
        let others = self.development.feedback.iter().filter(|feedback| **feedback != Feedback::Conflict).cloned();
        others.chain((!self.conflicts.is_empty()).then_some(Feedback::Conflict)).collect()
    }

    fn told(&self, feedback: &Feedback) -> String {
        let output = text::fenced(&feedback.output().unwrap_or_default());
        match feedback {
            Feedback::CheckFailed(failure) => format!(
                "`{}` failed on a clean checkout of the work, which has none of the worktree's ignored files. \
                 Mend the cause, and submit again.\n\n{output}",
                failure.command
            ),
            Feedback::CommitRefused { .. } => {
                format!("The commit was refused. Mend the cause, and submit again.\n\n{output}")
            }
            Feedback::NoChange => {
                "Nothing that git tracks differs from the base. Make the change, or `ask` if none is needed.".into()
            }
            Feedback::ConflictMarkers { paths } => format!(
                "The change adds conflict markers to {}. Resolve each conflict, and submit again. \
                 Keep markers only where they are meant, as in a test's input.",
                Vec::from_iter(paths.iter().map(String::as_str)).join(", ")
            ),
            Feedback::CiFailed { .. } => {
                format!("CI failed on the pull request. Mend the cause, and submit again.\n\n{output}")
            }
            Feedback::Blockers => {
                format!(
                    "The reviewer requests changes. Fix each blocker, or dispute it in `replies`.\n{}",
                    self.findings()
                )
            }
            Feedback::Conflict => format!(
                "The code beneath the task has moved, and is now merged into the worktree. These files conflict: {}. \
                 Resolve each so that both changes are kept, remove the markers, and submit again.",
                Language::English.list(&self.conflicts)
            ),
            Feedback::WorkMissing { aside } => {
                let found =
                    aside.iter().map(|commit| format!(" The commit {commit} has what was left of the old one."));
                format!(
                    "The worktree was cleared or had to be made again, and some unfinished work may be missing from it.{} \
                     Check the files against what you remember, and redo what is not there.",
                    String::from_iter(found)
                )
            }
            Feedback::Stalled { cause } => format!("The last attempt was stopped. {cause} Avoid whatever led to that."),
            Feedback::Answer { .. } | Feedback::HostsAllowed { .. } => {
                format!("The answer to your question:\n\n{}", messages::answer(feedback).unwrap_or_default())
            }
            Feedback::EditedByHand { files } => {
                format!("{} Read them again, and keep what the user meant.", messages::edited_by_hand(files))
            }
            Feedback::Revision { text } => format!("The user wants this changed:\n\n{text}"),
        }
    }

    fn findings(&self) -> String {
        let Some(verdict) = &self.job.last_verdict else { return String::new() };
        let listed = verdict.findings().zip(1..).map(|(finding, number)| {
            let weight = if verdict.blockers.contains(finding) { "Blocker" } else { "Optional" };
            let proof = finding.proof.as_ref().map(|proof| format!("{PROVEN}\n{}\n", text::fenced(&proof.session())));
            format!(
                "\n{number}. {weight} ({}) at {}\n{}\n{}\n{}",
                finding.severity,
                finding.location(),
                text::fenced(&finding.quote),
                finding.messages().collect::<Vec<_>>().join("\n"),
                proof.unwrap_or_default()
            )
        });
        listed.collect()
    }
}
