//! The forge: the account, what its token may do, and what the base will ask of a PR.

use super::report::Report;
use crate::config::UserConfig;
use crate::config::forge::ForgeKind;
use crate::error::{Error, Result};
use crate::forge::{self, BranchRules, Permission, RequiredCheck};
use crate::review::output::counted;
use crate::supervisor::Project;
use crate::text;

pub async fn sign_in(project: &Project, config: &UserConfig) -> Result<String> {
    let Some(origin) = forge::origin_repo(&project.repo, config)? else {
        return Ok("local, so nothing is pushed".into());
    };
    let forge = forge::open(&project.repo, config).await?;
    let login = forge.login().await?;
    // A token can be good, and yet not cover this repository.
    forge.open_prs().await?;
    Ok(format!("{} on {}, as {login}", origin.repository, origin.host))
}

pub async fn try_access(report: &mut Report, project: &Project, config: &UserConfig, base: &str) {
    let access = match forge::access(&project.repo, config, base).await {
        Ok(Some(access)) => access,
        Ok(None) => return,
        Err(error) => return report.fail("permissions", &error),
    };
    let origin = forge::origin_repo(&project.repo, config).ok().flatten();
    let is_gitea = origin.is_some_and(|origin| origin.settings.kind == ForgeKind::Gitea);
    let having = |is_held| {
        let tried = access.permissions.iter().filter(move |(_, tried)| tried.is_ok() == is_held);
        Vec::from_iter(tried.map(|(permission, _)| *permission))
    };
    let (held, missing) = (Vec::from_iter(having(true).into_iter().map(act)), having(false));
    if !held.is_empty() {
        report.note("permissions", Ok(()), |()| format!("may {}", held.join(", ")));
    }
    for (permission, tried) in &access.permissions {
        let Err(error) = tried else { continue };
        let (stops_merges, consequence) = consequence(*permission, &missing);
        let cause = format!("rolegate can't {}, so {consequence}.\n{}", act(*permission), error.cause);
        let next = match permission {
            Permission::CheckRuns => "Where the token can't be given Checks, use a classic token or an App.".into(),
            Permission::Actions if is_gitea => {
                "Up to version 1.25, Gitea shows them only to the repository's owner.".into()
            }
            _ => error.next(),
        };
        let error = Error::wrong(cause, next);
        if stops_merges { report.fail("permissions", &error) } else { report.warn("permissions", &error) }
    }
    let rules = access.rules.and_then(|rules| match rules.strategies[..] {
        [] => Err(Error::wrong(
            format!("{} takes merges in no way that rolegate has.", text::for_terminal(base)),
            "Allow squashes, merge commits or rebases in the repository's settings and the branch's rules.",
        )),
        _ => Ok(rules),
    });
    report.note("rules", rules, |rules| text::for_terminal(&format!("{base} {}", describe(rules))).to_string());
}

fn act(permission: Permission) -> &'static str {
    match permission {
        Permission::Push => "push",
        Permission::Prs => "open PRs",
        Permission::Merge => "merge",
        Permission::Labels => "set labels",
        Permission::Issues => "write to issues",
        Permission::Threads => "resolve threads",
        Permission::Statuses => "read statuses",
        Permission::CheckRuns => "read check runs",
        Permission::Actions => "read Actions",
        Permission::Rules => "read rulesets",
    }
}

/// Whether no task can land without it, and what follows.
fn consequence(permission: Permission, missing: &[Permission]) -> (bool, &'static str) {
    match permission {
        Permission::Push | Permission::Prs => (true, "no task gets a PR"),
        Permission::Merge => (true, "each PR has to be merged by hand"),
        Permission::Statuses => (true, "it can't tell whether CI has passed"),
        Permission::Actions if missing.contains(&Permission::CheckRuns) => {
            (true, "it can't tell whether CI has passed")
        }
        Permission::Actions => (false, "a developer gets no log of a failed job"),
        Permission::CheckRuns => (false, "it sees workflows and statuses, and no check of another App"),
        Permission::Labels => (false, "the review bot labels no PR"),
        Permission::Issues => (false, "a task's issue stays open after the merge"),
        Permission::Threads => (false, "you resolve its mended findings by hand"),
        Permission::Rules => (false, "it learns of a ruleset only when a merge is refused"),
    }
}

fn describe(rules: &BranchRules) -> String {
    let checks = Vec::from_iter(rules.checks.iter().map(RequiredCheck::name)).join(", ");
    let dismissed = if rules.dismisses_approvals { " after the last push" } else { "" };
    let asks = [
        if checks.is_empty() { None } else { Some(format!("the checks {checks}")) },
        (rules.approvals > 0).then(|| counted(rules.approvals as usize, "approval") + dismissed),
        rules.needs_resolved_threads.then(|| "resolved conversations".into()),
        (rules.needs_base_in_head && !rules.has_queue).then(|| "a branch that is up to date".into()),
    ];
    let asks = Vec::from_iter(asks.into_iter().flatten());
    let asks = if asks.is_empty() { "nothing that the token can see".into() } else { asks.join("; ") };
    let ways = Vec::from_iter(rules.strategies.iter().map(ToString::to_string)).join(" or ");
    match rules.has_queue {
        false => format!("asks for {asks}. It takes merges by {ways}."),
        true => format!(
            "asks for {asks}. It takes merges through its merge queue. That keeps a PR up to date, and lands it by {ways}."
        ),
    }
}
