//! What a client asked of the model, read the same way from every vendor's format.

use std::sync::Arc;

use axum::http::HeaderMap;
use serde_json::Value;

use crate::vendors::images::{self, SentImage};
use crate::vendors::json::{list, string, text_of};
use crate::vendors::{Format, Prompt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Pm,
    Developer,
    Reviewer,
    FactCheck,
    Other,
}

/// The fields are as the client sent them. The methods tell what the model saw, which is less if the server cut it.
#[derive(Clone, Debug)]
pub struct Request {
    /// With the query, if there is one.
    pub path: String,
    pub body: Value,
    pub headers: HeaderMap,
    pub(crate) format: Format,
    pub(crate) prompt: Arc<Prompt>,
    model: String,
    /// The messages, unless those in the body will do.
    converted: Option<Vec<Value>>,
}

impl Request {
    /// `model` is the name in the path, for the routes that have one.
    pub(crate) fn new(format: Format, path: String, model: Option<String>, headers: HeaderMap, body: Value) -> Self {
        let prompt = Arc::new(format.read(&body));
        let converted = (format != Format::Chat).then(|| prompt.messages());
        let model = model.unwrap_or_else(|| string(&body["model"]).to_owned());
        Self { path, body, headers, format, prompt, model, converted }
    }

    /// The same request with another body.
    pub fn with_body(&self, body: Value) -> Self {
        Self::new(self.format, self.path.clone(), Some(self.model.clone()), self.headers.clone(), body)
    }

    pub(crate) fn cut_to(&mut self, prompt: Prompt) {
        self.converted = Some(prompt.messages());
        self.prompt = Arc::new(prompt);
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn model(&self) -> &str {
        &self.model
    }

    pub fn tools(&self) -> Vec<&str> {
        self.prompt.tools().collect()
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
        self.prompt.tools().find_map(known).unwrap_or(Role::Other)
    }

    /// All that the messages say.
    pub fn text(&self) -> String {
        self.messages().iter().map(|message| text_of(&message["content"])).collect::<Vec<_>>().join("\n")
    }

    pub fn images(&self) -> Vec<SentImage> {
        ["messages", "input", "contents"].iter().flat_map(|field| images::within(&self.body[field])).collect()
    }

    /// The output of the model's last call, if that is the newest message.
    pub fn result(&self) -> Option<String> {
        self.messages().last().filter(|message| message["role"] == "tool").map(|message| text_of(&message["content"]))
    }

    /// In the form of chat completions, with the system prompt first.
    pub fn messages(&self) -> &[Value] {
        self.converted.as_deref().unwrap_or(list(&self.body["messages"]))
    }
}
