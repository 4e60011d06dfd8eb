//! Reads one reply as it arrives.

use std::time::Duration;

use futures::StreamExt;
use rig_core::completion::{CompletionResponse, FinishReason};
use rig_core::message::ToolCall;
use rig_core::streaming::{CompletionStream, Item, StreamEvent};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::fault::{Fault, FaultKind};
use crate::agent::{Call, RawReply};
use crate::error::AgentError;
use crate::workflow::Usage;

/// The most that is read of one reply: its text, reasoning and calls together.
const MAX_REPLY_BYTES: usize = 1 << 20;
/// Gateways pass on the word of whichever vendor stands behind them.
const NATURAL_ENDS: &[&str] =
    &["stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "tool_call", "tool_calls", "tool_use"];

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub blocks: Option<RawReply>,
    pub incomplete: Option<Incomplete>,
    /// As the provider counted it.
    pub usage: Option<Usage>,
}

/// Why none of a reply may be used.
pub enum Incomplete {
    /// It reached the provider's limit on tokens, or rolegate's on bytes.
    TooLong { is_over_size_limit: bool },
    /// It stopped for this reason, which is not known to be a natural end.
    Unfinished(String),
}

/// `None` for a reply that is over the limit. `bytes` counts what has arrived, however the reading ends.
pub async fn read(
    mut stream: CompletionStream,
    stall: Duration,
    bytes: &mut usize,
    show: impl Fn(&str),
) -> Result<Option<CompletionResponse>, Fault> {
    let stalled = |_| Fault::new(FaultKind::Stalled, AgentError::Stalled);
    let mut deadline = Instant::now() + stall;
    while let Some(item) = timeout_at(deadline, stream.next()).await.map_err(stalled)? {
        let Item::Event(event) = item? else { continue };
        *bytes += match &event {
            StreamEvent::Text { text, .. } => {
                show(text);
                text.len()
            }
            StreamEvent::Reasoning { text, .. } | StreamEvent::Arguments { json: text, .. } => text.len(),
            // So that a reply of endless empty parts ends too.
            StreamEvent::Start { .. } | StreamEvent::End { .. } => 1,
        };
        if *bytes > MAX_REPLY_BYTES {
            return Ok(None);
        }
        deadline = Instant::now() + stall;
    }
    Ok(Some(stream.finish().await?))
}

impl Answer {
    pub(super) fn over_the_limit() -> Self {
        Self { incomplete: Some(Incomplete::TooLong { is_over_size_limit: true }), ..Self::default() }
    }

    pub(super) fn of(response: &CompletionResponse) -> Self {
        let incomplete = match (response.finish_reason(), &response.error) {
            (Some(FinishReason::Length), _) => Some(Incomplete::TooLong { is_over_size_limit: false }),
            (Some(FinishReason::Other(reason)), _) if !NATURAL_ENDS.contains(&reason.to_lowercase().as_str()) => {
                Some(Incomplete::Unfinished(reason))
            }
            (_, Some(error)) => Some(Incomplete::Unfinished(error.clone())),
            (Some(FinishReason::Stop | FinishReason::ToolCalls | FinishReason::Other(_)), None) => None,
            (other, None) => Some(Incomplete::Unfinished(format!("{other:?}"))),
        };
        Self { text: response.text(), calls: response.tool_calls().map(call).collect(), incomplete, ..Self::default() }
    }
}

/// rig salvages what it can of malformed arguments, and that must never be run.
fn call(ToolCall { id, function, .. }: &ToolCall) -> Call {
    let arguments = function.invalid_arguments.clone().map_or_else(|| function.arguments_value(), Value::String);
    Call { id: id.wire().into_owned(), name: function.name.as_str().to_owned(), arguments }
}
