use std::fs;

use super::*;

/// A machine with no settings, and these variables set.
fn bare(mut world: World, variables: &[(&str, &str)]) -> World {
    fs::remove_file(world.config_file()).unwrap();
    world.env.extend(variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    // No agent that this machine happens to have.
    let programs = ["git", "bwrap", "cp"].map(|name| (name, which::which(name).unwrap()));
    install(&mut world, &programs.each_ref().map(|(name, path)| (*name, path.as_path())));
    world.env.insert("PATH".into(), world.root.join("bin").display().to_string());
    world
}

fn with_a_key() -> World {
    bare(world(), &[("ANTHROPIC_API_KEY", KEY)])
}

fn own(world: &World) -> Value {
    toml::from_str(&fs::read_to_string(world.config_file()).unwrap()).unwrap()
}

fn shared(world: &World) -> Value {
    toml::from_str(&world.read(".pm/config.toml")).unwrap()
}

/// The models of the first developer and the first reviewer.
fn models(settings: &Value) -> Value {
    let model = |role: &str| settings["agents"][settings["roles"][role][0].as_str().unwrap()]["model"].clone();
    json!([model("developers"), model("reviewers")])
}

#[test]
fn a_first_task_merges_through_a_gateway_with_no_settings_written_by_hand() {
    let mut world = world();
    world.model = Model::of(Vendor::OpenAi);
    let (url, path) = (world.model.url(), world.env["PATH"].clone());
    let world = bare(world, &[("OPENAI_API_KEY", KEY), ("OPENAI_BASE_URL", &url)]);
    let said = world.rolegate(&["init", "--yes"]).exits(0).says("OPENAI_API_KEY");
    assert!(!format!("{said:?}{}", own(&world)).contains(KEY) && world.model.requests().is_empty());

    let mut world = world;
    world.env.insert("PATH".into(), path);
    world.rolegate(&["doctor"]).exits(0);
    let id = world.ready("Add a file", &["echo new > new.txt"]);
    world.rolegate(&["merge", &id]).exits(0);
    let model_of = |role| world.model.requests_of(role)[0].model().to_owned();
    assert_ne!(model_of(Role::Developer), model_of(Role::Reviewer));
}

#[test]
fn a_start_script_is_written_for_try() {
    let world = with_a_key();
    world.commit(&[("package.json", r#"{"scripts": {"dev": "vite"}}"#)]);
    world.rolegate(&["init", "--yes"]).exits(0).says("`rolegate try`: npm run dev");
    assert_eq!(shared(&world)["start"], "npm run dev");
}

#[test]
fn two_vendors_give_one_model_each_and_one_gives_both() {
    let one = with_a_key();
    one.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(models(&own(&one)), json!(["claude-sonnet-5-6", "claude-opus-5-6"]));

    let two = bare(world(), &[("GEMINI_API_KEY", KEY), ("OPENAI_API_KEY", KEY), ("ANTHROPIC_API_KEY", " ")]);
    two.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(models(&own(&two)), json!(["gpt-6.2-sol", "gemini-3.8-flash"]));

    let routed = bare(world(), &[("ANTHROPIC_API_KEY", KEY), ("OPENROUTER_API_KEY", KEY)]);
    routed.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(models(&own(&routed)), json!(["claude-sonnet-5-6", "claude-opus-5-6"]));
}

#[test]
fn with_no_key_the_agents_on_path_play_the_roles() {
    let mut world = bare(world(), &[]);
    install(&mut world, &[("claude", &installed("agents/bin/claude")), ("codex", &installed("agents/bin/codex"))]);
    world.rolegate(&["init", "--yes"]).exits(0).says("Agents: claude, codex").says("`rolegate login reader` signs in");
    let agents = &own(&world)["agents"];
    assert_eq!([&agents["writer"]["kind"], &agents["reader"]["kind"]], ["claude-code", "codex"]);
    world.rolegate(&["doctor"]).exits(1).says("FAILED  agent writer").says("rolegate login");
}

#[test]
fn with_no_usable_key_it_says_what_to_do() {
    let world = bare(world(), &[("OPENAI_API_KEY", KEY), ("OPENAI_BASE_URL", "http://me:hunter2@127.0.0.1/v1")]);
    let said = world.rolegate(&["init", "--yes"]).exits(1).says("OPENAI_BASE_URL must start with").says("Export a key");
    assert!(!world.config_file().exists() && !world.repo.join(".pm").exists());
    assert!(!format!("{said:?}").contains("hunter2"));
}

#[test]
fn a_key_that_needs_an_address_says_which_variable_gives_it() {
    let world = bare(world(), &[("AZURE_OPENAI_API_KEY", KEY), ("AWS_BEARER_TOKEN_BEDROCK", KEY)]);
    world.rolegate(&["init", "--yes"]).exits(1).says("AZURE_OPENAI_ENDPOINT").says("AWS_REGION");
}

#[test]
fn the_checks_are_written_and_a_second_run_changes_nothing() {
    let world = with_a_key();
    world.commit(&[("package.json", r#"{"scripts": {"test": "node test.js"}}"#), ("package-lock.json", "{}")]);
    world.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(shared(&world), json!({"setup": ["npm ci --no-audit --no-fund"], "checks": ["npm test"]}));
    let files = || [fs::read_to_string(world.config_file()).unwrap(), world.read(".pm/config.toml")];
    let first = files();
    assert!(first.iter().all(|file| file.starts_with("# ")));
    world.rolegate(&["init"]).exits(0).says("nothing to add");
    assert_eq!(files(), first);
}

#[test]
fn what_is_better_inferred_is_left_out() {
    let rust = with_a_key();
    rust.commit(&[("Cargo.toml", "")]);
    rust.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(shared(&rust), json!({"checks": ["cargo test --workspace"]}));

    let unborn = bare(World::unborn(BINARY), &[("ANTHROPIC_API_KEY", KEY)]);
    unborn.rolegate(&["init", "--yes"]).exits(0).says("untested");
    assert_eq!(shared(&unborn), json!({}));
}

#[test]
fn with_a_tool_missing_for_one_of_several_projects_all_is_left_to_inference() {
    let mut world = with_a_key();
    install(&mut world, &[("make", &which::which("make").unwrap())]);
    world.commit(&[("core/Makefile", "test:"), ("web/package.json", r#"{"scripts": {"test": "jest"}}"#)]);
    world.rolegate(&["init", "--yes"]).exits(0).says("Not on PATH, and needed to set up and test the base: node");
    assert_eq!(shared(&world), json!({}));
}

#[test]
fn where_no_check_is_inferred_it_asks_someone_who_can_answer() {
    for (arguments, typed, written) in [
        (&["init"][..], " ./run \"all\"\ny\n", json!({"checks": ["./run \"all\""]})),
        (&["init"], "\ny\n", json!({})),
        (&["init", "--yes"], "./run\n", json!({})),
    ] {
        let world = with_a_key();
        let terminal = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let mut command = portable_pty::CommandBuilder::new(BINARY);
        command.args(arguments);
        command.cwd(&world.repo);
        command.env_clear();
        world.env.iter().for_each(|(name, value)| command.env(name, value));
        let mut child = terminal.slave.spawn_command(command).unwrap();
        let mut keyboard = terminal.master.take_writer().unwrap();
        keyboard.write_all(typed.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(shared(&world), written);
    }
}

#[test]
fn outside_a_repository_it_writes_the_users_file() {
    let world = with_a_key();
    run(world.command(BINARY).args(["init", "--yes"]).current_dir(&world.home)).exits(0).says("Only your own");
    assert_eq!(own(&world)["roles"]["pm"], "writer");
    assert!(!world.home.join(".pm").exists());
}

#[test]
fn the_users_text_stays_in_its_encoding_behind_its_link() {
    let text = "\u{feff}# 我的设置\r\n[limits]\r\nparallel   = 2 # café\r\n\r\n# stall = '1m'\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for saved in [text.as_bytes(), &little, &big, b"# only a comment", b"[limits]\nparallel = 2"] {
        let world = with_a_key();
        let dotfile = world.home.join("dotfile.toml");
        fs::write(&dotfile, saved).unwrap();
        std::os::unix::fs::symlink(&dotfile, world.config_file()).unwrap();
        world.rolegate(&["init", "--yes"]).exits(0);
        let now = fs::read(&dotfile).unwrap();
        let read = encoding_rs::UTF_8.decode(&now).0;
        assert!(now.starts_with(saved) && read.contains("[roles]"), "{read}");
        assert!(!read.contains('\r') || read.matches('\n').count() == read.matches("\r\n").count());
    }
}

#[test]
fn the_users_own_agents_and_roles_come_first() {
    let provider = "providers = { mine = { kind = 'anthropic', base_url = 'http://127.0.0.1:1', api_key_env = 'ANTHROPIC_API_KEY' } }";
    let agent = "agents.reader = { provider = 'mine', model = 'Claude-Sonnet-5.6' }";
    for roles in
        ["roles = { developers = ['reader'] }", "roles.developers = ['reader']", "[roles]\nreviewers = [] # later"]
    {
        let world = with_a_key();
        fs::write(world.config_file(), format!("{provider}\n{agent}\n{roles}\n")).unwrap();
        world.rolegate(&["init", "--yes"]).exits(0);
        let settings = own(&world);
        assert_eq!(settings["roles"], json!({"pm": "reader", "developers": ["reader"], "reviewers": ["reader-2"]}));
        let added = json!({"provider": "mine", "model": "claude-opus-5-6", "context_tokens": 200_000});
        assert_eq!(settings["agents"]["reader-2"], added);
        assert_eq!(fs::read_to_string(world.config_file()).unwrap().contains("# later"), roles.contains("# later"));
    }
}

#[test]
fn a_comment_stays_under_its_own_table() {
    let world = with_a_key();
    let written =
        "[providers.p]\nkind = 'ollama'\n\n[agents.a]\nprovider = 'p'\nmodel = 'm'\n\n[limits]\n# parallel = 2\n";
    fs::write(world.config_file(), written).unwrap();
    world.rolegate(&["init", "--yes"]).exits(0);
    assert!(fs::read_to_string(world.config_file()).unwrap().starts_with(written));
    assert_eq!(models(&own(&world)), json!(["m", "claude-sonnet-5-6"]));
}

#[test]
fn the_repositorys_own_commands_stay() {
    let world = with_a_key();
    world.commit(&[("package.json", r#"{"scripts": {"test": "jest"}}"#)]);
    world.write(".pm/config.toml", "setup = [] # vendored\n\n[limits]\nparallel = 1\n");
    world.rolegate(&["init", "--yes"]).exits(0);
    assert_eq!(shared(&world), json!({"setup": [], "checks": ["npm test"], "limits": {"parallel": 1}}));
}

#[test]
fn nothing_is_written_past_a_mistake_a_link_or_a_no() {
    let world = with_a_key();
    world.rolegate_with_input(&["init"], "n\n").exits(1).says("Nothing was written");
    world.rolegate(&["init"]).exits(1).says("--yes");
    std::os::unix::fs::symlink(&world.home, world.repo.join(".pm")).unwrap();
    world.rolegate(&["init", "--yes"]).exits(2).says("leads out of the checkout");
    assert!(!world.config_file().exists() && !world.home.join("config.toml").exists());

    for (saved, cause) in [(&b"[rolls]\n"[..], "rolls"), (b"# caf\xe9\n", "not UTF-8")] {
        fs::write(world.config_file(), saved).unwrap();
        world.rolegate(&["init", "--yes"]).exits(2).says(cause);
        assert_eq!(fs::read(world.config_file()).unwrap(), saved);
    }
}

#[test]
fn only_the_users_answer_turns_on_pushing() {
    let world = bare(world(), &[("ANTHROPIC_API_KEY", KEY), ("GH_TOKEN", KEY)]);
    world.git(&["remote", "add", "origin", "git@github.com:org/name.git"]);
    world.rolegate(&["init", "--yes"]).exits(0).says("--forge github");
    assert_eq!(own(&world)["forges"], Value::Null);
    world.rolegate_with_input(&["init"], "y\ny\n").exits(0);
    assert_eq!(own(&world)["forges"], json!({"github.com": {"kind": "github", "token_env": "GH_TOKEN"}}));

    world.git(&["remote", "set-url", "origin", "https://git.example.org:8443/org/name.git"]);
    world.rolegate(&["init", "--yes", "--forge", "github"]).exits(0);
    assert_eq!(own(&world)["forges"]["git.example.org:8443"], json!({"kind": "github"}));
}

#[test]
fn a_dangling_link_and_a_read_only_file_are_left_alone() {
    let world = with_a_key();
    let dotfile = world.home.join("dotfile.toml");
    std::os::unix::fs::symlink(&dotfile, world.config_file()).unwrap();
    world.rolegate(&["init", "--yes"]).exits(2).says("dotfile.toml, which does not exist");
    assert!(world.config_file().is_symlink());

    fs::write(&dotfile, "# Mine\n").unwrap();
    fs::set_permissions(&dotfile, std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
    world.rolegate(&["init", "--yes"]).exits(1).says("read-only");
    assert!(fs::read_to_string(dotfile).unwrap() == "# Mine\n" && !world.repo.join(".pm").exists());
}
