//! What the drivers of all kinds of agent share.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use futures::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio_util::codec::{BytesCodec, FramedRead, LinesCodec, LinesCodecError};

use crate::agent::external::event::{Event, Events};
use crate::agent::external::mcp::SERVER;
use crate::agent::external::relay::{self, PLACEHOLDER_KEY};
use crate::agent::provider::Api;
use crate::agent::{ModelProfile, Stop, ToolSpec, TurnEnd};
use crate::config::models::{AgentKind, Effort, ProviderKind};
use crate::error::{AgentError, Cause};
use crate::files::Image;
use crate::sandbox::{Launch, Process, Subscription};
use crate::text;
use crate::text::excerpt;

/// Longer than any command may run, so that the limits which count are rolegate's.
pub const TOOL_TIMEOUT: Duration = Duration::from_secs(3 * 3600);
const MAX_LINE: usize = 16 << 20;
/// How much of an agent's standard error is kept, to say why it failed.
const STDERR_BYTES: usize = 600;
/// How much of its own error message is kept.
const SAID_BYTES: usize = 1_200;
pub const NO_RESULT: ProgramError = ProgramError::Other(AgentError::NoResult);

#[async_trait]
pub trait Driver: Sync {
    fn launch(&self, run: &RunSpec) -> Launch;

    /// Gives the agent its prompt, and reports what it says until it is done.
    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError>;

    fn subscription(&self) -> Option<&'static Subscription> {
        None
    }

    fn sign_in(&self) -> Launch {
        Launch::default()
    }
}

/// What one run of the program is given.
pub struct RunSpec {
    pub profile: ModelProfile,
    pub effort: Option<Effort>,
    /// The format that its provider is asked in. `None` on a subscription.
    pub api: Option<Api>,
    pub system: String,
    pub prompt: String,
    /// The prompt names their paths, so a program that takes none can `read` them.
    pub images: Vec<Image>,
    /// The conversation to resume.
    pub session: Option<String>,
    pub ending: TurnEnd,
    pub tools: Vec<ToolSpec>,
}

impl RunSpec {
    pub fn model(&self) -> &str {
        &self.profile.model().0
    }

    /// The role's prompt, and how its tools are reached.
    pub fn instructions(&self) -> String {
        let ending = match self.ending {
            TurnEnd::Call(tool) => format!(" Once `{tool}` is received, stop."),
            TurnEnd::Reply => String::new(),
        };
        format!(
            "{}\n\n# Your tools\n\nThe tools named above are those of the MCP server `{SERVER}`. Use no others: only \
             these reach the repository, whatever your own folder seems to hold.{ending}",
            self.system
        )
    }

    /// The variables that the provider's own client libraries read.
    pub fn provider_variables(&self) -> BTreeMap<String, String> {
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

/// Why an agent's program did not end well.
pub enum ProgramError {
    Quota {
        said: String,
        resets: Option<i64>,
    },
    /// The subscription's login was not accepted.
    SignedOut(String),
    Said(String),
    Other(AgentError),
}

impl<E: std::error::Error> From<E> for ProgramError {
    fn from(error: E) -> Self {
        Self::Said(error.to_string())
    }
}

/// Talks to a running program until it is done. Dropping the future ends the program.
pub async fn drive(
    driver: &dyn Driver,
    run: RunSpec,
    mut process: Process,
    stderr: ChildStderr,
    events: &Events,
) -> Result<(), Stop> {
    let conversing = async {
        let outcome = driver.converse(&run, &mut process, events).await;
        let _ = process.child.kill().await;
        outcome
    };
    // Only a plain command has no better sign of life than its standard error.
    let progress = (run.profile.settings.kind == AgentKind::Command).then_some(events);
    let (outcome, stderr) = tokio::join!(conversing, read_text(stderr, STDERR_BYTES, progress));
    let Err(failure) = outcome else { return Ok(()) };
    let (agent_kind, model) = (run.profile.settings.kind.to_string(), run.model().to_owned());
    let inner = match failure {
        ProgramError::Quota { said, resets } => {
            let cause = AgentError::UsageLimit { agent_kind, model, said: excerpt(&said, SAID_BYTES) }.into();
            return Err(Stop::Quota { cause, resets: resets.and_then(|second| Timestamp::from_second(second).ok()) });
        }
        ProgramError::SignedOut(said) => {
            let said = excerpt(&said, SAID_BYTES);
            return Err(Stop::Failed(AgentError::SignedOut { agent_kind, model, said }.into()));
        }
        ProgramError::Said(said) => Cause::Quoted(excerpt(&said, SAID_BYTES)),
        ProgramError::Other(error) => error.into(),
    };
    Err(Stop::Failed(AgentError::ProgramFailed { agent_kind, model, inner: inner.into(), stderr }.into()))
}

/// The last `limit` bytes of a pipe.
pub async fn read_text(pipe: impl AsyncRead + Unpin, limit: usize, progress: Option<&Events>) -> String {
    let (mut pieces, mut kept) = (FramedRead::new(pipe, BytesCodec::new()), Vec::new());
    while let Some(Ok(piece)) = pieces.next().await {
        progress.inspect(|events| events.send(Event::Progress));
        kept.extend_from_slice(&piece);
        kept.drain(..kept.len().saturating_sub(limit));
    }
    text::decode(&kept).into_owned()
}

/// Writes the whole of an agent's input, and closes it. An agent that has gone says why in its output.
pub async fn write_input(input: Option<ChildStdin>, text: &str) {
    if let Some(mut input) = input {
        let _ = input.write_all(text.as_bytes()).await;
    }
}

/// An agent's output, as a JSON value on each line. Any other line reads as `null`.
pub fn json_lines(output: &mut ChildStdout) -> impl Stream<Item = Result<Value, LinesCodecError>> {
    let lines = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE));
    lines.map_ok(|line| serde_json::from_str(&line).unwrap_or_default())
}

pub fn variables<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub fn strings<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
