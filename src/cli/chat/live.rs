//! The chat on a terminal: the work runs in the background, and the user may type at any time.

use std::process::ExitCode;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::attaching::Draft;
use super::editor::{Editor, Input};
use super::feed::Feed;
use super::screen::Screen;
use super::slash::{self, Slash};
use super::trying::Trial;
use super::watching::Watch;
use super::{DEMO_TASK, status_area};
use crate::attachments::Attachments;
use crate::cli::client::{Client, Outcome};
use crate::cli::command::{self, ChatLine};
use crate::cli::view::{self, Line, Page, Tone, say};
use crate::error::{Error, Result};
use crate::messages;
use crate::roles::Signal;
use crate::supervisor::Until;
use crate::workflow::{Command, Refusal, Seen, Source, Step, Task, TaskId};

/// What becomes of the work when the user leaves.
enum Exit {
    NoWorkLeft,
    Detach,
    Stop,
}

struct Chat<'a> {
    client: &'a Client,
    demo_request: Option<&'a str>,
    screen: Screen,
    feed: Feed<'a>,
    editor: Editor,
    watch: Option<Watch>,
    trial: Option<Trial>,
}

pub async fn converse(client: &mut Client, demo_request: Option<&str>) -> Result<ExitCode> {
    view::enter_chat(slash::names());
    let (project, screen) = (client.session.project(), Screen::default());
    let feed = Feed::open(project, screen.clone())?;
    let editor = Editor::open(screen.clone(), project.repo.private_dir().join("history"))?;

    let (mut work, session, (sender, signals)) = (JoinSet::new(), client.session.clone(), mpsc::unbounded_channel());
    work.spawn(async move { session.wait(Until::Stopped, |signal| drop(sender.send(signal))).await });
    let exit =
        Chat { client, demo_request, screen, feed, editor, watch: None, trial: None }.run(signals, &mut work).await;
    work.shutdown().await;
    match exit? {
        Exit::NoWorkLeft => client.session.wait(Until::Merged, drop).await?,
        Exit::Detach => client.detach(false).await?,
        Exit::Stop if demo_request.is_some() => {}
        Exit::Stop => {
            client.take_back_words(client.session.project().store()?.last_seq()?).await?;
            view::print(&say!(
                "Stopped, and nothing is lost. The next `rolegate` goes on with the work.",
                "已停止，没有任何丢失。下次运行 `rolegate` 时会继续。"
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Chat<'_> {
    async fn run(
        mut self,
        mut signals: mpsc::UnboundedReceiver<Signal>,
        work: &mut JoinSet<Result<()>>,
    ) -> Result<Exit> {
        if let Some(request) = self.demo_request {
            self.feed.print_paragraph(Line::new(Tone::Code, "> ").and(Tone::Plain, request).into());
            self.send([Command::say(request, Seen::default())]).await?;
        }
        let mut frames = tokio::time::interval(Duration::from_millis(status_area::FRAME_MILLISECONDS));
        frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                input = self.editor.next() => {
                    if let Some(exit) = self.on_input(input?).await {
                        return Ok(exit);
                    }
                }
                Some(signal) = signals.recv() => {
                    self.feed.on_signal(signal)?;
                    self.editor.repaint.request_repaint();
                }
                Some(page) = OptionFuture::from(self.watch.as_mut().map(Watch::next)) => match page {
                    Some(Ok(page)) => self.feed.print_with_events(page),
                    Some(Err(error)) => drop(self.report(&error)),
                    None => self.set_watch(None),
                },
                Some((output, error)) = OptionFuture::from(self.trial.as_mut().map(Trial::failure)) => {
                    self.trial = None;
                    self.feed.print_paragraph(output);
                    self.report(&error);
                }
                _ = frames.tick() => self.tick()?,
                Some(ended) = work.join_next() => return ended.map_err(Error::bug)?.map(|()| Exit::Stop),
            }
            if let Some(Trial { task: Some(task), .. }) = self.trial
                && !self.feed.state.task(task).is_ok_and(Task::is_open)
            {
                self.stop_trial().await;
            }
            if self.demo_request.is_some() && self.feed.state.tasks.is_empty() && self.client.is_merged(DEMO_TASK) {
                return Ok(Exit::NoWorkLeft);
            }
        }
    }

    /// No signal comes for what is written while one supervisor hands over to the next.
    fn tick(&mut self) -> Result<()> {
        let shown = self.feed.state.repo_state.seq;
        self.feed.catch_up()?;
        if self.feed.state.repo_state.seq != shown || self.screen.lock().status_area.is_moving() {
            self.editor.repaint.request_repaint();
        }
        Ok(())
    }

    /// `None` if the chat goes on.
    async fn on_input(&mut self, input: Input) -> Option<Exit> {
        let was_warned = self.screen.lock().hint.take().is_some();
        if self.screen.lock().exit_question.take().is_some() {
            return self.on_exit_answer(input);
        }
        match input {
            Input::Entered { text, .. } if text.trim().is_empty() => None,
            Input::Entered { text, seen } => self.on_line(text, seen).await.unwrap_or_else(|error| self.report(&error)),
            Input::Escape => self.on_escape().await.map_or_else(|error| self.report(&error), |()| None),
            Input::Interrupt if self.watch.is_some() || self.trial.is_some() => {
                self.stop_watch_or_trial().await;
                None
            }
            Input::Cleared => None,
            Input::Interrupt if !was_warned => {
                self.screen.lock().hint = Some(say!("Press Ctrl-C again to leave", "再按一次 Ctrl-C 退出"));
                None
            }
            Input::Interrupt | Input::End => self.exit_or_ask(),
        }
    }

    /// The chat goes on.
    fn report(&mut self, error: &Error) -> Option<Exit> {
        let heading = Page::text(Tone::Bad, &say!("Not done", "未执行"));
        self.feed.print_paragraph(heading.and(view::quoted_error(error)));
        None
    }

    async fn on_escape(&mut self) -> Result<()> {
        match self.feed.state.repo_state.inbox.front().filter(|message| message.source != Source::Compaction) {
            Some(unanswered) => self.send([Command::Interrupt { message: unanswered.seq }]).await?,
            None => self.stop_watch_or_trial().await,
        }
        Ok(())
    }

    async fn stop_watch_or_trial(&mut self) {
        if self.watch.is_some() { self.set_watch(None) } else { self.stop_trial().await }
    }

    fn set_watch(&mut self, watch: Option<Watch>) {
        self.screen.lock().status_area.is_watching = watch.is_some();
        self.watch = watch;
        self.editor.repaint.request_repaint();
    }

    /// It takes the place of any other, and lasts no longer than its task.
    async fn start_trial(&mut self, id: Option<TaskId>) -> Result<()> {
        let project = self.client.session.project();
        if let Some(ended) = id.map(|id| project.store()?.task(id)).transpose()?.filter(|task| !task.is_open()) {
            let refusal = Refusal::Ended { id: ended.id, status: ended.status() };
            return Err(messages::refusal(&refusal, None, view::language()));
        }
        self.stop_trial().await;
        self.feed.catch_up()?;
        self.screen.print(Page::blank());
        self.trial = Some(Trial::start(project, id, &self.screen));
        Ok(())
    }

    async fn stop_trial(&mut self) {
        if let Some(trial) = self.trial.take() {
            self.feed.print_paragraph(trial.stop().await);
        }
    }

    fn exit_or_ask(&self) -> Option<Exit> {
        let state = &self.feed.state;
        if state.repo_state.inbox.is_empty() && state.due().all(|(_, step)| step == Step::CleanUp) {
            return Some(Exit::NoWorkLeft);
        }
        if self.demo_request.is_some() {
            return Some(Exit::Stop);
        }
        let question = say!(
            "Work is under way. Keep it going in the background? Say `y` or `n`, or press Ctrl-C to stay.",
            "还有工作在进行。要让它在后台继续吗？输入 `是` 或 `否`，按 Ctrl-C 则留在聊天中。"
        );
        self.screen.lock().exit_question = Some(view::message(Tone::Strong, &question));
        None
    }

    /// The answer never reaches the engine, where `yes` could mean a merge.
    fn on_exit_answer(&self, input: Input) -> Option<Exit> {
        let is_no = |text: &str| matches!(text.trim().to_lowercase().as_str(), "n" | "no" | "否" | "不");
        match input {
            Input::Entered { text, .. } if view::is_yes(&text) => Some(Exit::Detach),
            Input::Entered { text, .. } if !is_no(&text) => self.exit_or_ask(),
            Input::Entered { .. } | Input::End => Some(Exit::Stop),
            Input::Cleared | Input::Interrupt | Input::Escape => None,
        }
    }

    /// The editor is not listening yet, so a command may print or open the pager.
    async fn on_line(&mut self, line: String, seen: Seen) -> Result<Option<Exit>> {
        self.feed.is_after_event = false;
        let Draft { text, attachments } = self.draft(&line).inspect_err(|_| self.editor.restore(line))?;
        match Slash::read(&text) {
            Ok(Slash::Message) => {
                // For a task, the log has an event that says so.
                let names = (!attachments.is_empty()).then(|| messages::attachments(&attachments, view::language()));
                let attached =
                    names.map(|names| Page::text(Tone::Faint, &say!("Attached: {names}", "已附上：{names}")));
                self.feed.print_paragraph(attached.into());
                self.send([Command::Say { text, attachments, seen }]).await?;
            }
            Ok(Slash::Clear) => self.send([Command::StartConversation]).await?,
            Err(usage) => self.feed.print_paragraph(usage),
            Ok(Slash::Quit) => return Ok(self.exit_or_ask()),
            Ok(Slash::Help) => self.feed.print_paragraph(slash::help()),
            Ok(Slash::Common(command)) => match (*command, self.client.session.project()) {
                (command::Command::Watch(args), project) => self.set_watch(Some(Watch::start(project, args.task)?)),
                (command::Command::Try(args), _) => self.start_trial(args.task).await?,
                (command, project) => {
                    if let Outcome::Send(mut commands, _) = command.run(Some(&ChatLine { project, text, seen })).await?
                    {
                        if let [Command::Answer { attachments: own, .. } | Command::Revise { attachments: own, .. }] =
                            &mut commands[..]
                        {
                            own.extend(attachments);
                        }
                        self.send(commands).await?;
                    }
                }
            },
        }
        Ok(None)
    }

    fn draft(&self, line: &str) -> Result<Draft> {
        let pastes = &self.screen.lock().pastes;
        if slash::takes_attachments(line) {
            pastes.attach(line, &Attachments::of(&self.client.session.project().repo))
        } else {
            pastes.unfold(line)
        }
    }

    async fn send(&mut self, commands: impl IntoIterator<Item = Command>) -> Result<()> {
        for command in commands {
            self.editor.listen();
            // So that a refusal stands below the offer that was new.
            let sent = self.client.send(command).await;
            self.feed.catch_up().and(sent)?;
        }
        Ok(())
    }
}
