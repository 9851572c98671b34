//! The real terminal: reading keys, painting frames, and lending it to other programs.

pub mod decoder;
pub mod foreground;
pub mod painter;
pub mod tty;
