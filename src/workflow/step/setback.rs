//! What follows, in any step, when a head turns out not to be good.

use crate::workflow::{Block, Event, Feedback, Refusal, Setback, Task};

const TRIES_PER_HANDOUT: u32 = 2;
pub const HANDOUTS: u32 = 2;

/// Tells the user why their word came to nothing, if they gave one.
pub fn end_merge(task: &Task, setback: Setback) -> Option<Event> {
    let error = Refusal::Setback { setback, is_blocked: task.block().is_some() };
    task.consent().is_some().then_some(Event::MergeRefused { error })
}

/// One more try, then two with a fresh start, then the user.
pub fn failed_try(task: &Task, feedback: Feedback) -> Vec<Event> {
    let failed = task.tries().failed + 1;
    let escalation = if failed >= TRIES_PER_HANDOUT * HANDOUTS || task.block().is_some() {
        Some(Block::OutOfTries { last: feedback.clone() }.into())
    } else {
        failed.is_multiple_of(TRIES_PER_HANDOUT).then_some(Event::TakenBack)
    };
    [Event::SentBack { feedback }].into_iter().chain(escalation).collect()
}
