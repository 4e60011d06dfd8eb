//! Buttons that decide, and pages that stay true while they are open.

mod decisions;
mod forge;
mod presses;
mod updates;
mod working;

use std::sync::{Mutex, mpsc};

use support::{Role, Serving, World};

use crate::browser::Browser;

const TASK: &str = "PM-task-001";

pub async fn open(world: &World, path: &str) -> (Serving, Browser) {
    let serving = world.serve();
    let browser = Browser::open(world, &world.sign_in_link(&serving)).await;
    browser.visit(path).await;
    (serving, browser)
}

/// Each call of the developer's model waits for a message, or until the sender is dropped.
pub fn hold_developer(world: &World) -> mpsc::Sender<()> {
    let (go_on, held) = mpsc::channel();
    let held = Mutex::new(held);
    world.model.script(move |request| {
        if request.role() == Role::Developer {
            let _ = held.lock().unwrap().recv();
        }
        None
    });
    go_on
}

/// A ready task whose merge does not end, since its check waits on the base as it now stands.
fn slow_to_merge(world: &World) {
    world.commit(&[(".pm/config.toml", "checks = ['while test -e slow; do sleep 1; done']\n")]);
    world.ready("Add a file", &["echo a > a.txt"]);
    world.commit(&[("slow", "")]);
}
