//! What holds for an agent's model: its settings, and the catalogue where they are silent.

use super::catalogue::{self, ModelFacts, Thinking};
use super::reply_info::ReplyInfo;
use super::team;
use crate::config::models::{AgentSettings, Effort, ProviderKind};
use crate::config::{Price, UserConfig};
use crate::error::Result;
use crate::policy::Role;
use crate::workflow::{Cost, ModelCall, ModelName, Usage};

/// For a model that the catalogue does not know.
pub const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;
/// Each call pays for the whole conversation, and above this some vendors raise their rates.
const MOST_CONTEXT_TOKENS_BY_DEFAULT: u64 = 200_000;
/// Ollama takes memory for the whole window as it loads a model.
const OLLAMA_CONTEXT_TOKENS: u64 = 32_768;

#[derive(Clone, Debug)]
pub struct ModelProfile {
    pub settings: AgentSettings,
    /// `None` on a subscription.
    pub provider: Option<ProviderKind>,
    /// `None` for a model that the catalogue does not know.
    pub facts: Option<ModelFacts>,
}

impl ModelProfile {
    pub fn of(config: &UserConfig, agent: &str) -> Result<Self> {
        let provider = team::provider(config, agent)?.map(|(_, provider)| provider.kind);
        let mut profile = Self { settings: team::settings(config, agent)?.clone(), provider, facts: None };
        let names = [&profile.settings.model].into_iter().chain(&profile.settings.identity);
        profile.facts = names.into_iter().find_map(|name| profile.lookup(name));
        Ok(profile)
    }

    pub fn model(&self) -> &ModelName {
        &self.settings.model
    }

    pub fn context_tokens(&self) -> u64 {
        match (self.settings.context_tokens, &self.facts) {
            (Some(tokens), _) => tokens.get(),
            (None, Some(facts)) => facts.window.min(MOST_CONTEXT_TOKENS_BY_DEFAULT),
            (None, None) if self.provider == Some(ProviderKind::Ollama) => OLLAMA_CONTEXT_TOKENS,
            (None, None) => DEFAULT_CONTEXT_TOKENS,
        }
    }

    /// Developers and reviewers reason by default, where the model is known to take that.
    pub fn effort(&self, role: Role) -> Option<Effort> {
        let high = Effort::high();
        let reasons = |facts: &ModelFacts| facts.efforts.contains(&high) || facts.thinking == Some(Thinking::Budget);
        let by_default = matches!(role, Role::Developer | Role::Reviewer) && self.facts.as_ref().is_some_and(reasons);
        self.settings.effort.clone().or(by_default.then_some(high))
    }

    /// Whether it takes images. `None` for a model that the catalogue does not know.
    pub fn sees(&self) -> Option<bool> {
        self.facts.as_ref().map(|facts| facts.sees)
    }

    pub fn thinking(&self) -> Option<Thinking> {
        self.facts.as_ref()?.thinking
    }

    /// For a prompt that is not long.
    pub fn price(&self) -> Option<Price> {
        self.provider.and(self.settings.price.or_else(|| self.listed_price(None, Usage::default())))
    }

    /// The call as the ledger keeps it, with its cost.
    pub fn priced(&self, info: &ReplyInfo) -> ModelCall {
        let ReplyInfo { model, usage, .. } = info;
        let reported = info.usd.filter(|_| self.provider == Some(ProviderKind::OpenRouter));
        let listed = || Some(self.listed_price(model.as_ref(), *usage)?.of(*usage));
        let cost = match self.provider {
            None => Cost::Subscription,
            Some(_) => {
                let set = self.settings.price.map(|price| price.of(*usage));
                set.or(reported).or_else(listed).map_or(Cost::Unknown, Cost::Usd)
            }
        };
        let verified = model.is_some();
        ModelCall { model: model.as_ref().unwrap_or(self.model()).clone(), verified, usage: *usage, cost }
    }

    fn listed_price(&self, answered: Option<&ModelName>, usage: Usage) -> Option<Price> {
        if self.provider == Some(ProviderKind::Ollama) {
            return (!self.model().0.ends_with("cloud")).then_some(Price::FREE);
        }
        // A deployment's name, or a router's, says less than the answer does.
        let other = answered.filter(|name| team::canonical_name(name) != team::canonical_name(self.model()));
        other.and_then(|name| self.lookup(name)).as_ref().or(self.facts.as_ref())?.price_for(usage)
    }

    fn lookup(&self, model: &ModelName) -> Option<ModelFacts> {
        catalogue::lookup(self.provider.or(self.settings.kind.subscription_vendor())?, model)
    }
}
