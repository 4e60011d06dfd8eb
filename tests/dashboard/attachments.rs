use std::fs;

use fantoccini::Locator;
use serde_json::{Value, json};
use support::{Reply, Role, until};

use crate::browser::Browser;
use crate::client::{Client, header, status};
use crate::{events_of, until_state, world};

fn png() -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(30, 20).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn names(event: &Value) -> Vec<&str> {
    event["attachments"].as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap()).collect()
}

/// `content` is JavaScript. WebDriver has no clipboard, and can't drag a file, so the events are made in the page.
async fn give(browser: &Browser, event: &str, selector: &str, name: &str, content: &str) {
    let script = format!(
        "const data = new DataTransfer(), options = {{ bubbles: true, cancelable: true }};
         data.items.add(new File([{content}], '{name}'));
         document.querySelector('{selector}').dispatchEvent('{event}' === 'paste'
             ? new ClipboardEvent('paste', {{ ...options, clipboardData: data }})
             : new DragEvent('drop', {{ ...options, dataTransfer: data }}))"
    );
    browser.run(&script).await;
}

#[tokio::test]
async fn files_go_along_with_a_message_an_answer_and_a_revision() {
    let world = world();
    world.configure("[chat]\nplans = 'ask'");
    let (plan, shot) = (
        json!({"title": "Mend", "tasks": [{"title": "Mend", "body": "Mend the page."}]}),
        world.root.join("my shot.png"),
    );
    fs::write(&shot, png()).unwrap();
    world.model.queue(Role::Pm, [Reply::call("create_iteration", plan)]);
    world.model.develop("Mend the page.", &["date +%N > a.txt"]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which page?"}))]);
    let serving = world.serve();
    let browser = Browser::open(&world, &world.sign_in_link(&serving)).await;
    browser.click("nav a", "Chat").await;

    browser.sees("button", "Attach").await;
    browser.client.find(Locator::Css("[type=file]")).await.unwrap().send_keys(shot.to_str().unwrap()).await.unwrap();
    browser.sees(".uploads", "my-shot.png").await;
    give(&browser, "paste", "#message", "wrong.txt", "'wrong'").await;
    browser.sees(".uploads", "wrong.txt").await;
    browser.click(".uploads li:last-child button", "Remove").await;
    give(&browser, "drop", "h1", "huge.bin", "new Uint8Array(21 << 20)").await;
    browser.sees("output", "huge.bin is over the limit of 20 MiB").await;
    give(&browser, "drop", "h1", "crash.log", "'It crashed'").await;
    browser.sees(".uploads", "crash.log").await;
    browser.client.refresh().await.unwrap();
    browser.click("button", "Send").await;
    browser.sees(".bubble.own", "crash.log").await;
    assert_eq!(names(&events_of(&world, "said")[0]), ["my-shot.png", "crash.log"]);
    let width =
        "const image = document.querySelector('.bubble img'); return image.decode().then(() => image.naturalWidth)";
    assert_eq!((browser.run(width).await, browser.count(".uploads li").await), (json!(30), 0));

    browser.sees(".offer", "Mend the page.").await;
    browser.click(".waiting a", "Mend").await;
    browser.sees("#decision div:has(+ form)", "Mend the page.").await;
    browser.sees("#summary .attachments", "my-shot.png").await;
    browser.click("button", "Accept").await;
    browser.type_in("#answer", "This one").await;
    give(&browser, "paste", "#answer", "page.html", "'<p>'").await;
    browser.click("button", "Answer").await;
    until_state(&world, "PM-task-001", "ready");
    browser.sees("#decision", "Ready to merge").await;
    browser.type_in("#revision", "Like this").await;
    give(&browser, "drop", "#revision", "style.css", "'p {}'").await;
    browser.click("button", "Revise").await;
    until("the revision", || events_of(&world, "attached").len() == 3);
    assert_eq!(Vec::from_iter(events_of(&world, "attached")[1..].iter().flat_map(names)), ["page.html", "style.css"]);
}

#[tokio::test]
async fn only_a_raster_image_is_shown_and_only_behind_the_guards() {
    let world = world();
    let client = Client::of(&world, &[]).await;
    let post = |name: &str, content: &[u8]| client.post(&format!("attachments?name={name}"), "").body(content.to_vec());
    assert_eq!(status(post("a.txt", b"a")).await, 403);
    assert_eq!(status(post("a.txt", b"").header("origin", &client.url)).await, 400);
    let svg = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>".to_vec();
    for (name, content, kind, disposition) in
        [("a.html", png(), "image/png", "inline"), ("a.png", svg, "application/octet-stream", "attachment")]
    {
        let listed = post(name, &content).header("origin", &client.url).send().await.unwrap().text().await.unwrap();
        let path = format!("attachments/{listed}");
        let response = client.get(&path).send().await.unwrap();
        let headers =
            ["content-type", "content-disposition", "x-content-type-options"].map(|name| header(&response, name));
        assert_eq!(headers, [kind, disposition, "nosniff"]);
        assert!(header(&response, "content-security-policy").starts_with("default-src 'none'"));
        assert_eq!(response.bytes().await.unwrap(), content);
        assert_eq!(status(client.http.get(client.address(&path))).await, 401);

        fs::remove_file(world.repo.join(".git/rolegate/attachments").join(&listed[..64])).unwrap();
        assert_eq!(status(client.get(&path)).await, 404);
        assert!(client.press("chat", &format!("text=Look&attachments={listed}")).await.1.contains("no longer there"));
    }
    assert_eq!(status(client.get("attachments/..%2Fdashboard.token/a")).await, 404);
    assert_eq!(client.press("chat", "text=Look&attachments=../dashboard.token").await.0, 400);
    assert!(events_of(&world, "said").is_empty());
}

#[tokio::test]
async fn a_file_that_goes_nowhere_is_never_dropped_in_silence() {
    let world = world();
    let serving = world.serve();
    let browser = Browser::open(&world, &world.sign_in_link(&serving)).await;
    give(&browser, "drop", "main", "notes.txt", "'text'").await;
    browser.sees("#refusal", "was not attached").await;

    browser.visit("chat").await;
    give(&browser, "drop", "#message", "notes.txt", "'text'").await;
    browser.sees(".uploads li", "notes.txt").await;
    browser.type_in("#message", "/memory add Use these").await;
    browser.click("button", "Send").await;
    browser.sees(".composer output", "takes no attachments").await;
    assert_eq!((browser.count(".uploads li").await, browser.count(".event-line").await), (1, 0));
}
