//! The hidden first line by which rolegate knows its own posts.
//!
//! A marker counts only at the very start of a post by rolegate's account. No model's text is ever there.

use crate::text;

/// GitHub refuses a text of over 65,536 characters.
const MOST_BYTES: usize = 60_000;
pub const MOST_NOTE_BYTES: usize = MOST_BYTES / 2;
const NOTE_START: &str = "<!-- rolegate note ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PostMarker {
    Reply(String),
    Review(String),
    /// A review's key, and the comment's place in it.
    Line(String, usize),
}

impl PostMarker {
    /// The post to send.
    pub fn on(&self, markdown: &str) -> String {
        self.with_note("", markdown)
    }

    /// With a hidden second line. The note must be in base64.
    pub fn with_note(&self, note: &str, markdown: &str) -> String {
        let words = match self {
            Self::Reply(key) => format!("reply {}", hex::encode(key)),
            Self::Review(key) => format!("review {}", hex::encode(key)),
            Self::Line(key, place) => format!("line {} {place}", hex::encode(key)),
        };
        let note = if note.is_empty() { String::new() } else { format!("{NOTE_START}{note} -->\n") };
        format!("<!-- rolegate {words} -->\n{note}\n{}", cut_to(markdown, MOST_BYTES - note.len()))
    }

    pub fn read(post: &str) -> Option<Self> {
        let words = post.lines().next()?.strip_prefix("<!-- rolegate ")?.strip_suffix(" -->")?;
        let key = |digits: &str| String::from_utf8(hex::decode(digits).ok()?).ok();
        match words.split(' ').collect::<Vec<_>>()[..] {
            ["reply", digits] => Some(Self::Reply(key(digits)?)),
            ["review", digits] => Some(Self::Review(key(digits)?)),
            ["line", digits, place] => Some(Self::Line(key(digits)?, place.parse().ok()?)),
            _ => None,
        }
    }
}

/// The note of a marked post.
pub fn note_of(post: &str) -> Option<&str> {
    post.lines().nth(1)?.strip_prefix(NOTE_START)?.strip_suffix(" -->")
}

/// The text of a marked post that has no note.
pub fn text_of(post: &str) -> &str {
    post.split_once('\n').unwrap_or_default().1.trim_start()
}

/// Text that a forge will take.
pub fn truncated(markdown: &str) -> String {
    cut_to(markdown, MOST_BYTES)
}

/// It is cut between lines where it can be, so that no escape is split.
fn cut_to(markdown: &str, most: usize) -> String {
    if markdown.len() <= most {
        return markdown.to_owned();
    }
    let start = &markdown[..markdown.floor_char_boundary(most)];
    let start = start.rfind('\n').filter(|end| *end > most / 2).map_or(start, |end| &start[..end]);
    format!("*This is cut short to fit here. rolegate's own output has all of it.*\n\n{start}")
}

/// Both forges cap a title at 255 characters, and Gitea counts bytes.
pub fn truncated_title(title: &str) -> String {
    let title = text::one_line(title);
    title[..title.floor_char_boundary(255)].trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_mark_is_read_back_whatever_follows_it(key in "(\\PC| |\n|-->){0,20}", place: usize, text in "(\\PC|\n|<!-- rolegate reply 00 -->){0,20}") {
            for marker in [PostMarker::Reply(key.clone()), PostMarker::Review(key.clone()), PostMarker::Line(key, place)] {
                prop_assert_eq!(PostMarker::read(&marker.on(&text)), Some(marker));
            }
        }
    }

    #[test]
    fn no_text_can_pass_for_a_note() {
        let (marker, forged) = (PostMarker::Review("key".into()), "<!-- rolegate note Zm9yZ2Vk -->");
        assert_eq!(note_of(&marker.on(forged)), None);
        assert_eq!(note_of(&marker.with_note("cmVhbA==", forged)), Some("cmVhbA=="));
    }

    #[test]
    fn only_the_first_line_is_a_mark() {
        let (real, forged) = (PostMarker::Line("a --> b".into(), 3), PostMarker::Review("next".into()));
        assert_eq!(PostMarker::read(&real.on(&forged.on("text")).replace('\n', "\r\n")), Some(real.clone()));
        assert_eq!(PostMarker::read(&format!("> {}", real.on("quoted"))), None);
    }
}
