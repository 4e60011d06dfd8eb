//! The languages that the engine speaks to its user.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh")]
    Chinese,
}

impl Language {
    /// As in POSIX, the first of these variables that has a value decides.
    pub fn of_locale(variable: impl Fn(&'static str) -> Option<String>) -> Self {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(variable).find(|value| !value.is_empty());
        match locale.as_deref().and_then(|locale| locale.split(['_', '-', '.', '@']).next()) {
            Some("zh") => Self::Chinese,
            _ => Self::English,
        }
    }

    pub fn list(self, items: impl IntoIterator<Item = impl ToString>) -> String {
        Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(&tr!(self, ", ", "、"))
    }
}

/// A message in English and in Chinese, each a format string. One that lacks either does not compile.
macro_rules! tr {
    ($language:expr, $english:literal, $chinese:literal $(, $name:ident = $value:expr)* $(,)?) => {
        match $language {
            $crate::language::Language::English => std::fmt::format(format_args!($english $(, $name = $value)*)),
            $crate::language::Language::Chinese => std::fmt::format(format_args!($chinese $(, $name = $value)*)),
        }
    };
}
pub(crate) use tr;

/// A cause and a next step in English, and then both in Chinese. Any `name = value` after the language is for all four.
macro_rules! explain {
    ($language:expr $(, $name:ident = $value:expr)*; $cause:literal, $next:literal; $zh_cause:literal, $zh_next:literal) => {{
        $(let $name = $value;)*
        ($crate::language::tr!($language, $cause, $zh_cause), $crate::language::tr!($language, $next, $zh_next))
    }};
}
pub(crate) use explain;
