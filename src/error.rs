//! The error type that the whole program uses, and the exit code for each kind of error.

use std::{fmt, time::Duration};

use serde_json::Value;

/// A result whose error is this program's `Error`, unless another type is given.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The command that a hint names when a reply is not understood.
pub const DOCTOR_COMMAND: &str = "eva-console doctor --apply";

/// An error, worded for the operator.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What the operator can do about it.
    pub hint: Option<String>,
}

/// The kinds of error that callers handle differently.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    /// The command line or the config is wrong.
    Usage,
    /// Any failure that has no kind of its own.
    Failed,
    /// There is no token to send.
    NoToken,
    /// The service does not have this feature.
    NotOffered,
    /// A reply is over the size limit.
    TooLarge,
    /// No byte of the request reached the service.
    NotConnected,
    /// The request timed out, or its connection broke. The service may have acted on it.
    Interrupted,
    /// The service sent an error reply.
    Http(Box<HttpProblem>),
    /// Someone else has changed the target of a write.
    Conflict,
    /// Another console has claimed the target of a write, and is about to write to it. The string
    /// is the key of that claim.
    Claimed(String),
    /// The agent has several sets of settings, and none has been chosen.
    ProfileNeeded,
    /// A write was sent, and it is not known whether the service applied it.
    UnknownOutcome,
    /// The program that reads the output has stopped reading, as `head` does.
    ClosedPipe,
}

/// The parts of an error reply that the console acts on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HttpProblem {
    pub status: u16,
    /// The service's own error code, such as `VERSION_CONFLICT`.
    pub code: Option<String>,
    pub denial: Option<Denial>,
    pub retry_after: Option<Duration>,
    /// The `Location` header, which a redirect has.
    pub location: Option<String>,
    pub body: Value,
    /// The keys that a refused write lacked, and that the operator can supply.
    pub missing_keys: Vec<String>,
    /// A change to the config after which a refused write would probably be accepted.
    pub config_advice: Option<String>,
}

/// Why a service denied access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    /// The token is not valid.
    Token,
    /// The token is valid, but does not permit the request.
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

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Puts `subject` and a colon before the message.
    pub fn context(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Whether the error is about a reply that the doctor may learn to read.
    pub fn suggests_doctor(&self) -> bool {
        self.hint
            .as_ref()
            .is_some_and(|hint| hint.contains(DOCTOR_COMMAND))
    }

    /// The service's error reply, if that is what this error is.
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

    /// Whether the service could not be reached, or did not finish its reply.
    pub fn is_connection_failure(&self) -> bool {
        matches!(self.kind, ErrorKind::NotConnected | ErrorKind::Interrupted)
    }

    /// Whether the service has refused the token itself, and not just one of its permissions.
    pub fn is_token_refusal(&self) -> bool {
        self.problem()
            .is_some_and(|problem| problem.denial == Some(Denial::Token))
    }

    /// Whether a retry is pointless until there is another token.
    pub fn needs_token(&self) -> bool {
        match &self.kind {
            ErrorKind::NoToken => true,
            ErrorKind::Http(problem) => problem.denial.is_some(),
            _ => false,
        }
    }

    /// The exit code of a command that ends with this error. `docs/commands.md` lists the codes.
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
        if let Some(hint) = &self.hint {
            write!(f, ". {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Converts a library's error into an `Error`.
pub trait ErrorContext<T> {
    /// Puts `what_failed`, such as "cannot read FILE", before the library's message.
    fn context(self, what_failed: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> ErrorContext<T> for Result<T, E> {
    fn context(self, what_failed: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{what_failed}: {cause}")))
    }
}
