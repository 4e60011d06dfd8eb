//! A turn under way, for every kind of agent. Each call passes the gate here, and each entry is masked before it
//! joins the transcript, from which alone requests are made.

use std::borrow::Cow;

use super::repeats::{Repeats, Repetition};
use super::{Agent, Call, Entry, MaskedEntry, Stop, ToolResult, ToolSpec, Turn, TurnEnd, compact};
use crate::error::{AgentError, Error};
use crate::policy::{Denial, Role};
use crate::secrets::HeldKeys;
use crate::text;
use crate::text::excerpt;

/// Unusable replies in a row.
pub const MAX_UNUSABLE: u32 = 4;
/// Ends a turn that has no token budget.
pub const MAX_REPLIES: u32 = 1_000;

const WRITING_TOOLS: [&str; 3] = ["write", "edit", "bash"];

const INTERRUPTED: &str = "This call was interrupted, and may have run in part or not at all. What it or any earlier call had left running has ended. Check before you go on.";
const MALFORMED: &str = "This call was not run: its arguments are not a valid JSON object. Send it again.";
const REPEATED: &str = "\n\nYou keep making this call with the same result. Do something else, or you will be stopped.";

/// What came of a reply, or of one of its calls.
pub enum Step {
    Worked,
    /// Nothing could be done with it. The error is reported if that happens too often in a row.
    Unusable(AgentError),
    Ended,
    Stopped(Stop),
}

pub struct TurnState<'r, 't> {
    pub history: &'r mut Vec<Entry>,
    pub turn: Turn<'t>,
    /// The role's tools, less those that the gate would refuse in every turn. A list that changed would void the cache.
    pub offered: Vec<ToolSpec>,
    /// The turn's system prompt, masked.
    pub system: Cow<'t, str>,
    pub agent: &'r dyn Agent,
    pub held: &'r HeldKeys,
    repeats: Repeats,
    unusable: u32,
}

impl<'r, 't> TurnState<'r, 't> {
    pub async fn new(agent: &'r dyn Agent, history: &'r mut Vec<Entry>, turn: Turn<'t>) -> Self {
        let held = agent.keys().held().await;
        // An entry may be older than a key in it.
        history.iter_mut().for_each(|entry| entry.mask(held));
        let offered = turn.tools.specs().into_iter().filter(|spec| turn.gate.may_ever_use(spec.name)).collect();
        let system = held.mask(turn.system);
        Self { history, turn, offered, system, agent, held, repeats: Repeats::default(), unusable: 0 }
    }

    /// Readies the history for the model. Returns its last words if an interrupted turn had already reached its end.
    pub async fn begin(&mut self) -> Result<Option<String>, Stop> {
        self.close_interrupted_calls().await;
        match (self.turn.input.clone(), self.history.last()) {
            (Some(text), _) => self.push(Entry::Input { text, images: self.turn.images.clone() }).await,
            (None, None) => return Err(Error::bug("There is no conversation to resume.").into()),
            (None, Some(Entry::Reply { text, .. })) => match self.turn.ending {
                TurnEnd::Reply => return Ok(Some(text.clone())),
                TurnEnd::Call(tool) => self.remind_of(tool).await,
            },
            (None, Some(_)) => {}
        }
        Ok(None)
    }

    pub fn is_over_after(&mut self, step: Step) -> Result<bool, Stop> {
        match step {
            Step::Worked => self.unusable = 0,
            Step::Unusable(error) if self.unusable + 1 == MAX_UNUSABLE => return Err(Stop::Stuck(error.into())),
            Step::Unusable(_) => self.unusable += 1,
            Step::Ended => return Ok(true),
            Step::Stopped(stop) => return Err(stop),
        }
        Ok(false)
    }

    /// What follows a reply that has no call.
    pub async fn after_talk(&mut self, is_empty: bool) -> Step {
        match self.turn.ending {
            TurnEnd::Call(tool) => {
                self.remind_of(tool).await;
                Step::Unusable(AgentError::OnlyTalks { model: self.model(), tool: tool.into() })
            }
            TurnEnd::Reply if is_empty => {
                self.push(Entry::input("Your reply was empty. Please answer.")).await;
                Step::Unusable(AgentError::EmptyReplies { model: self.model() })
            }
            TurnEnd::Reply => Step::Ended,
        }
    }

