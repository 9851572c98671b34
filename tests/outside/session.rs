//! The binary on a pseudo-terminal.

use std::{
    fs::File,
    io::{Read, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    process::{Child, Command, ExitStatus},
};

use rustix::{
    fs::{Mode, OFlags},
    process::{Pid, Signal, kill_process},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, Winsize},
};

use crate::{
    fault_proxy::until,
    operator::{BINARY, Operator},
};

/// The terminal answers no queries. It is not the process's controlling terminal, so closing
/// it sends no SIGHUP: the console has to notice by itself.
pub struct Session {
    pub process: Child,
    pub terminal: Option<File>,
    parser: vt100::Parser,
    pub raw: Vec<u8>,
}

impl Session {
    pub fn open(me: &Operator, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::sized(me, arguments, variables, (100, 30))
    }

    pub fn sized(
        me: &Operator,
        arguments: &[&str],
        variables: &[(&str, &str)],
        (columns, rows): (u16, u16),
    ) -> Self {
        let terminal =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&terminal)
            .and_then(|()| pty::unlockpt(&terminal))
            .unwrap();
        rustix::fs::fcntl_setfl(&terminal, OFlags::NONBLOCK).unwrap();
        let name = pty::ptsname(&terminal, Vec::new()).unwrap();
        let end = || {
            File::from(
                rustix::fs::open(
                    &name,
                    OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
                    Mode::empty(),
                )
                .unwrap(),
            )
        };
        set_size(&terminal, columns, rows);
        let mut command = Command::new(BINARY);
        command
            .args(arguments)
            .env_clear()
            .envs(me.environment())
            .envs(variables.iter().copied());
        // In a group of its own, so that Ctrl-Z stops it and not the tests.
        let process = command
            .process_group(0)
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        Self {
            process,
            terminal: Some(terminal.into()),
            parser: vt100::Parser::new(rows, columns, 0),
            raw: Vec::new(),
        }
    }

    pub fn read(&mut self) -> &vt100::Screen {
        let known = self.raw.len();
        self.terminal
            .iter_mut()
            .for_each(|terminal| drop(terminal.read_to_end(&mut self.raw)));
        self.parser.process(&self.raw[known..]);
        self.parser.screen()
    }

    pub async fn see(&mut self, wanted: &str) {
        let last = std::cell::RefCell::new(String::new());
        let look = || {
            last.replace(self.read().contents());
            last.borrow().contains(wanted).then_some(())
        };
        until(|| format!("{wanted:?} in\n{}", last.borrow()), look).await;
    }

    pub fn keys(&mut self, typed: &str) {
        self.terminal
            .as_mut()
            .unwrap()
            .write_all(typed.as_bytes())
            .unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub async fn end(&mut self) -> ExitStatus {
        let look = || {
            self.read();
            self.process.try_wait().unwrap()
        };
        until(|| "the end of the process".into(), look).await
    }

    pub fn is_restored(&mut self) -> bool {
        let modes = termios::tcgetattr(self.terminal.as_ref().unwrap())
            .unwrap()
            .local_modes;
        let screen = self.read();
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && !screen.alternate_screen()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && !screen.hide_cursor()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn set_size(terminal: impl AsFd, columns: u16, rows: u16) {
    termios::tcsetwinsize(
        terminal,
        Winsize {
            ws_row: rows,
            ws_col: columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )
    .unwrap();
}
