//! What the models are told. The parts that conversations share come first, so that a provider's cache serves them.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::diff::shown_path;
use super::group::File;
use super::lens::Lens;
use super::plan::Part;
use super::request::ReviewRequest;
use super::round::EarlierFinding;
use super::select::Selection;
use crate::agent::TurnEnd;
use crate::config::review::Depth;
use crate::files::Image;
use crate::messages::review::place;
use crate::secrets::Masker;
use crate::text;
use crate::workflow::verdict::{Coverage, Finding};

const MAX_BACKGROUND: usize = 16_000;
const MAX_FILE_LIST: usize = 8_000;
const MAX_REMARK: usize = 4_000;
const MAX_SUMMARY_INPUT: usize = 40_000;

/// How a conversation starts and ends.
pub struct Prompt<'a> {
    pub system: &'a str,
    /// A message of its own, since providers cache whole messages.
    pub material: String,
    pub question: String,
    /// They go with the question.
    pub images: &'a [Image],
    pub ending: TurnEnd,
}

pub fn system(instructions: Option<String>) -> String {
    let conventions = instructions.map(|text| format!("\n# The repository's conventions, from its owner\n\n{text}\n"));
    include_str!("../../roles/review/system.md").to_owned() + &conventions.unwrap_or_default()
}

/// What the folders of one batch's files add to the conventions in the system prompt.
pub fn folder_conventions(instructions: Option<String>) -> String {
    instructions
        .map(|text| format!("# The conventions of these folders, from the owner\n\n{text}\n\n"))
        .unwrap_or_default()
}

/// What every batch starts with: why the code was written, and what else the change holds.
pub fn preamble(request: &ReviewRequest, selection: &Selection, is_split: bool, masker: &Masker) -> String {
    let Selection { files, coverage, since, .. } = selection;
    let task = request.task.as_ref().map(|task| format!("# The task\n\n{task}{}\n\n", request.shown.text));
    let mut prompt = task.unwrap_or_default();
    let background = request.background.join("\n\n");
    if !background.trim().is_empty() {
        let _ = write!(prompt, "# Background\n\n{}\n\n", quoted(&background, MAX_BACKGROUND, masker));
    }
    if !request.passed_checks.is_empty() {
        let passed = request.passed_checks.iter().map(|check| format!("`{check}` has passed on this commit.\n"));
        let _ =
            write!(prompt, "# Checks\n\n{}Do not report what they would have caught.\n\n", String::from_iter(passed));
    }
    if request.scan.is_some() {
        prompt.push_str(SCAN);
    } else {
        let has_others = !(coverage.reviewed.is_empty() && coverage.skipped.is_empty() && coverage.failed.is_empty());
        prompt.extend((!since.is_empty() || !coverage.reviewed.is_empty()).then_some(LATER_ROUND));
        prompt.extend((is_split || has_others).then(|| file_list(files, coverage)));
    }
    masker.mask_text(&prompt)
}

/// Masked before it is cut, so that no half of a secret is left.
fn quoted(words: &str, limit: usize, masker: &Masker) -> String {
    text::fenced(&text::clip(&masker.mask_text(words), limit))
}

const SCAN: &str = "# A scan\n\nThere is no change here. Whole files are shown as if they were new, and a fault anywhere in them counts.\n\n";

pub const MASKS: &str = "# Masks\n\nrolegate has masked what looks like a secret, and reports that itself. The file holds the real value. Do not report the secret or its mask, and quote such a line as it is shown.\n\n";

const LATER_ROUND: &str = "# A later round\n\nThis change was reviewed before. Below is only what has changed since then. `diff` shows a file's whole change.\n\n";

const OVERVIEW: &str = "Other reviewers have each read a part of this change closely, and report the faults within it. You have the whole of it, for what none of them can see.\n\n";

const USERS_LENS: &str =
    "The owner wrote this concern, and wants what it asks for, even where you would otherwise leave that out.\n\n";

/// Follows the system prompt where the reviewer may run code.
pub const SHELL: &str = include_str!("../../roles/review/shell.md");

/// All the files of the change, for a conversation that is not shown them all.
fn file_list(files: &[File], coverage: &Coverage) -> String {
    let read = files.iter().map(|file| format!("{} +{} -{}\n", shown_path(&file.path), file.added, file.removed));
    let settled = coverage.reviewed.iter().map(|path| format!("{} (as last reviewed)\n", shown_path(path)));
    let unread = coverage.skipped.iter().chain(&coverage.failed);
    let unread = unread.map(|one| format!("{} (not reviewed: {})\n", shown_path(&one.path), one.reason));
    let list: String = read.chain(settled).chain(unread).collect();
    format!("# All the files in the change\n\n{}\n", text::clip(&list, MAX_FILE_LIST))
}

