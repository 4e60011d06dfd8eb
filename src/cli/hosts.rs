use super::client::Outcome;
use super::view::{self, Line, Page, Tone, language};
use crate::config::sandbox::HostPattern;
use crate::error::Result;
use crate::messages::hosts;
use crate::store::OpenHosts;
use crate::supervisor::Project;
use crate::workflow::Command;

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
        let open = project.store()?.open_hosts(&config)?;
        let Some(Change::Revoke { host: HostPattern(host) }) = self.change else {
            view::show(&list(&open, config.sandbox.offline));
            return Ok(Outcome::DONE);
        };
        match open.keeping_open(&host) {
            Some(other) => Err(hosts::stays_open(&host, other, &project.folders.config_file(), language())),
            None => Ok(Outcome::send(Command::CloseHost { host })),
        }
    }
}

fn list(OpenHosts(open): &OpenHosts, is_offline: bool) -> Page {
    let rows = open
        .iter()
        .map(|(host, why)| vec![Line::new(Tone::Plain, host), Line::new(Tone::Faint, hosts::reason(why, language()))]);
    let note = hosts::all_closed(open.is_empty(), is_offline, language());
    Page::table(rows.collect(), view::canvas()).and(note.map(|note| view::message(Tone::Plain, &note)))
}
