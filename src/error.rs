//! The one error type: what went wrong, what to do next, and which exit code it earns.

use std::{fmt, time::Duration};

use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    Usage,
    Failed,
    NoToken,
    NotOffered,
    TooLarge,
    /// No byte of the request reached the service.
    NotConnected,
    /// A time-out or a cut: the service may have acted.
    Interrupted,
    Http(Box<HttpProblem>),
    Conflict,
    /// Another console has claimed the target, and is about to write to it. Holds the key of that claim.
    Claimed(String),
    /// The agent has several sets of settings, and none has been chosen.
    ProfileNeeded,
    UnknownOutcome,
    ClosedPipe,
}

/// The parts of an error reply that the console acts on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HttpProblem {
    pub status: u16,
    pub code: Option<String>,
    pub denial: Option<Denial>,
    pub retry_after: Option<Duration>,
    pub location: Option<String>,
    pub body: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    Token,
    Permission,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
        }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn with_hint(mut self, step: impl Into<String>) -> Self {
        self.hint = Some(step.into());
        self
    }

    pub fn context(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    pub fn problem(&self) -> Option<&HttpProblem> {
        match &self.kind {
            ErrorKind::Http(problem) => Some(problem),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<u16> {
        self.problem().map(|problem| problem.status)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.problem()?.retry_after
    }

    pub fn is_not_offered(&self) -> bool {
        self.kind == ErrorKind::NotOffered
    }

    /// Whether someone else has changed the target, or is about to.
    pub fn is_conflict(&self) -> bool {
        matches!(self.kind, ErrorKind::Conflict | ErrorKind::Claimed(_))
    }

    /// Whether asking again is pointless until there is another token.
    pub fn needs_token(&self) -> bool {
        self.kind == ErrorKind::NoToken
            || self
                .problem()
                .is_some_and(|problem| problem.denial.is_some())
    }

    pub fn exit_code(&self) -> u8 {
        match &self.kind {
            ErrorKind::ClosedPipe => 0,
            ErrorKind::Usage | ErrorKind::NoToken | ErrorKind::ProfileNeeded => 2,
            ErrorKind::Conflict | ErrorKind::Claimed(_) => 3,
            ErrorKind::Http(problem) if problem.denial.is_some() => 4,
            ErrorKind::UnknownOutcome => 5,
            ErrorKind::Failed
            | ErrorKind::TooLarge
            | ErrorKind::NotOffered
            | ErrorKind::NotConnected
            | ErrorKind::Interrupted
            | ErrorKind::Http(_) => 1,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|step| write!(f, ". {step}"))
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours, saying what was being done.
pub trait ErrorContext<T> {
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> ErrorContext<T> for Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{doing}: {cause}")))
    }
}
