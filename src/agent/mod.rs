//! A model at work: one trait, and a back end for each kind of agent.

mod arguments;
mod bash;
mod builtin;
pub mod catalogue;
mod compact;
mod external;
mod profile;
mod provider;
mod repeats;
mod reply_info;
mod sight;
mod stop;
pub mod team;
mod tool;
mod transcript;
mod turn;
mod turn_state;

use std::sync::Arc;

pub use arguments::arguments;
pub use bash::Bash;
pub use external::log_in;
pub use profile::{DEFAULT_CONTEXT_TOKENS, ModelProfile};
pub use provider::Listing;
pub use stop::Stop;
pub use tool::{ToolResult, ToolSpec, Toolbox, reading_tools};
pub use transcript::{Call, Entry, MaskedEntry, RawReply};
pub use turn::{Agent, Observer, Turn, TurnEnd};

use self::provider::{Endpoint, Model};
use crate::config::UserConfig;
use crate::config::models::{AgentKind, Provider};
use crate::error::Result;
use crate::git::Repo;
use crate::keys::{Keyring, Variables, from_environment};
use crate::secrets;
use crate::workflow::ModelName;

/// The agent of that name, once its settings and its key are found. Nothing is sent yet.
///
/// It is for the repository around the current directory, and its program never comes from there.
pub fn connect(config: &UserConfig, name: &str) -> Result<Arc<dyn Agent>> {
    connect_with(None, config, name, &from_environment)
}

/// [`connect`], for a repository that need not be the one around the current directory.
pub fn connect_for(repo: &Repo, config: &UserConfig, name: &str) -> Result<Arc<dyn Agent>> {
    connect_with(Some(repo), config, name, &from_environment)
}

/// [`connect`], with the keys taken from `lookup`.
pub fn connect_with(repo: Option<&Repo>, config: &UserConfig, name: &str, lookup: Variables) -> Result<Arc<dyn Agent>> {
    let (profile, keys) = (ModelProfile::of(config, name)?, Arc::new(Keyring::new(config, lookup)));
    let model = endpoint(config, name, lookup)?.map(|endpoint| Model::new(endpoint, profile.clone(), keys.clone()));
    Ok(match model {
        Some(model) if profile.settings.kind == AgentKind::Builtin => Arc::new(model),
        model => Arc::new(external::External::new(config, name, model, keys, repo)?),
    })
}

/// Loads the tables that a first call would wait for, on a thread of its own.
pub fn preload() {
    tokio::task::spawn_blocking(|| {
        secrets::load_rules();
        rig_core::catalog::Catalog::builtin();
    });
}

/// `None` for an agent on a subscription.
fn endpoint(config: &UserConfig, agent: &str, variables: Variables) -> Result<Option<Endpoint>> {
    team::provider(config, agent)?.map(|(name, provider)| Endpoint::new(name, provider, variables)).transpose()
}

/// What an agent's provider says of its model.
pub async fn listing(config: &UserConfig, name: &str) -> Option<Listing> {
    Listing::fetch(&endpoint(config, name, &from_environment).ok()??, &config.agents.get(name)?.model).await
}

/// The models of an Ollama that can call tools, largest first. There are none if it does not answer.
pub async fn ollama_models(ollama: &Provider) -> Vec<ModelName> {
    let Ok(endpoint) = Endpoint::new("ollama", ollama, &from_environment) else { return Vec::new() };
    provider::installed_models(&endpoint).await
}
