//! How a write ended, and the error with which a command reports that.

use serde_json::Value;

use super::EntryState;
use crate::error::{Error, ErrorKind, Result};

/// What is known about a write once the outbox has stopped trying to send it.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The write has landed. The value is the service's reply, or null if the reply was empty.
    Done(Value),
    /// The write did not reach the service.
    NotSent(Error),
    /// The service refused the write, and changed nothing.
    Refused(Error),
    /// The write was refused because its target has changed, or another console has claimed it.
    Conflict(Error),
    /// The write may or may not have landed. It stays in the outbox until it is settled.
    Unknown {
        /// The id of the write's outbox entry.
        id: i64,
        /// Whether a retry was refused, in which case another retry is unlikely to help.
        retry_refused: bool,
        error: Error,
    },
}

impl Outcome {
    /// The outcome of a write that failed before it was stored.
    pub fn before_sending(error: Error) -> Self {
        if error.is_conflict() {
            Self::Conflict(error)
        } else {
            Self::NotSent(error)
        }
    }

    /// The reply if the write is done, and otherwise the error that a command reports.
    pub fn result(&self) -> Result<&Value> {
        match self {
            Self::Done(reply) => Ok(reply),
            Self::NotSent(error) => Err(error.clone().context("not sent")),
            Self::Refused(error) => Err(error.clone()),
            Self::Conflict(error) => Err(conflict_error(error)),
            Self::Unknown {
                id,
                retry_refused: false,
                error,
            } => Err(unknown_outcome_error(*id, error)),
            Self::Unknown {
                id,
                retry_refused: true,
                error,
            } => Err(refused_retry_error(*id, error)),
        }
    }

    /// The state in which this outcome leaves the write's outbox entry.
    pub(super) fn entry_state(&self) -> EntryState {
        match self {
            Self::Done(_) => EntryState::Done,
            Self::NotSent(_) => EntryState::NotSent,
            Self::Refused(_) | Self::Conflict(_) => EntryState::Refused,
            Self::Unknown { .. } => EntryState::Unknown,
        }
    }

    /// The error of the last attempt, or `None` if the write is done.
    pub(super) fn cause(&self) -> Option<&Error> {
        match self {
            Self::Done(_) => None,
            Self::NotSent(error)
            | Self::Refused(error)
            | Self::Conflict(error)
            | Self::Unknown { error, .. } => Some(error),
        }
    }
}

fn conflict_error(cause: &Error) -> Error {
    if matches!(cause.kind, ErrorKind::Claimed(_)) {
        return cause.clone();
    }

    let message = format!("version conflict: {}", cause.message);
    Error::new(ErrorKind::Conflict, message)
}

fn unknown_outcome_error(id: i64, cause: &Error) -> Error {
    let message = format!(
        "the outcome of write {id} is unknown; it may have landed: {}",
        cause.message
    );
    let hint = format!(
        "It is safe to retry with `eva-console outbox retry {id}`. To give the write up, run \
         `eva-console outbox discard {id}`"
    );

    Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint)
}

fn refused_retry_error(id: i64, cause: &Error) -> Error {
    let message = format!(
        "the outcome of write {id} is unknown; the first attempt may have landed, and a retry was \
         refused: {}",
        cause.message
    );
    let hint = format!(
        "Check the write's target. Then run `eva-console outbox discard {id}`, or fix the cause \
         and retry"
    );

    Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint)
}
