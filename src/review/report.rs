//! What a conversation hands in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::Question;
use crate::agent::ToolSpec;
use crate::workflow::verdict::{Finding, Proof, Severity};

/// Hand in your review. This ends your turn.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// One or two sentences on what the code under review does. Leave the findings out.
    pub summary: String,
    pub findings: Vec<ReportedFinding>,
    /// The numbers of earlier findings that no longer hold.
    pub withdrawn: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportedFinding {
    pub path: String,
    /// The faulty code, copied exactly.
    pub quote: String,
    #[serde(deserialize_with = "ReportedSeverity::deserialize")]
    #[schemars(with = "ReportedSeverity")]
    pub severity: Severity,
    /// What triggers the fault, what goes wrong, and how to mend it.
    pub message: String,
    /// The name of the concern that it falls under.
    concern: Option<String>,
    /// Only needed if the quote occurs more than once.
    line: Option<u32>,
    pub unsure: Option<bool>,
    /// For a blocker: a shell command that fails in a clean checkout while the fault is there.
    pub proof: Option<String>,
    /// What the engine saw of that command.
    #[serde(skip)]
    pub proven: Option<Proof>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "Severity")]
enum ReportedSeverity {
    P0,
    P1,
    P2,
}

impl Report {
    pub fn spec(offers_proof: bool) -> ToolSpec {
        let mut spec = ToolSpec::verdict::<Self>("report");
        let fields = spec.schema.pointer_mut("/properties/findings/items/properties");
        if let Some(fields) = fields.and_then(|fields| fields.as_object_mut()).filter(|_| !offers_proof) {
            fields.remove("proof");
        }
        spec
    }
}

impl ReportedFinding {
    pub fn unanchored(&self, question: &Question) -> Finding {
        let is_named = |lens: &&String| self.concern.as_ref().is_some_and(|named| named.eq_ignore_ascii_case(lens));
        let lens = question.lenses.iter().find(is_named).map_or(question.name(), String::as_str);
        let finding = Finding::new(&self.path, self.severity, self.message.trim(), &self.quote, lens);
        Finding { line: self.line, unsure: self.unsure == Some(true), proof: self.proven.clone(), ..finding }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(with = "usize")]
pub enum Reference {
    Number(usize),
    Text(String),
}

impl Reference {
    /// The position, from 0, of the finding that it names by number or by id.
    pub fn position(&self, ids: &[&str]) -> Option<usize> {
        let number = match self {
            Self::Number(number) => *number,
            Self::Text(text) => ids.iter().position(|id| id == text).map(|at| at + 1).or_else(|| text.parse().ok())?,
        };
        number.checked_sub(1).filter(|position| *position < ids.len())
    }
}
