//! What the card flags in a change. The search reads the whole change, and the chat draws twenty at each update.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::config::language;
use crate::error::Result;
use crate::review::SensitiveChanges;
use crate::supervisor::Project;
use crate::sync::locked;
use crate::workflow::{Commit, Task};

const CHANGES_KEPT: usize = 500;

/// By each change's start and head.
#[derive(Default)]
pub(super) struct Cautions(Mutex<HashMap<(Commit, Commit), Vec<String>>>);

impl Cautions {
    pub fn of(&self, project: &Project, task: &Task) -> Result<Vec<String>> {
        let Some((start, head)) = task.range() else { return Ok(Vec::new()) };
        let (range, known) = ((start.clone(), head.clone()), || locked(&self.0));
        if let Some(cautions) = known().get(&range) {
            return Ok(cautions.clone());
        }
        let cautions = SensitiveChanges::of(&project.repo, task, project.held_keys())?.sentences(language());
        let mut known = known();
        if known.len() == CHANGES_KEPT {
            known.clear();
        }
        known.insert(range, cautions.clone());
        Ok(cautions)
    }
}
