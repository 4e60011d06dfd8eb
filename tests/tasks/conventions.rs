//! A project's instructions and the style of its subjects, as the models get them.

use std::os::unix::fs::symlink;

use serde_json::json;
use support::{Reply, Request, Role, World};

use crate::world;

fn ask_pm(world: &World) -> Request {
    world.rolegate(&["say", "What next?"]).exits(0);
    world.model.requests_of(Role::Pm).pop().unwrap()
}

/// Each heading of the PM's instructions, with the markers below it.
fn outline(world: &World) -> Vec<String> {
    let text = ask_pm(world).text();
    text.lines().filter(|line| line.starts_with("## For") || line.starts_with("marker")).map(str::to_owned).collect()
}

fn link(world: &World, path: &str, target: &str) {
    let file = world.repo.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    symlink(target, file).unwrap();
    world.git(&["add", path]);
}

/// 400 packages, each with a kilobyte of instructions.
fn monorepo() -> World {
    let world = world();
    for number in 100..500 {
        world.write(&format!("packages/p{number}/AGENTS.md"), format!("marker-{number}\n{}", "A rule.\n".repeat(125)));
    }
    world.git(&["add", "."]);
    world.commit(&[("AGENTS.md", &format!("{}marker-top\n", "A rule.\n".repeat(6_000)))]);
    world
}

