//! A length of time as people write it.

use std::str::FromStr;
use std::time::Duration;

use jiff::{SignedDuration, SpanRelativeTo};
use serde::Deserialize;
use serde_with::SerializeDisplay;

use crate::error::{Error, SettingsError};

/// Such as `90s`, `10m` or `1d 12h`. Never zero, and at most ten years.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, Deserialize, derive_more::Display)]
#[display("{:#}", SignedDuration::try_from(*_0).unwrap_or(SignedDuration::MAX))]
#[serde(try_from = "serde_json::Value")]
pub struct TimeSpan(Duration);

impl TimeSpan {
    const LONGEST: Duration = Duration::from_secs(3653 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl FromStr for TimeSpan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let signed =
            text.trim().parse().and_then(|span: jiff::Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let duration = signed.ok().and_then(|signed| Duration::try_from(signed).ok());
        let duration = duration.filter(|duration| !duration.is_zero() && *duration <= Self::LONGEST);
        duration.map(Self).ok_or_else(|| SettingsError::NotADuration { text: text.into() }.into())
    }
}

/// From any value, so that a bare number is told how to name its unit.
impl TryFrom<serde_json::Value> for TimeSpan {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self, Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}
