//! rolegate on a pseudo-terminal, whose screen an emulator keeps.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use support::{World, until};

pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";
pub const CTRL_Z: &str = "\x1a";
pub const CTRL_BACKSLASH: &str = "\x1c";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
const WHERE_IS_THE_CURSOR: &str = "\x1b[6n";
/// So that nothing scrolls away.
const TALL: u16 = 150;

type Keyboard = Arc<Mutex<Box<dyn Write + Send>>>;

pub struct Tty {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Keyboard,
    emulator: Arc<Mutex<vt100::Parser<Device>>>,
}

struct Device {
    keyboard: Keyboard,
    bells: usize,
    output: Vec<u8>,
}

impl vt100::Callbacks for Device {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    /// Answers the question where the cursor is.
    fn unhandled_csi(&mut self, screen: &mut vt100::Screen, _: Option<u8>, _: Option<u8>, params: &[&[u16]], c: char) {
        if (c, params) == ('n', &[&[6][..]][..]) {
            let (row, column) = screen.cursor_position();
            let _ = self.keyboard.lock().unwrap().write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
        }
    }
}

impl Tty {
    pub fn chat(world: &World, columns: u16) -> Self {
        let chat = Self::start(world, &[], columns, TALL);
        chat.shows("Ctrl-D");
        chat
    }

    pub fn start(world: &World, arguments: &[&str], cols: u16, rows: u16) -> Self {
        Self::run(world, env!("CARGO_BIN_EXE_rolegate"), arguments, cols, rows)
    }

    pub fn run(world: &World, program: &str, arguments: &[&str], cols: u16, rows: u16) -> Self {
        let pair = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&world.repo);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        world.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();

        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().unwrap()));
        let device = Device { keyboard: keyboard.clone(), bells: 0, output: Vec::new() };
        let emulator = Arc::new(Mutex::new(vt100::Parser::new_with_callbacks(size(rows), size(cols), 0, device)));
        let (mut output, fed) = (pair.master.try_clone_reader().unwrap(), emulator.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 14];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                let mut emulator = fed.lock().unwrap();
                emulator.callbacks_mut().output.extend(&bytes[..count]);
                emulator.process(&bytes[..count]);
            }
        });
        Self { master: pair.master, child, keyboard, emulator }
    }

    pub fn press(&self, keys: &str) {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn enter(&self, line: &str) {
        self.press(&format!("{line}\r"));
    }

    /// As a terminal with bracketed paste sends it.
    pub fn paste(&self, text: &str) {
        self.press(&format!("\x1b[200~{}\x1b[201~", text.replace('\n', "\r")));
    }

    /// Returns once the editor has drawn the input anew. Enter in the same instant would make it misplace the prompt.
    pub fn resize(&self, cols: u16) {
        let written = self.emulator.lock().unwrap().callbacks().output.len();
        self.emulator.lock().unwrap().set_size(size(TALL), size(cols));
        self.master.resize(PtySize { rows: TALL, cols, ..PtySize::default() }).unwrap();
        until("the editor to draw again", || {
            let since =
                String::from_utf8_lossy(&self.emulator.lock().unwrap().callbacks().output[written..]).into_owned();
            since.split_once(WHERE_IS_THE_CURSOR).is_some_and(|(_, after)| after.contains("> "))
        });
    }

    /// Each row as it stands, so a line that the terminal wrapped is two.
    pub fn screen(&self) -> String {
        let emulator = self.emulator.lock().unwrap();
        let rows: Vec<_> = emulator.screen().rows(0, u16::MAX / 2).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    /// With its colours and its cursor.
    pub fn picture(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// Returns the screen once it is as wanted.
    #[track_caller]
    pub fn until(&self, what: &str, is_wanted: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let screen = self.screen();
            if is_wanted(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

    pub fn bells(&self) -> usize {
        self.emulator.lock().unwrap().callbacks().bells
    }

    pub fn has_written(&self, bytes: &str) -> bool {
        String::from_utf8_lossy(&self.emulator.lock().unwrap().callbacks().output).contains(bytes)
    }

    /// Whether the terminal echoes and edits lines by itself, as a shell expects to find it.
    pub fn is_restored(&self) -> bool {
        let flags = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        flags.contains("ICANON") && !self.emulator.lock().unwrap().screen().bracketed_paste()
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    #[track_caller]
    pub fn exits(&mut self, status: u32) {
        until("rolegate to end", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().exit_code(), status, "{}", self.screen());
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

fn size(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap()
}
