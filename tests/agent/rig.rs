//! An agent with a toolbox and an observer that remember what happens to them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use rolegate::agent::{
    self, Agent, Bash, Entry, MaskedEntry, Observer, Stop, ToolResult, ToolSpec, Toolbox, Turn, TurnEnd,
};
use rolegate::config::UserConfig;
use rolegate::files::Image;
use rolegate::policy::{Denial, Gate, Principal, Table};
use rolegate::workflow::{Budget, ModelCall, TaskId};
use serde_json::{Value, json};
pub use support::KEY;
use support::{Model, Reply, Vendor};

/// A current model of each wire format, and of each maker behind one.
pub const CURRENT: [(Vendor, &str); 12] = [
    (Vendor::Anthropic, "claude-sonnet-5-6"),
    (Vendor::Anthropic, "claude-haiku-4-5"),
    (Vendor::OpenAi, "gpt-6.2-sol"),
    (Vendor::Azure, "gpt-6.2-sol"),
    (Vendor::Gemini, "gemini-3.8-flash"),
    (Vendor::Bedrock, "global.anthropic.claude-opus-5-6"),
    (Vendor::OpenRouter, "anthropic/claude-sonnet-5.6"),
    (Vendor::OpenRouter, "openai/gpt-6.2-sol"),
    (Vendor::OpenRouter, "google/gemini-3.8-flash"),
    (Vendor::DeepSeek, "deepseek-v4-pro"),
    (Vendor::DeepSeek, "deepseek-flash"),
    (Vendor::Ollama, "qwen3"),
];

pub fn config(text: &str) -> UserConfig {
    toml::from_str(text).unwrap()
}

/// Each argument holds lines for that table. `TEST_KEY` is the one variable that is set.
pub fn connect(provider: &str, agent: &str) -> rolegate::error::Result<Arc<dyn Agent>> {
    let config = config(&format!("[providers.p]\n{provider}\n[agents.a]\nprovider = 'p'\n{agent}"));
    agent::connect_with(None, &config, "a", &|name| (name == "TEST_KEY").then(|| format!("{KEY}\r\n")))
}

pub fn provider(kind: &str, url: &str) -> String {
    format!("kind = '{kind}'\nbase_url = '{url}'\napi_key_env = 'TEST_KEY'\nretry_for = '300ms'\n")
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

/// It counts as a screenshot of 1,000 tokens.
pub fn image(path: &str) -> Image {
    Image { width: 1_000, height: 750, ..Image::load(path, &support::png()).unwrap().0 }
}

pub fn submit() -> Reply {
    Reply::call("submit", json!({"summary": "Done."}))
}

/// Gives the replies in order, and then repeats the last.
pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Model {
    with_script(Model::start(), replies)
}

pub fn with_script(model: Model, replies: impl IntoIterator<Item = Reply>) -> Model {
    let replies = Mutex::new(replies.into_iter().collect::<VecDeque<_>>());
    model.script(move |_| {
        let mut replies = replies.lock().unwrap();
        if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() }
    });
    model
}

/// Hand in the work.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Submit {
    summary: String,
}

/// `bash` runs nothing: it knows a few commands, and echoes the rest.
#[derive(Default)]
pub struct Tools {
    pub ran: Vec<String>,
}

#[async_trait]
impl Toolbox for Tools {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::of::<Bash>("bash"), ToolSpec::of::<Submit>("submit"), ToolSpec::of::<Bash>("cancel")]
    }

    async fn call(&mut self, name: &str, arguments: Value) -> Result<ToolResult, String> {
        if name == "submit" {
            return agent::arguments(arguments).map(|Submit { summary: _summary }| ToolResult::EndTurn);
        }
        let command = agent::arguments::<Bash>(arguments)?.into_command()?.script;
        self.ran.push(command.clone());
        if let Some(path) = command.strip_prefix("look ") {
            return Ok(ToolResult::Image(format!("{path} is an image."), image(path)));
        }
        Ok(ToolResult::Output(match command.split(' ').collect::<Vec<_>>()[..] {
            ["print", bytes, ..] => "x".repeat(bytes.parse().unwrap()),
            ["clock"] => self.ran.len().to_string(),
            _ => format!("ran {command}"),
        }))
    }

    fn stop(&mut self) -> Option<Stop> {
        (self.ran.last()? == "hang").then_some(Stop::Stalled)
    }
}

