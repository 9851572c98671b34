//! The real terminal: its modes, its Unix signals, and the thread that writes to it.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    os::fd::AsFd,
    panic,
    sync::mpsc,
    thread,
    time::Duration,
};

use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    queue,
    style::ResetColor,
    terminal::{self, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen},
};
use rustix::{
    process::{self, Signal},
    termios::{self, OptionalActions, Termios},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc::UnboundedSender,
};

use super::{
    Terminal, TerminalEvent, TerminalSize,
    keyboard::KeyboardThread,
    notification::{RESTORE_TITLE, SAVE_TITLE},
};
use crate::{
    config::Config,
    error::{Error, ErrorContext, Result},
};

/// How long to wait for the terminal to take the bytes that restore it. A terminal that has stopped
/// reading must not keep the console from ending.
const RESTORE_TIMEOUT: Duration = Duration::from_secs(1);

/// Asks for the mouse's buttons and wheel only. crossterm's command also asks for every motion,
/// which a slow link would have to carry.
const MOUSE_ON: &[u8] = b"\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &[u8] = b"\x1b[?1006l\x1b[?1000l";

/// Asks xterm and tmux to report keys that they would otherwise confuse, such as Shift-Enter.
const EXTENDED_KEYS_ON: &[u8] = b"\x1b[>4;1m";
const EXTENDED_KEYS_OFF: &[u8] = b"\x1b[>4m";

/// Assumed for a serial line or a bare pseudo-terminal, which reports no size.
const DEFAULT_SIZE: TerminalSize = TerminalSize {
    columns: 80,
    rows: 24,
};

const CANNOT_USE: &str = "cannot use the terminal";

/// Bytes for the writing thread, and what that thread does once it has tried to write them.
struct QueuedOutput {
    bytes: Vec<u8>,
    afterwards: Box<dyn FnOnce() + Send>,
}

/// The terminal on standard input and output. Dropping it restores the terminal's modes.
pub struct Tty {
    events: UnboundedSender<TerminalEvent>,
    output: mpsc::Sender<QueuedOutput>,
    has_mouse: bool,
    sets_title: bool,
    /// The bytes that undo [`Self::setup_bytes`].
    restoring_bytes: Vec<u8>,
    /// The line settings of raw mode, as they were when the terminal was acquired.
    raw_settings: Option<Termios>,
    /// `None` while the terminal is released.
    keyboard: Option<KeyboardThread>,
}

/// Fails unless both standard input and standard output are a terminal.
pub fn require_terminal() -> Result<()> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }

    Err(Error::usage("the console needs a terminal")
        .with_hint("Over SSH, pass -t. For scripts, `eva-console --help` lists the commands"))
}

impl Tty {
    /// Takes over the terminal. Its input and the process's signals are sent to `events`.
    pub fn open(events: UnboundedSender<TerminalEvent>, config: &Config) -> Result<Self> {
        forward_signals(&events).context("cannot watch signals")?;
        let output = start_writing_thread(events.clone()).context(CANNOT_USE)?;

        let mut restoring_bytes = modes_off_bytes();
        if config.alerts.title {
            restoring_bytes.extend(RESTORE_TITLE);
        }
        restore_on_panic(restoring_bytes.clone());

        let mut tty = Self {
            events,
            output,
            has_mouse: config.mouse,
            sets_title: config.alerts.title,
            restoring_bytes,
            raw_settings: None,
            keyboard: None,
        };
        tty.acquire()?;

        Ok(tty)
    }

    /// The bytes that turn on the console's modes.
    fn setup_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();

        // Writing to a vector cannot fail.
        let _ = queue!(bytes, EnterAlternateScreen, EnableBracketedPaste);
        bytes.extend(EXTENDED_KEYS_ON);
        if self.has_mouse {
            bytes.extend(MOUSE_ON);
        }
        if self.sets_title {
            bytes.extend(SAVE_TITLE);
        }

        bytes
    }

    /// Hands bytes to the writing thread, and returns at once.
    fn queue_output(&self, bytes: Vec<u8>, afterwards: impl FnOnce() + Send + 'static) {
        let _ = self.output.send(QueuedOutput {
            bytes,
            afterwards: Box::new(afterwards),
        });
    }
}

