//! A terminal console for people who run AI agents.
//!
//! This library exists only for the `eva-console` binary, and exports nothing but `main`.
//!
//! A module may import only the modules that come after it in this order: cli, demo, runtime, app,
//! widgets, assistant, workflows, outbox, cards, clients, store, model, form, net, config, files,
//! json, clock, time, text, error, panics.

mod app;
mod assistant;
mod cards;
mod cli;
mod clients;
mod clock;
mod config;
mod demo;
mod error;
mod files;
mod form;
mod json;
mod model;
mod net;
mod outbox;
mod panics;
mod runtime;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod widgets;
mod workflows;

pub use cli::main;
