//! A model at work: one trait, and a back end for each kind of agent.

mod tool;
mod transcript;

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

pub use tool::{ToolResult, ToolSpec, Toolbox, arguments};
pub use transcript::{Call, Entry};

use crate::error::Error;
use crate::policy::{Denial, Gate};
use crate::workflow::{ModelName, Usage};

#[async_trait]
pub trait Agent: Send + Sync {
    /// The model that the settings ask for.
    fn model(&self) -> &ModelName;

    /// How much the model can read at once.
    fn context_tokens(&self) -> u64;

    /// Adds the turn to `history`, and returns the model's last words.
    async fn run(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop>;
}

/// One stretch of work: from a message to the model's answer, or to a call that ends the turn.
pub struct Turn<'a> {
    /// The same in each turn of a conversation, so that the provider's cache serves it.
    pub system: &'a str,
    /// `None` goes on with a turn that was interrupted.
    pub input: Option<String>,
    pub tools: &'a mut dyn Toolbox,
    pub ending: Ending,
    /// Decides which tools are offered, and checks each call all the same.
    pub gate: &'a Gate,
    pub observer: &'a dyn Observer,
    /// How long a model call or a tool call may show no progress.
    pub stall: Duration,
    pub temperature: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A reply with no call ends the turn.
    Reply,
    /// Only a tool ends it. A model that merely talks is reminded of this one.
    Call(&'static str),
}

/// Hears what happens in a turn, and holds the purse.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Asked before each model call. An error ends the turn.
    async fn may_spend(&self) -> Result<(), Stop>;

    /// `model` is the one that answered, if the provider named it.
    async fn spent(&self, model: Option<&ModelName>, usage: Usage);

    /// Each entry, as it joins the history.
    async fn record(&self, entry: &Entry);

    async fn denied(&self, denial: &Denial);

    /// A piece of a reply that is still arriving.
    fn streaming(&self, _text: &str) {}
}

/// Why a turn did not reach its end.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("The agent made no progress for too long.")]
    Stalled,
    /// It repeats one call, only talks, or keeps sending what can't be read.
    #[error("{0}")]
    Stuck(String),
    /// The provider's quota, which comes back by itself.
    #[error("{cause}")]
    Quota { cause: String, resets: Option<Timestamp> },
    /// One of rolegate's own token limits, by its key.
    #[error("The limit `{0}` is spent.")]
    Budget(&'static str),
    /// Trying again won't help until the user acts.
    #[error(transparent)]
    Failed(#[from] Error),
}
