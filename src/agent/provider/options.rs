//! What a request asks for beside the conversation, in each vendor's terms.

use std::collections::BTreeSet;

use rig_core::message::{AssistantContent, AssistantMessage};
use serde_json::{Value, json};

use super::api::Api;
use super::layout::Layout;
use super::workaround::Workaround;
use crate::agent::ModelProfile;
use crate::agent::catalogue::Thinking;
use crate::config::models::{Effort, ProviderKind};
use crate::policy::Role;

/// For a provider that needs a figure. OpenRouter holds back credit for all of it, and Bedrock quota.
const DEFAULT_OUTPUT_TOKENS: u32 = 32_000;

pub struct Options<'a> {
    pub profile: &'a ModelProfile,
    pub api: Api,
    pub role: Role,
    pub workarounds: BTreeSet<Workaround>,
}

impl Options<'_> {
    /// The longest reply to ask for, where rig names the field rightly.
    pub fn max_tokens(&self) -> Option<u64> {
        self.output_tokens().filter(|_| !self.wants_completion_tokens()).map(u64::from)
    }

    /// More fields for the request's body. `cache_key` is the same for requests that start alike.
    pub fn fields(&self, cache_key: &str) -> Value {
        let effort = self.effort();
        let mut fields = match (self.api, &effort) {
            (Api::Messages, _) => self.claude_thinking(effort.as_ref()),
            (Api::Converse, _) if self.is_claude() => self.claude_thinking(effort.as_ref()),
            (Api::Gemini, _) => self.gemini_thinking(effort.as_ref()),
            (_, None) => json!({}),
            (Api::Responses, Some(effort)) if effort.is_none() || self.workarounds.contains(&Workaround::NoSummary) => {
                json!({"reasoning": {"effort": effort}})
            }
            // Without a summary, long reasoning would look like a stall.
            (Api::Responses, Some(effort)) => json!({"reasoning": {"effort": effort, "summary": "auto"}}),
            (Api::Chat, Some(effort)) => self.chat_effort(effort),
            (Api::Converse, Some(effort)) => self.bedrock_effort(effort),
            (Api::Ollama, Some(effort)) => {
                json!({"think": if effort.is_none() { json!(false) } else { json!(effort) }})
            }
        };
        match self.api {
            // Nothing is left on the provider's side, so reasoning comes back encrypted.
            Api::Responses => (fields["store"], fields["prompt_cache_key"]) = (false.into(), cache_key.into()),
            // It would otherwise drop the oldest messages without a word, and a review could approve what it never read.
            Api::Ollama => {
                fields["num_ctx"] = self.profile.context_tokens().into();
                (fields["truncate"], fields["shift"]) = (false.into(), false.into());
            }
            _ => {}
        }
        if let Some(tokens) = self.output_tokens().filter(|_| self.wants_completion_tokens()) {
            fields["max_completion_tokens"] = tokens.into();
        }
        fields
    }

    pub fn layout(&self, is_worth_caching: bool) -> Layout {
        let takes_marks = self.profile.facts.as_ref().map_or(self.is_claude(), |facts| facts.cache_marks);
        match self.api {
            Api::Messages if is_worth_caching => Layout::CacheControl,
            Api::Responses if is_worth_caching && takes_marks => Layout::Breakpoints,
            Api::Converse if is_worth_caching && takes_marks => Layout::CachePoints,
            Api::Chat if is_worth_caching && takes_marks && self.is(ProviderKind::OpenRouter) => Layout::CacheControl,
            Api::Chat if self.is(ProviderKind::DeepSeek) || self.wants_reasoning_back() => Layout::ReasonedMessages,
            Api::Chat => Layout::PlainMessages,
            _ => Layout::AsItIs,
        }
    }

    /// Earlier replies, less what this server would refuse.
    pub fn accepted(&self, mut replies: Vec<AssistantMessage>) -> Vec<AssistantMessage> {
        if self.is_plain_chat() && !self.wants_reasoning_back() {
            for reply in &mut replies {
                reply.content.retain(|block| !matches!(block, AssistantContent::Reasoning(_)));
            }
        }
        replies
    }

    fn wants_reasoning_back(&self) -> bool {
        self.workarounds.contains(&Workaround::ReturnReasoning)
    }

    /// Any server may stand behind plain chat completions, and OpenAI's own refuses effort beside tools there.
    fn is_plain_chat(&self) -> bool {
        self.api == Api::Chat && (self.is(ProviderKind::OpenAi) || self.is(ProviderKind::Azure))
    }

    fn effort(&self) -> Option<Effort> {
        if self.is_plain_chat() { self.profile.settings.effort.clone() } else { self.profile.effort(self.role) }
    }

    fn output_tokens(&self) -> Option<u32> {
        let longest = self.profile.facts.as_ref().and_then(|facts| facts.longest_reply);
        let usual = longest.map(|tokens| tokens.min(DEFAULT_OUTPUT_TOKENS));
        self.profile.settings.output_tokens.map(u32::from).or(match self.api {
            Api::Messages => longest.or(Some(DEFAULT_OUTPUT_TOKENS)),
            // Bedrock's own default is too short for a model that reasons.
            Api::Converse => usual.or(self.is_claude().then_some(DEFAULT_OUTPUT_TOKENS)),
            Api::Chat if self.is(ProviderKind::OpenRouter) => usual,
            _ => None,
        })
    }

    /// OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else.
    fn wants_completion_tokens(&self) -> bool {
        let reasons = self.profile.facts.as_ref().is_some_and(|facts| !facts.efforts.is_empty());
        self.is_plain_chat() && (reasons || self.is(ProviderKind::Azure))
    }

    /// A summary of the thinking shows that the model is at work, where pings alone would look like a stall.
    fn claude_thinking(&self, effort: Option<&Effort>) -> Value {
        let adaptive = json!({"type": "adaptive", "display": "summarized"});
        match (effort, self.profile.thinking()) {
            (Some(effort), _) if effort.is_none() => json!({"thinking": {"type": "disabled"}}),
            (Some(effort), Some(Thinking::Budget)) => match self.thinking_budget(effort) {
                ..Effort::LEAST_CLAUDE_BUDGET => json!({}),
                tokens => json!({"thinking": {"type": "enabled", "budget_tokens": tokens}}),
            },
            (Some(effort), _) => json!({"thinking": adaptive, "output_config": {"effort": effort}}),
            (None, Some(Thinking::Adaptive)) => json!({"thinking": adaptive}),
            (None, _) => json!({}),
        }
    }

    fn gemini_thinking(&self, effort: Option<&Effort>) -> Value {
        let thinking = match effort {
            None => return json!({}),
            Some(effort) if effort.is_none() => json!({"thinkingBudget": 0}),
            Some(effort) if self.profile.thinking() == Some(Thinking::Budget) => {
                json!({"thinkingBudget": self.thinking_budget(effort), "includeThoughts": true})
            }
            Some(effort) => json!({"thinkingLevel": effort, "includeThoughts": true}),
        };
        json!({"generationConfig": {"thinkingConfig": thinking}})
    }

    fn thinking_budget(&self, effort: &Effort) -> u32 {
        effort.thinking_tokens(self.output_tokens().unwrap_or(u32::MAX))
    }

    fn chat_effort(&self, effort: &Effort) -> Value {
        match self.profile.provider {
            Some(ProviderKind::OpenRouter) => json!({"reasoning": {"effort": effort}}),
            Some(ProviderKind::DeepSeek) if effort.is_none() => json!({"thinking": {"type": "disabled"}}),
            _ => json!({"reasoning_effort": effort}),
        }
    }

    /// Bedrock passes these on to the model, whose maker names them.
    fn bedrock_effort(&self, effort: &Effort) -> Value {
        match &self.profile.model().0 {
            name if name.contains("amazon.nova") && effort.is_none() => json!({}),
            name if name.contains("amazon.nova") => {
                json!({"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort}})
            }
            name if name.contains("openai.") && !name.contains("-oss") => json!({"reasoning": {"effort": effort}}),
            _ => json!({"reasoning_effort": effort}),
        }
    }

    fn is_claude(&self) -> bool {
        let mut names = [self.profile.model()].into_iter().chain(&self.profile.settings.identity);
        names.any(|name| name.0.contains("claude"))
    }

    fn is(&self, provider: ProviderKind) -> bool {
        self.profile.provider == Some(provider)
    }
}
