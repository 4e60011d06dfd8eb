//! The hosts that tasks may reach, and why.

use maud::{Markup, html};

use super::{Page, PageRequest, section_name};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::hosts::{self, Reason};
use crate::serve::dashboard::html::{empty, form, sentences};
use crate::store::OpenHosts;

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let config = request.project.user_config()?;
    let OpenHosts(open) = request.store.open_hosts(&config)?;
    let body = html! {
        div.heading {
            h1 { (section_name("Hosts")) }
            p.meta { (say!("What tasks may reach here, and why", "任务可以访问的主机及其原因")) }
        }
        div #hosts data-live {
            @if let Some(note) = hosts::all_closed(open.is_empty(), config.sandbox.offline, language()) {
                (empty(sentences(&note)))
            }
            @if !open.is_empty() { ul.card { @for (host, reason) in &open { (row(host, reason)) } } }
        }
    };
    Ok(Page::of_section("Hosts", body))
}

fn row(host: &str, reason: &Reason) -> Markup {
    let can_revoke = matches!(reason, Reason::Opened(_));
    html! {
        li.row.entry-row id=[can_revoke.then(|| format!("host-{host}"))] {
            div.grow { strong { (host) } p.meta { span { (sentences(&hosts::reason(reason, language()))) } } }
            @if can_revoke {
                (form("hosts/revoke", html! {
                    button.danger name="host" value=(host)
                        data-confirm=(say!("Close {host} to every task?", "要禁止所有任务访问 {host} 吗？"))
                        { (say!("Revoke", "撤销")) }
                }))
            }
        }
    }
}
