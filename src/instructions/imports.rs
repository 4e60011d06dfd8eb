//! Finds the `@path` imports in Markdown, as Claude Code reads them.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// An `@` within a word, as in an address, starts none.
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[\s(\[*：（])[_]*@((?:[^\s\\，。；、）]|\\ )+)").expect("the pattern is valid"));

/// Each path as it is written, in order. Code and comments hold none.
pub fn imports(markdown: &str) -> Vec<String> {
    if !markdown.contains('@') {
        return Vec::new();
    }
    let is_inert = |event: &Event<'_>, source: &str| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => source.trim_start().starts_with("<!--"),
        _ => false,
    };
    let events = Parser::new(markdown).into_offset_iter();
    let inert = Vec::from_iter(events.filter_map(|(event, at)| is_inert(&event, &markdown[at.clone()]).then_some(at)));
    let paths = IMPORT.captures_iter(markdown).filter_map(|found| found.get(1));
    paths
        .filter(|path| !inert.iter().any(|range| range.contains(&path.start())))
        .filter_map(|path| path.as_str().split('#').next())
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '*', '_']).replace("\\ ", " "))
        .filter(|path| !path.is_empty() && !path.starts_with('~'))
        .collect()
}

/// Whether it says nothing of its own.
pub fn is_only_imports(markdown: &str) -> bool {
    markdown.split_whitespace().all(|word| word.starts_with('@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_in_prose_alone() {
        let markdown = "@a.md\nSee @docs/__b__.md, **@c.md** and (@d\\ e.md#top). Mail x@f.md or see @~/g.md.\n\n\
                        `see @h.md`\n\n```\n@i.md\n```\n\n    @j.md\n\n<!--\n@k.md\n-->\n\n- 见：@l.md。";
        assert_eq!(imports(markdown), ["a.md", "docs/__b__.md", "c.md", "d e.md", "l.md"]);
    }
}
