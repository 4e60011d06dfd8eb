//! The engine in Chinese.

use serde_json::json;
use support::{Reply, Role, World};

use crate::tty::Tty;
use crate::{await_state, propose_merge, world};

fn in_chinese() -> World {
    let mut world = world();
    world.env.insert("LANG".into(), "zh_CN.UTF-8".into());
    world
}

#[test]
fn the_setting_outranks_the_locale_whose_first_variable_decides() {
    let mut world = in_chinese();
    world.rolegate(&["status"]).says("还没有任务");
    world.env.extend([("LC_MESSAGES".into(), "en_GB".into()), ("LC_ALL".into(), String::new())]);
    world.rolegate(&["status"]).says("no tasks yet");
    world.env.insert("LC_ALL".into(), "zh_TW".into());
    world.rolegate(&["status"]).says("还没有任务");
    world.configure("[chat]\nlanguage = 'en'");
    world.rolegate(&["status"]).says("no tasks yet");
    world.configure("[chat]\nlanguage = 'fr'");
    world.rolegate(&["run"]).exits(2).says("expected `en` or `zh`");
}

#[test]
fn a_task_is_asked_about_and_merged_in_chinese() {
    let world = in_chinese();
    let task = world.add("添加税率", &["echo a > a.txt"]);
    propose_merge(&world, &task);
    let chat = Tty::chat(&world, 80);
    chat.shows("PM-task-001 可以合并了：添加税率");
    chat.shows("\n  文件    a.txt +1 -0\n  检查    没有检查，改动未经测试\n");
    chat.enter("可以了");
    chat.shows("输入 是 即合并");
    chat.enter("是的");
    chat.shows("已合并为");
    await_state(&world, &task, "merged");
}

#[test]
fn a_block_is_chinese_for_the_user_and_english_in_json() {
    let world = in_chinese();
    let task = world.add("定价", &[]);
    world.model.queue(Role::Developer, [Reply::call("ask", json!({"question": "Which?"}))]);
    world.rolegate(&["run"]).exits(0).says("  │ 开发者问：Which?\n  用 `rolegate answer 1 内容` 回答。");
    assert_eq!(world.task(&task)["waiting_for"], "The developer asks: Which?\nReply with `rolegate answer 1 TEXT`.");
    world.add("Add a price", &[]);
    world.rolegate(&["status"]).says("PM-task-001  受阻  定价  ");
}

#[test]
fn the_refusals_of_the_word_are_chinese() {
    let world = in_chinese();
    let refuses = |order, why| drop(world.rolegate(&["merge", order]).exits(1).says(why));
    refuses("all", "没有可以合并的任务");
    world.add("First", &["echo a > a.txt"]);
    refuses("1", "PM-task-001 的状态是“排队中”，不能合并。\n  │ `rolegate show 1`");
    world.add_with("Second", &["echo b > b.txt"], &["--after", "1"]);
    world.rolegate(&["run"]).exits(0);
    refuses(
        "2",
        "PM-task-002 排在 PM-task-001 之后，而后者尚未合并。\n  │ 请先合并 PM-task-001，或用 `rolegate merge 1 2`",
    );
    world.rolegate(&["say", "合并"]).exits(1).says("有多个任务可以合并（PM-task-001、PM-task-002）").says("`合并 1`");
    world.rolegate(&["say", "merge anyway"]).exits(1).says("强制合并必须指明任务");

    world.write("a.txt", "in the way\n");
    world.rolegate(&["say", "合并 1 2"]).exits(1).says("它排在 PM-task-001 之后，而后者没有合并成功");
}
