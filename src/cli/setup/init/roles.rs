//! Fills the roles that are empty, so that the reviewer's model is not the developer's.

use std::collections::BTreeMap;

use toml_edit::Array;
use url::Url;

use super::detect::{Access, Candidate};
use crate::agent::{ModelProfile, team};
use crate::config::UserConfig;
use crate::config::edit::SettingsDraft;
use crate::config::models::{AgentSettings, Provider, ProviderKind};
use crate::error::{Error, Result};
use crate::sandbox::Machine;
use crate::workflow::ModelName;

/// If no two models can be found, the draft gets no roles.
pub fn propose(draft: &mut SettingsDraft<UserConfig>, detected: Vec<Candidate>) -> Result<()> {
    let config = draft.settings()?;
    let configured = |(name, agent): (&String, &AgentSettings)| Candidate {
        access: Access::Configured(name.clone()),
        model: agent.model.clone(),
    };
    let pool: Vec<_> = config.agents.iter().map(configured).chain(detected).collect();
    let models_of = |names: &[String]| -> Vec<_> {
        names.iter().filter_map(|name| Some(config.agents.get(name)?.model.clone())).collect()
    };
    let other_than = |taken: &[ModelName]| {
        let is_free = |one: &&Candidate| !taken.iter().any(|model| team::is_same(&config, model, &one.model));
        pool.iter().find(is_free).ok_or_else(too_few_models)
    };

    let roles = &config.roles;
    let developer = roles.developers.is_empty().then(|| other_than(&models_of(&roles.reviewers))).transpose()?;
    let writers = developer.map_or_else(|| models_of(&roles.developers), |one| vec![one.model.clone()]);
    let reviewer = roles.reviewers.is_empty().then(|| other_than(&writers)).transpose()?;

    let developer = developer.map(|one| add_agent(draft, one, "writer")).transpose()?;
    let reviewer = reviewer.map(|one| add_agent(draft, one, "reader")).transpose()?;
    if let (None, Some(name)) = (&roles.pm, developer.as_ref().or(roles.developers.first())) {
        draft.set(&["roles"], "pm", name, "Talks with you, and splits the work into tasks.");
    }
    if let Some(name) = developer {
        draft.set(&["roles"], "developers", Array::from_iter([name]), "Write the code, each task in its own sandbox.");
    }
    if let Some(name) = reviewer {
        let why = "One is drawn for each task. Its model is never one that wrote the task.";
        draft.set(&["roles"], "reviewers", Array::from_iter([name]), why);
    }
    Ok(())
}

fn too_few_models() -> Error {
    let or_agent = if Machine::HAS_SANDBOXES { " install Claude Code or Codex," } else { "" };
    Error::refused(
        "No two models were found, and tasks need one to write and another to review.",
        format!(
            "Export a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY,{or_agent} or start Ollama with two models that \
             call tools. Then run `rolegate init` again. `rolegate manual models` shows how to use a server of your own."
        ),
    )
}

/// Returns the agent's name.
fn add_agent(draft: &mut SettingsDraft<UserConfig>, candidate: &Candidate, preferred: &str) -> Result<String> {
    let name = unused(preferred, &draft.settings()?.agents);
    let table = ["agents", &name];
    match &candidate.access {
        Access::Configured(name) => return Ok(name.clone()),
        Access::Login(kind) => {
            let why = format!("Runs on your subscription, after `rolegate login {name}`.");
            draft.set(&table, "kind", kind.to_string(), &why);
        }
        Access::Provider(kind, base_url) => {
            let provider = provider(draft, *kind, base_url.as_ref())?;
            draft.set(&table, "provider", provider, "");
        }
    }
    let is_deployment = matches!(candidate.access, Access::Provider(ProviderKind::Azure, _));
    draft.set(&table, "model", &candidate.model.0, if is_deployment { "The name of your deployment." } else { "" });
    let profile = ModelProfile::of(&draft.settings()?, &name)?;
    let (window, used) = (profile.facts.as_ref().map_or(0, |facts| facts.window), profile.context_tokens());
    if window > used && matches!(candidate.access, Access::Provider(..)) {
        let why = format!("It can read {window}. A longer conversation keeps more in mind, and costs more a call.");
        draft.set(&table, "context_tokens", used.cast_signed(), &why);
    }
    Ok(name)
}

/// The name of the provider that takes this kind's key, which is added if there is none.
fn provider(draft: &mut SettingsDraft<UserConfig>, kind: ProviderKind, base_url: Option<&Url>) -> Result<String> {
    let config = draft.settings()?;
    let is_it = |provider: &Provider| match kind.usual_variable() {
        Some(variable) => provider.key_variable() == Some(variable),
        None => provider.kind == kind,
    };
    if let Some((name, _)) = config.providers.iter().find(|(_, provider)| is_it(provider)) {
        return Ok(name.clone());
    }
    let name = unused(&kind.to_string(), &config.providers);
    let table = ["providers", &name];
    draft.set(&table, "kind", kind.to_string(), "");
    if let Some(url) = base_url {
        draft.set(&table, "base_url", url.as_str(), "");
        if kind == ProviderKind::OpenAi {
            draft.set(&table, "api", "responses", "OpenAI's current models call tools only by this API.");
        }
    }
    if let Some(variable) = kind.usual_variable() {
        draft.set(&table, "api_key_env", variable, "The variable that holds the key.");
    }
    Ok(name)
}

fn unused<T>(preferred: &str, taken: &BTreeMap<String, T>) -> String {
    let mut names = [preferred.to_owned()].into_iter().chain((2..).map(|number| format!("{preferred}-{number}")));
    names.find(|name| !taken.contains_key(name)).unwrap_or_default()
}
