//! The terminal's client of the supervisor: it sends commands, follows the work, and reports.

use std::fs::File;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use tokio_util::task::AbortOnDropHandle;

use super::setup::init::offer_github;
use super::shutdown;
use super::view::{self, Page, events, report, say};
use crate::error::{Error, IoContext, Kind, Result};
use crate::messages;
use crate::roles::Signal;
use crate::store::{Scope, Store};
use crate::supervisor::{Project, Receipt, Session, Until};
use crate::workflow::{Channel, Command, Event, Refusal, Seen, Task, TaskId};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Detach {
    /// Return at once, and leave the work running in the background
    #[arg(long)]
    detach: bool,
    /// Marks the process that `--detach` starts
    #[arg(long, hide = true)]
    detached: bool,
    /// For that process, if the user's own command was not `run`
    #[arg(long, hide = true)]
    pub leaves_edits: bool,
}

/// A command of the command line is either done by itself, or has something for the supervisor.
pub enum Outcome {
    Exit(ExitCode),
    Send(Vec<Command>, Detach),
}

impl Outcome {
    pub const DONE: Self = Self::Exit(ExitCode::SUCCESS);

    pub fn send(command: Command) -> Self {
        Self::Send(vec![command], Detach::default())
    }
}

pub struct Client {
    pub session: Arc<Session>,
    /// Whether what it prints counts as shown to the user. It does not if the output goes to a log.
    pub is_watched: bool,
    /// A signal is then its usual end, which a service manager must not take for a failure.
    pub is_server: bool,
    store: Store,
    /// The last record that was shown.
    shown: u64,
    /// The PM's failure to answer, which makes the command fail.
    pm_error: Option<Error>,
    /// The tasks that a forge's queue merged after their word had ended.
    merged_too_late: Vec<TaskId>,
}

impl Client {
    /// Runs `work`, and stops the supervisor cleanly afterwards or at a signal.
    pub async fn with(project: Project, work: impl AsyncFnOnce(&mut Self) -> Result<ExitCode>) -> Result<ExitCode> {
        offer_github(&project)?;
        let (store, session) = (project.store()?, Arc::new(Session::new(project)));
        let mut client = Self {
            session: session.clone(),
            is_watched: true,
            is_server: false,
            shown: store.last_seq()?,
            store,
            pm_error: None,
            merged_too_late: Vec::new(),
        };
        let _cleaning_up = shutdown::delay();
        // On a task of its own, since `work` may be stuck on the terminal while the merge goes ahead.
        let taking_back = AbortOnDropHandle::new(tokio::spawn(async move {
            shutdown::requested().await;
            let before = session.project().store()?.last_seq()?;
            session.take_back_words().await.map(|()| before)
        }));
        let ended = tokio::select! {
            biased;
            () = shutdown::requested() => None,
            ended = work(&mut client) => Some(ended),
        };
        let ended = match ended {
            Some(ended) if !shutdown::is_requested() => {
                drop(taking_back);
                ended
            }
            _ => client.stop(taking_back).await,
        };
        client.session.close().await.and(ended)
    }

    async fn stop(&mut self, taking_back: AbortOnDropHandle<Result<u64>>) -> Result<ExitCode> {
        // Once more, for a word that was still on its way.
        self.take_back_words(taking_back.await.map_err(Error::bug)??).await?;
        if self.is_server {
            // Without an error, the process ends by the signal.
            return Ok(ExitCode::SUCCESS);
        }
        Err(Error::refused(
            say!("Stopped, and nothing is lost.", "已停止，没有任何丢失。"),
            say!("`rolegate run` goes on with the work.", "`rolegate run` 会继续这些工作。"),
        ))
    }

    /// Whoever stops the work does not want a merge to follow later, at some other command.
    pub async fn take_back_words(&mut self, shown: u64) -> Result<()> {
        self.shown = shown;
        self.session.take_back_words().await?;
        self.show_events()
    }

    pub async fn send(&self, command: Command) -> Result<Receipt> {
        let decision = self.session.send_as_user(Channel::Terminal, command).await?;
        decision.map_err(|refusal| messages::refusal(&refusal, None, view::language()))
    }

