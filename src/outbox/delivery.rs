//! Sends one stored entry until its outcome is known, or until the retries are used up.
//!
//! [`Delivery::next_step`] follows the table "Outcomes" in `docs/writes.md`, row by row.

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
/// A `Retry-After` header that asks for a longer pause than this ends the retries.
const LONGEST_PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3);

/// A write that got a 429 is harmless to repeat, and a batch may get many 429s in a row.
const RETRIES_AFTER_THROTTLING: usize = 10;
/// A `Retry-After` header that asks for a longer pause than this ends the retries.
const LONGEST_PAUSE_AFTER_THROTTLING: Duration = Duration::from_secs(60);
/// Each pause after a 429 is this many times as long as the one before.
const THROTTLING_BACKOFF_FACTOR: f32 = 1.2;

/// Whether an entry is being delivered for the first time.
#[derive(Clone, Copy, PartialEq)]
pub enum DeliveryKind {
    /// The entry has just been stored, and the caller has confirmed the endpoint's identity.
    First,
    /// An earlier attempt, perhaps by another process, has an unknown outcome.
    Retry,
}

/// A series of attempts to send one entry.
pub struct Delivery<'a> {
    endpoint: &'a dyn WriteEndpoint,
    entry: &'a OutboxEntry,
    progress: Progress<'a>,
    /// Once this is true, a refusal or a failure to connect can no longer settle the write.
    may_have_landed: bool,
    is_identity_confirmed: bool,
    failure_pauses: Pauses,
    throttling_pauses: Pauses,
}

/// What a delivery does after an attempt.
enum NextStep {
    Finish(Outcome),
    Retry { pause: Duration, cause: Error },
}

impl<'a> Delivery<'a> {
    pub fn new(
        endpoint: &'a dyn WriteEndpoint,
        entry: &'a OutboxEntry,
        kind: DeliveryKind,
        progress: Progress<'a>,
    ) -> Self {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_jitter();
        let failure_pauses = Pauses {
            backoff: backoff.with_max_times(RETRIES_AFTER_FAILURE).build(),
            longest: LONGEST_PAUSE_AFTER_FAILURE,
        };
        let throttling_pauses = Pauses {
            backoff: backoff
                .with_factor(THROTTLING_BACKOFF_FACTOR)
                .with_max_times(RETRIES_AFTER_THROTTLING)
                .build(),
            longest: LONGEST_PAUSE_AFTER_THROTTLING,
        };

        Self {
            endpoint,
            entry,
            progress,
            may_have_landed: kind == DeliveryKind::Retry,
            is_identity_confirmed: kind == DeliveryKind::First,
            failure_pauses,
            throttling_pauses,
        }
    }

    pub async fn run(mut self) -> Outcome {
        loop {
            let attempt = match self.check_before_sending().await {
                Ok(None) => self.send().await,
                Ok(Some(outcome)) => return outcome,
                Err(error) => Attempt::from_failed_check(error),
            };

            if matches!(attempt, Attempt::MayHaveLanded(_) | Attempt::KeyInUse(_)) {
                self.may_have_landed = true;
            }

            match self.next_step(attempt) {
                NextStep::Finish(outcome) => return outcome,
                NextStep::Retry { pause, cause } => self.wait(pause, &cause).await,
            }
        }
    }

    fn next_step(&mut self, attempt: Attempt) -> NextStep {
        use NextStep::Finish;

        // The attempt that follows a 429 still counts as the first, since nothing has landed.
        let is_first = !self.may_have_landed;

        match attempt {
            // The service answered 2xx.
            Attempt::Done(reply) => Finish(Outcome::Done(reply)),

            // The first attempt could not connect.
            Attempt::NotSent(error) if is_first => Finish(Outcome::NotSent(error)),

            // The first attempt got a 4xx, or a 502 that reports a refused token.
            Attempt::Refused(error) if is_first => Finish(Outcome::Refused(error)),

            // The first attempt met a version conflict, or another console's claim.
            Attempt::Conflict(error) if is_first => Finish(Outcome::Conflict(error)),

            // The service answered 429.
            Attempt::Throttled(error) => self.retry_after_throttling(error),

            // A timeout, a dropped connection, another 5xx, a redirect, or a web page in place of
            // the reply. A retry that could not connect is handled in the same way.
            Attempt::MayHaveLanded(error) | Attempt::NotSent(error) => {
                self.retry_after_failure(error)
            }

            // A retry was refused. That does not tell whether the first attempt has landed.
            Attempt::Refused(error) | Attempt::Conflict(error) | Attempt::KeyInUse(error) => {
                Finish(self.unknown_after_refused_retry(error))
            }
        }
    }

