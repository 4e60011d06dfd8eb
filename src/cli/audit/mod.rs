mod compare;
mod evidence;

use std::process::ExitCode;

use super::view;
use crate::error::{Error, Result};
use crate::language::Language;
use crate::messages;
use crate::supervisor::Project;
use crate::text;
use evidence::{Audit, Merge};

/// Hold the base's history against the log: who asked, who wrote, who reviewed, and who gave the word
///
/// Exits 1 if a commit claims an approval that the log lacks, or its change is not the reviewed one.
#[derive(clap::Args)]
pub struct Args {
    /// Leave out this commit and those before it, such as merges made in another clone
    #[arg(long, value_name = "REVISION")]
    since: Option<String>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, project: &Project) -> Result<ExitCode> {
        let (repo, store) = (&project.repo, project.store()?);
        let base = project.context(&store.repo_state()?)?.base;
        let unknown =
            |name: &str| Error::wrong(format!("`{name}` names no commit."), "Check the spelling with `git log`.");
        let since = self.since.map(|name| repo.resolve(&name)?.ok_or_else(|| unknown(&name))).transpose()?;
        // After a merge on a forge, the user's own branch may be the one that is behind.
        let tip = match (repo.branch_tip(&base)?, repo.resolve(&format!("refs/remotes/origin/{base}"))?) {
            (Some(local), Some(remote)) if repo.contains(&remote, &local)? => Some(remote),
            (local, remote) => local.or(remote),
        };
        let history = tip.map(|tip| repo.history(&tip, since.as_ref())).transpose()?.unwrap_or_default();
        let audit = evidence::audit(repo, &store, &base, &history, since.is_none())?;
        if self.json {
            view::print_json(&audit)?
        } else {
            view::print(&in_words(&audit))
        }
        Ok(if audit.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn in_words(Audit { base, merges, by_hand, vanished, problems }: &Audit) -> String {
    let mut parts: Vec<_> = merges.iter().map(merge_in_words).collect();
    if !by_hand.is_empty() {
        let rows = by_hand.iter().map(|commit| {
            let task = commit.task.map(|task| format!(" (the PR of {task})")).unwrap_or_default();
            let subject = format!("{}{task}", text::one_line(&commit.subject));
            [commit.commit.short().to_owned(), text::one_line(&commit.author), subject]
        });
        parts.push(format!("Made by hand, since the first task\n{}", view::indented(&view::table(rows))));
    }
    parts.extend(vanished.iter().map(|task| format!("{task} was merged, and is no longer in the history of {base}.")));
    parts.extend(problems.iter().map(|found| format!("PROBLEM {}: {}", found.commit.short(), found.problem)));
    let overrides = merges.iter().filter(|merge| merge.is_override()).count();
    parts.push(format!(
        "On {base}: merged by rolegate {}, overrides {overrides}, by hand {}, problems {}.",
        merges.len(),
        by_hand.len(),
        problems.len()
    ));
    parts.join("\n\n")
}

fn merge_in_words(merge: &Merge) -> String {
    let word = &merge.word;
    let review = match (&merge.verdict, &merge.reviewer_model, &merge.reviewed_commit) {
        (Some(verdict), Some(model), Some(commit)) => format!("{verdict}, by {model}, at {}", commit.short()),
        _ => "none".into(),
    };
    let passed = merge.checks.iter().map(|check| format!("`{check}` passed"));
    let waived = word.waived.iter().map(|check| format!("`{check}` was waived"));
    let pending = merge.waived_pending.iter().map(|check| format!("`{check}` was waived while pending"));
    let checks = Vec::from_iter(passed.chain(waived).chain(pending));
    let checks = if checks.is_empty() { "none, so it was untested".into() } else { checks.join(", ") };
    let (when, writers) = (messages::local_time(merge.word_at), Language::English.list(&merge.developer_models));
    let rows = [
        ("request", merge.request.clone()),
        ("written by", if writers.is_empty() { "no model".into() } else { writers }),
        ("checks", checks),
        ("review", review),
        ("word", format!("\"{}\", from {} ({}) at {when}", word.words, word.approver.name, word.approver.channel)),
    ];
    let rewritten = merge.rewritten_from.as_ref().map(|commit| ("rewritten from", commit.short().to_owned()));
    let compared = (!merge.lines_only.is_empty())
        .then(|| ("compared", format!("only the lines, not their places, in {}", merge.lines_only.join(", "))));
    let edited = (!merge.edited_by_hand.is_empty()).then(|| ("edited by hand", merge.edited_by_hand.join(", ")));
    let tested =
        merge.tested_with.as_ref().map(|base| ("checked", format!("merged with the base at {}", base.short())));
    let queued = merge.through_queue.then(|| ("landed", "through the forge's merge queue".to_owned()));
    let rows = rows.into_iter().chain(tested).chain(queued).chain(edited).chain(rewritten).chain(compared);
    let rows = rows.map(|(label, value)| [label.to_owned(), text::excerpt(&value, 300)]);
    let flag = if merge.is_override() { "  OVERRIDE" } else { "" };
    format!("{}  {}: {}{flag}\n{}", merge.commit.short(), merge.task, merge.title, view::indented(&view::table(rows)))
}
