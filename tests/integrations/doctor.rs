use support::github::{Github, Method, Rules, Token};

use super::*;

#[test]
fn it_calls_each_model_and_runs_the_checks_on_the_base() {
    let mut world = world();
    let (_github, _hosted) = Github::host(&mut world);
    calls_the_tool_of_doctor(&world);
    world.write(".pm/config.toml", "setup = ['touch made']\nchecks = ['test -f made', 'test -f shop.py']");
    std::fs::remove_file(world.repo.join("shop.py")).unwrap();
    let said = world.rolegate(&["doctor"]).exits(0).says("model-b answered").says("they pass on the base");
    assert!(said.stdout.lines().any(|line| line.starts_with("ok      forge") && line.contains(", as ")), "{said:?}");
    let answered = world.model.requests().into_iter().filter(|request| request.result().is_some());
    let mut asked: Vec<_> = answered.map(|request| request.model().to_owned()).collect();
    asked.sort();
    assert_eq!(asked, ["model-a", "model-b", "model-c", "model-pm"]);
    assert!(world.tasks().is_empty() && !world.repo.join("made").exists());
}

#[test]
fn it_names_each_missing_permission_and_what_the_base_asks_for() {
    let mut world = world();
    let (github, _hosted) = Github::host(&mut world);
    calls_the_tool_of_doctor(&world);
    let mut held = vec!["contents=write", "pull_requests=write", "statuses=read", "actions=read"];
    github.set(|github| {
        github.tokens.insert("bot", Token::FineGrained(held.clone()));
        let (checks, queue) = (vec!["lint", "unit"], Some(Method::Squash));
        github.rulesets = vec![Rules { checks, queue, approvals: 1, dismiss_on_push: true, ..Rules::default() }];
    });
    world
        .rolegate(&["doctor"])
        .exits(0)
        .says("ok      permissions: may push, open PRs, merge, set labels, resolve threads, read statuses, read Actions")
        .says("can't write to issues, so a task's issue stays open after the merge")
        .says("Fix: Give the token `issues=write`.")
        .says("can't read check runs, so it sees workflows and statuses")
        .says("main asks for the checks lint, unit; 1 approval after the last push. It takes merges through its merge queue.");

    held.pop();
    github.set(|github| drop(github.tokens.insert("bot", Token::FineGrained(held))));
    world.rolegate(&["doctor"]).exits(1).says("can't read Actions, so it can't tell whether CI has passed");

    github.set(|github| github.renamed_to = Some("acme/store"));
    world.rolegate(&["doctor"]).exits(1).says("bot/shop is now acme/store").says("git remote set-url origin http://");
}

#[test]
fn a_plan_that_has_no_rulesets_is_no_missing_permission() {
    let mut world = world();
    let (github, _hosted) = Github::host(&mut world);
    calls_the_tool_of_doctor(&world);
    github.set(|github| github.free_plan = true);
    assert!(!world.rolegate(&["doctor"]).exits(0).says("read check runs").stdout.contains("rulesets"));
}

#[test]
fn it_claims_no_merge_that_the_account_or_the_repository_rules_out() {
    let mut world = world();
    let (github, _hosted) = Github::host(&mut world);
    calls_the_tool_of_doctor(&world);
    github.set(|github| github.forbidden_methods = Method::ALL.into());
    world.rolegate(&["doctor"]).exits(1).says("main takes merges in no way that rolegate has");
    github.set(|github| _ = github.roles.insert("bot", support::github::Role::Read));
    world.rolegate(&["doctor"]).exits(1).says("permissions: may read statuses").says("can't push");
}

#[test]
fn it_goes_on_after_each_failure_and_gives_its_fix() {
    let world = world();
    world.model.script(|request| match request.model() {
        "model-a" => Some(Reply::fault(401, &format!("bad key {KEY}"))),
        "model-c" => Some(Reply::fault(503, "overloaded")),
        _ => None,
    });
    world.write(".pm/config.toml", "checks = ['echo broken-$((1+1)); false']");
    let said = world.rolegate(&["doctor"]).exits(1).says("MODEL_KEY").says("model-b answered").says("broken-2").stdout;
    let failed: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("FAILED  ")).collect();
    assert_eq!(failed, ["agent a", "agent c", "checks"]);
    assert!(said.matches("Fix: ").count() == 3 + said.matches("\nwarning ").count() && !said.contains(KEY), "{said}");
}

#[test]
fn a_machine_without_its_tools_is_told_of_each() {
    let mut world = world();
    let (_github, _hosted) = Github::host(&mut world);
    world.env.retain(|name, _| ["HOME", "MODEL_KEY"].contains(&name.as_str()));
    world.env.insert("PATH".into(), world.home.display().to_string());
    let said = world.rolegate(&["doctor"]).exits(1).says("bubblewrap").says("untried checks").stdout;
    for subject in ["git", "sandbox", "forge"] {
        assert!(said.contains(&format!("FAILED  {subject}\n")), "{said}");
    }
}

