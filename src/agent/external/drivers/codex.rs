//! Codex, by `codex app-server`. Unlike `codex exec`, that reports each model call's tokens as they are spent.

use async_trait::async_trait;
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::driver::{Driver, NO_RESULT, ProgramError, RunSpec, TOOL_TIMEOUT, json_lines, strings, text_of, variables};
use crate::agent::external::event::{Event, Events};
use crate::agent::external::mcp::SERVER;
use crate::agent::external::relay;
use crate::agent::reply_info::ReplyInfo;
use crate::error::AgentError;
use crate::sandbox::{Launch, Process, Subscription, TOOL_BRIDGE, paths};
use crate::workflow::{ModelName, Usage};

const SUBSCRIPTION: Subscription = Subscription {
    name: "codex",
    file: "auth.json",
    hosts: &["chatgpt.com", "auth.openai.com"],
    // Two refreshes of one login at once would break it.
    is_serial: true,
    in_home: &["sessions"],
};

const SETTINGS: &str = include_str!("../../../../policies/codex.toml");

// The ids of the three requests, each of which is sent once the one before is answered.
const INITIALIZE: u64 = 1;
const THREAD: u64 = 2;
const TURN: u64 = 3;

pub struct Codex;

#[async_trait]
impl Driver for Codex {
    fn launch(&self, run: &RunSpec) -> Launch {
        let ([command, argument], timeout) = (TOOL_BRIDGE, TOOL_TIMEOUT.as_secs());
        let effort = run.effort.iter().map(|effort| format!("model_reasoning_effort = '{}'\n", effort.as_str()));
        let effort = String::from_iter(effort);
        let mut settings = format!(
            "{effort}{SETTINGS}\n[mcp_servers.{SERVER}]\ncommand = '{command}'\nargs = ['{argument}']\nrequired = true\n\
             default_tools_approval_mode = 'approve'\ntool_timeout_sec = {timeout}\n"
        );
        if let Some(address) = run.profile.provider.map(relay::address) {
            settings.push_str(&format!("[model_providers.{SERVER}]\nname = '{SERVER}'\nbase_url = '{address}'\n"));
        }
        // It keeps its login and all else in one folder.
        let home = if run.profile.provider.is_some() { paths::HOME } else { paths::LOGIN };
        let files = vec![(format!("{home}/config.toml"), settings)];
        Launch { arguments: strings(["app-server"]), env: variables([("CODEX_HOME", home)]), files }
    }

    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError> {
        let input = process.input.as_mut().ok_or(NO_RESULT)?;
        let mut lines = json_lines(&mut process.output);
        let client = json!({"clientInfo": {"name": "rolegate", "version": env!("CARGO_PKG_VERSION")}});
        // If it has gone already, its output ends too.
        let _ = send(input, json!({"id": INITIALIZE, "method": "initialize", "params": client})).await;
        let mut parser = OutputParser::new(events, run.profile.provider.is_none());
        while let Some(message) = lines.try_next().await? {
            match (message["method"].as_str(), message.get("id")) {
                (Some("turn/completed"), None) => return parser.outcome(&message["params"]["turn"]),
                (Some(method), None) => parser.read(method, &message["params"]),
                (Some(method), Some(id)) => {
                    events.send(Event::ToolRefused(method.to_owned()));
                    send(input, json!({"id": id, "error": {"code": -32601, "message": "Not allowed."}})).await?;
                }
                (None, _) => {
                    if let Some(request) = next_request(&message, run, events)? {
                        send(input, request).await?;
                    }
                }
            }
        }
        Err(NO_RESULT)
    }

    fn subscription(&self) -> Option<&'static Subscription> {
        Some(&SUBSCRIPTION)
    }

    fn sign_in(&self) -> Launch {
        let (env, files) = (variables([("CODEX_HOME", paths::LOGIN)]), Vec::new());
        Launch { arguments: strings(["login", "--device-auth"]), env, files }
    }
}

async fn send(input: &mut ChildStdin, message: Value) -> std::io::Result<()> {
    input.write_all(format!("{message}\n").as_bytes()).await
}

