//! Claude Code, by `claude --print` and its stream of events.

use async_trait::async_trait;
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::driver::{
    Driver, NO_RESULT, ProgramError, RunSpec, TOOL_TIMEOUT, json_lines, strings, text_of, variables, write_input,
};
use crate::agent::external::event::{Event, Events};
use crate::agent::external::mcp::SERVER;
use crate::agent::external::usage::UsageTracker;
use crate::error::AgentError;
use crate::sandbox::{Launch, Process, Subscription, TOOL_BRIDGE, paths};

const SUBSCRIPTION: Subscription = Subscription {
    name: "claude-code",
    file: ".credentials.json",
    hosts: &["api.anthropic.com", "platform.claude.com"],
    is_serial: false,
    in_home: &[],
};

pub struct ClaudeCode;

#[async_trait]
impl Driver for ClaudeCode {
    fn launch(&self, run: &RunSpec) -> Launch {
        let [command, argument] = TOOL_BRIDGE;
        let servers = json!({"mcpServers": {SERVER: {"command": command, "args": [argument]}}}).to_string();
        let instructions = format!("{}/instructions.md", paths::HOME);
        let mut arguments = [
            strings(["--print", "--verbose", "--output-format", "stream-json", "--include-partial-messages"]),
            strings(["--model", run.model(), "--append-system-prompt-file", &instructions]),
            strings(["--setting-sources", "", "--disable-slash-commands"]),
            strings(["--strict-mcp-config", "--mcp-config", &servers]),
            strings(["--tools", "", "--allowedTools", &format!("mcp__{SERVER}"), "--permission-mode", "dontAsk"]),
        ]
        .concat();
        arguments.extend(run.session.iter().map(|session| format!("--resume={session}")));
        arguments.extend((!run.images.is_empty()).then(|| "--input-format=stream-json".into()));
        let timeout = TOOL_TIMEOUT.as_millis().to_string();
        let mut env = self.sign_in().env;
        env.extend(run.provider_variables());
        env.extend(variables([
            ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
            ("ENABLE_TOOL_SEARCH", "false"),
            ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
            ("MCP_TOOL_TIMEOUT", &timeout),
            ("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", &timeout),
            ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
            // A second model for small jobs would count among the task's writers, and the relay refuses it.
            ("ANTHROPIC_SMALL_FAST_MODEL", run.model()),
            ("CLAUDE_CODE_SUBAGENT_MODEL", run.model()),
        ]));
        let output_tokens = run.profile.settings.output_tokens;
        env.extend(output_tokens.map(|most| ("CLAUDE_CODE_MAX_OUTPUT_TOKENS".into(), most.to_string())));
        match &run.effort {
            Some(effort) if effort.is_none() => env.extend(variables([("MAX_THINKING_TOKENS", "0")])),
            effort => arguments.extend(effort.iter().map(|level| format!("--effort={}", level.as_str()))),
        }
        Launch { arguments, env, files: vec![(instructions, run.instructions())] }
    }

    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError> {
        let is_direct = run.profile.provider.is_none();
        let mut parser = OutputParser { events, is_direct, tracker: None, resets: None, outcome: Err(NO_RESULT) };
        let mut lines = json_lines(&mut process.output);
        let read = async {
            // It saves the conversation after its result, so this reads to the end.
            while let Some(event) = lines.try_next().await? {
                parser.read(&event)?;
            }
            parser.outcome
        };
        let input = input(run);
        tokio::join!(write_input(process.input.take(), &input), read).1
    }

    fn subscription(&self) -> Option<&'static Subscription> {
        Some(&SUBSCRIPTION)
    }

    fn sign_in(&self) -> Launch {
        let env = variables([
            ("CLAUDE_SECURESTORAGE_CONFIG_DIR", paths::LOGIN),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        Launch { arguments: strings(["auth", "login"]), env, files: Vec::new() }
    }
}

/// The prompt as it is, or as a message that can hold images.
fn input(run: &RunSpec) -> String {
    if run.images.is_empty() {
        return run.prompt.clone();
    }
    let sources =
        run.images.iter().map(|image| json!({"type": "base64", "media_type": image.media_type(), "data": image.data}));
    let mut content = Vec::from_iter(sources.map(|source| json!({"type": "image", "source": source})));
    content.push(json!({"type": "text", "text": run.prompt}));
    format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}))
}

struct OutputParser<'a> {
    events: &'a Events,
    /// There is no relay to count the tokens.
    is_direct: bool,
    tracker: Option<UsageTracker>,
    resets: Option<i64>,
    outcome: Result<(), ProgramError>,
}

impl OutputParser<'_> {
    fn read(&mut self, event: &Value) -> Result<(), ProgramError> {
        match (text_of(&event["type"]), text_of(&event["subtype"])) {
            ("system", "init") => {
                let has_tools = |server: &Value| server["name"] == SERVER && server["status"] != "failed";
                if !event["mcp_servers"].as_array().is_some_and(|servers| servers.iter().any(has_tools)) {
                    return Err(ProgramError::Other(AgentError::ToolsNotConnected));
                }
                self.events.send(Event::Session(text_of(&event["session_id"]).to_owned()));
            }
            ("system", "api_retry") => self.events.send(Event::Progress),
            ("stream_event", _) if self.is_direct => self.track(&event["event"]),
            // It passes its own errors off as replies of this model.
            ("assistant", _) if event["message"]["model"] != "<synthetic>" => {
                let blocks = event["message"]["content"].as_array().into_iter().flatten();
                for text in blocks.filter_map(|block| block["text"].as_str()) {
                    self.events.send(Event::Words(format!("{text}\n")));
                }
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                self.resets = event["rate_limit_info"]["resetsAt"].as_i64();
            }
            ("result", _) => self.outcome = self.outcome_of(event),
            _ => {}
        }
        Ok(())
    }

    fn track(&mut self, frame: &Value) {
        if frame["type"] == "message_start" {
            self.tracker = Some(UsageTracker::new(self.events.clone(), 0, None));
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.read_frame(frame);
        }
    }

    /// Its `subtype` says "success" even after an error.
    fn outcome_of(&self, result: &Value) -> Result<(), ProgramError> {
        let said = result["result"].as_str().map_or_else(|| result["errors"].to_string(), str::to_owned);
        match result["api_error_status"].as_u64() {
            _ if result["is_error"] == false => Ok(()),
            Some(429) => Err(ProgramError::Quota { said, resets: self.resets }),
            status if self.is_direct && (status == Some(401) || said.contains("/login")) => {
                Err(ProgramError::SignedOut(said))
            }
            _ => Err(ProgramError::Said(said)),
        }
    }
}
