//! What a review found, and the rule that turns it into a verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Commit, ModelName, Writer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub start: Commit,
    pub head: Commit,
    pub agent: String,
    /// Whether the provider named the model that answered.
    pub verified: bool,
    /// In Markdown.
    pub comment: String,
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// The reviews of one change so far: the last round, and what is kept of the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounds {
    pub from: Commit,
    pub head: Commit,
    pub verdict: Verdict,
    /// The ids of the findings in the rounds before the last.
    pub reported: BTreeSet<String>,
    #[serde(default)]
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub verdict: Decision,
    /// The worst among the findings.
    pub severity: Severity,
    /// The reviewer's own words.
    pub summary: String,
    /// P0 and P1, with those of earlier rounds that are still open.
    pub blockers: Vec<Finding>,
    /// P2, likewise.
    pub suggestions: Vec<Finding>,
    /// The blockers that the reviewer took back, in any round, and whose proofs have yet to pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<Finding>,
    pub reviewer_model: ModelName,
    pub coverage: Coverage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Approve,
    RequestChanges,
    Comment,
}

/// Sorts the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum Severity {
    P0,
    P1,
    P2,
    #[serde(rename = "none")]
    #[strum(serialize = "none")]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    New,
    Old,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Comes from the quoted code, so it outlasts a shift of lines.
    pub id: String,
    pub path: String,
    /// `None` where the quote was found nowhere.
    pub line: Option<u32>,
    pub side: Side,
    pub severity: Severity,
    pub message: String,
    /// What the findings that were joined to it add, such as their places.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
    /// Those of them that stand on other code. They share its id, and it is open while any of them is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<Finding>,
    /// The code itself, from `line` on. Where there is no line, the model's quote.
    pub quote: String,
    pub unsure: bool,
    /// The lenses that agree on it.
    pub lenses: Vec<String>,
    #[serde(flatten, with = "with_proven")]
    pub proof: Option<Proof>,
}

/// The ids that the user has marked wrong, each with its finding's message if that is known.
pub type Dismissed = BTreeMap<String, Option<String>>;

/// A shell command that failed in a clean checkout, and so showed a blocker's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub command: String,
    /// Of the last run that came to an end, shortened and masked. The last line says how.
    pub output: String,
    /// Why it could not run in this round. `output` is then an earlier round's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_run: Option<String>,
}

/// JSON has `proven` beside `proof`, and an older finding has neither.
mod with_proven {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Proof;

    #[derive(Serialize, Deserialize)]
    struct Fields {
        #[serde(default)]
        proven: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        proof: Option<Proof>,
    }

    pub fn serialize<S: Serializer>(proof: &Option<Proof>, serializer: S) -> Result<S::Ok, S::Error> {
        Fields { proven: proof.is_some(), proof: proof.clone() }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Proof>, D::Error> {
        Fields::deserialize(deserializer).map(|fields| fields.proof)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub reviewed: Vec<String>,
    pub skipped: Vec<Unread>,
    pub failed: Vec<Unread>,
    /// The files that were read without their embedded data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub abridged: Vec<Unread>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unread {
    pub path: String,
    pub reason: String,
}

impl Review {
    pub fn author(&self) -> Writer {
        Writer { model: self.verdict.reviewer_model.clone(), verified: self.verified }
    }
}

impl Rounds {
    /// Each round is posted before the next one starts, so its findings then count as reported.
    pub fn after(earlier: Option<&Self>, Review { start, head, verdict, .. }: &Review) -> Self {
        let (reported, count) = earlier.map(|earlier| (earlier.finding_ids(), earlier.count)).unwrap_or_default();
        Self { from: start.clone(), head: head.clone(), verdict: verdict.clone(), reported, count: count + 1 }
    }

    /// Those of every round.
    pub fn finding_ids(&self) -> BTreeSet<String> {
        self.verdict.findings().map(|finding| &finding.id).chain(&self.reported).cloned().collect()
    }
}

impl Proof {
    /// The command and its output, as a terminal would show them.
    pub fn session(&self) -> String {
        let note = "[that was an earlier round; it could not run in this one]";
        let not_run = self.not_run.as_ref().map(|why| format!("\n\n{note}\n{why}"));
        format!("$ {}\n{}{}", self.command, self.output, not_run.unwrap_or_default())
    }
}

impl Unread {
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into() }
    }
}

impl Severity {
    pub fn blocks(self) -> bool {
        self <= Self::P1
    }
}

impl Finding {
    /// It has no id and no line yet.
    pub fn new(path: &str, severity: Severity, message: &str, quote: &str, lens: &str) -> Self {
        let [id, path, message, quote] = ["", path, message, quote].map(str::to_owned);
        let (also, joined, lenses, proof) = (Vec::new(), Vec::new(), vec![lens.to_owned()], None);
        Self {
            id,
            path,
            line: None,
            side: Side::New,
            severity,
            message,
            also,
            joined,
            quote,
            unsure: false,
            lenses,
            proof,
        }
    }

    /// Such as `src/main.rs:12`.
    pub fn location(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }

    /// All that was said about this code, the most specific first.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.message).chain(&self.also).map(String::as_str)
    }
}

impl Verdict {
    /// Code computes the decision. No model states it.
    pub fn new(summary: String, findings: Vec<Finding>, reviewer_model: ModelName, coverage: Coverage) -> Self {
        let severity = findings.iter().map(|finding| finding.severity).min().unwrap_or(Severity::None);
        let (blockers, suggestions): (Vec<_>, _) = findings.into_iter().partition(|one| one.severity.blocks());
        let verdict = if blockers.iter().any(|blocker| !blocker.unsure) {
            Decision::RequestChanges
        } else if blockers.is_empty() && coverage.failed.is_empty() && !coverage.reviewed.is_empty() {
            Decision::Approve
        } else {
            Decision::Comment
        };
        Self { verdict, severity, summary, blockers, suggestions, withdrawn: Vec::new(), reviewer_model, coverage }
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.blockers.iter().chain(&self.suggestions)
    }

    pub fn is_complete(&self) -> bool {
        self.coverage.failed.is_empty()
    }

    /// Whether nothing stands against a merge: an approval, or a change whose files were all skipped.
    pub fn is_clear(&self) -> bool {
        self.blockers.is_empty() && self.is_complete()
    }
}
