//! Keeps the many reads of a long history from swamping one service.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{Instant, sleep_until},
};

use super::reconnect_pauses;
use crate::error::{Error, ErrorContext, Result};

const TOO_MANY_REQUESTS: u16 = 429;
/// A read fails after this many refusals in a row, during which no other read succeeded either.
const MOST_REFUSALS: u32 = 6;
/// A read fails after this many broken connections or server errors.
const MOST_FAULTS: u32 = 3;
/// If the service asks for a longer pause, the read fails instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// Limits how many reads are open at once, and pauses them all when the service asks for that.
pub struct Throttle {
    slots: Arc<Semaphore>,
    state: Mutex<ThrottleState>,
}

/// What the reads of one service tell each other.
struct ThrottleState {
    /// No read starts before this time.
    paused_until: Instant,
    success_count: u64,
}

impl Default for Throttle {
    fn default() -> Self {
        Self {
            slots: Arc::new(Semaphore::new(Self::MOST_OPEN)),
            state: Mutex::new(ThrottleState {
                paused_until: Instant::now(),
                success_count: 0,
            }),
        }
    }
}

impl Throttle {
    pub const MOST_OPEN: usize = 6;

    /// Runs a read, and repeats it after a refusal or a temporary fault. It must not be a write.
    pub async fn read<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mut pauses = reconnect_pauses();
        let mut successes_seen = self.state().success_count;
        let mut refusals = 0;
        let mut faults = 0;

        loop {
            let error = match self.try_once(request()).await {
                Ok(value) => {
                    self.state().success_count += 1;
                    return Ok(value);
                }
                Err(error) => error,
            };

            // While other reads get through, the service is only slowing this one down.
            let success_count = self.state().success_count;
            if success_count > successes_seen {
                successes_seen = success_count;
                refusals = 0;
                pauses = reconnect_pauses();
            }

            match error.status() {
                Some(TOO_MANY_REQUESTS) => refusals += 1,
                _ if is_temporary_fault(&error) => faults += 1,
                _ => return Err(error),
            }

            let backoff = pauses.next().unwrap_or_default();
            let pause = backoff.max(error.retry_after().unwrap_or_default());
            if refusals >= MOST_REFUSALS || faults >= MOST_FAULTS || pause > LONGEST_PAUSE {
                return Err(error);
            }
            self.pause_for(pause);
        }
    }

    async fn try_once<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let slot = self.slots.clone().acquire_owned().await;
        let slot = slot.context("cannot wait for a free connection")?;

        while let Some(end) = self.end_of_pause() {
            sleep_until(end).await;
        }

        // The service goes on with a request whose reader has lost interest. The request therefore
        // has a task of its own, which keeps the slot until the service has answered.
        let task = tokio::spawn(async move { (request.await, slot) });
        let (result, _slot) = task.await.context("a background task failed")?;

        // The pause begins before the slot is free, so that no waiting read slips through.
        if let Some(pause) = result.as_ref().err().and_then(Error::retry_after) {
            self.pause_for(pause.min(LONGEST_PAUSE));
        }
        result
    }

    fn end_of_pause(&self) -> Option<Instant> {
        let end = self.state().paused_until;

        (end > Instant::now()).then_some(end)
    }

    fn pause_for(&self, pause: Duration) {
        let mut state = self.state();

        state.paused_until = state.paused_until.max(Instant::now() + pause);
    }

    fn state(&self) -> MutexGuard<'_, ThrottleState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_temporary_fault(error: &Error) -> bool {
    let is_server_fault = matches!(error.status(), Some(500 | 502..=504)) && !error.needs_token();

    error.is_connection_failure() || is_server_fault
}
