//! A real Neovim, set up with the lines in the docs.

use std::fs;

use super::*;

const FAULTY: &str = "def total(prices):\n    return max(prices)\n";

fn changed() -> World {
    let mut world = world();
    install(&mut world, &[("rolegate", Path::new(BINARY))]);
    world.write("shop.py", FAULTY);
    objects_to(&world, "shop.py", "max(prices)", "Takes the largest");
    world
}

#[track_caller]
fn play(world: &World, review_on_save: bool, scenario: &str) {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/integrations.md")).unwrap();
    let lines = page.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let (settings, script) = (world.root.join("init.lua"), world.root.join("scenario.lua"));
    let lines =
        if review_on_save { lines.replace("reviewOnSave = false", "reviewOnSave = true") } else { lines.into() };
    fs::write(&settings, lines).unwrap();
    fs::write(&script, format!("{}\n{scenario}", include_str!("neovim.lua"))).unwrap();
    run(world.command(installed("neovim/bin/nvim")).arg("--headless").arg("-u").arg(settings).arg("-l").arg(script))
        .exits(0);
}

#[test]
fn a_finding_follows_its_code_and_goes_with_it() {
    let world = changed();
    let scenario = r##"
        Open("shop.py")
        vim.cmd.write()
        vim.cmd("Rolegate review")
        Underlined({ "2:return max(prices)" })
        local found = vim.diagnostic.get(0)[1]
        assert(found.severity == vim.diagnostic.severity.ERROR and found.message == "P1: Takes the largest")
        vim.fn.append(0, "# Prices")
        Underlined({ "3:return max(prices)" })
        vim.fn.setline(3, "    return sum(prices)")
        Underlined({})
        vim.fn.setline(3, "    return max(prices)")
        Underlined({ "3:return max(prices)" })
        vim.cmd.write()
        vim.cmd("Rolegate clear")
        Underlined({})"##;
    play(&world, false, scenario);
    assert_eq!(world.model.requests_of(Role::Reviewer).len(), 1, "a save calls no model");
}

#[test]
fn columns_and_names_hold_as_users_save_them() {
    let world = changed();
    let path = "页 面/[id] #1.py";
    world.write(path, "\u{feff}\u{3000}say('😀😀 é', secret)  \r\nrest()\r\n");
    objects_to(&world, path, "secret", "Leaks");
    std::os::unix::fs::symlink(&world.repo, world.root.join("link")).unwrap();
    let scenario = r#"
        Open("../link/页 面/[id] #1.py")
        Act("scan this file")
        Underlined({ "1:say('😀😀 é', secret)" })
        assert(vim.diagnostic.get(0)[1].user_data.lsp.range["end"].character == 22)"#;
    play(&world, false, scenario);
}

#[test]
fn on_request_a_save_reviews_that_file_alone() {
    let world = changed();
    world.write("other [1] *.py", "unrelated_marker = 1\n");
    let scenario = r#"
        Open("shop.py")
        vim.cmd.write()
        Underlined({ "2:return max(prices)" })
        assert(Told("1 finding") == vim.lsp.protocol.MessageType.Log)"#;
    play(&world, true, scenario);
    assert!(world.model.requests().iter().all(|request| !request.text().contains("unrelated_marker")));
}

#[test]
fn a_failure_is_shown_and_clears_nothing_but_a_clean_review_does() {
    let world = changed();
    let faulty = Reply::call(
        "report",
        json!({"summary": "S", "findings": [
            {"path": "shop.py", "quote": "max(prices)", "severity": "P1", "message": "Largest"}
        ]}),
    );
    let clean = Reply::call("report", json!({"summary": "S", "findings": []}));
    world.model.queue(Role::Reviewer, [faulty, Reply::fault(400, "no such model"), clean]);
    let scenario = r#"
        Open("shop.py")
        vim.cmd("Rolegate review")
        Told("1 finding")
        vim.cmd("Rolegate review")
        assert(Told("no such model") == vim.lsp.protocol.MessageType.Error)
        Underlined({ "2:return max(prices)" })
        vim.cmd("Rolegate review")
        Underlined({})
        vim.fn.writefile({ "[rolls]" }, vim.env.HOME .. "/.config/rolegate/config.toml")
        vim.cmd("Rolegate review")
        assert(Told("rolls") == vim.lsp.protocol.MessageType.Error)"#;
    play(&world, false, scenario);
}

#[test]
fn a_finding_that_is_marked_wrong_stays_away() {
    let world = changed();
    let scenario = r#"
        Open("README.md")
        vim.cmd("Rolegate review")
        Told("1 finding")
        Open("shop.py")
        Underlined({ "2:return max(prices)" })
        vim.fn.cursor(2, 8)
        Act("is wrong")
        Underlined({})"#;
    play(&world, false, scenario);
    world.rolegate(&["review"]).exits(0);
}

#[test]
fn removed_code_is_marked_where_it_stood() {
    let world = changed();
    world.commit(&[("shop.py", "def pay(user):\n    check(user)\n    return send(user)\n")]);
    world.write("shop.py", "# Pays\ndef pay(user):\n    return send(user)\n");
    objects_to(&world, "shop.py", "check(user)", "Unchecked");
    let scenario = r#"
        Open("shop.py")
        vim.cmd("Rolegate review")
        Underlined({ "3:" })
        vim.fn.append(2, "    check(user)")
        Underlined({})"#;
    play(&world, false, scenario);
}

#[test]
fn a_save_reviews_neither_the_same_text_again_nor_a_tasks_worktree() {
    let world = changed();
    let worktree = worktree_of(&world, &world.ready("Add a file", &["echo 1 > one.txt"]));
    let before = world.model.requests_of(Role::Reviewer).len();
    let scenario = r#"
        Open("shop.py")
        vim.cmd.write()
        Told("1 finding")
        vim.cmd.write()
        Open("README.md")
        vim.fn.append(1, "More")
        vim.cmd.write()
        Told("0 findings")
        Open("WORKTREE/shop.py")
        vim.fn.append(0, "import developers_own")
        vim.cmd.write()
        Act("scan this file")
        Told("rolegate diff 1")"#;
    play(&world, true, &scenario.replace("WORKTREE", worktree.to_str().unwrap()));
    assert_eq!(world.model.requests_of(Role::Reviewer).len(), before + 2);
    assert!(!world.model.was_shown(Role::Reviewer, "developers_own"));
}
