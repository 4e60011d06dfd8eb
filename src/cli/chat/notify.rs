//! Tells a user who is looking elsewhere that a task waits for them.

use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, ProcessSession};

use super::screen::Screen;
use crate::cli::view::{self, Page, Tone, say};
use crate::config::chat::ChatSettings;
use crate::messages;
use crate::supervisor::Project;
use crate::text;
use crate::workflow::Task;

const TIMEOUT: Duration = Duration::from_secs(30);

pub fn notify(project: &Project, settings: &ChatSettings, screen: &Screen, task: &Task) {
    screen.lock().rings_bell |= settings.bell;
    let Some(line) = &settings.notify else { return };
    let (id, status, title) =
        (task.id, messages::status(task.status(), view::language()), text::for_terminal(&task.spec.title));
    // A model wrote the title, so it travels in a variable and never in the shell's line.
    let mut command = tokio::process::Command::new("sh");
    command
        .args(["-c", line])
        .current_dir(&project.folders.home)
        .env("ROLEGATE_TEXT", say!("{id} is {status}: {title}", "{id} {status}：{title}"))
        .env("ROLEGATE_TASK", id.to_string())
        .env("ROLEGATE_STATE", task.status().to_string())
        .env("ROLEGATE_REPOSITORY", project.repo.root())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let screen = screen.clone();
    tokio::spawn(async move {
        if let Err(cause) = run(command).await {
            let said = say!(
                "The `notify` command failed ({cause}). Mend it under [chat] in your settings.",
                "`notify` 命令失败（{cause}）。请在设置的 [chat] 下修正。"
            );
            screen.print(Page::blank().and(view::message(Tone::Warning, &said)));
        }
    });
}

/// In a session of its own, it can't disturb the terminal.
async fn run(command: tokio::process::Command) -> std::io::Result<()> {
    let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
    match tokio::time::timeout(TIMEOUT, child.wait()).await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(status) => Err(std::io::Error::other(status?.to_string())),
        Err(late) => Box::into_pin(child.kill()).await.and(Err(late.into())),
    }
}
