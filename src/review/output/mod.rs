//! A verdict, for each of its readers.

pub mod code_quality;
pub mod markdown;
pub mod sarif;
pub mod terminal;

use crate::messages::plural;
use crate::workflow::verdict::{Coverage, Decision, Finding, Unread, Verdict};

/// As in "1 file" and "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", plural(count))
}

fn headline(verdict: &Verdict) -> &'static str {
    match verdict.verdict {
        Decision::Approve => "Approved",
        Decision::RequestChanges => "Changes requested",
        Decision::Comment if !verdict.coverage.failed.is_empty() => "Incomplete",
        Decision::Comment if !verdict.blockers.is_empty() => "Unsure",
        Decision::Comment => "Nothing to read",
    }
}

fn tally(verdict: &Verdict) -> String {
    let Coverage { reviewed, skipped, failed, .. } = &verdict.coverage;
    let findings = match (verdict.blockers.len(), verdict.suggestions.len()) {
        (0, 0) => "No findings".to_owned(),
        (blockers, suggestions) => format!("{}, {}", counted(blockers, "blocker"), counted(suggestions, "suggestion")),
    };
    format!(
        "{findings}. {} reviewed, {} skipped, {} failed.",
        counted(reviewed.len(), "file"),
        skipped.len(),
        failed.len()
    )
}

/// As in "P1", "P1, proven" and "P1, unsure".
fn grade(finding: &Finding) -> String {
    let certainty = match finding {
        Finding { proof: Some(_), .. } => ", proven",
        Finding { unsure: true, .. } => ", unsure",
        _ => "",
    };
    format!("{}{certainty}", finding.severity)
}

/// The first of its lenses, for a format that wants one rule for each finding.
fn rule(finding: &Finding) -> &str {
    finding.lenses.first().map_or("review", String::as_str)
}

/// In the order in which each key first occurs.
fn grouped<'a, T>(items: impl IntoIterator<Item = &'a T>, key: impl Fn(&T) -> &str) -> Vec<(&'a str, Vec<&'a T>)> {
    let mut groups: Vec<(&str, Vec<&T>)> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|(name, _)| *name == key(item)) {
            Some((_, group)) => group.push(item),
            None => groups.push((key(item), vec![item])),
        }
    }
    groups
}

/// Each reason once, with the first few of its files.
fn by_reason(unread: &[Unread]) -> Vec<(&str, String)> {
    const NAMED: usize = 20;
    let list = |files: Vec<&Unread>| {
        let named = files.iter().take(NAMED).map(|file| file.path.clone());
        named
            .chain((files.len() > NAMED).then(|| format!("and {} more", files.len() - NAMED)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    grouped(unread, |one| &one.reason).into_iter().map(|(reason, files)| (reason, list(files))).collect()
}
