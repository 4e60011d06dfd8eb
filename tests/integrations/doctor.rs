use support::KEY;
use support::github::Github;

use super::*;

#[test]
fn it_calls_each_model_and_runs_the_checks_on_the_base() {
    let mut world = world();
    let (_github, _hosted) = Github::host(&mut world);
    world.write(".pm/config.toml", "setup = ['touch made']\nchecks = ['test -f made', 'test -f shop.py']");
    std::fs::remove_file(world.repo.join("shop.py")).unwrap();
    let said = world.rolegate(&["doctor"]).exits(0).says("model-b answered").says("they pass on the base");
    assert!(said.stdout.lines().any(|line| line.starts_with("ok      forge") && line.contains(", as ")), "{said:?}");
    let mut asked: Vec<_> = world.model.requests().iter().map(|request| request.model().to_owned()).collect();
    asked.sort();
    assert_eq!(asked, ["model-a", "model-b", "model-c", "model-pm"]);
    assert!(world.tasks().is_empty() && !world.repo.join("made").exists());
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
    assert!(said.matches("Fix: ").count() == 3 && !said.contains(KEY), "{said}");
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

#[test]
fn all_is_not_well_without_a_pm() {
    let world = world();
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    std::fs::write(world.config_file(), settings.replace("pm = 'pm'\n", "")).unwrap();
    world.rolegate(&["doctor"]).exits(1).says("FAILED  roles").says("set `pm`");
    std::fs::write(world.config_file(), "").unwrap();
    world.rolegate(&["doctor"]).exits(1).says("Fix: Run `rolegate init`");
}
