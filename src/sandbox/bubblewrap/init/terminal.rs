//! An interactive program on a terminal of the sandbox's own, so that no command there can type on the user's.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode};
use std::time::Duration;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{tcgetwinsize, tcsetwinsize};

use super::processes::Processes;

/// How long the program's last output gets to reach the user, if a background child keeps the terminal open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

/// With no terminal, the program has this process's own pipes.
pub async fn run(processes: &Processes, program: &[OsString]) -> io::Result<ExitCode> {
    let status = if io::stdin().is_terminal() {
        on_new_terminal(processes, program).await?
    } else {
        let (name, arguments) = program.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(name);
        command.args(arguments);
        processes.spawn(command)?.status().await
    };
    Ok(u8::try_from(status).map_or(ExitCode::FAILURE, ExitCode::from))
}

async fn on_new_terminal(processes: &Processes, program: &[OsString]) -> io::Result<i32> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut outer = File::from(pty::openpt(flags)?);
    pty::unlockpt(&outer)?;
    tcsetwinsize(&outer, tcgetwinsize(io::stdin())?)?;
    let inner = File::from(pty::ioctl_tiocgptpeer(&outer, flags)?);
    let mut command = Command::new("setsid");
    command.arg("--ctty").args(program).stdin(inner.try_clone()?).stdout(inner.try_clone()?).stderr(inner);
    let mut child = processes.spawn(command)?;

    let mut keys = outer.try_clone()?;
    // Not `io::stdout()`, which holds a prompt back until a line ends.
    let mut screen = File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut keys));
    let shown = tokio::task::spawn_blocking(move || io::copy(&mut outer, &mut screen));
    let status = child.status().await;
    let _ = tokio::time::timeout(LAST_OUTPUT, shown).await;
    Ok(status)
}
