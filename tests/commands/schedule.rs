//! `schedule`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn a_schedule_is_added_paused_and_removed() {
    let story = Story::new();
    let commands = [
        "schedule list",
        "schedule add --label Nightly --at 02:00 --on mon-fri --body 'Update the dependencies'",
        "schedule add --label Pulse --every 1h --target heartbeat",
        "schedule pause Pulse",
        "schedule list",
    ];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate schedule list
    There are no schedules. Ask the PM for one, or use `rolegate schedule add`.

    $ rolegate schedule add --label Nightly --at 02:00 --on mon-fri --body 'Update the dependencies'
    The schedule `Nightly` is set: cron 0 2 * * mon-fri. It fires while the chat or `rolegate serve` is up.

    $ rolegate schedule add --label Pulse --every 1h --target heartbeat
    The schedule `Pulse` is set: every 1h. It fires while the chat or `rolegate serve` is up.

    $ rolegate schedule pause Pulse
    The schedule `Pulse` is paused.

    $ rolegate schedule list
    label    when                  target     last   next                 body
    Nightly  cron 0 2 * * mon-fri  pm         never  YYYY-MM-DD hh:mm:ss  Update the dependencies
    Pulse    every 1h              heartbeat  never  paused
    ");
    assert_snapshot!(story.run_each(&["schedule remove Nightly", "schedule list --json", "schedule resume Pulse"]), @r#"
    $ rolegate schedule remove Nightly
    The schedule `Nightly` is removed.

    $ rolegate schedule list --json
    [
      {
        "schedule": {
          "label": "Pulse",
          "body": "",
          "target": "heartbeat",
          "when": {
            "every": "PT1H"
          }
        },
        "made": "YYYY-MM-DDThh:mm:ssZ",
        "done_until": "YYYY-MM-DDThh:mm:ssZ",
        "last_fired": null,
        "paused": true
      }
    ]

    $ rolegate schedule resume Pulse
    The schedule `Pulse` is resumed.
    "#);
}

#[test]
fn a_wrong_schedule_is_refused() {
    let story = Story::new();
    story.given("schedule add --label Nightly --at 02:00");
    let commands = [
        "schedule add --label Nightly --every 1h",
        "schedule add --label Late --at 25:00",
        "schedule add --label Odd --at 02:00 --on someday",
        "schedule add --label Odd --cron often",
        "schedule pause Weekly",
    ];
    assert_snapshot!(story.run_each(&commands), @r"
    $ rolegate schedule add --label Nightly --every 1h
    ------- stderr -------
    error: The schedule `Nightly` already exists.
    Remove it first, or choose another label.
    [exit status: 1]

    $ rolegate schedule add --label Late --at 25:00
    ------- stderr -------
    error: `25:00` is not a time of day.
    Write it as `09:00` or `17:30`.
    [exit status: 2]

    $ rolegate schedule add --label Odd --at 02:00 --on someday
    ------- stderr -------
    error: `0 2 * * someday` is no calendar that ever fires: Pattern contains illegal characters: CronPattern contains illegal character 'S' in part 'SOMEDAY'
    Use five fields, as in `30 9 * * mon-fri`. Weekdays are written as `mon-fri` or `sat,sun`.
    [exit status: 2]

    $ rolegate schedule add --label Odd --cron often
    ------- stderr -------
    error: `often` is no calendar that ever fires: Invalid pattern: Pattern must have 5 fields when seconds are disallowed.
    Use five fields, as in `30 9 * * mon-fri`. Weekdays are written as `mon-fri` or `sat,sun`.
    [exit status: 2]

    $ rolegate schedule pause Weekly
    ------- stderr -------
    error: There is no schedule `Weekly`.
    `rolegate schedule list` shows them.
    [exit status: 2]
    ");
}
