//! The board, the chat and the figures.

mod board;
mod chat;
mod figures;
mod standing;

use std::fs;

use jiff::Timestamp;
use rolegate::store::Store;
use rolegate::workflow::{Fact, State};
use support::{Serving, World};

use crate::browser::Browser;

const ENTER: char = '\u{e007}';

async fn open(world: &World, section: &str) -> (Serving, Browser) {
    let serving = world.serve();
    let browser = Browser::open(world, &world.sign_in_link(&serving)).await;
    go(&browser, section).await;
    (serving, browser)
}

/// To a path below the dashboard's own.
async fn go(browser: &Browser, path: &str) {
    let base = browser.run("return document.baseURI").await;
    browser.client.goto(&format!("{}{path}", base.as_str().unwrap())).await.unwrap();
}

fn edit_settings(world: &World, old: &str, new: &str) {
    let settings = fs::read_to_string(world.config_file()).unwrap();
    assert!(settings.contains(old), "{settings}");
    fs::write(world.config_file(), settings.replace(old, new)).unwrap();
}

/// Writes history that would take long to live through. No supervisor may be running.
struct Log(Store, State);

impl Log {
    fn of(world: &World) -> Self {
        let mut store = Store::open(&world.repo.join(".git/rolegate")).unwrap();
        store.state_to_write().unwrap();
        let state = store.state(rolegate::store::Scope::All).unwrap();
        Self(store, state)
    }

    fn add(&mut self, at: Timestamp, facts: impl FnOnce(&State) -> Vec<Fact>) {
        let records = self.1.accept(facts(&self.1), at);
        self.0.append(&records, &self.1).unwrap();
    }
}
