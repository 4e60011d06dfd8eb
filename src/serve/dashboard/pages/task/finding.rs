//! One finding of a review.

use maud::{Markup, html};

use crate::serve::dashboard::html::{markdown, output};
use crate::workflow::verdict::Finding;

/// Under its line of the diff.
pub(super) fn on_its_line(finding: &Finding) -> Markup {
    card(finding, html! {}, html! {})
}

/// Away from the diff, so with its place and its code.
pub(super) fn with_its_code(finding: &Finding, url: Option<String>) -> Markup {
    let place = html! { code { (finding.path) @if let Some(line) = finding.line { ":" (line) } } };
    let place = html! { @if let Some(url) = url { a href=(url) { (place) } } @else { (place) } };
    card(finding, place, html! { @if !finding.quote.trim().is_empty() { (output(&finding.quote)) } })
}

fn card(finding: &Finding, place: Markup, code: Markup) -> Markup {
    let (tone, kind) = if finding.severity.blocks() { ("bad", "blocker") } else { ("warn", "suggestion") };
    html! {
        article.finding id={ "finding-" (finding.id) } {
            p.meta {
                span class={ "tag " (tone) } { (finding.severity) " " (kind) }
                (place)
                @if finding.unsure { span { "unsure" } }
                span.grow { (finding.lenses.join(", ")) }
                code title="Its id, for `rolegate feedback`" { (finding.id) }
            }
            (code)
            @for message in finding.messages() { (markdown(message)) }
        }
    }
}
