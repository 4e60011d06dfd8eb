//! The built-in agent's loop: ask the model, run its calls, record both.

mod compact;
mod repeats;

use async_trait::async_trait;

use self::repeats::{Repeats, Repetition};
use super::provider::{Answer, Failure, Model, Prompt, estimated_tokens};
use super::{Agent, Call, Ending, Entry, Stop, Thinking, ToolResult, ToolSpec, Turn};
use crate::error::Error;
use crate::policy::Denial;
use crate::text;
use crate::workflow::ModelName;

/// The most of one call's output that the model is shown.
const MAX_RESULT_BYTES: usize = 40_000;
/// Unusable replies in a row.
const MAX_MISSES: u32 = 4;
/// Ends a turn that has no token budget.
const MAX_STEPS: u32 = 1_000;

const INTERRUPTED: &str = "This call was interrupted, and may have run in part or not at all. Check before you go on.";
const SKIPPED: &str = "This call was not run, because of the call before it.";
const MALFORMED: &str = "This call was not run: its arguments are not a valid JSON object. Send it again.";
const REPEATED: &str = "\n\nYou keep making this call with the same result. Do something else, or you will be stopped.";

pub struct Builtin(pub Model);

#[async_trait]
impl Agent for Builtin {
    fn model(&self) -> &ModelName {
        &self.0.settings.model
    }

    fn context_tokens(&self) -> u64 {
        self.0.settings.context_tokens.get()
    }

