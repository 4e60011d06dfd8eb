//! Turns a fault that is not tried again into the error that the user sees.

use jiff::Timestamp;

use super::api::Api;
use super::endpoint::Endpoint;
use super::fault::{Fault, FaultKind};
use crate::agent::{ModelProfile, Stop};
use crate::config::models::ProviderKind;
use crate::error::{AgentError, Error};
use crate::secrets::HeldKeys;

/// Each error is what to report if the conversation can't be mended.
pub enum CallError {
    /// The prompt is too long.
    Overflow(Error),
    /// The provider takes the request for invalid, which may be for something in the conversation.
    Invalid(Error),
    /// The provider's safety checks refused the conversation.
    Unsafe(Error),
    Stop(Stop),
}

impl From<Stop> for CallError {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<CallError> for Stop {
    fn from(failure: CallError) -> Self {
        match failure {
            CallError::Overflow(error) | CallError::Invalid(error) | CallError::Unsafe(error) => error.into(),
            CallError::Stop(stop) => stop,
        }
    }
}

pub fn explain(fault: &Fault, endpoint: &Endpoint, profile: &ModelProfile, held: &HeldKeys) -> CallError {
    let (provider, model, inner) = (endpoint.name.clone(), profile.model().to_string(), fault.masked(held, endpoint));
    let (provider_kind, variables) = (endpoint.kind.to_string(), Vec::from_iter(endpoint.variables.clone()));
    let kind = match fault.kind {
        FaultKind::Transient { wait, rate_limit } if rate_limit || wait > Some(endpoint.retry_for.duration()) => {
            FaultKind::Quota { resets: wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()) }
        }
        kind => kind,
    };
    let (effort, levels) = (&profile.settings.effort, profile.facts.as_ref().map_or(&[][..], |it| &it.efforts));
    let how = match kind {
        FaultKind::Stalled => return Stop::Stalled.into(),
        FaultKind::Unsafe => return CallError::Unsafe(AgentError::SafetyRefusal { model, inner }.into()),
        FaultKind::Overflow => AgentError::PromptTooLong { provider_kind },
        FaultKind::Invalid if effort.as_ref().is_some_and(|effort| !levels.is_empty() && !levels.contains(effort)) => {
            AgentError::UnsupportedEffort { levels: levels.iter().map(|level| level.as_str().into()).collect() }
        }
        FaultKind::Invalid => AgentError::InvalidRequest { provider, has_effort: effort.is_some() },
        FaultKind::Quota { .. } => AgentError::RateLimited,
        FaultKind::Transient { .. } => AgentError::ProviderDown,
        FaultKind::Unreachable => AgentError::Unreachable { provider, origin: endpoint.origin() },
        FaultKind::Untrusted => AgentError::UntrustedCertificate { provider },
        FaultKind::EmptyBalance if endpoint.kind == ProviderKind::OpenRouter => AgentError::TooLittleCredit,
        FaultKind::EmptyBalance => AgentError::NoCredit,
        FaultKind::NoFreeTier => AgentError::NoFreeTier,
        FaultKind::BadKey if variables.is_empty() => AgentError::KeyRequired { provider },
        FaultKind::BadKey => AgentError::KeyRefused { variables },
        FaultKind::WrongApi => AgentError::ResponsesApiRequired { provider, provider_kind },
        FaultKind::Refused => {
            AgentError::RequestRefused { provider, provider_kind, by_responses: endpoint.api == Api::Responses }
        }
    };
    let error = AgentError::CallFailed { provider: endpoint.name.clone(), model, how: how.into(), inner };
    match kind {
        FaultKind::Overflow => CallError::Overflow(error.into()),
        FaultKind::Invalid => CallError::Invalid(error.into()),
        FaultKind::Quota { resets } => Stop::Quota { cause: error.into(), resets }.into(),
        _ => Stop::Failed(error.into()).into(),
    }
}
