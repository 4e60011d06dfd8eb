//! What an agent's program asked for in vain, which may be why it failed.

use std::collections::BTreeSet;

use crate::agent::Stop;
use crate::agent::bench::Bench;
use crate::error::Error;
use crate::text;

const MAX_REQUESTS: usize = 20;

#[derive(Default)]
pub struct Refusals {
    pub hosts: BTreeSet<String>,
    /// It ran in the task's sandbox, and so had that one's hosts.
    pub is_in_worktree: bool,
    requests: BTreeSet<String>,
}

impl Refusals {
    /// Whether it is new, and so worth a line in the log.
    pub fn note_request(&mut self, request: &str) -> bool {
        self.requests.len() < MAX_REQUESTS && self.requests.insert(request.to_owned())
    }

    /// Hosts are logged only now, since agents that work well also try a few, for updates and telemetry.
    pub async fn explain(&self, stop: Stop, agent: &str, bench: &mut Bench<'_, '_>) -> Stop {
        if matches!(stop, Stop::Quota { .. } | Stop::Budget(_)) {
            return stop;
        }
        for host in &self.hosts {
            bench.turn.observer.denied(&bench.denial(host)).await;
        }
        let (causes, remedies) = self.told(agent);
        match stop {
            Stop::Failed(error) if !causes.is_empty() => {
                Error::wrong(format!("{}{causes}", error.cause), error.next() + &remedies).of_kind(error.kind).into()
            }
            Stop::Stuck(how) => Stop::Stuck(crate::error::Cause::Quoted(format!("{how}{causes}{remedies}"))),
            stop => stop,
        }
    }

    /// Sentences to add to a cause, and to its next step.
    fn told(&self, agent: &str) -> (String, String) {
        let list = |names: &BTreeSet<String>| {
            text::one_line(&text::clip(&Vec::from_iter(names.iter().map(String::as_str)).join(", "), 600))
        };
        let (mut causes, mut remedies) = (String::new(), String::new());
        if !self.hosts.is_empty() {
            let table = if self.is_in_worktree { "sandbox".into() } else { format!("agents.{agent}") };
            causes += &format!(" Its sandbox refused {}.", list(&self.hosts));
            remedies += &format!(" If it needs such a host, add that to `hosts` under [{table}].");
        }
        if !self.requests.is_empty() {
            causes += &format!(" The relay refused {}.", list(&self.requests));
            remedies += &format!(" Have it make only plain calls of the `model` under [agents.{agent}], by that name.");
        }
        (causes, remedies)
    }
}
