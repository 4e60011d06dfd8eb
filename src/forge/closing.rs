//! Keeps a text from closing issues.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    let verb = r"clos(?:e|es|ed)|fix(?:es|ed)?|resolv(?:e|es|ed)|reopen(?:s|ed)?";
    let issue =
        r"(?:[A-Za-z0-9_.\\-]+/[A-Za-z0-9_.\\-]+)?\\?[#!][0-9]|gh-[0-9]|https?://[!-~]+/(?:issues|pulls?)/[0-9]";
    Regex::new(&format!(r"(?i)((?:{verb})[\s:*_]+)([<\[(]?(?:{issue}))")).expect("the pattern is valid")
});

/// Turns `fixes #7` into `fixes issue #7`, which forges link and don't act on. Only the merger closes an issue.
pub fn without_closing_words(text: &str) -> Cow<'_, str> {
    // Most texts name no issue, and compiling the pattern would slow each commit.
    let may_name_one = text.contains(['#', '!']) || text.contains("://") || text.to_ascii_lowercase().contains("gh-");
    if may_name_one { CLOSING.replace_all(text, "${1}issue ${2}") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_close_an_issue_becomes_a_mention() {
        for issue in ["#7", "\\#7", "!7", "org/name#7", "GH-7", "https://github.com/org/name/issues/7"] {
            let defused = without_closing_words(&format!("A. **Fixes:** {issue}")).into_owned();
            assert_eq!(defused, format!("A. **Fixes:** issue {issue}"));
            assert_eq!(without_closing_words(&defused), defused);
        }
        assert_eq!(without_closing_words("Fix the total, as #7 asks"), "Fix the total, as #7 asks");
    }
}
