//! A fault that is not tried again, in words for the user.

use jiff::Timestamp;

use super::fault::Fault;
use super::{Api, Failure, Model};
use crate::agent::Stop;
use crate::config::models::{Effort, ProviderKind};
use crate::error::Error;
use crate::text;

impl Model {
    pub(super) fn explain(&self, fault: Fault) -> Failure {
        let table = format!("[providers.{}]", self.endpoint.name);
        let error = |what: &str, said: &str, next: &str| Error::wrong(self.cause(what, said), next);
        let quota = |said: &str, resets| Stop::Quota {
            cause: crate::error::Cause::Quoted(self.cause("takes no more for now", said)),
            resets,
        };
        let check_names = format!("Check the agent's `model`, and `kind` and `base_url` under {table}.");
        Failure::Stop(match fault {
            Fault::Overflow(said) => {
                let next = match self.endpoint.kind {
                    ProviderKind::Ollama => "Raise the agent's `context_tokens`, or give it less to read.",
                    _ => "Set the agent's `context_tokens` to what the model takes, or give it less to read.",
                };
                return Failure::Overflow(error("finds the prompt too long", &said, next));
            }
            Fault::Invalid(said) => {
                let levels = self.profile.facts.iter().flat_map(|facts| &facts.efforts);
                let next = match (&self.profile.settings.effort, Vec::from_iter(levels.map(Effort::as_str))) {
                    (Some(effort), levels) if !levels.is_empty() && !levels.contains(&effort.as_str()) => {
                        format!("Set the agent's `effort` to one that the model takes: {}.", levels.join(", "))
                    }
                    (Some(_), _) => format!("{check_names} The model must also take the agent's `effort`."),
                    (None, _) => check_names,
                };
                return Failure::Invalid(error("refused the request", &said, &next));
            }
            Fault::Unsafe(said) => return Failure::Unsafe(self.profile.safety_refusal(&self.endpoint.redact(&said))),
            Fault::Stalled => Stop::Stalled,
            Fault::Quota { said, resets } => quota(&said, resets),
            Fault::Brief { said, wait, rate_limit }
                if rate_limit || wait > Some(self.endpoint.retry_for.duration()) =>
            {
                quota(&said, wait.and_then(|wait| Timestamp::now().checked_add(wait).ok()))
            }
            Fault::Brief { said, .. } => error("keeps failing", &said, "Try again once it has recovered.").into(),
            Fault::Unreachable(said) => {
                let next = format!("Check the network, and `base_url` and `proxy` under {table}. Then try again.");
                error(&format!("can't be reached at {}", self.endpoint.origin()), &said, &next).into()
            }
            Fault::Untrusted(said) => {
                let next = format!("If a private CA signed it, set `ca_file` under {table}.");
                error("has a certificate that is not trusted", &said, &next).into()
            }
            Fault::EmptyBalance(said) if self.endpoint.kind == ProviderKind::OpenRouter => {
                let next = "Add credit, or lower the agent's `output_tokens`, since the longest reply must be covered.";
                error("has too little credit", &said, next).into()
            }
            Fault::EmptyBalance(said) => error("has no credit left", &said, "Add credit, then try again.").into(),
            Fault::NoFreeTier(said) => {
                let next = "Turn on billing for the key's project, or choose a model that has a free tier.";
                error("gives this key no quota for the model", &said, next).into()
            }
            Fault::BadKey(said) => match self.endpoint.variable_names().join(" and ").as_str() {
                "" => error("wants a key", &said, &format!("Name its variable in `api_key_env` under {table}.")).into(),
                names => {
                    let next = format!("Set {names} to a key that may use this model, then try again.");
                    error(&format!("refused the key in {names}"), &said, &next).into()
                }
            },
            Fault::WrongApi(said) => {
                let next = match self.endpoint.kind {
                    ProviderKind::Azure => format!(
                        "Under {table}, set `base_url` to the resource's address with no path, and remove any `api`."
                    ),
                    _ => format!("Set `api = \"responses\"` under {table}."),
                };
                error("takes this model's tools only by the Responses API", &said, &next).into()
            }
            Fault::Refused(said) => {
                let next = match (self.api(), self.endpoint.kind) {
                    (Api::Ollama, _) => format!("{check_names} `ollama pull` fetches a model."),
                    (_, ProviderKind::Azure) => format!("{check_names} `model` is the name of your deployment."),
                    (Api::Responses, _) => {
                        format!("{check_names} A server with no Responses API needs `api = \"chat\"`.")
                    }
                    _ => check_names,
                };
                error("refused the request", &said, &next).into()
            }
        })
    }

    pub(super) fn cause(&self, what: &str, said: &str) -> String {
        let said = text::one_line(&text::clip(&self.endpoint.redact(said), 600));
        format!("The provider `{}` of {} {what}: {said}", self.endpoint.name, self.profile.model())
    }
}
