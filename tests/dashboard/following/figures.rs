//! Every figure, against what the model's server reported. The developer is the real Codex.

use std::collections::BTreeMap;
use std::path::Path;

use rolegate::workflow::Usd;
use support::{Reply, Server, Usage, World};

use super::{edit_settings, go, open};
use crate::browser::Browser;
use crate::world;

const ROLES: [(&str, &str); 3] = [("pm", "model-pm"), ("developer", "model-a"), ("reviewer", "model-b")];
const USAGE: Usage = Usage { input: 1_237, cache_read: 1_000, cache_write: 0, output: 19 };
const PRICE: &str = "price = { input = 30, cache_read = 3, output = 150 }";
/// Of one call at that price.
const MICRODOLLARS: u64 = 237 * 30 + 1_000 * 3 + 19 * 150;

/// The tokens and the microdollars of each role, and of `total`.
type Sums = BTreeMap<String, (u64, u64)>;

fn priced_world() -> (World, Server) {
    let mut world = world();
    let agents = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools/agents/bin");
    let agents = agents.canonicalize().expect("scripts/test-agents installs the agents");
    let node = which::which("node").unwrap();
    let path = format!("{}:{}:{}", agents.display(), world.env["PATH"], node.parent().unwrap().display());
    world.env.insert("PATH".into(), path);
    let gateway = world.model.gateway(|request, script| Reply { usage: Some(USAGE), ..script(request) });
    world.configure("[limits]\nday_usd = 2");
    edit_settings(&world, &world.model.url(), &format!("{}/v1", gateway.url()));
    edit_settings(&world, "provider = 'scripted'", &format!("provider = 'scripted'\n{PRICE}"));
    edit_settings(&world, "[agents.a]", "[agents.a]\nkind = 'codex'");
    (world, gateway)
}

fn reported(world: &World) -> Sums {
    let requests = world.model.requests();
    let calls = |model| requests.iter().filter(|request| request.model() == model).count() as u64;
    let all = ROLES.map(|(role, model)| (role, calls(model))).into_iter().chain([("total", requests.len() as u64)]);
    let sum = |calls| (calls * (USAGE.input + USAGE.output), calls * MICRODOLLARS);
    let sums: Sums = all.filter(|(_, calls)| *calls > 0).map(|(role, calls)| (role.into(), sum(calls))).collect();
    let billed = world.model.billed();
    assert_eq!(sums["total"].0, billed.input + billed.output);
    sums
}

async fn shown(browser: &Browser, place: &str) -> Sums {
    browser.sees(&format!("{place} [data-role]"), "").await;
    let script = format!(
        "return [...document.querySelectorAll('{place} [data-role]')]
            .map(({{ dataset }}) => [dataset.role, [Number(dataset.tokens), Math.round(dataset.usd * 1e6)]])"
    );
    let all: Vec<(String, (u64, u64))> = serde_json::from_value(browser.run(&script).await).unwrap();
    let sums = Sums::from_iter(all.clone());
    assert!(all.iter().all(|(role, sum)| sums[role] == *sum), "{all:?}");

    let script = format!(
        "return [...document.querySelectorAll('{place} [data-role]')]
            .map((sum) => [sum.closest('tr') !== null, (sum.closest('tr') ?? sum).innerText.replaceAll(',', '')])"
    );
    let texts: Vec<(bool, String)> = serde_json::from_value(browser.run(&script).await).unwrap();
    assert_eq!(texts.len(), all.len());
    for ((is_in_table, text), (role, (tokens, microdollars))) in texts.iter().zip(&all) {
        let dollars = Usd::from(*microdollars as f64 / 1e6).to_string();
        assert!(text.contains(&dollars), "{role}: {dollars} in {text}");
        // A table has a column for each kind of token, and none for their sum.
        let counts = [format!("{tokens} tokens"), format!("{:.1}k tokens", *tokens as f64 / 1e3)];
        assert!(*is_in_table || counts.iter().any(|count| text.contains(count)), "{role}: {counts:?} in {text}");
    }
    sums
}

fn total_of(sums: &Sums) -> Sums {
    [("total".into(), sums["total"])].into()
}

/// Runs a task, and then calls models outside it. Returns what was reported for the task, and in all.
fn work(world: &World) -> (Sums, Sums) {
    world.ready("Add a file", &["echo a > a.txt"]);
    let of_task = reported(world);
    world.rolegate(&["say", "Hello"]).exits(0);
    world.write("shop.py", "total = 1\n");
    for command in [&["review"][..], &["scan", "shop.py"]] {
        let before = reported(world)["reviewer"];
        world.rolegate(command).exits(0);
        assert!(reported(world)["reviewer"] > before, "{command:?}");
    }
    (of_task, reported(world))
}

#[tokio::test]
async fn the_board_and_insights_have_the_providers_totals() {
    let (world, _gateway) = priced_world();
    let (of_task, all) = work(&world);
    let (tokens, microdollars) = all["total"];
    let words = format!("{}, {:.1}k tokens", Usd::from(microdollars as f64 / 1e6), tokens as f64 / 1e3);
    let (_serving, browser) = open(&world, "").await;
    assert_eq!(shown(&browser, "#today").await, all);
    assert_eq!(shown(&browser, ".row").await, total_of(&of_task));
    browser.sees("#today", &format!("Today: {words}")).await;
    browser.sees("#today", &format!("{}% of day_usd ($2.00)", microdollars / 20_000)).await;

    go(&browser, "insights").await;
    assert_eq!(shown(&browser, "#today").await, all);
    assert_eq!(shown(&browser, "#totals").await, all);
    assert_eq!(shown(&browser, "#days").await, total_of(&all));
    browser.sees("#totals", &format!("In all: {words}")).await;
    browser.sees("#totals tr", "model-pm\t$0.013\t1.2k\t1.0k\t19").await;
}

#[tokio::test]
async fn a_task_has_the_providers_totals() {
    let (world, _gateway) = priced_world();
    let (of_task, _) = work(&world);
    let (_serving, browser) = open(&world, "tasks/1").await;
    assert_eq!(shown(&browser, "main").await, of_task);
}
