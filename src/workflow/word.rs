//! Recognises a merge order. A message is one only if the whole of it is.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{Strategy, TaskId};

/// Far more than any order needs, so that a pasted log is not even looked at.
const LONGEST_ORDER: usize = 4_000;

const YES: [&str; 8] = ["yes", "y", "yes please", "yes, please", "是", "是的", "好", "好的"];

static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    let task = "(?:pm-task-|(?:tasks? |任务 ?)?#?)[0-9]+";
    let pattern = format!(
        "^(?:(?:ok|okay|yes|please|好的|好|请) ?,? ?)?(?:merge|合并|合) ?\
         (?:it|(?<all>all|全部)|(?<tasks>{task}(?:(?: ?(?:, ?and|,|and|、|和) ?| ){task})*))?\
         (?<anyway> ?anyway)?(?: ?吧|,? please)?$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub selection: Selection,
    /// `None` leaves it to the repository's setting.
    pub strategy: Option<Strategy>,
    pub overriding: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selection {
    /// The one task that is ready.
    Only,
    All,
    Named(BTreeSet<TaskId>),
}

impl Order {
    pub fn parse(message: &str) -> Option<Self> {
        let message = normalised(message)?;
        let parts = ORDER.captures(&message)?;
        let selection = match (parts.name("all"), parts.name("tasks")) {
            (Some(_), _) => Selection::All,
            (_, Some(tasks)) => {
                let numbers = tasks.as_str().split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
                Selection::Named(numbers.map(|digits| digits.parse().ok()).collect::<Option<_>>()?)
            }
            (None, None) => Selection::Only,
        };
        Some(Self { selection, strategy: None, overriding: parts.name("anyway").is_some() })
    }
}

/// Whether the message agrees to the engine's question, and says nothing more.
pub(super) fn is_yes(message: &str) -> bool {
    normalised(message).is_some_and(|message| YES.contains(&message.as_str()))
}

/// Without case, width, extra spaces or a closing mark.
fn normalised(message: &str) -> Option<String> {
    if message.len() > LONGEST_ORDER {
        return None;
    }
    let words = message.nfkc().collect::<String>().to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    // One full stop only: three of them are a hesitation.
    let words = words.strip_suffix(['.', '。']).unwrap_or_else(|| words.trim_end_matches('!'));
    Some(words.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Order, Selection, TaskId, is_yes};

    fn selection(message: &str) -> Option<Selection> {
        Order::parse(message).map(|order| order.selection)
    }

    fn named(numbers: &[u32]) -> Option<Selection> {
        Some(Selection::Named(numbers.iter().copied().map(TaskId).collect()))
    }

    #[test]
    fn orders_are_read_whatever_their_case_width_and_spacing() {
        for message in [
            "merge",
            " Merge  it. ",
            "ok, merge",
            "ＭＥＲＧＥ！",
            "合",
            "合并。",
            "合吧！",
            "好的，合并",
            "merge, please",
        ] {
            assert_eq!(selection(message), Some(Selection::Only), "{message}");
        }
        assert_eq!(selection("merge all"), Some(Selection::All));
        assert_eq!(selection("合并 ４"), named(&[4]));
        for message in ["merge PM-task-002", "merge #2", "please merge task 2", "Merge task #2", "合并任务 2"] {
            assert_eq!(selection(message), named(&[2]), "{message}");
        }
        assert_eq!(selection("merge tasks 1 and #3"), named(&[1, 3]));
        assert_eq!(selection("merge 1, 2 and 13"), named(&[1, 2, 13]));
        assert!(Order::parse("merge 2 anyway").unwrap().overriding);
        assert!(!Order::parse("merge 2").unwrap().overriding);
    }

    #[test]
    fn other_sentences_are_not_orders() {
        let others = [
            "don't merge",
            "merge?",
            "merge...",
            "add merge sort",
            "merge 1 if it passes",
            "merge 1-3",
            "merge task",
            "merge 1.5",
            "\"merge\"",
            "merge 99999999999",
            "不要合",
            "先别合",
            "合吗",
            "合适",
            "合并？",
            "yes",
            "",
        ];
        for message in others {
            assert_eq!(selection(message), None, "{message}");
        }
        assert!(["Yes!", "y", "yes please", "好。"].into_iter().all(is_yes));
        assert!(!["yes?", "y?", "yes, but later", "好吗", "不好"].into_iter().any(is_yes));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_order_names_just_its_numbers(numbers in prop::collection::vec(1u32..5000, 1..6), joint in "( |, | and |、)", end in "[.!。]?") {
            let list = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(&joint);
            prop_assert_eq!(selection(&format!("merge {list}{end}")), named(&numbers));
        }

        #[test]
        fn one_more_word_anywhere_unmakes_an_order(order in "(merge|merge 2|merge all|合并)", word in "(not|never|if|later|\\?|不|别|吗|[b-df-hj-np-tv-z]{3,9})", before: bool) {
            let message = if before { format!("{word} {order}") } else { format!("{order} {word}") };
            prop_assert_eq!(selection(&message), None);
        }

        #[test]
        fn any_text_without_the_word_is_no_order(text in "\\PC*") {
            prop_assume!(!text.contains('合') && !text.to_lowercase().contains("merge"));
            prop_assert_eq!(selection(&text), None);
        }
    }
}
