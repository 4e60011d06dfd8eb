//! One run of an agent's program: handles its events, and decides how it ended.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::event::{Event, Output};
use super::refusals::Refusals;
use super::relay::SpendLock;
use crate::agent::sight::Sight;
use crate::agent::turn_state::{MAX_REPLIES, TurnState};
use crate::agent::{Call, Entry, Stop, TurnEnd, compact};
use crate::error::{AgentError, Cause};
use crate::policy::Role;
use crate::text::excerpt;

/// How long an agent gets to save its conversation once a call has ended the turn.
const SHUTDOWN_TIME: Duration = Duration::from_secs(30);
/// How long an agent may go without a call of a tool or of its model, however much it prints.
const LONGEST_STEP: Duration = Duration::from_secs(2 * 3600);
const MAX_WORDS_BYTES: usize = 1 << 20;
const MAX_ENDINGS: usize = 16;

pub enum RunEnd {
    /// A call ended the turn, after these words.
    EndingCall(String),
    /// The agent ended with these words.
    Replied(String),
    /// What it printed was refused as the turn's last call, for this reason.
    OutputRejected(String),
    /// It could not resume its conversation, and did nothing.
    ResumeFailed,
}

pub struct ProgramRun<'a, 'r, 't> {
    state: &'a mut TurnState<'r, 't>,
    session: &'a mut Option<String>,
    refusals: &'a mut Refusals,
    received: UnboundedReceiver<Event>,
    /// The agent calls its model without the relay, so the budget can only be checked between its calls.
    is_direct: bool,
    /// Nothing has yet shown that the agent found the conversation that it was to resume.
    is_resuming: bool,
    last_step: Instant,
    seen: Observed,
}

/// What the agent has done in this run.
#[derive(Default)]
struct Observed {
    /// The events that came while a tool ran.
    waiting: VecDeque<Event>,
    words: String,
    replies: u32,
    /// The provider's refusal of the newest request.
    refusal: Option<Stop>,
    /// The last words, once a call has ended the turn.
    ended: Option<String>,
    /// The arguments of each call of the ending tool since the model's last reply began.
    endings: Vec<Value>,
    /// Why what it printed was not accepted.
    rejection: Option<String>,
}

impl<'a, 'r, 't> ProgramRun<'a, 'r, 't> {
    pub fn new(
        state: &'a mut TurnState<'r, 't>,
        session: &'a mut Option<String>,
        refusals: &'a mut Refusals,
        received: UnboundedReceiver<Event>,
        is_direct: bool,
    ) -> Self {
        let (is_resuming, last_step, seen) = (session.is_some(), Instant::now(), Observed::default());
        Self { state, session, refusals, received, is_direct, is_resuming, last_step, seen }
    }

    /// Ending the `tasks` ends the agent.
    pub async fn finish(mut self, mut tasks: JoinSet<()>, spend_lock: &SpendLock) -> Result<RunEnd, Stop> {
        let (outcome, profile) = (self.follow().await, self.state.agent.profile());
        tasks.shutdown().await;
        // A call that broke off was paid for too, and frees the lock once it is booked.
        drop(spend_lock.lock().await);
        while let Some(event) = self.seen.waiting.pop_front().or_else(|| self.received.try_recv().ok()) {
            match event {
                Event::Spent(info) => self.state.turn.observer.spent(&profile.priced(&info)),
                Event::Call { name, arguments, .. } => self.note_ending(&name, &arguments),
                _ => {}
            }
        }
        if let Some(words) = self.seen.ended.take() {
            self.record_parallel_endings().await;
            return Ok(RunEnd::EndingCall(words));
        }
        let words = self.seen.words.trim().to_owned();
        if !words.is_empty() {
            self.state.push(Entry::Reply { text: words.clone(), calls: Vec::new(), blocks: None }).await;
        }
        match outcome {
            Ok(()) => Ok(self.seen.rejection.map_or(RunEnd::Replied(words), RunEnd::OutputRejected)),
            Err(Stop::Failed(_)) if self.is_resuming => Ok(RunEnd::ResumeFailed),
            Err(stop) => Err(stop),
        }
    }

