//! The same commands in Chinese.

use insta::assert_snapshot;
use support::{Reply, Role};

use crate::story::Story;

fn in_chinese() -> Story {
    let mut story = Story::new();
    story.world.env.insert("LANG".into(), "zh_CN.UTF-8".into());
    story
}

#[test]
fn a_card_and_its_merge() {
    let story = in_chinese();
    story.world.add("添加税率", &["echo 'RATE = 0.2' > tax.py"]);
    assert_snapshot!(story.run_each(&["run", "say 合并", "status"]), @r"
    $ rolegate run
    PM-task-001  已交给 model-a
    PM-task-001  已提交 1111111111
    PM-task-001  未经测试：仓库没有配置检查
    PM-task-001  PR 1 已更新到 1111111111
    PM-task-001  model-b 已评审：批准

    PM-task-001 可以合并了：添加税率
      │ Did as the task says.
      文件    tax.py +1 -0
      检查    没有检查，改动未经测试
      评审    批准
      模型    model-a 编写，model-b 评审
      用量    价格未知，3.3k token（开发 2.2k token、评审 1.1k token）
      提交    1111111111，位于 pm/task-001
      合入    main
      输入 `合并 1`，或先用 `rolegate diff 1` 查看改动。

    $ rolegate say 合并
    PM-task-001  已合并为 2222222222，位于 main

    $ rolegate status
    iter-001  添加税率
      PM-task-001  已合并  添加税率  价格未知，3.3k token（开发 2.2k token、评审 1.1k token）

    今日：价格未知，3.3k token（开发 2.2k token、评审 1.1k token）
    model-a、model-b 的调用没有价格，因此只计入 token 上限。为代理设置 `price` 后，此后的调用即可计价。
    ");
}

#[test]
fn a_question_and_a_fault() {
    let story = in_chinese();
    story.world.add("选择货币", &[]);
    story.developer_asks("用法郎还是欧元？");
    assert_snapshot!(story.run("run"), @r"
    $ rolegate run
    PM-task-001  已交给 model-a
    PM-task-001  有问题要问你

    PM-task-001 需要你处理：选择货币
      │ 开发者问：用法郎还是欧元？
      用 `rolegate answer 1 内容` 回答。
    ");

    story.world.model.queue(Role::Developer, [Reply::fault(401, "Incorrect API key")]);
    assert_snapshot!(story.run_each(&["answer 1 法郎", "merge 1", "log"]), @r"
    $ rolegate answer 1 法郎
    PM-task-001  已退回：问题已得到回答
    PM-task-001  受阻

    PM-task-001 需要你处理：选择货币
      │ The provider `scripted` of model-a refused the key in MODEL_KEY: 401 Incorrect API key
      │ Set MODEL_KEY to a key that may use this model, then try again.
      `rolegate retry 1` 会从这里继续。

    $ rolegate merge 1
    PM-task-001  已拒绝
      │ PM-task-001 的状态是“受阻”，不能合并。
      │ The provider `scripted` of model-a refused the key in MODEL_KEY: 401 Incorrect API key
      │ Set MODEL_KEY to a key that may use this model, then try again.
      │ `rolegate retry 1` 会从这里继续。
    [exit status: 1]

    $ rolegate log
    YYYY-MM-DD hh:mm:ss  engine                  基础分支是 main
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  已创建：选择货币
    YYYY-MM-DD hh:mm:ss  engine     PM-task-001  从 1111111111 开始
    YYYY-MM-DD hh:mm:ss  pm         PM-task-001  已交给 model-a
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  其工作树位于 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  开始新的一轮
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  model-a 读取 1000 token，写出 100：价格未知
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  已保存检查点 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  有问题要问你
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  已继续
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  已退回：问题已得到回答
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  开始新的一轮
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  已保存检查点 1111111111
    YYYY-MM-DD hh:mm:ss  developer  PM-task-001  受阻
    YYYY-MM-DD hh:mm:ss  user       PM-task-001  已拒绝
      │ PM-task-001 的状态是“受阻”，不能合并。
      │ `rolegate show 1` 可查看详情。
    ");
}

#[test]
fn refusals() {
    let story = in_chinese();
    story.world.add("添加税率", &["echo 'RATE = 0.2' > tax.py"]);
    story.world.add_with("添加小费", &["echo 'TIP = 0.1' > tips.py"], &["--after", "1"]);
    assert_snapshot!(story.run_each(&["merge all", "merge 1"]), @r"
    $ rolegate merge all
    ------- stderr -------
    错误：没有可以合并的任务，因此没有合并。
    等 `rolegate status` 显示有任务待合并时再说一次。
    [exit status: 1]

    $ rolegate merge 1
    PM-task-001  已拒绝
      │ PM-task-001 的状态是“排队中”，不能合并。
      │ `rolegate show 1` 可查看详情。

    还有工作要做。`rolegate run` 会继续。
    [exit status: 1]
    ");

    story.given("run");
    let commands = ["say 合并", "merge 2", "merge all --override", "hold 1", "answer 1 好", "show 7"];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate say 合并
    ------- stderr -------
    错误：有多个任务可以合并（PM-task-001、PM-task-002），因此没有合并。
    请输入 `合并 1` 或 `合并 全部`。
    [exit status: 1]

    $ rolegate merge 2
    PM-task-002  已拒绝
      │ PM-task-002 排在 PM-task-001 之后，而后者尚未合并。
      │ 请先合并 PM-task-001，或用 `rolegate merge 1 2` 一并合并。
    [exit status: 1]

    $ rolegate merge all --override
    ------- stderr -------
    错误：强制合并必须指明任务，因此没有合并。
    请带上任务编号，例如 `merge 2 anyway`。
    [exit status: 1]

    $ rolegate hold 1
    ------- stderr -------
    错误：PM-task-001 的状态是“待合并”，并未在合并。
    没有可撤回的指令。
    [exit status: 1]

    $ rolegate answer 1 好
    ------- stderr -------
    错误：PM-task-001 没有提出问题。
    用 `rolegate revise 1 内容` 告诉开发者要改什么。
    [exit status: 1]

    $ rolegate show 7
    ------- stderr -------
    错误：There is no task PM-task-007.
    `rolegate status` lists the tasks.
    [exit status: 2]
    ");
}
