//! The real terminal: its modes, a thread that reads it and a thread that writes to it.
//!
//! crossterm's own reader is not used: it spins on a closed terminal, and takes a split arrow key for Esc and letters.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    os::{fd::AsFd, unix::net::UnixStream},
    sync::mpsc,
    thread::{self, JoinHandle},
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
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc::UnboundedSender,
};

use crate::{
    error::{Error, ErrorContext, Result},
    runtime::{Signal, Terminal, terminal::decoder::Decoder},
};

/// A terminal that has stopped reading must not keep the console from ending.
const FLUSH_WAIT: Duration = Duration::from_secs(1);

/// Buttons and the wheel alone. crossterm's command also asks for every motion, which a slow link would have to carry.
const MOUSE_ON: &[u8] = b"\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &[u8] = b"\x1b[?1006l\x1b[?1000l";

type Output = (Vec<u8>, Box<dyn FnOnce() + Send>);

pub struct Tty {
    signals: UnboundedSender<Signal>,
    output: mpsc::Sender<Output>,
    has_mouse: bool,
    /// Present while the terminal is ours. Closing the socket ends the thread.
    reader: Option<(UnixStream, JoinHandle<()>)>,
}

pub fn require() -> Result<()> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }
    Err(Error::usage("the console needs a terminal")
        .with_hint("Over SSH, pass -t. For scripts, `eva-console --help` lists the commands"))
}

impl Tty {
    pub fn open(signals: UnboundedSender<Signal>, has_mouse: bool) -> Result<Self> {
        let watched: [(_, fn() -> Signal); 6] = [
            (SignalKind::terminate(), || Signal::End),
            (SignalKind::hangup(), || Signal::End),
            (SignalKind::interrupt(), || Signal::Interrupt),
            (SignalKind::quit(), || Signal::Interrupt),
            (SignalKind::window_change(), || Signal::Resized),
            (SignalKind::from_raw(process::Signal::CONT.as_raw()), || {
                Signal::Resized
            }),
        ];
        for (kind, meaning) in watched {
            let (mut stream, signals) = (
                signal(kind).context("cannot watch signals")?,
                signals.clone(),
            );
            tokio::spawn(async move {
                while stream.recv().await.is_some() && signals.send(meaning()).is_ok() {}
            });
        }
        let (output, queue) = mpsc::channel::<Output>();
        let (mut screen, on_failure) = (
            standard_output().context("cannot use the terminal")?,
            signals.clone(),
        );
        thread::spawn(move || {
            for (bytes, written) in queue {
                if screen.write_all(&bytes).is_err() {
                    let _ = on_failure.send(Signal::End);
                }
                written();
            }
        });
        restore_on_panic();
        let mut tty = Self {
            signals,
            output,
            has_mouse,
            reader: None,
        };
        tty.take()?;
        Ok(tty)
    }
}

impl Terminal for Tty {
    fn size(&self) -> (u16, u16) {
        // A serial line or a bare pseudo-terminal reports no size.
        let size = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or((80, 24), |size| (size.ws_col, size.ws_row))
    }

    fn write(&mut self, bytes: Vec<u8>, frame: u64) {
        let signals = self.signals.clone();
        let _ = self.output.send((
            bytes,
            Box::new(move || drop(signals.send(Signal::Written(frame)))),
        ));
    }

    fn take(&mut self) -> Result<()> {
        terminal::enable_raw_mode().context("cannot use the terminal")?;
        let mut bytes = Vec::new();
        queue!(bytes, EnterAlternateScreen, EnableBracketedPaste)
            .context("cannot use the terminal")?;
        bytes.extend(if self.has_mouse { MOUSE_ON } else { b"" });
        let _ = self.output.send((bytes, Box::new(|| ())));
        let ((stop, stopped), signals) = (
            UnixStream::pair().context("cannot use the terminal")?,
            self.signals.clone(),
        );
        self.reader = Some((stop, thread::spawn(move || read_keys(&stopped, &signals))));
        Ok(())
    }

    fn release(&mut self) {
        let Some((stop, reader)) = self.reader.take() else {
            return;
        };
        drop(stop);
        let _ = reader.join();
        let (flushed, wait) = mpsc::channel();
        let _ = self
            .output
            .send((restoring_bytes(), Box::new(move || _ = flushed.send(()))));
        let _ = wait.recv_timeout(FLUSH_WAIT);
        let _ = terminal::disable_raw_mode();
    }

    fn suspend(&mut self) {
        // With no shell to bring us back, the system ignores this.
        let _ = process::kill_current_process_group(process::Signal::TSTP);
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.release();
    }
}

/// Unbuffered, and free of the lock that a blocked write would hold for ever.
fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

fn restoring_bytes() -> Vec<u8> {
    let mut bytes = MOUSE_OFF.to_vec();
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

fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let _ = standard_output().and_then(|mut screen| screen.write_all(&restoring_bytes()));
        let _ = terminal::disable_raw_mode();
        report(panic);
        // A panic on any thread ends the console, which would otherwise draw over the shell.
        std::process::exit(101);
    }));
}

fn read_keys(stopped: &UnixStream, signals: &UnboundedSender<Signal>) {
    let (keyboard, mut decoder, mut buffer, mut found) =
        (io::stdin(), Decoder::default(), [0; 4096], Vec::new());
    loop {
        let mut sources = [
            PollFd::new(&keyboard, PollFlags::IN),
            PollFd::new(stopped, PollFlags::IN),
        ];
        let patience = decoder
            .patience()
            .and_then(|wait| Timespec::try_from(wait).ok());
        let read = match poll(&mut sources, patience.as_ref()) {
            Ok(0) => {
                decoder.give_up(&mut found);
                Err(Errno::AGAIN)
            }
            Ok(_) if !sources[1].revents().is_empty() => return,
            Ok(_) => rustix::io::read(&keyboard, &mut buffer),
            Err(errno) => Err(errno),
        };
        match read {
            Ok(count @ 1..) => decoder.feed(&buffer[..count], &mut found),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(0) | Err(_) => return drop(signals.send(Signal::End)),
        }
        found
            .drain(..)
            .for_each(|message| drop(signals.send(Signal::Input(message))));
    }
}

#[cfg(test)]
mod tests {
    /// The hook ends the process, so the panic is had in a copy of this one.
    #[test]
    fn a_panic_puts_the_terminal_back_before_it_is_reported() {
        const MARK: &str = "EVA_CONSOLE_TEST_PANICS";
        if std::env::var_os(MARK).is_some() {
            super::restore_on_panic();
            panic!("on purpose");
        }
        let mut copy = std::process::Command::new(std::env::current_exe().unwrap());
        let ended = copy
            .args(["a_panic_puts_the_terminal_back", "--nocapture"])
            .env(MARK, "1")
            .output()
            .unwrap();
        assert!(
            ended.stdout.ends_with(&super::restoring_bytes())
                && String::from_utf8_lossy(&ended.stderr).contains("on purpose")
        );
    }
}