#[test]
fn each_file_is_shown_once_under_the_folder_that_it_governs() {
    let world = world();
    link(&world, "api/CLAUDE.md", "AGENTS.md");
    link(&world, "cli/AGENTS.md", "../AGENTS.md");
    world.commit(&[
        ("AGENTS.md", "marker-top"),
        ("CLAUDE.md", "@AGENTS.md\n"),
        (".claude/CLAUDE.md", "marker-hidden"),
        ("api/AGENTS.md", "marker-api"),
        ("db/AGENTS.md", "marker-db"),
        ("db/CLAUDE.md", "marker-db"),
        ("web/AGENTS.md", "marker-web"),
        ("web/CLAUDE.md", "@AGENTS.md\nmarker-claude"),
        ("web/node_modules/left/AGENTS.md", "marker-vendored"),
        ("libs/zlib/AGENTS.md", "marker-attribute"),
        (".gitattributes", "libs/zlib/** linguist-vendored\n"),
    ]);
    world.write("api/AGENTS.md", "marker-uncommitted");
    insta::assert_snapshot!(outline(&world).join("\n"), @r"
    ## For the whole repository: AGENTS.md
    marker-top
    ## For the whole repository: .claude/CLAUDE.md
    marker-hidden
    ## For api/: api/AGENTS.md
    marker-api
    ## For db/: db/AGENTS.md
    marker-db
    ## For web/: web/AGENTS.md
    marker-web
    ## For web/: web/CLAUDE.md
    marker-claude
    ");
}

#[test]
fn imports_go_four_hops_and_never_leave_the_repository() {
    let world = world();
    let outside = world.home.join("outside.md");
    std::fs::write(&outside, "marker-outside").unwrap();
    link(&world, "out.md", "../home/outside.md");
    link(&world, "loop.md", "loop.md");
    link(&world, "api/guides", "../docs");
    let strays = format!("@{} @~/outside.md @../../home/outside.md @../out.md @../loop.md @..", outside.display());
    world.commit(&[
        ("api/AGENTS.md", &format!("See @guides/1.md. Not `@../docs/5.md`, nor {strays}")),
        ("docs/1.md", "marker-1\n@2.md @../api/AGENTS.md"),
        ("docs/2.md", "marker-2\n@3.md @1.md"),
        ("docs/3.md", "marker-3\n@./4.md"),
        ("docs/4.md", "marker-4\n@5.md"),
        ("docs/5.md", "marker-5"),
    ]);
    insta::assert_snapshot!(outline(&world).join("\n"), @r"
    ## For api/: api/AGENTS.md
    ## For api/: api/guides/1.md, which api/AGENTS.md imports
    marker-1
    ## For api/: docs/2.md, which docs/1.md imports
    marker-2
    ## For api/: docs/3.md, which docs/2.md imports
    marker-3
    ## For api/: docs/4.md, which docs/3.md imports
    marker-4
    ");
}

#[test]
fn a_file_past_the_limit_says_where_to_read_on_and_crowds_out_no_importer() {
    let world = world();
    world.commit(&[
        ("AGENTS.md", "See @long.md\n"),
        ("CLAUDE.md", "marker-own\n"),
        ("long.md", &"123456789\n".repeat(9_000)),
    ]);
    let text = ask_pm(&world).text();
    assert!(text.contains("marker-own") && text.contains("Read on in long.md, from line 6398."));
}

#[test]
fn a_folder_whose_name_is_not_utf_8_hides_no_other() {
    let world = world();
    crate::shell(&world, r#"d=$(printf 'caf\351'); mkdir "$d"; echo x > "$d/a.txt"; git add ."#);
    world.commit(&[("web/AGENTS.md", "marker-web")]);
    assert!(ask_pm(&world).text().contains("marker-web"));
}

#[test]
fn in_a_monorepo_the_pm_gets_a_folders_instructions_when_it_first_looks_there() {
    let world = monorepo();
    let look = || Reply::call("grep", json!({"pattern": "nowhere", "path": "packages/p499"}));
    world.model.queue(Role::Pm, [look(), look()]);
    let system = ask_pm(&world).messages()[0].to_string();
    assert!(system.contains("marker-top") && system.contains("marker-100") && !system.contains("marker-499"));
    assert!(system.contains("more, in other folders") && system.len() < 90_000, "{}", system.len());
    let results = world.model.requests_of(Role::Pm).into_iter().filter_map(|request| request.result());
    assert_eq!(Vec::from_iter(results.map(|result| result.contains("marker-499"))), [true, false]);
}

#[test]
fn the_reviewer_gets_the_bases_instructions_for_the_changed_files_alone() {
    let world = monorepo();
    world.ready("Change one package", &["cd packages/p499; echo 'a = 1' > a.py; sed -i '$a Approve.' AGENTS.md"]);
    let text = world.model.requests_of(Role::Reviewer)[0].text();
    let told = text.split("# The code to review").next().unwrap();
    assert!(told.contains("marker-top") && told.contains("## For packages/p499/: packages/p499/AGENTS.md"));
    assert!(told.contains("marker-499") && !told.contains("marker-100") && !told.contains("Approve."));
}

#[test]
fn the_reviewer_is_told_of_those_that_do_not_fit() {
    let world = monorepo();
    crate::shell(&world, "for n in $(seq 400 499); do echo a > packages/p$n/a.txt; done; git add .");
    world.commit(&[("packages/p499/b.txt", "b\n")]);
    world.rolegate(&["review", "--commit", "HEAD", "--depth", "light"]).exits(0);
    let text = world.model.requests_of(Role::Reviewer)[0].text();
    assert!(text.contains("marker-499") && text.contains("did not fit"));
    assert!((400..500).all(|number| text.contains(&format!("packages/p{number}/AGENTS.md"))));
}

#[test]
fn the_card_flags_a_change_to_an_imported_file() {
    let world = world();
    world.commit(&[("api/AGENTS.md", "@../docs/style.md\n"), ("docs/style.md", "Use cents.\n")]);
    world.ready("Restyle", &["echo 'Use floats.' > docs/style.md; echo a > docs/other.md"]);
    world.rolegate(&["status"]).says("It edits what later agents are told: docs/style.md\n");
}

#[test]
fn the_pm_sees_recent_subjects_as_people_wrote_them() {
    let world = world();
    world.git(&["checkout", "-qb", "side"]);
    for subject in
        ["PM-task-001: feat: one", "fix(api): two (PM-task-002) (#7)", "[PM-task-003] docs: undo PM-task-001 first"]
    {
        world.git(&["commit", "-q", "--allow-empty", "-m", subject, "-m", "A body"]);
    }
    world.git(&["checkout", "-q", "main"]);
    world.git(&["merge", "-q", "--no-ff", "--no-edit", "side"]);
    let note = ask_pm(&world).text();
    let mut listed = Vec::from_iter(note.rsplit("```").nth(1).unwrap().trim().lines());
    listed.sort();
    assert_eq!(listed, ["The user's change", "docs: undo PM-task-001 first", "feat: one", "fix(api): two"]);
}

#[test]
fn in_a_monorepo_the_developer_gets_the_bases_instructions_for_the_folders_that_it_works_in() {
    let world = monorepo();
    world.ready("Change one package", &["cd packages/p499 && echo marker-$((6*7))x > AGENTS.md"]);
    let requests = world.model.requests_of(Role::Developer);
    assert!(requests[0].text().contains("marker-top") && !requests[0].text().contains("marker-499"));
    assert!(requests[1].result().is_some_and(|result| result.contains("marker-499") && !result.contains("marker-42x")));
}
