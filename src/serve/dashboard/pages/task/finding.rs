//! One finding of a review.

use maud::{Markup, html};

use crate::config::{language, say};
use crate::messages::review::proven;
use crate::serve::dashboard::html::{markdown, output, record};
use crate::workflow::verdict::Finding;

/// Away from the diff, so with its place and its code.
pub(super) fn with_its_code(finding: &Finding, url: Option<String>) -> Markup {
    let place = record::place(finding);
    let place = html! { @if let Some(url) = url { a href=(url) { (place) } } @else { (place) } };
    card(finding, Some(place))
}

/// With no place, it stands under its line of the diff, and does not repeat the code.
pub(super) fn card(finding: &Finding, place: Option<Markup>) -> Markup {
    html! {
        article.finding id={ "finding-" (finding.id) } {
            p.meta {
                (record::severity(finding))
                @if let Some(place) = &place { (place) }
                @if finding.unsure { span { (say!("unsure", "不确定")) } }
                span.lenses { (language().list(&finding.lenses)) }
                code title=(say!("Its id, for `rolegate feedback`", "它的编号，用于 `rolegate feedback`")) { (finding.id) }
            }
            @if place.is_some() && !finding.quote.trim().is_empty() { (output(&finding.quote)) }
            @for message in finding.messages() { (markdown(message)) }
            @if let Some(proof) = &finding.proof { p { (proven(language())) } (output(&proof.session())) }
        }
    }
}
