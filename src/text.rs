//! Keeps text from users, models and repositories as text, wherever it is shown.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

/// Bytes as text. A byte-order mark selects UTF-16, and anything else is UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Spells out each character that could control a terminal or reorder what it shows.
pub fn for_terminal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n' && c != '\t') {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Text that Markdown shows as it is: no markup, link, image or mention.
pub fn for_markdown(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in for_terminal(text).chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' | '$' => shown.extend(['\\', c]),
            // Forges find mentions after rendering, so an escape is not enough.
            '@' => shown.push_str("@\u{200b}"),
            _ => shown.push(c),
        }
    }
    shown
}

/// Text as one part of a URL's path or query.
pub fn for_url(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// A file's or a branch's name in a URL's path, where its slashes stay.
pub fn for_url_path(name: &str) -> String {
    Vec::from_iter(name.split('/').map(for_url)).join("/")
}

/// A Markdown code block that the text can't close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// The words on one line, for a title or a trailer.
pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// With no colours, cursor moves, links or titles. Unlike a terminal's parser, it lets none that is left open swallow
/// the rest.
pub fn without_escapes(text: &str) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-B])").expect("the pattern is valid")
    });
    if text.contains('\x1b') { ESCAPES.replace_all(text, "") } else { text.into() }
}

/// The start and the end of the text in about `limit` bytes, saying how much is missing between them.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    // The end gets more room, since that is where a command says how it failed.
    let start = text.floor_char_boundary(limit / 3);
    let end = text.ceil_char_boundary(text.len() - (limit - limit / 3));
    format!("{}\n[… {} bytes cut …]\n{}", &text[..start], end - start, &text[end..]).into()
}

/// [`clip`], on one line.
pub fn excerpt(text: &str, limit: usize) -> String {
    one_line(&clip(text, limit))
}

/// Such as `950`, `12.3k` or `4.1M`.
pub fn count(tokens: u64) -> String {
    match tokens {
        ..1_000 => tokens.to_string(),
        1_000..999_950 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(for_terminal("a\x1b[2J\r\nb\rc\u{202e}"), "a\\u{1b}[2J\nb\\rc\\u{202e}");
    }

    #[test]
    fn markup_and_mentions_are_inert() {
        assert_eq!(for_markdown("![x](y) <b> @all"), "!\\[x\\](y) \\<b\\> @\u{200b}all");
        assert_eq!(fenced("a ``` b"), "````\na ``` b\n````");
    }

    #[test]
    fn clipping_keeps_both_ends_and_counts_the_rest() {
        assert_eq!(clip("一二三四五六", 9), "一\n[… 9 bytes cut …]\n五六");
        assert_eq!(clip("short", 9), "short");
    }
}