/// Each rule once, with the files that it is for.
pub fn rules(files: &[&File]) -> String {
    let mut paths_by_text: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for file in files {
        for rule in &file.rules {
            paths_by_text.entry(rule.text.trim()).or_default().push(shown_path(&file.path));
        }
    }
    if paths_by_text.is_empty() {
        return String::new();
    }
    let mut prompt = String::from(
        "# Rules\n\nApply those that fall within your concerns, each only to the files that it names.\n\n",
    );
    for (text, paths) in paths_by_text {
        let _ = write!(prompt, "For {}:\n{text}\n\n", paths.join(", "));
    }
    prompt
}

/// The last message, and the only one in which the conversations on a batch differ.
pub fn concerns(lenses: &[&Lens], of_others: &[&Lens], part: Part, depth: Depth) -> String {
    let mut prompt = String::from_iter((part == Part::Overview).then_some(OVERVIEW));
    for lens in lenses {
        let lead = if lens.is_users { USERS_LENS } else { "" };
        let _ = write!(prompt, "# Your concern: {}\n\n{lead}{}\n\n", lens.name, lens.prompt);
    }
    if !of_others.is_empty() {
        let names = Vec::from_iter(of_others.iter().map(|lens| lens.name.as_str())).join(", ");
        let _ = write!(prompt, "Another reviewer reads this code for {names}. Leave that to them.\n\n");
    }
    if depth == Depth::Light {
        prompt.push_str("Report only P0 and P1.");
    }
    prompt.trim_end().to_owned()
}

pub fn earlier_findings(findings: &[EarlierFinding], replies: &[String], masker: &Masker) -> String {
    let mut prompt = String::new();
    for (EarlierFinding { finding, is_open }, number) in findings.iter().zip(1..) {
        let state = match (is_open, &finding.proof) {
            (true, _) => "open",
            (false, Some(_)) => "closed: its proof passes",
            (false, None) => "closed: its code has changed",
        };
        let _ = writeln!(prompt, "{number}. [{state}] {}", described(finding));
        if let Some(proof) = &finding.proof {
            let _ = writeln!(prompt, "Its proof, as it last ran:\n{}\n", text::fenced(&proof.session()));
        }
    }
    for reply in replies {
        let _ = writeln!(prompt, "The author replies:\n{}\n", quoted(reply, MAX_REMARK, masker));
    }
    masker.mask_text(&prompt)
}

/// Each finding comes with whether it is settled.
pub fn fact_check<'a>(diff: &str, findings: impl Iterator<Item = (&'a Finding, bool)>) -> Prompt<'static> {
    let listed = findings.zip(1..).map(|((finding, is_settled), number): (_, u32)| {
        format!("{number}. {}{}\n", if is_settled { "[settled] " } else { "" }, described(finding))
    });
    Prompt {
        system: include_str!("../../roles/review/fact_check.md"),
        material: format!("# The diff\n\n{diff}"),
        question: format!("# The findings\n\n{}", String::from_iter(listed)),
        images: &[],
        ending: TurnEnd::Call("discard"),
    }
}

pub fn scan_summary(notes: &str, findings: &[Finding]) -> Prompt<'static> {
    let numbered = findings.iter().zip(1..).map(|(one, number): (_, u32)| format!("{number}. {}\n", described(one)));
    let listed = String::from_iter(numbered);
    Prompt {
        system: include_str!("../../roles/review/scan_summary.md"),
        material: format!("# The reviewers' notes\n\n{}", text::clip(notes, MAX_SUMMARY_INPUT / 4)),
        question: format!("# The {} findings\n\n{}", findings.len(), text::clip(&listed, MAX_SUMMARY_INPUT)),
        images: &[],
        ending: TurnEnd::Reply,
    }
}

fn described(finding: &Finding) -> String {
    let messages = finding.messages().collect::<Vec<_>>().join("\n");
    let (path, quote) = (shown_path(&finding.path), text::fenced(&finding.quote));
    format!("{} in {path}, {}\n{quote}\n{}\n", finding.severity, place(finding), text::clip(&messages, MAX_REMARK))
}
