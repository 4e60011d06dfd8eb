//! The developer's system prompt, and the facts of its sandbox.

use super::screenshots;
use crate::language::Language;
use crate::roles::RepoContext;
use crate::sandbox::{MachineFacts, WorkspaceSpec, paths};
use crate::text;

pub(super) fn prompt(machine: &MachineFacts, spec: &WorkspaceSpec) -> String {
    let mut parts = vec![
        include_str!("../../../roles/developer.md").trim_end().to_owned(),
        format!("# Your sandbox\n\nIt runs {}, and your worktree is {}.", machine.system, paths::WORK),
        match spec.recipe.setup.as_slice() {
            [] => "The project has no `setup`, so none of its dependencies were installed.".into(),
            setup => format!(
                "This `setup` runs first, and none of the project's dependencies are there but those that it installs. \
                 You can read at once. `bash`, `write` and `edit` wait for it, and tell you if it fails. \
                 What it makes or changes is left out of your work, unless you edit that file or `git add -f` it. \
                 Git also ignores all that is put in a folder that it has left empty.\n\n{}",
                text::fenced(&setup.join("\n"))
            ),
        },
    ];
    if !spec.recipe.lacking.is_empty() {
        let lacking = Language::English.list(&spec.recipe.lacking);
        parts.push(format!("The project calls for {lacking}, which this machine lacks."));
    }
    parts.extend(spec.services.iter().zip(1..).map(|(service, number)| {
        let log = paths::service_log(number);
        format!("This service runs beside you and beside the checks. It logs to {log}.\n\n{}", text::fenced(service))
    }));
    parts.extend(spec.recipe.start.iter().map(|start| format!("This starts the project:\n\n{}", text::fenced(start))));
    parts.extend(machine.browser.as_deref().map(screenshots::advice));
    parts.push(match spec.recipe.checks.as_slice() {
        [] => "# The checks\n\nThis repository has no checks, so test your change as best you can.".into(),
        checks => format!("# The checks\n\nThese must pass:\n\n{}", text::fenced(&checks.join("\n"))),
    });
    parts.join("\n\n")
}

/// What may change between turns. It ends each turn's message, so that the prompt stays cached.
pub(super) fn note(context: &RepoContext, machine: &MachineFacts, spec: &WorkspaceSpec) -> String {
    let settings = &context.config.sandbox;
    let mut facts = vec![format!("Today is {}.", jiff::ZonedDateTime::now().date())];
    facts.push(match settings.open_hosts(&(&spec.hosts | &machine.hosts)) {
        hosts if hosts.is_empty() || machine.is_offline => "The sandbox reaches no host.".into(),
        hosts => format!("The sandbox reaches only {}.", Language::English.list(hosts)),
    });
    if !machine.host_ports.is_empty() {
        let ports = Language::English.list(&machine.host_ports);
        facts.push(format!("These ports of localhost lead to servers outside the sandbox: {ports}."));
    }
    format!("[The engine's note: {}]", facts.join(" "))
}