    async fn run(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop> {
        let offered = turn.tools.specs().into_iter().filter(|spec| turn.gate.tool(spec.name).is_ok()).collect();
        Run { agent: self, history, turn, offered, repeats: Repeats::default(), counted: None }.finish().await
    }

    async fn compact(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<bool, Stop> {
        let mut run =
            Run { agent: self, history, turn, offered: Vec::new(), repeats: Repeats::default(), counted: None };
        let is_worth_it = run.can_free_much();
        if is_worth_it {
            run.compact().await?;
        }
        Ok(is_worth_it)
    }
}

/// What came of a reply, or of one of its calls.
enum Step {
    Worked,
    /// Nothing could be done with it. This completes "The model keeps …".
    Missed(String),
    Ended,
    Stopped(Stop),
}

struct Run<'r, 't> {
    agent: &'r Builtin,
    history: &'r mut Vec<Entry>,
    turn: Turn<'t>,
    offered: Vec<ToolSpec>,
    repeats: Repeats,
    /// The provider's newest count of the tokens in the window, and the history's length then.
    counted: Option<(u64, usize)>,
}

impl Run<'_, '_> {
    async fn finish(mut self) -> Result<String, Stop> {
        self.close_interrupted_calls().await;
        match (self.turn.input.clone(), self.history.last()) {
            (Some(text), _) => self.push(Entry::Input { text }).await,
            (None, None) => return Err(Error::bug("There is no conversation to resume.").into()),
            (None, Some(Entry::Reply { text, .. })) => match self.turn.ending {
                Ending::Reply => return Ok(text.clone()),
                Ending::Call(tool) => self.remind_of(tool).await,
            },
            (None, Some(_)) => {}
        }
        let mut misses = 0;
        for _ in 0..MAX_STEPS {
            let answer = self.ask().await?;
            let words = answer.text.clone();
            match self.act_on(answer).await {
                Step::Worked => misses = 0,
                Step::Missed(how) if misses + 1 == MAX_MISSES => return Err(self.stuck(&format!("keeps {how}"))),
                Step::Missed(_) => misses += 1,
                Step::Ended => return Ok(words),
                Step::Stopped(stop) => return Err(stop),
            }
        }
        Err(self.stuck(&format!("has not finished after {MAX_STEPS} replies")))
    }

    async fn close_interrupted_calls(&mut self) {
        let answered = self.history.iter().rev().take_while(|entry| matches!(entry, Entry::Result { .. })).count();
        if let Some(Entry::Reply { calls, .. }) = self.history.iter().rev().nth(answered) {
            let open: Vec<_> = calls.iter().skip(answered).cloned().collect();
            self.decline(&open, INTERRUPTED).await;
        }
    }

    async fn ask(&mut self) -> Result<Answer, Stop> {
        if self.is_nearly_full() {
            self.compact().await?;
        }
        loop {
            match self.agent.0.ask(self.prompt(), self.turn.observer, self.turn.stall).await {
                Err(Failure::Overflow(_)) if !compact::work(self.window()).is_empty() => self.compact().await?,
                outcome => return Ok(outcome?),
            }
        }
    }

    async fn act_on(&mut self, answer: Answer) -> Step {
        let Answer { text, calls, thoughts, cut_off, usage } = answer;
        let is_empty = text.trim().is_empty() && calls.is_empty();
        if !is_empty {
            let thinking = (!thoughts.is_empty()).then(|| Thinking { model: self.agent.model().clone(), thoughts });
            self.push(Entry::Reply { text, calls: calls.clone(), thinking }).await;
        }
        self.counted = usage.map(|usage| (usage.input_tokens + usage.output_tokens, self.history.len()));
        if let Some(reason) = cut_off {
            self.decline(&calls, "This call was not run, because the reply was cut off.").await;
            let text = format!("Your reply was cut off ({reason}), so none of it was used. Send a shorter one.");
            self.push(Entry::Input { text }).await;
            return Step::Missed(format!("sending replies that are cut off ({reason})"));
        }
        match self.turn.ending {
            _ if !calls.is_empty() => self.run_calls(&calls).await,
            Ending::Call(tool) => {
                self.remind_of(tool).await;
                Step::Missed(format!("talking without calling `{tool}`"))
            }
            Ending::Reply if is_empty => {
                self.push(Entry::Input { text: "Your reply was empty. Please answer.".into() }).await;
                Step::Missed("sending empty replies".into())
            }
            Ending::Reply => Step::Ended,
        }
    }

    async fn run_calls(&mut self, calls: &[Call]) -> Step {
        for (index, call) in calls.iter().enumerate() {
            let step = self.run_call(call).await;
            if !matches!(step, Step::Worked) {
                self.decline(&calls[index + 1..], SKIPPED).await;
                return step;
            }
        }
        Step::Worked
    }

    async fn run_call(&mut self, call: &Call) -> Step {
        let outcome = if let Err(denial) = self.check(call) {
            self.turn.observer.denied(&denial).await;
            Err(denial.to_string())
        } else if call.arguments.is_object() {
            self.turn.tools.call(&call.name, call.arguments.clone()).await
        } else {
            self.record_result(call, MALFORMED.into(), true).await;
            return Step::Missed("sending malformed calls".into());
        };
        let is_ending = matches!(self.turn.ending, Ending::Call(tool) if tool == call.name);
        let (output, failed, step) = match outcome {
            Ok(ToolResult::EndTurn) => ("Received.".into(), false, Step::Ended),
            Ok(ToolResult::Output(output)) if output.trim().is_empty() => ("(no output)".into(), false, Step::Worked),
            Ok(ToolResult::Output(output)) => (output, false, Step::Worked),
            Err(error) if is_ending => (error, true, Step::Missed(format!("calling `{}` wrongly", call.name))),
            Err(error) => (error, true, Step::Worked),
        };
        // A byte for each token of the context keeps one result to about a quarter of a small one.
        let mut shown = text::clip(&output, MAX_RESULT_BYTES.min(self.context_size())).into_owned();
        let step = match (step, self.repeats.note(call, &output)) {
            (Step::Worked, Repetition::Suspect) => {
                shown.push_str(REPEATED);
                Step::Worked
            }
            (Step::Worked, Repetition::Stuck) => {
                let repeated = text::one_line(&text::clip(&format!("{} {}", call.name, call.arguments), 200));
                Step::Stopped(self.stuck(&format!("repeats the same call: {repeated}")))
            }
            (step, _) => step,
        };
        self.record_result(call, shown, failed).await;
        self.turn.tools.stop().map_or(step, Step::Stopped)
    }

    /// A role may hold back a tool that the table allows, as a reviewer does with `bash` on a stranger's code.
    fn check(&self, call: &Call) -> Result<(), Denial> {
        self.turn.gate.tool(&call.name)?;
        let is_offered = self.offered.iter().any(|spec| spec.name == call.name);
        is_offered.then_some(()).ok_or_else(|| Denial { role: self.turn.gate.role(), attempt: call.name.clone() })
    }

    fn is_nearly_full(&self) -> bool {
        let tokens = |entries: &[Entry]| estimated_tokens(entries.iter().map(Entry::size).sum());
        let counted = self.counted.map_or(0, |(count, length)| count + tokens(&self.history[length..]));
        let used = counted.max(estimated_tokens(self.prompt().size()));
        used > self.agent.context_tokens() / 4 * 3 && self.can_free_much()
    }

    /// A summary is only worth its call if it can free a good part of the context.
    fn can_free_much(&self) -> bool {
        estimated_tokens(compact::work(self.window()).iter().map(Entry::size).sum()) > self.agent.context_tokens() / 8
    }

    async fn compact(&mut self) -> Result<(), Stop> {
        let notes = self.write_notes().await?;
        let window = self.window();
        let task = if self.turn.ending == Ending::Reply { String::new() } else { compact::task(window) };
        let newest = self.turn.input.as_deref().or_else(|| window.iter().rev().find_map(compact::input));
        let summary = compact::summary(&task, &text::clip(&notes, self.context_size() / 2), newest);
        self.counted = None;
        self.push(summary).await;
        Ok(())
    }

    /// Shows the model less each time that the provider finds the record too long.
    async fn write_notes(&mut self) -> Result<String, Stop> {
        let mut room = self.context_size().saturating_mul(2);
        let mut stop = self.stuck("wrote no notes on its conversation, which is too long to go on with");
        for _ in 0..MAX_MISSES {
            let entries = [Entry::Input { text: compact::record(self.window(), room) }];
            let prompt =
                Prompt { system: compact::SYSTEM, tools: &[], entries: &entries, temperature: None, conversing: false };
            match self.agent.0.ask(prompt, self.turn.observer, self.turn.stall).await {
                Ok(answer) if answer.cut_off.is_none() && !answer.text.trim().is_empty() => return Ok(answer.text),
                Ok(_) => {}
                Err(Failure::Overflow(error)) => stop = error.into(),
                Err(Failure::Stop(stop)) => return Err(stop),
            }
            room = entries[0].size() / 2;
        }
        Err(stop)
    }

    fn prompt(&self) -> Prompt<'_> {
        let Turn { system, temperature, .. } = self.turn;
        Prompt { system, tools: &self.offered, entries: self.window(), temperature, conversing: true }
    }

    fn window(&self) -> &[Entry] {
        compact::window(self.history)
    }

    fn context_size(&self) -> usize {
        self.agent.context_tokens().try_into().unwrap_or(usize::MAX)
    }

    fn stuck(&self, how: &str) -> Stop {
        Stop::Stuck(format!("The model {} {how}.", self.agent.model()))
    }

    async fn remind_of(&mut self, tool: &str) {
        let text = format!("Nobody reads a reply without a call. Go on with your tools, and call `{tool}` to finish.");
        self.push(Entry::Input { text }).await;
    }

    async fn decline(&mut self, calls: &[Call], why: &str) {
        for call in calls {
            self.record_result(call, why.into(), true).await;
        }
    }

    async fn record_result(&mut self, call: &Call, text: String, failed: bool) {
        self.push(Entry::Result { call: call.id.clone(), text, failed }).await;
    }

    async fn push(&mut self, entry: Entry) {
        self.turn.observer.record(&entry).await;
        self.history.push(entry);
    }
}
