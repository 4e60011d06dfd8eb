//! Puts Anthropic's messages, OpenAI's responses and chat completions to the scripted model, in the form that it takes.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use serde_json::{Value, json};
use support::{Model, Server};

/// What each reply costs.
pub const INPUT_TOKENS: u64 = 1_000;
pub const OUTPUT_TOKENS: u64 = 10;
/// When the usage limit ends, for a script that answers 429.
pub const RESETS: i64 = 1_900_000_000;

#[derive(Clone)]
struct Shared {
    model_url: String,
    keys: Arc<Mutex<Vec<String>>>,
}

pub struct StandIn {
    pub server: Server,
    keys: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    pub fn before(model: &Model) -> Self {
        let shared = Shared { model_url: format!("{}/chat/completions", model.url()), keys: Arc::default() };
        // Codex asks for a WebSocket first.
        let route = routing::post(answer).get(async || StatusCode::UPGRADE_REQUIRED);
        let paths = ["/v1/messages", "/v1/responses", "/v1/chat/completions"];
        let routes = paths.into_iter().fold(Router::new(), |routes, path| routes.route(path, route.clone()));
        Self { keys: shared.keys.clone(), server: Server::start(routes.with_state(shared)) }
    }

    /// The key of each request so far.
    pub fn keys(&self) -> Vec<String> {
        self.keys.lock().unwrap().clone()
    }
}

async fn answer(State(shared): State<Shared>, uri: Uri, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let keys = ["x-api-key", "authorization"].iter().filter_map(|name| headers.get(*name)?.to_str().ok());
    shared.keys.lock().unwrap().push(keys.collect::<String>().replace("Bearer ", ""));
    let (messages, frames, prefix): (_, fn(&Said) -> Vec<Value>, _) = match uri.path() {
        "/v1/messages" => (from_anthropic(&body), as_anthropic, "mcp__rolegate__"),
        "/v1/responses" => (from_responses(&body), as_responses, ""),
        _ => (list(&body["messages"]).to_vec(), as_chat, "rolegate_"),
    };
    let tools =
        list(&body["tools"]).iter().flat_map(|tool| tool["tools"].as_array().cloned().unwrap_or(vec![tool.clone()]));
    let name = |tool: Value| tool.get("function").unwrap_or(&tool)["name"].as_str().unwrap().replacen(prefix, "", 1);
    let tools: Vec<_> = tools.map(|tool| json!({"function": {"name": name(tool)}})).collect();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = json!({"model": body["model"], "messages": messages, "tools": tools});
    let reply = client.post(&shared.model_url).json(&request).send().await.unwrap();
    let (status, reply) = (reply.status(), reply.json::<Value>().await.unwrap());
    if status == StatusCode::TOO_MANY_REQUESTS {
        return usage_limit();
    } else if !status.is_success() {
        return (status, Json(reply)).into_response();
    }
    let message = &reply["choices"][0]["message"];
    let call = message["tool_calls"].get(0).map(|call| {
        let [id, name, arguments] =
            [&call["id"], &call["function"]["name"], &call["function"]["arguments"]].map(|text| text.as_str().unwrap());
        [id.to_owned(), format!("{prefix}{name}"), arguments.to_owned()]
    });
    let event = |frame: Value| match frame["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {frame}\n\n"),
        None => format!("data: {}\n\n", frame.as_str().map_or(frame.to_string(), str::to_owned)),
    };
    let said = Said { model: reply["model"].clone(), text: message["content"].clone(), call };
    ([("content-type", "text/event-stream")], frames(&said).into_iter().map(event).collect::<String>()).into_response()
}

/// As both vendors say it to a subscriber.
fn usage_limit() -> Response {
    let headers = [
        ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
        ("anthropic-ratelimit-unified-reset", RESETS.to_string()),
        ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
        ("x-codex-primary-used-percent", "100".to_owned()),
        ("x-codex-primary-window-minutes", "300".to_owned()),
        ("x-codex-primary-reset-at", RESETS.to_string()),
    ];
    let body =
        json!({"error": {"type": "usage_limit_reached", "message": "The limit is reached", "resets_at": RESETS}});
    (StatusCode::TOO_MANY_REQUESTS, headers, Json(body)).into_response()
}

struct Said {
    model: Value,
    text: Value,
    /// Its id, name and arguments.
    call: Option<[String; 3]>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn called(id: &Value) -> Value {
    json!({"role": "assistant", "tool_calls": [{"id": id}]})
}

fn result(id: &Value, content: &Value) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

fn from_anthropic(body: &Value) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": body["system"]})];
    // Claude Code adds notes of its own, which would hide that a result is the newest message.
    let is_note = |block: &&Value| block["text"].as_str().is_some_and(|text| text.starts_with("<system-reminder>"));
    for message in list(&body["messages"]).iter().filter(|message| message["role"] != "system") {
        messages.extend(message["content"].is_string().then(|| message.clone()));
        messages.extend(list(&message["content"]).iter().filter(|block| !is_note(block)).map(|block| {
            match block["type"].as_str().unwrap() {
                "tool_use" => called(&block["id"]),
                "tool_result" => result(&block["tool_use_id"], &block["content"]),
                _ => json!({"role": message["role"], "content": block["text"]}),
            }
        }));
    }
    messages
}

fn from_responses(body: &Value) -> Vec<Value> {
    let message = |item: &Value| match item["type"].as_str().unwrap() {
        "function_call" => called(&item["call_id"]),
        "function_call_output" => result(&item["call_id"], &item["output"]),
        _ => item.clone(),
    };
    list(&body["input"]).iter().map(message).collect()
}

fn as_anthropic(said: &Said) -> Vec<Value> {
    let (block, delta, reason) = match &said.call {
        Some([id, name, arguments]) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": said.text}), "end_turn"),
    };
    let (id, usage) =
        (format!("msg_{}", rand::random::<u64>()), json!({"input_tokens": INPUT_TOKENS, "output_tokens": 1}));
    let message =
        json!({"id": id, "type": "message", "role": "assistant", "model": said.model, "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ]
}

fn as_responses(said: &Said) -> Vec<Value> {
    let item = match &said.call {
        Some([id, name, arguments]) => {
            json!({"type": "function_call", "call_id": id, "namespace": "mcp__rolegate", "name": name, "arguments": arguments})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": said.text}]})
        }
    };
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS});
    vec![
        json!({"type": "response.created", "response": {"id": "r", "model": said.model}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r", "usage": usage}}),
    ]
}

fn as_chat(said: &Said) -> Vec<Value> {
    let (delta, reason) = match &said.call {
        Some([id, name, arguments]) => {
            let call =
                json!({"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": said.text}), "stop"),
    };
    let usage = json!({"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS});
    vec![
        json!({"model": said.model, "choices": [{"index": 0, "delta": delta}]}),
        json!({"model": said.model, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
        json!("[DONE]"),
    ]
}
