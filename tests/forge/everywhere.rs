//! What holds on every forge.

use rolegate::error::Kind;
use rolegate::forge::{MergeOutcome, PrContent, PrState};
use rolegate::policy::Leftovers;
use rolegate::workflow::Strategy;

use crate::rig::{Rig, branch_permit, leftovers, merged, permit, plan};

on_forges!(
    [on_local: Local, on_gitea: Gitea, on_github: Github],
    [
        a_branch_has_one_pr_whose_text_stays_current,
        a_squash_lands_once_and_reaches_the_checkout,
        a_merge_commit_has_both_parents,
        a_rebase_keeps_the_commits_and_drops_the_merges,
        a_push_by_hand_shows_and_stops_the_merge,
        a_base_that_moved_stops_the_merge,
        a_merge_by_hand_is_noticed,
        a_closed_pr_is_not_merged,
        a_stacked_pr_outlives_its_base_and_brings_only_its_own_change,
    ]
);

const NOTE: &[(&str, &str)] = &[("note.txt", "one\n")];

async fn a_branch_has_one_pr_whose_text_stays_current(rig: Rig) {
    let base = rig.on_forge("main");
    let (first, second) = (rig.task("pm/one", NOTE).await, rig.task("pm/two", &[("two.txt", "2\n")]).await);
    assert_eq!([first.pr, second.pr], [1, 2]);
    let proposal = PrContent { base: "main", title: "新的 title", markdown: "New text.", reply: None };
    let published = rig.reopened(&rig.settings).await.publish(&branch_permit("pm/one"), &proposal).await.unwrap();
    assert_eq!((published.number, published.url.is_some()), (1, rig.forge.is_remote()));

    rig.push_by_hand("main", &[("later.txt", "x\n")]);
    let open = rig.forge.open_prs().await.unwrap();
    let pull = rig.forge.fetch_pr(1).await.unwrap();
    assert_eq!((open.len(), &open[0], pull.merge_base), (2, &pull.request, base));
    assert_eq!([&open[0].title, &open[0].body, &open[0].base], ["新的 title", "New text.", "main"]);
    assert_eq!(open[0].head, first.head);
    assert_eq!(rig.forge.pr_status(1).await.unwrap().request, open[0]);
    assert_eq!(rig.forge.login().await.unwrap(), if rig.forge.is_remote() { "bot" } else { "rolegate" });
    assert_eq!(rig.ci(&first).await, []);
    assert_eq!(rig.forge.tip("no/such").await.unwrap(), None);
    assert_eq!(rig.forge.pr_status(9).await.unwrap_err().kind, Kind::Wrong);
}

async fn a_squash_lands_once_and_reaches_the_checkout(rig: Rig) {
    let base = rig.on_forge("main");
    rig.commit("pm/one", &[("draft.txt", "x\n")]);
    let task = rig.task("pm/one", NOTE).await;
    rig.world.write("shop.py", "# mine\n");
    let landed = merged(rig.merge(&task, Strategy::Squash).await);
    assert_eq!((&rig.on_forge("main"), rig.world.tip("main")), (&landed, landed.to_string()));
    assert_eq!(rig.world.git(&["log", "-1", "--format=%P %s"]), format!("{base} PM-task-001: Add a note"));
    assert!(rig.world.git(&["log", "-1", "--format=%(trailers)"]).contains("Approved-by: Test User"));
    assert_eq!(rig.world.tip("main^{tree}"), rig.world.tip("pm/one^{tree}"));
    assert_eq!(rig.world.git(&["status", "--porcelain"]), " M shop.py");

    rig.forge.delete_branch(&permit(leftovers(&task.branch)), &task.head).await.unwrap();
    let again = rig.reopened(&rig.settings).await;
    assert_eq!(merged(again.merge(&plan(&task.permit(), Some(&base), Strategy::Squash)).await), landed);
    let pull = again.fetch_pr(task.pr).await.unwrap();
    assert_eq!((pull.state, pull.merge_base, rig.on_forge("main")), (PrState::Merged(landed.clone()), base, landed));
    assert_eq!(again.open_prs().await.unwrap(), []);
}

