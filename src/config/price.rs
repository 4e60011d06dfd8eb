//! What a model's tokens cost.

use serde::Deserialize;
use serde_json::Value;

use crate::workflow::Usage;

/// In US dollars a million tokens. Where the cache has no rate, the input's applies.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, derive_more::Display)]
#[display("${} in and ${} out a million tokens", input.0, output.0)]
#[serde(deny_unknown_fields, expecting = "a table such as { input = 2.0, output = 10.0 }")]
pub struct Price {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
struct Rate(f64);

/// From any value, so that text such as `"$2"` is told what is expected.
impl TryFrom<Value> for Rate {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let rate = value.as_f64().filter(|dollars| (0.0..=1e6).contains(dollars)).map(Self);
        rate.ok_or("a price is a number of US dollars for a million tokens, from 0 to 1,000,000")
    }
}

impl Price {
    pub const FREE: Self = Self { input: Rate(0.0), output: Rate(0.0), cache_read: None, cache_write: None };

    /// In US dollars.
    pub fn of(self, usage: Usage) -> f64 {
        let uncached = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let parts = [
            (uncached, self.input),
            (usage.cached_tokens, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.into_iter().map(|(tokens, Rate(rate))| tokens as f64 * rate).sum::<f64>() / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_rate() {
        let of = |price: &str| {
            let usage =
                Usage { input_tokens: 7_000, output_tokens: 500, cached_tokens: 4_000, cache_write_tokens: 2_000 };
            toml::from_str::<Price>(price).map(|price| (price.of(usage) * 1e6).round())
        };
        assert_eq!(of("input = 2\noutput = 10\ncache_read = 0.1\ncache_write = 2.5"), Ok(12_400.0));
        assert_eq!(of("input = 2\noutput = 10"), Ok(19_000.0));
        for wrong in ["-1", "1e308", "nan", "'$2'"] {
            assert!(of(&format!("input = {wrong}\noutput = 1")).unwrap_err().message().contains("US dollars"));
        }
        assert!(of("input = 1").is_err());
    }
}
