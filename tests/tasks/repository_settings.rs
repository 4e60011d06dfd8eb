//! `[repositories."PATH"]` in the user's settings.

use std::os::unix::fs::symlink;
use std::path::Path;

use support::github::Github;
use support::{KEY, Role, World, until};

use crate::world;

const SHOP: &str = "env = { DATABASE = 'marker-shop' }\nhosts = ['shop.invalid']";

fn table(path: impl AsRef<Path>, name: &str, lines: &str) -> String {
    format!("[repositories.'{}'.{name}]\n{lines}\n", path.as_ref().display())
}

fn has_the_table(world: &World) -> bool {
    world.rolegate(&["hosts"]).exits(0).stdout.contains("shop.invalid")
}

#[test]
fn one_repository_gets_its_table_beside_the_general_ones() {
    let mut world = world();
    let own = [("sandbox", SHOP), ("roles", "reviewers = ['c']")].map(|(name, lines)| table(&world.repo, name, lines));
    world.configure(&format!("[sandbox]\nenv = {{ DATABASE = 'general', MODE = 'test' }}\n{}", own.concat()));
    let look = |world: &World, title| {
        let task = world.ready(title, &["echo $DATABASE $MODE > seen.txt"]);
        let seen = world.git(&["show", &format!("{}:seen.txt", world.task(&task)["head"].as_str().unwrap())]);
        let of_task = world.model.requests_of(Role::Reviewer).pop().unwrap();
        world.rolegate(&["review", "--commit", "HEAD"]).exits(0);
        assert_eq!(world.model.requests_of(Role::Reviewer).pop().unwrap().model(), of_task.model());
        format!("{seen}, {}", of_task.model())
    };
    assert_eq!(look(&world, "Look"), "marker-shop test, model-c");
    world.git(&["clone", "-q", ".", "nested"]);
    world.repo.push("nested");
    assert_eq!(look(&world, "Look again"), "general test, model-b");
}

#[test]
fn any_spelling_covers_each_worktree_and_no_other_repository() {
    let mut world = world();
    let main = world.repo.clone();
    symlink(&main, world.home.join("shop")).unwrap();
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.git(&["init", "-q", "inner"]);
    std::fs::create_dir(main.join("src")).unwrap();
    for path in ["~/shop".into(), main.join(""), main.join("../linked")] {
        world.configure(&table(&path, "sandbox", SHOP));
        for (folder, is_covered) in [("src", true), ("../linked", true), ("inner", false)] {
            world.repo = main.join(folder);
            assert_eq!(has_the_table(&world), is_covered, "{} in {folder}", path.display());
        }
    }
    world.repo = main.clone();
    for path in [main.join("src"), world.root.clone()] {
        world.configure(&table(path, "sandbox", SHOP));
        assert!(!has_the_table(&world));
    }
}

#[test]
fn the_bot_uses_the_table_for_this_repositorys_pull_requests_alone() {
    for (is_origin, reviewer) in [(true, "model-c"), (false, "model-b")] {
        let mut world = world();
        let (_github, hosted) = Github::host(&mut world);
        let (pr, _) = hosted.open_pr(&world, "calc", "Add calc", ("calc.py", "a = 1\n"));
        if !is_origin {
            world.git(&["remote", "remove", "origin"]);
        }
        let own = table(&world.repo, "roles", "reviewers = ['c']");
        world.configure(&format!("{}review_repos = ['{}']\n{own}", hosted.settings(), hosted.name));
        let _serving = world.serve();
        until("the review", || !hosted.reviews(pr).is_empty());
        assert_eq!(world.model.requests_of(Role::Reviewer)[0].model(), reviewer);
    }
}

#[test]
fn a_limit_replaces_the_general_one_and_the_repositorys_file_can_still_lower_it() {
    let world = world();
    world.configure(&format!("[limits]\nday_tokens = 1\n{}", table(&world.repo, "limits", "day_tokens = 9_000_000")));
    world.ready("Add a note", &["echo a > a.txt"]);
    world.commit(&[(".pm/config.toml", "limits.day_tokens = 1\n")]);
    world.rolegate(&["status"]).says("day_tokens");
}

