//! The hosts that tasks may reach, by the log and by the settings.

use std::collections::BTreeMap;

use super::Store;
use crate::config::UserConfig;
use crate::error::Result;
use crate::messages::hosts::Reason;
use crate::workflow::is_among;

/// Those of the settings come first. A host that both open is there twice.
pub struct OpenHosts(pub Vec<(String, Reason)>);

impl Store {
    pub fn open_hosts(&self, config: &UserConfig) -> Result<OpenHosts> {
        let table = |host| match config.table_in_use() {
            Some(path) if !config.general().sandbox.hosts.contains(host) => format!("{}.sandbox", path.table()),
            _ => "sandbox".to_owned(),
        };
        let set = config.sandbox.hosts.iter().map(|host| (host.0.clone(), Reason::Settings(table(host))));
        let opened = self.repo_state()?.hosts.open.into_iter();
        let opened = opened.map(|(host, opening)| (host, Reason::Opened(opening)));
        Ok(OpenHosts(BTreeMap::from_iter(set).into_iter().chain(opened).collect()))
    }
}

impl OpenHosts {
    /// The entry through which a host would stay open, though it was reported as closed.
    pub fn keeping_open(&self, host: &str) -> Option<&(String, Reason)> {
        let mut others = self.0.iter().filter(|(other, why)| other != host || matches!(why, Reason::Settings(_)));
        others.find(|(other, _)| is_among(host, [other]))
    }
}