impl Terminal for Tty {
    fn size(&self) -> TerminalSize {
        match termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => TerminalSize {
                columns: size.ws_col,
                rows: size.ws_row,
            },
            _ => DEFAULT_SIZE,
        }
    }

    fn write(&mut self, bytes: Vec<u8>, frame: u64) {
        let events = self.events.clone();

        self.queue_output(bytes, move || {
            let _ = events.send(TerminalEvent::Written(frame));
        });
    }

    fn acquire(&mut self) -> Result<()> {
        terminal::enable_raw_mode().context(CANNOT_USE)?;

        self.raw_settings = termios::tcgetattr(io::stdin()).ok();
        self.queue_output(self.setup_bytes(), || {});

        let keyboard = KeyboardThread::start(self.events.clone()).context(CANNOT_USE)?;
        self.keyboard = Some(keyboard);

        Ok(())
    }

    fn reapply_modes(&mut self) {
        if self.keyboard.is_none() {
            return;
        }

        // crossterm believes that raw mode is still on, and would do nothing.
        if let Some(settings) = &self.raw_settings {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, settings);
        }

        // The modes are turned off first, so that the terminal never enters its second screen
        // twice.
        let bytes = [self.restoring_bytes.clone(), self.setup_bytes()].concat();
        self.queue_output(bytes, || {});
    }

    fn release(&mut self) {
        let Some(keyboard) = self.keyboard.take() else {
            return;
        };
        keyboard.stop();

        let (sender, restored) = mpsc::channel();
        self.queue_output(self.restoring_bytes.clone(), move || {
            let _ = sender.send(());
        });
        let _ = restored.recv_timeout(RESTORE_TIMEOUT);

        let _ = terminal::disable_raw_mode();
    }

    fn suspend(&mut self) {
        // The system ignores this signal if there is no shell that could resume the process.
        let _ = process::kill_current_process_group(Signal::TSTP);
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.release();
    }
}

fn forward_signals(events: &UnboundedSender<TerminalEvent>) -> io::Result<()> {
    let forward = |kind: SignalKind, event: fn() -> TerminalEvent| -> io::Result<()> {
        let mut signals = signal(kind)?;
        let events = events.clone();

        tokio::spawn(async move {
            while let Some(()) = signals.recv().await {
                let Ok(()) = events.send(event()) else {
                    return;
                };
            }
        });

        Ok(())
    };

    forward(SignalKind::terminate(), || TerminalEvent::End)?;
    forward(SignalKind::hangup(), || TerminalEvent::End)?;
    forward(SignalKind::interrupt(), || TerminalEvent::Interrupt)?;
    forward(SignalKind::quit(), || TerminalEvent::Interrupt)?;
    forward(SignalKind::window_change(), || TerminalEvent::Resized)?;

    // While the process was stopped, a shell may have changed the modes and the screen.
    let resumed = SignalKind::from_raw(Signal::CONT.as_raw());
    forward(resumed, || TerminalEvent::Resumed)
}

/// Starts the thread that writes to the terminal, so that a slow terminal never blocks the loop.
fn start_writing_thread(
    events: UnboundedSender<TerminalEvent>,
) -> io::Result<mpsc::Sender<QueuedOutput>> {
    let mut screen = standard_output()?;
    let (sender, queue) = mpsc::channel::<QueuedOutput>();

    thread::spawn(move || {
        for output in queue {
            let written = screen.write_all(&output.bytes);
            if written.is_err() {
                let _ = events.send(TerminalEvent::End);
            }

            (output.afterwards)();
        }
    });

    Ok(sender)
}

/// Standard output with no buffer, and without the lock that a blocked write would hold for ever.
fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// The bytes that turn off every mode that the console may have turned on.
fn modes_off_bytes() -> Vec<u8> {
    let mut bytes = [MOUSE_OFF, EXTENDED_KEYS_OFF].concat();

    // Writing to a vector cannot fail.
    let _ = queue!(
        bytes,
        EndSynchronizedUpdate,
        ResetColor,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        Show
    );

    bytes
}

/// Makes a panic restore the terminal before its message is printed.
fn restore_on_panic(restoring_bytes: Vec<u8>) {
    let report_and_exit = panic::take_hook();

    panic::set_hook(Box::new(move |details| {
        if let Ok(mut screen) = standard_output() {
            let _ = screen.write_all(&restoring_bytes);
        }
        let _ = terminal::disable_raw_mode();

        report_and_exit(details);
    }));
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command, thread};

    use super::{modes_off_bytes, restore_on_panic};
    use crate::panics::{PANIC_EXIT_CODE, exit_on_panic};

    /// The panic hook ends the process, so this test runs itself again in a child process.
    #[test]
    fn a_panic_restores_the_terminal_and_ends_every_thread() {
        const IS_CHILD: &str = "EVA_CONSOLE_TEST_PANICS";
        if env::var_os(IS_CHILD).is_some() {
            exit_on_panic();
            restore_on_panic(modes_off_bytes());

            let _ = thread::spawn(|| panic!("on purpose")).join();
            return;
        }

        let child = Command::new(env::current_exe().unwrap())
            .args(["a_panic_restores_the_terminal", "--nocapture"])
            .env(IS_CHILD, "1")
            .output()
            .unwrap();

        assert_eq!(child.status.code(), Some(PANIC_EXIT_CODE));
        assert!(child.stdout.ends_with(&modes_off_bytes()));
        assert!(String::from_utf8_lossy(&child.stderr).contains("on purpose"));
    }
}
