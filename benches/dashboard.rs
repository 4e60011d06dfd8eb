//! Times the dashboard's pages with 1,000 tasks and a diff of 20,000 lines. The history is made up, and no model runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{Timestamp, ZonedDateTime};
use rolegate::config::Folders;
use rolegate::git::Repo;
use rolegate::serve::dashboard::{Addresses, Dashboard, Token};
use rolegate::supervisor::{Project, Session};
use rolegate::workflow::verdict::{Coverage, Verdict};
use rolegate::workflow::{
    Actor, Commit, Cost, Description, Event, Iteration, Position, PullRequest, Review, State, TaskId, Usage,
};
use support::World;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const TASKS: u32 = 1_000;
/// The newest tasks, which are not merged.
const READY: u32 = 100;
const MODEL_CALLS: usize = 20;
const FILES: usize = 40;
const LINES_PER_FILE: usize = 500;
const RUNS: usize = 5;
const PAGES: [(&str, &str); 10] = [
    ("Board", ""),
    ("Search of all tasks", "tasks?q=task"),
    ("Overview", "tasks/1000"),
    ("Diff, first page", "tasks/1000/files"),
    ("Diff, last page", "tasks/1000/files?page=999"),
    ("Diff, its colours", "tasks/1000/files?colour=on"),
    ("Timeline", "tasks/1000/timeline"),
    ("Chat", "chat"),
    ("Chat, an earlier page", "chat?before=20000"),
    ("Insights", "insights"),
];

#[tokio::main]
async fn main() -> Result<()> {
    let world = World::new(env!("CARGO_BIN_EXE_rolegate"));
    let (base, head) = (world.tip("HEAD").parse()?, commit_large_change(&world).parse()?);
    let folder = |name| world.home.join(name);
    let folders =
        Folders { home: world.home.clone(), config: folder("config"), state: folder("state"), cache: folder("cache") };
    let project = Project { repo: Repo::discover(&world.repo)?, folders };
    write_history(&project, &base, &head)?;

    let (listener, token) = (tokio::net::TcpListener::bind("127.0.0.1:0").await?, Token::of(&project.repo)?);
    let addresses = Addresses { listen: listener.local_addr()?, origins: Vec::new() };
    let link = token.link(&addresses);
    let routes = Dashboard::new(Arc::new(Session::new(project)), token).routes(addresses);
    tokio::spawn(axum::serve(listener, routes).into_future());
    measure(&link).await
}

async fn measure(link: &str) -> Result<()> {
    let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let welcome = http.get(link).send().await?;
    let root = welcome.url().join(welcome.headers()["location"].to_str()?)?;
    let cookie = welcome.headers()["set-cookie"].to_str()?;
    println!("| Page | First, ms | Median of the next {RUNS}, ms | kB |\n|---|--:|--:|--:|");
    for (name, path) in PAGES {
        let (mut times, mut bytes) = (Vec::<Duration>::new(), 0);
        for _ in 0..=RUNS {
            let started = Instant::now();
            let response = http.get(root.join(path)?).header("cookie", cookie).send().await?;
            bytes = response.error_for_status()?.bytes().await?.len();
            times.push(started.elapsed());
        }
        let first = times.remove(0);
        times.sort();
        println!("| {name} | {} | {} | {} |", first.as_millis(), times[RUNS / 2].as_millis(), bytes / 1_000);
    }
    Ok(())
}

fn commit_large_change(world: &World) -> String {
    for file in 0..FILES {
        let line =
            |line| format!("pub fn item_{file}_{line}(count: usize) -> String {{ format!(\"{{count}} left\") }}\n");
        world.write(&format!("src/part_{file}.rs"), (0..LINES_PER_FILE).map(line).collect::<String>());
    }
    world.git(&["add", "src"]);
    world.commit(&[])
}

fn write_history(project: &Project, base: &Commit, head: &Commit) -> Result<()> {
    let (mut store, mut state) = (project.store()?, State::default());
    for number in 1..=TASKS {
        let facts = life(number, base, head).into_iter().map(|(actor, event)| event.by(actor, TaskId(number)));
        let records = state.accept(facts.collect(), Timestamp::now());
        store.append(&records, &state)?;
    }
    println!(
        "{} tasks, {} records, {} changed lines\n",
        state.tasks.len(),
        state.repo_state.seq,
        FILES * LINES_PER_FILE
    );
    Ok(())
}

fn life(number: u32, base: &Commit, head: &Commit) -> Vec<(Actor, Event)> {
    let (title, words) = (format!("Carry out task {number}"), "A sentence of the usual length for a task. ".repeat(20));
    let iteration = Iteration {
        number: number.div_ceil(5),
        title: "An iteration".into(),
        request: words.clone(),
        proposed_by: None,
    };
    let position = Position {
        start: base.clone(),
        base: base.clone(),
        stacked_on: [].into(),
        parents: vec![base.clone()],
        target: "main".into(),
        branch: Default::default(),
    };
    let usage = Usage { input_tokens: 9_000, output_tokens: 400, cached_tokens: 6_000, cache_write_tokens: 0 };
    let spent = Event::Spent {
        day: ZonedDateTime::now().date(),
        model: "model-a".into(),
        verified: true,
        usage,
        cost: Cost::Usd(0.01),
    };
    let description = Description { summary: words.clone(), ..Description::default() };
    let coverage = Coverage { reviewed: vec!["src/part_0.rs".into()], ..Coverage::default() };
    let review = Review {
        start: base.clone(),
        head: head.clone(),
        agent: "b".into(),
        verified: true,
        comment: words.clone(),
        verdict: Verdict::new(words.clone(), Vec::new(), "model-b".into(), coverage),
    };
    let pr = PullRequest { number: number.into(), title: title.clone(), base: "main".into(), url: None };
    let mut life = vec![
        (Actor::Pm, Event::Created { iteration, title, body: words, after: Vec::new(), issue: None }),
        (Actor::Engine, Event::Based { position }),
        (Actor::Engine, Event::HandedOut { agent: "a".into(), model: "model-a".into() }),
    ];
    life.extend(vec![(Actor::Developer, spent); MODEL_CALLS]);
    life.extend([
        (Actor::Developer, Event::Submitted { head: head.clone(), description }),
        (
            Actor::Engine,
            Event::ChecksPassed {
                head: head.clone(),
                checks: vec!["cargo test".into()],
                waived: Vec::new(),
                setup: Vec::new(),
                outputs: Vec::new(),
            },
        ),
        (Actor::Engine, Event::Published { head: head.clone(), change: String::new(), pr }),
        (Actor::Reviewer, Event::Reviewed { review: Box::new(review) }),
        (Actor::Reviewer, Event::ReviewPosted),
    ]);
    if number <= TASKS - READY {
        life.push((Actor::Merger, Event::Merged { commit: head.clone(), by_hand: false }));
        life.push((Actor::Merger, Event::CleanedUp { kept: Vec::new() }));
    }
    life
}
