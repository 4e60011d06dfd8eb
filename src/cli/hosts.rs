use std::collections::BTreeMap;

use super::client::Outcome;
use super::view::{self, Line, Page, Tone, say};
use crate::config::UserConfig;
use crate::config::sandbox::HostPattern;
use crate::error::{Error, Result};
use crate::messages;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::{self, Opening};

/// List the hosts that tasks may reach here, and why
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Close a host that `allow` or `setup` opened
    Revoke {
        /// As the list spells it
        host: HostPattern,
    },
}

impl Args {
    pub fn run(self, project: &Project) -> Result<Outcome> {
        let config = project.user_config()?;
        let hosts = project.store()?.state(Scope::NoTasks)?.repo_state.hosts;
        let set = in_settings(&config);
        let Some(Change::Revoke { host: HostPattern(host) }) = self.change else {
            let set = set
                .iter()
                .map(|(host, table)| (host, say!("in `hosts` under [{table}]", "来自 [{table}] 下的 `hosts`")));
            let opened = hosts.open.iter().map(|(host, opening)| (host, why(opening)));
            view::show(&list(set.chain(opened), config.sandbox.offline));
            return Ok(Outcome::DONE);
        };
        // It would be reported as closed, and stay open.
        let mut others = set.keys().chain(hosts.open.keys().filter(|other| **other != host));
        if let Some(other) = others.find(|other| workflow::is_among(&host, [*other])) {
            let next = if let Some(table) = set.get(other) {
                format!("Remove it from `hosts` under [{table}] in {}.", project.folders.config_file().display())
            } else {
                format!("Run `rolegate hosts revoke '{other}'` first.")
            };
            return Err(Error::refused(format!("{host} would stay open through `{other}`."), next));
        }
        Ok(Outcome::send(workflow::Command::CloseHost { host }))
    }
}

/// Each host that the settings open, and the table that names it.
fn in_settings(config: &UserConfig) -> BTreeMap<String, String> {
    let table = |host| match config.table_in_use() {
        Some(path) if !config.general().sandbox.hosts.contains(host) => format!("{}.sandbox", path.table()),
        _ => "sandbox".to_owned(),
    };
    config.sandbox.hosts.iter().map(|host| (host.0.clone(), table(host))).collect()
}

fn why(Opening { task, at }: &Opening) -> String {
    let at = messages::local_time(*at);
    match task {
        Some(task) => say!("you allowed it for {task}, {at}", "你于 {at} 为 {task} 放行"),
        None => say!("`setup` reached it, {at}", "`setup` 于 {at} 访问过"),
    }
}

fn list<'a>(hosts: impl Iterator<Item = (&'a String, String)>, is_offline: bool) -> Page {
    let rows: Vec<_> =
        hosts.map(|(host, why)| vec![Line::new(Tone::Plain, host), Line::new(Tone::Faint, why)]).collect();
    let note = match (rows.is_empty(), is_offline) {
        (_, true) => say!("`offline = true` closes every host.", "`offline = true` 已关闭所有主机。"),
        (true, false) => say!(
            "Tasks may reach no host. `rolegate allow TASK HOST` opens one.",
            "任务目前不能访问任何主机。用 `rolegate allow 任务 主机` 放行。"
        ),
        (false, false) => String::new(),
    };
    Page::table(rows, view::canvas()).and(view::message(Tone::Plain, &note))
}
