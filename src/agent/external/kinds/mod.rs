//! How each kind of agent is started, and how its output is read.

mod acp;
mod claude;
mod codex;
mod command;
mod opencode;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio_util::codec::{BytesCodec, FramedRead, LinesCodec};

use super::event::{Event, Events};
use super::mcp::SERVER;
use super::relay::{self, PLACEHOLDER_KEY};
use crate::agent::provider::Api;
use crate::agent::{Ending, Profile, Stop, ToolSpec};
use crate::config::models::{AgentKind, AgentSettings, Effort, ProviderKind};
use crate::error::{Error, Result};
use crate::sandbox::{Launch, Process, Subscription};
use crate::text;

/// Longer than any command may run, so that the limits which count are rolegate's.
const TOOL_TIMEOUT: Duration = Duration::from_secs(3 * 3600);
const MAX_LINE: usize = 16 << 20;
/// How much of an agent's standard error is kept, to say why it failed.
const LOG_BYTES: usize = 600;

pub fn of(kind: AgentKind) -> Result<&'static dyn Kind> {
    Ok(match kind {
        AgentKind::ClaudeCode => &claude::ClaudeCode,
        AgentKind::Codex => &codex::Codex,
        AgentKind::OpenCode => &opencode::OpenCode,
        AgentKind::Acp => &acp::Acp,
        AgentKind::Command => &command::Command,
        AgentKind::Builtin => return Err(Error::bug("The built-in agent was taken for a program.")),
    })
}

#[async_trait]
pub trait Kind: Sync {
    fn launch(&self, brief: &Brief) -> Launch;

    /// Gives the agent its prompt, and reports what it says until it is done.
    async fn converse(&self, brief: &Brief, process: &mut Process, events: &Events) -> Result<(), Failure>;

    fn subscription(&self) -> Option<&'static Subscription> {
        None
    }

    fn sign_in(&self) -> Launch {
        Launch::default()
    }
}

/// All that one run is about.
pub struct Brief {
    pub profile: Profile,
    pub effort: Option<Effort>,
    /// The format that its provider is asked in. `None` on a subscription.
    pub api: Option<Api>,
    pub system: String,
    pub prompt: String,
    /// The conversation to resume.
    pub session: Option<String>,
    pub ending: Ending,
    pub tools: Vec<ToolSpec>,
}

impl Brief {
    fn model(&self) -> &str {
        &self.profile.model().0
    }

    /// The role's prompt, and how its tools are reached.
    fn instructions(&self) -> String {
        let ending = match self.ending {
            Ending::Call(tool) => format!(" Once `{tool}` is received, stop."),
            Ending::Reply => String::new(),
        };
        format!(
            "{}\n\n# Your tools\n\nThe tools named above are those of the MCP server `{SERVER}`. Use no others: only \
             these reach the repository, whatever your own folder seems to hold.{ending}",
            self.system
        )
    }

    /// The variables that the provider's own client libraries read.
    fn provider_variables(&self) -> BTreeMap<String, String> {
        let Some(provider) = self.profile.provider else { return BTreeMap::new() };
        let (address, key) = match provider {
            ProviderKind::Anthropic => ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
            ProviderKind::Gemini => ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
            _ => ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
        };
        let mut all =
            variables([(address, &relay::address(provider)), (key, PLACEHOLDER_KEY), ("ROLEGATE_MODEL", self.model())]);
        all.extend(self.effort.iter().map(|effort| ("ROLEGATE_EFFORT".into(), effort.as_str().into())));
        all
    }
}

/// Why an agent did not end well, in its own words.
pub enum Failure {
    Quota {
        said: String,
        resets: Option<i64>,
    },
    /// The subscription's login was not accepted.
    SignedOut(String),
    Other(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.to_string())
    }
}

impl Failure {
    fn ended_early() -> Self {
        Self::Other("it ended without a result".into())
    }

    fn explain(self, AgentSettings { kind, model, .. }: &AgentSettings, log: &str) -> Stop {
        let cause = |what: &str, said: &str| {
            format!("The {kind} agent of {model} {what}: {}", text::one_line(&text::clip(said, 2 * LOG_BYTES)))
        };
        match self {
            Self::Quota { said, resets } => Stop::Quota {
                cause: crate::error::Cause::Quoted(cause("is at its usage limit", &said)),
                resets: resets.and_then(|second| jiff::Timestamp::from_second(second).ok()),
            },
            Self::SignedOut(said) => {
                Error::wrong(cause("is signed out", &said), format!("Run `rolegate login {kind}`.")).into()
            }
            Self::Other(said) => {
                let next = "Check the agent's `command` and `model`, and its version against docs/agents.md.";
                Error::wrong(cause("failed", &format!("{}. {log}", said.trim_end_matches('.'))), next).into()
            }
        }
    }
}

/// The line to a running agent. Dropping it ends the agent.
pub struct Line {
    process: Process,
    log: ChildStderr,
    events: Events,
}

impl Line {
    pub fn new(process: Process, log: ChildStderr, events: Events) -> Self {
        Self { process, log, events }
    }

    pub async fn follow(self, kind: &dyn Kind, brief: Brief) -> Result<(), Stop> {
        let Self { mut process, log, events } = self;
        let conversing = async {
            let outcome = kind.converse(&brief, &mut process, &events).await;
            process.end().await;
            outcome
        };
        // Only a plain command has no better sign of life than its log.
        let is_progress = brief.profile.settings.kind == AgentKind::Command;
        let (outcome, log) = tokio::join!(conversing, read_text(log, LOG_BYTES, is_progress.then_some(&events)));
        outcome.map_err(|failure| failure.explain(&brief.profile.settings, &log))
    }
}

/// The last `limit` bytes of a pipe.
async fn read_text(pipe: impl AsyncRead + Unpin, limit: usize, progress: Option<&Events>) -> String {
    let (mut pieces, mut kept) = (FramedRead::new(pipe, BytesCodec::new()), Vec::new());
    while let Some(Ok(piece)) = pieces.next().await {
        progress.inspect(|events| events.send(Event::Progress));
        kept.extend_from_slice(&piece);
        kept.drain(..kept.len().saturating_sub(limit));
    }
    text::decode(&kept).into_owned()
}

/// Writes the whole of an agent's input, and closes it. An agent that has gone says why in its output.
async fn tell(input: Option<ChildStdin>, text: &str) {
    if let Some(mut input) = input {
        let _ = input.write_all(text.as_bytes()).await;
    }
}

/// An agent's output, as a JSON value on each line.
struct JsonLines<'a>(FramedRead<&'a mut ChildStdout, LinesCodec>);

impl<'a> JsonLines<'a> {
    fn new(output: &'a mut ChildStdout) -> Self {
        Self(FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE)))
    }

    /// Any other line reads as `null`.
    async fn next(&mut self) -> Result<Option<Value>, Failure> {
        Ok(self.0.next().await.transpose()?.map(|line| serde_json::from_str(&line).unwrap_or_default()))
    }
}

fn variables<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
