//! Servers that refuse what the vendors' own refuse, and stream as they do.
//!
//! They follow the vendors' SDKs and reports of the live APIs, and nothing in rolegate's client, which they check.
//! A source is a file of a Python package or a thread on GitHub. A rule or a wording that names none is inferred.

mod account;
mod answer;
mod anthropic;
mod bedrock;
mod cache;
mod catalog;
mod chat;
mod claude;
mod deepseek;
mod gemini;
pub(crate) mod images;
pub(crate) mod json;
mod listing;
mod ollama;
mod openai;
mod openrouter;
mod prompt;
mod rejection;
mod responses;
mod routes;
mod service;
mod thoughts;

use axum::response::Response;
use serde_json::Value;

pub(crate) use self::account::Account;
use self::answer::Answer;
pub use self::answer::Usage;
pub(crate) use self::prompt::Prompt;
pub(crate) use self::service::Service;
use crate::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    OpenAi,
    Azure,
    Anthropic,
    Gemini,
    Bedrock,
    OpenRouter,
    DeepSeek,
    Ollama,
}

impl Vendor {
    pub const ALL: [Self; 8] = [
        Self::OpenAi,
        Self::Azure,
        Self::Anthropic,
        Self::Gemini,
        Self::Bedrock,
        Self::OpenRouter,
        Self::DeepSeek,
        Self::Ollama,
    ];

    pub(crate) fn base_path(self) -> &'static str {
        match self {
            Self::OpenAi | Self::Anthropic | Self::DeepSeek => "/v1",
            Self::Azure => "/openai/v1",
            Self::Gemini => "/v1beta",
            Self::OpenRouter => "/api/v1",
            Self::Bedrock | Self::Ollama => "",
        }
    }

    pub(crate) fn owns(self, host: &str) -> bool {
        match self {
            Self::OpenAi => host == "api.openai.com",
            Self::Azure => host.ends_with(".openai.azure.com"),
            Self::Anthropic => host == "api.anthropic.com",
            Self::Gemini => host == "generativelanguage.googleapis.com",
            Self::Bedrock => {
                ["bedrock-runtime.", "bedrock."].iter().any(|start| host.starts_with(start))
                    && host.ends_with(".amazonaws.com")
            }
            Self::OpenRouter => host == "openrouter.ai",
            Self::DeepSeek => host == "api.deepseek.com",
            Self::Ollama => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
}

impl Format {
    /// Takes what it can from any body. What is wrong with it is for the rules to say.
    pub fn read(self, body: &Value) -> Prompt {
        match self {
            Self::Chat | Self::Ollama => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Anthropic => anthropic::read(body),
            Self::Gemini => gemini::read(body),
            Self::Bedrock => bedrock::read(body),
        }
    }

    fn write(self, request: &Request, answer: &Answer) -> Response {
        match self {
            Self::Chat => chat::write(request, answer),
            Self::Responses => responses::write(request, answer),
            Self::Anthropic => anthropic::write(request, answer),
            Self::Gemini => gemini::write(request, answer),
            Self::Bedrock => bedrock::write(answer),
            Self::Ollama => ollama::write(request, answer),
        }
    }
}
