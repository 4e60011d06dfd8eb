//! A verdict as GitLab's Code Quality report.

use serde_json::{Value, json};

use super::{grade, rule};
use crate::digest;
use crate::messages::review::place;
use crate::workflow::verdict::{Finding, Severity, Side, Unread, Verdict};

/// A failed file is an entry too, or an incomplete review would pass for a clean one.
pub fn document(verdict: &Verdict) -> Value {
    verdict.findings().map(of_finding).chain(verdict.coverage.failed.iter().map(of_failure)).collect()
}

fn of_finding(finding: &Finding) -> Value {
    let severity = match finding.severity {
        Severity::P0 | Severity::P1 if finding.unsure => "major",
        Severity::P0 => "blocker",
        Severity::P1 => "critical",
        Severity::P2 | Severity::None => "minor",
    };
    // GitLab needs a line of the new file.
    let line = finding.line.filter(|_| finding.side == Side::New);
    let place = if line.is_some() { String::new() } else { format!(", {}", place(finding)) };
    let words = format!("{}{place}: {}", grade(finding), Vec::from_iter(finding.messages()).join(" "));
    entry(&words, rule(finding), &finding.id, severity, &finding.path, line.unwrap_or(1))
}

fn of_failure(Unread { path, reason }: &Unread) -> Value {
    entry(&format!("Not reviewed: {reason}"), "coverage", &digest::of(path), "major", path, 1)
}

fn entry(description: &str, check: &str, fingerprint: &str, severity: &str, path: &str, line: u32) -> Value {
    json!({
        "description": description,
        "check_name": format!("rolegate/{check}"),
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    })
}
