//! Slash commands, which are the command line's own, and the hints and completions for them.

use clap::Parser;
use reedline::{Completer, CompletionResult, Span, StatusLine, Suggestion};

use super::mention;
use super::screen::Screen;
use crate::cli::command::Command;
use crate::cli::view::{self, Line, Page, Tone, say};
use crate::messages::slash_command;
use crate::text;

const HINTS_SHOWN: usize = 6;
/// Their last argument is the rest of the message, as it was typed.
const WITH_TEXT: [&str; 2] = ["answer", "revise"];

#[derive(Parser)]
#[command(name = "rolegate", no_binary_name = true, disable_help_subcommand = true)]
pub enum Slash {
    // Only those of `entries` are let through.
    #[command(flatten)]
    Common(Box<Command>),
    Clear,
    Help,
    Quit,
    /// No command, so it goes to the PM.
    #[command(skip)]
    Message,
}

/// A command's name, its arguments, and what it does.
type Entry = (&'static str, String, String);

/// Under their headings, with the few that a newcomer needs first.
fn groups() -> Vec<(String, Vec<Entry>)> {
    let (none, n, with_text) = (String::new, || "N".to_owned(), || say!("N TEXT", "N 内容"));
    vec![
        (
            say!("To begin with", "常用"),
            vec![
                ("status", none(), say!("The tasks, and what waits for you", "全部任务，以及等你处理的事")),
                ("diff", n(), say!("Read a task's change", "查看任务的改动")),
                ("try", "[N]".into(), say!("Run a task's change, for your browser", "运行任务的改动，供浏览器打开")),
                ("merge", "N…".into(), say!("Merge ready tasks", "合并已就绪的任务")),
                ("revise", with_text(), say!("Send a task back with what to change", "退回任务，并说明要改什么")),
                ("answer", with_text(), say!("Answer a developer's question", "回答开发者的问题")),
            ],
        ),
        (
            say!("Steer the work", "调整工作"),
            vec![
                ("task", "add|accept|drop".into(), say!("Add a task, or decide on a proposal", "添加任务，或处理提议")),
                ("pause", n(), say!("Stop the work on a task for now", "暂停任务")),
                ("retry", "N|all".into(), say!("Let a blocked task try again", "让受阻的任务重试")),
                ("hold", n(), say!("Take your word for a merge back", "撤回合并指令")),
                ("cancel", n(), say!("End a task, and keep its work", "结束任务，保留已有成果")),
                ("revert", n(), say!("Make a task that undoes a merged one", "新建任务，撤销已合并的任务")),
                ("allow", say!("N [HOST…]", "N [主机…]"), say!("Agree to what a task asks for", "同意任务的请求")),
            ],
        ),
        (
            say!("Look closer, and lend a hand", "细看与动手"),
            vec![
                ("watch", "[N]".into(), say!("Follow each call and its output", "实时跟踪每次调用及其输出")),
                ("show", n(), say!("A task's story, down to each tool call", "任务的全过程，细到每次工具调用")),
                ("shell", n(), say!("Open a shell in a task's sandbox", "在任务的沙箱中打开 shell")),
                ("run", none(), say!("Take in your edits by hand", "接收你的手动修改")),
                ("log", "[N]".into(), say!("The events, oldest first", "按时间顺序列出事件")),
                ("cost", none(), say!("Tokens and money, by day, role and model", "按日期、角色和模型列出用量与费用")),
            ],
        ),
        (
            say!("Set things up", "设置"),
            vec![
                ("memory", "[add|remove]".into(), say!("Your standing instructions", "你的长期指示")),
                ("schedule", "add|list|…".into(), say!("Manage the schedules", "管理定时任务")),
                ("hosts", "[revoke]".into(), say!("The hosts that tasks may reach", "任务可以访问的主机")),
                ("policy", none(), say!("What each role may do", "各角色的权限")),
            ],
        ),
        (
            say!("This chat", "聊天"),
            vec![
                ("clear", none(), say!("Start a new conversation with the PM", "与 PM 开始新的对话")),
                ("help", none(), say!("The commands and the keys", "命令和按键")),
                ("quit", none(), say!("Leave the chat", "退出聊天")),
            ],
        ),
    ]
}

fn entries() -> Vec<Entry> {
    groups().into_iter().flat_map(|(_, entries)| entries).collect()
}

fn table(entries: impl Iterator<Item = Entry>) -> Page {
    let row = |(name, arguments, about): Entry| {
        vec![Line::new(Tone::Code, format!("/{name} {arguments}")), Line::new(Tone::Faint, about)]
    };
    Page::table(entries.map(row).collect(), view::canvas())
}

pub fn names() -> Vec<&'static str> {
    entries().iter().map(|(name, ..)| *name).collect()
}

