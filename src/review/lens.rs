//! The lenses: one concern each. A conversation carries several.

use super::group::File;
use super::paths;
use super::request::ReviewRequest;
use crate::config::review::{Depth, ReviewSettings};

#[derive(Clone, Debug)]
pub struct Lens {
    pub name: String,
    pub prompt: String,
    pub scope: LensScope,
    /// The user wrote its prompt, so what it finds is no trifle to them.
    pub is_users: bool,
}

/// Which batches a lens reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LensScope {
    All,
    /// Those with more than documents.
    Code,
    /// Those with more than documents and tests.
    Product,
    /// Each of them, and the whole change too.
    AllAndWhole,
    WholeChange,
}

/// The lens that gets a conversation of its own on a risky batch.
pub const SECURITY: &str = "security";
/// The lens whose suggestions become one remark.
pub const TESTS: &str = "tests";
/// The lens that is shown the earlier findings, and the only one that may withdraw them.
pub const FOLLOW_UP: &str = "follow-up";
/// The lens that holds the change to its task.
pub const ACCEPTANCE: &str = "acceptance";
/// Stands for the lens of a finding that names none, in a conversation that carried several.
pub const COMBINED: &str = "combined";

impl Lens {
    fn new(name: &str, prompt: &str, scope: LensScope) -> Self {
        Self { name: name.to_owned(), prompt: prompt.trim().to_owned(), scope, is_users: false }
    }

    pub fn follow_up(findings: &str) -> Self {
        let prompt = format!("{}\n{findings}", include_str!("../../roles/review/followup.md"));
        Self::new(FOLLOW_UP, &prompt, LensScope::WholeChange)
    }

    pub fn applies_to(&self, files: &[&File]) -> bool {
        match self.scope {
            LensScope::All | LensScope::AllAndWhole | LensScope::WholeChange => true,
            LensScope::Code => files.iter().any(|file| !paths::is_document(&file.path)),
            LensScope::Product => files.iter().any(|file| !file.is_document_or_test()),
        }
    }

    pub fn reads_each_batch(&self) -> bool {
        self.scope != LensScope::WholeChange
    }

    pub fn reads_whole_change(&self) -> bool {
        matches!(self.scope, LensScope::AllAndWhole | LensScope::WholeChange)
    }
}

pub fn chosen(request: &ReviewRequest, settings: &ReviewSettings) -> Vec<Lens> {
    let mut lenses = vec![
        Lens::new("defects", include_str!("../../roles/review/defects.md"), LensScope::All),
        Lens::new(SECURITY, include_str!("../../roles/review/security.md"), LensScope::Product),
    ];
    if request.depth == Depth::Full {
        lenses.extend([
            Lens::new("consistency", include_str!("../../roles/review/consistency.md"), LensScope::AllAndWhole),
            Lens::new("maintainability", include_str!("../../roles/review/maintainability.md"), LensScope::All),
            Lens::new(TESTS, include_str!("../../roles/review/tests.md"), LensScope::Code),
        ]);
    }
    if request.task.is_some() {
        lenses.push(Lens::new(ACCEPTANCE, include_str!("../../roles/review/acceptance.md"), LensScope::WholeChange));
    }
    for (name, prompt) in &settings.lenses {
        let users = |scope| Lens { is_users: true, ..Lens::new(name, prompt, scope) };
        match lenses.iter_mut().find(|lens| lens.name == *name) {
            Some(built_in) => *built_in = users(built_in.scope),
            None if request.depth == Depth::Full => lenses.push(users(LensScope::All)),
            None => {}
        }
    }
    // A scan has no change.
    lenses.retain(|lens| request.scan.is_none() || !lens.reads_whole_change());
    lenses
}
