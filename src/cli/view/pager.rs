//! Long output, through the pager that git would use.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};

use crate::error::{IoContext, Result};
use crate::git::Repo;

/// The first two as git sets them: pass colours, and don't page what fits. A page is UTF-8 in any locale.
const DEFAULTS: [(&str, &str); 3] = [("LESS", "FRX"), ("LV", "-c"), ("LESSCHARSET", "utf-8")];
/// What a shell exits with when it can't run a command.
const NOT_RUN: [i32; 2] = [126, 127];

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// While it is, Ctrl-C is meant for the pager.
pub fn is_open() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

/// `like` is the git command whose `pager.<command>` setting applies. The rows come from a page.
pub async fn show(repo: &Repo, like: &str, rows: &[String]) -> Result<()> {
    let text: String = rows.iter().flat_map(|row| [row, "\n"]).collect();
    let pager = if super::is_screen() { chosen(repo, like).await? } else { None };
    if let Some(pager) = pager {
        IS_OPEN.store(true, Ordering::Relaxed);
        let has_run = run(&pager, &text).await;
        IS_OPEN.store(false, Ordering::Relaxed);
        if has_run.on("run", &pager)? {
            return Ok(());
        }
    }
    super::print_bytes(text.as_bytes())
}

async fn chosen(repo: &Repo, like: &str) -> Result<Option<String>> {
    let own = repo.setting(&format!("pager.{like}"))?;
    let pager = match own.as_deref().map(git2::Config::parse_bool) {
        Some(Ok(false)) => None,
        Some(Err(_)) if std::env::var_os("GIT_PAGER").is_none() => own,
        _ => Some(repo.git("var").arg("GIT_PAGER").text().await?),
    };
    Ok(pager.filter(|pager| !matches!(pager.as_str(), "" | "cat")))
}

async fn run(pager: &str, text: &str) -> std::io::Result<bool> {
    let _outlive_ctrl_c = signal(SignalKind::interrupt())?;
    let unset = DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
    // The trap keeps the shell waiting for the pager after a Ctrl-C.
    let line = format!("trap : INT\n{pager}");
    let mut child = tokio::process::Command::new("sh").args(["-c", &line]).envs(unset).stdin(Stdio::piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // The user may quit before the end.
        let _ = input.write_all(text.as_bytes()).await;
    }
    Ok(!child.wait().await?.code().is_some_and(|status| NOT_RUN.contains(&status)))
}
