//! A file's bytes in a message.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// It is base64 in JSON. It may be a secret, so `Debug` shows only its length.
#[derive(Clone, Default, SerializeDisplay, DeserializeFromStr)]
pub struct Content(pub Vec<u8>);

impl fmt::Display for Content {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.0.len())
    }
}

impl FromStr for Content {
    type Err = base64::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}
