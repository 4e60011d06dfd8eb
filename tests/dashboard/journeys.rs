use serde_json::json;
use support::{Reply, Role};

use crate::browser::Browser;
use crate::{events_of, head_of, suggest, until_state, world};

const TASK: &str = "PM-task-001";
const ENTER: char = '\u{e007}';
const MARKUP: &str = "<img src=x onerror=window.ran=1><script>window.ran=1</script>";

async fn assert_inert(browser: &Browser) {
    assert_eq!(browser.count("main :is(img, script, a[href^=javascript])").await, 0);
    assert_eq!(
        browser.run("return [window.ran, document.body.textContent.includes('\\u202e')]").await,
        json!([null, false])
    );
}

#[tokio::test]
async fn a_request_leads_to_a_merge_and_markup_stays_text() {
    let world = world();
    let (title, line) = (format!("Greet {MARKUP}"), format!("greeting = \"{MARKUP}\""));
    let plan = json!({"title": title, "tasks": [{"title": title, "body": format!("Add a greeting. {MARKUP}")}]});
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan), Reply::text(&format!("**On it.** {MARKUP}"))]);
    world.model.develop("Add a greeting.", &[&format!("printf '%s\\n' '{line}' '# \u{202e}turned' > greet.py")]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "In which language?"}))]);
    suggest(&world, "greet.py", &line, &format!("Mind {MARKUP} [this](javascript:window.ran=1) ![a picture](/x.png)"));
    let serving = world.serve();
    let browser = Browser::open(&world, &world.sign_in_link(&serving)).await;

    browser.click("a", "Tell the PM what you want").await;
    browser.type_in("#message", &format!("Please greet the customer{ENTER}and a draft")).await;
    browser.sees(".bubble.pm .prose strong", "On it.").await;
    browser.sees(".waiting", "In which language?").await;
    assert_eq!(browser.value_of("#message").await, "and a draft");
    assert_inert(&browser).await;

    browser.click(".waiting a", &title).await;
    browser.sees("h1", &title).await;
    browser.type_in("#answer", "English").await;
    browser.click("button", "Answer").await;
    browser.sees("#decision", "Ready to merge").await;
    assert!(world.model.was_shown(Role::Developer, "English"));

    for (tab, place) in [("Timeline", ".timeline"), ("Transcripts", ".entries"), ("Overview", ".finding")] {
        browser.click(".tabs a", tab).await;
        browser.sees(place, MARKUP).await;
        assert_inert(&browser).await;
    }
    browser.click(".finding a", "greet.py:1").await;
    browser.sees("tr.added:has(+ tr.remark) .string", MARKUP).await;
    browser.sees("tr.remark", &format!("Mind {MARKUP} this (javascript:window.ran=1) a picture (/x.png)")).await;
    browser.sees("tr.added", "# \\u{202e}turned").await;
    assert_inert(&browser).await;

    let head = head_of(&world, TASK);
    browser.type_in("#revision", "A note to keep").await;
    browser.click("button", &format!("Merge {}", &head[..10])).await;
    browser.sees("#decision", "Merged as").await;
    browser.sees("#unsent", "A note to keep").await;
    browser.client.refresh().await.unwrap();
    browser.sees("#unsent", "A note to keep").await;
    browser.click("#unsent button", "Dismiss").await;
    browser.client.refresh().await.unwrap();
    assert_eq!(browser.count("#unsent:not([hidden])").await, 0);
    assert!(world.read("greet.py").starts_with(&line));
    let consent = &events_of(&world, "consented")[0]["consent"];
    assert_eq!((&consent["head"], &consent["approver"]["channel"]), (&json!(head), &json!("dashboard")));
}

#[tokio::test]
async fn a_page_that_was_cut_off_keeps_its_draft_and_cannot_merge_the_newer_head() {
    let world = world();
    world.ready("Add a file", &["echo first > one.txt", "echo second > one.txt", "echo third > one.txt"]);
    let (base, old) = (world.tip("main"), head_of(&world, TASK));
    let serving = world.serve();
    let browser = Browser::open(&world, &world.sign_in_link(&serving)).await;
    browser.click(".waiting a", "Review").await;
    browser.click(".tabs a", "Files").await;
    browser.sees("tr.added", "first").await;
    browser.type_in("#revision", "Half a thought").await;

    // Cut off from the news, as in a laptop's sleep, the page still offers its button.
    browser
        .run("window.online = window.fetch; window.fetch = (url, post) => post ? online(url, post) : Promise.reject()")
        .await;
    world.rolegate(&["revise", TASK, "Write something else"]).exits(0);
    until_state(&world, TASK, "ready");
    let new = head_of(&world, TASK);
    assert_ne!(new, old);
    browser.click("button", &format!("Merge {}", &old[..10])).await;
    browser.sees("#decision output", "from the commit that you were shown").await;
    assert_eq!((events_of(&world, "consented").len(), world.tip("main")), (0, base));

    browser.run("window.fetch = online; document.dispatchEvent(new Event('visibilitychange'))").await;
    browser.sees("#moved", &format!("The commit changed from {} to {}", &old[..10], &new[..10])).await;
    browser.sees("tr.added", "second").await;

    browser.client.refresh().await.unwrap();
    browser.sees("button:enabled", &format!("Merge {}", &new[..10])).await;
    assert_eq!(browser.value_of("#revision").await, "Half a thought");
    browser.click("button", "Revise").await;
    browser.sees("tr.added", "third").await;
    browser.sees("#moved", &format!("from {}", &new[..10])).await;
    browser.sees("#decision", "Ready to merge").await;
    assert!(world.model.was_shown(Role::Developer, "Half a thought"));

    browser.click("button", "Cancel task").await;
    browser.client.accept_alert().await.unwrap();
    until_state(&world, TASK, "cancelled");
}

#[tokio::test]
async fn what_the_pm_says_before_a_call_is_shown_once() {
    let (world, (go_on, held)) = (world(), std::sync::mpsc::channel::<()>());
    let held = std::sync::Mutex::new(held);
    world.model.script(move |request| {
        held.lock().unwrap().recv().ok()?;
        request.result().is_none().then(|| Reply::text("Let me look.").then(Reply::call("status", json!({}))))
    });
    let serving = world.serve();
    let browser = Browser::open(&world, &world.sign_in_link(&serving)).await;
    browser.click("nav a", "Chat").await;
    browser.type_in("#message", "How is it going?").await;
    browser.click("button", "Send").await;
    browser.sees(".bubble.pm", "is working").await;
    go_on.send(()).unwrap();
    browser.sees(".bubble.pm .prose", "Let me look.").await;
    // The typed text is taken away by a message of its own.
    browser.sees(".bubble.pm:has([data-typing]:empty)", "is working").await;
}
