//! The lenses: one concern each.

use super::pack::File;
use super::{Assignment, Depth, kind};
use crate::config::review::ReviewSettings;

#[derive(Clone, Debug)]
pub struct Lens {
    pub name: String,
    pub prompt: String,
    pub reach: Reach,
}

/// Which packs a lens reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Every,
    /// Those with more than documents.
    Code,
    /// Those with more than documents and tests.
    Product,
    /// The one that holds the whole change.
    Whole,
}

/// The lens that is shown the earlier blockers, and the only one that may withdraw them.
pub const FOLLOW_UP: &str = "follow-up";

impl Lens {
    fn new(name: &str, prompt: &str, reach: Reach) -> Self {
        Self { name: name.to_owned(), prompt: prompt.trim().to_owned(), reach }
    }

    pub fn follow_up(blockers: &str) -> Self {
        Self::new(FOLLOW_UP, &format!("{}\n{blockers}", include_str!("../../roles/review/followup.md")), Reach::Whole)
    }

    pub fn applies_to(&self, files: &[&File]) -> bool {
        match self.reach {
            Reach::Every | Reach::Whole => true,
            Reach::Code => files.iter().any(|file| !kind::is_document(&file.path)),
            Reach::Product => files.iter().any(|file| !file.is_document_or_test()),
        }
    }
}

pub fn chosen(assignment: &Assignment, settings: &ReviewSettings) -> Vec<Lens> {
    let mut lenses = vec![
        Lens::new("defects", include_str!("../../roles/review/defects.md"), Reach::Every),
        Lens::new("security", include_str!("../../roles/review/security.md"), Reach::Product),
    ];
    if assignment.depth == Depth::Full {
        lenses.extend([
            Lens::new("maintainability", include_str!("../../roles/review/maintainability.md"), Reach::Every),
            Lens::new("tests", include_str!("../../roles/review/tests.md"), Reach::Code),
            Lens::new("consistency", include_str!("../../roles/review/consistency.md"), Reach::Whole),
        ]);
    }
    if assignment.task.is_some() {
        lenses.push(Lens::new("acceptance", include_str!("../../roles/review/acceptance.md"), Reach::Whole));
    }
    for (name, prompt) in &settings.lenses {
        match lenses.iter_mut().find(|lens| lens.name == *name) {
            Some(built_in) => built_in.prompt.clone_from(prompt),
            None if assignment.depth == Depth::Full => lenses.push(Lens::new(name, prompt, Reach::Every)),
            None => {}
        }
    }
    lenses
}
