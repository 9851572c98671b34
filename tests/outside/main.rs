//! Tests of the real binary from outside: as a command, and on a pseudo-terminal.

// A panic in a test's helper function fails the test, which is what is wanted.
#![allow(clippy::panic, clippy::unwrap_used)]

// Helpers.
mod exit_code;
mod fault_proxy;
mod key_names;
mod operator;
mod screen_svg;
mod session;

// Tests.
mod animation;
mod commands;
mod hall;
mod langgraph;
mod terminal;
mod tour;
mod work;
