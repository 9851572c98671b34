//! The commands that need no terminal, run against the demo's mail agent and its Eva.

mod cases;
mod chat;
mod events;
mod fleet;
mod general;
mod module;
mod report;
mod settings;
mod tokens;
mod watch;
