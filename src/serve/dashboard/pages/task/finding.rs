//! One finding of a review.

use maud::{Markup, html};

use crate::serve::dashboard::html::{markdown, output};
use crate::workflow::verdict::Finding;

/// Away from the diff, so with its place and its code.
pub(super) fn with_its_code(finding: &Finding, url: Option<String>) -> Markup {
    let place = html! { code { (finding.path) @if let Some(line) = finding.line { ":" (line) } } };
    let place = html! { @if let Some(url) = url { a href=(url) { (place) } } @else { (place) } };
    card(finding, Some(place))
}

/// With no place, it stands under its line of the diff, and does not repeat the code.
pub(super) fn card(finding: &Finding, place: Option<Markup>) -> Markup {
    let (tone, kind) = if finding.severity.blocks() { ("bad", "blocker") } else { ("warn", "suggestion") };
    html! {
        article.finding id={ "finding-" (finding.id) } {
            p.meta {
                span class={ "tag " (tone) } { (finding.severity) " " (kind) }
                @if let Some(place) = &place { (place) }
                @if finding.unsure { span { "unsure" } }
                span.grow { (finding.lenses.join(", ")) }
                code title="Its id, for `rolegate feedback`" { (finding.id) }
            }
            @if place.is_some() && !finding.quote.trim().is_empty() { (output(&finding.quote)) }
            @for message in finding.messages() { (markdown(message)) }
        }
    }
}
