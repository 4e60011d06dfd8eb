//! Who may write and who may review: the reviewer's model is none of those that wrote the task.

use std::collections::BTreeSet;
use std::slice;
use std::sync::LazyLock;

use regex::Regex;
use strum::IntoEnumIterator;

use crate::config::UserConfig;
use crate::config::models::{AgentKind, AgentSettings, Provider, ProviderKind};
use crate::error::{Result, SettingsError, WorkerError};
use crate::workflow::ModelName;

/// Whether tasks can start with these roles. Keys are checked by [`super::connect`].
pub fn validate(config: &UserConfig) -> Result<()> {
    let roles = &config.roles;
    if config.agents.is_empty() {
        return Err(SettingsError::NoAgents.into());
    }
    for name in roles.pm.iter().chain(&roles.developers).chain(&roles.reviewers) {
        provider(config, name)?;
    }
    for (role, names) in [("developers", &roles.developers), ("reviewers", &roles.reviewers)] {
        if names.is_empty() {
            let agents = config.agents.keys().cloned().collect();
            return Err(SettingsError::EmptyRole { role: role.into(), agents }.into());
        }
    }
    for name in &roles.developers {
        let model = &settings(config, name)?.model;
        if reviewers(config, slice::from_ref(model)).is_empty() {
            return Err(SettingsError::NoSecondModel { developer: name.clone(), model: model.to_string() }.into());
        }
    }
    Ok(())
}

/// The agents of the pool that are none of the writers.
pub fn reviewers<'a>(config: &'a UserConfig, writers: &[ModelName]) -> Vec<&'a str> {
    let taken = aliases(config, writers);
    select(config, &config.roles.reviewers, |model| !taken.contains(&canonical_name(model)))
}

/// The developers that can join the writers and still leave a possible reviewer.
pub fn developers<'a>(config: &'a UserConfig, writers_so_far: &[ModelName]) -> Vec<&'a str> {
    select(config, &config.roles.developers, |model| {
        !reviewers(config, &[writers_so_far, slice::from_ref(model)].concat()).is_empty()
    })
}

/// Refuses a developer that can't work where the settings put the tasks.
pub fn check_place(config: &UserConfig, developer: &str) -> Result<()> {
    let edits_by_itself = config.agents.get(developer).is_some_and(|agent| agent.kind == AgentKind::Command);
    if edits_by_itself && config.workers.is_some() { Err(WorkerError::AgentEditsByItself.into()) } else { Ok(()) }
}

/// Whether two names, from the settings or from a provider's answer, may be one model.
pub fn is_same(config: &UserConfig, a: &ModelName, b: &ModelName) -> bool {
    aliases(config, slice::from_ref(a)).contains(&canonical_name(b))
}

pub fn settings<'a>(config: &'a UserConfig, agent: &str) -> Result<&'a AgentSettings> {
    let runs_no_program = |it: &AgentSettings| it.command.is_empty() && it.env.is_empty() && it.hosts.is_empty();
    let error = match config.agents.get(agent) {
        Some(found) if found.kind != AgentKind::Builtin || runs_no_program(found) => return Ok(found),
        Some(_) => SettingsError::CommandWithoutKind { agent: agent.into() },
        None if config.agents.is_empty() => SettingsError::NoAgents,
        None => SettingsError::UnknownAgent { agent: agent.into(), agents: config.agents.keys().cloned().collect() },
    };
    Err(error.into())
}

/// An agent's provider, and its name. `None` if the agent is on a subscription.
pub(super) fn provider<'a>(config: &'a UserConfig, agent: &str) -> Result<Option<(&'a str, &'a Provider)>> {
    let AgentSettings { kind, provider: name, .. } = settings(config, agent)?;
    let (agent, providers) = (agent.to_owned(), Vec::from_iter(config.providers.keys().cloned()));
    let error = match name.as_ref().map(|name| (name, config.providers.get(name))) {
        None if kind.has_login() => return Ok(None),
        Some((name, Some(provider))) if kind.speaks_to(provider.kind) => return Ok(Some((name, provider))),
        None => SettingsError::NoProvider { agent, providers },
        Some((name, None)) => SettingsError::UnknownProvider { agent, provider: name.clone(), providers },
        Some((_, Some(provider))) => {
            let (agent_kind, provider_kind) = (kind.to_string().into(), provider.kind.to_string().into());
            let supported = ProviderKind::iter().filter(|it| kind.speaks_to(*it)).map(|it| it.to_string()).collect();
            let providers = providers.into();
            SettingsError::UnsupportedProvider { agent, agent_kind, provider_kind, supported, providers }
        }
    };
    Err(error.into())
}

fn select<'a>(config: &UserConfig, names: &'a [String], keep: impl Fn(&ModelName) -> bool) -> Vec<&'a str> {
    let kept = |name: &&str| config.agents.get(*name).is_some_and(|agent| keep(&agent.model));
    names.iter().map(String::as_str).filter(kept).collect()
}

/// Every family that a chain of `identity` settings joins to these models, in either direction.
fn aliases(config: &UserConfig, models: &[ModelName]) -> BTreeSet<String> {
    let link = |agent: &AgentSettings| Some([canonical_name(&agent.model), canonical_name(agent.identity.as_ref()?)]);
    let links: Vec<_> = config.agents.values().filter_map(link).collect();
    let mut joined: BTreeSet<_> = models.iter().map(canonical_name).collect();
    while let Some(link) = links.iter().find(|[a, b]| joined.contains(a) != joined.contains(b)) {
        joined.extend(link.clone());
    }
    joined
}

/// A name without what vendors and routers add to it. In doubt two names are one model, which is the safe side.
pub fn canonical_name(model: &ModelName) -> String {
    static ADDITIONS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
            ^([a-z-]+\.)?(anthropic|amazon|meta|mistral|cohere|openai|qwen)\.  # Bedrock's region and vendor
            | ( [-@][0-9]{4}-?[0-9]{2}-?[0-9]{2}               # a date
              | -[0-9]{2}-([0-9]{2}|[0-9]{4}) | -[0-9]{4}      # part of a date
              | -00[0-9] | (-v[0-9]+)?:[0-9]                   # a revision
              | [-:@](latest|preview|exp)
              | :(free|nitro|floor|online|thinking|extended)   # a way to route
              )+$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let lower = model.0.trim().to_lowercase();
    let bare = lower.rsplit('/').next().unwrap_or_default();
    ADDITIONS.replace_all(bare, "").replace('.', "-")
}
