//! A conversation as rig's messages, with each reply's blocks where the vendor will take them back.

use rig_core::completion::{CompletionRequest, ToolDefinition};
use rig_core::message::{
    self, AssistantContent, AssistantMessage, DocumentSourceKind, ImageMediaType, Message, Text, ToolCall,
    ToolFunction, ToolName, ToolResultContent, UserContent,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent::sight::{self, Sight};
use crate::agent::{Call, Entry, RawReply, ToolSpec};
use crate::files::{Image, ImageFormat};
use crate::policy::Role;

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub role: Role,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub entries: &'a [Entry],
    pub sight: Sight,
    /// Whether earlier replies may go back as they came, with their reasoning.
    pub with_reasoning: bool,
    /// Whether this is a step of the conversation, which is shown as it arrives and is worth caching.
    pub in_conversation: bool,
}

/// What [`RawReply`] holds. Blocks that don't read as this are left out, and their reply goes as its text and calls.
#[derive(Serialize, Deserialize)]
pub(super) struct Replay {
    /// A digest of the provider, the model, the system prompt, the tools and which images were left out.
    pub context: String,
    /// No earlier reply's blocks were in the request that this answers.
    pub is_first: bool,
    pub message: AssistantMessage,
}

impl Prompt<'_> {
    /// About how many bytes the model reads.
    pub fn size(&self) -> usize {
        let tools = self.tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len());
        let images = sight::size_of(self.images().skip(self.images_left_out()));
        self.system.len() + tools.chain(self.entries.iter().map(Entry::size)).sum::<usize>() + images
    }

    pub(super) fn images_left_out(&self) -> usize {
        self.sight.left_out(self.images().count())
    }

    pub(super) fn has_images(&self) -> bool {
        self.images().count() > self.images_left_out()
    }

    fn images(&self) -> impl Iterator<Item = &Image> {
        self.entries.iter().flat_map(Entry::images)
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
        let mut left_out = 0..self.images_left_out();
        let mut shown =
            |image| left_out.next().map_or_else(|| Ok(encoded(image)), |_| Err(self.sight.in_place_of(image)));
        for entry in self.entries {
            match entry {
                Entry::Input { text, images } | Entry::Summary { text, images } => {
                    let mut content = vec![UserContent::text(text)];
                    for image in images {
                        content.push(UserContent::text(format!("{}:", image.path)));
                        content.push(shown(image).map_or_else(UserContent::text, UserContent::Image));
                    }
                    messages.push(Message::User { content });
                }
                Entry::Reply { text, calls, .. } => {
                    let replay = (replies_left == replays.len()).then(|| replays.pop()).flatten();
                    let reply = replay.unwrap_or_else(|| rebuilt(text, calls));
                    replies_left -= 1;
                    unanswered = Vec::from_iter(reply.tool_calls().cloned()).into_iter();
                    messages.extend((!reply.content.is_empty()).then_some(Message::Assistant(reply)));
                }
                // Where a format has no images in results, rig moves them to a message after the last result.
                Entry::Result { text, images, .. } => {
                    let images = images
                        .iter()
                        .map(|image| shown(image).map_or_else(ToolResultContent::text, ToolResultContent::Image));
                    let content = [ToolResultContent::text(text)].into_iter().chain(images).collect();
                    let result = unanswered.next().map(|call| UserContent::ToolResult(call.result(content)));
                    messages.extend(result.map(|result| Message::User { content: vec![result] }));
                }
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

fn encoded(image: &Image) -> message::Image {
    let media_type = Some(match image.format {
        ImageFormat::Png => ImageMediaType::PNG,
        ImageFormat::Jpeg => ImageMediaType::JPEG,
    });
    message::Image { data: DocumentSourceKind::Base64(image.data.to_string()), media_type, ..Default::default() }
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
