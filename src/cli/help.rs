//! The first page of the help, which groups the commands by what they are for.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Start here", &["demo", "init", "say", "status", "merge", "manual"]),
    ("See the work", &["watch", "diff", "try", "show", "shell", "log", "cost", "serve"]),
    (
        "Direct the work",
        &[
            "run", "task", "answer", "revise", "allow", "retry", "pause", "hold", "cancel", "revert", "memory",
            "schedule",
        ],
    ),
    ("Review any change", &["review", "scan", "feedback", "mcp", "lsp"]),
    ("Check and maintain", &["doctor", "login", "hosts", "policy", "audit", "gc", "worker"]),
    // With every command that no group names.
    ("More", &[]),
];

pub fn grouped(cli: Command) -> Command {
    let (mut built, style) = (cli.clone(), *cli.get_styles().get_header());
    built.build();
    let all = Vec::from_iter(built.get_subcommands().map(Command::get_name));
    let is_named = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let others = Vec::from_iter(all.iter().copied().filter(|name| !is_named(name)));

    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let names = if names.is_empty() { &others } else { names };
        let listed = names.iter().filter_map(|name| built.find_subcommand(name));
        let rows = listed.enumerate().map(|(place, command)| command.clone().display_order(place));
        let group = Command::new("").subcommands(rows).disable_help_subcommand(true).max_term_width(super::HELP_WIDTH);
        let _ = write!(
            template,
            "\n{style}{heading}:{style:#}\n{}",
            group.help_template("{subcommands}").render_help().ansi()
        );
    }
    cli.help_template(format!("{template}\n{style}Options:{style:#}\n{{options}}"))
}
