//! Providers, agents, and the roles that they play. `docs/models.md` and `docs/agents.md` explain each key.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumProperty, EnumString};
use url::Url;

use super::sandbox::HostPattern;
use super::{Price, TimeSpan};
use crate::workflow::ModelName;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub kind: ProviderKind,
    pub base_url: Option<Url>,
    pub api: Option<OpenAiApi>,
    pub api_key_env: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Each header's name, and the variable that holds its value.
    #[serde(default)]
    pub headers_env: BTreeMap<String, String>,
    pub proxy: Option<Url>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// How long to wait, in all, for a brief fault to pass.
    #[serde(default = "default_retry_for")]
    pub retry_for: TimeSpan,
}

/// Which of OpenAI's two formats a provider is asked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenAiApi {
    Responses,
    Chat,
}

fn default_retry_for() -> TimeSpan {
    TimeSpan::seconds(5 * 60)
}

impl Provider {
    pub fn new(kind: ProviderKind, base_url: Option<Url>) -> Self {
        let (api, api_key_env, headers, headers_env, proxy, ca_file) = Default::default();
        Self { kind, base_url, api, api_key_env, headers, headers_env, proxy, ca_file, retry_for: default_retry_for() }
    }

    /// A vendor's usual variable is never assumed for another address, which would then receive the vendor's key.
    pub fn key_variable(&self) -> Option<&str> {
        let is_vendor = self.base_url.is_none() || self.kind.usual_url().is_none();
        self.api_key_env.as_deref().or(self.kind.usual_variable().filter(|_| is_vendor))
    }
}

/// Leaves out the addresses and headers, where a user may have put a password.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("kind", &self.kind).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display, EnumIter, EnumProperty)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ProviderKind {
    #[strum(props(url = "https://api.openai.com/v1", variable = "OPENAI_API_KEY"))]
    OpenAi,
    #[strum(props(url = "https://api.anthropic.com/v1", variable = "ANTHROPIC_API_KEY"))]
    Anthropic,
    #[strum(props(url = "https://generativelanguage.googleapis.com/v1beta", variable = "GEMINI_API_KEY"))]
    Gemini,
    #[strum(props(variable = "AZURE_OPENAI_API_KEY"))]
    Azure,
    #[strum(props(variable = "AWS_BEARER_TOKEN_BEDROCK"))]
    Bedrock,
    #[strum(props(url = "https://openrouter.ai/api/v1", variable = "OPENROUTER_API_KEY"))]
    OpenRouter,
    #[strum(props(url = "https://api.deepseek.com/v1", variable = "DEEPSEEK_API_KEY"))]
    DeepSeek,
    #[strum(props(url = "http://localhost:11434/v1"))]
    Ollama,
}

impl ProviderKind {
    /// `None` where the address depends on the account or the region.
    pub fn usual_url(self) -> Option<&'static str> {
        self.get_str("url")
    }

    pub fn usual_variable(self) -> Option<&'static str> {
        self.get_str("variable")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    #[serde(default)]
    pub kind: AgentKind,
    pub provider: Option<String>,
    pub model: ModelName,
    /// The name that other agents of the same model go by, where a gateway renames it.
    pub identity: Option<ModelName>,
    pub effort: Option<Effort>,
    pub context_tokens: Option<NonZeroU64>,
    /// The longest reply to ask for.
    pub output_tokens: Option<NonZeroU32>,
    pub price: Option<Price>,
    /// An external agent's program and its first arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// More variables for an external agent.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// More hosts that an external agent's own program may reach.
    #[serde(default)]
    pub hosts: Vec<HostPattern>,
}

/// How hard a model reasons, in its vendor's word. It is only ever letters, so it is safe as a program's argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Effort(String);

impl Effort {
    /// Anthropic takes no smaller budget for thinking.
    pub const LEAST_CLAUDE_BUDGET: u32 = 1_024;

    pub fn high() -> Self {
        Self("high".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For a model that takes a number of tokens to think in. Half of the reply stays free for the answer.
    pub fn thinking_tokens(&self, longest_reply: u32) -> u32 {
        let tokens = match self.as_str() {
            "minimal" | "low" => 2_048,
            "medium" => 8_192,
            _ => 24_576,
        };
        tokens.min(longest_reply / 2)
    }

    /// Whether it turns reasoning off.
    pub fn is_none(&self) -> bool {
        self.0 == "none"
    }
}

impl TryFrom<String> for Effort {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        let is_word = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_word
            .then(|| Self(word.to_ascii_lowercase()))
            .ok_or("`effort` is one word, such as `low`, `medium` or `high`")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Display, EnumString, EnumProperty)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AgentKind {
    #[default]
    Builtin,
    #[strum(props(program = "claude"))]
    ClaudeCode,
    #[strum(props(program = "codex"))]
    Codex,
    #[serde(rename = "opencode")]
    #[strum(serialize = "opencode", props(program = "opencode"))]
    OpenCode,
    Acp,
    Command,
}

impl AgentKind {
    /// What is looked for on PATH where `command` is not set.
    pub fn usual_program(self) -> Option<&'static str> {
        self.get_str("program")
    }

    /// Whose subscription it can work on, with no provider.
    pub fn subscription_vendor(self) -> Option<ProviderKind> {
        match self {
            Self::ClaudeCode => Some(ProviderKind::Anthropic),
            Self::Codex => Some(ProviderKind::OpenAi),
            Self::Builtin | Self::OpenCode | Self::Acp | Self::Command => None,
        }
    }

    pub fn has_login(self) -> bool {
        self.subscription_vendor().is_some()
    }

    pub fn speaks_to(self, provider: ProviderKind) -> bool {
        use ProviderKind::{Anthropic, Azure, Bedrock, Gemini, Ollama, OpenAi, OpenRouter};
        match self {
            Self::Builtin => true,
            Self::ClaudeCode => provider == Anthropic,
            Self::Codex => matches!(provider, OpenAi | Azure | OpenRouter | Ollama),
            Self::OpenCode => !matches!(provider, Gemini | Bedrock),
            Self::Acp | Self::Command => provider != Bedrock,
        }
    }
}

/// Each entry names an agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    pub pm: Option<String>,
    pub developers: Vec<String>,
    pub reviewers: Vec<String>,
}

/// The roles that one repository's table names.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PartialRoles {
    pm: Option<String>,
    developers: Option<Vec<String>>,
    reviewers: Option<Vec<String>>,
}

impl Roles {
    /// A list replaces and does not add, since it may be there to keep a vendor away from the code.
    pub(super) fn with(self, own: PartialRoles) -> Self {
        Self {
            pm: own.pm.or(self.pm),
            developers: own.developers.unwrap_or(self.developers),
            reviewers: own.reviewers.unwrap_or(self.reviewers),
        }
    }
}