fn next_request(answer: &Value, run: &RunSpec, events: &Events) -> Result<Option<Value>, ProgramError> {
    if let Some(said) = answer["error"]["message"].as_str() {
        return Err(ProgramError::Said(said.to_owned()));
    }
    Ok(match answer["id"].as_u64() {
        Some(INITIALIZE) => {
            let mut thread = json!({"model": run.model(), "developerInstructions": run.instructions()});
            thread["modelProvider"] = json!(run.profile.provider.map(|_| SERVER));
            if let Some(session) = &run.session {
                (thread["threadId"], thread["excludeTurns"]) = (json!(session), json!(true));
            }
            let method = if run.session.is_some() { "thread/resume" } else { "thread/start" };
            Some(json!({"id": THREAD, "method": method, "params": thread}))
        }
        Some(THREAD) => {
            let thread = text_of(&answer["result"]["thread"]["id"]);
            events.send(Event::Session(thread.to_owned()));
            let urls = run.images.iter().map(|image| format!("data:{};base64,{}", image.media_type(), image.data));
            let mut input = vec![json!({"type": "text", "text": run.prompt})];
            input.extend(urls.map(|url| json!({"type": "image", "url": url})));
            let turn = json!({"threadId": thread, "input": input});
            Some(json!({"id": TURN, "method": "turn/start", "params": turn}))
        }
        _ => None,
    })
}

struct OutputParser<'a> {
    events: &'a Events,
    /// There is no relay to count the tokens.
    is_direct: bool,
    has_started: bool,
    /// The thread's count so far. It repeats one when it resumes, and after a failed call.
    total: Value,
    /// It names the model that answered only if that is not the one asked for.
    rerouted: Option<ModelName>,
    resets: Option<i64>,
}

impl<'a> OutputParser<'a> {
    fn new(events: &'a Events, is_direct: bool) -> Self {
        Self { events, is_direct, has_started: false, total: Value::Null, rerouted: None, resets: None }
    }

    fn read(&mut self, method: &str, params: &Value) {
        match method {
            "turn/started" => self.has_started = true,
            "item/completed" if params["item"]["type"] == "agentMessage" => {
                self.events.send(Event::Words(format!("{}\n", text_of(&params["item"]["text"]))));
            }
            "thread/tokenUsage/updated" => self.count(&params["tokenUsage"]),
            "model/rerouted" => self.rerouted = params["toModel"].as_str().map(Into::into),
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|window| &params["rateLimits"][window]);
                let full = windows.into_iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
                self.resets = full.filter_map(|window| window["resetsAt"].as_i64()).max();
            }
            _ if method.starts_with("item/") => self.events.send(Event::Progress),
            _ => {}
        }
    }

    fn count(&mut self, counts: &Value) {
        let is_new = std::mem::replace(&mut self.total, counts["total"].clone()) != counts["total"];
        if is_new && self.has_started && self.is_direct {
            let keys = ["inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens"];
            let [input_tokens, output_tokens, cached_tokens, cache_write_tokens] =
                keys.map(|key| counts["last"][key].as_u64().unwrap_or(0));
            let usage = Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens };
            self.events.send(Event::Spent(ReplyInfo { model: self.rerouted.clone(), usage, ..ReplyInfo::default() }));
        }
    }

    fn outcome(&self, turn: &Value) -> Result<(), ProgramError> {
        let said = text_of(&turn["error"]["message"]).to_owned();
        let info = &turn["error"]["codexErrorInfo"];
        let status = info.as_object().and_then(|info| info.values().next()?["httpStatusCode"].as_u64());
        match (text_of(info), status) {
            _ if turn["status"] == "completed" => Ok(()),
            ("usageLimitExceeded" | "rateLimitExceeded", _) | (_, Some(429)) => {
                Err(ProgramError::Quota { said, resets: self.resets })
            }
            ("unauthorized", _) | (_, Some(401)) if self.is_direct => Err(ProgramError::SignedOut(said)),
            _ if said.is_empty() => Err(ProgramError::Other(AgentError::TurnInterrupted)),
            _ => Err(ProgramError::Said(said)),
        }
    }
}
