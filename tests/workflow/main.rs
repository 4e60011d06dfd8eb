//! Drives the workflow with random orders of commands, outcomes and crashes.
#![cfg(test)]

mod branch_rules;
mod desk;
mod permits;
mod pr_words;
mod schedules;
mod simulation;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rolegate::workflow::{Record, State};
use simulation::{Move, Simulation};

/// Plays many seeded games, and looks at each when it is over.
fn play(cases: u32, mut look: impl FnMut(Simulation)) {
    let config =
        ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() };
    let moves = prop::collection::vec(
        (0..100u8, any::<u8>(), 0..100u8).prop_map(|(kind, pick, luck)| Move { kind, pick, luck }),
        50..400,
    );
    let look = std::cell::RefCell::new(&mut look);
    let played = TestRunner::new(config).run(&moves, |moves| {
        let mut game = Simulation::default();
        moves.into_iter().for_each(|one| game.make(one));
        look.borrow_mut()(game);
        Ok(())
    });
    played.unwrap();
}

/// The simulation keeps its own account of the user's words, and checks each merge against it.
#[test]
fn nothing_merges_without_a_grant_for_that_head() {
    let (mut merges, mut overrides, mut moved) = (0, 0, 0);
    play(600, |game| {
        merges += game.merges.len();
        overrides += game.merges.iter().filter(|word| word.overriding).count();
        moved += game.merges.iter().filter(|word| word.was_carried).count();
    });
    assert!(merges > 200 && overrides > 20 && moved > 20, "too few cases: {merges}, {overrides}, {moved}");
}

#[test]
fn left_alone_all_work_ends_whatever_goes_wrong() {
    play(150, |mut game| {
        let luck = game.log.len();
        for step in 0..5_000 {
            if !game.work((luck + step * step * 7 + step / 3) as u8 % 100) {
                return;
            }
        }
        panic!("still due: {:?}", game.state.due().map(|(task, step)| (task.id, step)).collect::<Vec<_>>());
    });
}

#[test]
fn the_stored_log_gives_the_same_state() {
    play(60, |game| {
        let mut replayed = State::default();
        for record in &game.log {
            replayed.apply(&serde_json::from_str::<Record>(&serde_json::to_string(record).unwrap()).unwrap());
        }
        assert_eq!(replayed, game.state);
        for task in game.state.tasks.values() {
            assert_eq!(*task, serde_json::from_str(&serde_json::to_string(task).unwrap()).unwrap());
        }
    });
}
