//! Long output, through the pager that git would use.
//!
//! The pager runs as a shell's job does, in a process group that has the terminal to itself. Otherwise a Ctrl-C in it
//! would also reach the programs that the work is starting meanwhile.

use std::io::{self, stdout};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, SigmaskHow, Signal::SIGTTOU};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_current_process_group, kill_process_group,
    test_kill_process_group, waitid,
};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

use super::{shutdown, view};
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
async fn run(command: &str, text: &str) -> io::Result<bool> {
    let _cleaning_up = shutdown::delay();
    let mut pager = Pager::start(command)?;
    tokio::select! {
        status = pager.show(text) => Ok(!status?.code().is_some_and(|code| NOT_RUN.contains(&code))),
        () = shutdown::requested() => Ok(true),
    }
}

/// Dropping it ends the pager, gives it time to restore the screen, and takes the terminal back.
struct Pager {
    shell: Child,
    group: Pid,
}

impl Pager {
    fn start(command: &str) -> io::Result<Self> {
        let unset = DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
        // The trap keeps the shell waiting for the pager after Ctrl-C or Ctrl-\. A first line says that it may start.
        let script = format!("trap : INT QUIT\nread -r _\n{command}");
        let shell =
            Command::new("sh").args(["-c", &script]).envs(unset).stdin(Stdio::piped()).process_group(0).spawn()?;
        let group = shell.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::NotFound)?;
        let pager = Self { shell, group };
        pass_terminal(getpgrp(), group).map(|()| pager)
    }

    async fn show(&mut self, text: &str) -> io::Result<ExitStatus> {
        let input = self.shell.stdin.take();
        let page = async {
            if let Some(mut input) = input {
                // The user may quit before the end.
                let _ = input.write_all(format!("\n{text}").as_bytes()).await;
            }
            self.shell.wait().await
        };
        tokio::select! {
            biased;
            status = page => status,
            Err(error) = follow_stops(self.group) => Err(error),
        }
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        if self.shell.id().is_some() {
            let _ = [Signal::TERM, Signal::CONT].map(|signal| kill_process_group(self.group, signal));
            let deadline = Instant::now() + TIME_TO_QUIT;
            // The shell counts for its group until it is waited for.
            while self.shell.try_wait().is_ok()
                && test_kill_process_group(self.group).is_ok()
                && Instant::now() < deadline
            {
                std::thread::sleep(POLL);
            }
        }
        let _ = pass_terminal(self.group, getpgrp());
    }
}

/// The user's shell knows only of this process. So it stops when the pager does, as at Ctrl-Z, and both go on at `fg`.
async fn follow_stops(pager: Pid) -> io::Result<()> {
    let mut news_of_children = signal(SignalKind::child())?;
    loop {
        if let Ok(Some(_)) = waitid(WaitId::Pid(pager), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG) {
            pass_terminal(pager, getpgrp())?;
            kill_current_process_group(Signal::TSTP)?;
            // `bg` and `kill` wake it too, and only `fg` gives it the terminal.
            while tcgetpgrp(stdout())? != getpgrp() {
                tokio::time::sleep(POLL).await;
            }
            pass_terminal(getpgrp(), pager)?;
            kill_process_group(pager, Signal::CONT)?;
        }
        news_of_children.recv().await;
    }
}

/// Does nothing unless the group `from` has it.
fn pass_terminal(from: Pid, to: Pid) -> io::Result<()> {
    if tcgetpgrp(stdout()) != Ok(from) {
        return Ok(());
    }
    // That signal would stop a process that does this from the background.
    let blocked = SigSet::from(SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let passed = tcsetpgrp(stdout(), to);
    blocked.thread_set_mask()?;
    Ok(passed?)
}
