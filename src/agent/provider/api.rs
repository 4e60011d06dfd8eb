//! The wire formats, and which of them a provider speaks.

use url::Url;

use crate::config::models::{OpenAiApi, Provider, ProviderKind};
use crate::error::{Result, SettingsError};
use crate::text::for_url;
use crate::workflow::ModelName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Api {
    /// Anthropic's.
    Messages,
    /// OpenAI's newer format, the only one in which its models both reason and call tools.
    Responses,
    /// OpenAI's older format, which most other servers speak.
    Chat,
    Gemini,
    /// Bedrock's.
    Converse,
    /// Ollama's own, the only one in which it can be told not to cut a prompt.
    Ollama,
}

impl Api {
    pub fn of(name: &str, provider: &Provider, base: &Url) -> Result<Self> {
        use ProviderKind::{Anthropic, Azure, Bedrock, DeepSeek, Gemini, Ollama, OpenAi, OpenRouter};
        let is_openai = base.domain().is_some_and(|host| format!(".{host}").ends_with(".api.openai.com"));
        Ok(match (provider.kind, provider.api) {
            (OpenAi | Azure, Some(OpenAiApi::Responses)) => Self::Responses,
            (OpenAi | Azure | OpenRouter | DeepSeek, Some(OpenAiApi::Chat)) => Self::Chat,
            (kind, Some(_)) => {
                return Err(
                    SettingsError::UnsupportedApi { provider: name.into(), provider_kind: kind.to_string() }.into()
                );
            }
            (OpenAi, None) if is_openai => Self::Responses,
            // A deployment's own address has no route for responses.
            (Azure, None) if !base.path().contains("/deployments/") => Self::Responses,
            (OpenAi | Azure | OpenRouter | DeepSeek, None) => Self::Chat,
            (Anthropic, None) => Self::Messages,
            (Gemini, None) => Self::Gemini,
            (Bedrock, None) => Self::Converse,
            (Ollama, None) => Self::Ollama,
        })
    }

    /// The route of a streamed call, relative to the provider's address, and its query.
    pub fn route(self, model: &ModelName) -> (String, Option<&'static str>) {
        match self {
            Self::Messages => ("messages".into(), None),
            Self::Responses => ("responses".into(), None),
            Self::Chat => ("chat/completions".into(), None),
            Self::Gemini => {
                let name = for_url(model.0.trim_start_matches("models/"));
                (format!("models/{name}:streamGenerateContent"), Some("alt=sse"))
            }
            Self::Converse => (format!("model/{}/converse-stream", for_url(&model.0)), None),
            Self::Ollama => ("../api/chat".into(), None),
        }
    }
}
