//! The command reference, the man pages and the completions, which all come from the help.

use std::fs;

use support::World;

use crate::world;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const REWRITE: &str = "UPDATE_DOCS=1 cargo test --test chat manual";

/// A command's help, and then that of each of its subcommands.
fn sections(world: &World, command: &[&str]) -> String {
    let help = world.rolegate(&[command, &["--help"]].concat()).exits(0).stdout;
    let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below =
        names.filter(|name| !["", "help"].contains(name)).map(|name| sections(world, &[command, &[name]].concat()));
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
