//! What a wrong setting or a missing key prints.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn an_unknown_key() {
    let story = Story::new();
    story.configure("paralel = 2");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    ------- stderr -------
    error: $ROOT/home/.config/rolegate/config.toml has a mistake on line 23: unknown field `paralel`, expected one of `parallel`, `stall`, `review_rounds`, `task_tokens`, `day_tokens`, `task_usd`, `day_usd`, `ci_wait`
    Correct that line. `rolegate manual settings` leads to every key.
    [exit status: 2]
    ");
}

#[test]
fn a_wrong_value_in_the_repository() {
    let story = Story::new();
    story.world.write(".pm/config.toml", "checks = 'make test'\n");
    assert_snapshot!(story.run("run"), @r#"
    $ rolegate run
    ------- stderr -------
    error: $ROOT/repo/.pm/config.toml has a mistake on line 1: invalid type: string "make test", expected a sequence
    Correct that line. `rolegate manual settings` leads to every key.
    [exit status: 2]
    "#);
}

#[test]
fn a_role_names_no_agent() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.edit_settings("reviewers = ['b']", "reviewers = ['d']");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    ------- stderr -------
    error: There is no agent `d`.
    Add [agents.d] to the settings, or name another. The settings have `a`, `b`, `c`, `pm`.
    [exit status: 2]
    ");
}

#[test]
fn a_model_would_review_its_own_work() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.edit_settings("reviewers = ['b']", "reviewers = ['a']");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    ------- stderr -------
    error: The developer `a` has no possible reviewer: each one is the same model, model-a.
    Add an agent with another model to `reviewers` under [roles].
    [exit status: 2]
    ");
}

#[test]
fn a_key_is_missing() {
    let mut story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.env.remove("MODEL_KEY");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    ------- stderr -------
    error: The variable MODEL_KEY is not set, and the provider `scripted` takes its key from it.
    Run `export MODEL_KEY=YOUR_KEY`, then try again.
    [exit status: 2]
    ");
}

#[test]
fn there_are_no_settings() {
    let story = Story::new();
    std::fs::remove_file(story.world.config_file()).unwrap();
    assert_snapshot!(story.run("say Hello"), @r#"
    $ rolegate say Hello
    ------- stderr -------
    error: The settings name no models, so there is no developer and no reviewer.
    Run `rolegate init`, which finds your keys and agents.
    Or write this in ~/.config/rolegate/config.toml, with two models of your choice:

    [providers.main]
    kind = "openai"  # `rolegate manual models` lists the kinds
    api_key_env = "OPENAI_API_KEY"

    [agents.writer]
    provider = "main"
    model = "gpt-6.2-sol"

    [agents.reader]
    provider = "main"
    model = "gpt-6.1-sol"

    [roles]
    pm = "writer"
    developers = ["writer"]
    reviewers = ["reader"]
    [exit status: 2]
    "#);
}
