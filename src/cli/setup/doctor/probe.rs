//! One small turn with an agent, by the path that real work takes: a call of a tool, its result, and an answer.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent::{self, MaskedEntry, Observer, Stop, ToolResult, ToolSpec, Toolbox, Turn, TurnEnd};
use crate::cli::view;
use crate::config::models::AgentKind;
use crate::config::{TimeSpan, UserConfig};
use crate::error::{Error, Result};
use crate::files::Glob;
use crate::policy::{Denial, Gate, Principal, Table};
use crate::sync::locked;
use crate::workflow::{ModelCall, ModelName};

const LONGEST: TimeSpan = TimeSpan::seconds(120);
const TOOL: &str = "glob";

pub struct ProbeAnswer {
    /// If the provider named it.
    pub model: Option<ModelName>,
    pub called_the_tool: bool,
}

/// Also returns the model calls that were made, whatever the outcome.
pub async fn run(config: &UserConfig, name: &str) -> (Result<ProbeAnswer>, Vec<ModelCall>) {
    let (observer, mut tools) =
        (ProbeObserver::default(), OneTool { ends_turn: may_be_silent(config, name), ..OneTool::default() });
    let ended = converse(config, name, &mut tools, &observer).await;
    let calls = observer.calls.into_inner().unwrap_or_else(PoisonError::into_inner);
    let model = calls.iter().find(|call| call.verified).map(|call| call.model.clone());
    let outcome = match ended {
        Ok(()) => Ok(ProbeAnswer { model, called_the_tool: tools.was_called }),
        Err(Stop::Failed(error)) => Err(error),
        Err(stop @ Stop::Quota { .. }) => {
            Err(Error::refused(stop, "Wait for the quota, or raise it with the provider."))
        }
        Err(stop) => {
            Err(Error::refused(stop, format!("Check the server, or set another `model` under [agents.{name}].")))
        }
    };
    (outcome, calls)
}

async fn converse(config: &UserConfig, name: &str, tools: &mut OneTool, observer: &ProbeObserver) -> Result<(), Stop> {
    let (agent, mut history) = (agent::connect(config, name)?, Vec::new());
    // The role decides the default effort.
    let is_pm_alone = config.roles.pm.as_deref() == Some(name)
        && !config.roles.developers.iter().chain(&config.roles.reviewers).any(|one| one == name);
    let principal = if is_pm_alone { Principal::Pm { user_turn: true } } else { Principal::Reviewer };
    let turn = Turn {
        system: "This is a test of the connection.",
        input: Some(format!("Call `{TOOL}` once, with the pattern `*`. Then reply with the name that it lists.")),
        images: Vec::new(),
        ending: if tools.ends_turn { TurnEnd::Call(TOOL) } else { TurnEnd::Reply },
        tools,
        gate: &Gate::new(Arc::new(Table::builtin()), principal),
        observer,
        stall: LONGEST.duration(),
    };
    tokio::select! {
        ended = agent.run(&mut history, turn) => ended.map(drop),
        stop = observer.deadline() => Err(stop),
    }
}

/// A plain command that only develops has done its part once it exits with 0.
fn may_be_silent(config: &UserConfig, name: &str) -> bool {
    let must_speak = config.roles.pm.iter().chain(&config.roles.reviewers).any(|one| one == name);
    !must_speak && config.agents.get(name).is_some_and(|agent| agent.kind == AgentKind::Command)
}

#[derive(Default)]
struct OneTool {
    ends_turn: bool,
    was_called: bool,
}

#[async_trait]
impl Toolbox for OneTool {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![ToolSpec::of::<Glob>(TOOL)]
    }

    async fn call(&mut self, _: &str, _: Value) -> Result<ToolResult, String> {
        self.was_called = true;
        Ok(if self.ends_turn { ToolResult::EndTurn } else { ToolResult::Output("ready.txt".into()) })
    }
}

#[derive(Default)]
struct ProbeObserver {
    calls: Mutex<Vec<ModelCall>>,
    /// Cancelled once the agent is about to call its model.
    started: CancellationToken,
    /// Why it could not start at once.
    wait: OnceLock<String>,
}

impl ProbeObserver {
    /// The model's time counts from the agent's start, so a wait for the login is not held against it.
    async fn deadline(&self) -> Stop {
        if tokio::time::timeout(LONGEST.duration(), self.started.cancelled()).await.is_ok() {
            tokio::time::sleep(LONGEST.duration()).await;
        } else if let Some(wait) = self.wait.get() {
            let next = "Run `rolegate doctor` again once that run is over.";
            return Error::refused(format!("It was not tried. {wait}"), next).into();
        }
        Stop::Stalled
    }
}

#[async_trait]
impl Observer for ProbeObserver {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.started.cancel();
        Ok(())
    }

    fn spent(&self, call: &ModelCall) {
        locked(&self.calls).push(call.clone());
    }

    async fn record(&self, _: &MaskedEntry) {}

    async fn denied(&self, _: &Denial) {}

    fn retrying(&self, cause: &str, _: Duration) {
        if !self.started.is_cancelled() {
            view::print(&format!("        {}", self.wait.get_or_init(|| cause.to_owned())));
        }
    }

    /// A refusal of so small a conversation is the very thing to report.
    fn may_recover(&self, _: &Error) -> bool {
        false
    }
}
