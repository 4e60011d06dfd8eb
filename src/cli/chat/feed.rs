//! Turns what the supervisor signals, and what the log gains, into what the screen shows.

use jiff::Timestamp;

use super::dock::Reply;
use super::notify::Notifier;
use super::screen::{Offers, Screen};
use crate::cli::view::{Line, Page, Tone, events, report, say};
use crate::cli::work::{OPEN_TASKS, note_printed};
use crate::error::Result;
use crate::roles::Signal;
use crate::store::Store;
use crate::supervisor::Project;
use crate::workflow::{Actor, Event, Record, Seen, Source, State, Task};

pub struct Feed {
    project: Project,
    store: Store,
    screen: Screen,
    notifier: Notifier,
    /// As far as it has been told.
    pub state: State,
    is_day_spent: bool,
    /// Whether the last thing printed was a line of news, which the next may follow directly.
    is_in_news: bool,
}

impl Feed {
    /// Opens with what waits for the user.
    pub fn open(project: Project, screen: Screen) -> Result<Self> {
        let (store, notifier) = (project.store()?, Notifier::new(&project, screen.clone())?);
        let state = store.state(OPEN_TASKS)?;
        let mut feed = Self { project, store, screen, notifier, state, is_day_spent: false, is_in_news: false };
        feed.print_apart(feed.greeting());
        feed.print_apart(report::pauses(&feed.state));
        feed.present(true).map(|_| feed)
    }

    fn greeting(&self) -> Page {
        let name = self.project.repo.root().file_name().unwrap_or_default().to_string_lossy();
        let heading =
            Line::new(Tone::Strong, "rolegate").and(Tone::Faint, format!(" {} · {name}", env!("CARGO_PKG_VERSION")));
        let said = say!(
            "Tell the PM what you want. Nothing merges until you say so.",
            "告诉 PM 你想要什么。没有你的同意，任何改动都不会合并。"
        );
        Page::from(heading).and(Line::new(Tone::Faint, said))
    }

    pub fn hear(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Changed => return self.catch_up(),
            Signal::Typing(piece) => self.add_to_reply(&piece),
            Signal::Retrying(cause) => {
                self.print_apart(Page::text(Tone::Faint, &cause).marked().indented());
                self.add_to_reply("\n\n");
            }
        }
        Ok(())
    }

    /// The news comes first, and then the cards that it leads to.
    pub fn catch_up(&mut self) -> Result<()> {
        let told = self.state.repo_state.seq;
        if self.store.last_seq()? == told {
            return Ok(());
        }
        self.state = self.store.state(OPEN_TASKS)?;
        let mut records = Vec::new();
        self.store.each_record(told, |record| {
            records.extend((record.seq <= self.state.repo_state.seq).then_some(record));
            Ok(())
        })?;
        records.iter().for_each(|record| self.tell(record));
        for task in self.present(false)? {
            self.notifier.call_for(&task);
        }
        Ok(())
    }

    fn tell(&mut self, record: &Record) {
        let news = events::news(record, &self.store);
        match record.event {
            // What was streamed may have gaps and repeats, so the log's copy takes its place.
            Event::Replied { .. } | Event::ReplyFailed { .. } => {
                self.screen.contents().dock.reply = None;
                self.print_apart(news.into());
            }
            Event::Spent { .. } if record.actor == Actor::Pm => self.add_to_reply("\n\n"),
            _ => news.into_iter().for_each(|page| self.print_news(page)),
        }
    }

    /// Brings the screen up to the state, and returns the tasks that have newly come to wait.
    fn present(&mut self, is_opening: bool) -> Result<Vec<Task>> {
        let offered = self.screen.contents().offered.all.clone();
        // The news has told of each host as it was refused.
        let is_new = |task: &&Task| offered.lacks(task) && (is_opening || task.waits_for_user());
        let new: Vec<_> = self.state.live_tasks().filter(is_new).collect();
        let mut page = report::decisions(&self.project, &self.state, &new);
        // Settings that are being edited may not parse. The next command says so.
        if let Ok(notice) = report::spent_day(&self.project) {
            let was_spent = std::mem::replace(&mut self.is_day_spent, notice.is_some());
            page = Page::paragraphs([page, notice.filter(|_| !was_spent).into()]);
        }
        note_printed(&self.store, &Seen::all(&self.state));

        // Under one lock, so that a card counts as seen from the very moment that it is drawn.
        let contents = &mut *self.screen.contents();
        if !page.is_empty() {
            contents.pages.push(Page::blank().and(page));
            self.is_in_news = false;
        }
        contents.offered = Offers::of(&self.state);
        contents.dock.list(&self.state);
        let owes_reply =
            self.state.repo_state.inbox.front().is_some_and(|message| message.source != Source::Compaction);
        let begun = contents.dock.reply.take();
        contents.dock.reply =
            owes_reply.then(|| begun.unwrap_or(Reply { since: Timestamp::now(), so_far: String::new() }));
        Ok(new.into_iter().cloned().collect())
    }

    fn add_to_reply(&self, piece: &str) {
        if let Some(reply) = &mut self.screen.contents().dock.reply {
            reply.so_far.push_str(piece);
        }
    }

    /// Something else has been printed, so the next news starts a paragraph.
    pub fn end_paragraph(&mut self) {
        self.is_in_news = false;
    }

    pub fn print_apart(&mut self, page: Page) {
        if !page.is_empty() {
            self.screen.print(Page::blank().and(page));
            self.end_paragraph();
        }
    }

    fn print_news(&mut self, page: Page) {
        let follows_news = std::mem::replace(&mut self.is_in_news, true);
        self.screen.print(if follows_news { page } else { Page::blank().and(page) });
    }
}