pub fn takes_attachments(line: &str) -> bool {
    slash_command(line).is_none_or(|(name, _)| WITH_TEXT.contains(&name))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Slash {
    /// The error is what to show.
    pub fn read(line: &str) -> Result<Self, Page> {
        let Some((name, rest)) = slash_command(line) else { return Ok(Self::Message) };
        let name = if name.is_empty() { "help" } else { name };
        let wrong = |said: String| view::message(Tone::Bad, &said);
        if !names().contains(&name) {
            return Err(wrong(say!(
                "There is no command `/{name}`. `/help` lists them. To send this to the PM, start it with a space.",
                "没有 `/{name}` 这个命令。`/help` 会列出全部命令。要把它发给 PM，请在开头加一个空格。"
            )));
        }
        let words = match first_word(rest) {
            (task, text) if WITH_TEXT.contains(&name) && !text.is_empty() => {
                [task, "--", text].map(str::to_owned).into()
            }
            ("add", text) if name == "memory" && !text.is_empty() => ["add", "--", text].map(str::to_owned).into(),
            _ => shlex::split(rest).ok_or_else(|| wrong(say!("A quote is not closed.", "引号没有闭合。")))?,
        };
        Self::try_parse_from([name.to_owned()].into_iter().chain(words))
            .map_err(|error| Page::text(Tone::Plain, &error.to_string().replace("Usage: ", "Usage: /")))
    }
}

pub fn help() -> Page {
    let more = say!(
        "Anything else goes to the PM, unless all of it is an order such as `merge`, `merge 2` or `merge all`.\n\
         To attach a file, write `@path` or drop it here. A long paste is attached too.\n\
         Esc interrupts the PM. Tab completes. Alt-Enter starts a new line. Up and Ctrl-R recall. Ctrl-C clears, and Ctrl-D leaves.",
        "其他输入都会发给 PM，除非整句话就是合并指令，例如 `合并`、`合并 2` 或 `合并 全部`。\n\
         要附上文件，请输入 `@路径` 或把文件拖到这里。较长的粘贴内容也会成为附件。\n\
         Esc 打断 PM，Tab 补全，Alt-Enter 换行，↑ 和 Ctrl-R 查找历史，Ctrl-C 清空，Ctrl-D 退出。"
    );
    let group =
        |(heading, entries): (String, Vec<Entry>)| Page::text(Tone::Strong, &heading).and(table(entries.into_iter()));
    Page::paragraphs(groups().into_iter().map(group).chain([view::message(Tone::Plain, &more)]))
}

/// The hints under the input.
impl StatusLine for Screen {
    fn status(&mut self, line: &str, _: usize, _: u16, _: bool) -> String {
        let state = self.lock();
        let attached = if takes_attachments(line) { state.pastes.names(line) } else { Vec::new() };
        let hints = match (slash_command(line), &state.hint) {
            _ if state.is_closed || state.exit_question.is_some() => Page::default(),
            _ if !attached.is_empty() => {
                let names = view::language().list(&attached);
                Page::text(Tone::Warning, &say!("Enter attaches {names}", "回车后将附上 {names}"))
            }
            (Some((typed, _)), _) => {
                table(entries().into_iter().filter(|(name, ..)| name.starts_with(typed)).take(HINTS_SHOWN))
            }
            (None, _) if !line.is_empty() => Page::default(),
            (None, Some(hint)) => Page::text(Tone::Warning, hint),
            (None, None) => {
                let first = state.status_area.escape_hint().unwrap_or_else(|| say!("/ for commands", "/ 查看命令"));
                Page::text(Tone::Faint, &say!("{first} · Ctrl-D to leave", "{first} · Ctrl-D 退出"))
            }
        };
        hints.indented().rows(view::canvas()).join("\n")
    }
}

impl Completer for Screen {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let typed = &line[..cursor];
        if let Some((place, paths)) = mention::completions(typed).filter(|_| takes_attachments(line)) {
            let span = Span::new(place.start, place.end);
            let suggestion = |value: String| Suggestion {
                append_whitespace: !value.ends_with('/'),
                value,
                span,
                ..Suggestion::default()
            };
            return CompletionResult::fresh(Vec::from_iter(paths.into_iter().map(suggestion)));
        }
        let word = typed.rsplit(' ').next().unwrap_or_default();
        let choices: Vec<_> = match slash_command(typed) {
            None => Vec::new(),
            Some(_) if word == typed => names().iter().map(|name| (format!("/{name}"), None)).collect(),
            Some((name, rest)) => self.argument_choices(name, rest == word),
        };
        let suggestion = |(value, description)| Suggestion {
            value,
            description,
            span: Span::new(cursor - word.len(), cursor),
            append_whitespace: true,
            ..Suggestion::default()
        };
        CompletionResult::fresh(Vec::from_iter(
            choices.into_iter().filter(|(value, _)| value.starts_with(word)).map(suggestion),
        ))
    }
}

impl Screen {
    /// A command's subcommands where it has any, and otherwise the open tasks.
    fn argument_choices(&self, name: &str, is_first: bool) -> Vec<(String, Option<String>)> {
        let all = <Slash as clap::CommandFactory>::command();
        if let Some(command) = all.find_subcommand(name).filter(|command| is_first && command.has_subcommands()) {
            return command.get_subcommands().map(|command| (command.get_name().to_owned(), None)).collect();
        }
        let tasks = &self.lock().status_area.tasks;
        tasks.iter().map(|task| (task.id.0.to_string(), Some(text::for_terminal(&task.spec.title)))).collect()
    }
}
