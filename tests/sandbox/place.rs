//! The two implementations of a workspace: on this machine, and on a real worker behind a real Temporal.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rolegate::config::UserConfig;
use rolegate::sandbox::remote::Workers;
use rolegate::sandbox::{Monitor, Sandboxes};
use rolegate::workflow::TaskId;
use support::{Fleet, Temporal, Worker, World};

use crate::rig::Rig;

/// The keys of `[sandbox]` that a worker takes from its own settings.
const OF_THE_MACHINE: [&str; 4] = ["mounts", "host_ports", "memory_mb", "processes"];
/// Each workspace of a test has a lease of its own.
const SLOTS: u16 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Here,
    Worker,
}

/// Makes two tests of each function, which takes a [`Place`].
macro_rules! in_both_places {
    ($($name:ident),* $(,)?) => {
        mod here {
            $(#[tokio::test] async fn $name() { super::$name(crate::place::Place::Here).await })*
        }

        mod on_a_worker {
            $(#[tokio::test] async fn $name() { super::$name(crate::place::Place::Worker).await })*
        }
    };
}
pub(crate) use in_both_places;

type Setup = (String, BTreeMap<String, String>);

pub struct Remote(Mutex<(Option<(Setup, Worker)>, Fleet)>);

#[derive(Debug)]
struct Unwatched;

impl Monitor for Unwatched {}

impl Remote {
    pub fn new(world: &World) -> Self {
        Self(Mutex::new((None, Fleet::new(world, Temporal::shared()))))
    }

    pub async fn lease(&self, rig: &Rig, task: TaskId) -> Box<dyn Sandboxes> {
        let settings = toml::from_str::<UserConfig>(&self.start_worker(rig)).unwrap().workers.unwrap();
        Workers::new(&settings, rig.local()).lease(task, Arc::new(Unwatched)).await.unwrap()
    }

    /// The worker's machine is like the rig's as that is now. Returns the `[workers]` table.
    fn start_worker(&self, rig: &Rig) -> String {
        let mut own: toml::Table = rig.settings.parse().unwrap();
        own.retain(|key, _| OF_THE_MACHINE.contains(&key));
        let mut env = rig.world.env.clone();
        env.retain(|name, _| !rig.settings.contains(&format!("'{name}'")));
        let ((running, fleet), setup) = (&mut *self.0.lock().unwrap(), (format!("[sandbox]\n{own}"), env));
        if running.as_ref().is_none_or(|(old, _)| *old != setup) {
            *running = None;
            fleet.env.clone_from(&setup.1);
            let worker = fleet.worker_with("one", SLOTS, &setup.0);
            *running = Some((setup, worker));
        }
        fleet.table.clone()
    }
}
