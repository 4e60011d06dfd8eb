//! The demo's models: a server on loopback that speaks OpenAI's format and follows a script.

use axum::{Json, Router, routing};
use serde_json::{Value, json};

use crate::error::{IoContext, Result};

const TITLE: &str = "Add a discount function";
const CARELESS: &str = "discount() { echo $(($1 - $1 * $2 / 100)); }";
const CAREFUL: &str = "discount() { [ \"$2\" -le 100 ] && echo $(($1 * (100 - $2) / 100)); }";

/// Returns the base URL. The server ends with the process.
pub async fn serve() -> Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.on("listen on", "loopback")?;
    let address = listener.local_addr().on("listen on", "loopback")?;
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/chat/completions", routing::post(complete))).into_future(),
    );
    Ok(format!("http://{address}/v1"))
}

async fn complete(Json(request): Json<Value>) -> ([(&'static str, &'static str); 1], String) {
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let turns = messages.iter().filter(|message| message["role"] == "assistant").count();
    let offers = |tool: &str| {
        request["tools"].as_array().is_some_and(|tools| tools.iter().any(|one| one["function"]["name"] == tool))
    };
    let mut delta = if offers("create_iteration") {
        pm(turns)
    } else if offers("submit") {
        developer(turns)
    } else if offers("report") {
        reviewer(!request["messages"].to_string().contains("-le 100"))
    } else {
        call("discard", json!({"ids": []}))
    };
    let mut finish = "stop";
    if let Some(call) = delta.pointer_mut("/tool_calls/0") {
        (call["id"], finish) = (format!("call-{turns}").into(), "tool_calls");
    }
    let chunk = |delta, finish| json!({"model": request["model"], "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let events =
        format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunk(delta, None), chunk(json!({}), Some(finish)));
    ([("content-type", "text/event-stream")], events)
}

fn call(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"tool_calls": [{"index": 0, "type": "function", "function": function}]})
}

fn pm(turn: usize) -> Value {
    let body = "Add `discount PRICE PERCENT` to shop.sh, with a test. It must never print a negative price.";
    match turn {
        0 => call("create_iteration", json!({"title": "Discounts", "tasks": [{"title": TITLE, "body": body}]})),
        1 => json!({"content": "That is one small task, and a developer is on it."}),
        _ => json!({"content": "I am only a script, and I can't merge. Only your own word can: say `merge`."}),
    }
}

fn developer(turn: usize) -> Value {
    let add = format!("echo '{CARELESS}' >> shop.sh; echo 'test \"$(discount 200 10)\" = 180' >> test.sh; sh test.sh");
    match turn {
        0 => call("bash", json!({"command": add})),
        1 => call("submit", json!({"summary": "Adds `discount`, with a test."})),
        2 => call("edit", json!({"path": "shop.sh", "old": CARELESS, "new": CAREFUL})),
        _ => call(
            "submit",
            json!({
                "summary": "Adds `discount`, with a test. It refuses more than 100%.",
                "commit_message": "Refuse a discount of more than 100%",
            }),
        ),
    }
}

fn reviewer(is_careless: bool) -> Value {
    let message = "`discount 200 150` prints -100, and the task rules that out. Refuse a percentage over 100.";
    let fault = json!({"path": "shop.sh", "quote": CARELESS, "severity": "P1", "message": message});
    let (summary, findings) =
        if is_careless { ("A price can go negative.", vec![fault]) } else { ("No price can go negative now.", vec![]) };
    call("report", json!({"summary": summary, "findings": findings}))
}
