//! Tells a change of spacing that has no meaning. In any doubt, the file is reviewed.

use super::paths::{extension, is_among};

/// Languages in which indentation and the spaces between tokens mean nothing.
const FREE_FORM: &str = "c h cc cpp cxx hh hpp hxx cs go java js mjs cjs ts mts cts json proto rs";

pub fn is_all_that_changed(path: &str, old: &str, new: &str) -> bool {
    let extension = extension(path);
    let keeps_indentation = is_among(&extension, "py pyi");
    if !keeps_indentation && !is_among(&extension, FREE_FORM) {
        return false;
    }
    // Bytes that are not UTF-8 all read alike, so a change among them would pass for none.
    if new.contains(char::REPLACEMENT_CHARACTER) {
        return false;
    }
    let backticks_quote = is_among(&extension, "go js mjs cjs ts mts cts");
    let meaning = |line| (keeps_indentation.then(|| indentation(line)), tokens(line.trim_ascii()));
    let (before, after) = (Vec::from_iter(filled_lines(old)), Vec::from_iter(filled_lines(new)));
    before.len() == after.len()
        && before.into_iter().zip(after).all(|(old, new)| old == new || meaning(old) == meaning(new))
        && ![old, new].iter().any(|text| may_quote_across_lines(text, backticks_quote))
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_ascii().is_empty())
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Inside such a string every space counts, and only a parser could say where it ends.
fn may_quote_across_lines(text: &str, backticks_quote: bool) -> bool {
    text.lines().any(|line| {
        let is_left_open = |quote| line.matches(quote).count() % 2 == 1;
        let opens_by_marker = ["'''", "\"\"\"", "R\"", "r#", "@\"", "\\\""].iter().any(|marker| line.contains(marker));
        let hides_a_quote = line.contains("'\"'");
        is_left_open('"')
            || opens_by_marker
            || hides_a_quote
            || line.trim_end().ends_with('\\')
            || (backticks_quote && line.contains('`'))
    })
}

/// A line that may hold a string, a regular expression or a macro is one token.
fn tokens(line: &str) -> Vec<&str> {
    if line.contains(['"', '\'', '`', '/', '#', '\r']) {
        return vec![line];
    }
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.') || !byte.is_ascii();
    let stands_alone = |byte: u8| b"()[]{},;".contains(&byte);
    let mut tokens = Vec::new();
    for mut rest in line.split_ascii_whitespace() {
        let joins = |a: &u8, b: &u8| is_word(*a) == is_word(*b) && !stands_alone(*a) && !stands_alone(*b);
        for length in rest.as_bytes().chunk_by(joins).map(<[u8]>::len) {
            let (token, after) = rest.split_at(length);
            tokens.push(token);
            rest = after;
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_a_formatter_does_has_no_meaning() {
        assert!(is_all_that_changed("a.c", "if(é==1){\nf(a,b);\n}\n", "if (é == 1) {\r\n\r\n\tf(a, b);  \r\n}"));
        assert!(is_all_that_changed("a.py", "if a:\n  b=1 \n", "if a:\n\n  b = 1\n"));
    }

    #[test]
    fn spacing_that_may_have_a_meaning_is_a_change() {
        for (path, old, new) in [
            ("a.py", "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n"),
            ("a.py", "s = '''\nx\n'''\n", "s = '''\n\nx\n'''\n"),
            ("a.c", "s = \"a b\";\n", "s = \"a  b\";\n"),
            ("a.c", "a = b - -c;\n", "a = b --c;\n"),
            ("a.c", "#define f(x) x\n", "#define f (x) x\n"),
            ("a.js", "s = `\nx\n`;\n", "s = `\n  x\n`;\n"),
            ("a.js", "return x;\n", "return\nx;\n"),
            ("a.js", "return x;\n", "return\rx;\n"),
            ("a.rs", "let s = \"\nx\n\";\n", "let s = \"\n x\n\";\n"),
            ("a.py", "a = 'g\u{fffd}'\nb=1\n", "a = 'g\u{fffd}'\nb = 1\n"),
            ("a.sh", "a=1\n", "a = 1\n"),
            ("Makefile", "a:\n\tb\n", "a:\n  b\n"),
        ] {
            assert!(!is_all_that_changed(path, old, new), "{new}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn a_line_is_its_tokens_and_the_spaces_between_them(line in "[-+=a1_.é账(),;\"/ \t]{0,20}") {
            let bare = |text: &str| text.replace([' ', '\t'], "");
            prop_assert_eq!(bare(&tokens(&line).concat()), bare(&line));
        }

        #[test]
        fn only_the_spaces_that_join_or_part_no_tokens_are_free(
            pieces in prop::collection::vec(("[ab1é]{1,2}|[-+=]{1,2}|[(),;]", "[ \t]{1,3}"), 2..12),
            pick: prop::sample::Index,
        ) {
            let words: Vec<_> = pieces.iter().map(|(word, _)| word.as_str()).collect();
            let respaced: String = pieces.iter().map(|(word, space)| format!("{space}{word}")).collect();
            let respaced = format!("\r\n{respaced}\r\n");
            prop_assert!(is_all_that_changed("a.c", &words.join(" "), &respaced));

            let (left, right) = words.split_at(1 + pick.index(words.len() - 1));
            let (left, right) = (left.join(" "), right.join(" "));
            let fuses = [['a', 'b', '1', 'é'], ['-', '+', '=', '=']].iter().any(|kind| left.ends_with(*kind) && right.starts_with(*kind));
            prop_assert_eq!(is_all_that_changed("a.c", &words.join(" "), &format!("{left}{right}")), !fuses);
        }
    }
}
