use std::convert::Infallible;
use std::sync::mpsc;

use axum::Router;
use axum::body::Body;
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rolegate::workflow::{self, Actor, Event};
use serde_json::json;
use support::github::Github;
use support::{Reply, Role, Server, World};

use super::{ENTER, Log, edit_settings, open};
use crate::browser::Browser;
use crate::{events_of, head_of, until_state, world};

async fn say(browser: &Browser, text: &str) {
    browser.sees(".composer form:has(#message):not([aria-busy])", "").await;
    browser.sees("#message", "").await.clear().await.unwrap();
    browser.type_in("#message", &format!("{text}{ENTER}")).await;
}

/// A reply that the test writes piece by piece. Dropping it cuts the reply off.
struct Stream(UnboundedSender<String>);

impl Stream {
    fn write(&self, text: &str, finish: Option<&str>) {
        let chunk = json!({"choices": [{"delta": {"content": text}, "finish_reason": finish}]});
        self.0.unbounded_send(format!("data: {chunk}\n\n")).unwrap();
    }
}

/// The test is handed the stream of each request.
fn streaming_model(world: &World) -> (Server, impl Fn() -> Stream) {
    let (asked, streams) = mpsc::channel();
    let answer = move |_: String| async move {
        let (stream, pieces) = unbounded();
        asked.send(Stream(stream)).unwrap();
        Body::from_stream(pieces.map(Ok::<_, Infallible>))
    };
    let server = Server::start(Router::new().fallback(answer));
    edit_settings(world, &world.model.url(), &server.url());
    (server, move || streams.recv_timeout(std::time::Duration::from_secs(120)).unwrap())
}

async fn assert_typed(browser: &Browser, text: &str) {
    assert_eq!(browser.sees("[data-typing]", text).await.text().await.unwrap(), text);
}

#[tokio::test]
async fn a_streamed_reply_is_whole_and_single_after_a_reload_and_a_retry() {
    let world = world();
    let (_model, next_stream) = streaming_model(&world);
    let (_serving, browser) = open(&world, "chat").await;
    say(&browser, "Hello").await;
    let first = next_stream();
    first.write("One, ", None);
    first.write("two,", None);
    assert_typed(&browser, "One, two,").await;
    browser.client.refresh().await.unwrap();
    assert_typed(&browser, "One, two,").await;
    let listen = "window.heard = []; window.news = new EventSource('news');
        for (const name of ['typing', 'typing-more']) news.addEventListener(name, ({ data }) => {
            heard.push(JSON.parse(data));
            document.body.dataset.heard = heard.length;
        })";
    browser.run(listen).await;
    browser.sees("[data-heard='1']", "").await;
    first.write(" three\u{202e}", None);
    assert_typed(&browser, r"One, two, three\u{202e}").await;
    browser.sees("[data-heard='2']", "").await;
    assert_eq!(browser.run("return heard").await, json!(["One, two,", r" three\u{202e}"]));

    drop(first);
    browser.sees("[data-retrying]", "Trying again").await;
    let second = next_stream();
    second.write("Anew", None);
    assert_typed(&browser, "Anew").await;
    second.write(", and done.", Some("stop"));
    drop(second);
    browser.sees(".bubble.pm .prose", "Anew, and done.").await;

    say(&browser, "And now?").await;
    let third = next_stream();
    third.write("Next", None);
    assert_typed(&browser, "Next").await;
}

#[tokio::test]
async fn the_pm_is_interrupted_and_starts_a_new_conversation() {
    let world = world();
    let (_model, next_stream) = streaming_model(&world);
    let (_serving, browser) = open(&world, "chat").await;
    say(&browser, "Hello").await;
    let _endless = next_stream();
    browser.click("button", "Interrupt").await;
    browser.sees(".event-line", "The PM was interrupted.").await;
    browser.click("button", "New conversation").await;
    browser.client.accept_alert().await.unwrap();
    browser.sees(".event-line", "The PM starts a new conversation.").await;
}

#[tokio::test]
async fn no_slash_command_reaches_the_pm() {
    let world = world();
    let (_serving, browser) = open(&world, "chat").await;
    for (line, pointer) in [("/status", "Board page"), ("/diff 1", "task's own page"), ("/nonsense", "with a space")] {
        say(&browser, line).await;
        browser.sees(".composer output", pointer).await;
    }
    say(&browser, "/memory add Use tabs").await;
    browser.sees(".event-line:has(blockquote)", "Use tabs").await;
    say(&browser, "/clear").await;
    browser.sees(".event-line", "new conversation").await;
    assert_eq!((events_of(&world, "said").len(), world.model.requests().len()), (0, 0));

    for message in ["/etc/hosts is wrong", " /status"] {
        say(&browser, message).await;
        browser.sees(".bubble.own", message.trim()).await;
    }
}

#[tokio::test]
async fn idle_schedules_push_no_message_out() {
    let mut world = world();
    let _forge = Github::host(&mut world);
    world.rolegate(&["say", "Keep this in sight"]).exits(0);
    for target in ["compact", "reviews", "pm"] {
        world.rolegate(&["schedule", "add", "--label", target, "--every", "1h", "--target", target]).exits(0);
    }
    let mut log = Log::of(&world);
    for hour in 1..=400 {
        let at = Timestamp::now() + SignedDuration::from_hours(hour);
        log.add(at, |state| state.firings(at, &TimeZone::UTC));
        log.add(at, |_| vec![Event::Listed { changed: 0 }.by(Actor::Engine, None)]);
        for _ in ["compact", "pm"] {
            log.add(at, |state| state.conclude_reply(Ok(workflow::Reply { text: String::new(), proposal: None })));
        }
    }
    let (_serving, browser) = open(&world, "chat").await;
    browser.sees(".bubble.own", "Keep this in sight").await;
    assert_eq!([browser.count(".bubble").await, browser.count(".more").await], [3, 0]);
}

