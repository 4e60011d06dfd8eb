//! A conversation, as the entries that are stored, shown and replayed.

use std::collections::HashSet;
use std::ops::Deref;

use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::Image;
use crate::secrets::HeldKeys;

/// A history only grows, so storing each entry as it comes is enough to resume after a crash.
///
/// An entry's text names its images, so it can be shown without them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// What the model was told.
    Input {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Reply {
        text: String,
        calls: Vec<Call>,
        #[serde(default, skip_serializing_if = "Option::is_none", rename = "thinking")]
        blocks: Option<RawReply>,
    },
    Result {
        call: String,
        text: String,
        failed: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// Stands in for all the entries before it, which need not be loaded.
    Summary {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
}

impl Entry {
    pub fn input(text: impl Into<String>) -> Self {
        Self::Input { text: text.into(), images: Vec::new() }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::Input { images, .. } | Self::Result { images, .. } | Self::Summary { images, .. } => images,
            Self::Reply { .. } => &[],
        }
    }

    pub(super) fn mask(&mut self, held: &HeldKeys) {
        let (Self::Input { text, .. }
        | Self::Reply { text, .. }
        | Self::Result { text, .. }
        | Self::Summary { text, .. }) = self;
        held.mask_in_place(text);
        if let Self::Reply { calls, blocks, .. } = self {
            for call in calls {
                held.mask_in_place(&mut call.name);
                held.mask_json(&mut call.arguments);
            }
            if let Some(RawReply(stored)) = blocks {
                held.mask_json(stored);
            }
        }
    }

    /// About how many bytes of text a model reads for this entry.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Input { text, .. } | Self::Result { text, .. } | Self::Summary { text, .. } => text.len(),
            Self::Reply { text, calls, .. } => text.len() + calls.iter().map(Call::size).sum::<usize>(),
        }
    }
}

/// An entry with no held key in it, which is the only kind that can be recorded.
pub struct MaskedEntry(Entry);

impl MaskedEntry {
    pub fn new(mut entry: Entry, held: &HeldKeys) -> Self {
        entry.mask(held);
        Self(entry)
    }
}

impl Deref for MaskedEntry {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl From<MaskedEntry> for Entry {
    fn from(MaskedEntry(entry): MaskedEntry) -> Self {
        entry
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// An object, or the text that the model sent in place of one.
    pub arguments: Value,
}

impl Call {
    /// Nine letters and digits, which every vendor takes, and the only form that Mistral does.
    pub(super) fn new_id() -> String {
        Alphanumeric.sample_string(&mut rand::rng(), 9)
    }

    /// Replaces each id that is empty or taken, since a stored result names its call by it.
    ///
    /// A reply that goes back as it came keeps its vendor's ids, and rig makes those distinct.
    pub(super) fn make_distinct(calls: &mut [Self], history: &[Entry]) {
        let earlier = history.iter().filter_map(|entry| match entry {
            Entry::Result { call, .. } => Some(call.as_str()),
            _ => None,
        });
        let mut taken = HashSet::<&str>::from_iter(earlier);
        for call in calls {
            if call.id.trim().is_empty() || taken.contains(call.id.as_str()) {
                call.id = Self::new_id();
            }
            taken.insert(&call.id);
        }
    }

    pub(super) fn size(&self) -> usize {
        self.name.len() + self.arguments.to_string().len()
    }
}

/// A reply as it came, block by block and with its reasoning, which only the provider that wrote it can read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawReply(pub(super) Value);
