//! An OpenAI-compatible server whose answers come from a script.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Json, Router, routing};
use serde_json::{Value, json};

use crate::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Pm,
    Developer,
    Reviewer,
    FactCheck,
    Other,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub body: Value,
    pub headers: HeaderMap,
}

impl Request {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|tool| tool["function"]["name"].as_str())
            .collect()
    }

    /// Each role has a tool that no other is offered.
    pub fn role(&self) -> Role {
        let known = |tool| match tool {
            "create_iteration" => Some(Role::Pm),
            "submit" => Some(Role::Developer),
            "report" => Some(Role::Reviewer),
            "discard" => Some(Role::FactCheck),
            _ => None,
        };
        self.tools().into_iter().find_map(known).unwrap_or(Role::Other)
    }

    /// All that the messages say.
    pub fn text(&self) -> String {
        self.messages().iter().map(text_of).collect::<Vec<_>>().join("\n")
    }

    /// The output of the model's last call, if that is the newest message.
    pub fn result(&self) -> Option<String> {
        self.messages().last().filter(|message| message["role"] == "tool").map(text_of)
    }

    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        text => text.as_str().unwrap_or_default().to_owned(),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    /// Each tool's name, and its arguments as they are sent, well-formed or not.
    pub calls: Vec<(String, String)>,
    pub finish: Option<&'static str>,
    /// The model that claims to have answered.
    pub model: Option<String>,
    pub fault: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { calls: vec![(tool.to_owned(), arguments.to_string())], ..Self::default() }
    }

    pub fn fault(status: u16, message: &str) -> Self {
        Self { fault: Some(status), ..Self::text(message) }
    }
}

type Script = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct Shared {
    scripts: Mutex<Vec<Script>>,
    requests: Mutex<Vec<Request>>,
    calls: AtomicUsize,
}

/// With no script, reviewers find nothing and the PM only acknowledges.
pub struct Model {
    server: Server,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let routes =
            Router::new().route("/v1/chat/completions", routing::post(complete)).layer(DefaultBodyLimit::disable());
        Self { server: Server::start(routes.with_state(shared.clone())), shared }
    }

    pub fn url(&self) -> String {
        format!("{}/v1", self.server.url())
    }

    /// The newest script answers first, and passes with `None`. It may block.
    pub fn script(&self, script: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.shared.scripts.lock().unwrap().push(Arc::new(script));
    }

    /// A role's next replies, in order.
    pub fn queue(&self, role: Role, replies: impl IntoIterator<Item = Reply>) {
        let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
        self.script(move |request| (request.role() == role).then(|| replies.lock().unwrap().pop_front()).flatten());
    }

    /// A developer for the task whose prompt holds `marker`. Each attempt runs a shell script and submits. The last repeats.
    pub fn develop(&self, marker: &str, attempts: &[&str]) {
        let (marker, submitted) = (marker.to_owned(), AtomicUsize::new(0));
        let attempts: Vec<_> = attempts.iter().map(|script| format!("{script}\necho attempt-$((1+1))-done")).collect();
        self.script(move |request| {
            if request.role() != Role::Developer || !request.text().contains(&marker) {
                return None;
            }
            if request.result().is_some_and(|output| output.contains("attempt-2-done")) {
                submitted.fetch_add(1, Ordering::SeqCst);
                return Some(Reply::call("submit", json!({"summary": "Did as the task says."})));
            }
            let attempt = submitted.load(Ordering::SeqCst).min(attempts.len() - 1);
            Some(Reply::call("bash", json!({"command": attempts[attempt]})))
        });
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn requests_of(&self, role: Role) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.role() == role).collect()
    }

    /// Whether any request of this role held the text.
    pub fn was_shown(&self, role: Role, text: &str) -> bool {
        self.requests_of(role).iter().any(|request| request.text().contains(text))
    }
}

async fn complete(State(shared): State<Arc<Shared>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let request = Request { body, headers };
    shared.requests.lock().unwrap().push(request.clone());
    let scripts = shared.scripts.lock().unwrap().clone();
    let answer = move || {
        let scripted = unpaired(&request).or_else(|| scripts.iter().rev().find_map(|script| script(&request)));
        let reply = scripted.unwrap_or_else(|| match request.role() {
            Role::Reviewer => Reply::call("report", json!({"summary": "Nothing stands out", "findings": []})),
            Role::FactCheck => Reply::call("discard", json!({"ids": []})),
            Role::Developer => Reply::fault(400, "no script for this developer"),
            Role::Pm | Role::Other => Reply::text("Understood."),
        });
        respond(&request, reply, &shared.calls)
    };
    tokio::task::spawn_blocking(answer).await.unwrap()
}

/// Real servers refuse a history in which calls and results don't match.
fn unpaired(request: &Request) -> Option<Reply> {
    let messages = request.messages().iter();
    let calls =
        messages.clone().filter_map(|message| message["tool_calls"].as_array()).flatten().map(|call| &call["id"]);
    let results = messages.filter_map(|message| message.get("tool_call_id"));
    calls.ne(results).then(|| Reply::fault(400, "each tool call needs its result"))
}

fn respond(request: &Request, reply: Reply, numbers: &AtomicUsize) -> Response {
    let headers = AppendHeaders(reply.headers);
    if let Some(status) = reply.fault {
        return (StatusCode::from_u16(status).unwrap(), headers, Json(json!({"error": {"message": reply.text}})))
            .into_response();
    }
    let mut message = json!({"role": "assistant", "content": (!reply.text.is_empty()).then_some(&reply.text)});
    if !reply.calls.is_empty() {
        let call = |(index, (name, arguments))| {
            let id = format!("call_{}", numbers.fetch_add(1, Ordering::SeqCst));
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
        };
        message["tool_calls"] = reply.calls.iter().cloned().enumerate().map(call).collect();
    }
    let finish = reply.finish.unwrap_or(if reply.calls.is_empty() { "stop" } else { "tool_calls" });
    let model = reply.model.as_deref().unwrap_or(request.model());
    let usage = json!({"prompt_tokens": request.body.to_string().len() / 4, "completion_tokens": message.to_string().len() / 4});
    if request.body["stream"] != true {
        let choices = json!([{"index": 0, "message": message, "finish_reason": finish}]);
        return (headers, Json(json!({"model": model, "choices": choices, "usage": usage}))).into_response();
    }
    let chunks = [
        json!({"model": model, "choices": [{"index": 0, "delta": message, "finish_reason": null}]}),
        json!({"model": model, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
        json!({"model": model, "choices": [], "usage": usage}),
    ];
    let events = chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n";
    (headers, [("content-type", "text/event-stream")], events).into_response()
}
