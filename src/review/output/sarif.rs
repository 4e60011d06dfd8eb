//! A verdict as SARIF 2.1.0, for code scanning and editors.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::rule;
use crate::text;
use crate::workflow::verdict::{Finding, Side, Unread, Verdict};

pub fn document(verdict: &Verdict) -> Value {
    let lenses: BTreeSet<_> = verdict.findings().map(rule).collect();
    let rules = lenses.iter().map(|lens| json!({"id": lens, "shortDescription": {"text": format!("The {lens} lens")}}));
    let failed = verdict.coverage.failed.iter().map(|file| notification("error", file));
    let skipped = verdict.coverage.skipped.iter().map(|file| notification("note", file));
    let abridged = verdict.coverage.abridged.iter();
    let abridged = abridged.map(|file| Unread::new(&file.path, format!("read without {}", file.reason)));
    let abridged = abridged.map(|file| notification("note", &file));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "rolegate", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": verdict.coverage.failed.is_empty(),
                "toolExecutionNotifications": Value::from_iter(failed.chain(skipped).chain(abridged)),
            }],
            "results": Value::from_iter(verdict.findings().map(result)),
            "properties": {"verdict": verdict.verdict, "summary": verdict.summary, "model": verdict.reviewer_model},
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let level = match (finding.severity.blocks(), finding.unsure) {
        (true, false) => "error",
        (true, true) => "warning",
        (false, _) => "note",
    };
    let mut place = location(&finding.path);
    let mut words = finding.messages().collect::<Vec<_>>().join("\n\n");
    match (finding.line, finding.side) {
        (Some(line), Side::New) => {
            place["physicalLocation"]["region"] = json!({"startLine": line, "snippet": {"text": finding.quote}});
        }
        // A region is read against the new file, where this number is another line's.
        (Some(line), Side::Old) => words = format!("At removed line {line}: {words}"),
        (None, _) => {}
    }
    json!({
        "ruleId": rule(finding),
        "level": level,
        "message": message(&words),
        "locations": [place],
        "partialFingerprints": {"rolegate/v1": finding.id},
        "properties": {"severity": finding.severity, "lenses": finding.lenses},
    })
}

fn notification(level: &str, file: &Unread) -> Value {
    json!({"level": level, "message": message(&file.reason), "locations": [location(&file.path)]})
}

/// In SARIF's plain text, `[words](target)` is a link.
fn message(words: &str) -> Value {
    json!({"text": words.replace("](", "] (")})
}

fn location(path: &str) -> Value {
    let uri = text::for_url_path(path.trim_start_matches('/'));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}}})
}
