//! A file that the user or a developer has shown. The log names it, and the module `attachments` has its content.

use serde::{Deserialize, Serialize};

use crate::error::{InputError, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// A plain file name, which no other attachment of the same conversation or task has.
    pub name: String,
    /// The SHA-256 of its content, in hex.
    pub digest: String,
    pub bytes: u64,
    pub kind: AttachmentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    Image,
    Text,
    Binary,
}

impl Attachment {
    pub const MOST_AT_ONCE: usize = 10;

    /// The `new` ones, each under a name that no other content has there or among the `earlier` ones.
    pub fn named_apart(new: &[Self], earlier: &[Self]) -> Result<Vec<Self>> {
        if new.len() > Self::MOST_AT_ONCE {
            return Err(InputError::AttachmentCount { count: new.len(), limit: Self::MOST_AT_ONCE }.into());
        }
        let mut named: Vec<Self> = Vec::new();
        for attachment in new {
            let is_free =
                |wanted: &Self| earlier.iter().chain(&named).all(|other| other.name != wanted.name || other == wanted);
            let free = (1..).map(|number| attachment.numbered(number)).find(is_free);
            named.extend(free.filter(|free| !named.contains(free)));
        }
        Ok(named)
    }

    /// `shot.png`, then `shot-2.png`.
    fn numbered(&self, number: u32) -> Self {
        let (stem, extension) =
            self.name.split_at(self.name.rfind('.').filter(|dot| *dot > 0).unwrap_or(self.name.len()));
        let name = if number == 1 { self.name.clone() } else { format!("{stem}-{number}{extension}") };
        Self { name, ..self.clone() }
    }

    /// Adds those that the list lacks.
    pub(super) fn add_all(list: &mut Vec<Self>, new: &[Self]) {
        list.retain(|old| !new.contains(old));
        list.extend_from_slice(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_contents_never_share_a_name_and_a_repeat_keeps_its_own() {
        let file = |name: &str, digest: &str| Attachment {
            name: name.into(),
            digest: digest.into(),
            bytes: 1,
            kind: AttachmentKind::Text,
        };
        let new = [file("a.png", "1"), file("a.png", "2"), file("a.png", "3"), file("a.png", "2"), file(".env", "4")];
        let named = Attachment::named_apart(&new, &[file("a.png", "1"), file(".env", "5")]).unwrap();
        assert_eq!(Vec::from_iter(named.iter().map(|one| &one.name)), ["a.png", "a-2.png", "a-3.png", ".env-2"]);
    }
}
