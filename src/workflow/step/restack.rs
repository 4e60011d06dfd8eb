//! A task's new position, whether the engine or a push by hand brought it about.

use super::setback::end_merge;
use crate::workflow::{Block, Carried, Commit, Event, Feedback, PendingMerge, Position, Refusal, Setback, Task};

#[derive(Clone, Debug, PartialEq)]
pub struct Restacked {
    pub position: Position,
    /// `None` if there is no head, or it can stay as it is.
    pub moved: Option<Move>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub head: Commit,
    pub carried: Carried,
    pub conflicts: Vec<String>,
    /// The files that were changed by hand.
    pub edited: Vec<String>,
}

impl Restacked {
    pub(super) fn events(self, task: &Task, by_hand: bool) -> Vec<Event> {
        let based = Event::Based { position: self.position };
        let Some(Move { head, carried, conflicts, edited }) = self.moved else { return vec![based] };
        let carried = if conflicts.is_empty() && !by_hand { carried } else { Carried::Nothing };
        let refusal = match carried {
            _ if by_hand => end_merge(task, Setback::PushedByHand),
            _ if !conflicts.is_empty() => end_merge(task, Setback::Conflicts(conflicts.clone())),
            Carried::Nothing => end_merge(task, Setback::OtherChange),
            _ => (task.merge().is_some_and(PendingMerge::is_out_of_rounds))
                .then_some(Event::MergeRefused { error: Refusal::BaseKeepsMoving }),
        };
        // The block was about another change. A push by hand may even be the very thing that it waited for.
        let resumed = (carried == Carried::Nothing && task.block().is_some_and(|block| *block != Block::Paused))
            .then_some(Event::Resumed { onto_newest_base: false });
        let sent_back = (!conflicts.is_empty()).then_some(Event::SentBack { feedback: Feedback::Conflict });
        let moved = [based, Event::Moved { head, carried, conflicts, by_hand, edited }];
        refusal.into_iter().chain(moved).chain(resumed).chain(sent_back).collect()
    }
}
