//! Which key does what, and where.
//!
//! One table binds keys to actions. Key handling, the footer, help, the palette and `docs/keys.md`
//! all come from that table.

mod action;
mod binding;
mod context;
pub mod keymap;
#[cfg(test)]
mod meanings;
mod table;
#[cfg(test)]
mod tests;

pub use self::{action::Action, binding::KeyBinding, context::KeyContext, table::TABLE};
