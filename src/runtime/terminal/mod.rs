//! The terminal: reading keys from it, painting frames on it, and lending it to other programs.

pub mod decoder;
pub mod foreground;
mod keyboard;
pub mod notification;
pub mod painter;
pub mod tty;

use crate::{app::message::Message, error::Result};

/// What the event loop needs of a terminal. [`tty::Tty`] is the real one, and tests emulate one.
pub trait Terminal {
    fn size(&self) -> TerminalSize;

    /// Never blocks. [`TerminalEvent::Written`] follows once the terminal has taken the bytes.
    fn write(&mut self, bytes: Vec<u8>, frame: u64);

    /// Sets the modes that the console needs, and starts reading keys.
    fn acquire(&mut self) -> Result<()>;

    /// Sets the console's modes again, after a shell has had the terminal. Does nothing while the
    /// terminal is released.
    fn reapply_modes(&mut self);

    /// Restores every mode, and stops reading keys.
    fn release(&mut self);

    /// Stops the process, and returns when the shell resumes it.
    fn suspend(&mut self);
}

/// The size of a terminal, in cells.
#[derive(Clone, Copy)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

/// What a terminal, or a Unix signal, tells the event loop.
#[allow(
    clippy::large_enum_variant,
    reason = "most events are input, and a box would allocate for every key"
)]
pub enum TerminalEvent {
    /// A key, a paste or a use of the mouse.
    Input(Message),
    /// The terminal has taken the frame with this number.
    Written(u64),
    /// The whole screen must be painted again.
    Resized,
    /// The process was stopped, perhaps from outside, and now continues.
    Resumed,
    /// Ends the console, unless the terminal is lent to a program, for which it was then meant.
    Interrupt,
    /// Ends the console.
    End,
}
