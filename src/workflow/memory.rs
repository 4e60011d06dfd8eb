//! The user's standing instructions for one repository.

use serde::{Deserialize, Serialize};

use super::Event;
use crate::error::{InputError, Result};
use crate::text;

const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_BYTES: usize = 2_000;

/// The oldest first. The user knows each by its place, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory(Vec<String>);

impl Memory {
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(self.0.iter().map(String::as_str))
    }

    pub fn instruction(&self, number: usize) -> Result<&str> {
        Ok(self.numbered().find(|(at, _)| *at == number).ok_or(InputError::NoSuchInstruction { number })?.1)
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Remembered { text } if !self.0.contains(text) => self.0.push(text.clone()),
            Event::Forgotten { text } => self.0.retain(|entry| entry != text),
            _ => {}
        }
    }

    /// On one line, so that the user sees all that the models will.
    pub(super) fn remember(&self, text: &str) -> Result<Event> {
        let text = text::one_line(text);
        if text.is_empty() {
            Err(InputError::Empty { field: "instruction".into() }.into())
        } else if text.len() > MAX_ENTRY_BYTES {
            Err(InputError::LongInstruction { bytes: text.len(), limit: MAX_ENTRY_BYTES }.into())
        } else if self.0.len() >= MAX_ENTRIES && !self.0.contains(&text) {
            Err(InputError::MemoryFull { limit: MAX_ENTRIES }.into())
        } else {
            Ok(Event::Remembered { text })
        }
    }

    /// `None` if it is gone already.
    pub(super) fn forget(&self, text: &str) -> Option<Event> {
        self.0.iter().any(|entry| entry == text).then(|| Event::Forgotten { text: text.into() })
    }
}
