//! Sends one stored entry until its outcome is known, or until the retries are used up.
//!
//! `docs/writes.md` has the same rules as a table.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use super::{OutboxEntry, Outcome};
use crate::{
    clients::{Attempt, ReadBack, Resend, WriteEndpoint},
    error::{Error, Result},
    net::Progress,
};

const FIRST_PAUSE: Duration = Duration::from_millis(300);
const RETRIES_AFTER_FAILURE: usize = 3;
/// A 429 is harmless to repeat, and a batch may meet many in a row.
const RETRIES_AFTER_THROTTLING: usize = 10;
/// A `Retry-After` that asks for a longer pause than these ends the retries.
const LONGEST_PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE_AFTER_THROTTLING: Duration = Duration::from_secs(60);

/// Whether an entry has been sent before.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    /// The entry has just been stored, and the caller has confirmed the endpoint's identity.
    New,
    /// An earlier attempt, perhaps by another process, has an unknown outcome.
    Unknown,
}

/// The attempts at one entry.
pub struct Delivery<'a> {
    endpoint: &'a dyn WriteEndpoint,
    entry: &'a OutboxEntry,
    progress: Progress<'a>,
    /// Once this is true, only a success can settle the write.
    may_have_landed: bool,
    is_identity_confirmed: bool,
    failure_pauses: Pauses,
    throttling_pauses: Pauses,
}

impl<'a> Delivery<'a> {
    pub fn new(
        endpoint: &'a dyn WriteEndpoint,
        entry: &'a OutboxEntry,
        history: History,
        progress: Progress<'a>,
    ) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_jitter();

        Self {
            endpoint,
            entry,
            progress,
            may_have_landed: history == History::Unknown,
            is_identity_confirmed: history == History::New,
            failure_pauses: Pauses {
                backoff: backoff.with_max_times(RETRIES_AFTER_FAILURE).build(),
                longest: LONGEST_PAUSE_AFTER_FAILURE,
            },
            throttling_pauses: Pauses {
                backoff: backoff
                    .with_factor(1.2)
                    .with_max_times(RETRIES_AFTER_THROTTLING)
                    .build(),
                longest: LONGEST_PAUSE_AFTER_THROTTLING,
            },
        }
    }

    pub async fn run(mut self) -> Outcome {
        loop {
            let attempt = match self.check_before_sending().await {
                Ok(Some(outcome)) => return outcome,
                Ok(None) => {
                    self.endpoint
                        .send(&self.entry.write, &self.entry.key, self.progress)
                        .await
                }
                Err(error) => Attempt::from_failed_check(error),
            };

            if matches!(attempt, Attempt::MayHaveLanded(_) | Attempt::KeyInUse(_)) {
                self.may_have_landed = true;
            }

            match (attempt, self.may_have_landed) {
                (Attempt::Done(reply), _) => return Outcome::Done(reply),

                // Nothing can have landed, so the first answer is final.
                (Attempt::NotSent(error), false) => return Outcome::NotSent(error),
                (Attempt::Refused(error), false) => return Outcome::Refused(error),
                (Attempt::Conflict(error), false) => return Outcome::Conflict(error),

                // The refusal of a retry says nothing about the earlier attempt.
                (Attempt::Refused(error) | Attempt::Conflict(error), true)
                | (Attempt::KeyInUse(error), _) => {
                    return self.unknown_and_refused(error);
                }

                (Attempt::Throttled(error), may_have_landed) => {
                    match self.throttling_pauses.next(&error) {
                        Some(pause) => self.wait(pause, &error).await,
                        None if may_have_landed => return self.unknown(error),
                        None => return Outcome::Refused(error),
                    }
                }

                (Attempt::MayHaveLanded(error), _) | (Attempt::NotSent(error), true) => {
                    match self.failure_pauses.next(&error) {
                        Some(pause) => self.wait(pause, &error).await,
                        None => return self.unknown(error),
                    }
                }
            }
        }
    }

    /// Returns the outcome if the write must not be sent, and `None` if it may be.
    async fn check_before_sending(&mut self) -> Result<Option<Outcome>> {
        let write = &self.entry.write;

        // A confirmation holds for one attempt. During a pause, the address may come to reach another instance.
        if !self.is_identity_confirmed {
            self.endpoint.confirm_identity(write).await?;
        }
        self.is_identity_confirmed = false;

        if !self.may_have_landed {
            return Ok(None);
        }

        let has_lost_its_secret = write.holds_secret && write.body.is_none();
        let outcome = match self.endpoint.read_back(write, &self.entry.key).await? {
            ReadBack::Landed(reply) => Some(Outcome::Done(reply)),
            ReadBack::Untouched if has_lost_its_secret => {
                // What the first attempt left on the service would block the write that replaces this one.
                self.endpoint.clean_up(write, &self.entry.key).await;

                Some(Outcome::NotSent(
                    secret_is_gone().with_hint("It did not land. Type it again as a new write"),
                ))
            }
            ReadBack::Inconclusive if has_lost_its_secret => {
                Some(self.unknown_and_refused(secret_is_gone()))
            }
            ReadBack::Untouched => None,
            ReadBack::Inconclusive => match self.endpoint.resend_policy(write) {
                Resend::SameKeyIsSafe => None,
                Resend::OnlyIfUntouched => Some(self.unknown_and_refused(target_has_changed())),
            },
        };
        Ok(outcome)
    }

    async fn wait(&self, pause: Duration, cause: &Error) {
        let seconds = pause.as_secs_f32();
        (self.progress)(format!(
            "{}. Trying again with the same key in {seconds:.1} s",
            cause.message
        ));

        tokio::time::sleep(pause).await;
    }

    fn unknown(&self, error: Error) -> Outcome {
        Outcome::Unknown {
            id: self.entry.id,
            retry_refused: false,
            error,
        }
    }

    fn unknown_and_refused(&self, error: Error) -> Outcome {
        Outcome::Unknown {
            id: self.entry.id,
            retry_refused: true,
            error,
        }
    }
}

/// The pauses between the retries that follow one kind of trouble.
struct Pauses {
    backoff: ExponentialBackoff,
    longest: Duration,
}

impl Pauses {
    /// Returns `None` when the retries are used up, or when the service asks for too long a pause.
    fn next(&mut self, cause: &Error) -> Option<Duration> {
        let asked_for = cause.retry_after().unwrap_or_default();
        let pause = self.backoff.next()?.max(asked_for);

        (pause <= self.longest).then_some(pause)
    }
}

fn secret_is_gone() -> Error {
    Error::failed("it held a secret, which is never stored, so it cannot be sent again")
}

fn target_has_changed() -> Error {
    Error::failed(
        "its target has changed and shows no trace of this write, so it was not sent again",
    )
}
