use jiff::Timestamp;
use rolegate::workflow::{Actor, Event, Iteration, TaskId};
use support::World;

use super::{ENTER, Log, go, open};
use crate::{until_state, world};

fn add_ended_tasks(world: &World, numbers: impl Iterator<Item = u32>) {
    let mut log = Log::of(world);
    for number in numbers {
        let iteration = Iteration { number, title: "Chores".into(), ..Iteration::default() };
        let title = "Step 1 of 3".into();
        let life = [
            Event::Created { iteration, title, body: String::new(), after: Vec::new(), issue: None },
            Event::Cancelled { on_forge: false },
            Event::CleanedUp { kept: Vec::new() },
        ];
        log.add(Timestamp::now(), |_| life.map(|event| event.by(Actor::User, TaskId(number))).into());
    }
}

#[tokio::test]
async fn an_old_task_that_was_just_merged_stays_on_the_board() {
    let world = world();
    let task = world.ready("Add a file", &["echo a > a.txt"]);
    add_ended_tasks(&world, 2..=23);
    world.rolegate(&["status"]).exits(0);
    world.rolegate(&["merge", &task]).exits(0);
    until_state(&world, &task, "merged");
    let (_serving, browser) = open(&world, "").await;
    browser.sees(".row:has(.merged)", "Add a file").await;
    assert_eq!(browser.count(".row").await, 20);
    world.rolegate(&["status"]).says("Add a file");
}

#[tokio::test]
async fn a_search_for_a_number_has_that_task_first() {
    let world = world();
    add_ended_tasks(&world, 1..=97);
    let (_serving, browser) = open(&world, "").await;
    for (search, first, found) in [("1", 1, 97), ("#3", 3, 1), ("pm-task-040", 40, 1), ("cancelled 3", 3, 97)] {
        go(&browser, "tasks").await;
        browser.type_in("[name=q]", &format!("{search}{ENTER}")).await;
        browser.sees("#tasks .card:first-child", &TaskId(first).to_string()).await;
        assert_eq!(browser.count(".row").await, found, "{search}");
    }
}

#[tokio::test]
async fn work_under_way_has_a_row_and_what_waits_has_its_number() {
    let world = world();
    world.ready("Add a file", &["echo a > a.txt"]);
    world.add("Take long", &["sleep 600"]);
    let (_serving, browser) = open(&world, "").await;
    for page in ["", "chat"] {
        go(&browser, page).await;
        browser.sees(".waiting .row", "PM-task-001 Add a file").await;
        browser.sees(".working .row:has(.developing):has([data-activity='2'])", "PM-task-002 Take long").await;
    }
}

#[tokio::test]
async fn the_pages_follow_the_language() {
    let world = world();
    world.ready("Add a file", &["echo a > a.txt"]);
    world.configure("[chat]\nlanguage = 'zh'");
    let (_serving, browser) = open(&world, "").await;
    let pages = [
        ("", "等你处理"),
        ("tasks?q=待合并", "Add a file"),
        ("chat", "已交给 model-a"),
        ("schedules", "还没有定时任务"),
        ("memory", "这里还没有长期指示"),
        ("hosts", "任务目前不能访问任何主机"),
        ("insights", "按角色"),
    ];
    for (page, words) in pages {
        go(&browser, page).await;
        browser.sees("main", words).await;
    }
}
