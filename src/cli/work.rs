//! What the commands that change something share: send a command, follow the work, and report.

use std::fs::File;
use std::io::IsTerminal;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use tokio_util::task::AbortOnDropHandle;

use super::shutdown;
use super::view::{self, say};
use crate::config::forge::ForgeKind;
use crate::error::{Error, IoContext, Kind, Result};
use crate::roles::Signal;
use crate::store::{Scope, Store};
use crate::supervisor::{Project, Receipt, Session, Until};
use crate::workflow::{Channel, Command, Event, OfferId, Person, Seen, Sender, Task, TaskId};
use crate::{forge, messages};

pub const OPEN_TASKS: Scope = Scope::Unfinished { and_newest: 0 };

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Detach {
    /// Return at once, and leave the work running in the background
    #[arg(long)]
    pub detach: bool,
    /// Marks the process that `--detach` starts
    #[arg(long, hide = true)]
    detached: bool,
}

pub struct Terminal {
    pub session: Arc<Session>,
    news: News,
}

/// Prints what the log gains.
struct News {
    store: Store,
    /// The last record that was shown.
    shown: u64,
    /// The PM's failure to answer, which makes the command fail.
    unanswered: Option<Error>,
    /// Whether what it prints counts as shown to the user.
    is_watched: bool,
}

impl Terminal {
    pub fn open(project: Project) -> Result<Self> {
        offer_github(&project)?;
        let store = project.store()?;
        let news = News { shown: store.last_seq()?, store, unanswered: None, is_watched: true };
        Ok(Self { session: Arc::new(Session::new(project)), news })
    }

    /// For a process whose output goes to a log.
    pub fn leave_unwatched(&mut self) {
        self.news.is_watched = false;
    }

    /// Runs `work`, and stops the supervisor cleanly afterwards or at a signal.
    pub async fn with(project: Project, work: impl AsyncFnOnce(&mut Self) -> Result<ExitCode>) -> Result<ExitCode> {
        let mut terminal = Self::open(project)?;
        let (_cleaning_up, session) = (shutdown::delay(), terminal.session.clone());
        // On a task of its own, since `work` may be stuck on the terminal while the merge goes ahead.
        let taking_back = AbortOnDropHandle::new(tokio::spawn(async move {
            shutdown::requested().await;
            take_back_words(&session).await
        }));
        let ended = tokio::select! {
            biased;
            () = shutdown::requested() => None,
            ended = work(&mut terminal) => Some(ended),
        };
        let ended = match ended {
            Some(ended) if !shutdown::is_requested() => {
                drop(taking_back);
                ended
            }
            _ => terminal.stop(taking_back).await.and(Err(stopped())),
        };
        terminal.session.close().await.and(ended)
    }

    async fn stop(&mut self, taking_back: AbortOnDropHandle<Result<u64>>) -> Result<()> {
        self.news.shown = taking_back.await.map_err(Error::bug)??;
        // For a word that was still on its way.
        self.session.take_back_words().await?;
        self.show_news()
    }

    pub async fn send(&self, command: Command) -> Result<Receipt> {
        let decision = self.session.send(self.sender()?, command).await?;
        decision.map_err(|refusal| messages::refusal(&refusal, None, view::language()))
    }

    /// Whoever stops the work does not want a merge to follow later, at some other command.
    pub async fn take_back_words(&mut self) -> Result<()> {
        self.news.shown = take_back_words(&self.session).await?;
        self.show_news()
    }

    pub fn sender(&self) -> Result<Sender> {
        Ok(Sender::User(Person { name: self.session.project().repo.user()?, channel: Channel::Terminal }))
    }

