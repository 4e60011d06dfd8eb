//! A server that answers any path with given bytes, and each provider's way to frame a reply.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use support::Server;

#[derive(Clone)]
pub struct Seen {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Wire {
    server: Server,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Wire {
    pub fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let responses = Arc::new(Mutex::new(responses.into_iter().collect::<VecDeque<_>>()));
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = seen.clone();
        let answer = move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            log.lock().unwrap().push(Seen { uri: uri.to_string(), headers, body });
            responses.lock().unwrap().pop_front().unwrap_or_else(|| refusal(418, json!("the script has ended")))
        };
        Self { server: Server::start(Router::new().fallback(answer)), seen }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

pub fn refusal(status: u16, error: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": error}))).into_response()
}

/// An event takes its name from its `type`, as Anthropic's do.
fn framed(event: &Value) -> String {
    let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned))
}

pub fn events(events: &[Value]) -> Response {
    events.iter().map(framed).collect::<String>().into_response()
}

/// Sends the events, and keeps the connection open.
pub fn then_silence(events: &[Value]) -> Response {
    let start = Ok::<_, Infallible>(events.iter().map(framed).collect::<String>());
    Body::from_stream(stream::iter([start]).chain(stream::pending())).into_response()
}

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

/// A call in OpenAI's format, from a server that names no model and counts no tokens.
pub fn openai_call(tool: &str, arguments: &str) -> Vec<Value> {
    let (start, rest) = arguments.split_at(arguments.len() / 2);
    vec![
        delta(json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": tool, "arguments": start}}]})),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": rest}}]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!("[DONE]"),
    ]
}

pub fn openai_submit() -> Response {
    events(&openai_call("submit", r#"{"summary": "Done."}"#))
}

pub fn anthropic_call(tool: &str, arguments: Value, stop: &str) -> Response {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90});
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    events(&[
        json!({"type": "message_start", "message": {"model": "claude-x-20260101", "usage": usage}}),
        start(json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Hmm."})),
        delta(json!({"type": "signature_delta", "signature": "signed"})),
        json!({"type": "content_block_stop"}),
        start(json!({"type": "tool_use", "id": format!("toolu_{tool}"), "name": tool})),
        delta(json!({"type": "input_json_delta", "partial_json": arguments.to_string()})),
        json!({"type": "content_block_stop"}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ])
}

pub fn gemini_call(tool: &str, arguments: Value, stop: Option<&str>) -> Response {
    let parts = json!([{"functionCall": {"name": tool, "args": arguments}, "thoughtSignature": "signed"}]);
    events(&[json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": stop}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7, "cachedContentTokenCount": 60},
        "modelVersion": "gemini-x-001",
    })])
}

pub fn bedrock_call(tool: &str, arguments: &str) -> Response {
    let frames = [
        ("messageStart", json!({"role": "assistant"})),
        ("contentBlockStart", json!({"start": {"toolUse": {"toolUseId": "t1", "name": tool}}})),
        ("contentBlockDelta", json!({"delta": {"toolUse": {"input": arguments}}})),
        ("contentBlockStop", json!({})),
        ("messageStop", json!({"stopReason": "tool_use"})),
        ("metadata", json!({"usage": {"inputTokens": 100, "outputTokens": 7}})),
    ];
    frames.map(|(name, payload)| aws_frame(name, &payload.to_string())).concat().into_response()
}

/// Two lengths and their checksum, one string header, the payload, and the checksum of it all.
fn aws_frame(event: &str, payload: &str) -> Vec<u8> {
    let header = [b"\x0b:event-type\x07\x00".as_slice(), &[event.len() as u8], event.as_bytes()].concat();
    let lengths = [header.len() + payload.len() + 16, header.len()].map(|length| (length as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), header, payload.into()].concat())
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    let crc = !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift));
    bytes.extend(crc.to_be_bytes());
    bytes
}
