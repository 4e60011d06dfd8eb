//! Providers, agents, and the roles that they play.

use serde::Deserialize;

use crate::workflow::ModelName;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub kind: String,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    pub provider: Option<String>,
    pub model: ModelName,
    /// The name that other agents of the same model go by, where a gateway renames it.
    pub identity: Option<ModelName>,
}

/// Each entry names an agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    pub pm: Option<String>,
    pub developers: Vec<String>,
    pub reviewers: Vec<String>,
}