    /// Sends the commands, does the work that the last one calls for, and reports.
    pub async fn execute(&mut self, commands: Vec<Command>, how: Detach) -> Result<ExitCode> {
        self.is_watched &= !how.detached;
        let mut receipt = Receipt::default();
        for command in &commands {
            receipt = self.send_or_show_offers(command).await?;
        }
        match commands.last() {
            Some(Command::Plan(plan)) if !plan.is_revert() => {
                receipt.tasks.iter().for_each(|task| view::print(&task.to_string()))
            }
            Some(Command::Accept { task }) => view::print(&say!(
                "{task} is queued. `rolegate run` starts it.",
                "{task} 已排队。`rolegate run` 会启动它。"
            )),
            Some(
                Command::AddSchedule(_)
                | Command::PauseSchedule { .. }
                | Command::RemoveSchedule { .. }
                | Command::Remember { .. }
                | Command::Forget { .. },
            ) => self.show_events()?,
            last if how.detach => {
                self.show_events()?;
                self.detach(last == Some(&Command::Run)).await?;
            }
            last => return self.work(last, &receipt).await,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// It fails if a merge that was asked for did not happen.
    async fn work(&mut self, command: Option<&Command>, receipt: &Receipt) -> Result<ExitCode> {
        use Command::{CloseHost, Drop, Hold, Merge, Pause};
        let needs_no_model =
            matches!(command, Some(Merge { .. } | Hold { .. } | Pause { .. } | Drop { .. } | CloseHost { .. }));
        let until = match command {
            Some(Hold { .. } | Pause { .. }) => Until::Withdrawn,
            _ if needs_no_model => Until::Merged,
            _ => Until::Settled,
        };
        let is_run = matches!(command, None | Some(Command::Run));
        if is_run {
            let state = self.store.state(Scope::UNFINISHED)?;
            let waits = report::on_forge(state.live_tasks().filter(|task| task.consent().is_some()));
            if !waits.is_empty() {
                self.show(&waits);
            }
        }
        self.show_events()?;
        self.follow(until).await?;
        let (project, state) = (self.session.project(), self.store.state(Scope::UNFINISHED)?);
        let report = if needs_no_model {
            let seen = self.store.seen()?;
            let is_new = |task: &&Task| receipt.tasks.contains(&task.id) && seen.lacks(task);
            report::after_merge(project, &state, state.live_tasks().filter(is_new))
        } else {
            report::waiting(project, &state)?
        };
        if !report.is_empty() {
            self.show(&Page::blank().and(report));
        } else if is_run {
            view::print(&say!(
                "There is nothing to do, and nothing waits for you.",
                "没有要做的工作，也没有等你处理的事。"
            ));
        }
        let is_not_stopped =
            |task| self.merged_too_late.contains(&task) || state.tasks.get(&task).is_some_and(Task::must_leave_queue);
        let could_not_stop = match is_run {
            true => !self.merged_too_late.is_empty() || state.tasks.values().any(Task::must_leave_queue),
            false => command.and_then(Command::steered).is_some_and(is_not_stopped),
        };
        Ok(match self.pm_error.take() {
            Some(error) => error.exit_status().into(),
            None if could_not_stop => ExitCode::FAILURE,
            None if receipt.orders.iter().all(|(task, _)| self.is_merged(*task)) => ExitCode::SUCCESS,
            None => ExitCode::FAILURE,
        })
    }

    pub fn is_merged(&self, task: TaskId) -> bool {
        self.store.task(task).is_ok_and(|task| task.is_merged())
    }

    /// Shows the events as they come.
    pub async fn follow(&mut self, until: Until) -> Result<()> {
        let session = self.session.clone();
        let on_signal = |signal| match signal {
            // If the log can't be read now, it can't at the end either, where that is reported.
            Signal::Changed => drop(self.show_events()),
            Signal::Retrying(cause) => view::print_stderr(&cause),
            Signal::Typing(_) | Signal::Activities(_) => {}
        };
        let waited = session.wait(until, on_signal).await;
        self.show_events().and(waited)
    }

    /// Prints what the log has gained.
    fn show_events(&mut self) -> Result<()> {
        let mut offers = Vec::new();
        self.store.each_record(self.shown, |record| {
            self.shown = record.seq;
            if let Event::Refused { error: Refusal::TooLate } = record.event {
                self.merged_too_late.extend(record.task);
            }
            if let Event::ReplyFailed { error } = record.event {
                view::print_error(self.pm_error.insert(error));
            } else if let Some(page) = events::progress(&record, &self.store) {
                view::show(&page);
                offers.extend(page.offers());
            }
            Ok(())
        })?;
        self.note(offers.into_iter().collect());
        Ok(())
    }

    fn show(&self, page: &Page) {
        view::show(page);
        self.note(page.offers().collect());
    }

    fn note(&self, printed: Seen) {
        if self.is_watched {
            note_printed(&self.store, &printed);
        }
    }

    /// A decision may be refused because it would cover an offer that is new to the user, which they then need to see.
    async fn send_or_show_offers(&self, command: &Command) -> Result<Receipt> {
        use Command::{Allow, Answer, Merge, Say};
        let sent = self.send(command.clone()).await;
        let decides = matches!(command, Say { .. } | Merge { .. } | Answer { .. } | Allow { .. });
        if decides && sent.as_ref().is_err_and(|error| error.kind == Kind::Refused) {
            let (state, seen) = (self.store.state(Scope::UNFINISHED)?, self.store.seen()?);
            let unseen = state.live_tasks().filter(|task| seen.lacks(task));
            self.show(&report::offers(self.session.project(), &state, unseen));
        }
        sent
    }

    /// Hands the work to a process of its own, once it is clear that it can start.
    pub async fn detach(&self, takes_edits: bool) -> Result<()> {
        self.session.preflight(Until::Settled).await?;
        self.session.close().await?;
        let repo = &self.session.project().repo;
        let path = repo.private_dir().join("background.log");
        let log = File::options().create(true).append(true).open(&path).on("write", &path)?;
        let mut command = tokio::process::Command::new(std::env::current_exe().on("find", "rolegate")?);
        command
            .args(["run", "--detached"])
            .args((!takes_edits).then_some("--leaves-edits"))
            .current_dir(repo.root())
            .stdin(Stdio::null())
            .stdout(log.try_clone().on("write", &path)?)
            .stderr(log);
        let child = CommandWrap::from(command).wrap(ProcessSession).spawn().on("start", "rolegate")?;
        let id = child.id().unwrap_or_default();
        view::print(&say!(
            "The work goes on in the background. `rolegate run` follows it, and `kill {id}` stops it.",
            "工作将在后台继续。`rolegate run` 可跟踪进度，`kill {id}` 可将其停止。"
        ));
        Ok(())
    }
}

/// Lets a later command in a shell decide on these offers. If that can't be stored, it prints them again.
pub fn note_printed(store: &Store, printed: &Seen) {
    if !view::is_reader_gone()
        && let Err(error) = store.note_seen(printed)
    {
        tracing::debug!("Could not note what was printed: {error}");
    }
}
