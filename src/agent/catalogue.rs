//! What is known of the vendors' models. `scripts/update-models` writes the data, and credits its sources.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::team::canonical_name;
use crate::config::Price;
use crate::config::models::{Effort, ProviderKind};
use crate::workflow::{ModelName, Usage};

/// The vendors that make their own models, which gateways, clouds and routers then serve too.
const MAKERS: [ProviderKind; 4] =
    [ProviderKind::Anthropic, ProviderKind::OpenAi, ProviderKind::Gemini, ProviderKind::DeepSeek];

#[derive(Clone, Debug, Deserialize)]
pub struct ModelFacts {
    /// The most input tokens.
    pub window: u64,
    pub longest_reply: Option<u32>,
    /// Lowest first.
    #[serde(default)]
    pub efforts: Vec<Effort>,
    pub thinking: Option<Thinking>,
    /// Whether a request can mark where its prompt is to be cached.
    #[serde(default)]
    pub cache_marks: bool,
    /// Whether it takes images.
    #[serde(default)]
    pub sees: bool,
    price: Option<Price>,
    long_prompt: Option<LongPrompt>,
    /// The day that it is shut down.
    pub ends: Option<Date>,
}

/// How a model is asked to reason, where an effort level alone does not do it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    Adaptive,
    /// It reasons only when it is given a number of tokens for that.
    Budget,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct LongPrompt {
    above: u64,
    price: Price,
}

impl ModelFacts {
    pub fn price_for(&self, usage: Usage) -> Option<Price> {
        self.long_prompt.filter(|long| usage.input_tokens > long.above).map(|long| long.price).or(self.price)
    }
}

/// The provider's own entry for that name, or else the entry of the model's maker.
pub fn lookup(provider: ProviderKind, model: &ModelName) -> Option<ModelFacts> {
    // A local model is whatever its user has built, under any name.
    if provider == ProviderKind::Ollama {
        return None;
    }
    if let Some((_, entry)) = entries(provider).find(|(name, _)| *name == model.0) {
        return parse(entry);
    }
    let wanted = canonical_name(model);
    let mut related =
        MAKERS.into_iter().flat_map(|maker| entries(maker).map(move |(name, entry)| (maker, name, entry)));
    // A snapshot with an entry of its own sorts after its undated name.
    let (maker, _, entry) = related.find(|(_, name, _)| canonical_name(&(*name).into()) == wanted)?;
    // Each host sets its own end date.
    parse(entry).map(|facts| ModelFacts { ends: facts.ends.filter(|_| maker == provider), ..facts })
}

/// Entries stay unparsed until they are asked for, since most commands need one or two.
fn entries(provider: ProviderKind) -> impl Iterator<Item = (&'static str, &'static RawValue)> {
    #[derive(Deserialize)]
    struct Catalogue<'a> {
        #[serde(borrow)]
        providers: BTreeMap<ProviderKind, BTreeMap<&'a str, &'a RawValue>>,
    }
    static CATALOGUE: LazyLock<Catalogue<'static>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../policies/models.json")).expect("the catalogue is valid")
    });
    CATALOGUE.providers.get(&provider).into_iter().flatten().map(|(name, entry)| (*name, *entry))
}

fn parse(entry: &RawValue) -> Option<ModelFacts> {
    serde_json::from_str(entry.get()).ok()
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn every_entry_can_be_read() {
        let all: Vec<_> = ProviderKind::iter().flat_map(entries).collect();
        assert!(all.len() > 100);
        for (name, entry) in all {
            assert!(parse(entry).is_some_and(|facts| facts.window > 0), "{name}");
        }
    }

    #[test]
    fn a_model_is_found_by_each_hosts_name_for_it() {
        use ProviderKind::{Anthropic, Bedrock, Ollama, OpenAi, OpenRouter};
        let window = |provider, name: &str| lookup(provider, &name.into()).map(|facts| facts.window);
        for (provider, name) in [
            (Anthropic, "claude-haiku-4-5-20251001"),
            (OpenRouter, "anthropic/claude-haiku-4.5:nitro"),
            (Bedrock, "xx.anthropic.claude-haiku-4-5-20251001-v1:0"),
            (OpenAi, "claude-haiku-4-5"),
        ] {
            assert_eq!(window(provider, name), Some(200_000), "{name}");
        }
        assert_eq!((window(Anthropic, "claude-haiku"), window(Ollama, "claude-haiku-4-5")), (None, None));
    }

    #[test]
    fn an_end_date_holds_only_for_the_host_that_set_it() {
        let ends = |provider| lookup(provider, &"claude-sonnet-4-5".into()).unwrap().ends;
        assert_eq!((ends(ProviderKind::Anthropic), ends(ProviderKind::OpenRouter)), ("2026-11-30".parse().ok(), None));
    }
}
