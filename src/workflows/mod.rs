//! What an operator does, with no terminal. The commands and the console both call these.

pub mod aftermath;
pub mod alerts;
pub mod annotations;
pub mod answers;
pub mod browsing;
pub mod case_proposal;
pub mod changes;
pub mod chat;
pub mod counting;
pub mod decision;
pub mod design;
pub mod doctor;
pub mod edited_arguments;
pub mod events;
pub mod excerpt;
pub mod filter;
pub mod fleet;
pub mod hall;
pub mod handover;
pub mod login;
pub mod operations;
pub mod own_version;
pub mod preferences;
pub mod preview;
pub mod proposal;
pub mod query;
pub mod records;
pub mod saving;
mod services;
pub mod settings;
pub mod timeline;
pub mod triage;
pub mod watch;
pub mod work;
mod write_path;

pub use self::{
    services::Services,
    write_path::{TargetState, WriteRequest, WriteResult},
};
use crate::error::{ErrorContext, Result};

/// Runs `work` on a thread on which it may block, and waits for its result.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .context("a background task failed")?
}
