//! What each role gets of the user's attachments and the developer's screenshots.

use std::fs;

use serde_json::{Value, json};
use support::{KEY, Reply, Role, World, png};

use crate::{plan, world};

const LOG: &str = "/sandbox/attachments/crash.log";

fn file(world: &World, name: &str, content: impl AsRef<[u8]>) -> String {
    fs::write(world.root.join(name), content).unwrap();
    world.root.join(name).display().to_string()
}

fn log() -> String {
    let noise = "noise\n".repeat(25_000);
    format!("the-start {KEY}\n{noise}the-middle {KEY}\n{noise}the-end\n")
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

fn read(path: &str) -> Reply {
    Reply::call("read", json!({"path": path}))
}

fn grep() -> Reply {
    Reply::call("grep", json!({"pattern": "the-mid", "path": "/sandbox/attachments"}))
}

fn submit(screenshots: Value) -> Reply {
    Reply::call("submit", json!({"summary": "Done.", "screenshots": screenshots}))
}

fn images_sent(world: &World, role: Role) -> Vec<usize> {
    world.model.requests_of(role).iter().map(|request| request.images().len()).collect()
}

#[test]
fn the_pm_gets_images_and_the_ends_of_a_text_and_can_read_the_rest_later() {
    let world = world();
    let [shot, log, core, torn] =
        [("shot.png", png()), ("crash.log", log().into()), ("core", vec![0; 9]), ("torn.png", png()[..50].into())]
            .map(|(name, content)| file(&world, name, content));
    world
        .rolegate(&["say", "--attach", &shot, "--attach", &log, "--attach", &core, "--attach", &torn, "Look"])
        .exits(0);
    let first = world.model.requests_of(Role::Pm).remove(0);
    for told in ["the-start", "the-end", "core is a binary file of 9 bytes", "torn.png is a damaged image"] {
        assert!(first.text().contains(told), "{told}");
    }
    assert!(first.body.to_string().len() < 50_000 && !first.text().contains("the-middle"));

    world.model.queue(Role::Pm, [grep(), read("/sandbox/attachments/shot.png")]);
    world.rolegate(&["say", "And in between?"]).exits(0);
    assert!(world.model.was_shown(Role::Pm, &format!("{LOG}:25002:the-middle")));
    assert!(!world.model.was_shown(Role::Pm, KEY));
    assert_eq!(images_sent(&world, Role::Pm), [1, 1, 1, 2]);

    fs::remove_dir_all(world.repo.join(".git/rolegate/attachments")).unwrap();
    world.model.queue(Role::Pm, [read(LOG)]);
    world.rolegate(&["say", "Once more"]).exits(0);
    assert!(world.model.was_shown(Role::Pm, "crash.log is no longer kept"));
}

#[test]
fn the_developer_gets_each_attachment_once_and_the_reviewer_all() {
    let world = world();
    let (shot, log, later) =
        (file(&world, "shot.png", png()), file(&world, "crash.log", log()), file(&world, "later.png", png()));
    world.model.queue(Role::Pm, [plan(json!([{"title": "Mend it", "body": "See the log."}]))]);
    world.model.queue(
        Role::Developer,
        ["a", "b", "c"].into_iter().flat_map(|name| [bash(&format!("seq 40 > {name}.py")), submit(json!([]))]),
    );
    world.model.queue(Role::Reviewer, [grep()]);
    world.rolegate(&["say", "--attach", &shot, "--attach", &log, "Mend this"]).exits(0);
    assert!(world.model.was_shown(Role::Developer, &format!("{LOG} is a text of 50003 lines")));
    assert!(world.model.was_shown(Role::Reviewer, &format!("{LOG}:25002:the-middle")));
    let lenses = world.model.requests_of(Role::Reviewer);
    assert!(lenses.iter().any(|lens| lens.images().len() == 1));
    assert!(lenses.iter().all(|lens| lens.images().is_empty() != lens.text().contains("concern: acceptance")));

    world.rolegate(&["revise", "1", "--attach", &later, "Like this"]).exits(0);
    world.rolegate(&["run"]).exits(0);
    world.rolegate(&["revise", "1", "More"]).exits(0);
    world.rolegate(&["run"]).exits(0);
    assert_eq!(images_sent(&world, Role::Developer), [1, 1, 2, 2, 2, 2]);
    for view in [&["show", "1", "--json"][..], &["show", "1", "--full"], &["log", "--json"]] {
        assert!(!world.rolegate(view).exits(0).says("later.png").stdout.contains("iVBOR"));
    }
}

#[test]
fn the_developer_reads_attachments_in_its_sandbox() {
    let world = world();
    let (shot, log) = (file(&world, "shot.png", png()), file(&world, "crash.log", log()));
    world.add_with("Mend it", &["touch a"], &["--attach", &shot, "--attach", &log]);
    world.model.queue(Role::Developer, [grep(), read("/sandbox/attachments/shot.png")]);
    world.rolegate(&["run"]).exits(0);
    assert!(world.model.was_shown(Role::Developer, &format!("{LOG}:25002:the-middle")));
    assert_eq!(images_sent(&world, Role::Developer)[..3], [1, 1, 2]);
}

#[test]
fn the_reviewer_sees_an_image_of_the_commit() {
    let world = world();
    world.write("logo.png", png());
    world.git(&["add", "logo.png"]);
    world.commit(&[]);
    world.model.queue(Role::Reviewer, [read("logo.png")]);
    world.ready("Use the logo", &["echo logo > a.txt"]);
    assert_eq!(world.model.requests_of(Role::Reviewer).pop().unwrap().images()[0].bytes, png());
}

#[test]
fn a_screenshot_taken_as_the_prompt_says_is_submitted_as_a_claim() {
    let world = world();
    let task = world.add("Add a page", &[]);
    let wrong = [json!(["/tmp/none.png"]), json!(["index.html"])];
    let right = json!(["/tmp/shot.png", "/tmp/other/shot.png"]);
    world
        .model
        .queue(Role::Developer, [read("/tmp/shot.png")].into_iter().chain(wrong.map(submit)).chain([submit(right)]));
    world.model.script(|request| {
        let text = (request.role() == Role::Developer && request.messages().len() == 2).then(|| request.text())?;
        let shoot = text.split('`').find(|code| code.ends_with(" URL"))?.replace("URL", "http://localhost:8123/");
        Some(bash(&format!(
            "echo '<h1>One</h1>' > index.html; python3 -m http.server 8123 -b 127.0.0.1 >/dev/null 2>&1 &
             until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.05; done
             mkdir /tmp/other; {shoot} && mv /tmp/shot.png /tmp/other; echo '<h1>Two</h1>' > index.html; {shoot}"
        )))
    });
    world.rolegate(&["run"]).exits(0).says("shot-2.png");
    for told in ["/tmp/shot.png is an image of 1280x", "Could not read /tmp/none.png", "index.html is not a PNG"] {
        assert!(world.model.was_shown(Role::Developer, told), "{told}");
    }
    let head = world.expect(&task, "ready")["head"].as_str().unwrap().to_owned();
    assert_eq!(world.git(&["diff", "--name-only", "main", &head]), "index.html");
    assert!(world.model.was_shown(Role::Reviewer, "a claim and no proof"));
    assert_eq!(images_sent(&world, Role::Reviewer), [2]);
}
