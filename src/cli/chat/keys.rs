//! What each key, and a paste, does in the line editor.

use crossterm::event::Event;
use reedline::{EditCommand, EditMode, Emacs, KeyCode, KeyModifiers, PromptEditMode, ReedlineEvent, ReedlineRawEvent};

use super::screen::Screen;

pub const MENU: &str = "completions";
pub const ESC: &str = "escape";
// The editor would leave the status area behind at these two keys, so it hands them over instead.
pub const CTRL_C: &str = "interrupt";
const CTRL_D: &str = "end";

pub struct Keys {
    emacs: Emacs,
    screen: Screen,
}

impl Keys {
    pub fn new(screen: Screen) -> Self {
        use ReedlineEvent::{Esc, Menu, MenuNext, Multiple, UntilFound};
        let hand_over = |key: &str| ReedlineEvent::ExecuteHostCommand(key.into());
        let mut keys = reedline::default_emacs_keybindings();
        keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, UntilFound(vec![Menu(MENU.into()), MenuNext]));
        // It closes a menu or a search first.
        keys.add_binding(KeyModifiers::NONE, KeyCode::Esc, UntilFound(vec![Esc, hand_over(ESC)]));
        keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('c'), Multiple(vec![Esc, hand_over(CTRL_C)]));
        keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('d'), hand_over(CTRL_D));
        Self { emacs: Emacs::new(keys), screen }
    }
}

impl EditMode for Keys {
    fn parse_event(&mut self, event: ReedlineRawEvent) -> ReedlineEvent {
        match Event::from(event) {
            Event::Paste(text) => {
                ReedlineEvent::Edit(vec![EditCommand::InsertString(self.screen.lock().pastes.take(&text))])
            }
            other => other.try_into().map_or(ReedlineEvent::None, |event| self.emacs.parse_event(event)),
        }
    }

    fn edit_mode(&self) -> PromptEditMode {
        self.emacs.edit_mode()
    }
}
