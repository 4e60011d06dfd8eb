//! Takes a command through the gate and the workflow's rules.

use super::{Answer, Engine};
use crate::error::{Error, Result};
use crate::policy::{Action, Denial, Seat};
use crate::roles::Journal;
use crate::roles::bot::Places;
use crate::supervisor::Receipt;
use crate::supervisor::jobs::Work;
use crate::workflow::{Actor, Command, Errand, Event, Fact, Schedule, Sender, State, Task, TaskId};

pub(super) struct Order {
    pub sender: Sender,
    pub command: Command,
    pub answer: Answer,
}

impl Engine {
    pub(super) fn obey(&mut self, order: Order) {
        match self.busy_task(&order) {
            Some(task) => {
                self.jobs.interrupt(|work| work.concerns(task));
                self.held_back.push(order);
            }
            None => {
                let receipt = self.carry_out(&order.sender, &order.command);
                // A sandbox keeps the hosts that it started with. Its step is due again at once.
                if receipt.is_ok() && matches!(order.command, Command::CloseHost { .. }) {
                    self.jobs.interrupt(|work| matches!(work, Work::Task(..)));
                }
                drop(order.answer.send(receipt));
            }
        }
    }

    pub(super) fn release_held_back(&mut self) {
        for order in std::mem::take(&mut self.held_back) {
            self.obey(order);
        }
    }

    /// The task that the command would redirect in the middle of a step.
    fn busy_task(&self, Order { sender, command, .. }: &Order) -> Option<TaskId> {
        let (task, locked) = (command.steered()?, self.recorder.lock());
        self.check_permitted(sender, command).ok()?;
        let redirects = |fact: &Fact| {
            matches!(fact.event, Event::Resumed { .. } | Event::Cancelled { .. } | Event::MergeRefused { .. })
        };
        let is_unsettled = locked.state.task(task).ok()?.intent.is_some() && self.halt.is_none();
        ((self.jobs.has(task) || is_unsettled) && locked.state.decide(sender, command).ok()?.iter().any(redirects))
            .then_some(task)
    }

    fn check_permitted(&self, sender: &Sender, command: &Command) -> Result<(), Denial> {
        let gate = self.workshop.gate(seat(sender));
        gate.check(action(command))?;
        let is_in_pool = |agent: &&str| self.workshop.config.roles.developers.iter().any(|name| name == agent);
        if command.agents().iter().all(is_in_pool) { Ok(()) } else { gate.check(Action::ChooseAgent) }
    }

    fn carry_out(&self, sender: &Sender, command: &Command) -> Result<Receipt> {
        if let Err(denial) = self.check_permitted(sender, command) {
            self.recorder.record(Event::Denied { attempt: denial.attempt.clone() }.by(sender.actor(), None))?;
            return Err(denial.into());
        }
        let mut receipt = Receipt::default();
        let written = self.recorder.write(|state| {
            let mut facts = state.decide(sender, command)?;
            // The first task fixes the base. A command that fails, or that has nothing to do with it, does not.
            let base = &self.workshop.base;
            if facts.iter().any(|fact| fact.task.is_some()) && state.board.base.as_ref() != Some(base) {
                facts.insert(0, Event::BaseChosen { branch: base.clone() }.by(Actor::Engine, None));
            }
            self.check_can_follow(
                state,
                &facts,
                command.steered().and_then(|task| state.tasks.get(&task)?.intent.map(|_| task)),
            )?;
            receipt = Receipt::of(&facts);
            Ok(facts)
        });
        if let Err(error) = &written {
            self.recorder.record(Event::Refused { error: error.clone() }.by(sender.actor(), None))?;
        }
        written.map(|()| receipt)
    }

    /// What could never be carried out is refused now, and not left waiting.
    fn check_can_follow(&self, state: &State, facts: &[Fact], unsettled: Option<TaskId>) -> Result<()> {
        if let (Some(task), Some(halt)) = (unsettled, &self.halt) {
            return Err(Error::wrong(
                format!("{task} was interrupted, and can't be settled. {}", halt.error.cause),
                halt.error.next(),
            ));
        }
        for fact in facts {
            match &fact.event {
                Event::Said { .. } => drop(self.workshop.pm()?),
                Event::DeveloperChosen { agent } => {
                    let task = fact.task.and_then(|task| state.tasks.get(&task));
                    self.workshop.check_developer(agent, task.map(Task::writer_models).unwrap_or_default())?;
                }
                Event::SweepAsked | Event::ScheduleAdded { schedule: Schedule { target: Errand::Reviews, .. } }
                    if Places::origin(&self.workshop).is_none() =>
                {
                    let next = "Add the host of `origin` under [forges] in your settings.";
                    return Err(Error::wrong(
                        "The forge is local, so there are no other people's PRs to review.",
                        next,
                    ));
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
        tasks.dedup();
        let ordered = facts.iter().filter(|fact| matches!(fact.event, Event::Consented { .. } | Event::Refused { .. }));
        Self { tasks, to_merge: ordered.filter_map(|fact| fact.task).collect() }
    }
}

fn seat(sender: &Sender) -> Seat {
    match *sender {
        Sender::User(_) => Seat::User,
        Sender::Pm { user_turn } => Seat::Pm { user_turn },
    }
}

fn action(command: &Command) -> Action {
    match command {
        Command::Say { .. } | Command::Merge { .. } => Action::DecideMerge,
        Command::Plan { .. } | Command::Retry { .. } | Command::ReviewPrs => Action::CreateTask,
        Command::AddSchedule(_) | Command::PauseSchedule { .. } | Command::RemoveSchedule { .. } => Action::Schedule,
        Command::Hold { .. }
        | Command::Answer { .. }
        | Command::Revise { .. }
        | Command::Cancel { .. }
        | Command::Drop { .. } => Action::SteerTask,
        Command::Allow { .. } | Command::CloseHost { .. } | Command::Accept { .. } => Action::Allow,
    }
}
