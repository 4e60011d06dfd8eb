//! The bot on a real Gitea with an instant model: how soon a review is posted, and whether it holds under load.
//!
//! `cargo bench --bench deliveries`
#![cfg(test)]

use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use support::gitea::Gitea;
use support::{HOOK_SECRET, Hosted, Serving, World, until};

const TIMED: usize = 15;
const PRS: usize = 100;
const DELIVERIES: usize = 2_000;

fn main() {
    let mut world = World::new(env!("CARGO_BIN_EXE_rolegate"));
    let hosted = Gitea::shared().host(&mut world);
    world.env.insert("HOOK_SECRET".into(), HOOK_SECRET.into());
    world.configure(&format!(
        "{}review_repos = ['{}']\npoll = '1h'\nwebhook_secret_env = 'HOOK_SECRET'",
        hosted.settings(),
        hosted.name
    ));
    let serving = world.serve();
    latency(&world, &hosted, &serving);
    load(&world, &hosted, serving);
}

fn latency(world: &World, hosted: &Hosted, serving: &Serving) {
    let mut seconds = Vec::new();
    for number in 0..TIMED {
        let (pr, _) = hosted.open_pr(world, &format!("timed-{number}"), "Timed", ("a.py", "a = 1\n"));
        until("Gitea to be idle", || hosted.get(&format!("pulls/{pr}"))["mergeable"] == true);
        let started = Instant::now();
        assert_eq!(serving.deliver(HOOK_SECRET, &hosted.name, pr, "opened", &format!("timed-{number}")), 202);
        until("the review", || hosted.reviews(pr).iter().any(|review| review["state"] == "COMMENT"));
        seconds.push(started.elapsed().as_secs_f64());
        until("the label", || !hosted.labels(pr).is_empty());
    }
    seconds.sort_by(f64::total_cmp);
    println!(
        "from a delivery to the posted review: median {:.2} s, longest {:.2} s, of {TIMED}",
        seconds[TIMED / 2],
        seconds[TIMED - 1]
    );
}

/// Each PR is pushed to once, at some point among its deliveries. About one delivery in four is a repeat.
fn load(world: &World, hosted: &Hosted, mut serving: Serving) {
    let mut prs: Vec<_> =
        (0..PRS).map(|number| hosted.open_pr(world, &format!("load-{number}"), "Load", ("a.py", "a = 1\n"))).collect();
    let (mut rng, mut sent, mut repeats, started) = (StdRng::seed_from_u64(1), Vec::new(), 0, Instant::now());
    for delivery in 0..DELIVERIES {
        if delivery == DELIVERIES / 2 {
            drop(serving);
            serving = world.serve();
        }
        let (index, id) = if delivery % (DELIVERIES / PRS) == 0 {
            let index = delivery / (DELIVERIES / PRS);
            prs[index].1 = hosted.push_to(world, &prs[index], &format!("load-{index}"), ("b.py", "b = 2\n"));
            (index, delivery)
        } else if rng.random_bool(0.25) {
            repeats += 1;
            sent[rng.random_range(0..sent.len())]
        } else {
            (rng.random_range(0..PRS), delivery)
        };
        sent.push((index, id));
        assert_eq!(serving.deliver(HOOK_SECRET, &hosted.name, prs[index].0, "synchronized", &id.to_string()), 202);
    }
    world.rolegate(&["run"]).exits(0);
    let mut reviews = 0;
    for (pr, head) in &prs {
        let posted = hosted.reviews(*pr);
        assert_eq!(posted.iter().filter(|review| review["commit_id"] == **head).count(), 1, "PR {pr}");
        assert!(posted.len() <= 2 && hosted.labels(*pr) == ["rolegate/reviewed"], "PR {pr}");
        reviews += posted.len();
    }
    let seconds = started.elapsed().as_secs();
    println!(
        "{DELIVERIES} deliveries ({repeats} repeats) over {PRS} PRs, one kill: each final head reviewed once, {reviews} reviews, {seconds} s"
    );
}
