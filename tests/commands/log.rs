//! `log`.

use insta::assert_snapshot;
use support::{Reply, Role};

use crate::story::Story;

#[test]
fn a_task_from_its_request_to_its_merge() {
    let story = Story::new();
    story.set_check("test -e tax.py");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("merge 1");
    assert_snapshot!(story.run("log"), @r"
    $ rolegate log
    YYYY-MM-DD hh:mm:ss  engine                  the base is main
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  created: Add tax
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  starts from 1111111111
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  handed to model-a
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  its worktree is at 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  began a turn
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  saved the checkpoint 2222222222
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  submitted 2222222222
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  checks passed
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  about to push
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  about to open or update the PR
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  PR 1 is at 2222222222
    YYYY-MM-DD hh:mm:ss  reviewer   PM-task-001  model-b read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  reviewer   PM-task-001  reviewed by model-b: approve
    YYYY-MM-DD hh:mm:ss  reviewer   PM-task-001  about to post the review
    YYYY-MM-DD hh:mm:ss  reviewer   PM-task-001  review posted
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  Test User <user@example.org> gave the word for 2222222222: rolegate merge 1
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  recorded what 2222222222 changes
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  about to merge
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  merged as 3333333333
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  about to clean up
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  cleaned up
    ");
    assert_snapshot!(story.run_each(&["log 1 --role user", "log --iteration 9"]), @r"
    $ rolegate log 1 --role user
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  created: Add tax
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  Test User <user@example.org> gave the word for 2222222222: rolegate merge 1

    $ rolegate log --iteration 9
    ------- stderr -------
    error: There is no iteration 9.
    `rolegate status --all` lists them.
    [exit status: 2]
    ");
    assert_snapshot!(story.run("log --json"), @r###"
    $ rolegate log --json
    {"seq":1,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":null,"kind":"base_chosen","branch":"main"}
    {"seq":2,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"created","iteration":{"number":1,"title":"Add tax","request":"Add tax\n\nThe body of «Add tax»."},"title":"Add tax","body":"The body of «Add tax».","after":[],"issue":null}
    {"seq":3,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":"PM-task-001","kind":"based","footing":{"target":"main","start":"1111111111111111111111111111111111111111","base":"1111111111111111111111111111111111111111","stacked_on":{},"parents":["1111111111111111111111111111111111111111"],"branch":{"name":null,"here":null,"there":null}}}
    {"seq":4,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"handed_out","agent":"a","model":"model-a"}
    {"seq":5,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"worktree_set","path":"$ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-001","commit":"1111111111111111111111111111111111111111","conflicts":[],"checkpoint":"1111111111111111111111111111111111111111"}
    {"seq":6,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"turn_started"}
    {"seq":7,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":8,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":9,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"checkpointed","commit":"2222222222222222222222222222222222222222"}
    {"seq":10,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"submitted","head":"2222222222222222222222222222222222222222","description":{"summary":"Did as the task says.","commit_message":"Add tax","replies":[]}}
    {"seq":11,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":"PM-task-001","kind":"checks_passed","head":"2222222222222222222222222222222222222222","checks":["test -e tax.py"],"waived":[],"outputs":[""]}
    {"seq":12,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"intended","effect":"push"}
    {"seq":13,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"intended","effect":"pull_request"}
    {"seq":14,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"published","head":"2222222222222222222222222222222222222222","change":"7eb78ba60f383e2f3547d0bafa1ef83fd19bba464af78def5033acefebe54013","pr":{"number":1,"title":"Add tax (PM-task-001)","base":"main","url":null}}
    {"seq":15,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"reviewer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-b","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":16,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"reviewer","task":"PM-task-001","kind":"reviewed","review":{"start":"1111111111111111111111111111111111111111","head":"2222222222222222222222222222222222222222","agent":"b","verified":true,"comment":"## Approved\n\nNothing stands out\n\nCommit 2222222222222222222222222222222222222222, reviewed by model-b. No findings. 1 file reviewed, 0 skipped, 0 failed.","verdict":"approve","severity":"none","summary":"Nothing stands out","blockers":[],"suggestions":[],"reviewer_model":"model-b","coverage":{"reviewed":["tax.py"],"skipped":[],"failed":[]}}}
    {"seq":17,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"reviewer","task":"PM-task-001","kind":"intended","effect":"review"}
    {"seq":18,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"reviewer","task":"PM-task-001","kind":"review_posted"}
    {"seq":19,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"consented","consent":{"head":"2222222222222222222222222222222222222222","strategy":"squash","overriding":false,"waived":[],"approver":{"name":"Test User <user@example.org>","channel":"terminal"},"words":"rolegate merge 1"}}
    {"seq":20,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"change_recorded","head":"2222222222222222222222222222222222222222","files":[{"path":"tax.py","before":null,"after":"100644 3edbe9cd41201855f672555d19219808e4dc2a74","lines":"7eb78ba60f383e2f3547d0bafa1ef83fd19bba464af78def5033acefebe54013"}]}
    {"seq":21,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"intended","effect":"merge"}
    {"seq":22,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"merged","commit":"3333333333333333333333333333333333333333","by_hand":false}
    {"seq":23,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"intended","effect":"delete"}
    {"seq":24,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"tidied","kept":[]}
    "###);
}

#[test]
fn a_fault_and_a_refused_order() {
    let story = Story::new();
    story.world.add("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.model.queue(Role::Developer, [Reply::fault(401, "Incorrect API key")]);
    story.given("run");
    story.world.rolegate(&["merge", "1"]).exits(1);
    assert_snapshot!(story.run("log"), @r"
    $ rolegate log
    YYYY-MM-DD hh:mm:ss  engine                  the base is main
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  created: Add tax
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  starts from 1111111111
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  handed to model-a
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  its worktree is at 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  began a turn
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  saved the checkpoint 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  blocked
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  refused
      │ PM-task-001 is blocked, not ready, so this order does not merge it.
      │ `rolegate show 1` tells its story.
    ");
    assert_snapshot!(story.run("log --json"), @r#"
    $ rolegate log --json
    {"seq":1,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":null,"kind":"base_chosen","branch":"main"}
    {"seq":2,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"created","iteration":{"number":1,"title":"Add tax","request":"Add tax\n\nThe body of «Add tax»."},"title":"Add tax","body":"The body of «Add tax».","after":[],"issue":null}
    {"seq":3,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":"PM-task-001","kind":"based","footing":{"target":"main","start":"1111111111111111111111111111111111111111","base":"1111111111111111111111111111111111111111","stacked_on":{},"parents":["1111111111111111111111111111111111111111"],"branch":{"name":null,"here":null,"there":null}}}
    {"seq":4,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"handed_out","agent":"a","model":"model-a"}
    {"seq":5,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"worktree_set","path":"$ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-001","commit":"1111111111111111111111111111111111111111","conflicts":[],"checkpoint":"1111111111111111111111111111111111111111"}
    {"seq":6,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"turn_started"}
    {"seq":7,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"checkpointed","commit":"1111111111111111111111111111111111111111"}
    {"seq":8,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"blocked","block":{"cause":"fault","error":{"kind":"wrong","cause":"The provider `scripted` of model-a refused the key in MODEL_KEY: 401 Incorrect API key","next":"Set MODEL_KEY to a key that may use this model, then try again.","area":"agent","code":"call_failed","facts":{"provider":"scripted","model":"model-a","how":{"code":"key_refused","facts":{"variables":["MODEL_KEY"]}},"inner":"401 Incorrect API key"}}}}
    {"seq":9,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"refused","error":{"kind":"refused","cause":"PM-task-001 is blocked, not ready, so this order does not merge it.","next":"`rolegate show 1` tells its story.","refusal":"not_ready","facts":{"id":"PM-task-001","status":"blocked"}}}
    "#);
}

#[test]
fn a_merge_that_git_refuses() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.write("tax.py", "# The user's own draft\n");
    story.world.rolegate(&["merge", "1"]).exits(1);
    assert_snapshot!(story.run_each(&["log --role merger --role user", "log --role merger --role user --json"]), @r#"
    $ rolegate log --role merger --role user
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  created: Add tax
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  Test User <user@example.org> gave the word for 1111111111: rolegate merge 1
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  recorded what 1111111111 changes
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  about to merge
    YYYY-MM-DD hh:mm:ss  merger     PM-task-001  refused
      │ The merge would overwrite what you have not committed: tax.py.
      │ Commit, stash or move that, then merge again.

    $ rolegate log --role merger --role user --json
    {"seq":2,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"created","iteration":{"number":1,"title":"Add tax","request":"Add tax\n\nThe body of «Add tax»."},"title":"Add tax","body":"The body of «Add tax».","after":[],"issue":null}
    {"seq":19,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"consented","consent":{"head":"1111111111111111111111111111111111111111","strategy":"squash","overriding":false,"waived":[],"approver":{"name":"Test User <user@example.org>","channel":"terminal"},"words":"rolegate merge 1"}}
    {"seq":20,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"change_recorded","head":"1111111111111111111111111111111111111111","files":[{"path":"tax.py","before":null,"after":"100644 3edbe9cd41201855f672555d19219808e4dc2a74","lines":"7eb78ba60f383e2f3547d0bafa1ef83fd19bba464af78def5033acefebe54013"}]}
    {"seq":21,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"intended","effect":"merge"}
    {"seq":22,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"merger","task":"PM-task-001","kind":"merge_refused","error":{"kind":"refused","cause":"The merge would overwrite what you have not committed: tax.py.","next":"Commit, stash or move that, then merge again.","area":"git","code":"would_overwrite","facts":{"paths":"tax.py"}}}
    "#);
}

#[test]
fn a_developer_that_is_stuck() {
    let story = Story::new();
    story.world.add("Add tax", &["exit 1"]);
    assert_snapshot!(story.run("run"), @r#"
    $ rolegate run
    PM-task-001  handed to model-a
    PM-task-001  sent back: the developer was stopped: The model model-a repeats the same call: bash {"command":"exit 1\necho attempt-$((1+1))-done"}
    PM-task-001  taken back, for a fresh start
    PM-task-001  handed to model-a
    PM-task-001  sent back: the developer was stopped: The model model-a repeats the same call: bash {"command":"exit 1\necho attempt-$((1+1))-done"}
    PM-task-001  taken back, for a fresh start
    PM-task-001  blocked

    PM-task-001 is blocked: Add tax
      │ No tries are left, and the developer was stopped: The model model-a repeats the same call: bash {"command":"exit 1\necho attempt-$((1+1))-done"}.
      Guide it with `rolegate revise 1 TEXT`, or run `rolegate retry 1` or `rolegate cancel 1`.
    "#);
    assert_snapshot!(story.run("log"), @r#"
    $ rolegate log
    YYYY-MM-DD hh:mm:ss  engine                  the base is main
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  created: Add tax
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  starts from 1111111111
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  handed to model-a
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  its worktree is at 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  began a turn
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  saved the checkpoint 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  sent back: the developer was stopped: The model model-a repeats the same call: bash {"command":"exit 1\necho attempt-$((1+1))-done"}
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  taken back, for a fresh start
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  handed to model-a
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  began a turn
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a read 1000 tokens and wrote 100: price unknown
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  saved the checkpoint 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  sent back: the developer was stopped: The model model-a repeats the same call: bash {"command":"exit 1\necho attempt-$((1+1))-done"}
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  taken back, for a fresh start
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  blocked
    "#);
    assert_snapshot!(story.run("log --json"), @r#"
    $ rolegate log --json
    {"seq":1,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":null,"kind":"base_chosen","branch":"main"}
    {"seq":2,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"user","task":"PM-task-001","kind":"created","iteration":{"number":1,"title":"Add tax","request":"Add tax\n\nThe body of «Add tax»."},"title":"Add tax","body":"The body of «Add tax».","after":[],"issue":null}
    {"seq":3,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"engine","task":"PM-task-001","kind":"based","footing":{"target":"main","start":"1111111111111111111111111111111111111111","base":"1111111111111111111111111111111111111111","stacked_on":{},"parents":["1111111111111111111111111111111111111111"],"branch":{"name":null,"here":null,"there":null}}}
    {"seq":4,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"handed_out","agent":"a","model":"model-a"}
    {"seq":5,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"worktree_set","path":"$ROOT/home/.local/state/rolegate/REPOSITORY/worktrees/PM-task-001","commit":"1111111111111111111111111111111111111111","conflicts":[],"checkpoint":"1111111111111111111111111111111111111111"}
    {"seq":6,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"turn_started"}
    {"seq":7,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":8,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":9,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":10,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":11,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":12,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"checkpointed","commit":"1111111111111111111111111111111111111111"}
    {"seq":13,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"sent_back","feedback":{"reason":"stalled","cause":"The model model-a repeats the same call: bash {\"command\":\"exit 1\\necho attempt-$((1+1))-done\"}."}}
    {"seq":14,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"taken_back"}
    {"seq":15,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"handed_out","agent":"a","model":"model-a"}
    {"seq":16,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"turn_started"}
    {"seq":17,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":18,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":19,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":20,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":21,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"spent","day":"YYYY-MM-DD","model":"model-a","verified":true,"usage":{"input_tokens":1000,"output_tokens":100,"cached_tokens":0,"cache_write_tokens":0},"cost":"unknown"}
    {"seq":22,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"checkpointed","commit":"1111111111111111111111111111111111111111"}
    {"seq":23,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"sent_back","feedback":{"reason":"stalled","cause":"The model model-a repeats the same call: bash {\"command\":\"exit 1\\necho attempt-$((1+1))-done\"}."}}
    {"seq":24,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"pm","task":"PM-task-001","kind":"taken_back"}
    {"seq":25,"at":"YYYY-MM-DDThh:mm:ssZ","actor":"developer","task":"PM-task-001","kind":"blocked","block":{"cause":"out_of_tries","last":{"reason":"stalled","cause":"The model model-a repeats the same call: bash {\"command\":\"exit 1\\necho attempt-$((1+1))-done\"}."}}}
    "#);
}
