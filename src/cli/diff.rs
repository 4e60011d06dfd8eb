use std::io::IsTerminal;
use std::os::fd::AsFd;

use super::pager;
use super::view::{self, Canvas, Line, Page, Tone};
use crate::error::{Error, IoContext, Result};
use crate::messages;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::TaskId;

/// Read a task's own change in git's pager, unfinished work and your edits included. Piped, it is a patch for `git apply`
#[derive(clap::Args)]
pub struct Args {
    /// The task, as `PM-task-003` or `3`
    task: TaskId,
}

impl Args {
    pub async fn run(self, project: &Project) -> Result<()> {
        let state = project.store()?.state(Scope::One(self.task))?;
        let task = state.task(self.task)?;
        let unsubmitted = match task.is_open() {
            true => project.context(&state.repo_state)?.unsubmitted(task).await?,
            false => None,
        };
        if let Some(work) = &unsubmitted {
            view::print_stderr(&messages::unsubmitted(task, &work.edited, view::language()));
        }
        let Some((start, head)) = unsubmitted.as_ref().map(|work| (&work.start, &work.files)).or(task.range()) else {
            let next = format!("`rolegate show {}` tells how far it has come.", task.id.0);
            return Err(Error::refused(format!("{} has changed nothing yet.", task.id), next));
        };
        if std::io::stdout().is_terminal() {
            // A pager wraps long lines itself, and may want to parse them.
            let rows = coloured(&project.repo.patch(start, head)?).rows(Canvas { columns: None, ..view::canvas() });
            return pager::show(project.repo.root(), "diff", &rows).await;
        }
        // Unlike `git diff`, this heeds none of the settings that would spoil a patch.
        let options = ["--patch", "--binary", "--find-renames", "--ignore-submodules=none"];
        let patch = project.repo.git("diff-tree").args(options).args([start.as_str(), head.as_str()]);
        // The patch of a binary file can be too large to hold.
        let output = std::io::stdout().as_fd().try_clone_to_owned().on("write", "the output")?;
        let finished = patch.output_to(output.into()).finish().await?;
        if finished.status == Some(0) || finished.is_reader_gone { Ok(()) } else { Err(finished.error("diff-tree")) }
    }
}

/// A carriage return is spelled out too, so that a change of line ends can be seen.
fn coloured(patch: &str) -> Page {
    let mut is_in_header = false;
    let line = |line: &str| {
        is_in_header = line.starts_with("diff ") || (is_in_header && !line.starts_with('@'));
        let tone = match line.chars().next() {
            _ if is_in_header => Tone::Strong,
            Some('@') => Tone::Code,
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Plain,
        };
        Line::new(tone, line)
    };
    patch.split_terminator('\n').map(line).collect()
}