    /// The call's result is then the last entry of the history.
    pub async fn run_call(&mut self, call: &Call) -> Step {
        let accepted = self.check(&call.name).map(|spec| spec.accept(call.arguments.clone()));
        let outcome = match (accepted, self.mask_written_by(call)) {
            (Err(denial), _) => {
                self.turn.observer.denied(&denial).await;
                Err(denial.to_string())
            }
            (_, Some(mask)) => Err(format!(
                "This call was not run. {mask} stands for a key that you may not read, and must not take its place. Use `edit` on the text around it."
            )),
            _ if !call.arguments.is_object() => {
                self.record_result(call, MALFORMED.into(), true).await;
                return Step::Unusable(AgentError::MalformedCalls { model: self.model() });
            }
            (Ok(Ok(arguments)), None) => self.turn.tools.call(&call.name, arguments).await,
            (Ok(Err(refusal)), None) => Err(refusal),
        };
        let is_ending = self.is_ending_tool(&call.name);
        let mut images = Vec::new();
        let (output, failed, step) = match outcome {
            Ok(ToolResult::Image(words, image)) => {
                images.push(image);
                (words, false, Step::Worked)
            }
            Ok(ToolResult::EndTurn) => ("Received.".into(), false, Step::Ended),
            Ok(ToolResult::Output(output)) if output.trim().is_empty() => ("(no output)".into(), false, Step::Worked),
            Ok(ToolResult::Output(output)) => (output, false, Step::Worked),
            Err(error) if is_ending => {
                (error, true, Step::Unusable(AgentError::WrongCalls { model: self.model(), tool: call.name.clone() }))
            }
            Err(error) => (error, true, Step::Worked),
        };
        let output = self.held.mask(&output);
        let mut shown = text::clip(&output, self.agent.result_bytes()).into_owned();
        let step = match (step, self.repeats.note(call, (&output, images.first().map(|image| &image.data)))) {
            (Step::Worked, Repetition::Suspect) => {
                shown.push_str(REPEATED);
                Step::Worked
            }
            (Step::Worked, Repetition::Stuck) => {
                let call = excerpt(&self.held.mask(&format!("{} {}", call.name, call.arguments)), 200);
                Step::Stopped(Stop::Stuck(AgentError::RepeatedCall { model: self.model(), call }.into()))
            }
            (step, _) => step,
        };
        self.push(Entry::Result { call: call.id.clone(), text: shown, failed, images }).await;
        self.turn.tools.stop().map_or(step, Step::Stopped)
    }

    pub fn is_ending_tool(&self, name: &str) -> bool {
        matches!(self.turn.ending, TurnEnd::Call(tool) if tool == name)
    }

    fn mask_written_by(&self, call: &Call) -> Option<String> {
        let written = WRITING_TOOLS.contains(&call.name.as_str()).then(|| call.arguments.to_string())?;
        self.held.masks().find(|mask| written.contains(mask))
    }

    /// A role may hold back a tool that the table allows, as a reviewer does with `bash` on a stranger's code.
    pub fn check(&self, tool: &str) -> Result<&ToolSpec, Denial> {
        let offered = self.offered.iter().find(|spec| spec.name == tool);
        offered.filter(|_| self.turn.gate.tool(tool).is_ok()).ok_or_else(|| self.denial(tool))
    }

    pub fn denial(&self, tool: &str) -> Denial {
        Denial { role: self.turn.gate.role(), attempt: self.held.mask(tool).into() }
    }

    pub fn window(&self) -> &[Entry] {
        compact::window(self.history)
    }

    /// Notes to stand in for the conversation, with the task and the newest message word for word.
    pub fn summary(&self, notes: &str) -> Entry {
        let newest = self.turn.input.as_deref().or_else(|| self.window().iter().rev().find_map(compact::input));
        let (left_out, unseen) = compact::images(self.window());
        let notes = text::clip(notes, self.context_size() / 2) + left_out;
        let mut summary = compact::summary(&self.task(), &notes, newest, unseen);
        summary.mask(self.held);
        summary
    }

    /// A provider goes on refusing a conversation while it holds what its safety checks refused.
    pub async fn set_aside_refused_turn(&mut self, mut refusal: Error, is_past_refused: bool) -> Stop {
        let past = if is_past_refused { &[] } else { compact::before_newest_input(self.window()) };
        let notes = compact::as_text(past, self.context_size()) + compact::REFUSED_TURN;
        self.push(compact::summary(&self.task(), &notes, None, Vec::new())).await;
        if is_past_refused {
            refusal = AgentError::ConversationRefused { inner: refusal }.into();
        }
        if self.turn.gate.role() == Role::Developer {
            refusal = AgentError::TaskRefused { inner: refusal.cause }.into();
        }
        refusal.into()
    }

    /// What a summary keeps word for word. A chat has no task: its first message matters no more than the others.
    fn task(&self) -> String {
        if self.turn.ending == TurnEnd::Reply { String::new() } else { compact::task(self.window()) }
    }

    pub fn context_size(&self) -> usize {
        self.agent.context_tokens().try_into().unwrap_or(usize::MAX)
    }

    pub fn model(&self) -> String {
        self.agent.model().to_string()
    }

    pub fn too_many_replies(&self) -> Stop {
        Stop::Stuck(AgentError::TooManyReplies { model: self.model(), limit: MAX_REPLIES }.into())
    }

    pub async fn decline(&mut self, calls: &[Call], why: &str) {
        for call in calls {
            self.record_result(call, why.into(), true).await;
        }
    }

    pub async fn push(&mut self, entry: Entry) {
        let entry = MaskedEntry::new(entry, self.held);
        self.turn.observer.record(&entry).await;
        self.history.push(entry.into());
    }

    async fn close_interrupted_calls(&mut self) {
        let answered = self.history.iter().rev().take_while(|entry| matches!(entry, Entry::Result { .. })).count();
        if let Some(Entry::Reply { calls, .. }) = self.history.iter().rev().nth(answered) {
            let open: Vec<_> = calls.iter().skip(answered).cloned().collect();
            self.decline(&open, INTERRUPTED).await;
        }
    }

    async fn remind_of(&mut self, tool: &str) {
        let text = format!("Nobody reads a reply without a call. Go on with your tools, and call `{tool}` to finish.");
        self.push(Entry::input(text)).await;
    }

    async fn record_result(&mut self, call: &Call, text: String, failed: bool) {
        self.push(Entry::Result { call: call.id.clone(), text, failed, images: Vec::new() }).await;
    }
}