async fn a_merge_commit_has_both_parents(rig: Rig) {
    let (base, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    merged(rig.merge(&task, Strategy::Merge).await);
    assert_eq!(rig.world.git(&["log", "-1", "--format=%P"]), format!("{base} {}", task.head));
    assert!(rig.world.git(&["log", "-1", "--format=%(trailers)"]).contains("Task: PM-task-001"));
    assert_eq!(rig.forge.fetch_pr(task.pr).await.unwrap().merge_base, base);
}

async fn a_rebase_keeps_the_commits_and_drops_the_merges(rig: Rig) {
    rig.commit("pm/one", &[("draft.txt", "x\n")]);
    let task = rig.task("pm/one", NOTE).await;
    let base = rig.push_by_hand("main", &[("later.txt", "x\n")]);
    let task = rig.update(&task).await;
    merged(rig.merge(&task, Strategy::Rebase).await);
    assert_eq!(rig.world.git(&["log", "--format=", "--name-only", &format!("{base}..main")]), "note.txt\ndraft.txt");
    assert_eq!(
        (rig.world.tip("main~2"), rig.world.tip("main^{tree}")),
        (base.to_string(), rig.world.tip("pm/one^{tree}"))
    );
    let record = if rig.forge.is_remote() {
        rig.hosted().get(&format!("issues/{}/comments", task.pr)).to_string()
    } else {
        rig.world.git(&["log", "-1", "--format=%(trailers)"])
    };
    assert!(record.contains("Approved-by: Test User"), "{record}");

    let single = rig.task("pm/two", &[("two.txt", "2\n")]).await;
    merged(rig.merge(&single, Strategy::Rebase).await);
    assert!(rig.world.git(&["log", "-1", "--format=%(trailers)"]).contains("Approved-by: Test User"));
}

async fn a_push_by_hand_shows_and_stops_the_merge(rig: Rig) {
    let (base, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    let theirs = rig.push_by_hand("pm/one", &[("theirs.txt", "x\n")]);
    assert_eq!(rig.merge(&task, Strategy::Squash).await.unwrap(), MergeOutcome::HeadMoved);
    let snapshot = rig.forge.pr_status(task.pr).await.unwrap();
    assert_eq!((snapshot.state, &snapshot.request.head), (PrState::Open, &theirs));
    assert!(rig.world.files(theirs.as_str()).contains(&"theirs.txt".to_owned()));
    rig.forge.delete_branch(&permit(leftovers(&task.branch)), &task.head).await.unwrap();
    assert_eq!((rig.on_forge("main"), rig.on_forge("pm/one")), (base, theirs));
}

async fn a_base_that_moved_stops_the_merge(rig: Rig) {
    let (tested_on, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    let moved = rig.push_by_hand("main", &[("later.txt", "x\n")]);
    for claimed in [&tested_on, &moved] {
        assert_eq!(rig.merge_onto(&task, Some(claimed), Strategy::Squash).await.unwrap(), MergeOutcome::BaseMoved);
    }
    assert_eq!(rig.on_forge("main"), moved);
    merged(rig.merge(&rig.update(&task).await, Strategy::Squash).await);
    assert_eq!(rig.world.files("main"), ["README.md", "later.txt", "note.txt", "shop.py"]);
}

async fn a_merge_by_hand_is_noticed(rig: Rig) {
    let (task, other) = (rig.task("pm/one", NOTE).await, rig.task("pm/two", &[("note.txt", " one\n")]).await);
    rig.push_by_hand("main", &[("before.txt", "x\n")]);
    rig.squash_by_hand(&task);
    let landed = rig.on_forge("main");
    let tip = rig.push_by_hand("main", &[("after.txt", "x\n")]);
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, PrState::Merged(landed));
    assert_eq!(rig.forge.pr_status(other.pr).await.unwrap().state, PrState::Open);
    rig.forge.fast_forward_base(&permit(leftovers(""))).await.unwrap();
    assert_eq!((rig.world.tip("HEAD"), rig.world.git(&["status", "--porcelain"])), (tip.to_string(), String::new()));
}

async fn a_closed_pr_is_not_merged(rig: Rig) {
    let (base, task) = (rig.on_forge("main"), rig.task("pm/one", NOTE).await);
    for _ in 0..2 {
        rig.forge.close(&permit(Leftovers { pr: Some(task.pr), ..leftovers("") })).await.unwrap();
    }
    assert_eq!(rig.forge.pr_status(task.pr).await.unwrap().state, PrState::Closed);
    assert_eq!(rig.merge(&task, Strategy::Squash).await.unwrap_err().kind, Kind::Refused);
    assert_eq!((rig.on_forge("main"), rig.on_forge("pm/one")), (base, task.head));
}

async fn a_stacked_pr_outlives_its_base_and_brings_only_its_own_change(rig: Rig) {
    let lower = rig.task("pm/lower", NOTE).await;
    rig.world.git(&["branch", "pm/upper", "pm/lower"]);
    rig.commit("pm/upper", &[("upper.txt", "x\n")]);
    let upper = rig.propose("pm/upper", "pm/lower").await;
    assert_eq!(rig.forge.fetch_pr(upper.pr).await.unwrap().merge_base, lower.head);
    let landed = merged(rig.merge(&lower, Strategy::Squash).await);
    for _ in 0..2 {
        rig.forge.delete_branch(&permit(leftovers(&lower.branch)), &lower.head).await.unwrap();
    }
    let pull = rig.forge.fetch_pr(upper.pr).await.unwrap();
    assert_eq!((pull.state, pull.request.base.as_str()), (PrState::Open, "main"));
    merged(rig.merge(&rig.update(&upper).await, Strategy::Rebase).await);
    assert_eq!(rig.world.git(&["log", "--format=", "--name-only", &format!("{landed}..main")]), "upper.txt");
    assert_eq!(rig.world.tip("main^"), landed.as_str());
}
