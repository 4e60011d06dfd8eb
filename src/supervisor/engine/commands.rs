//! Takes a command through the gate and the workflow's rules.

use super::{Answer, Engine};
use crate::error::{Result, TaskError};
use crate::policy::{Action, Denial, Principal};
use crate::roles::Supervisor;
use crate::roles::bot::BotRepos;
use crate::supervisor::jobs::JobId;
use crate::supervisor::{Decision, Receipt};
use crate::workflow::{Actor, Command, Event, Fact, Refusal, Schedule, ScheduleTarget, Sender, State, Task, TaskId};

pub(super) struct Queued {
    pub sender: Sender,
    pub command: Command,
    pub answer: Answer,
}

impl Engine {
    pub(super) fn take_command(&mut self, queued: Queued) {
        match self.busy_task(&queued) {
            Some(task) => {
                self.jobs.interrupt(|work| work.concerns(task));
                self.held_back.push(queued);
            }
            None if self.stops_pm(&queued) => {
                self.jobs.interrupt(|work| *work == JobId::Pm);
                self.held_back.push(queued);
            }
            None => {
                let decision = self.decide(&queued.sender, &queued.command);
                match (&decision, &queued.command) {
                    // A sandbox keeps the hosts that it started with. Its step is due again at once.
                    (Ok(Ok(_)), Command::CloseHost { .. }) => {
                        self.jobs.interrupt(|work| matches!(work, JobId::Task(..)))
                    }
                    (Ok(Ok(_)), Command::Hold { task }) => self.postponed.retain(|(other, _)| other != task),
                    (Ok(Ok(_)), Command::Run) => {
                        self.inspect_worktrees();
                        self.poll_tasks();
                    }
                    _ => {}
                }
                drop(queued.answer.send(decision));
            }
        }
    }

    pub(super) fn release_held_back(&mut self) {
        for queued in std::mem::take(&mut self.held_back) {
            self.take_command(queued);
        }
    }

    /// The task that the command would redirect in the middle of a step.
    fn busy_task(&self, Queued { sender, command, .. }: &Queued) -> Option<TaskId> {
        let (task, locked) = (command.steered()?, self.recorder.lock());
        self.check_permitted(sender, command).ok()?;
        let redirects = |fact: &Fact| {
            matches!(
                fact.event,
                Event::Resumed { .. } | Event::Blocked { .. } | Event::Cancelled { .. } | Event::MergeRefused { .. }
            )
        };
        let is_unsettled = locked.state.task(task).ok()?.has_intent() && self.halt.is_none();
        let facts = || locked.state.decide(sender, command, self.context.settings.merge).ok();
        ((self.jobs.has(task) || is_unsettled) && facts()?.iter().any(redirects)).then_some(task)
    }

    fn stops_pm(&self, Queued { sender, command, .. }: &Queued) -> bool {
        matches!(command, Command::Interrupt { message } if self.recorder.lock().state.awaits_reply(*message))
            && self.check_permitted(sender, command).is_ok()
            && self.jobs.running().any(|work| *work == JobId::Pm)
    }

    fn check_permitted(&self, sender: &Sender, command: &Command) -> Result<(), Denial> {
        let gate = self.context.gate(principal(sender));
        gate.check(action(command))?;
        let is_in_pool = |agent: &&str| self.context.config.roles.developers.iter().any(|name| name == agent);
        if command.agents().iter().all(is_in_pool) { Ok(()) } else { gate.check(Action::ChooseAgent) }
    }

    fn decide(&self, sender: &Sender, command: &Command) -> Result<Decision> {
        if let Err(denial) = self.check_permitted(sender, command) {
            self.recorder.record(Event::Denied { attempt: denial.attempt.clone() }.by(sender.actor(), None))?;
            return Ok(Err(denial.into()));
        }
        let mut receipt = Receipt::default();
        let written = self.recorder.write(|state| {
            let mut facts = state.decide(sender, command, self.context.settings.merge)?;
            // The first task fixes the base. A command that fails, or that has nothing to do with it, does not.
            let base = &self.context.base;
            if facts.iter().any(|fact| fact.task.is_some()) && state.repo_state.base.as_ref() != Some(base) {
                facts.insert(0, Event::BaseChosen { branch: base.clone() }.by(Actor::Engine, None));
            }
            let unsettled = command.steered().filter(|task| state.tasks.get(task).is_some_and(Task::has_intent));
            self.check_can_follow(state, &facts, unsettled)?;
            receipt = Receipt::of(&facts);
            Ok::<_, Refusal>(facts)
        });
        if let Err(error) = &written {
            self.recorder.record(Event::Refused { error: error.clone() }.by(sender.actor(), None))?;
        }
        Ok(written.map(|()| receipt))
    }

    /// What could never be carried out is refused now, and not left waiting.
    fn check_can_follow(&self, state: &State, facts: &[Fact], unsettled: Option<TaskId>) -> Result<()> {
        if let (Some(task), Some(halt)) = (unsettled, &self.halt) {
            return Err(TaskError::Unsettled { task: task.to_string(), inner: halt.error.clone() }.into());
        }
        for fact in facts {
            match &fact.event {
                Event::Said { .. } => drop(self.context.pm()?),
                Event::DeveloperChosen { agent } => {
                    let task = fact.task.and_then(|task| state.tasks.get(&task));
                    self.context
                        .check_developer(agent, task.map(|task| task.development.models()).unwrap_or_default())?;
                }
                Event::ListingAsked
                | Event::ScheduleAdded { schedule: Schedule { target: ScheduleTarget::Reviews, .. } }
                    if BotRepos::origin(&self.context).is_none() =>
                {
                    return Err(TaskError::NoPullsOnLocalForge.into());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Receipt {
    fn of(facts: &[Fact]) -> Self {
        let mut tasks: Vec<_> = facts.iter().filter_map(|fact| fact.task).collect();
        tasks.sort();
        tasks.dedup();
        let order = |fact: &Fact| match &fact.event {
            Event::Consented { .. } => Some((fact.task?, Ok(()))),
            Event::Refused { error } => Some((fact.task?, Err(error.clone()))),
            _ => None,
        };
        Self { tasks, orders: facts.iter().filter_map(order).collect() }
    }
}

fn principal(sender: &Sender) -> Principal {
    match *sender {
        Sender::User(_) => Principal::User,
        Sender::Pm { user_turn } => Principal::Pm { user_turn },
    }
}

fn action(command: &Command) -> Action {
    match command {
        Command::Say { .. } | Command::Merge { .. } | Command::Interrupt { .. } | Command::StartConversation => {
            Action::DecideMerge
        }
        Command::Plan(_) | Command::Run | Command::Retry { .. } | Command::ReviewPrs => Action::CreateTask,
        Command::AddSchedule(_) | Command::PauseSchedule { .. } | Command::RemoveSchedule { .. } => Action::Schedule,
        Command::Remember { .. } | Command::Forget { .. } => Action::Remember,
        Command::Hold { .. }
        | Command::Pause { .. }
        | Command::Answer { .. }
        | Command::Revise { .. }
        | Command::Cancel { .. }
        | Command::Drop { .. } => Action::SteerTask,
        Command::Allow { .. } | Command::CloseHost { .. } | Command::Accept { .. } => Action::Allow,
    }
}
