//! What the terminal and the dashboard both do with a task, and need no supervisor for.

use std::convert::Infallible;

use super::Project;
use crate::error::Result;
use crate::roles::{self, TrialNews};
use crate::store::Scope;
use crate::workflow::{Plan, TaskId};

impl Project {
    /// Runs a task's change, or with none the base, until the future is dropped.
    pub async fn trial(
        &self,
        task: Option<TaskId>,
        hear: impl Fn(TrialNews) + Send + Sync + 'static,
    ) -> Result<Infallible> {
        let state = self.store()?.state(task.map_or(Scope::NoTasks, Scope::One))?;
        let context = self.context(&state.repo_state)?;
        match task {
            Some(task) => roles::try_task(&context, &state, state.task(task)?, hear).await,
            None => roles::try_base(&context, &state, hear).await,
        }
    }

    pub async fn plan_revert(&self, id: TaskId) -> Result<Plan> {
        let state = self.store()?.state(Scope::One(id))?;
        let task = self.context(&state.repo_state)?.revert(state.task(id)?).await?;
        Ok(Plan { title: task.title.clone(), request: format!("revert {id}"), tasks: vec![task], asks_first: false })
    }
}
