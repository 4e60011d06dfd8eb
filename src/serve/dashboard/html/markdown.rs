//! A model's Markdown, with nothing in it that loads, runs or passes for the page's own parts.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use url::Url;

pub fn markdown(text: &str) -> Markup {
    // For each link or image that is open, the address to spell out in its place.
    let mut spelled = Vec::new();
    let events =
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(|event| match event {
            Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { ref dest_url, .. }) if is_web_link(dest_url) => {
                spelled.push(None);
                event
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                spelled.push(Some(dest_url));
                Event::Text("".into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                spelled.pop().flatten().map_or(event, |address| Event::Text(format!(" ({address})").into()))
            }
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Heading { .. }) => {
                Event::Start(Tag::Heading { level: HeadingLevel::H4, id: None, classes: Vec::new(), attrs: Vec::new() })
            }
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H4)),
            // An alignment would be an inline style.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            event => event,
        });
    // A wide table scrolls, from the keyboard too.
    let events = events.flat_map(|event| match event {
        Event::Start(Tag::Table(_)) => [Some(Event::Html(r#"<div class="scrolls" tabindex="0">"#.into())), Some(event)],
        Event::End(TagEnd::Table) => [Some(event), Some(Event::Html("</div>".into()))],
        event => [Some(event), None],
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events.flatten());
    html! { div.prose { (PreEscaped(rendered)) } }
}

/// Without its slashes, a browser would resolve the address against the dashboard's secret path.
pub fn is_web_link(address: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| address.starts_with(scheme)) && Url::parse(address).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_links_stay_live() {
        let text =
            "[a](https://example.org) [b](javascript:f()) [c](http:chat) ![d](https://example.org/d.png) <i>e</i>";
        assert_eq!(
            markdown(text).into_string(),
            "<div class=\"prose\"><p><a href=\"https://example.org\">a</a> b (javascript:f()) c (http:chat) \
             d (https://example.org/d.png) &lt;i&gt;e&lt;/i&gt;</p>\n</div>"
        );
    }
}
