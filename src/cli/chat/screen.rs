//! What the chat wants shown, and what the user has been shown. The editor's thread does all the drawing.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use reedline::ExternalOutput;

use super::attaching::Pastes;
use super::status_area::StatusArea;
use crate::cli::view::{self, Page};
use crate::sync::locked;
use crate::workflow::Seen;

/// All that a message could decide on.
#[derive(Clone, Default)]
pub struct Offers {
    pub all: Seen,
    pub question: Option<Page>,
}

#[derive(Default)]
pub struct ScreenState {
    /// Yet to be printed above the status area.
    pub pages: Vec<Page>,
    pub rings_bell: bool,
    /// What the user will have seen once `pages` is printed.
    pub offered: Offers,
    pub seen: Offers,
    pub status_area: StatusArea,
    /// The chat's own question, which stands in the place of the engine's.
    pub exit_question: Option<Page>,
    /// Stands under the input, in the place of the usual hint.
    pub hint: Option<String>,
    pub pastes: Pastes,
    pub is_closed: bool,
}

#[derive(Clone, Default)]
pub struct Screen(Arc<Mutex<ScreenState>>);

impl Screen {
    pub fn lock(&self) -> MutexGuard<'_, ScreenState> {
        locked(&self.0)
    }

    pub fn print(&self, page: Page) {
        self.lock().pages.push(page);
    }
}

impl ExternalOutput for Screen {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        // Keys that are already waiting were pressed before anything new was shown, so they go first.
        if crossterm::event::poll(Duration::ZERO)? {
            return Ok(Vec::new());
        }
        let state = &mut *self.lock();
        if std::mem::take(&mut state.rings_bell) {
            std::io::stdout().write_all(b"\x07")?;
        }
        let canvas = view::canvas();
        let mut rows: Vec<_> = state.pages.drain(..).flat_map(|page| page.rows(canvas)).collect();
        if rows.is_empty() && state.offered.question.is_some() && state.offered.question != state.seen.question {
            // Only printing makes the editor draw the status area at once.
            rows.push(String::new());
        }
        state.seen.clone_from(&state.offered);
        Ok(rows.into_iter().map(|row| row + "\n").collect())
    }
}