#[derive(Clone, Default)]
pub struct Heard {
    pub entries: Vec<Entry>,
    pub spent: Vec<ModelCall>,
    pub denied: Vec<String>,
    pub streamed: String,
    pub waits: Vec<Duration>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Listener {
    heard: Mutex<Heard>,
    pub paid_calls: Option<usize>,
    pub has_streamed: Arc<tokio::sync::Notify>,
}

#[async_trait]
impl Observer for Listener {
    async fn may_spend(&self) -> Result<(), Stop> {
        let is_spent = self.paid_calls == Some(self.heard.lock().unwrap().spent.len());
        if is_spent { Err(Stop::Budget(Budget::TaskTokens(1))) } else { Ok(()) }
    }

    fn spent(&self, call: &ModelCall) {
        self.heard.lock().unwrap().spent.push(call.clone());
    }

    /// Through JSON, as a store keeps it.
    async fn record(&self, entry: &MaskedEntry) {
        self.heard.lock().unwrap().entries.push(serde_json::from_value(json!(**entry)).unwrap());
    }

    async fn denied(&self, denial: &Denial) {
        self.heard.lock().unwrap().denied.push(denial.attempt.clone());
    }

    fn streaming(&self, text: &str) {
        self.heard.lock().unwrap().streamed.push_str(text);
        self.has_streamed.notify_one();
    }

    fn warn(&self, warning: &str) {
        self.heard.lock().unwrap().warnings.push(warning.to_owned());
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        assert!(!cause.contains(KEY));
        self.heard.lock().unwrap().waits.push(wait);
    }
}

/// A developer, unless a test changes it.
pub struct Rig {
    pub agent: Arc<dyn Agent>,
    pub history: Vec<Entry>,
    /// For the next turn's input.
    pub images: Vec<Image>,
    pub tools: Tools,
    pub listener: Listener,
    pub system: String,
    pub principal: Principal,
    pub ending: TurnEnd,
    pub stall: Duration,
}

impl Rig {
    pub fn on(model: &Model) -> Self {
        Self::new(&provider("openai", &model.url()), "model = 'm'")
    }

    /// A vendor's server with this script, and an agent on it. `more` holds lines for the agent's table.
    pub fn at(vendor: Vendor, name: &str, more: &str, replies: impl IntoIterator<Item = Reply>) -> (Model, Self) {
        let model = with_script(Model::of(vendor), replies);
        let rig = Self::of(vendor, &model, name, more);
        (model, rig)
    }

    pub fn of(vendor: Vendor, model: &Model, name: &str, more: &str) -> Self {
        let kind = format!("{vendor:?}").to_lowercase();
        // That is the default only for OpenAI's own host.
        let api = if vendor == Vendor::OpenAi { "api = 'responses'" } else { "" };
        Self::new(&(provider(&kind, &model.url()) + api), &format!("model = '{name}'\n{more}"))
    }

    pub fn new(provider: &str, agent: &str) -> Self {
        Self {
            agent: connect(provider, agent).unwrap(),
            history: Vec::new(),
            images: Vec::new(),
            tools: Tools::default(),
            listener: Listener::default(),
            system: "The system prompt.".into(),
            principal: Principal::Developer(TaskId(1)),
            ending: TurnEnd::Call("submit"),
            stall: Duration::from_secs(90),
        }
    }

    pub async fn work(&mut self) -> Result<String, Stop> {
        self.turn(Some("The task.")).await
    }

    pub async fn turn(&mut self, input: Option<&str>) -> Result<String, Stop> {
        let turn = Turn {
            system: &self.system,
            input: input.map(str::to_owned),
            images: std::mem::take(&mut self.images),
            tools: &mut self.tools,
            ending: self.ending,
            gate: &Gate::new(Arc::new(Table::builtin()), self.principal),
            observer: &self.listener,
            stall: self.stall,
        };
        self.agent.run(&mut self.history, turn).await
    }

    /// The words of a turn that needs the user.
    pub async fn failure(&mut self) -> String {
        match self.work().await {
            Err(Stop::Failed(error)) => error.to_string(),
            other => panic!("{other:?}"),
        }
    }

    pub fn heard(&self) -> Heard {
        self.listener.heard.lock().unwrap().clone()
    }

    pub fn results(&self) -> Vec<&str> {
        let results = self.history.iter().filter_map(|entry| match entry {
            Entry::Result { text, .. } => Some(text.as_str()),
            _ => None,
        });
        results.collect()
    }
}
