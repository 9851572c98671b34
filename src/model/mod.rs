//! Plain data that the screen, the commands and the outbox share.
//!
//! Each client parses its protocol into these types, so the code above the clients does not need to
//! know which kind of agent it is working with.

pub mod agent;
pub mod annotation;
pub mod approval;
pub mod case;
pub mod change;
pub mod draft;
pub mod event;
pub mod event_subject;
pub mod health;
pub mod ids;
pub mod list;
pub mod period;
pub mod settings;
pub mod view;
pub mod write;
