//! The reviewing model: its conversations, and who really answers in them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::budget::ReviewBudget;
use super::context::{Progress, ReviewContext};
use super::prompt::Prompt;
use super::request::ReviewRequest;
use crate::agent::{self, Agent, Entry, MaskedEntry, Observer, Stop, Toolbox, Turn, TurnEnd, team};
use crate::error::{Result, ReviewError};
use crate::policy::Denial;
use crate::workflow::ModelCall;

const MAX_TRIES: usize = 3;

pub struct Reviewer<'a> {
    pub cx: &'a ReviewContext<'a>,
    pub agent: Arc<dyn Agent>,
    pub budget: ReviewBudget,
    /// Whether every answer has named its model.
    pub is_verified: AtomicBool,
    request: &'a ReviewRequest,
    /// An excluded model that answered all the same, as when a router falls back.
    excluded_answer: OnceLock<String>,
}

impl<'a> Reviewer<'a> {
    pub fn connect(cx: &'a ReviewContext<'a>, request: &'a ReviewRequest, name: &str) -> Result<Self> {
        let (agent, budget) = (agent::connect_for(cx.checkout, cx.config, name)?, ReviewBudget::default());
        Ok(Self { cx, agent, budget, is_verified: true.into(), request, excluded_answer: OnceLock::new() })
    }

    pub fn check_independence(&self) -> Result<()> {
        let Some(answered) = self.excluded_answer.get().cloned() else { return Ok(()) };
        Err(match self.request.task {
            Some(_) => ReviewError::WriterAnswered { asked: self.agent.model().to_string(), answered }.into(),
            None => ReviewError::ExcludedAnswered { answered }.into(),
        })
    }

    /// Returns the model's last words. `answered` is cancelled once it starts to answer.
    pub async fn converse(
        &self,
        name: &str,
        Prompt { system, material, question, images, ending }: Prompt<'_>,
        tools: &mut dyn Toolbox,
        answered: CancellationToken,
    ) -> Result<String, Stop> {
        let ReviewContext { gate, limits, progress, store, .. } = *self.cx;
        progress(Progress::ConversationBegan(name));
        let (observer, stall) = (&Conversation { reviewer: self, name, answered }, limits.stall.duration());
        let material = MaskedEntry::new(Entry::input(material), self.agent.keys().held().await);
        store.transcribe(name, &material);
        let (mut history, mut input, mut tries) = (vec![material.into()], question, 1..=MAX_TRIES);
        let mut images = images.to_vec();
        let last_words = loop {
            let images = std::mem::take(&mut images);
            let turn = Turn { system, input: Some(input), images, tools: &mut *tools, ending, gate, observer, stall };
            let ended = self.agent.run(&mut history, turn).await;
            let Some(tool) = called_twice(&history, ending).filter(|_| ended.is_ok()) else { break ended };
            if tries.next() == Some(MAX_TRIES) {
                break Err(Stop::Stuck(ReviewError::RepeatedCall { tool: tool.into() }.into()));
            }
            input = format!("You called `{tool}` several times, so none counts. Send one call that holds everything.");
        };
        progress(Progress::ConversationEnded(name));
        last_words
    }
}

/// A turn ends at the first such call, so the findings in the others would be lost.
fn called_twice(history: &[Entry], ending: TurnEnd) -> Option<&'static str> {
    let TurnEnd::Call(tool) = ending else { return None };
    let last_calls = history.iter().rev().find_map(|entry| match entry {
        Entry::Reply { calls, .. } => Some(calls),
        _ => None,
    });
    (last_calls?.iter().filter(|call| call.name == tool).count() > 1).then_some(tool)
}

struct Conversation<'a> {
    reviewer: &'a Reviewer<'a>,
    name: &'a str,
    answered: CancellationToken,
}

#[async_trait]
impl Observer for Conversation<'_> {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.reviewer.check_independence()?;
        self.reviewer.budget.check(self.reviewer.cx)
    }

    fn spent(&self, call: &ModelCall) {
        let Reviewer { cx, budget, is_verified, request, excluded_answer, .. } = self.reviewer;
        budget.book(cx, call);
        is_verified.fetch_and(call.verified, Ordering::Relaxed);
        if call.verified && request.excluded.iter().any(|model| team::is_same(cx.config, model, &call.model)) {
            excluded_answer.get_or_init(|| call.model.to_string());
        }
        self.answered.cancel();
    }

    async fn record(&self, entry: &MaskedEntry) {
        self.reviewer.cx.store.transcribe(self.name, entry);
    }

    async fn denied(&self, denial: &Denial) {
        (self.reviewer.cx.progress)(Progress::Denied(denial));
    }

    fn streaming(&self, _: &str) {
        self.answered.cancel();
    }

    fn warn(&self, warning: &str) {
        (self.reviewer.cx.progress)(Progress::Warning(warning));
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        (self.reviewer.cx.progress)(Progress::Retrying(cause, wait));
    }
}
