//! OpenCode: the Agent Client Protocol, with the settings that it needs written for the user.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::acp;
use super::driver::{Driver, ProgramError, RunSpec, TOOL_TIMEOUT, strings, variables};
use crate::agent::catalogue::Thinking;
use crate::agent::external::event::Events;
use crate::agent::external::mcp::SERVER;
use crate::agent::external::relay::{self, PLACEHOLDER_KEY};
use crate::agent::provider::Api;
use crate::config::models::{Effort, ProviderKind};
use crate::sandbox::{Launch, Process, TOOL_BRIDGE};

const DEFAULT_OUTPUT_TOKENS: u32 = 16_000;

pub struct OpenCode;

#[async_trait]
impl Driver for OpenCode {
    fn launch(&self, run: &RunSpec) -> Launch {
        let limit = json!({"context": run.profile.context_tokens(), "output": output_tokens(run)});
        let (library, options) = library(run);
        // It drops images unless it is told this. A model that can't see is handed none.
        let modalities = json!({"input": ["text", "image"], "output": ["text"]});
        let provider = json!({
            "npm": library,
            // Each library wants the API's version in the address.
            "options": {"baseURL": relay::address(ProviderKind::OpenAi), "apiKey": PLACEHOLDER_KEY},
            "models": {run.model(): {"limit": limit, "options": options, "modalities": modalities}},
        });
        let model = format!("{SERVER}/{}", run.model());
        let settings = json!({
            "model": model,
            "small_model": model,
            "provider": {SERVER: provider},
            "enabled_providers": [SERVER],
            "mcp": {SERVER: {"type": "local", "command": TOOL_BRIDGE, "timeout": TOOL_TIMEOUT.as_millis()}},
            "permission": {"*": "deny", format!("{SERVER}_*"): "allow"},
            "agent": {"title": {"disable": true}},
            "share": "disabled",
            "snapshot": false,
        });
        let env = variables([
            ("OPENCODE_CONFIG_CONTENT", &settings.to_string()),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ]);
        Launch { arguments: strings(["acp", "--pure"]), env, files: Vec::new() }
    }

    /// The tools are in its settings, since the protocol has no way to give them a timeout.
    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError> {
        acp::converse(run, process, events, Vec::new()).await
    }
}

fn output_tokens(run: &RunSpec) -> u32 {
    run.profile.settings.output_tokens.map_or(DEFAULT_OUTPUT_TOKENS, u32::from)
}

/// The library that speaks the provider's format, and how it is told the effort.
fn library(run: &RunSpec) -> (&'static str, Value) {
    let effort = |effort: Option<&Effort>| effort.map_or(json!({}), |effort| json!({"reasoningEffort": effort}));
    match (run.api, &run.effort) {
        (Some(Api::Messages), Some(level)) if !level.is_none() => {
            let options = match run.profile.thinking() {
                Some(Thinking::Budget) => match level.thinking_tokens(output_tokens(run)) {
                    ..Effort::LEAST_CLAUDE_BUDGET => json!({}),
                    tokens => json!({"thinking": {"type": "enabled", "budgetTokens": tokens}}),
                },
                _ => json!({"thinking": {"type": "adaptive", "display": "summarized"}, "effort": level}),
            };
            ("@ai-sdk/anthropic", options)
        }
        (Some(Api::Messages), _) => ("@ai-sdk/anthropic", json!({})),
        (Some(Api::Responses), level) => ("@ai-sdk/openai", effort(level.as_ref())),
        // With tools, OpenAI refuses any effort in this format, so none is sent by default.
        _ => ("@ai-sdk/openai-compatible", effort(run.profile.settings.effort.as_ref())),
    }
}
