use serde_json::json;
use support::{Reply, Role};

use super::{TASK, go, open, texts, worktree};
use crate::{until_state, world};

#[tokio::test]
async fn a_finding_with_many_lenses_and_a_table_is_readable_on_a_phone() {
    let world = world();
    let path = format!("{}shop.py", "a_folder_with_a_long_name/".repeat(14));
    let table = format!("{}|\n{}|\n{}| the-end |", "| heading ".repeat(9), "|---".repeat(9), "| something ".repeat(8));
    let message = format!("Mind it.\n\n{table}");
    let findings = ["defects", "security", "consistency", "maintainability", "tests"]
        .map(|lens| json!({"path": path, "quote": "x20 = 1", "severity": "P2", "message": message, "concern": lens}));
    world.model.script(move |request| {
        (request.role() == Role::Reviewer)
            .then(|| Reply::call("report", json!({"summary": "One thing", "findings": findings})))
    });
    world.ready("Add a file", &[&format!("mkdir -p $(dirname {path}); seq -f 'x%g = 1' 90 > {path}")]);
    let (browser, _serving) = open(&world, "").await;
    browser.client.set_window_size(390, 800).await.unwrap();
    let measure = "const finding = document.querySelector('.finding'), box = finding.getBoundingClientRect();
        const lenses = finding.querySelector('.lenses'), table = finding.querySelector('.scrolls');
        const cell = table.querySelector('td:last-child');
        table.scrollLeft = table.scrollWidth;
        if (!location.hash) finding.scrollIntoView();
        return {
            width: innerWidth,
            fits: document.documentElement.scrollWidth <= innerWidth,
            lenses: lenses.textContent.split(',').length >= 5 && lenses.offsetHeight < 60,
            table: cell.offsetHeight < 60 && cell.getBoundingClientRect().right <= box.right,
            uncovered: finding.contains(document.elementFromPoint(100, finding.getBoundingClientRect().top + 12)),
        }";
    let readable = json!({"width": 390, "fits": true, "lenses": true, "table": true, "uncovered": true});
    assert_eq!(browser.run(measure).await, readable);
    browser.click(".finding a", "shop.py:20").await;
    browser.sees(".remark", "Mind it").await;
    assert_eq!(browser.run(measure).await, readable);
}

#[tokio::test]
async fn the_timeline_has_words_and_a_list_of_files_says_what_lines_cannot() {
    let world = world();
    let check = r#"checks = ['! test -e bad || { printf "\033[31mred %s\033[0m\n" alert; false; }']"#;
    world.commit(&[(".pm/config.toml", check), ("before.txt", "moved as it is\n")]);
    let blocker = json!({"path": "a.py", "quote": "wrong = 2", "severity": "P1", "message": "It is wrong"});
    world.model.script(move |request| {
        (request.role() == Role::Reviewer && request.text().contains("+wrong = 2"))
            .then(|| Reply::call("report", json!({"summary": "No", "findings": [blocker]})))
    });
    let first = "touch bad; mv before.txt after.txt; printf 'a\\0b' > blob.bin; printf 'a = 1\\nwrong = 2\\n' > a.py";
    world.ready("Change it", &[first, "rm bad", "echo 'a = 1' > a.py"]);
    let (browser, _serving) = open(&world, "/timeline").await;
    browser.sees(".timeline .output", "red alert").await;
    browser.sees(".timeline .found", "a.py:2").await;
    let timeline = texts(&browser, ".timeline").await.concat();
    for raw in ["u{1b}", "footing", "commit message", "conflicts", "iteration number"] {
        assert!(!timeline.contains(raw), "{raw} in {timeline}");
    }

    let files = ["a.pynew+1 −0", "after.txtrenamed from before.txt", "blob.binnewbinary, so not shown"];
    go(&browser, "").await;
    assert_eq!(texts(&browser, "#facts > .outline").await, files);
    assert!(!texts(&browser, "#checks").await.concat().contains("u{1b}"));
    go(&browser, "/files").await;
    assert_eq!(texts(&browser, "#file-list .outline").await, files);
    assert_eq!(texts(&browser, ".file > summary").await, files);
}

#[tokio::test]
async fn the_overview_has_the_sums_the_worktree_and_the_pictures() {
    let world = world();
    image::RgbImage::new(30, 20).save(world.repo.join("logo.png")).unwrap();
    world.git(&["add", "logo.png"]);
    world.commit(&[("a.txt", "a\n")]);
    let sketch = world.root.join("sketch.png");
    image::RgbImage::new(40, 20).save(&sketch).unwrap();
    let replies = [
        Reply::call("bash", json!({"command": "echo b > a.txt"})),
        Reply::call("read", json!({"path": "logo.png"})),
        Reply::call("submit", json!({"summary": "Done.", "screenshots": ["logo.png"]})),
    ];
    world.model.queue(Role::Developer, replies);
    world.add_with("Draw it", &[], &["--attach", sketch.to_str().unwrap()]);
    let (browser, _serving) = open(&world, "").await;
    until_state(&world, TASK, "ready");
    browser.sees("#decision", "Ready to merge").await;

    browser.sees("#screenshots", "the developer's claim").await;
    let widths = "return Promise.all(['#asked img', '#screenshots img'].map(async (selector) => {
        const image = document.querySelector(selector);
        await image.decode();
        return image.naturalWidth;
    }))";
    assert_eq!(browser.run(widths).await, json!([40, 30]));
    assert_eq!(texts(&browser, "#worktree").await, [worktree(&world).to_str().unwrap()]);
    let cost = world.rolegate(&["cost", "--json"]).json();
    for role in ["developer", "reviewer", "total"] {
        let sum = if role == "total" { &cost["total"] } else { &cost["by_role"][role] };
        let tokens = sum["input_tokens"].as_u64().unwrap() + sum["output_tokens"].as_u64().unwrap();
        browser.sees(&format!("[data-role={role}][data-tokens='{tokens}'][data-usd='0']"), "price unknown").await;
    }

    browser.click(".tabs a", "Transcripts").await;
    browser.sees(".entry summary", "logo.png is an image").await;
    let tags = texts(&browser, ".entry summary .tag").await;
    assert_eq!(tags.iter().filter(|tag| *tag == "with 1 image, not shown").count(), 2);
}

#[tokio::test]
async fn a_blocker_that_was_withdrawn_is_shown_with_its_failing_proof() {
    let world = world();
    let blocker =
        json!({"path": "a.sh", "quote": "exit 3", "severity": "P1", "message": "It fails", "proof": "sh a.sh"});
    let proving = || Reply::call("report", json!({"summary": "No", "findings": [blocker]}));
    let withdrawal = Reply::call("report", json!({"summary": "Fine", "findings": [], "withdrawn": [1]}));
    world.model.queue(Role::Reviewer, [proving(), proving(), withdrawal]);
    world.ready("Add a script", &["echo 'exit 3' > a.sh", "touch aside"]);
    let (browser, _serving) = open(&world, "").await;
    browser.sees("#review", "though its proof has not passed").await;
    browser.sees("#review", "sh a.sh").await;
}