    /// Sends the command, works, and reports. It fails if a merge that was asked for did not happen.
    pub async fn carry_out(&mut self, command: Option<Command>, until: Until, how: Detach) -> Result<ExitCode> {
        let is_bare = command.is_none();
        self.news.is_watched &= !how.detached;
        let receipt = match command {
            Some(command) => self.send_or_show_offers(command).await?,
            None => Receipt::default(),
        };
        if how.detach {
            self.show_news()?;
            return self.detach().await.map(|()| ExitCode::SUCCESS);
        }
        self.follow(until).await?;
        if self.report(until, &receipt.tasks)?.is_empty() && is_bare {
            view::print(&say!(
                "There is nothing to do, and nothing waits for you.",
                "没有要做的工作，也没有等你处理的事。"
            ));
        }
        if let Some(error) = self.news.unanswered.take() {
            return Ok(error.exit_status().into());
        }
        let all_merged =
            receipt.orders.iter().all(|(id, _)| self.news.store.task(*id).is_ok_and(|task| task.is_merged()));
        Ok(if all_merged { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Shows the news as it comes.
    pub async fn follow(&mut self, until: Until) -> Result<()> {
        let Self { session, news } = self;
        let hear = |signal| match signal {
            // If the log can't be read now, it can't at the end either, where that is reported.
            Signal::Changed => drop(news.show()),
            Signal::Retrying(cause) => view::aside(&cause),
            Signal::Typing(_) => {}
        };
        let waited = session.wait(until, hear).await;
        self.show_news().and(waited)
    }

    pub fn show_news(&mut self) -> Result<()> {
        self.news.show()
    }

    /// A decision may be refused because it would cover an offer that is new to the user, which they then need to see.
    async fn send_or_show_offers(&self, command: Command) -> Result<Receipt> {
        let decides = matches!(
            command,
            Command::Say { .. } | Command::Merge { .. } | Command::Answer { .. } | Command::Allow { .. }
        );
        let sent = self.send(command).await;
        if decides && sent.as_ref().is_err_and(|error| error.kind == Kind::Refused) {
            let (state, seen) = (self.news.store.state(OPEN_TASKS)?, self.news.store.seen()?);
            let new: Vec<_> = state.live_tasks().filter(|task| seen.lacks(task)).collect();
            view::show(&view::report::decisions(self.session.project(), &state, &new));
            self.news.note(&Seen::of(new));
        }
        sent
    }

    /// Prints all that waits. After a merge, that is only what is new about the tasks that were `named`.
    fn report(&self, until: Until, named: &[TaskId]) -> Result<view::Page> {
        let (project, state) = (self.session.project(), self.news.store.state(OPEN_TASKS)?);
        let (report, printed) = if until == Until::Merged {
            let seen = self.news.store.seen()?;
            let is_new = |task: &&Task| named.contains(&task.id) && seen.lacks(task);
            let new: Vec<_> = state.live_tasks().filter(is_new).collect();
            (view::report::after_merge(project, &state, &new), Seen::of(new))
        } else {
            (view::report::waiting(project, &state)?, Seen::all(&state))
        };
        if !report.is_empty() {
            view::show(&view::Page::blank().and(report.clone()));
        }
        self.news.note(&printed);
        Ok(report)
    }

    /// Hands the work to a process of its own, once it is clear that it can start.
    pub async fn detach(&self) -> Result<()> {
        self.session.preflight(Until::Settled).await?;
        self.session.close().await?;
        let repo = &self.session.project().repo;
        let path = repo.private_dir().join("background.log");
        let log = File::options().create(true).append(true).open(&path).on("write", &path)?;
        let mut command = tokio::process::Command::new(std::env::current_exe().on("find", "rolegate")?);
        command
            .args(["run", "--detached"])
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

/// Returns the last record from before.
async fn take_back_words(session: &Session) -> Result<u64> {
    let before = session.project().store()?.last_seq()?;
    session.take_back_words().await.map(|()| before)
}

impl News {
    fn show(&mut self) -> Result<()> {
        let mut requests = Vec::new();
        self.store.each_record(self.shown, |record| {
            self.shown = record.seq;
            match &record.event {
                Event::ReplyFailed { error } => view::complain(self.unanswered.insert(error.clone())),
                _ => view::events::news(&record, &self.store).iter().for_each(view::show),
            }
            if let (Event::HostsRefused { .. }, Some(task)) = (&record.event, record.task) {
                requests.push((task, OfferId::of(&record)));
            }
            Ok(())
        })?;
        self.note(&requests.into_iter().collect());
        Ok(())
    }

    fn note(&self, printed: &Seen) {
        if self.is_watched {
            note_printed(&self.store, printed);
        }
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

fn stopped() -> Error {
    Error::refused(
        say!("Stopped, and nothing is lost.", "已停止，没有任何丢失。"),
        say!("`rolegate run` goes on with the work.", "`rolegate run` 会继续这些工作。"),
    )
}

/// Asks once, and only where someone can answer. Until then, nothing leaves the machine.
fn offer_github(project: &Project) -> Result<()> {
    let is_attended = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let Some(host) = forge::unconfigured_github(&project.repo, &project.user_config()?).filter(|_| is_attended) else {
        return Ok(());
    };
    let question = format!(
        "`origin` is on {host}. Push tasks there and open real pull requests, for all your repositories on it?"
    );
    forge::save_choice(
        &project.folders,
        &host,
        if view::confirm(&question)? { ForgeKind::Github } else { ForgeKind::Local },
    )?;
    view::print(&format!("Saved under [forges] in {}.", project.folders.config_file().display()));
    Ok(())
}
