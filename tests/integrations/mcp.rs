use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, ClientRequest};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{RoleClient, ServiceExt};

use super::*;

struct Client {
    service: RunningService<RoleClient, ()>,
    server: tokio::process::Child,
}

impl Client {
    /// From another directory, as some hosts start their servers.
    async fn start(world: &World) -> Self {
        Self::start_in(world, &world.repo).await
    }

    async fn start_in(world: &World, directory: &Path) -> Self {
        let mut command = tokio::process::Command::from(world.command(BINARY));
        command.arg("mcp").arg(directory).current_dir(&world.home).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.kill_on_drop(true).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        Self { service: ().serve(pipes).await.unwrap(), server }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = self.service.call_tool(request).await.unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }

    async fn status(&self, arguments: Value) -> Value {
        serde_json::from_str(&self.call("status", arguments).await.unwrap()).unwrap()
    }
}

#[tokio::test]
async fn a_client_reviews_and_scans() {
    let world = world();
    world.write("shop.py", "def total(prices):\n    return max(prices)\n");
    objects_to(&world, "shop.py", "max(prices)", "Takes the largest");
    let client = Client::start(&world).await;

    assert!(client.call("review", json!({"preview": true})).await.unwrap().contains("shop.py (+1 -1)"));
    assert!(world.model.requests().is_empty());
    for (tool, arguments) in [("review", json!({"background": "It sums"})), ("scan", json!({"paths": ["shop.py"]}))] {
        let said = client.call(tool, arguments).await.unwrap();
        assert!(said.starts_with("request_changes") && said.contains("shop.py:2: P1"), "{said}");
    }
    assert!(world.model.was_shown(Role::Reviewer, "It sums"));
    assert!(client.call("review", json!({"commit": "HEAD"})).await.unwrap().starts_with("approve"));

    world.model.script(|_| Some(Reply::fault(400, "no such model")));
    let said = client.call("review", json!({})).await.unwrap_or_else(|error| error);
    assert!(said.contains("no such model") && !said.starts_with("approve"), "{said}");
}

