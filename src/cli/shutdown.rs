//! How every command ends when it is told to: by Ctrl-C, `kill`, or its terminal closing.
//!
//! The command is dropped, unless it has asked for time to clean up. A thread of its own ends the process if that
//! takes too long, so it ends even while the command is stuck in a read or a write.

use std::io::{IsTerminal, stdin, stdout};
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::view;
use crate::error::{IoContext, Result};

const TIME_TO_DROP: Duration = Duration::from_millis(500);
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);
/// Turns bracketed paste off, and shows the cursor.
const PLAIN_MODES: &[u8] = b"\x1b[?2004l\x1b[?25h";

/// The first signal that came.
static SIGNAL: OnceLock<i32> = OnceLock::new();
static REQUESTED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static CLEANUPS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);
static TERMINAL_AS_FOUND: OnceLock<Termios> = OnceLock::new();
static IS_UNHURRIED: AtomicBool = AtomicBool::new(false);

/// Runs the process's command. Once it was stopped, only an error of the command's own is returned.
pub async fn run(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    listen()?;
    CLEANUPS.close();
    let ended = tokio::select! {
        biased;
        ended = command => ended,
        () = async { requested().await; CLEANUPS.wait().await } => Ok(ExitCode::FAILURE),
    };
    match SIGNAL.get() {
        Some(signal) if ended.is_ok() => die(*signal),
        Some(_) => ended.inspect_err(|_| restore_terminal()),
        None => ended,
    }
}

pub async fn requested() {
    REQUESTED.cancelled().await;
}

pub fn is_requested() -> bool {
    REQUESTED.is_cancelled()
}

/// While this lives, the command is not dropped. It must heed [`requested`] itself.
pub fn delay() -> TaskTrackerToken {
    CLEANUPS.token()
}

/// The same, for however long it takes. A second Ctrl-C still ends the process.
#[cfg(feature = "workers")]
pub fn delay_without_limit() -> TaskTrackerToken {
    IS_UNHURRIED.store(true, Ordering::Relaxed);
    delay()
}

/// For a command that is of no use without the terminal on its input. Not every terminal that closes sends a signal.
pub fn end_with_terminal() {
    thread::spawn(|| {
        while stdin().is_terminal() {
            thread::sleep(POLL);
        }
        request(SIGHUP);
    });
}

fn listen() -> Result<()> {
    if let Some(modes) = terminal_modes() {
        TERMINAL_AS_FOUND.get_or_init(|| modes);
    }
    let wanted = [SIGINT, SIGTERM].into_iter().chain((!is_hang_up_ignored()).then_some(SIGHUP));
    let mut signals = Signals::new(wanted).on("listen for", "signals")?;
    thread::spawn(move || {
        for signal in signals.forever() {
            match signal {
                // Only a person insists. A closing terminal and `timeout` send their one request twice.
                SIGINT if is_requested() => die(signal),
                _ => request(signal),
            }
        }
    });
    Ok(())
}

/// As under `nohup`.
fn is_hang_up_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| survives_hang_up(&mut Command::new("/bin/sh")), |signals| signals & (1 << (SIGHUP - 1)) != 0)
}

/// Where the system does not tell, a child shows it, since it inherits the signals that are ignored.
fn survives_hang_up(shell: &mut Command) -> bool {
    let shell = shell.args(["-c", "kill -HUP $$"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.status().is_ok_and(|status| status.success())
}

fn request(signal: i32) {
    if SIGNAL.set(signal).is_err() {
        return;
    }
    REQUESTED.cancel();
    thread::spawn(move || {
        let deadline = Instant::now() + TIME_TO_CLEAN_UP;
        while !CLEANUPS.is_empty() && (IS_UNHURRIED.load(Ordering::Relaxed) || Instant::now() < deadline) {
            thread::sleep(POLL);
        }
        thread::sleep(TIME_TO_DROP);
        die(signal)
    });
}

/// By the signal itself, so that a shell's loop ends too. Sandboxes die with the process, and the log is whole.
fn die(signal: i32) -> ! {
    // A terminal that has stopped its output would hold the write for ever.
    let (restoring, deadline) = (thread::spawn(restore_terminal), Instant::now() + TIME_TO_DROP);
    while !restoring.is_finished() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}

/// Undoes what an editor, a pager or a shell had no time to.
fn restore_terminal() {
    let Some(found) = TERMINAL_AS_FOUND.get().filter(|_| terminal_modes().is_some()) else { return };
    let _ = termios::tcsetattr(stdout(), OptionalActions::Now, found);
    if view::is_screen() {
        let _ = rustix::io::write(stdout(), PLAIN_MODES);
    }
}

/// `None` in the background, where the terminal's modes are another program's.
fn terminal_modes() -> Option<Termios> {
    let is_in_front = termios::tcgetpgrp(stdout()).ok()? == rustix::process::getpgrp();
    termios::tcgetattr(stdout()).ok().filter(|_| is_in_front)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_survives_a_hang_up_only_where_that_is_ignored() {
        let survives_under = |option| survives_hang_up(Command::new("env").args([option, "/bin/sh"]));
        assert_eq!(["--ignore-signal=HUP", "--default-signal=HUP"].map(survives_under), [true, false]);
    }
}
