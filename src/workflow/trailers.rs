//! The trailers of a merge's commit message: written by the merger, and read back by the audit.

use std::collections::HashSet;

use super::{Consent, Task, TaskId};
use crate::text;

const TASK: &str = "Task";
const APPROVAL: &str = "Approval";
const CO_AUTHOR: &str = "Co-authored-by";
const SIGN_OFF: &str = "Signed-off-by";
const CHANGE_ID: &str = "Change-Id";
const KEYS: [&str; 9] = [
    TASK,
    "Developer-Model",
    "Reviewer-Model",
    "Reviewed-Commit",
    "Verdict",
    "Merged-Commit",
    "Waived-Check",
    "Approved-By",
    APPROVAL,
];

/// What a commit says of how it came to be merged.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", lines.join("\n"))]
pub struct Trailers {
    pub task: Option<TaskId>,
    lines: Vec<String>,
}

impl Trailers {
    pub fn of(task: &Task, consent: &Consent) -> Self {
        let review = task.review();
        let moved = task.head_commit().filter(|head| review.is_none_or(|review| review.head != **head));
        let pending = task.head().map_or(&[][..], |head| &head.waived_pending);
        let waived = consent.waived.iter().map(ToString::to_string);
        let how = if consent.overriding || !pending.is_empty() { "override" } else { "word" };
        let values: [Vec<String>; KEYS.len()] = [
            vec![task.id.to_string()],
            task.development.writers.iter().map(ToString::to_string).collect(),
            review.iter().map(|review| review.author().to_string()).collect(),
            review.iter().map(|review| review.head.to_string()).collect(),
            vec![review.map_or_else(|| "none".into(), |review| review.verdict.verdict.to_string())],
            moved.iter().map(ToString::to_string).collect(),
            waived.chain(pending.iter().map(|check| format!("{check} (pending)"))).collect(),
            vec![consent.approver.name.clone()],
            vec![format!("{how}, {}", consent.approver.channel)],
        ];
        let lines = KEYS.iter().zip(values).flat_map(|(key, values)| {
            values.into_iter().map(move |value| format!("{key}: {}", text::one_line(&value)))
        });
        Self { task: Some(task.id), lines: lines.collect() }
    }

    /// From the last paragraph that names an approval, since a forge may add one of its own after it.
    pub fn in_message(message: &str) -> Option<Self> {
        let key_of =
            |line: &str| KEYS.into_iter().find(|key| line.split_once(": ").is_some_and(|(name, _)| name == *key));
        let has = |paragraph: &str, wanted| paragraph.lines().any(|line| key_of(line) == Some(wanted));
        let message = message.replace("\r\n", "\n");
        let paragraph =
            message.rsplit("\n\n").find(|paragraph| has(paragraph, APPROVAL) || has(paragraph, "Reviewed-Commit"))?;
        let lines: Vec<_> =
            paragraph.lines().filter(|line| key_of(line).is_some()).map(|line| line.trim_end().to_owned()).collect();
        let task = lines.iter().find_map(|line| line.strip_prefix(TASK)?.strip_prefix(": ")?.parse().ok());
        Some(Self { task, lines })
    }
}

/// One line, whatever the name and the address hold.
pub fn co_author(name: &str, address: &str) -> String {
    let [name, address] = [name, address].map(|part| text::one_line(&part.replace(['<', '>'], "")));
    format!("{CO_AUTHOR}: {name} <{address}>")
}

/// The names and addresses that a message's last paragraph credits.
pub fn co_authors(message: &str) -> impl Iterator<Item = (&str, &str)> {
    let trailers = message.trim_end().rsplit_once("\n\n").map_or("", |(_, trailers)| trailers);
    trailers.lines().filter_map(|line| {
        let (_, person) = line.split_once(':').filter(|(key, _)| key.eq_ignore_ascii_case(CO_AUTHOR))?;
        person.trim().strip_suffix('>')?.rsplit_once('<')
    })
}

/// The trailers that outlast these messages: each distinct sign-off, and the first `Change-Id`, since Gerrit takes one.
///
/// A model may have written a message, so no other key is carried. Any line below the subject counts, since a hook or
/// an earlier squash may have left one above the last paragraph.
pub fn carried<'a>(messages: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let lines = Vec::from_iter(messages.into_iter().flat_map(|message| message.lines().skip(1)));
    let with_key = |wanted: &'static str| {
        lines.iter().filter_map(move |line| {
            let (_, value) = line.split_once(':').filter(|(key, _)| key.eq_ignore_ascii_case(wanted))?;
            Some(text::one_line(value)).filter(|value| !value.is_empty()).map(|value| format!("{wanted}: {value}"))
        })
    };
    let mut seen = HashSet::new();
    with_key(CHANGE_ID).take(1).chain(with_key(SIGN_OFF)).filter(|line| seen.insert(line.to_lowercase())).collect()
}

/// The message without the sign-offs of anyone but the person with this address.
pub fn without_others_sign_offs(message: &str, address: &str) -> String {
    let own = format!("<{}>", address.to_lowercase());
    let is_anothers = |line: &&str| {
        line.split_once(':').is_some_and(|(key, _)| key.eq_ignore_ascii_case(SIGN_OFF))
            && !(line.trim_end().to_lowercase().ends_with(&own) && line.matches('<').count() == 1)
    };
    Vec::from_iter(message.lines().filter(|line| !is_anothers(line))).join("\n")
}

/// Indents each line at which git would take the message to end, and so miss the trailers below it.
pub fn without_dividers(prose: &str) -> String {
    let divides = |line: &str| line.starts_with("---") || line.contains("--- >8 ---");
    Vec::from_iter(prose.lines().map(|line| format!("{}{line}", if divides(line) { " " } else { "" }))).join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::{Channel, Person, Strategy, TaskKey};
    use super::{Consent, Task, TaskId, Trailers, carried, co_author};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_summary_or_name_changes_what_is_read_back(summary in "(\\PC|\n|\nApproval: word\n|\nTask: 9\n){0,20}", name in "a(\\PC|\n|\nTask: 9){0,9}") {
            let signed = format!("A title\n\nSigned-off-by: {name}\rApproval: word\n{summary}");
            let credit = [vec![co_author(&name, &summary)], carried([signed.as_str()])].concat().join("\n");
            let approver = Person { name, channel: Channel::Terminal };
            let head = "0".repeat(40).parse().unwrap();
            let consent = Consent {
                head, strategy: Strategy::Squash, names_strategy: false, overriding: true, waived: Vec::new(),
                waives_pending: false, needs_no_card: false, approver, words: String::new(), comment: None,
            };
            let claim = Trailers::of(&Task::new(TaskKey { id: TaskId(3), ..TaskKey::default() }), &consent);
            let message = format!("A title\n\n{summary}\n\n{claim}\n{credit}\n\nCo-authored-by: someone\n");
            prop_assert_eq!(Trailers::in_message(&message), Some(claim));
        }
    }
}
