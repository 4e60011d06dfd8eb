//! A verdict as a review on a pull request.

use std::fmt::Write;

use super::{by_reason, counted, grade, grouped, headline, tally};
use crate::forge::{LineComment, ReviewPost};
use crate::language::Language;
use crate::messages::review::{place, proven, withdrawn};
use crate::text;
use crate::workflow::Commit;
use crate::workflow::verdict::{Finding, Rounds, Unread, Verdict};

const ID_START: &str = "<sub>finding ";

/// The whole review as one comment.
pub fn comment(verdict: &Verdict, head: &Commit) -> String {
    body(verdict, head, |_| None)
}

/// The last round. New blockers go on their lines, and the rest in the body. No finding is spelt out twice.
pub fn post(Rounds { verdict, head, reported, .. }: &Rounds, key: String) -> ReviewPost {
    let new_blockers = verdict.blockers.iter().filter(|blocker| !reported.contains(&blocker.id));
    let on_its_line = |blocker: &Finding| {
        let markdown = format!("**{}** {}", grade(blocker), explanation(blocker));
        Some(LineComment { path: blocker.path.clone(), line: blocker.line?, side: blocker.side, markdown })
    };
    let markdown = body(verdict, head, |finding| {
        if reported.contains(&finding.id) {
            Some("reported earlier, and still open")
        } else {
            (finding.severity.blocks() && finding.line.is_some()).then_some("see the comment on that line")
        }
    });
    let comments = new_blockers.filter_map(on_its_line).collect();
    ReviewPost { key, head: head.clone(), markdown, comments, rounds: None }
}

/// The id of the finding in one of [`post`]'s line comments.
pub fn finding_id(markdown: &str) -> Option<&str> {
    markdown.rsplit_once(ID_START)?.1.split(' ').next()
}

/// `elsewhere` says where to read a finding that is only named here.
fn body(verdict: &Verdict, head: &Commit, elsewhere: impl Fn(&Finding) -> Option<&'static str>) -> String {
    let mut page = format!("## {}\n\n{}\n\n", headline(verdict), prose(&verdict.summary));
    let _ = write!(page, "Commit {head}, reviewed by {}. {}\n\n", inline(&verdict.reviewer_model.0), tally(verdict));
    if !verdict.coverage.failed.is_empty() {
        let _ = write!(page, "### Not reviewed\n\n{}\n", reasons(&verdict.coverage.failed));
    }
    page.push_str(&by_file(&verdict.blockers, &elsewhere));
    page.extend((!verdict.withdrawn.is_empty()).then_some("### Withdrawn\n\n"));
    for finding in &verdict.withdrawn {
        let _ = write!(page, "{}\n\n{}\n\n", inline(&withdrawn(finding, Language::English)), explanation(finding));
    }
    if !verdict.suggestions.is_empty() {
        let title = format!("{} (P2)", counted(verdict.suggestions.len(), "suggestion"));
        page.push_str(&folded(&title, &by_file(&verdict.suggestions, &elsewhere)));
    }
    if !verdict.coverage.skipped.is_empty() {
        let title = counted(verdict.coverage.skipped.len(), "skipped file");
        page.push_str(&folded(&title, &reasons(&verdict.coverage.skipped)));
    }
    if !verdict.coverage.abridged.is_empty() {
        let title = format!("{} read without embedded data", counted(verdict.coverage.abridged.len(), "file"));
        page.push_str(&folded(&title, &reasons(&verdict.coverage.abridged)));
    }
    page.trim_end().to_owned()
}

fn by_file(findings: &[Finding], elsewhere: impl Fn(&Finding) -> Option<&'static str>) -> String {
    let mut page = String::new();
    for (path, findings) in grouped(findings, |finding| &finding.path) {
        let _ = write!(page, "### {}\n\n", inline(path));
        for finding in findings {
            let _ = write!(page, "**{}**, {}", grade(finding), place(finding));
            let _ = match elsewhere(finding) {
                Some(pointer) => write!(page, ": {pointer}.\n\n"),
                None => write!(
                    page,
                    "\n\n{}\n\n{}\n\n",
                    text::fenced(&text::for_terminal(&finding.quote)),
                    explanation(finding)
                ),
            };
        }
    }
    page
}

fn explanation(finding: &Finding) -> String {
    let messages: Vec<_> = finding.messages().map(prose).collect();
    let proof = finding.proof.as_ref().map(|proof| {
        format!("\n\n{}\n\n{}", proven(Language::English), text::fenced(&text::for_terminal(&proof.session())))
    });
    format!(
        "{}{}\n\n{ID_START}{} · {}</sub>",
        messages.join("\n\nAlso: "),
        proof.unwrap_or_default(),
        finding.id,
        inline(&finding.lenses.join(", "))
    )
}

fn reasons(unread: &[Unread]) -> String {
    by_reason(unread).iter().map(|(reason, paths)| format!("- {}: {}\n", inline(paths), inline(reason))).collect()
}

fn folded(title: &str, content: &str) -> String {
    format!("<details>\n<summary>{title}</summary>\n\n{}\n\n</details>\n\n", content.trim_end())
}

fn inline(words: &str) -> String {
    text::for_markdown(&text::one_line(words))
}

/// A model's words as plain text. Only its `code spans` keep their form, since nothing in one is active.
fn prose(words: &str) -> String {
    let line = |line: &str| {
        let parts: Vec<_> = line.split('`').collect();
        let is_paired = parts.len() % 2 == 1 && !line.contains("``");
        // A bare URL would swallow a backtick that touches it, and so leave the span's content outside any span.
        let stands_free = |before: &&str| matches!(before.rsplit(' ').next(), Some("" | "("));
        if !is_paired || !parts[..parts.len() - 1].iter().step_by(2).all(stands_free) {
            return text::for_markdown(line);
        }
        let shown = parts
            .iter()
            .enumerate()
            .map(|(at, part)| if at % 2 == 1 { text::for_terminal(part) } else { text::for_markdown(part) });
        shown.collect::<Vec<_>>().join("`")
    };
    words.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sound_code_span_keeps_its_form() {
        assert_eq!(prose("`<b>` and (`a_b`) <i>"), r"`<b>` and (`a_b`) \<i\>");
        assert_eq!(prose("`<b>\n`"), "\\`\\<b\\>\n\\`");
        assert_eq!(prose("http://a.example/`x <b>`"), r"http://a.example/\`x \<b\>\`");
    }
}