    fn retry_after_throttling(&mut self, cause: Error) -> NextStep {
        match self.throttling_pauses.next(&cause) {
            Some(pause) => NextStep::Retry { pause, cause },
            None if self.may_have_landed => NextStep::Finish(self.unknown(cause)),
            None => NextStep::Finish(Outcome::Refused(cause)),
        }
    }

    fn retry_after_failure(&mut self, cause: Error) -> NextStep {
        match self.failure_pauses.next(&cause) {
            Some(pause) => NextStep::Retry { pause, cause },
            None => NextStep::Finish(self.unknown(cause)),
        }
    }

    /// Returns the outcome if the write must not be sent, and `None` if it may be.
    async fn check_before_sending(&mut self) -> Result<Option<Outcome>> {
        if !self.is_identity_confirmed {
            self.endpoint.confirm_identity(&self.entry.write).await?;
        }
        // A confirmation holds for one attempt only, because another instance may take over the
        // address during a pause.
        self.is_identity_confirmed = false;

        if self.may_have_landed {
            self.check_target_before_resending().await
        } else {
            Ok(None)
        }
    }

    /// Reads the write's target to learn what became of the earlier attempts. Returns the outcome
    /// if the write must not be sent again, and `None` if it may be.
    async fn check_target_before_resending(&mut self) -> Result<Option<Outcome>> {
        let OutboxEntry { write, key, .. } = self.entry;
        // A body with a secret is never stored, so only the process that made the write has it.
        let has_lost_its_secret = write.holds_secret && write.body.is_none();

        let outcome = match self.endpoint.read_back(write, key).await? {
            ReadBack::Landed(reply) => Some(Outcome::Done(reply)),

            // An untouched target settles nothing, as the first attempt may still be on its way.
            _ if has_lost_its_secret => Some(self.unknown_after_refused_retry(secret_is_gone())),

            ReadBack::Untouched => None,
            ReadBack::Inconclusive => match self.endpoint.resend_policy(write) {
                Resend::SameKeyIsSafe => None,
                Resend::OnlyIfUntouched => {
                    Some(self.unknown_after_refused_retry(target_has_changed()))
                }
            },
        };
        Ok(outcome)
    }

    async fn send(&self) -> Attempt {
        let OutboxEntry { write, key, .. } = self.entry;

        self.endpoint.send(write, key, self.progress).await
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

    fn unknown_after_refused_retry(&self, error: Error) -> Outcome {
        Outcome::Unknown {
            id: self.entry.id,
            retry_refused: true,
            error,
        }
    }
}

/// The pauses between the retries that follow one kind of error.
struct Pauses {
    backoff: ExponentialBackoff,
    longest: Duration,
}

impl Pauses {
    /// Returns `None` when the retries are used up, or when the service asks for too long a pause.
    fn next(&mut self, cause: &Error) -> Option<Duration> {
        let requested_pause = cause.retry_after().unwrap_or_default();
        let pause = self.backoff.next()?.max(requested_pause);

        (pause <= self.longest).then_some(pause)
    }
}

fn secret_is_gone() -> Error {
    Error::failed(
        "it held a secret, which is never stored, so it cannot be sent again, and it may still \
         land. If its target stays unchanged, discard it and type it again",
    )
}

fn target_has_changed() -> Error {
    Error::failed(
        "its target has changed and shows no trace of this write, so it was not sent again",
    )
}
