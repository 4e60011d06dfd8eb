//! Long output, through the pager that git would use.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;
use tokio::process::Child;

use super::shutdown::{self, CtrlCIgnored};
use super::view;
use crate::error::{IoContext, Result};
use crate::git;

/// The first two as git sets them: pass colours, and don't page what fits. A page is UTF-8 in any locale.
const DEFAULTS: [(&str, &str); 3] = [("LESS", "FRX"), ("LV", "-c"), ("LESSCHARSET", "utf-8")];
/// What a shell exits with when it can't run a command.
const NOT_RUN: [i32; 2] = [126, 127];
const POLL: Duration = Duration::from_millis(10);
const TIME_TO_QUIT: Duration = Duration::from_secs(1);

/// `like` is the git command whose `pager.<command>` setting applies in `folder`. The rows come from a page.
pub async fn show(folder: &Path, like: &str, rows: &[String]) -> Result<()> {
    let text: String = rows.iter().flat_map(|row| [row, "\n"]).collect();
    let pager = if view::is_screen() { git::pager(folder, like)? } else { None };
    if let Some(pager) = pager
        && run(&pager, &text).await.on("run", &pager)?
    {
        return Ok(());
    }
    view::print_bytes(text.as_bytes())
}

/// Returns whether the pager could be started.
async fn run(pager: &str, text: &str) -> std::io::Result<bool> {
    let (_cleaning_up, _ctrl_c) = (shutdown::delay(), CtrlCIgnored::begin());
    let unset = DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
    // The trap keeps the shell waiting for the pager after a Ctrl-C.
    let line = format!("trap : INT\n{pager}");
    let mut pager =
        Pager(tokio::process::Command::new("sh").args(["-c", &line]).envs(unset).stdin(Stdio::piped()).spawn()?);
    let page = async {
        if let Some(mut input) = pager.0.stdin.take() {
            // The user may quit before the end.
            let _ = input.write_all(text.as_bytes()).await;
        }
        pager.0.wait().await
    };
    tokio::select! {
        status = page => Ok(!status?.code().is_some_and(|code| NOT_RUN.contains(&code))),
        () = shutdown::requested() => Ok(true),
    }
}

/// The shell that runs the pager. Dropping it ends both, and gives the pager time to restore the screen.
struct Pager(Child);

impl Drop for Pager {
    fn drop(&mut self) {
        let Some(shell) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
        let family = with_descendants(shell);
        for process in &family {
            let _ = kill_process(*process, Signal::TERM);
        }
        let deadline = Instant::now() + TIME_TO_QUIT;
        while Instant::now() < deadline && parents().keys().any(|process| family.contains(process)) {
            std::thread::sleep(POLL);
        }
    }
}

/// A pager needs the terminal, so it shares this process's group, and no signal to a group can single it out.
fn with_descendants(first: Pid) -> Vec<Pid> {
    let parents = parents();
    let children = |parent: Pid| parents.iter().filter(move |pair| *pair.1 == parent).map(|(child, _)| *child);
    let next_generation = |members: &Vec<Pid>| Some(members.iter().copied().flat_map(children).collect());
    std::iter::successors(Some(vec![first]), next_generation)
        .take_while(|members| !members.is_empty())
        .flatten()
        .collect()
}

/// The parent of each process that has not ended. macOS has no `/proc`, and a small Linux has no `ps`.
fn parents() -> HashMap<Pid, Pid> {
    parents_from_proc().or_else(parents_from_ps).unwrap_or_default()
}

fn parents_from_proc() -> Option<HashMap<Pid, Pid>> {
    let read = |entry: std::fs::DirEntry| {
        let status = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        process_and_parent([entry.file_name().to_str()?].into_iter().chain(status.rsplit_once(") ")?.1.split(' ')))
    };
    Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(read).collect())
}

fn parents_from_ps() -> Option<HashMap<Pid, Pid>> {
    let listed = std::process::Command::new("ps").args(["-A", "-o", "pid=", "-o", "stat=", "-o", "ppid="]).output();
    let rows = String::from_utf8(listed.ok()?.stdout).ok()?;
    Some(rows.lines().filter_map(|row| process_and_parent(row.split_whitespace())).collect())
}

/// From a process's id, its state and its parent's id. `None` if it has ended.
fn process_and_parent<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<(Pid, Pid)> {
    let id = |field: &str| Pid::from_raw(field.parse().ok()?);
    let process = id(fields.next()?)?;
    fields.next().filter(|state| !state.starts_with('Z'))?;
    Some((process, id(fields.next()?)?))
}

#[cfg(test)]
mod tests {
    use rustix::process::{WaitId, WaitIdOptions, getpid, waitid};

    use super::*;

    #[test]
    fn both_lists_have_a_child_until_it_ends() {
        let mut child = std::process::Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let id = Pid::from_child(&child);
        let listed = || [parents_from_proc(), parents_from_ps()].map(|parents| parents.unwrap().remove(&id));
        assert_eq!(listed(), [Some(getpid()); 2]);
        child.kill().unwrap();
        waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        assert_eq!(listed(), [None; 2]);
        child.wait().unwrap();
    }
}