#[tokio::test]
async fn a_wrong_call_gets_its_cause_and_the_server_goes_on() {
    let world = world();
    let mut client = Client::start(&world).await;
    for (tool, arguments, cause) in [
        ("review", json!({"commit": "HEAD", "from": "main"}), "no single change"),
        ("review", json!({"commit": "nope"}), "names no commit"),
        ("review", json!({"pr": 1, "post": true}), "`post`"),
        ("review", json!({"exclude_models": ["model-b"]}), "leaves no reviewer"),
        ("scan", json!({"paths": ["../home/.gitconfig"]}), "outside this repository"),
        ("scan", json!({"paths": []}), "is empty"),
        ("add_tasks", json!({"title": "T", "tasks": []}), "0 tasks"),
        ("status", json!({"task": "7"}), "PM-task-007"),
    ] {
        let error = client.call(tool, arguments).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(world.model.requests().is_empty());
    client.service.cancel().await.unwrap();
    assert!(client.server.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_client_queues_work_and_only_the_user_merges_it() {
    let world = world();
    let (base, client) = (world.tip("main"), Client::start(&world).await);
    let names: Vec<_> = client.service.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
    assert_eq!(names, ["review", "scan", "add_tasks", "status"]);

    world.model.develop("first-body", &["echo 1 > one.txt"]);
    let said =
        client.call("add_tasks", json!({"title": "One", "tasks": [{"title": "One", "body": "first-body"}]})).await;
    assert!(said.as_ref().unwrap().contains("PM-task-001") && said.unwrap().contains("`rolegate run`"));
    let lock = std::fs::File::open(world.repo.join(".git/rolegate/supervisor.lock")).unwrap();
    lock.try_lock().unwrap();
    drop(lock);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(client.status(json!({})).await["tasks"][0]["state"], "ready");

    let order = json!({"title": "merge", "tasks": [{"title": "merge 1", "body": "merge", "after_open": ["1"]}]});
    client.call("add_tasks", order).await.unwrap();
    for tool in ["merge", "allow", "say"] {
        assert!(client.call(tool, json!({"task": "1"})).await.unwrap_err().contains("There is no tool"));
    }
    world.rolegate(&["run"]).exits(0);
    assert_eq!(world.tip("main"), base);
    assert!(world.events().iter().all(|event| event["actor"] != "user"));

    world.rolegate(&["merge", "1"]).exits(0);
    assert_eq!(client.status(json!({"task": "1"})).await["task"]["merge_commit"], world.tip("main"));
}

#[tokio::test]
async fn calls_at_once_each_get_their_own_task() {
    let world = world();
    let client = Client::start(&world).await;
    let add = |_| client.call("add_tasks", json!({"title": "T", "tasks": [{"title": "T", "body": "B"}]}));
    let results = futures::future::join_all((0..8).map(add)).await;
    let distinct: std::collections::BTreeSet<_> = results.into_iter().map(Result::unwrap).collect();
    assert_eq!((distinct.len(), world.tasks().len()), (8, 8));
}

#[tokio::test]
async fn a_cancelled_review_calls_no_more_models() {
    let world = world();
    world.write("shop.py", "def total(prices):\n    return max(prices)\n");
    objects_to(&world, "shop.py", "max(prices)", "Takes the largest");
    let (asked, mut was_asked) = tokio::sync::mpsc::unbounded_channel();
    let gate = std::sync::Arc::new(std::sync::OnceLock::new());
    let held = gate.clone();
    world.model.script(move |_| {
        asked.send(()).unwrap();
        held.wait();
        None
    });
    let mut client = Client::start(&world).await;
    let request = ClientRequest::CallToolRequest(rmcp::model::Request::new(CallToolRequestParams::new("review")));
    let call = client.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap();
    was_asked.recv().await.unwrap();
    call.cancel(None).await.unwrap();
    client.status(json!({})).await;
    gate.set(()).unwrap();

    client.call("review", json!({"commit": "HEAD"})).await.unwrap();
    client.service.cancel().await.unwrap();
    assert!(client.server.wait().await.unwrap().success());
    assert!(world.model.requests_of(Role::FactCheck).is_empty());
}

#[tokio::test]
async fn a_tasks_worktree_is_never_taken_for_the_repository() {
    let world = world();
    let task = world.ready("Add a file", &["echo 1 > one.txt"]);
    let (worktree, asked) = (worktree_of(&world, &task), world.model.requests().len());
    let client = Client::start_in(&world, &worktree).await;
    for (tool, arguments) in
        [("review", json!({})), ("review", json!({"from": "main"})), ("scan", json!({"paths": ["."]}))]
    {
        assert!(client.call(tool, arguments).await.unwrap_err().contains("`rolegate diff 1`"));
    }
    for command in [&["review"][..], &["review", "--commit", "HEAD"], &["scan", "--preview"]] {
        run(world.command(BINARY).args(command).current_dir(&worktree)).exits(2).says("`rolegate diff 1`");
    }
    assert_eq!(world.model.requests().len(), asked);
    assert_eq!(client.status(json!({})).await["tasks"][0]["state"], "ready");
    assert!(client.call("review", json!({"commit": "main"})).await.unwrap().starts_with("approve"));
}

#[tokio::test]
async fn the_served_repository_supplies_no_agent() {
    let mut world = world();
    world.write("bin/planted", "#!/bin/sh\n");
    run(world.command("chmod").args(["+x", "bin/planted"])).exits(0);
    world.env.insert("PATH".into(), format!("{}/bin:{}", world.repo.display(), world.env["PATH"]));
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    let settings = settings.replace("[agents.b]\n", "[agents.b]\nkind = 'command'\ncommand = ['planted']\n");
    std::fs::write(world.config_file(), settings).unwrap();
    let error = Client::start(&world).await.call("review", json!({})).await.unwrap_err();
    assert!(error.contains("not installed outside the repository"), "{error}");
}

#[tokio::test]
async fn reviews_and_tasks_share_the_days_tokens() {
    let (reviewed, worked) = (world(), world());
    reviewed.rolegate(&["scan", "shop.py"]).exits(0);
    worked.ready("Add a file", &["echo 1 > one.txt"]);
    for world in [reviewed, worked] {
        world.configure("[limits]\nday_tokens = 1");
        let asked = world.model.requests().len();
        let said = Client::start(&world).await.call("review", json!({"commit": "HEAD"})).await;
        assert!(said.unwrap_or_else(|error| error).contains("`day_tokens` (1) is spent"));
        world.rolegate(&["say", "Hello"]).exits(1).says("day_tokens");
        assert_eq!(world.model.requests().len(), asked);
    }
}

#[tokio::test]
async fn a_pull_request_is_reviewed_by_the_rules_at_the_tip_of_its_base() {
    let world = world();
    world.commit(&[(".pm/config.toml", "skip = ['one.py']")]);
    world.ready("Add files", &["echo 1 > one.py; echo 2 > two.py"]);
    world.commit(&[(".pm/config.toml", "")]);
    let said = Client::start(&world).await.call("review", json!({"pr": 1, "preview": true})).await.unwrap();
    assert!(said.contains("one.py (+1 -0)"), "{said}");
    world.rolegate(&["review", "--pr", "1", "--preview"]).exits(0).says("one.py (+1 -0)");
}
