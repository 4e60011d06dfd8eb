//! Changes to a request that only a refusal shows the need for, since it depends on the account or on a gateway.

use serde_json::Value;

use super::api::Api;
use super::fault::{Fault, FaultKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workaround {
    /// A model that does not reason may refuse to be asked for its reasoning.
    NoEncryptedReasoning,
    /// OpenAI gives summaries of reasoning only to verified organisations.
    NoSummary,
    /// Some servers with chat completions demand the reasoning that they sent, and others refuse it.
    ReturnReasoning,
}

impl Workaround {
    pub fn for_fault(api: Api, fault: &Fault) -> Option<Self> {
        let says = |phrase| fault.detail.to_string().to_lowercase().contains(phrase);
        match api {
            _ if fault.kind != FaultKind::Invalid => None,
            Api::Responses if says("encrypted content is not supported") => Some(Self::NoEncryptedReasoning),
            Api::Responses if says("reasoning summaries") || says("reasoning.summary") => Some(Self::NoSummary),
            Api::Chat if says("reasoning_content") => Some(Self::ReturnReasoning),
            _ => None,
        }
    }

    /// rig always asks for encrypted reasoning.
    pub fn apply(self, body: &mut Value) {
        if let (Self::NoEncryptedReasoning, Some(fields)) = (self, body.as_object_mut()) {
            fields.remove("include");
        }
    }
}
