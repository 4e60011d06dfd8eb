//! The chat on a terminal: the work runs in the background, and the user may type at any time.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

use super::editor::{Editor, Input};
use super::feed::Feed;
use super::screen::Screen;
use super::slash::{self, Slash};
use super::{Errand, dock};
use crate::cli::view::{self, Line, Page, Tone, say};
use crate::cli::work::Terminal;
use crate::error::{Error, Result};
use crate::roles::Signal;
use crate::supervisor::Until;
use crate::workflow::{Command, Seen, Step};

/// What becomes of the work when the user leaves.
enum Leaving {
    NoneLeft,
    Detach,
    Stop,
}

struct Chat<'a> {
    terminal: &'a Terminal,
    errand: Option<Errand>,
    screen: Screen,
    feed: Feed,
    editor: Editor,
}

pub async fn converse(terminal: &mut Terminal, errand: Option<Errand>) -> Result<ExitCode> {
    view::enter_chat(slash::names());
    let (project, screen) = (terminal.session.project(), Screen::default());
    let feed = Feed::open(project.clone(), screen.clone())?;
    let editor = Editor::open(screen.clone(), project.repo.private_dir().join("history"))?;

    let (mut work, session, (heard, signals)) = (JoinSet::new(), terminal.session.clone(), mpsc::unbounded_channel());
    work.spawn(async move { session.wait(Until::Stopped, |signal| drop(heard.send(signal))).await });
    let leaving = Chat { terminal, errand, screen, feed, editor }.run(signals, &mut work).await;
    work.shutdown().await;
    match leaving? {
        Leaving::NoneLeft => terminal.session.wait(Until::Merged, drop).await?,
        Leaving::Detach => terminal.detach().await?,
        Leaving::Stop if errand.is_some() => {}
        Leaving::Stop => {
            terminal.take_back_words().await?;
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
    ) -> Result<Leaving> {
        if let Some(Errand { request, .. }) = self.errand {
            self.feed.print_apart(Line::new(Tone::Code, "> ").and(Tone::Plain, request).into());
            self.send([Command::Say { text: request.to_owned(), seen: Seen::default() }]).await?;
        }
        let mut frames = tokio::time::interval(Duration::from_millis(dock::FRAME_MILLISECONDS));
        frames.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                input = self.editor.next() => {
                    if let ControlFlow::Break(leaving) = self.take(input?).await {
                        return Ok(leaving);
                    }
                }
                Some(signal) = signals.recv() => {
                    self.feed.hear(signal)?;
                    self.editor.repaint();
                }
                _ = frames.tick() => self.tick()?,
                Some(ended) = work.join_next() => return ended.map_err(Error::bug)?.map(|()| Leaving::Stop),
            }
            let project = self.terminal.session.project();
            if self.feed.state.tasks.is_empty() && self.errand.is_some_and(|errand| errand.is_done(project)) {
                return Ok(Leaving::NoneLeft);
            }
        }
    }

    /// No signal comes for what is written while one supervisor hands over to the next.
    fn tick(&mut self) -> Result<()> {
        let told = self.feed.state.repo_state.seq;
        self.feed.catch_up()?;
        if self.feed.state.repo_state.seq != told || self.screen.contents().dock.is_moving() {
            self.editor.repaint();
        }
        Ok(())
    }

    async fn take(&mut self, input: Input) -> ControlFlow<Leaving> {
        let was_warned = self.screen.contents().hint.take().is_some();
        if self.screen.contents().asking.take().is_some() {
            return self.take_answer(input);
        }
        match input {
            Input::Entered { text, .. } if text.trim().is_empty() => {}
            Input::Entered { text, seen } => match self.obey(text, seen).await {
                Ok(ControlFlow::Break(())) => return self.leave(),
                Ok(ControlFlow::Continue(())) => {}
                Err(error) => {
                    let heading = Page::text(Tone::Bad, &say!("Not done", "未执行"));
                    self.feed.print_apart(heading.and(view::quoted_error(&error)));
                }
            },
            Input::Cleared => {}
            Input::Interrupt if !was_warned => {
                self.screen.contents().hint = Some(say!("Press Ctrl-C again to leave", "再按一次 Ctrl-C 退出"));
            }
            Input::Interrupt | Input::End => return self.leave(),
        }
        ControlFlow::Continue(())
    }

    fn leave(&mut self) -> ControlFlow<Leaving> {
        let state = &self.feed.state;
        if state.repo_state.inbox.is_empty() && state.due().all(|(_, step)| step == Step::CleanUp) {
            return ControlFlow::Break(Leaving::NoneLeft);
        }
        if self.errand.is_some() {
            return ControlFlow::Break(Leaving::Stop);
        }
        let question = say!(
            "Work is under way. Keep it going in the background? Say `y` or `n`, or press Ctrl-C to stay.",
            "还有工作在进行。要让它在后台继续吗？输入 `是` 或 `否`，按 Ctrl-C 则留在聊天中。"
        );
        self.screen.contents().asking = Some(view::advice_line(Tone::Strong, &question));
        ControlFlow::Continue(())
    }

    /// To the question whether to detach. It never reaches the engine, where `yes` could mean a merge.
    fn take_answer(&mut self, input: Input) -> ControlFlow<Leaving> {
        match input {
            Input::Entered { text, .. } if view::is_yes(&text) => ControlFlow::Break(Leaving::Detach),
            Input::Entered { text, .. } if matches!(text.trim().to_lowercase().as_str(), "n" | "no" | "否" | "不") => {
                ControlFlow::Break(Leaving::Stop)
            }
            Input::Entered { .. } => self.leave(),
            Input::End => ControlFlow::Break(Leaving::Stop),
            Input::Cleared | Input::Interrupt => ControlFlow::Continue(()),
        }
    }

    /// Breaks if the user wants to leave. The editor is not listening yet, so a command may print or open the pager.
    async fn obey(&mut self, line: String, seen: Seen) -> Result<ControlFlow<()>> {
        self.feed.end_paragraph();
        let project = self.terminal.session.project();
        match Slash::read(&line) {
            None => self.send([Command::Say { text: line, seen }]).await?,
            Some(Err(usage)) => self.feed.print_apart(usage),
            Some(Ok(slash)) => match slash {
                Slash::Quit => return Ok(ControlFlow::Break(())),
                Slash::Help => self.feed.print_apart(slash::help()),
                Slash::Status(args) => args.print(project)?,
                Slash::Cost(args) => args.print(project)?,
                Slash::Show(args) => args.print(project).await?,
                Slash::Diff(args) => args.print(project).await?,
                Slash::Log(args) => args.print(project)?,
                Slash::Policy(args) => args.print(project)?,
                Slash::Merge(args) => self.send([args.command(line, seen)?]).await?,
                Slash::Task(command) => self.send([command.into_command(project).await?]).await?,
                Slash::Steer(command) => self.send(command.into_parts(project, seen)?.0).await?,
                Slash::Schedule(command) => self.send(command.list_or_command(project)?).await?,
                Slash::Hosts(args) => self.send(args.list_or_command(project)?).await?,
            },
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn send(&mut self, commands: impl IntoIterator<Item = Command>) -> Result<()> {
        for command in commands {
            self.editor.listen();
            // So that a refusal stands below the offer that was new.
            let sent = self.terminal.send(command).await;
            self.feed.catch_up().and(sent)?;
        }
        Ok(())
    }
}
