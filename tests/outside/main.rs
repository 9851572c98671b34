//! The real binary from outside: as a command, and on a pseudo-terminal.

// A helper that fails is a test that fails.
#![allow(clippy::panic, clippy::unwrap_used)]

mod commands;
mod fault_proxy;
mod hall;
mod langgraph;
mod operator;
mod picture;
mod session;
mod terminal;
mod work;
