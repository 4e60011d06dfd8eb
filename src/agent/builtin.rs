//! The built-in agent's loop: ask the model, run its calls, record both.

use std::slice;

use async_trait::async_trait;

use super::provider::{Answer, CallError, Incomplete, Model, Prompt};
use super::reply_info::estimated_tokens;
use super::turn_state::{MAX_REPLIES, MAX_UNUSABLE, Step, TurnState};
use super::{Agent, Call, Entry, ModelProfile, Stop, Turn, compact};
use crate::error::{AgentError, Error};
use crate::keys::Keyring;
use crate::text::excerpt;

const SKIPPED: &str = "This call was not run, because of the call before it.";
const STARTS_ANEW: &str = "The provider refuses the conversation so far, so the model goes on without it.";
const FROM_NOTES: &str = "The provider refuses the conversation as it is, so the model goes on from notes on it.";

#[async_trait]
impl Agent for Model {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn keys(&self) -> &Keyring {
        &self.keys
    }

    async fn run_unmasked(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop> {
        AgentLoop::new(self, history, turn).await.finish().await
    }

    async fn compact(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<(), Stop> {
        let mut run = AgentLoop::new(self, history, turn).await;
        if run.can_free_much() {
            run.compact().await.map_err(|stop| stop.masked(run.state.held))?;
        }
        Ok(())
    }
}

struct AgentLoop<'r, 't> {
    model: &'r Model,
    state: TurnState<'r, 't>,
    /// The provider's newest count of the tokens in the window, and the history's length then.
    counted: Option<(u64, usize)>,
    /// The conversation was already replaced in this turn, so a second refusal has another cause.
    has_restarted: bool,
}

impl<'r, 't> AgentLoop<'r, 't> {
    async fn new(model: &'r Model, history: &'r mut Vec<Entry>, turn: Turn<'t>) -> Self {
        Self { model, state: TurnState::new(model, history, turn).await, counted: None, has_restarted: false }
    }

    async fn finish(mut self) -> Result<String, Stop> {
        if let Some(words) = self.state.begin().await? {
            return Ok(words);
        }
        for _ in 0..MAX_REPLIES {
            let answer = self.ask().await?;
            let words = answer.text.clone();
            let step = self.act_on(answer).await;
            if self.state.is_over_after(step)? {
                return Ok(words);
            }
        }
        Err(self.state.too_many_replies())
    }

    async fn ask(&mut self) -> Result<Answer, Stop> {
        if self.is_nearly_full() {
            self.compact().await?;
        }
        loop {
            let outcome = match self.send(self.prompt()).await {
                Err(CallError::Invalid(error)) => self.recover(error).await,
                outcome => outcome,
            };
            let has_replied = !compact::since_first_reply(self.state.window()).is_empty();
            match outcome {
                Err(CallError::Overflow(_)) if has_replied => self.compact().await?,
                Err(CallError::Unsafe(error)) => {
                    let is_past_refused = self.is_past_refused().await;
                    return Err(self.state.set_aside_refused_turn(error, is_past_refused).await);
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    fn send(&self, prompt: Prompt<'_>) -> impl Future<Output = Result<Answer, CallError>> {
        self.model.ask(prompt, self.state.turn.observer, self.state.turn.stall)
    }

    /// After two refusals in a row, asks for notes on what came before them. What was refused is not sent again.
    async fn is_past_refused(&mut self) -> bool {
        let window = self.state.window();
        compact::follows_refusal(window)
            && matches!(self.write_notes(compact::before_newest_input(window).len()).await, Err(CallError::Unsafe(_)))
    }

    /// No stored conversation is refused for ever. It is sent without its reasoning, then as notes or as plain text,
    /// then with no past at all. The history changes only once one is accepted, since the fault may lie elsewhere.
    async fn recover(&mut self, refusal: Error) -> Result<Answer, CallError> {
        let has_reasoning = self.model.replays_reasoning(self.prompt());
        let may_restart = !self.has_restarted && compact::has_past(self.state.window(), self.state.turn.ending);
        if !(has_reasoning || may_restart) || !self.state.turn.observer.may_recover(&refusal) {
            return Err(CallError::Invalid(refusal));
        }
        if has_reasoning {
            match self.send(Prompt { with_reasoning: false, ..self.prompt() }).await {
                Err(CallError::Invalid(_)) => {}
                outcome => return outcome,
            }
        }
        if may_restart {
            let notes = match self.write_notes(self.state.window().len()).await {
                Err(CallError::Stop(stop @ (Stop::Quota { .. } | Stop::Budget(_)))) => return Err(stop.into()),
                notes => notes.ok(),
            };
            let record = compact::as_text(self.state.window(), self.state.context_size() / 2);
            for notes in notes.as_deref().into_iter().chain([&record, compact::NO_NOTES]) {
                let summary = self.state.summary(notes);
                match self.send(Prompt { entries: slice::from_ref(&summary), ..self.prompt() }).await {
                    Err(CallError::Invalid(_)) => {}
                    Ok(answer) => {
                        self.has_restarted = true;
                        let warning = if notes == compact::NO_NOTES { STARTS_ANEW } else { FROM_NOTES };
                        self.state.turn.observer.warn(warning);
                        self.state.push(summary).await;
                        return Ok(answer);
                    }
                    failure => return failure,
                }
            }
        }
        Err(CallError::Invalid(refusal))
    }

    async fn act_on(&mut self, answer: Answer) -> Step {
        let Answer { text, mut calls, blocks, incomplete, usage } = answer;
        Call::make_distinct(&mut calls, self.state.history);
        let is_empty = text.trim().is_empty() && calls.is_empty();
        if !is_empty {
            self.state.push(Entry::Reply { text, calls: calls.clone(), blocks }).await;
        }
        self.counted = usage.map(|usage| (usage.input_tokens + usage.output_tokens, self.state.history.len()));
        match incomplete {
            Some(incomplete) => self.reject(&calls, incomplete).await,
            None if calls.is_empty() => self.state.after_talk(is_empty).await,
            None => self.run_calls(&calls).await,
        }
    }

    async fn reject(&mut self, calls: &[Call], incomplete: Incomplete) -> Step {
        let (model, output_tokens) = (self.state.model(), self.model.profile.settings.output_tokens.map(u32::from));
        let (how, advice, error) = match incomplete {
            Incomplete::TooLong { is_over_size_limit } => {
                let how =
                    format!("cut off ({})", if is_over_size_limit { "over the limit of 1 MiB" } else { "length" });
                (how, "Send a shorter one.", AgentError::RepliesCutOff { model, is_over_size_limit, output_tokens })
            }
            Incomplete::Unfinished(reason) => {
                let said = excerpt(&reason, 200);
                (format!("broken off ({said})"), "Send it again.", AgentError::RepliesBrokenOff { model, said })
            }
        };
        self.state.decline(calls, &format!("This call was not run, because the reply was {how}.")).await;
        self.state.push(Entry::input(format!("Your reply was {how}, so none of it was used. {advice}"))).await;
        Step::Unusable(error)
    }

    async fn run_calls(&mut self, calls: &[Call]) -> Step {
        for (index, call) in calls.iter().enumerate() {
            let step = self.state.run_call(call).await;
            if !matches!(step, Step::Worked) {
                self.state.decline(&calls[index + 1..], SKIPPED).await;
                return step;
            }
        }
        Step::Worked
    }

    fn is_nearly_full(&self) -> bool {
        let counted = self.counted.map_or(0, |(count, length)| count + self.tokens(&self.state.history[length..]));
        let used = counted.max(estimated_tokens(self.prompt().size()));
        used > self.model.profile.context_tokens() / 4 * 3 && self.can_free_much()
    }

    /// A summary is only worth its call if it can free a good part of the context.
    fn can_free_much(&self) -> bool {
        self.tokens(compact::since_first_reply(self.state.window())) > self.model.profile.context_tokens() / 8
    }

    fn tokens(&self, entries: &[Entry]) -> u64 {
        estimated_tokens(Prompt { system: "", tools: &[], entries, ..self.prompt() }.size())
    }

    async fn compact(&mut self) -> Result<(), Stop> {
        let notes = match self.write_notes(self.state.window().len()).await {
            // The provider would refuse to write them at every later turn too.
            Err(CallError::Invalid(_) | CallError::Unsafe(_)) => compact::as_text(self.state.window(), usize::MAX),
            notes => notes?,
        };
        let summary = self.state.summary(&notes);
        self.counted = None;
        self.state.push(summary).await;
        Ok(())
    }

    /// Asks for notes on the window's first `length` entries. The model is shown less each time that it is too much.
    async fn write_notes(&mut self, length: usize) -> Result<String, CallError> {
        let mut room = self.state.context_size().saturating_mul(2);
        let mut failure = Stop::Stuck(AgentError::NoNotes { model: self.state.model() }.into()).into();
        for _ in 0..MAX_UNUSABLE {
            let entries = &[Entry::input(compact::as_text(&self.state.window()[..length], room))];
            let prompt =
                Prompt { system: compact::SYSTEM, tools: &[], entries, in_conversation: false, ..self.prompt() };
            match self.send(prompt).await {
                Ok(answer) if answer.incomplete.is_none() && !answer.text.trim().is_empty() => return Ok(answer.text),
                Ok(_) => {}
                Err(overflow @ CallError::Overflow(_)) => failure = overflow,
                Err(other) => return Err(other),
            }
            room = entries[0].size() / 2;
        }
        Err(failure)
    }

    fn prompt(&self) -> Prompt<'_> {
        Prompt {
            role: self.state.turn.gate.role(),
            system: &self.state.system,
            tools: &self.state.offered,
            entries: self.state.window(),
            sight: self.model.sight(),
            with_reasoning: true,
            in_conversation: true,
        }
    }
}