#[test]
fn a_mistake_in_any_table_is_named() {
    let world = world();
    let twice = [world.repo.clone(), world.repo.join("")].map(|path| table(path, "sandbox", SHOP)).concat();
    for (settings, said) in [
        (table("/elsewhere", "sandbox", "hots = []"), "unknown field `hots`"),
        (table("/elsewhere", "limits", "paralel = 1"), "unknown field `paralel`"),
        (table("/elsewhere", "roles", "reviewer = 'b'"), "unknown field `reviewer`"),
        (table("/elsewhere", "agents", ""), "unknown field `agents`"),
        (table("src/shop", "sandbox", ""), "`src/shop` under [repositories] is not a path that starts with"),
        (table("~ada/shop", "sandbox", ""), "`~ada/shop` under [repositories]"),
        (twice, "are the same repository"),
    ] {
        world.configure(&settings);
        world.rolegate(&["hosts"]).exits(2).says(said);
    }
}

#[test]
fn doctor_tries_the_table_and_warns_of_a_path_that_is_no_repository() {
    let world = world();
    world.commit(&[(".pm/config.toml", "checks = ['test $DATABASE = marker-shop']\n")]);
    world.configure(&[table(&world.repo, "sandbox", SHOP), table("~/gone", "limits", "parallel = 1")].concat());
    world
        .rolegate(&["doctor"])
        .says(&format!(", with [repositories.\"{}\"] for this repository", world.repo.display()))
        .says("~/gone is not the top folder of a repository")
        .says("they pass on the base");
}

#[test]
fn init_fills_the_general_roles_and_leaves_the_table_alone() {
    let world = world();
    let own = table(&world.repo, "roles", "pm = 'c'\ndevelopers = ['c']\nreviewers = ['pm']");
    let agents = std::fs::read_to_string(world.config_file()).unwrap().split("[roles]").next().unwrap().to_owned();
    std::fs::write(world.config_file(), agents + &own).unwrap();
    world.rolegate(&["init", "--yes"]).exits(0);
    let saved = std::fs::read_to_string(world.config_file()).unwrap();
    assert!(saved.contains(&own) && saved.contains("\n[roles]\n"), "{saved}");
    world.ready("Add a note", &["echo a > a.txt"]);
    assert_eq!(world.model.requests_of(Role::Developer)[0].model(), "model-c");
}

#[test]
fn a_key_that_only_a_table_leads_to_is_masked_in_every_repository() {
    let mut world = world();
    let key = KEY.replace("0b5d", "77aa");
    world.env.insert("OTHER_KEY".into(), key.clone());
    let agent =
        "[providers.other]\nkind = 'openai'\napi_key_env = 'OTHER_KEY'\n[agents.d]\nprovider = 'other'\nmodel = 'd'";
    world.configure(&format!("{agent}\n{}", table("/elsewhere", "roles", "reviewers = ['d']")));
    world.commit(&[("notes.txt", &format!("marker-note {key}\n"))]);
    world.ready("Read the notes", &["cat notes.txt; echo a > a.txt"]);
    assert!(world.model.was_shown(Role::Developer, "marker-note") && !world.model.was_shown(Role::Developer, &key));
}

#[test]
fn the_pm_is_told_where_this_repositorys_lines_go() {
    let world = world();
    symlink(&world.repo, world.home.join("shop")).unwrap();
    let mut prompts = Vec::new();
    for (settings, path) in [(String::new(), world.repo.clone()), (table("~/shop", "sandbox", SHOP), "~/shop".into())] {
        world.configure(&settings);
        world.rolegate(&["say", "The tests need a database"]).exits(0);
        let request = world.model.requests_of(Role::Pm).pop().unwrap();
        let note = request.messages().last().unwrap()["content"].to_string().replace('\\', "");
        assert!(note.contains(&format!("[repositories.\"{}\".sandbox]", path.display())), "{note}");
        assert!(note.contains(world.config_file().to_str().unwrap()) && !note.contains("marker-shop"));
        prompts.push(request.messages()[0].to_string());
    }
    assert!(prompts[0] == prompts[1] && prompts[0].contains("services = "));
}
