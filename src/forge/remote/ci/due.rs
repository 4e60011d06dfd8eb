//! The CI that a head is going to get, and that has not begun.

use super::workflow_file::{Trigger, WorkflowFile, skips_ci};
use super::{Ci, actions};
use crate::error::Result;
use crate::forge::remote::Remote;
use crate::forge::remote::wire::Pr;
use crate::git::change::ObjectReader;
use crate::text;
use crate::workflow::Commit;

/// How many earlier commits are asked for a sign of CI.
const ANCESTORS: usize = 5;

impl Remote {
    /// The names to wait under.
    pub(in crate::forge::remote) async fn due_checks(
        &self,
        ci: &Ci,
        pr: &Pr,
        head: &Commit,
        base: &str,
    ) -> Result<Vec<String>> {
        if skips_ci(&self.repo.message_of(head)?) {
            return Ok(Vec::new());
        }
        let base_tip = self.git.tracked_tip(base)?;
        let mut due = self.unstarted_workflows(ci, head)?;
        if !due.is_empty() {
            let start = base_tip.as_ref().map(|tip| self.repo.merge_base(tip, head)).transpose()?.flatten();
            let paths = start.map(|start| self.repo.changed_paths(&start, head)).transpose()?;
            let trigger = Trigger { branch: pr.own_branch(), base, paths: &paths.unwrap_or_default() };
            due.retain(|workflow| workflow.must_run(&trigger));
        }
        if !due.is_empty() {
            let disabled = actions::disabled(&self.api).await?;
            due.retain(|workflow| disabled.as_ref().is_some_and(|disabled| !disabled.contains(&workflow.path)));
        }
        if due.is_empty() && ci.checks.is_empty() {
            return self.earlier_outside_checks(head, base_tip.as_ref()).await;
        }
        Ok(due.iter().map(|workflow| workflow.name().to_owned()).collect())
    }

    fn unstarted_workflows(&self, ci: &Ci, head: &Commit) -> Result<Vec<WorkflowFile>> {
        let has_begun = |path: &String| match &ci.workflows {
            Some(begun) => begun.contains(path),
            None => ci.checks.iter().any(|check| check.by_actions),
        };
        let objects = ObjectReader::open(&self.repo)?;
        // Only the first of the folders that exists is used.
        let mut folders = self.dialect.workflow_folders().iter();
        let Some((folder, files)) = folders.find_map(|folder| Some((folder, objects.children(head, folder).ok()?)))
        else {
            return Ok(Vec::new());
        };
        let files = files.iter().map(|file| (format!("{folder}/{}", file.path), file));
        Ok(files
            .filter(|(path, _)| (path.ends_with(".yml") || path.ends_with(".yaml")) && !has_begun(path))
            .filter_map(|(path, file)| WorkflowFile::read(path, &text::decode(&objects.bytes(Some(file)).ok()?)))
            .collect())
    }

    /// No file says when a CI service runs, so it is expected if it reported on the commits before.
    async fn earlier_outside_checks(&self, head: &Commit, base_tip: Option<&Commit>) -> Result<Vec<String>> {
        for back in 1..=ANCESTORS {
            let Some(earlier) = self.repo.resolve(&format!("{head}~{back}"))? else { break };
            let checks = self.dialect.ci(&self.api, &earlier).await?.checks;
            let names = Vec::from_iter(checks.into_iter().filter(|check| !check.by_actions).map(|check| check.name));
            if !names.is_empty() || base_tip.map_or(Ok(false), |tip| self.repo.contains(tip, &earlier))? {
                return Ok(names);
            }
        }
        Ok(Vec::new())
    }
}
