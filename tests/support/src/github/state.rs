//! What the fake remembers, and what follows from a change to it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Conditions;
use super::bare::Bare;
use super::branches::Ruleset;
use super::merging::Order;
use super::posts::Post;
use super::queue::{Entry, QueueEvent, Removal};

pub const FIRST_NAME: &str = "bot/shop";
pub const MAIN: &str = "main";

/// An issue or a PR.
#[derive(Default)]
pub struct Item {
    pub author: &'static str,
    pub title: Value,
    pub body: Value,
    pub closed: bool,
    pub pr: Option<Pr>,
    pub labels: BTreeSet<String>,
}

#[derive(Default)]
pub struct Pr {
    pub branch: String,
    pub base: String,
    pub head: String,
    pub draft: bool,
    pub last_pusher: &'static str,
    /// The base's tip, as `diff` and `conflicts` were worked out.
    pub base_tip: String,
    pub diff: Diff,
    pub conflicts: bool,
    pub merged: Option<Merged>,
    pub queue_events: Vec<QueueEvent>,
}

/// The two ends of a PR's diff.
#[derive(Clone, Default, PartialEq)]
pub struct Diff {
    pub merge_base: String,
    pub tree: String,
}

pub struct Merged {
    pub commit: String,
    pub by: &'static str,
    pub at: Timestamp,
}

#[derive(Default)]
pub struct State {
    pub conditions: Conditions,
    pub bare: Bare,
    pub url: String,
    /// By branch.
    pub tips: BTreeMap<String, String>,
    /// Numbered from 1.
    pub items: Vec<Item>,
    /// Those that were made, whether or not they are in use.
    pub labels: BTreeSet<String>,
    /// By id.
    pub posts: BTreeMap<u64, Post>,
    pub statuses: BTreeMap<String, Vec<Value>>,
    pub reactions: BTreeMap<u64, Vec<Value>>,
    /// The asynchronous merges, by UUID.
    pub orders: BTreeMap<String, Order>,
    pub queue: Vec<Entry>,
    /// Those that were made through the API, by id.
    pub made_rulesets: BTreeMap<u64, Ruleset>,
    pub bypasses: Vec<String>,
    /// The id of each operation that was asked for, and the status that it got.
    pub served: Vec<(&'static str, u16)>,
    pub violations: Vec<String>,
    last_id: u64,
}

impl State {
    pub fn new(bare: Bare) -> Self {
        Self { bare, ..Self::default() }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second((Timestamp::now() + self.conditions.clock_ahead).as_second()).unwrap()
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn name(&self) -> &'static str {
        self.conditions.renamed_to.unwrap_or(FIRST_NAME)
    }

    pub fn owner_and_repo(&self) -> (&'static str, &'static str) {
        self.name().split_once('/').unwrap()
    }

    pub fn item(&self, number: usize) -> &Item {
        &self.items[number - 1]
    }

    pub fn item_mut(&mut self, number: usize) -> &mut Item {
        &mut self.items[number - 1]
    }

    pub fn pr(&self, number: usize) -> &Pr {
        self.item(number).pr.as_ref().unwrap()
    }

    pub fn pr_mut(&mut self, number: usize) -> &mut Pr {
        self.item_mut(number).pr.as_mut().unwrap()
    }

    pub fn prs(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..=self.items.len()).filter(|number| self.item(*number).pr.is_some())
    }

    /// Brings all that depends on the branches or the conditions up to date.
    pub fn settle(&mut self, pusher: Option<&'static str>) {
        self.tips = self.bare.tips();
        for number in Vec::from_iter(self.prs().filter(|number| !self.item(*number).closed)) {
            self.follow_branches(number, pusher);
        }
        self.number_attempts();
    }

    /// A PR follows its branch, and closes if that or its base is gone.
    fn follow_branches(&mut self, number: usize, pusher: Option<&'static str>) {
        let pr = self.pr(number);
        let (Some(base), Some(tip)) = (self.tips.get(&pr.base).cloned(), self.tips.get(&pr.branch).cloned()) else {
            return self.close(number);
        };
        let pushed = tip != pr.head && (!self.conditions.lags || pr.head.is_empty());
        if !pushed && base == pr.base_tip {
            return;
        }
        let head = if pushed { tip } else { pr.head.clone() };
        let merge_base = self.bare.git(&["merge-base", &base, &head]).unwrap_or_default();
        let conflicts = merge_base != base && self.bare.git(&["merge-tree", "--write-tree", &base, &head]).is_none();
        let diff = Diff { merge_base, tree: self.bare.git(&["rev-parse", &format!("{head}^{{tree}}")]).unwrap() };
        let pr = self.pr_mut(number);
        if pushed && diff != pr.diff {
            pr.last_pusher = pusher.unwrap_or(pr.last_pusher);
        }
        (pr.head, pr.base_tip, pr.diff, pr.conflicts) = (head.clone(), base, diff, conflicts);
        self.dismiss_stale_approvals(number, false);
        if pushed {
            self.bare.set_ref(&format!("refs/pull/{number}/head"), &head);
            // "Events that trigger workflows": none runs for a PR that has a conflict.
            if !conflicts {
                self.trigger("pull_request", number, &head);
            }
        }
    }

    /// That a closed PR leaves the queue with this reason is inferred.
    pub fn close(&mut self, number: usize) {
        self.dequeue(number, Removal::Manual, None);
        self.item_mut(number).closed = true;
    }
}

pub fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}
