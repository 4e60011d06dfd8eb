//! What an agent's program was refused, which may be why it failed.

use std::collections::BTreeSet;

use crate::agent::Stop;
use crate::agent::turn_state::TurnState;
use crate::error::{AgentError, Error};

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
    pub async fn explain(self, stop: Stop, agent: &str, state: &mut TurnState<'_, '_>) -> Stop {
        if matches!(stop, Stop::Quota { .. } | Stop::Budget(_)) || (self.hosts.is_empty() && self.requests.is_empty()) {
            return stop;
        }
        for host in &self.hosts {
            state.turn.observer.denied(&state.denial(host)).await;
        }
        let (agent, in_worktree) = (agent.into(), self.is_in_worktree);
        let (hosts, requests) = (Vec::from_iter(self.hosts), Vec::from_iter(self.requests));
        match stop {
            Stop::Failed(inner @ Error { kind, .. }) => {
                let error = AgentError::FailedAfterRefusals { inner, agent, in_worktree, hosts, requests };
                Error::from(error).of_kind(kind).into()
            }
            Stop::Stuck(how) => {
                let error = AgentError::StuckAfterRefusals { inner: how.into(), agent, in_worktree, hosts, requests };
                Stop::Stuck(error.into())
            }
            stop => stop,
        }
    }
}
