//! The line editor, which runs on a thread of its own and owns the terminal while it reads.

use std::borrow::Cow;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use nu_ansi_term::Style;
use reedline::{
    Color, ColumnarMenu, EditCommand, FileBackedHistory, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch,
    Reedline, ReedlineMenu, RepaintSignal, Signal, SimpleMatchHighlighter,
};
use tokio::task::JoinHandle;

use super::keys::{CTRL_C, ESC, Keys, MENU};
use super::screen::Screen;
use crate::cli::view::{self, Page, Tone, say};
use crate::error::{Error, IoContext, Result};
use crate::sync::locked;
use crate::workflow::Seen;

const HISTORY_KEPT: usize = 1_000;
const POLL: Duration = Duration::from_millis(30);

pub enum Input {
    /// `seen` is what had been drawn when Enter was pressed.
    Entered { text: String, seen: Seen },
    /// Esc, with no menu to close. The line stays as it is.
    Escape,
    /// Ctrl-C has thrown some text away.
    Cleared,
    /// Ctrl-C on an empty line.
    Interrupt,
    /// Ctrl-D on an empty line.
    End,
}

pub struct Editor {
    screen: Screen,
    reedline: Arc<Mutex<Option<Reedline>>>,
    reading: Option<JoinHandle<std::io::Result<Input>>>,
    stop: Arc<AtomicBool>,
    pub repaint: RepaintSignal,
}

impl Editor {
    pub fn open(screen: Screen, history: PathBuf) -> Result<Self> {
        let history = FileBackedHistory::with_file(HISTORY_KEPT, history.clone())
            .map_err(|error| Error::wrong(format!("Could not read {}: {error}.", history.display()), "Delete it."))?;
        let chosen = Style::from(Tone::Code).reverse();
        let menu = ColumnarMenu::default()
            .with_name(MENU)
            .with_marker("> ")
            .with_word_chars("/")
            .with_text_style(Tone::Code.into())
            .with_match_text_style(Tone::Code.into())
            .with_selected_text_style(chosen)
            .with_selected_match_text_style(chosen)
            .with_description_text_style(Tone::Faint.into());
        let stop = Arc::<AtomicBool>::default();
        let mut reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(view::canvas().has_colour)
            .with_highlighter(Box::new(SimpleMatchHighlighter::default()))
            .with_edit_mode(Box::new(Keys::new(screen.clone())))
            .with_history(Box::new(history))
            .with_completer(Box::new(screen.clone()))
            .with_status_line(Box::new(screen.clone()))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_transient_prompt(Box::new(ChatPrompt { screen: screen.clone(), has_status: false }))
            .with_external_printer(screen.clone())
            .with_poll_interval(POLL)
            .with_break_signal(stop.clone());
        let repaint = reedline.repaint_signal();
        Ok(Self { screen, reedline: Arc::new(Mutex::new(Some(reedline))), reading: None, stop, repaint })
    }

    /// Takes the terminal, unless it has it already. It gives it back with the next input.
    pub fn listen(&mut self) -> &mut JoinHandle<std::io::Result<Input>> {
        let (reedline, screen) = (self.reedline.clone(), self.screen.clone());
        self.reading.get_or_insert_with(|| {
            tokio::task::spawn_blocking(move || {
                let slot = &mut *locked(&reedline);
                // An answer to the chat's own question is not worth recalling.
                let forgotten = screen.lock().exit_question.is_some().then(String::new);
                *slot = slot.take().map(|reedline| reedline.with_history_exclusion_prefix(forgotten));
                slot.as_mut().map_or(Ok(Input::End), |reedline| read(reedline, &screen))
            })
        })
    }

    /// Puts a line that was not sent back into the input. The editor must not be listening.
    pub fn restore(&self, line: String) {
        if let Some(reedline) = &mut *locked(&self.reedline) {
            reedline.run_edit_commands(&[EditCommand::InsertString(line)]);
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Input> {
        let input = self.listen().await;
        self.reading = None;
        input.map_err(Error::bug)?.on("read", "the terminal")
    }

    /// Waits for the reading thread. `None` if the terminal has closed, since crossterm then never returns from a read.
    fn join_reader(&self) -> Option<Reedline> {
        while std::io::stdin().is_terminal() {
            match self.reedline.try_lock() {
                Ok(mut slot) => return slot.take(),
                Err(TryLockError::Poisoned(slot)) => return slot.into_inner().take(),
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
            }
        }
        None
    }
}

impl Drop for Editor {
    /// Wipes the status area, and leaves the terminal as it was found.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let Some(mut reedline) = self.join_reader() else { return };
        self.screen.lock().is_closed = true;
        reedline.run_edit_commands(&[EditCommand::Clear]);
        self.stop.store(true, Ordering::Relaxed);
        let _ = reedline.read_line(&ChatPrompt { screen: self.screen.clone(), has_status: false });
        let pages = std::mem::take(&mut self.screen.lock().pages);
        pages.iter().for_each(view::show);
    }
}

fn read(reedline: &mut Reedline, screen: &Screen) -> std::io::Result<Input> {
    loop {
        let signal = reedline.read_line(&ChatPrompt { screen: screen.clone(), has_status: true })?;
        let is_empty = reedline.current_buffer_contents().is_empty();
        match signal {
            Signal::Success(text) => {
                // The history is a convenience, and the log has the message.
                let _ = reedline.sync_history();
                return Ok(Input::Entered { text, seen: screen.lock().seen.all.clone() });
            }
            Signal::HostCommand(key) if key == ESC => return Ok(Input::Escape),
            Signal::HostCommand(key) if key == CTRL_C => {
                reedline.run_edit_commands(&[EditCommand::Clear]);
                return Ok(if is_empty { Input::Interrupt } else { Input::Cleared });
            }
            Signal::HostCommand(_) if !is_empty => reedline.run_edit_commands(&[EditCommand::Delete]),
            _ => return Ok(Input::End),
        }
    }
}

/// What stands above the input. The engine's question is the last of it, and stays above the message that follows.
struct ChatPrompt {
    screen: Screen,
    has_status: bool,
}

impl Prompt for ChatPrompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let state = self.screen.lock();
        if state.is_closed {
            return "".into();
        }
        let question = Page::blank().and(state.exit_question.as_ref().or(state.seen.question.as_ref()).cloned());
        let status = if self.has_status { state.status_area.rows() } else { Vec::new() };
        status.into_iter().chain(question.rows(view::canvas())).map(|row| row + "\n").collect()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        if self.screen.lock().is_closed { "" } else { "> " }.into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        say!("(search: {term}) ", "（搜索：{term}）", term = crate::text::one_line(&search.term)).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }

    fn get_indicator_color(&self) -> Color {
        Color::Cyan
    }
}
