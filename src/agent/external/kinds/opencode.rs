//! OpenCode: the Agent Client Protocol, with the settings that it needs written for the user.

use async_trait::async_trait;
use serde_json::json;

use super::{Brief, Failure, Kind, TOOL_TIMEOUT, acp, variables, words};
use crate::agent::external::event::Events;
use crate::agent::external::mcp::SERVER;
use crate::agent::external::relay::{self, PLACEHOLDER_KEY};
use crate::config::models::ProviderKind;
use crate::sandbox::{Launch, Process, tool_bridge};

const USUAL_OUTPUT_TOKENS: u32 = 16_000;

pub struct OpenCode;

#[async_trait]
impl Kind for OpenCode {
    fn launch(&self, brief: &Brief) -> Launch {
        let is_anthropic = brief.provider == Some(ProviderKind::Anthropic);
        let limit = json!({
            "context": brief.settings.context_tokens,
            "output": brief.settings.output_tokens.map_or(USUAL_OUTPUT_TOKENS, u32::from),
        });
        let provider = json!({
            "npm": if is_anthropic { "@ai-sdk/anthropic" } else { "@ai-sdk/openai-compatible" },
            // Both libraries want the API's version in the address.
            "options": {"baseURL": relay::address(ProviderKind::OpenAi), "apiKey": PLACEHOLDER_KEY},
            "models": {brief.model(): {"limit": limit}},
        });
        let model = format!("{SERVER}/{}", brief.model());
        let settings = json!({
            "model": model,
            "small_model": model,
            "provider": {SERVER: provider},
            "enabled_providers": [SERVER],
            "mcp": {SERVER: {"type": "local", "command": tool_bridge(), "timeout": TOOL_TIMEOUT.as_millis()}},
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
        Launch { arguments: words(["acp", "--pure"]), env, files: Vec::new() }
    }

    /// The tools are in its settings, since the protocol has no way to give them a timeout.
    async fn converse(&self, brief: &Brief, process: &mut Process, events: &Events) -> Result<(), Failure> {
        acp::converse(brief, process, events, Vec::new()).await
    }
}
