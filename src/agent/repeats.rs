//! Detects an agent that keeps making the same call.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::agent::Call;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 5;
/// A call whose output changes may be watching something, or may only print the time.
const STOP_CHANGING_AT: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    Fine,
    Suspect,
    Stuck,
}

/// Counts each call since the agent last did something new, such as an edit between two runs of a test.
#[derive(Default)]
pub struct Repeats {
    ever_made: HashSet<u64>,
    since_new_call: HashMap<u64, u32>,
}

impl Repeats {
    pub fn note(&mut self, call: &Call, result: impl Hash) -> Repetition {
        let made = digest((&call.name, &call.arguments));
        if self.ever_made.insert(made) {
            self.since_new_call.clear();
        }
        match (self.count(made), self.count(digest((made, result)))) {
            (STOP_CHANGING_AT.., _) | (_, STOP_AT..) => Repetition::Stuck,
            (_, WARN_AT..) => Repetition::Suspect,
            _ => Repetition::Fine,
        }
    }

    fn count(&mut self, key: u64) -> u32 {
        *self.since_new_call.entry(key).and_modify(|count| *count += 1).or_insert(1)
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
