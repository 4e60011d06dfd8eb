//! What every kind of agent is asked to do, and what it reports meanwhile.

use std::time::Duration;

use async_trait::async_trait;

use super::{Entry, MaskedEntry, ModelProfile, Stop, Toolbox};
use crate::error::Error;
use crate::files::Image;
use crate::keys::Keyring;
use crate::policy::{Denial, Gate};
use crate::workflow::{ModelCall, ModelName};

const MAX_RESULT_BYTES: u64 = 40_000;

#[async_trait]
pub trait Agent: Send + Sync {
    fn profile(&self) -> &ModelProfile;

    /// What the model must never read.
    fn keys(&self) -> &Keyring;

    /// The model that the settings ask for.
    fn model(&self) -> &ModelName {
        self.profile().model()
    }

    /// How much the model can read at once.
    fn context_tokens(&self) -> u64 {
        self.profile().context_tokens()
    }

    /// A longer result of a tool is shortened. At one byte for each token, it fills about a quarter of the context.
    fn result_bytes(&self) -> usize {
        self.context_tokens().min(MAX_RESULT_BYTES) as usize
    }

    /// Adds the turn to `history`, and returns the model's last words.
    async fn run(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop> {
        let held = self.keys().held().await;
        self.run_unmasked(history, turn).await.map_err(|stop| stop.masked(held))
    }

    /// What each kind of agent implements. Call [`Agent::run`].
    async fn run_unmasked(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop>;

    /// Replaces the conversation with notes on it, if it is long enough to be worth a call.
    async fn compact(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<(), Stop>;
}

/// One stretch of work: from a message to the model's answer, or to a call that ends the turn.
pub struct Turn<'a> {
    /// The same in each turn of a conversation, so that the provider's cache serves it.
    pub system: &'a str,
    /// `None` goes on with a turn that was interrupted.
    pub input: Option<String>,
    /// They go with the input, which names them.
    pub images: Vec<Image>,
    pub tools: &'a mut dyn Toolbox,
    pub ending: TurnEnd,
    /// Decides which tools are offered, and checks each call all the same.
    pub gate: &'a Gate,
    pub observer: &'a dyn Observer,
    /// How long a model call may show no progress. A toolbox keeps its own deadlines.
    pub stall: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    /// A reply with no call ends the turn.
    Reply,
    /// Only a tool ends it. A model that merely talks is reminded of this one.
    Call(&'static str),
}

/// Is told what happens in a turn, and enforces its budget.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Asked before each model call. An error ends the turn.
    async fn may_spend(&self) -> Result<(), Stop>;

    /// Each call once, as soon as it is over, however it ended.
    fn spent(&self, call: &ModelCall);

    /// Each entry, as it joins the history.
    async fn record(&self, entry: &MaskedEntry);

    async fn denied(&self, denial: &Denial);

    /// A piece of a reply that is still arriving.
    fn streaming(&self, _text: &str) {}

    /// The provider has a brief fault, or the login is in use, until about `wait` is over.
    /// What had arrived of the reply is void.
    fn retrying(&self, _cause: &str, _wait: Duration) {}

    /// The model knows less of its conversation than the user would think.
    fn warn(&self, _warning: &str) {}

    /// The provider refused the conversation. Returns whether to try it in a plainer form.
    fn may_recover(&self, refusal: &Error) -> bool {
        self.retrying(&refusal.cause.to_string(), Duration::ZERO);
        true
    }
}
