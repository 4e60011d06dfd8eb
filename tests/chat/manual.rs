//! The manual in the binary, and what comes from the help: the command reference, the man pages and the completions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use support::World;

use crate::tty::Tty;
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

/// Each page under `docs`, by the name that `rolegate manual` knows it by.
fn pages() -> BTreeMap<String, PathBuf> {
    let files = ignore::Walk::new(Path::new(REFERENCE).parent().unwrap()).map(|file| file.unwrap().into_path());
    let pages = files.filter(|path| path.extension().is_some_and(|end| end == "md" || end == "yml"));
    pages.map(|path| (path.file_name().unwrap().to_str().unwrap().trim_end_matches(".md").into(), path)).collect()
}

#[test]
fn the_binary_has_every_page_and_needs_no_repository() {
    let mut world = world();
    world.repo = world.home.clone();
    let contents = world.rolegate(&["manual"]).exits(0).stdout;
    for (name, path) in pages() {
        assert!(contents.contains(&format!("\n  {name} ")), "{name} is not in:\n{contents}");
        assert!(world.rolegate(&["manual", &name]).exits(0).stdout == fs::read_to_string(path).unwrap(), "{name}");
    }
    world.rolegate(&["manual", "setings"]).exits(2).says("a similar value exists: 'settings'");
}

#[test]
fn on_a_terminal_a_link_names_the_command_that_shows_its_page() {
    let mut world = world();
    world.repo = world.home.clone();
    world.env.insert("GIT_PAGER".into(), "tr -d '\\n' | sed 's/^/paged: /'".into());
    let mut terminal = Tty::start(&world, &["manual", "watching"], 5000, 20);
    let screen = terminal.shows("(rolegate manual roles)");
    assert!(screen.starts_with("paged: Watching and trying") && !screen.contains("]("), "{screen}");
    terminal.exits(0);
}

#[test]
fn the_code_names_only_pages_that_an_installed_copy_has() {
    let (pages, named) = (pages(), Regex::new(r"`rolegate manual ([a-z-]+)`|docs/[a-z]+\.md").unwrap());
    let mut count = 0;
    for file in ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).map(Result::unwrap) {
        let code = fs::read_to_string(file.path()).unwrap_or_default();
        let lines = code.lines().take_while(|line| *line != "#[cfg(test)]").filter(|line| !line.starts_with("//"));
        for found in lines.flat_map(|line| named.captures_iter(line)) {
            assert!(found.get(1).is_some_and(|page| pages.contains_key(page.as_str())), "{file:?} has {}", &found[0]);
            count += 1;
        }
    }
    assert!(count > 10);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        Some(title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
    };
    for page in
        pages().into_values().chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root.join(name)))
    {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |heading: regex::Match| {
                fs::read_to_string(&target).unwrap().lines().filter_map(anchor).any(|one| one == heading.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{page:?} has {}", &found[0]);
        }
    }
}

#[test]
fn on_a_narrow_terminal_code_can_be_copied_and_a_table_keeps_its_labels() {
    let mut world = world();
    world.env.insert("GIT_PAGER".into(), "cat > ../shown".into());
    world.env.insert("NO_COLOR".into(), "1".into());
    let shown = |page| {
        Tty::start(&world, &["manual", page], 60, 20).exits(0);
        fs::read_to_string(world.root.join("shown")).unwrap()
    };
    let source = fs::read_to_string(&pages()["tutorial"]).unwrap();
    let first_block = source.split("```sh").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown("tutorial").contains(first_block));
    assert!(shown("database").contains("\n#!/bin/sh -e\n"));
    assert!(shown("tested").contains("\n  Not tried: Any hosted provider\n"));
    assert!(shown("changelog").contains("To upgrade"));
}
