//! The language in which this process speaks to its user.

use std::sync::LazyLock;

use super::{Folders, UserFile};
use crate::language::Language;

/// A message in the user's language. See [`crate::language::tr`].
macro_rules! say {
    ($($message:tt)+) => {
        $crate::language::tr!($crate::config::language(), $($message)+)
    };
}
pub(crate) use say;

pub fn language() -> Language {
    // Settings that can't be read are reported by the command that needs them.
    static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
        let chosen = Folders::locate().and_then(|folders| UserFile::load(&folders)).ok();
        chosen
            .and_then(|file| file.general().chat.language)
            .unwrap_or_else(|| Language::of_locale(|name| std::env::var(name).ok()))
    });
    *LANGUAGE
}
