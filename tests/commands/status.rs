//! `status`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn before_the_first_task() {
    let story = Story::new();
    assert_snapshot!(story.run_each(&["status", "status --json"]), @r#"
    $ rolegate status
    There are no tasks yet. Tell the PM what you want with `rolegate say TEXT`.

    $ rolegate status --json
    {
      "version": 1,
      "iterations": []
    }
    "#);
}

#[test]
fn tasks_in_each_state() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("merge 1");
    story.world.ready("Add tips", &["echo 'TIP = 0.1' > tips.py"]);
    story.world.add("Set a currency", &[]);
    story.developer_asks("Francs or euros?");
    story.given("run");
    story.world.add("Add coupons", &[]);
    story.given("cancel 4");
    story.world.add("Print receipts", &[]);
    assert_snapshot!(story.run("status"), @r"
    $ rolegate status
    iter-001  Add tax
      PM-task-001  merged  Add tax  price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
    iter-002  Add tips
      PM-task-002  ready  Add tips  price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
    iter-003  Set a currency
      PM-task-003  blocked  Set a currency  price unknown, 1.1k tokens (developer 1.1k tokens)
    iter-004  Add coupons
      PM-task-004  cancelled  Add coupons
    iter-005  Print receipts
      PM-task-005  queued  Print receipts

    Today: price unknown, 7.7k tokens (developer 5.5k tokens, reviewer 2.2k tokens)
    Calls of model-a, model-b had no price, so only the token limits count them. Set an agent's `price` for its next calls.

    PM-task-002 is ready: Add tips
      │ Did as the task says.
      files   tips.py +1 -0
      checks  none, so the change is untested
      review  approve
      models  model-a wrote it, model-b reviewed it
      cost    price unknown, 3.3k tokens (developer 2.2k tokens, reviewer 1.1k tokens)
      commit  1111111111 on pm/task-002-add-tips
      into    main
      Say `merge 2`, or read it first with `rolegate diff 2`.

    PM-task-003 is blocked: Set a currency
      │ The developer asks: Francs or euros?
      Reply with `rolegate answer 3 TEXT`.
    ");
}

#[test]
fn a_ready_and_a_blocked_task_as_json() {
    let story = Story::new();
    story.set_check("test -e shop.py");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add("Set a currency", &[]);
    story.developer_asks("Francs or euros?");
    story.given("run");
    assert_snapshot!(story.run("status --json"), @r###"
    $ rolegate status --json
    {
      "version": 1,
      "iterations": [
        {
          "id": "iter-001",
          "title": "Add tax",
          "request": "Add tax\n\nThe body of «Add tax».",
          "tasks": [
            {
              "id": "PM-task-001",
              "title": "Add tax",
              "after": [],
              "state": "ready",
              "waiting_for": null,
              "refused_hosts": [],
              "paused_until": null,
              "branch": "pm/task-001-add-tax",
              "worktree": "$ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-001",
              "head": "1111111111111111111111111111111111111111",
              "chosen_developer": null,
              "developer_models": [
                "model-a"
              ],
              "pr": {
                "number": 1,
                "title": "Add tax (PM-task-001)",
                "base": "main",
                "url": null
              },
              "reviews": [
                {
                  "start": "2222222222222222222222222222222222222222",
                  "head": "1111111111111111111111111111111111111111",
                  "agent": "b",
                  "verified": true,
                  "comment": "## Approved\n\nNothing stands out\n\nCommit 1111111111111111111111111111111111111111, reviewed by model-b. No findings. 1 file reviewed, 0 skipped, 0 failed.",
                  "verdict": "approve",
                  "severity": "none",
                  "summary": "Nothing stands out",
                  "blockers": [],
                  "suggestions": [],
                  "reviewer_model": "model-b",
                  "coverage": {
                    "reviewed": [
                      "tax.py"
                    ],
                    "skipped": [],
                    "failed": []
                  }
                }
              ],
              "merge_commit": null,
              "usage": {
                "input_tokens": 3000,
                "output_tokens": 300,
                "cached_tokens": 0,
                "cache_write_tokens": 0,
                "cost_usd": null,
                "known_usd": 0.0,
                "subscription": false
              },
              "usage_by_role": {
                "developer": {
                  "input_tokens": 2000,
                  "output_tokens": 200,
                  "cached_tokens": 0,
                  "cache_write_tokens": 0,
                  "cost_usd": null,
                  "known_usd": 0.0,
                  "subscription": false
                },
                "reviewer": {
                  "input_tokens": 1000,
                  "output_tokens": 100,
                  "cached_tokens": 0,
                  "cache_write_tokens": 0,
                  "cost_usd": null,
                  "known_usd": 0.0,
                  "subscription": false
                }
              }
            }
          ]
        },
        {
          "id": "iter-002",
          "title": "Set a currency",
          "request": "Set a currency\n\nThe body of «Set a currency».",
          "tasks": [
            {
              "id": "PM-task-002",
              "title": "Set a currency",
              "after": [],
              "state": "blocked",
              "waiting_for": "The developer asks: Francs or euros?\nReply with `rolegate answer 2 TEXT`.",
              "refused_hosts": [],
              "paused_until": null,
              "branch": null,
              "worktree": "$ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-002",
              "head": null,
              "chosen_developer": null,
              "developer_models": [
                "model-a"
              ],
              "pr": null,
              "reviews": [],
              "merge_commit": null,
              "usage": {
                "input_tokens": 1000,
                "output_tokens": 100,
                "cached_tokens": 0,
                "cache_write_tokens": 0,
                "cost_usd": null,
                "known_usd": 0.0,
                "subscription": false
              },
              "usage_by_role": {
                "developer": {
                  "input_tokens": 1000,
                  "output_tokens": 100,
                  "cached_tokens": 0,
                  "cache_write_tokens": 0,
                  "cost_usd": null,
                  "known_usd": 0.0,
                  "subscription": false
                }
              }
            }
          ]
        }
      ]
    }
    "###);
}

#[test]
fn every_repository_from_any_folder() {
    let mut story = Story::new();
    assert_snapshot!(story.run("status --everywhere"), @r"
    $ rolegate status --everywhere
    No repository has an open task.
    ");
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.run_unread(&["run"]);
    let first = story.world.repo.clone();
    for name in ["blog", "removed"] {
        story.world.git(&["clone", "-q", ".", &format!("../{name}")]);
        story.world.repo = story.world.root.join(name);
        story.world.add("Write a post", &[]);
    }
    std::fs::remove_dir_all(&story.world.repo).unwrap();
    story.world.repo = story.world.home.clone();
    assert_snapshot!(story.run("status --everywhere"), @r"
    $ rolegate status --everywhere
    $ROOT/blog
      PM-task-001  queued  Write a post

    $ROOT/repo
      PM-task-001  ready  Add tax
    ");
    // A line is no card.
    story.world.repo = first;
    story.world.rolegate(&["merge", "1"]).exits(1);
}
