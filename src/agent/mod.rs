//! A model at work: one trait, and a back end for each kind of agent.

mod bench;
mod builtin;
pub mod catalogue;
mod compact;
mod external;
mod profile;
mod provider;
mod repeats;
pub mod team;
mod tool;
mod transcript;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

pub use external::log_in;
pub use profile::{Profile, USUAL_CONTEXT_TOKENS};
pub use provider::Listing;
pub use tool::{Bash, ToolResult, ToolSpec, Toolbox, arguments, reading_tools};
pub use transcript::{Blocks, Call, Entry, MaskedEntry};

use crate::config::UserConfig;
use crate::config::models::{AgentKind, Provider};
use crate::error::{AgentError, Cause, Error, Result};
use crate::git::Repo;
use crate::keys::{Keyring, Variables, from_environment};
use crate::policy::{Denial, Gate};
use crate::workflow::{Budget, ModelCall, ModelName};

/// The agent of that name, once its settings and its key are found. Nothing is sent yet.
///
/// It is for the repository around the current directory, and its program never comes from there.
pub fn connect(config: &UserConfig, name: &str) -> Result<Arc<dyn Agent>> {
    connect_with(config, name, &from_environment)
}

/// [`connect`], for a repository that need not be the one around the current directory.
pub fn connect_for(repo: &Repo, config: &UserConfig, name: &str) -> Result<Arc<dyn Agent>> {
    assemble(Some(repo), config, name, &from_environment)
}

/// [`connect`], with the keys taken from `variables`.
pub fn connect_with(config: &UserConfig, name: &str, variables: Variables) -> Result<Arc<dyn Agent>> {
    assemble(None, config, name, variables)
}

fn assemble(repo: Option<&Repo>, config: &UserConfig, name: &str, variables: Variables) -> Result<Arc<dyn Agent>> {
    let keys = Keyring::new(config, variables);
    Ok(match model_of(config, name, variables)? {
        Some(model) if model.profile.settings.kind == AgentKind::Builtin => Arc::new(builtin::Builtin { model, keys }),
        model => Arc::new(external::External::new(config, name, model, keys, repo)?),
    })
}

/// `None` for an agent on a subscription.
fn model_of(config: &UserConfig, name: &str, variables: Variables) -> Result<Option<provider::Model>> {
    let Some((provider_name, settings)) = team::provider(config, name)? else { return Ok(None) };
    Ok(Some(provider::Model::new(
        provider::Endpoint::new(provider_name, settings, variables)?,
        Profile::of(config, name)?,
    )))
}

/// What an agent's provider says of its model.
pub async fn listing(config: &UserConfig, name: &str) -> Listing {
    let Ok(Some(model)) = model_of(config, name, &from_environment) else { return Listing::Unknown };
    model.listing().await
}

/// The models of an Ollama that can call tools, largest first. There are none if it does not answer.
pub async fn ollama_models(ollama: &Provider) -> Vec<ModelName> {
    let Ok(endpoint) = provider::Endpoint::new("ollama", ollama, &from_environment) else { return Vec::new() };
    provider::installed_models(&endpoint).await
}

#[async_trait]
pub trait Agent: Send + Sync {
    fn profile(&self) -> &Profile;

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

    /// Adds the turn to `history`, and returns the model's last words.
    async fn run(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop>;

    /// Replaces the conversation with notes on it, if it is long enough to be worth a call. Returns whether it was.
    async fn compact(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<bool, Stop>;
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
    /// How long a model call may show no progress. A toolbox keeps its own deadlines.
    pub stall: Duration,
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

/// Why a turn did not reach its end.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("The agent made no progress for too long.")]
    Stalled,
    /// It repeats one call, only talks, or keeps sending what can't be read.
    #[error("{0}")]
    Stuck(Cause),
    /// The provider's quota, which comes back by itself.
    #[error("{cause}")]
    Quota { cause: Cause, resets: Option<Timestamp> },
    /// One of rolegate's own limits on tokens or money.
    #[error("The limit {0} is spent.")]
    Budget(Budget),
    /// Trying again won't help until the user acts.
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Stop {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Stalled => AgentError::Stalled.into(),
            Self::Stuck(cause) | Self::Quota { cause, .. } => cause.clone(),
            Self::Budget(budget) => AgentError::BudgetSpent { budget: budget.to_string() }.into(),
            Self::Failed(error) => *error.cause.clone(),
        }
    }
}

/// For a turn whose end has no rule of its own in the workflow.
impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(error) => error,
            Stop::Quota { cause, resets: Some(resets) } => {
                AgentError::QuotaSpent { inner: cause.into(), resets }.into()
            }
            Stop::Budget(_) => Self { kind: crate::error::Kind::Refused, cause: stop.cause().into() },
            Stop::Quota { .. } | Stop::Stalled | Stop::Stuck(_) => {
                AgentError::GaveUp { inner: stop.cause().into() }.into()
            }
        }
    }
}
