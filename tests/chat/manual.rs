//! The command reference, the man pages and the completions, which all come from the help.

use std::fs;

use support::World;

use crate::world;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const REWRITE: &str = "UPDATE_DOCS=1 cargo test --test chat manual";

/// The commands that a page of help names, in its order.
fn listed(help: &str) -> impl Iterator<Item = &str> {
    let lines = help.lines().skip_while(|line| !["Commands:", "Start here:"].contains(line));
    let names =
        lines.take_while(|line| *line != "Options:").filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty())
}

/// A command's help, and then that of each of its subcommands.
fn sections(world: &World, command: &[&str]) -> String {
    let help = world.rolegate(&[command, &["--help"]].concat()).exits(0).stdout;
    let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
    let below = listed(&help).filter(|name| *name != "help").map(|name| sections(world, &[command, &[name]].concat()));
    let title = [&["rolegate"], command].concat().join(" ");
    format!("\n## `{title}`\n\n```text\n{help}\n```\n{}", below.collect::<String>())
}

#[test]
fn the_reference_is_the_help() {
    let page = format!(
        "# Commands\n\nThis page is the output of `--help`. `{REWRITE}` rewrites it.\n{}",
        sections(&world(), &[])
    );
    assert!(page.contains("## `rolegate schedule add`"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(REFERENCE, &page).unwrap();
    }
    assert!(fs::read_to_string(REFERENCE).unwrap() == page, "docs/commands.md differs from the help. Run `{REWRITE}`.");
}

#[test]
fn the_help_has_each_command_once_and_the_newcomers_first() {
    let world = world();
    let (help, fish) = (world.rolegate(&["--help"]).stdout, world.rolegate(&["completions", "fish"]).stdout);
    let completed = fish.lines().filter(|line| line.contains("needs_command\" -f -a"));
    let mut all = Vec::from_iter(completed.filter_map(|line| line.split('"').nth(3)));
    let mut names = Vec::from_iter(listed(&help));
    assert_eq!(names[..5], ["demo", "init", "say", "status", "merge"]);
    assert!(listed(&world.rolegate(&["help"]).stdout).eq(names.clone()));
    all.sort_unstable();
    names.sort_unstable();
    assert_eq!(names, all);
}

#[test]
fn bash_completes_a_command_and_its_options() {
    let world = world();
    let script = world.rolegate(&["completions", "bash"]).exits(0).stdout;
    fs::write(world.root.join("completions"), script).unwrap();
    let ask =
        ". ../completions; COMP_WORDS=(rolegate log --fo); COMP_CWORD=2; _rolegate rolegate --fo log; echo $COMPREPLY";
    assert_eq!(world.command("bash").args(["-c", ask]).output().unwrap().stdout, b"--follow\n");
}

#[test]
fn each_command_has_a_man_page() {
    let world = world();
    world.rolegate(&["man"]).exits(0).says(".TH rolegate 1");
    world.rolegate(&["man", "../man/man1"]).exits(0);
    assert!(fs::read_to_string(world.root.join("man/man1/rolegate-task-add.1")).unwrap().contains(r"\-\-after"));
}
