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
    let (provider, model, inner) = (endpoint.name.clone(), profile.model().to_string(), fault.masked(held));
    let (provider_kind, variables) = (endpoint.kind.to_string(), Vec::from_iter(endpoint.variables.clone()));
    let error = match fault.kind {
        FaultKind::Stalled => return Stop::Stalled.into(),
        FaultKind::Unsafe => return CallError::Unsafe(AgentError::SafetyRefusal { model, inner }.into()),
        FaultKind::Overflow => {
            return CallError::Overflow(AgentError::PromptTooLong { provider, model, inner, provider_kind }.into());
        }
        FaultKind::Invalid => {
            let (effort, levels) = (&profile.settings.effort, profile.facts.as_ref().map_or(&[][..], |it| &it.efforts));
            let error = if effort.as_ref().is_some_and(|effort| !levels.is_empty() && !levels.contains(effort)) {
                let levels = levels.iter().map(|level| level.as_str().into()).collect();
                AgentError::UnsupportedEffort { provider, model, inner, levels }
            } else {
                AgentError::InvalidRequest { provider, model, inner, has_effort: effort.is_some() }
            };
            return CallError::Invalid(error.into());
        }
        FaultKind::Quota { resets } => {
            return Stop::Quota { cause: AgentError::RateLimited { provider, model, inner }.into(), resets }.into();
        }
        FaultKind::Transient { wait, rate_limit } if rate_limit || wait > Some(endpoint.retry_for.duration()) => {
            let resets = wait.and_then(|wait| Timestamp::now().checked_add(wait).ok());
            return Stop::Quota { cause: AgentError::RateLimited { provider, model, inner }.into(), resets }.into();
        }
        FaultKind::Transient { .. } => AgentError::ProviderDown { provider, model, inner },
        FaultKind::Unreachable => AgentError::Unreachable { provider, model, inner, origin: endpoint.origin() },
        FaultKind::Untrusted => AgentError::UntrustedCertificate { provider, model, inner },
        FaultKind::EmptyBalance if endpoint.kind == ProviderKind::OpenRouter => {
            AgentError::TooLittleCredit { provider, model, inner }
        }
        FaultKind::EmptyBalance => AgentError::NoCredit { provider, model, inner },
        FaultKind::NoFreeTier => AgentError::NoFreeTier { provider, model, inner },
        FaultKind::BadKey if variables.is_empty() => AgentError::KeyRequired { provider, model, inner },
        FaultKind::BadKey => AgentError::KeyRefused { provider, model, inner, variables },
        FaultKind::WrongApi => AgentError::ResponsesApiRequired { provider, model, inner, provider_kind },
        FaultKind::Refused => {
            let by_responses = endpoint.api == Api::Responses;
            AgentError::RequestRefused { provider, model, inner, provider_kind, by_responses }
        }
    };
    Stop::Failed(error.into()).into()
}
