//! The lenses: one concern each.

use super::group::File;
use super::paths;
use super::request::ReviewRequest;
use crate::config::review::{Depth, ReviewSettings};

#[derive(Clone, Debug)]
pub struct Lens {
    pub name: String,
    pub prompt: String,
    pub scope: LensScope,
}

/// Which batches a lens reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LensScope {
    All,
    /// Those with more than documents.
    Code,
    /// Those with more than documents and tests.
    Product,
    WholeChange,
}

/// The lens that is shown the earlier blockers, and the only one that may withdraw them.
pub const FOLLOW_UP: &str = "follow-up";
/// The lens that holds the change to its task.
pub const ACCEPTANCE: &str = "acceptance";

impl Lens {
    fn new(name: &str, prompt: &str, scope: LensScope) -> Self {
        Self { name: name.to_owned(), prompt: prompt.trim().to_owned(), scope }
    }

    pub fn follow_up(blockers: &str) -> Self {
        let prompt = format!("{}\n{blockers}", include_str!("../../roles/review/followup.md"));
        Self::new(FOLLOW_UP, &prompt, LensScope::WholeChange)
    }

    pub fn applies_to(&self, files: &[&File]) -> bool {
        match self.scope {
            LensScope::All | LensScope::WholeChange => true,
            LensScope::Code => files.iter().any(|file| !paths::is_document(&file.path)),
            LensScope::Product => files.iter().any(|file| !file.is_document_or_test()),
        }
    }
}

pub fn chosen(request: &ReviewRequest, settings: &ReviewSettings) -> Vec<Lens> {
    let mut lenses = vec![
        Lens::new("defects", include_str!("../../roles/review/defects.md"), LensScope::All),
        Lens::new("security", include_str!("../../roles/review/security.md"), LensScope::Product),
    ];
    if request.depth == Depth::Full {
        lenses.extend([
            Lens::new("maintainability", include_str!("../../roles/review/maintainability.md"), LensScope::All),
            Lens::new("tests", include_str!("../../roles/review/tests.md"), LensScope::Code),
            Lens::new("consistency", include_str!("../../roles/review/consistency.md"), LensScope::WholeChange),
        ]);
    }
    if request.task.is_some() {
        lenses.push(Lens::new(ACCEPTANCE, include_str!("../../roles/review/acceptance.md"), LensScope::WholeChange));
    }
    for (name, prompt) in &settings.lenses {
        match lenses.iter_mut().find(|lens| lens.name == *name) {
            Some(built_in) => built_in.prompt.clone_from(prompt),
            None if request.depth == Depth::Full => lenses.push(Lens::new(name, prompt, LensScope::All)),
            None => {}
        }
    }
    lenses
}