#[tokio::test]
async fn a_long_conversation_is_paged_with_each_message_once() {
    let world = world();
    let replies = (0..320).map(|n| Event::Remarked { text: format!("Remark {n}.") }.by(Actor::Pm, None));
    Log::of(&world).add(Timestamp::now(), |_| replies.collect());
    let (_serving, browser) = open(&world, "chat").await;
    world.rolegate(&["memory", "add", "Use tabs"]).exits(0);
    browser.sees(".event-line", "Every role is told from now on").await;
    assert_eq!(browser.count(".bubble").await, 299);
    browser.run("document.querySelector('.more a').click()").await;
    browser.sees(".bubble", "Remark 0.").await;
    assert_eq!(browser.count(".bubble").await, 21);
}

#[tokio::test]
async fn the_result_of_pr_reviews_is_told() {
    let mut world = world();
    let (_github, hosted) = Github::host(&mut world);
    let (pr, head) = hosted.open_pr(&world, "calc", "Add calc", ("calc.py", "total = 1\n"));
    world.model.queue(Role::Pm, [Reply::call("review_prs", json!({}))]);
    let (_serving, browser) = open(&world, "chat").await;
    say(&browser, "Review the open PRs").await;
    browser.sees(".event-line", "Open PRs with something new: 1").await;
    browser.sees(".event-line", &format!("{}#{pr} {} reviewed by model-b: approve", hosted.name, &head[..10])).await;
}

#[tokio::test]
async fn a_quota_and_the_days_budget_say_why_work_stopped() {
    let world = world();
    world.configure("[limits]\nday_tokens = 100");
    world.add("Add a file", &["echo a > a.txt"]);
    world.model.queue(Role::Developer, [Reply::fault(429, "No more this hour").header("retry-after", "3600")]);
    let (_serving, browser) = open(&world, "chat").await;
    browser.sees(".event-line", "PM-task-001 paused until").await;
    browser.sees(".working .row", "No more this hour").await;
    say(&browser, "Hello").await;
    browser.sees("#day-spent", "day_tokens (100) is spent").await;
}

#[tokio::test]
async fn a_refusal_names_its_task() {
    let world = world();
    world.commit(&[("a.txt", "old\n")]);
    world.ready("Change a file", &["echo new > a.txt"]);
    world.write("a.txt", "mine\n");
    let (_serving, browser) = open(&world, "chat").await;
    browser.sees(".waiting", "Change a file").await;
    say(&browser, "merge").await;
    let refusal = browser.sees(".event-line.bad", "PM-task-001 refused").await.text().await.unwrap();
    assert!(refusal.contains("a.txt"), "{refusal}");
}

/// Gives the first task a new head, and waits until the page has its row.
async fn revise(world: &World, browser: &Browser) -> String {
    world.rolegate(&["revise", "1", "Once more"]).exits(0);
    until_state(world, "PM-task-001", "ready");
    let head = head_of(world, "PM-task-001");
    browser.sees(".waiting .row", &head[..10]).await;
    head
}

#[tokio::test]
async fn the_word_covers_no_commit_that_was_never_in_view() {
    let world = world();
    world.ready("Add a file", &["echo good > a.txt", "echo unseen > a.txt"]);
    world.model.queue(Role::Pm, [Reply::text(&"A paragraph.\n\n".repeat(150))]);
    world.rolegate(&["say", "Hello"]).exits(0);
    let (_serving, browser) = open(&world, "").await;
    // In a wider window, the open tasks never scroll away with the conversation.
    browser.resize(900, 1200).await;
    browser.visit("chat").await;
    browser.run("return new Promise(requestAnimationFrame).then(() => scrollTo(0, 600))").await;
    let head = revise(&world, &browser).await;
    browser.run("document.getElementById('message').focus({ preventScroll: true })").await;
    browser.devtools("Input.insertText", json!({"text": "merge"})).await;
    browser.run("document.getElementById('message').form.requestSubmit()").await;
    browser.sees(".composer output", "has moved on").await;
    assert!(events_of(&world, "consented").is_empty());

    browser.run("scrollTo(0, document.documentElement.scrollHeight)").await;
    browser.click("[data-outdated] button", "Use it").await;
    browser.click("button", "Send").await;
    until_state(&world, "PM-task-001", "merged");
    assert_eq!(events_of(&world, "consented")[0]["consent"]["head"], head);
}

#[tokio::test]
async fn a_second_enter_is_refused_as_the_first_was() {
    let world = world();
    world.ready("Add a file", &["echo good > a.txt", "echo unseen > a.txt"]);
    let (_serving, browser) = open(&world, "chat").await;
    browser.type_in("#message", "merge").await;
    revise(&world, &browser).await;
    for _ in 0..2 {
        browser.run("document.querySelector('.composer output').replaceChildren()").await;
        browser.type_in("#message", &ENTER.to_string()).await;
        browser.sees(".composer output", "has moved on").await;
    }
    browser.sees("[data-outdated]", "You began this message before").await;
    assert!(events_of(&world, "consented").is_empty());
}
