//! Gathers the keys that the user's settings lead to.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use tokio::sync::OnceCell;

use crate::config::UserConfig;
use crate::config::forge::ForgeKind;
use crate::error::{Result, SettingsError};
use crate::secrets::{HeldKeys, Key};
use crate::text;

const GH_DEADLINE: Duration = Duration::from_secs(60);

/// Looks up an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn from_environment(variable: &str) -> Option<String> {
    std::env::var(variable).ok()
}

pub struct Keyring {
    named: Vec<Key>,
    /// The forges whose token comes from `gh`.
    gh_hosts: Vec<String>,
    held: OnceCell<HeldKeys>,
}

impl Keyring {
    pub fn new(config: &UserConfig, variables: Variables) -> Self {
        let of_providers = (config.providers.values())
            .flat_map(|provider| provider.headers_env.values().map(String::as_str).chain(provider.key_variable()));
        let of_forges = config.forges.values().flat_map(|forge| [&forge.token_env, &forge.webhook_secret_env]);
        let names: BTreeSet<_> = of_providers.chain(of_forges.flatten().map(String::as_str)).collect();
        let in_variable = |name: &str| Some(Key { name: name.into(), value: secret_part(&variables(name)?).into() });
        let mut named: Vec<_> = names.into_iter().filter_map(in_variable).collect();
        for app in config.forges.values().filter_map(|forge| forge.app.as_ref()) {
            let pem = std::fs::read_to_string(app.key_file()).unwrap_or_default();
            let lines = pem.lines().filter(|line| !line.starts_with("-----"));
            named.push(Key { name: format!("GitHub App {}", app.id), value: lines.map(str::trim).collect() });
        }
        let gh_hosts = (config.forges.iter())
            .filter(|(_, forge)| forge.kind == ForgeKind::Github && forge.token_env.is_none() && forge.app.is_none());
        Self { named, gh_hosts: gh_hosts.map(|(host, _)| host.clone()).collect(), held: OnceCell::new() }
    }

    /// For what no model reads. The scanner's rules know the form of the tokens that `gh` would add.
    pub fn without_gh(self) -> HeldKeys {
        self.named.into_iter().collect()
    }

    /// The first call asks `gh` for its tokens. Where it gives none, rolegate holds none.
    pub async fn held(&self) -> &HeldKeys {
        let gather = async || {
            let mut keys = self.named.clone();
            for host in &self.gh_hosts {
                keys.extend(gh_token(host).await.map(|value| Key { name: "gh auth token".into(), value }));
            }
            HeldKeys::from_iter(keys)
        };
        self.held.get_or_init(gather).await
    }
}

/// A variable's value without the spaces around it, or a scheme such as `Bearer`.
fn secret_part(value: &str) -> &str {
    let value = value.trim();
    ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value)
}

pub async fn gh_token(host: &str) -> Result<String> {
    let mut gh = tokio::process::Command::new("gh");
    gh.args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).kill_on_drop(true);
    match tokio::time::timeout(GH_DEADLINE, gh.output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(text::decode(&output.stdout).trim().into()),
        _ => Err(SettingsError::NoGhToken { host: host.into() }.into()),
    }
}
