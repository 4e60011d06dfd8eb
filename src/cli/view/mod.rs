//! All that reaches the terminal passes through here, and so stays text.

mod card;
pub mod details;
pub mod events;
pub mod live;
pub mod markdown;
mod page;
pub mod report;
pub mod spend;

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

pub use page::{Canvas, Line, Page, padded};
use serde::Serialize;

pub(super) use crate::config::{language, say};
use crate::error::{Error, IoContext, Result};
pub use crate::messages::Tone;
use crate::text;

/// The commands that messages name as `/retry` and not `rolegate retry`, once the live chat is open.
static SLASH_COMMANDS: OnceLock<Vec<&str>> = OnceLock::new();
static IS_READER_GONE: AtomicBool = AtomicBool::new(false);

/// Whether standard output is a terminal that can move its cursor.
pub fn is_screen() -> bool {
    static IS_SCREEN: LazyLock<bool> =
        LazyLock::new(|| std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb"));
    *IS_SCREEN
}

/// Whether someone can read a question and answer it.
pub fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// The terminal's columns and rows, as they are now.
pub fn screen_size() -> (usize, usize) {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()))
}

pub fn canvas() -> Canvas {
    if !is_screen() {
        return Canvas::default();
    }
    // The last column stays free, since terminals differ on where the cursor goes after a full row.
    Canvas {
        columns: Some(screen_size().0 - 1),
        has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    }
}

/// A reader that has gone, as with `| head`, is no reason to stop work. So write errors are only noted.
fn write_line(line: &str) {
    if writeln!(std::io::stdout(), "{line}").is_err() {
        IS_READER_GONE.store(true, Ordering::Relaxed);
    }
}

pub fn is_reader_gone() -> bool {
    IS_READER_GONE.load(Ordering::Relaxed)
}

pub fn show(page: &Page) {
    if !page.is_empty() {
        write_line(&page.rows(canvas()).join("\n"));
    }
}

pub fn print(lines: &str) {
    if !lines.is_empty() {
        write_line(&text::for_terminal(lines));
    }
}

/// For another program to read, byte for byte.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            IS_READER_GONE.store(true, Ordering::Relaxed);
            Ok(())
        }
        written => written.on("write", "the output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_bytes(json(value)?.as_bytes())
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value).map_err(Error::bug)? + "\n")
}

pub fn print_json_line(value: &serde_json::Value) {
    write_line(&value.to_string());
}

/// To standard error, for what is no part of a command's result.
pub fn print_stderr(lines: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::for_terminal(lines));
}

/// To standard error, while another program has the terminal in raw mode.
pub fn print_beside_program(rows: &[String]) {
    let end = if std::io::stderr().is_terminal() { "\r\n" } else { "\n" };
    let _ = write!(std::io::stderr(), "{end}{}{end}", rows.join(end));
}

pub fn print_error(error: &Error) {
    print_stderr(&say!("error: {error}", "错误：{error}", error = error.to_string()));
}

pub fn prompt(text: &str) {
    let _ = write!(std::io::stdout(), "{}", text::for_terminal(text)).and_then(|()| std::io::stdout().flush());
}

pub fn confirm(question: &str) -> Result<bool> {
    Ok(is_yes(&ask(&format!("{question} [y/N]"))?))
}

/// The line that the user answers with, which is empty at the end of the input.
pub fn ask(question: &str) -> Result<String> {
    prompt(&format!("{question} "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).on("read", "the answer")?;
    Ok(answer.trim().to_owned())
}

/// For the terminal's own questions. The workflow judges the answer to a merge question.
pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是" | "是的")
}

pub fn enter_chat(slash_commands: Vec<&'static str>) {
    SLASH_COMMANDS.get_or_init(|| slash_commands);
}

/// The engine's own words, in which what stands between backticks is something to type.
pub fn message(tone: Tone, text: &str) -> Page {
    text.lines().map(|line| message_line(tone, line)).collect()
}

pub fn message_line(tone: Tone, text: &str) -> Line {
    if text.matches('`').count() % 2 == 1 {
        return Line::new(tone, text);
    }
    let as_typed = |code: &str| {
        let is_slash = |rest: &&str| {
            SLASH_COMMANDS.get().zip(rest.split(' ').next()).is_some_and(|(names, name)| names.contains(&name))
        };
        code.strip_prefix("rolegate ").filter(is_slash).map_or_else(|| code.to_owned(), |rest| format!("/{rest}"))
    };
    let add = |line: Line, (index, part)| match index % 2 {
        0 => line.and(tone, part),
        _ => line.and_code(&as_typed(part)),
    };
    text.split('`').enumerate().fold(Line::default(), add)
}

/// An error may quote a provider, a program or a model, so it stands behind the mark too.
pub fn quoted_error(error: &Error) -> Page {
    message(Tone::Plain, &error.to_string()).marked().indented()
}

pub fn indented(text: &str) -> String {
    Page::text(Tone::Plain, text).indented().plain()
}

/// A model's or a stranger's words, marked on each line so that they can't pass for the engine's.
pub fn quoted(text: &str) -> String {
    Page::quote(text).plain()
}

pub fn table(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    let cells = rows.into_iter().map(|row| row.into_iter().map(|cell| Line::new(Tone::Plain, cell)).collect());
    Page::table(cells.collect(), Canvas::default()).plain()
}
