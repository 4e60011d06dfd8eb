//! One conversation with the reviewing model.

use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::Reviewer;
use crate::agent::{Entry, MaskedEntry, Observer, Stop, Toolbox, Turn, TurnEnd};
use crate::policy::Denial;
use crate::workflow::ModelCall;

const MAX_TRIES: usize = 3;

pub struct Conversation<'a> {
    pub name: String,
    pub system: &'a str,
    /// A message of its own, since providers cache whole messages.
    pub material: String,
    pub question: String,
    pub ending: TurnEnd,
    /// Cancelled once the model starts to answer. By then the provider has cached the prompt.
    pub answered: CancellationToken,
}

impl Reviewer<'_> {
    pub(super) async fn converse(
        &self,
        conversation: Conversation<'_>,
        tools: &mut dyn Toolbox,
    ) -> Result<String, Stop> {
        let Conversation { name, system, material, question, ending, answered } = conversation;
        let observer = Signalling { inner: self.watcher.observer(&name), answered };
        let material = MaskedEntry::new(Entry::Input { text: material }, self.agent.keys().held().await);
        observer.record(&material).await;
        let mut history = vec![material.into()];
        let mut input = question;
        let mut tries = 1..=MAX_TRIES;
        let last_words = loop {
            let turn = Turn {
                system,
                input: Some(input),
                tools: &mut *tools,
                ending,
                gate: self.gate,
                observer: &observer,
                stall: self.stall,
            };
            let ended = self.agent.run(&mut history, turn).await;
            let Some(tool) = called_twice(&history, ending).filter(|_| ended.is_ok()) else { break ended };
            if tries.next() == Some(MAX_TRIES) {
                break Err(Stop::Stuck(crate::error::Cause::Quoted(format!(
                    "The model keeps calling `{tool}` several times in one reply."
                ))));
            }
            input = format!("You called `{tool}` several times, so none counts. Send one call that holds everything.");
        };
        self.watcher.ended(&name);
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

struct Signalling<'a> {
    inner: Box<dyn Observer + 'a>,
    answered: CancellationToken,
}

#[async_trait]
impl Observer for Signalling<'_> {
    async fn may_spend(&self) -> Result<(), Stop> {
        self.inner.may_spend().await
    }

    fn spent(&self, call: &ModelCall) {
        self.inner.spent(call);
        self.answered.cancel();
    }

    async fn record(&self, entry: &MaskedEntry) {
        self.inner.record(entry).await;
    }

    async fn denied(&self, denial: &Denial) {
        self.inner.denied(denial).await;
    }

    fn streaming(&self, text: &str) {
        self.inner.streaming(text);
        self.answered.cancel();
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        self.inner.retrying(cause, wait);
    }
}