#[test]
fn a_fault_that_stops_two_things_is_one_thing_to_mend() {
    let world = world();
    world.git(&["remote", "add", "origin", "http://127.0.0.1:9/shop/shop.git"]);
    world.configure("[forges.'127.0.0.1:9']\nkind = 'github'\napp = { id = 7, private_key_file = '~/app.pem' }");
    let doctor = world.rolegate(&["doctor"]).exits(1).says("app.pem");
    doctor.says("FAILED  base: for the same cause as forge").says("1 thing to mend");
}

#[test]
fn a_router_that_answers_with_one_model_is_caught() {
    let world = world();
    world.model.script(|_| Some(Reply { model: Some("cheap".into()), ..Reply::text("ready") }));
    world.rolegate(&["doctor"]).exits(1).says("FAILED  second model").says("cheap answered for the developer");
}

#[test]
fn broken_settings_or_no_repository_leave_the_rest_tried() {
    let world = world();
    run(world.command(BINARY).arg("doctor").current_dir(&world.home))
        .exits(1)
        .says("git init")
        .says("model-a answered");
    world.write(".pm/config.toml", "base = 'trunk'");
    world.rolegate(&["doctor"]).exits(1).says("no branch `trunk`");
    World::unborn(BINARY).rolegate(&["doctor"]).exits(0).says("untested");
    world.configure("[limts]");
    world.rolegate(&["doctor"]).exits(1).says("limts").says("ok      sandbox");
}

/// A user of this vendor, after `init`, for whom all is well.
fn settled(vendor: Vendor) -> World {
    let world = customer_of(vendor);
    world.commit(&[(".pm/config.toml", "checks = ['true']")]);
    world.rolegate(&["init", "--yes"]).exits(0);
    world
}

fn edit_settings(world: &World, old: &str, new: &str) {
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    assert!(settings.contains(old), "{settings}");
    std::fs::write(world.config_file(), settings.replace(old, new)).unwrap();
}

#[track_caller]
fn warns(world: &World, warning: &str) {
    let said = world.rolegate(&["doctor"]).exits(0).says(warning).says("It works, with").stdout;
    assert!(!said.contains("All is well"), "{said}");
}

#[test]
fn a_server_that_refuses_a_tools_result_fails() {
    let world = settled(Vendor::DeepSeek);
    world.model.script(|request| request.result().map(|_| Reply::fault(400, "no second call")));
    world.rolegate(&["doctor"]).exits(1).says("no second call");
    assert_eq!(world.model.requests().len(), 4, "it tried no other way");
}

#[test]
fn each_vendor_that_tells_when_a_model_ends_is_asked() {
    let soon = jiff::ZonedDateTime::now().date() + jiff::ToSpan::days(30);
    for (vendor, model) in [
        (Vendor::Anthropic, "claude-opus-5-6"),
        (Vendor::OpenAi, "gpt-6.1-sol"),
        (Vendor::OpenRouter, "openai/gpt-6.2-sol"),
        (Vendor::Bedrock, "global.anthropic.claude-opus-5-6"),
    ] {
        let world = settled(vendor);
        world.model.retire(model.trim_start_matches("global."), &soon.to_string());
        warns(&world, &format!("{model} ends on {soon}."));
    }
}

#[test]
fn a_retired_model_fails_with_its_date() {
    let world = settled(Vendor::Anthropic);
    world.model.retire("claude-opus-5-6", "2026-01-31");
    world.rolegate(&["doctor"]).exits(1).says("claude-opus-5-6 was retired on 2026-01-31.").says("a newer `model`");
}

#[test]
fn a_model_that_the_vendor_lacks_is_named() {
    for vendor in [Vendor::Anthropic, Vendor::OpenAi, Vendor::Gemini, Vendor::OpenRouter, Vendor::DeepSeek] {
        let world = settled(vendor);
        edit_settings(&world, "model = \"", "model = \"mis");
        world.rolegate(&["doctor"]).exits(1).says("The provider has no mis");
    }
}

#[test]
fn all_is_not_well_over_a_warning() {
    let untested = settled(Vendor::Gemini);
    untested.write(".pm/config.toml", "checks = []");
    warns(&untested, "changes are untested");

    let talker = settled(Vendor::Gemini);
    talker.model.script(|_| Some(Reply::text("Ready.")));
    warns(&talker, "did not call the tool");

    let small = settled(Vendor::Ollama);
    edit_settings(&small, "model = \"qwen3:latest\"", "model = 'qwen3'\ncontext_tokens = 100_000");
    warns(&small, "`context_tokens = 40960`");

    warns(&world(), "The price of model-a is unknown");
}

#[test]
fn all_is_not_well_without_a_pm() {
    let world = world();
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    std::fs::write(world.config_file(), settings.replace("pm = 'pm'\n", "")).unwrap();
    world.rolegate(&["doctor"]).exits(1).says("FAILED  roles").says("set `pm`");
    std::fs::write(world.config_file(), "").unwrap();
    world.rolegate(&["doctor"]).exits(1).says("Fix: Run `rolegate init`");
}

#[test]
fn a_project_whose_tool_is_missing_is_named_and_the_others_are_tried() {
    let world = world();
    world.commit(&[("server/A.csproj", r#"Include="xunit""#), ("client/Makefile", "test:\n\t@true\n")]);
    world.rolegate(&["doctor"]).says("they pass on the base").says("warning tools").says("needs dotnet");
}
