//! `review --pr`, on a real Gitea.

use support::gitea::Gitea;

use super::*;

#[test]
fn each_push_gets_one_review_and_each_blocker_one_comment() {
    let mut world = world();
    let hosted = Gitea::shared().host(&mut world);
    world.git(&["checkout", "-q", "-b", "topic"]);
    let push = |files: &[(&str, &str)]| {
        world.commit(files);
        hosted.push(&world, "topic");
    };
    push(&[("b.py", BILLING)]);
    let request = json!({"head": "topic", "base": "main", "title": "Bill", "body": "marker-description"});
    hosted.call("maintainer", "POST", "pulls", request);
    finds(&world, |_| vec![finding("b.py", "log(a)", "P1", "Leaks"), finding("b.py", "def net", "P2", "Unused fee")]);
    let post = || world.rolegate(&["review", "--pr", "1", "--post"]).exits(1);

    world.rolegate(&["review", "--pr", "1"]).exits(1).says("Leaks");
    assert!(shown(&world, "marker-description") && hosted.reviews(1).is_empty());
    post();
    let asked = world.model.requests().len();
    post();
    assert_eq!((hosted.reviews(1).len(), world.model.requests().len()), (1, asked));

    push(&[("b.py", &format!("import os\n{BILLING}"))]);
    support::until("the forge to see the push", || hosted.get("pulls/1")["head"]["sha"] == world.tip("topic"));
    post();
    let says = |review: &Value| review["body"].as_str().unwrap().contains("Unused fee");
    assert_eq!(hosted.reviews(1).iter().map(says).collect::<Vec<_>>(), [true, false]);
    assert_eq!(column(&hosted.line_comments(1).into(), "position"), json!([2]));
    assert!(shown(&world, "# A later round"));
}

#[test]
fn the_local_forge_says_that_it_has_nowhere_to_post() {
    world().rolegate(&["review", "--pr", "1", "--post"]).exits(2).says("Leave out --post");
    world().rolegate(&["review", "--pr", "1"]).exits(2).says("There is no PR 1");
}
