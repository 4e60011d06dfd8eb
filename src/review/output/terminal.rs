//! A verdict or a preview as text: with excerpts for a person, or terse for an agent.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use super::{by_reason, counted, grade, headline, tally};
use crate::messages::review::place;
use crate::review::preview::Preview;
use crate::text;
use crate::workflow::verdict::{Finding, Side, Unread, Verdict};

pub fn for_person(verdict: &Verdict, in_colour: bool) -> String {
    let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
    let mut page: String = verdict.findings().map(|finding| excerpt(finding, &renderer) + "\n\n").collect();
    let _ = write!(page, "{}\n\n", text::for_terminal(&verdict.summary));
    page.push_str(&unread("Skipped", &verdict.coverage.skipped));
    page.push_str(&abridged(&verdict.coverage.abridged));
    page.push_str(&unread("Failed", &verdict.coverage.failed));
    if verdict.findings().next().is_some() {
        page.push_str("If a finding is wrong, `rolegate feedback ID wrong` keeps it from being raised again.\n");
    }
    let _ = writeln!(page, "{}. {}", headline(verdict), tally(verdict));
    page
}

/// A line for each finding and for each failure.
pub fn for_agent(verdict: &Verdict) -> String {
    let mut page = format!("{}: {}\n", verdict.verdict, tally(verdict));
    for finding in verdict.findings() {
        let place = match (finding.line, finding.side) {
            (Some(line), Side::New) => format!(":{line}"),
            _ => format!(" ({})", place(finding)),
        };
        let messages = finding.messages().collect::<Vec<_>>().join(" Also: ");
        page.push_str(&line(&format!("{}{place}: {} [{}] {messages}", finding.path, grade(finding), finding.id)));
    }
    page + &unread("failed", &verdict.coverage.failed) + &abridged(&verdict.coverage.abridged)
}

pub fn preview(preview: &Preview) -> String {
    let mut page = String::new();
    for file in &preview.files {
        let labels: Vec<_> = file.rules.iter().map(|rule| rule.label.as_str()).collect();
        let rules = if labels.is_empty() { "none".into() } else { labels.join(", ") };
        page.push_str(&line(&format!("{} (+{} -{}), rules: {rules}", file.path, file.added, file.removed)));
    }
    for (fate, files) in [("skipped", &preview.skipped), ("fails", &preview.failed)] {
        page.extend(files.iter().map(|file| line(&format!("{} {fate}: {}", file.path, file.reason))));
    }
    page.push_str(&abridged(&preview.abridged));
    if preview.calls == 0 {
        return page + "There is nothing to review.\n";
    }
    let Preview { files, lenses, calls, input_tokens, cacheable_tokens, .. } = preview;
    let _ = write!(page, "\n{}", line(&format!("Lenses: {}", lenses.join(", "))));
    let _ = writeln!(page, "{} in at least {}.", counted(files.len(), "file"), counted(*calls, "call"));
    let _ =
        writeln!(page, "About {input_tokens} input tokens, of which a provider's cache can serve {cacheable_tokens}.");
    page
}

fn excerpt(finding: &Finding, renderer: &Renderer) -> String {
    let level = if finding.severity.blocks() { Level::ERROR } else { Level::WARNING };
    let words = |message: &str| text::for_terminal(&text::one_line(message));
    let title = level.with_name(grade(finding)).primary_title(words(&finding.message)).id(&finding.id);
    let (path, code) = (words(&finding.path), text::for_terminal(finding.quote.trim_end()));
    let report = match finding.line {
        Some(line) => {
            let span = code.len() - code.trim_start().len()..code.len();
            let mark = AnnotationKind::Primary.span(span).label((finding.side == Side::Old).then_some("removed"));
            title.element(Snippet::source(&code).path(path).line_start(line as usize).fold(false).annotation(mark))
        }
        None => {
            title.element(Origin::path(path)).element(Level::NOTE.message(format!("this quote was not found: {code}")))
        }
    };
    let also = finding.also.iter().map(|message| Level::NOTE.with_name("also").message(words(message)));
    let lenses = Level::NOTE.with_name("raised by").message(words(&finding.lenses.join(", ")));
    let proof = finding.proof.iter().map(|proof| text::for_terminal(&proof.session()));
    let proof = proof.map(|session| Level::NOTE.with_name("proof").message(session));
    renderer.render(&[report.elements(also).elements(proof).element(lenses)])
}

fn abridged(files: &[Unread]) -> String {
    by_reason(files).iter().map(|(data, paths)| line(&format!("Left out of {paths}: {data}"))).collect()
}

fn unread(fate: &str, files: &[Unread]) -> String {
    by_reason(files).iter().map(|(reason, paths)| line(&format!("{fate} {paths}: {reason}"))).collect()
}

fn line(words: &str) -> String {
    text::for_terminal(&text::one_line(words)) + "\n"
}
