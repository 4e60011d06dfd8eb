//! `policy`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn a_repository_narrows_the_table() {
    let story = Story::new();
    assert_snapshot!(story.run("policy"), @r"
    $ rolegate policy
    action         developer  reviewer            merger      pm         user
    read_code      yes        yes                 yes         yes        yes   Read code
    read_branches  no         no                  no          user_turn  yes   Read the user's other branches
    read_issues    no         no                  no          yes        yes   Read the forge's issues
    run_commands   own_task   throwaway_checkout  no          no         yes   Run commands
    write_branch   own_task   no                  no          no         yes   Write, commit and push a branch
    push_base      no         no                  no          no         yes   Push to the base
    open_pr        own_task   no                  no          no         yes   Open a PR, edit it, reply on it
    post_review    no         yes                 no          no         yes   Post a review and its label, resolve its threads
    change_review  no         no                  no          no         yes   Change a posted review
    merge          no         no                  with_grant  no         yes   Merge a PR
    leave_queue    no         no                  yes         no         yes   Take a PR out of the forge's merge queue
    answer_word    no         no                  yes         no         yes   Say on a PR why a word merged nothing
    delete         no         no                  after_end   no         yes   Delete a worktree or branch, close its issue
    create_task    no         no                  no          yes        yes   Create, dispatch and retry tasks
    choose_agent   no         no                  no          user_turn  yes   Give a task to an agent outside `developers`
    steer_task     no         no                  no          user_turn  yes   Answer, revise, hold, pause, cancel or revert a task
    schedule       no         no                  no          user_turn  yes   Make a schedule
    remember       no         no                  no          user_turn  yes   Add a standing instruction
    allow          no         no                  no          no         yes   Allow a host, a CI change or a suspected secret
    decide_merge   no         no                  no          no         yes   Decide to merge
    propose_merge  no         no                  no          user_turn  yes   Ask the user whether to merge, or to start a plan
    propose_work   own_task   no                  no          no         yes   Ask a question, propose a task
    ");

    story.world.commit(&[(".pm/config.toml", "[deny]\nreviewer = ['run_commands']\n")]);
    assert_snapshot!(story.run("policy"), @r"
    $ rolegate policy
    action         developer  reviewer  merger      pm         user
    read_code      yes        yes       yes         yes        yes   Read code
    read_branches  no         no        no          user_turn  yes   Read the user's other branches
    read_issues    no         no        no          yes        yes   Read the forge's issues
    run_commands   own_task   no        no          no         yes   Run commands
    write_branch   own_task   no        no          no         yes   Write, commit and push a branch
    push_base      no         no        no          no         yes   Push to the base
    open_pr        own_task   no        no          no         yes   Open a PR, edit it, reply on it
    post_review    no         yes       no          no         yes   Post a review and its label, resolve its threads
    change_review  no         no        no          no         yes   Change a posted review
    merge          no         no        with_grant  no         yes   Merge a PR
    leave_queue    no         no        yes         no         yes   Take a PR out of the forge's merge queue
    answer_word    no         no        yes         no         yes   Say on a PR why a word merged nothing
    delete         no         no        after_end   no         yes   Delete a worktree or branch, close its issue
    create_task    no         no        no          yes        yes   Create, dispatch and retry tasks
    choose_agent   no         no        no          user_turn  yes   Give a task to an agent outside `developers`
    steer_task     no         no        no          user_turn  yes   Answer, revise, hold, pause, cancel or revert a task
    schedule       no         no        no          user_turn  yes   Make a schedule
    remember       no         no        no          user_turn  yes   Add a standing instruction
    allow          no         no        no          no         yes   Allow a host, a CI change or a suspected secret
    decide_merge   no         no        no          no         yes   Decide to merge
    propose_merge  no         no        no          user_turn  yes   Ask the user whether to merge, or to start a plan
    propose_work   own_task   no        no          no         yes   Ask a question, propose a task
    ");
}
