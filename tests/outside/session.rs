//! Runs the binary on a pseudo-terminal: types keys, and reads the screen through an emulator.

use std::{
    borrow::Cow,
    cell::RefCell,
    fs::File,
    io::{Read, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus},
};

use rustix::{
    fs::{Mode, OFlags},
    process::{Pid, Signal, WaitOptions, kill_process, waitpid},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, Winsize},
};
use vt100::MouseProtocolMode;

use crate::{
    fault_proxy::wait_for,
    key_names,
    operator::{BINARY, Operator},
};

/// The size of a terminal, in cells.
#[derive(Clone, Copy)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    pub const DEFAULT: Self = Self::new(100, 30);

    pub const fn new(columns: u16, rows: u16) -> Self {
        Self { columns, rows }
    }
}

/// A running console and its terminal. Dropping the session kills the console.
///
/// The terminal answers no queries. It is not the process's controlling terminal, so closing it
/// sends no SIGHUP: the console has to notice by itself.
pub struct Session {
    pub process: Child,
    /// The test's end of the pseudo-terminal, until the test closes it.
    terminal: Option<File>,
    emulator: vt100::Parser,
    /// Every byte that has been read from the console, escape sequences included.
    pub raw_output: Vec<u8>,
}

impl Session {
    /// Starts the binary. `variables` are added to the operator's environment.
    pub fn open(operator: &Operator, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::open_with_size(operator, arguments, variables, Size::DEFAULT)
    }

    /// Like [`Self::open`], on a terminal of this size.
    pub fn open_with_size(
        operator: &Operator,
        arguments: &[&str],
        variables: &[(&str, &str)],
        size: Size,
    ) -> Self {
        let terminal = open_terminal();
        set_size(&terminal, size);

        let process = Command::new(BINARY)
            .args(arguments)
            .env_clear()
            .envs(operator.environment())
            .envs(variables.iter().copied())
            // The console gets its own process group, so that Ctrl-Z does not stop the tests.
            .process_group(0)
            .stdin(open_console_end(&terminal))
            .stdout(open_console_end(&terminal))
            .stderr(open_console_end(&terminal))
            .spawn()
            .unwrap();

        let scrollback_rows = 0;
        Self {
            process,
            terminal: Some(terminal),
            emulator: vt100::Parser::new(size.rows, size.columns, scrollback_rows),
            raw_output: Vec::new(),
        }
    }

    fn terminal(&self) -> &File {
        self.terminal.as_ref().unwrap()
    }

    /// Reads what the console has written so far, without waiting, and returns the screen.
    pub fn read(&mut self) -> &vt100::Screen {
        let already_read = self.raw_output.len();

        if let Some(terminal) = &mut self.terminal {
            // The read ends with an error when no more bytes are waiting, or the console has
            // exited. The bytes before the error are appended all the same.
            let _ = terminal.read_to_end(&mut self.raw_output);
        }

        self.emulator.process(&self.raw_output[already_read..]);
        self.emulator.screen()
    }

    /// All that has been read from the console as text, escape sequences included.
    pub fn raw_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.raw_output)
    }

    /// Waits until this text is on the screen.
    pub async fn see(&mut self, text: &str) {
        let last_screen = RefCell::new(String::new());

        let describe = || format!("{text:?} in\n{}", last_screen.borrow());
        let find_text = || {
            last_screen.replace(self.read().contents());
            last_screen.borrow().contains(text).then_some(())
        };

        wait_for(describe, find_text).await;
    }

    /// Types characters and named keys, as in `"rchecked<Enter>"`. See [`key_names`].
    pub fn keys(&mut self, script: &str) {
        self.send_bytes(&key_names::to_bytes(script));
    }

    /// Sends input that is not a key, such as a mouse report, exactly as it is given.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.terminal().write_all(bytes).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Changes the terminal's size and tells the console. The emulator keeps its first size.
    pub fn resize(&self, size: Size) {
        set_size(self.terminal(), size);
        self.signal(Signal::WINCH);
    }

    /// Closes the terminal under the console, as a lost SSH connection does.
    pub fn close_terminal(&mut self) {
        self.terminal = None;
    }

    /// Waits for the console to exit.
    pub async fn wait_for_exit(&mut self) -> ExitStatus {
        let exit_status = || {
            self.read();
            self.process.try_wait().unwrap()
        };

        wait_for(|| "the end of the process".into(), exit_status).await
    }

    /// Waits for the console to be suspended, as it is by Ctrl-Z.
    pub async fn wait_for_suspension(&mut self) {
        let pid = Pid::from_child(&self.process);
        let stop_status = || {
            self.read();
            waitpid(Some(pid), WaitOptions::UNTRACED | WaitOptions::NOHANG).unwrap()
        };

        wait_for(|| "the process stop".into(), stop_status).await;
    }

    /// Turns line editing and echo on, as a shell does when it takes the terminal back.
    pub fn leave_raw_mode(&self) {
        let mut settings = termios::tcgetattr(self.terminal()).unwrap();
        settings.local_modes |= LocalModes::ICANON | LocalModes::ECHO;

        termios::tcsetattr(self.terminal(), termios::OptionalActions::Now, &settings).unwrap();
    }

    pub fn is_in_raw_mode(&self) -> bool {
        let settings = termios::tcgetattr(self.terminal()).unwrap();

        !settings.local_modes.contains(LocalModes::ICANON)
    }

    pub fn captures_mouse(&mut self) -> bool {
        self.read().mouse_protocol_mode() != MouseProtocolMode::None
    }

    /// Whether the terminal is in the modes that a shell expects.
    pub fn is_restored(&mut self) -> bool {
        let modes = termios::tcgetattr(self.terminal()).unwrap().local_modes;
        let edits_and_echoes_lines = modes.contains(LocalModes::ICANON | LocalModes::ECHO);

        let captures_mouse = self.captures_mouse();
        let screen = self.read();

        edits_and_echoes_lines
            && !captures_mouse
            && !screen.alternate_screen()
            && !screen.bracketed_paste()
            && !screen.hide_cursor()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}

/// Makes a pseudo-terminal, and returns the test's end of it. Reading that end never blocks.
fn open_terminal() -> File {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = pty::openpt(flags).unwrap();

    pty::grantpt(&terminal).unwrap();
    pty::unlockpt(&terminal).unwrap();
    rustix::fs::fcntl_setfl(&terminal, OFlags::NONBLOCK).unwrap();

    terminal.into()
}

/// Opens the end of the pseudo-terminal that the console reads and writes.
fn open_console_end(terminal: &File) -> File {
    let path = pty::ptsname(terminal, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;

    let console_end = rustix::fs::open(&path, flags, Mode::empty()).unwrap();
    console_end.into()
}

fn set_size(terminal: &File, size: Size) {
    let window_size = Winsize {
        ws_row: size.rows,
        ws_col: size.columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };

    termios::tcsetwinsize(terminal, window_size).unwrap();
}
