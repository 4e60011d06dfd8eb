//! Turns what the supervisor signals, and what the log gains, into what the screen shows.

use jiff::Timestamp;

use super::notify::notify;
use super::screen::{Offers, Screen};
use super::status_area::Reply;
use crate::cli::client::note_printed;
use crate::cli::view::{Line, Page, Tone, events, report, say};
use crate::config::chat::ChatSettings;
use crate::error::Result;
use crate::roles::Signal;
use crate::store::{Scope, Store};
use crate::supervisor::Project;
use crate::workflow::{Actor, Event, Record, Seen, Source, State, Task};
use crate::{messages, text};

/// For the last exchange, which the messages of schedules may have followed.
const RECORDS_SEARCHED: usize = 50;
const MESSAGE_SHOWN: usize = 1_000;

pub struct Feed<'a> {
    project: &'a Project,
    settings: ChatSettings,
    store: Store,
    screen: Screen,
    /// As far as it has been shown.
    pub state: State,
    is_day_spent: bool,
    /// Whether the last thing printed was an event, which the next may follow without a blank line.
    pub is_after_event: bool,
}

impl<'a> Feed<'a> {
    /// Opens with what waits for the user.
    pub fn open(project: &'a Project, screen: Screen) -> Result<Self> {
        let (store, settings) = (project.store()?, project.user_config()?.chat);
        let state = store.state(Scope::UNFINISHED)?;
        let mut feed = Self { project, settings, store, screen, state, is_day_spent: false, is_after_event: false };
        let name = project.repo.root().file_name().unwrap_or_default().to_string_lossy();
        let heading =
            Line::new(Tone::Strong, "rolegate").and(Tone::Faint, format!(" {} · {name}", env!("CARGO_PKG_VERSION")));
        let greeting = say!(
            "Tell the PM what you want. Nothing merges until you say so.",
            "告诉 PM 你想要什么。没有你的同意，任何改动都不会合并。"
        );
        feed.print_paragraph(Page::from(heading).and(Line::new(Tone::Faint, greeting)));
        feed.show_last_exchange()?;
        feed.print_paragraph(report::pauses(&feed.state));
        feed.show_state(report::offers(project, &feed.state, feed.state.live_tasks()), &Page::default());
        Ok(feed)
    }

    /// The user's last message of this conversation, and the PM's reply to it.
    fn show_last_exchange(&mut self) -> Result<()> {
        let kinds = ["said", "replied", "conversation_started"];
        let records = self.store.latest_records(&kinds, self.state.repo_state.seq + 1, RECORDS_SEARCHED)?;
        let by_user = records.iter().rposition(|record| record.actor == Actor::User);
        let Some((Record { event: Event::Said { text, .. }, at, .. }, later)) =
            by_user.and_then(|place| records[place..].split_first())
        else {
            return Ok(());
        };
        let heading =
            Line::new(Tone::Strong, say!("You", "你")).and(Tone::Faint, format!("  {}", messages::local_time(*at)));
        self.print_paragraph(Page::from(heading).and(Page::quote(&text::clip(text, MESSAGE_SHOWN))));
        let reply = later.first().filter(|record| matches!(record.event, Event::Replied { .. }));
        self.print_paragraph(reply.and_then(|record| events::progress(record, &self.store)).into());
        Ok(())
    }

    pub fn on_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Changed => return self.catch_up(),
            Signal::Typing(text) => self.show_reply(text),
            Signal::Activities(all) => self.screen.lock().status_area.activities = all,
            Signal::Retrying(cause) => {
                self.print_paragraph(Page::text(Tone::Faint, &cause).marked().indented());
            }
        }
        Ok(())
    }

    /// The events come first, and then the cards that they lead to.
    pub fn catch_up(&mut self) -> Result<()> {
        let shown = self.state.repo_state.seq;
        if self.store.last_seq()? == shown {
            return Ok(());
        }
        self.state = self.store.state(Scope::UNFINISHED)?;
        let mut records = Vec::new();
        self.store.each_record(shown, |record| {
            records.extend((record.seq <= self.state.repo_state.seq).then_some(record));
            Ok(())
        })?;
        let events = records.iter().map(|record| self.show_event(record)).collect();
        let offered = self.screen.lock().offered.all.clone();
        // The events have named each host that a task at work was refused.
        let is_new = |task: &&Task| task.waits_for_user() && offered.lacks(task);
        self.show_state(report::offers(self.project, &self.state, self.state.live_tasks().filter(is_new)), &events);
        self.state
            .live_tasks()
            .filter(is_new)
            .for_each(|task| notify(self.project, &self.settings, &self.screen, task));
        Ok(())
    }

    /// Returns what it printed.
    fn show_event(&mut self, record: &Record) -> Page {
        let page = Page::from(events::progress(record, &self.store));
        match record.event {
            // The log's copy takes the place of what was streamed.
            Event::Replied { .. } | Event::ReplyFailed { .. } | Event::ReplyInterrupted => {
                self.screen.lock().status_area.reply = None;
                self.print_paragraph(page.clone());
            }
            Event::Remarked { .. } => self.print_paragraph(page.clone()),
            _ if page.is_empty() => {}
            _ => self.print_with_events(page.clone()),
        }
        page
    }

    /// Prints the new offers below the events that were just printed, and brings the rest of the screen up to date.
    fn show_state(&mut self, mut page: Page, events: &Page) {
        // Settings that are being edited may not parse. The next command says so.
        if let Ok(notice) = report::spent_day(self.project) {
            let was_spent = std::mem::replace(&mut self.is_day_spent, notice.is_some());
            page = Page::paragraphs([page, notice.filter(|_| !was_spent).into()]);
        }
        let (earlier, question) = (self.screen.lock().offered.all.offers(), report::question(&self.state));
        let drawn: Seen = earlier.chain(events.offers()).chain(page.offers()).collect();
        let current = Seen::of(self.state.live_tasks().filter(|task| !drawn.lacks(task)));
        let all = current.offers().chain(question.iter().flat_map(Page::offers)).collect();
        note_printed(&self.store, &all);

        // Under one lock, so that a card counts as seen from the very moment that it is drawn.
        let screen = &mut *self.screen.lock();
        if !page.is_empty() {
            screen.pages.push(Page::blank().and(page));
            self.is_after_event = false;
        }
        screen.offered = Offers { all, question };
        screen.status_area.set_tasks(&self.state);
        let reply = screen.status_area.reply.take().unwrap_or(Reply { since: Timestamp::now(), so_far: String::new() });
        let unanswered = self.state.repo_state.inbox.front().filter(|message| message.source != Source::Compaction);
        screen.status_area.reply = unanswered.map(|_| reply);
    }

    /// With no blank line between two such pages.
    pub fn print_with_events(&mut self, page: Page) {
        let is_after_event = std::mem::replace(&mut self.is_after_event, true);
        self.screen.print(if is_after_event { page } else { Page::blank().and(page) });
    }

    fn show_reply(&self, text: String) {
        if let Some(reply) = &mut self.screen.lock().status_area.reply {
            reply.so_far = text;
        }
    }

    pub fn print_paragraph(&mut self, page: Page) {
        if !page.is_empty() {
            self.screen.print(Page::blank().and(page));
            self.is_after_event = false;
        }
    }
}
