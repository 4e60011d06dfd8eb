//! A conversation as rig's messages, with each reply's blocks where the vendor will take them back.

use rig_core::completion::{CompletionRequest, ToolDefinition};
use rig_core::message::{
    AssistantContent, AssistantMessage, Message, Text, ToolCall, ToolFunction, ToolName, ToolResultContent, UserContent,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent::{Call, Entry, RawReply, ToolSpec};
use crate::policy::Role;

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub role: Role,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub entries: &'a [Entry],
    /// Whether earlier replies may go back as they came, with their reasoning.
    pub with_reasoning: bool,
    /// Whether this is a step of the conversation, which is shown as it arrives and is worth caching.
    pub in_conversation: bool,
}

/// What [`RawReply`] holds. Blocks that don't read as this are left out, and their reply goes as its text and calls.
#[derive(Serialize, Deserialize)]
pub(super) struct Replay {
    /// A digest of the provider, the model, the system prompt and the tools.
    pub context: String,
    /// No earlier reply's blocks were in the request that this answers.
    pub is_first: bool,
    pub message: AssistantMessage,
}

impl Prompt<'_> {
    /// About how many bytes the model reads.
    pub fn size(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len());
        self.system.len() + tools.chain(self.entries.iter().map(Entry::size)).sum::<usize>()
    }

    /// The newest replies as they came, newest first.
    ///
    /// Vendors sign reasoning together with all that stood before it. So a reply goes back as it came only in the
    /// context that it was written in, and after exactly those blocks that it was written after.
    pub(super) fn replays(&self, context: &str) -> Vec<AssistantMessage> {
        let mut replays = Vec::new();
        for entry in self.entries.iter().rev().filter(|_| self.with_reasoning) {
            let Entry::Reply { blocks, .. } = entry else { continue };
            let replay = blocks.as_ref().and_then(|RawReply(stored)| Replay::deserialize(stored).ok());
            let Some(replay) = replay.filter(|replay| replay.context == context) else { break };
            replays.push(replay.message);
            if replay.is_first {
                break;
            }
        }
        replays
    }

    pub(super) fn render(&self, mut replays: Vec<AssistantMessage>) -> CompletionRequest {
        let mut replies_left = self.entries.iter().filter(|entry| matches!(entry, Entry::Reply { .. })).count();
        let mut messages = vec![Message::system(self.system)];
        let mut unanswered = Vec::new().into_iter();
        for entry in self.entries {
            match entry {
                Entry::Input { text } | Entry::Summary { text } => messages.push(Message::user(text)),
                Entry::Reply { text, calls, .. } => {
                    let replay = (replies_left == replays.len()).then(|| replays.pop()).flatten();
                    let reply = replay.unwrap_or_else(|| rebuilt(text, calls));
                    replies_left -= 1;
                    unanswered = Vec::from_iter(reply.tool_calls().cloned()).into_iter();
                    messages.extend((!reply.content.is_empty()).then_some(Message::Assistant(reply)));
                }
                Entry::Result { text, .. } => messages.extend(unanswered.next().map(|call| {
                    let result = call.result(vec![ToolResultContent::Text(Text::new(text))]);
                    Message::User { content: vec![UserContent::ToolResult(result)] }
                })),
            }
        }
        let tool = |spec: &ToolSpec| {
            Some(ToolDefinition::new(ToolName::new(spec.name).ok()?, &spec.description, spec.schema.clone()))
        };
        let mut request = CompletionRequest::new("").tools(self.tools.iter().filter_map(tool).collect());
        request.chat_history = messages;
        request
    }
}

/// A reply in the form that any model takes.
fn rebuilt(text: &str, calls: &[Call]) -> AssistantMessage {
    let text = (!text.trim().is_empty()).then(|| AssistantContent::Text(Text::new(text)));
    let call = |Call { id, name, arguments }: &Call| {
        // Providers refuse a history with malformed arguments. The call's result says that it was not run.
        let arguments = if arguments.is_object() { arguments.clone() } else { json!({}) };
        let name = ToolName::new(name).or_else(|_| ToolName::new("unnamed")).ok()?;
        Some(AssistantContent::ToolCall(ToolCall::from_wire(id, ToolFunction::new(name, arguments))))
    };
    AssistantMessage::new(text.into_iter().chain(calls.iter().filter_map(call)).collect())
}
