//! One run of an agent's program, judged by its events.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::event::{Event, Output};
use crate::agent::bench::{Bench, MAX_STEPS};
use crate::agent::{Call, Entry, Stop};
use crate::text;

/// How long an agent gets to save its conversation once a call has ended the turn.
const WINDING_DOWN: Duration = Duration::from_secs(30);
/// How long an agent may go without a call of a tool or of its model, however much it prints.
const LONGEST_STEP: Duration = Duration::from_secs(2 * 3600);
const MAX_WORDS_BYTES: usize = 1 << 20;

pub enum Finish {
    /// A call ended the turn, after these words.
    Called(String),
    /// The agent ended with these words.
    Talked(String),
    /// It could not resume its conversation, and did nothing.
    Forgot,
}

pub struct Run<'a, 'r, 't> {
    bench: &'a mut Bench<'r, 't>,
    session: &'a mut Option<String>,
    heard: UnboundedReceiver<Event>,
    /// What was heard while a tool ran.
    waiting: VecDeque<Event>,
    /// No relay stands before the model, so the budget can only be checked between its calls.
    is_direct: bool,
    /// Nothing has yet shown that the agent found the conversation that it was to resume.
    is_resuming: bool,
    words: String,
    replies: u32,
    rebuff: Option<Stop>,
    last_step: Instant,
    /// The last words, once a call has ended the turn.
    ended: Option<String>,
}

impl<'a, 'r, 't> Run<'a, 'r, 't> {
    pub fn new(
        bench: &'a mut Bench<'r, 't>,
        session: &'a mut Option<String>,
        heard: UnboundedReceiver<Event>,
        is_direct: bool,
    ) -> Self {
        let (is_resuming, last_step) = (session.is_some(), Instant::now());
        let (waiting, words, replies, rebuff, ended) = Default::default();
        Self { bench, session, heard, waiting, is_direct, is_resuming, words, replies, rebuff, last_step, ended }
    }

    /// Ending the `tasks` ends the agent.
    pub async fn finish(mut self, mut tasks: JoinSet<()>) -> Result<Finish, Stop> {
        let outcome = self.follow().await;
        tasks.shutdown().await;
        // A reply that broke off was paid for too.
        while let Some(event) = self.waiting.pop_front().or_else(|| self.heard.try_recv().ok()) {
            if let Event::Spent(model, usage) = event {
                self.bench.turn.observer.spent(model.as_ref(), usage).await;
            }
        }
        if let Some(words) = self.ended {
            return Ok(Finish::Called(words));
        }
        let words = self.words.trim().to_owned();
        if !words.is_empty() {
            self.bench.push(Entry::Reply { text: words.clone(), calls: Vec::new(), thinking: None }).await;
        }
        match outcome {
            Ok(()) => Ok(Finish::Talked(words)),
            Err(Stop::Failed(_)) if self.is_resuming => Ok(Finish::Forgot),
            Err(stop) => Err(stop),
        }
    }

    async fn follow(&mut self) -> Result<(), Stop> {
        let observer = self.bench.turn.observer;
        let mut pause = Duration::ZERO;
        loop {
            match self.next(std::mem::take(&mut pause)).await? {
                Event::Finished(outcome) => return outcome.map_err(|stop| self.rebuff.take().unwrap_or(stop)),
                Event::Session(id) => *self.session = Some(id),
                Event::Spent(model, usage) => {
                    // The model has answered, so it is the call just made that the budget must have allowed.
                    let allowed = if self.is_direct { observer.may_spend().await } else { Ok(()) };
                    observer.spent(model.as_ref(), usage).await;
                    allowed?;
                    self.count_reply()?;
                }
                Event::Refused(tool) => observer.denied(&self.bench.denial(&tool)).await,
                Event::Progress => {}
                // Dropping a question refuses it.
                _ if self.ended.is_some() => {}
                Event::Words(words) if self.words.len() < MAX_WORDS_BYTES => {
                    observer.streaming(&words);
                    self.words.push_str(&words);
                }
                Event::Words(_) => {}
                Event::Call { name, arguments, answer } => drop(answer.send(self.call(name, arguments).await?)),
                Event::MaySpend(answer) => {
                    observer.may_spend().await?;
                    self.rebuff = None;
                    let _ = answer.send(());
                }
                Event::Retrying(cause, wait) => {
                    observer.retrying(&cause, wait);
                    pause = wait;
                }
                Event::Rebuffed(stop) => self.rebuff = Some(stop),
                Event::Stop(stop) => {
                    self.is_resuming = false;
                    return Err(stop);
                }
            }
        }
    }

    /// `pause` is a wait that is known to come, and is no stall.
    async fn next(&mut self, pause: Duration) -> Result<Event, Stop> {
        if let Some(event) = self.waiting.pop_front() {
            return Ok(event);
        }
        let limit = self.last_step + if self.ended.is_some() { WINDING_DOWN } else { LONGEST_STEP };
        let deadline = limit.min(Instant::now() + pause + self.bench.turn.stall);
        let heard = timeout_at(deadline, self.heard.recv()).await.ok().flatten().filter(|_| Instant::now() < limit);
        heard.ok_or_else(|| {
            *self.session = None;
            Stop::Stalled
        })
    }

    fn count_reply(&mut self) -> Result<(), Stop> {
        if self.ended.is_none() {
            self.note_step();
        }
        self.replies += 1;
        if self.replies < MAX_STEPS { Ok(()) } else { Err(self.bench.unfinished()) }
    }

    fn note_step(&mut self) {
        (self.last_step, self.is_resuming) = (Instant::now(), false);
    }

    async fn call(&mut self, name: String, arguments: Value) -> Result<Output, Stop> {
        let (observer, words) = (self.bench.turn.observer, std::mem::take(&mut self.words).trim().to_owned());
        let name = text::one_line(&text::clip(&name, 100));
        let call = Call { id: format!("call_{:016x}", rand::random::<u64>()), name, arguments };
        self.bench.push(Entry::Reply { text: words.clone(), calls: vec![call.clone()], thinking: None }).await;
        let step = {
            let mut running = pin!(self.bench.run_call(&call));
            loop {
                tokio::select! {
                    step = &mut running => break step,
                    Some(event) = self.heard.recv() => match event {
                        // Booked at once, since the job may be interrupted before a long command ends.
                        Event::Spent(model, usage) => {
                            self.replies += 1;
                            observer.spent(model.as_ref(), usage).await;
                        }
                        Event::Progress => {}
                        event => self.waiting.push_back(event),
                    },
                }
            }
        };
        self.note_step();
        if self.bench.is_over_after(step)? {
            self.ended = Some(words);
        } else if self.is_direct {
            observer.may_spend().await?;
        }
        Ok(match self.bench.history.last() {
            Some(Entry::Result { text, failed, .. }) => Output { text: text.clone(), failed: *failed },
            _ => Output::too_late(),
        })
    }
}
