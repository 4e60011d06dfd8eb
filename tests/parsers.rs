//! Seeded property tests of the small parsers and escapers. The merge order's are beside its code.
#![cfg(test)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use rolegate::agent::team;
use rolegate::config::{self, RepoConfig, TimeSpan, UserConfig};
use rolegate::workflow::{Commit, ModelName, TaskId, When};
use rolegate::{forge, text};

/// Text that is dense in what Markdown, HTML and terminals act on.
const HOSTILE: &str = "(\\PC|[\\[\\]()<>!`*_#|~&$@\\\\\x1b\r\n\u{9b}\u{202e}]|```|<script>|\n\n){0,40}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_task_is_read_back_from_either_name(number: u32) {
        for name in [TaskId(number).to_string(), TaskId(number).to_string().to_lowercase(), number.to_string()] {
            prop_assert_eq!(name.parse(), Ok(TaskId(number)));
        }
    }

    #[test]
    fn only_hex_of_the_right_length_is_a_commit(id in "[0-9a-fA-F]{39}[0-9a-z -]{0,2}") {
        prop_assert_eq!(id.parse::<Commit>().is_ok(), id.len() == 40 && id.ends_with(|c: char| c.is_ascii_hexdigit()));
    }

    #[test]
    fn a_span_is_the_sum_of_its_parts(days in 0..400u64, minutes in 0..900u64, seconds in 1..900u64) {
        let span: TimeSpan = format!("{days}d {minutes}m {seconds}s").parse().unwrap();
        prop_assert_eq!(span.duration().as_secs(), days * 86_400 + minutes * 60 + seconds);
        prop_assert_eq!(span.to_string().parse(), Ok(span));
    }

    #[test]
    fn a_time_of_day_is_a_calendar_only_if_it_exists(hour in 0..30, minute in 0..70) {
        let expected = (hour < 24 && minute < 60).then(|| When::Cron(format!("{minute} {hour} * * *")));
        prop_assert_eq!(When::new(None, Some(&format!("{hour}:{minute:02}")), None, None).ok(), expected);
    }

    #[test]
    fn a_setting_survives_each_way_to_save_it(command in "[^\"\\\\\\pC]{0,30}") {
        let saved = format!("\u{feff}checks = [\"{command}\"]\r\n");
        for bytes in [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            prop_assert_eq!(config::file::parse::<RepoConfig>(&bytes, "file").unwrap().checks, Some(vec![command.clone()]));
        }
    }

    #[test]
    fn a_model_is_itself_under_any_vendor_case_and_date(vendor in "([a-z]{2,8}/)?", name in "[g-u]{3,8}-[1-9][g-u]", date in "(-202[0-9]-0[1-9]-1[0-9])?") {
        let same = |one: &str, other: &str| team::is_same(&UserConfig::default(), &ModelName::from(one), &ModelName::from(other));
        let (spelled, smaller) = (format!("{vendor}{}{date}", name.to_uppercase()), format!("{name}-mini"));
        prop_assert!(same(&name, &spelled) && !same(&smaller, &spelled));
    }

    #[test]
    fn nothing_controls_the_terminal(given in HOSTILE) {
        prop_assert!(text::for_terminal(&given).chars().all(|c| c == '\n' || c == '\t' || !(c.is_control() || c == '\u{202e}')), "in {given:?}");
    }

    #[test]
    fn escaped_text_holds_no_markup_link_or_image(given in HOSTILE) {
        for event in Parser::new_ext(&text::for_markdown(&given), Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES) {
            let is_active = matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Code(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Heading { .. }));
            prop_assert!(!is_active, "{event:?}");
        }
    }

    #[test]
    fn fenced_text_cannot_close_its_fence(given in HOSTILE) {
        let fenced = text::fenced(&given);
        let structure: Vec<_> = Parser::new(&fenced).filter(|event| !matches!(event, Event::Text(_))).collect();
        prop_assert!(matches!(structure[..], [Event::Start(Tag::CodeBlock(_)), Event::End(TagEnd::CodeBlock)]), "{structure:?}");
    }

    #[test]
    fn clipped_text_accounts_for_every_byte(given in "\\PC{0,200}", limit in 0..300usize) {
        let clipped = text::clip(&given, limit);
        if let Some((start, rest)) = clipped.split_once("\n[… ") {
            let (cut, end) = rest.split_once(" bytes cut …]\n").unwrap();
            prop_assert!(given.starts_with(start) && given.ends_with(end) && start.len() + end.len() <= limit);
            prop_assert_eq!(start.len() + cut.parse::<usize>().unwrap() + end.len(), given.len());
        } else {
            prop_assert!(clipped == given && given.len() <= limit);
        }
    }

    #[test]
    fn a_closing_word_never_stands_before_its_issue(before in "([a-z]{1,6} ){0,3}", word in "(?i-u:close[sd]?|fix(e[sd])?|resolve[sd]?):? ", issue in "([a-z]+/[a-z]+)?#[1-9][0-9]{0,3}") {
        let given = format!("{before}{word}{issue}");
        prop_assert_eq!(forge::without_closing_words(&given), format!("{before}{word}issue {issue}"));
    }
}
