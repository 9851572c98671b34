//! The services' protocols: each client builds requests and makes sense of replies, and nothing more.

pub mod chat;
pub mod eacp;
pub mod hall;
