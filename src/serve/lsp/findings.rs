//! Keeps a finding on its code while the user edits, and hides it once that code has changed.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use gen_lsp_types::{Diagnostic, DiagnosticSeverity, Position};
use similar::{Algorithm, DiffTag};

use crate::error::Result;
use crate::review::ReviewRequest;
use crate::text;
use crate::workflow::verdict::{Finding, Side};

/// Each keystroke is compared, so a rough answer in time beats an exact one.
const DIFF_TIME: Duration = Duration::from_millis(100);

/// A finding, with the text that its line number counts in.
pub struct TrackedFinding {
    pub file: PathBuf,
    pub from_scan: bool,
    pub finding: Finding,
    reviewed: String,
}

impl TrackedFinding {
    pub fn new(finding: &Finding, request: &ReviewRequest) -> Result<Self> {
        let commit = if finding.side == Side::Old { &request.from } else { &request.to };
        // Without a line, the path may be one that the model made up.
        let bytes = finding.line.map(|_| request.repo.file_at(commit, &finding.path)).transpose()?.flatten();
        let names = Path::new(&finding.path).components().filter(|part| matches!(part, Component::Normal(_)));
        let file = request.repo.root().join(names.collect::<PathBuf>());
        let reviewed = text::decode(&bytes.unwrap_or_default()).into_owned();
        Ok(Self { file, from_scan: request.scan.is_some(), finding: finding.clone(), reviewed })
    }

    /// `None` if the finding is stale in the file's present text.
    pub fn diagnostic(&self, present: &str) -> Option<Diagnostic> {
        let finding = &self.finding;
        let severity = match (finding.severity.blocks(), finding.unsure) {
            (true, false) => DiagnosticSeverity::Error,
            (true, true) => DiagnosticSeverity::Warning,
            (false, _) => DiagnosticSeverity::Information,
        };
        let mut message = format!("{}: {}", finding.severity, finding.messages().collect::<Vec<_>>().join("\nAlso: "));
        match (finding.line, finding.side) {
            (None, _) => message += &format!("\nThis quote was not found: {}", finding.quote.trim()),
            (_, Side::Old) => message += &format!("\nRemoved: {}", finding.quote.trim()),
            (_, Side::New) => {}
        }
        Some(Diagnostic {
            range: self.range(&present.lines().collect::<Vec<_>>())?,
            severity: Some(severity),
            code: Some(finding.id.clone().into()),
            source: Some("rolegate".into()),
            message: text::for_terminal(&message).into(),
            ..Diagnostic::default()
        })
    }

    fn range(&self, present: &[&str]) -> Option<gen_lsp_types::Range> {
        let reviewed: Vec<_> = self.reviewed.lines().collect();
        let first = self.finding.line.map(|line| line.saturating_sub(1) as usize);
        let Some(first) = first.filter(|first| *first < reviewed.len()) else {
            return Some(gen_lsp_types::Range::default());
        };
        let quoted = first..reviewed.len().min(first + self.finding.quote.lines().count().max(1));
        let (now, is_intact) = follow(&reviewed, present, quoted);
        match self.finding.side {
            Side::New => is_intact.then(|| span(present, now)),
            // Removed code that is back needs no finding.
            Side::Old => (!is_intact).then(|| {
                let place = Position::new(now.start.min(present.len().saturating_sub(1)) as u32, 0);
                gen_lsp_types::Range::new(place, place)
            }),
        }
    }
}

/// Where some lines of `before` are in `after`, and whether they are all still there, side by side.
fn follow(before: &[&str], after: &[&str], lines: Range<usize>) -> (Range<usize>, bool) {
    // The editor may know an encoding that the review read as replacement characters.
    let is_lossy = before.iter().any(|line| line.contains(char::REPLACEMENT_CHARACTER));
    let keys = |lines: &[&str]| -> Vec<String> {
        lines.iter().map(|line| line.trim_end().chars().filter(|c| !is_lossy || c.is_ascii()).collect()).collect()
    };
    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &keys(before), &keys(after), deadline);
    let step = steps.iter().map(|step| step.as_tag_tuple()).find(|(_, old, _)| old.contains(&lines.start));
    match step {
        Some((DiffTag::Equal, old, new)) => {
            let start = new.start + (lines.start - old.start);
            (start..start + lines.len(), lines.end <= old.end)
        }
        Some((_, _, new)) => (new, false),
        None => (0..0, false),
    }
}

/// From the first character of code to the last, in the UTF-16 units that the protocol counts.
fn span(text: &[&str], lines: Range<usize>) -> gen_lsp_types::Range {
    let at = |line: usize, before: &str| Position::new(line as u32, before.encode_utf16().count() as u32);
    let (first, last) = (text[lines.start], text[lines.end - 1]);
    let end = at(lines.end - 1, last.trim_end());
    gen_lsp_types::Range::new(at(lines.start, &first[..first.len() - first.trim_start().len()]).min(end), end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mended_line_is_not_taken_for_its_twin() {
        let before = ["def a():", "return x", "def b():", "return x"];
        assert_eq!(follow(&before, &["# new", "def a():", "return y", "def b():", "return x"], 1..2), (2..3, false));
        assert_eq!(follow(&before, &["# new", "def a():", "return y", "def b():", "return x"], 3..4), (4..5, true));
    }

    #[test]
    fn a_line_that_the_review_could_not_decode_is_still_followed() {
        assert_eq!(follow(&["name = 'caf\u{fffd}'"], &["", "name = 'café'"], 0..1), (1..2, true));
    }
}
