//! The thread that reads the terminal's input.
//!
//! crossterm's own reader is not used: it spins on a closed terminal, and it takes an arrow key
//! that arrives in two pieces for Esc and letters.

use std::{
    io,
    os::unix::net::UnixStream,
    thread::{self, JoinHandle},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};
use tokio::sync::mpsc::UnboundedSender;

use super::{TerminalEvent, decoder::Decoder};

const BUFFER_SIZE: usize = 4096;

/// A running thread that sends the terminal's keys, pastes and clicks to the event loop.
pub struct KeyboardThread {
    /// The thread watches the other end of this socket, and stops when this end is closed.
    stop_socket: UnixStream,
    thread: JoinHandle<()>,
}

impl KeyboardThread {
    pub fn start(events: UnboundedSender<TerminalEvent>) -> io::Result<Self> {
        let (stop_socket, watched_end) = UnixStream::pair()?;
        let thread = thread::spawn(move || forward_input(&watched_end, &events));

        Ok(Self {
            stop_socket,
            thread,
        })
    }

    /// Returns once the thread has ended, so that another program can read the terminal.
    pub fn stop(self) {
        drop(self.stop_socket);

        let _ = self.thread.join();
    }
}

/// How one wait for input ended.
enum ReadOutcome {
    /// This many bytes were read into the buffer.
    Bytes(usize),
    TimedOut,
    /// The wait or the read was interrupted.
    TryAgain,
    StopRequested,
    TerminalClosed,
}

fn forward_input(stop_socket: &UnixStream, events: &UnboundedSender<TerminalEvent>) {
    let mut decoder = Decoder::default();
    let mut buffer = [0; BUFFER_SIZE];
    let mut messages = Vec::new();

    loop {
        let timeout = decoder
            .timeout()
            .and_then(|timeout| Timespec::try_from(timeout).ok());

        match read_input(stop_socket, timeout, &mut buffer) {
            ReadOutcome::Bytes(count) => decoder.feed(&buffer[..count], &mut messages),
            ReadOutcome::TimedOut => decoder.flush(&mut messages),
            ReadOutcome::TryAgain => {}
            ReadOutcome::StopRequested => return,
            ReadOutcome::TerminalClosed => {
                let _ = events.send(TerminalEvent::End);
                return;
            }
        }

        for message in messages.drain(..) {
            let _ = events.send(TerminalEvent::Input(message));
        }
    }
}

/// Waits for the terminal or the stop socket, for ever if there is no timeout.
fn read_input(
    stop_socket: &UnixStream,
    timeout: Option<Timespec>,
    buffer: &mut [u8],
) -> ReadOutcome {
    let stdin = io::stdin();
    let mut sources = [
        PollFd::new(&stdin, PollFlags::IN),
        PollFd::new(stop_socket, PollFlags::IN),
    ];

    let ready_count = poll(&mut sources, timeout.as_ref());
    let [_, stop_source] = &sources;

    let byte_count = match ready_count {
        Ok(0) => return ReadOutcome::TimedOut,
        Ok(_) if !stop_source.revents().is_empty() => return ReadOutcome::StopRequested,
        Ok(_) => rustix::io::read(&stdin, buffer),
        Err(errno) => Err(errno),
    };

    match byte_count {
        Ok(0) => ReadOutcome::TerminalClosed,
        Ok(count) => ReadOutcome::Bytes(count),
        Err(Errno::INTR | Errno::AGAIN) => ReadOutcome::TryAgain,
        Err(_) => ReadOutcome::TerminalClosed,
    }
}