    async fn follow(&mut self) -> Result<(), Stop> {
        let (observer, profile) = (self.state.turn.observer, self.state.agent.profile());
        let mut pause = Duration::ZERO;
        loop {
            match self.next(std::mem::take(&mut pause)).await? {
                Event::Finished(outcome) => return outcome.map_err(|stop| self.seen.refusal.take().unwrap_or(stop)),
                Event::Session(id) => *self.session = Some(id),
                Event::Spent(info) => {
                    // The model has answered, so it is the call just made that the budget must have allowed.
                    let allowed = if self.is_direct { observer.may_spend().await } else { Ok(()) };
                    observer.spent(&profile.priced(&info));
                    // The agent would try again, or turn to another model.
                    if let Some(reason) = info.refusal.filter(|_| self.seen.ended.is_none()) {
                        return Err(self.refused(&reason).await);
                    }
                    allowed?;
                    if self.is_direct && self.seen.ended.is_none() {
                        self.seen.endings.clear();
                    }
                    self.count_reply()?;
                }
                Event::ToolRefused(tool) => observer.denied(&self.state.denial(&tool)).await,
                Event::RelayRefused { what, is_probe } => {
                    if self.refusals.note_request(&what) && !is_probe {
                        observer.denied(&self.state.denial(&what)).await;
                    }
                }
                Event::Progress => {}
                // Once the turn has ended, a request is refused by dropping its sender.
                Event::Call { name, arguments, .. } if self.seen.ended.is_some() => self.note_ending(&name, &arguments),
                _ if self.seen.ended.is_some() => {}
                Event::Words(words) if self.seen.words.len() < MAX_WORDS_BYTES => {
                    observer.streaming(&words);
                    self.seen.words.push_str(&words);
                }
                Event::Words(_) => {}
                Event::Call { name, arguments, answer } => drop(answer.send(self.call(name, arguments).await?)),
                Event::Printed { name, arguments } => {
                    let output = self.call(name.to_owned(), arguments).await?;
                    self.seen.rejection = output.failed.then_some(output.text);
                }
                Event::MaySpend(answer) => {
                    self.seen.endings.clear();
                    observer.may_spend().await?;
                    self.seen.refusal = None;
                    let _ = answer.send(());
                }
                Event::Retrying(cause, wait) => {
                    observer.retrying(&cause, wait);
                    pause = wait;
                }
                Event::Warning(warning) => observer.warn(&warning),
                Event::ProviderRefused(stop) => self.seen.refusal = Some(stop),
                Event::Stop(stop) => {
                    self.is_resuming = false;
                    return Err(stop);
                }
            }
        }
    }

    async fn refused(&mut self, reason: &str) -> Stop {
        let inner = Cause::Quoted(excerpt(&self.state.held.mask(reason), 600)).into();
        let refusal = AgentError::SafetyRefusal { model: self.state.model(), inner }.into();
        (self.is_resuming, self.seen.words) = (false, String::new());
        let is_past_refused = compact::follows_refusal(self.state.window());
        self.state.set_aside_refused_turn(refusal, is_past_refused).await
    }

    /// `pause` is a wait that is known to come, and is no stall.
    async fn next(&mut self, pause: Duration) -> Result<Event, Stop> {
        if let Some(event) = self.seen.waiting.pop_front() {
            return Ok(event);
        }
        let limit = self.last_step + if self.seen.ended.is_some() { SHUTDOWN_TIME } else { LONGEST_STEP };
        let deadline = limit.min(Instant::now() + pause + self.state.turn.stall);
        let received =
            timeout_at(deadline, self.received.recv()).await.ok().flatten().filter(|_| Instant::now() < limit);
        received.ok_or_else(|| {
            *self.session = None;
            Stop::Stalled
        })
    }

    fn count_reply(&mut self) -> Result<(), Stop> {
        if self.seen.ended.is_none() {
            self.note_step();
        }
        self.seen.replies += 1;
        if self.seen.replies < MAX_REPLIES { Ok(()) } else { Err(self.state.too_many_replies()) }
    }

    fn note_step(&mut self) {
        (self.last_step, self.is_resuming) = (Instant::now(), false);
    }

    fn note_ending(&mut self, name: &str, arguments: &Value) {
        if self.state.is_ending_tool(name) && self.seen.endings.len() < MAX_ENDINGS {
            self.seen.endings.push(arguments.clone());
        }
    }

    /// Calls arrive one by one. A review must see them as the one reply that they were, or it would lose findings.
    async fn record_parallel_endings(&mut self) {
        let TurnEnd::Call(tool) = self.state.turn.ending else { return };
        if self.seen.endings.len() > 1 && self.state.turn.gate.role() == Role::Reviewer {
            let calls: Vec<_> = self.seen.endings.drain(..).map(|arguments| new_call(tool.into(), arguments)).collect();
            self.state.push(Entry::Reply { text: String::new(), calls: calls.clone(), blocks: None }).await;
            self.state.decline(&calls, "These calls came in one reply.").await;
        }
    }

    async fn call(&mut self, name: String, arguments: Value) -> Result<Output, Stop> {
        self.note_ending(&name, &arguments);
        let (observer, words) = (self.state.turn.observer, std::mem::take(&mut self.seen.words).trim().to_owned());
        let profile = self.state.agent.profile();
        let call = new_call(excerpt(&name, 100), arguments);
        self.state.push(Entry::Reply { text: words.clone(), calls: vec![call.clone()], blocks: None }).await;
        let step = {
            let mut running = pin!(self.state.run_call(&call));
            loop {
                tokio::select! {
                    step = &mut running => break step,
                    Some(event) = self.received.recv() => match event {
                        // Booked at once, since the job may be interrupted before a long command ends.
                        Event::Spent(info) => {
                            self.seen.replies += 1;
                            observer.spent(&profile.priced(&info));
                        }
                        Event::Progress => {}
                        event => self.seen.waiting.push_back(event),
                    },
                }
            }
        };
        self.note_step();
        if self.state.is_over_after(step)? {
            self.seen.ended = Some(words);
        } else if self.is_direct {
            observer.may_spend().await?;
        }
        Ok(match self.state.history.last() {
            Some(Entry::Result { text, failed, images, .. }) => {
                let (text, images) = Sight::of(profile).message(text.clone(), images.clone());
                Output { text, images, failed: *failed }
            }
            _ => Output::too_late(),
        })
    }
}

fn new_call(name: String, arguments: Value) -> Call {
    Call { id: Call::new_id(), name, arguments }
}
