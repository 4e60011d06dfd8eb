//! `audit`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn each_commit_on_the_base_is_accounted_for() {
    let story = Story::new();
    assert_snapshot!(story.run("audit"), @r"
    $ rolegate audit
    On main: merged by rolegate 0, overrides 0, by hand 0, problems 0.
    ");

    story.configure("review_rounds = 1");
    story.reviewer_objects_to_eval();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("say 'Merge it!'");
    story.world.commit(&[("LICENSE", "MIT\n")]);
    story.world.add("Add a calculator", &["echo 'eval(text)' > calc.py"]);
    story.given("run");
    story.given("merge 2 --override");
    assert_snapshot!(story.run("audit"), @r#"
    $ rolegate audit
    1111111111  PM-task-002: Add a calculator  OVERRIDE
      request     Add a calculator The body of «Add a calculator».
      written by  model-a
      checks      none, so it was untested
      review      request_changes, by model-b, at 2222222222
      word        "rolegate merge 2 --override", from Test User <user@example.org> (terminal) at YYYY-MM-DD hh:mm:ss

    3333333333  PM-task-001: Add tax
      request     Add tax The body of «Add tax».
      written by  model-a
      checks      none, so it was untested
      review      approve, by model-b, at 4444444444
      word        "Merge it!", from Test User <user@example.org> (terminal) at YYYY-MM-DD hh:mm:ss

    Made by hand, since the first task
      5555555555  Test User  The user's change

    On main: merged by rolegate 2, overrides 1, by hand 1, problems 0.
    "#);
}

#[test]
fn a_merge_that_was_amended_is_a_problem() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("merge 1");
    story.world.write("tax.py", "RATE = 0\n");
    story.world.git(&["commit", "-q", "--amend", "-a", "--no-edit"]);
    assert_snapshot!(story.run_each(&["audit", "audit --since main", "audit --since nowhere"]), @r#"
    $ rolegate audit
    1111111111  PM-task-001: Add tax
      request         Add tax The body of «Add tax».
      written by      model-a
      checks          none, so it was untested
      review          approve, by model-b, at 2222222222
      word            "rolegate merge 1", from Test User <user@example.org> (terminal) at YYYY-MM-DD hh:mm:ss
      rewritten from  3333333333

    PROBLEM 1111111111: Its change differs from the one that was reviewed for PM-task-001.

    On main: merged by rolegate 1, overrides 0, by hand 0, problems 1.
    [exit status: 1]

    $ rolegate audit --since main
    On main: merged by rolegate 0, overrides 0, by hand 0, problems 0.

    $ rolegate audit --since nowhere
    ------- stderr -------
    error: `nowhere` names no commit.
    Check the spelling with `git log`.
    [exit status: 2]
    "#);
}
