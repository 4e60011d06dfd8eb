//! Puts a request's messages in the form that a server takes, with the marks that tell it what to cache.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    AsItIs,
    /// A message for each text, as a string. It is the one form that every server with chat completions takes.
    PlainMessages,
    /// Plain messages, with some reasoning in each reply. DeepSeek's larger model refuses even an empty one.
    ReasonedMessages,
    /// Anthropic's marks, which OpenRouter translates for other vendors.
    CacheControl,
    /// OpenAI's marks.
    Breakpoints,
    /// Bedrock's marks.
    CachePoints,
}

/// A block on the user's side of the conversation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    message: usize,
    block: usize,
    is_input: bool,
}

impl Layout {
    pub fn apply(self, body: &mut Value) {
        let key = if self == Self::Breakpoints { "input" } else { "messages" };
        let Some(messages) = body.get_mut(key).and_then(Value::as_array_mut) else { return };
        match self {
            Self::AsItIs => {}
            Self::PlainMessages => *messages = std::mem::take(messages).into_iter().flat_map(plain).collect(),
            Self::ReasonedMessages => {
                for reply in messages.iter_mut().filter(|message| message["role"] == "assistant") {
                    if reply["reasoning_content"].as_str().is_none_or(str::is_empty) {
                        reply["reasoning_content"] = " ".into();
                    }
                }
                Self::PlainMessages.apply(body);
            }
            Self::CacheControl | Self::Breakpoints | Self::CachePoints => {
                // From the end, since a cache point is a block of its own and moves those after it.
                for position in cache_boundaries(messages).into_iter().rev() {
                    self.mark(&mut messages[position.message]["content"], position.block);
                }
                let system = match messages.first_mut().filter(|first| first["role"] == "system") {
                    Some(first) => first.get_mut("content"),
                    None => body.get_mut("system"),
                };
                system.into_iter().for_each(|system| self.mark(system, 0));
            }
        }
    }

    fn mark(self, content: &mut Value, index: usize) {
        if let Some(text) = content.as_str() {
            let kind = if self == Self::Breakpoints { "input_text" } else { "text" };
            *content = json!([{"type": kind, "text": text}]);
        }
        let Some(blocks) = content.as_array_mut().filter(|blocks| index < blocks.len()) else { return };
        match self {
            Self::CacheControl => blocks[index]["cache_control"] = json!({"type": "ephemeral"}),
            Self::Breakpoints => blocks[index]["prompt_cache_breakpoint"] = json!({"mode": "explicit"}),
            Self::CachePoints => blocks.insert(index + 1, json!({"cachePoint": {"type": "default"}})),
            Self::AsItIs | Self::PlainMessages | Self::ReasonedMessages => {}
        }
    }
}

/// Providers take four marks. With one after the system prompt, the others go where requests start to differ:
/// after the first input, which a review's lenses share, before the newest input, and at the end.
fn cache_boundaries(messages: &[Value]) -> Vec<Position> {
    let all: Vec<_> = messages.iter().enumerate().flat_map(|(index, message)| positions(index, message)).collect();
    let before_newest = all.iter().rposition(|block| block.is_input).and_then(|newest| newest.checked_sub(1));
    let marked = [Some(0), before_newest, all.len().checked_sub(1)];
    let mut marked: Vec<_> = marked.into_iter().filter_map(|index| all.get(index?).copied()).collect();
    marked.dedup();
    marked
}

/// The model's own blocks are never marked, since they must go back unchanged.
fn positions(message: usize, value: &Value) -> Vec<Position> {
    match (value["role"].as_str(), value["content"].as_array()) {
        (Some("user"), Some(blocks)) => {
            let at = |(block, value): (_, &Value)| Position { message, block, is_input: value["text"].is_string() };
            blocks.iter().enumerate().map(at).collect()
        }
        (Some(role @ ("user" | "tool")), _) => vec![Position { message, block: 0, is_input: role == "user" }],
        _ => Vec::new(),
    }
}

fn plain(message: Value) -> Vec<Value> {
    let texts = message["content"].as_array().filter(|_| message["role"] != "assistant").and_then(|parts| {
        parts.iter().map(|part| Some(json!({"role": message["role"], "content": part.get("text")?}))).collect()
    });
    texts.unwrap_or_else(|| vec![message])
}
