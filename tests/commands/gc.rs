//! `gc`.

use insta::assert_snapshot;
use regex::Regex;

use crate::story::Story;

#[test]
fn the_transcripts_of_a_finished_task_go() {
    let story = Story::new();
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("merge 1");
    let printed = story.run_each(&["gc", "gc --older-than 1ms --dry-run", "gc --older-than 1ms"]);
    // A transcript's size follows from the prompts.
    assert_snapshot!(Regex::new(r"[\d.]+ (Ki)?B").unwrap().replace_all(&printed, "[size]"), @r"
    $ rolegate gc
    Nothing is old enough to remove.

    $ rolegate gc --older-than 1ms --dry-run
    Would remove the transcripts of PM-task-001 ([size])
    Would remove [size] in all.

    $ rolegate gc --older-than 1ms
    Removed the transcripts of PM-task-001 ([size])
    Removed [size] in all.
    ");
}
