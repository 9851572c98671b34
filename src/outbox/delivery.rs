//! Sending one stored entry until its outcome is known or patience runs out.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use serde_json::Value;

use super::{Destination, Entry, Outcome, Write, hall_context::HallContext, read_back::Sign};
use crate::{
    error::{Context, Error, Kind, Result},
    net::{Call, Progress},
    text,
};

const RETRIES: usize = 3;
/// A 429 costs nothing to repeat, and a batch may meet many in a row.
const THROTTLED_RETRIES: usize = 10;
const PROGRESS_PAUSE: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(300);
/// The longest `Retry-After` that is waited out: on a 429, and on a failure.
const THROTTLE_PATIENCE: Duration = Duration::from_secs(60);
const FAILURE_PATIENCE: Duration = Duration::from_secs(3);

/// What one attempt says about the write.
#[derive(Debug, PartialEq)]
enum Verdict {
    NotSent,
    Refused,
    Throttled,
    MayHaveLanded,
}

fn verdict(error: &Error) -> Verdict {
    match (&error.kind, error.status()) {
        _ if error.needs_token() && error.problem().is_some() => Verdict::Refused,
        (_, Some(429)) => Verdict::Throttled,
        // 303 is how a server says "done, look there".
        (_, Some(303 | 500..)) | (Kind::Interrupted, _) => Verdict::MayHaveLanded,
        (_, Some(_)) => Verdict::Refused,
        (_, None) => Verdict::NotSent,
    }
}

/// `may_have_landed` is true for every attempt after one whose fate is unknown, also across a restart.
pub async fn deliver(to: Destination<'_>, entry: &Entry, mut may_have_landed: bool, progress: Progress<'_>) -> Outcome {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES).with_jitter();
    let (mut pauses, mut throttled_pauses) =
        (backoff.build(), backoff.with_factor(1.2).with_max_times(THROTTLED_RETRIES).build());
    let (write, mut is_first) = (&entry.write, !may_have_landed);
    loop {
        // The caller has just confirmed the identity for a new entry.
        let sign =
            if std::mem::take(&mut is_first) { Ok(Sign::None) } else { look_again(to, write, may_have_landed).await };
        let (verdict, error) = match sign {
            Err(error) if error.kind == Kind::Failed || error.needs_token() => (Verdict::Refused, error),
            Err(error) if error.status() == Some(429) => (Verdict::Throttled, error),
            Err(error) => (Verdict::NotSent, error),
            Ok(Sign::Landed(reply)) => return Outcome::Done(reply),
            Ok(sign) if write.holds_secret && write.body.is_none() => return without_its_secret(entry.id, &sign),
            Ok(_) => match attempt(to, entry, progress).await {
                Ok(reply) => return Outcome::Done(reply),
                Err(error) => (verdict(&error), error),
            },
        };
        // The service knows this key, so something has landed under it. A new key would only hide that.
        let is_key_taken = error
            .problem()
            .and_then(|problem| problem.code.as_ref())
            .is_some_and(|code| code.eq_ignore_ascii_case("idempotency_conflict"));
        may_have_landed |= verdict == Verdict::MayHaveLanded || is_key_taken;
        let patience = match verdict {
            Verdict::Throttled => THROTTLE_PATIENCE,
            Verdict::MayHaveLanded | Verdict::NotSent if may_have_landed => FAILURE_PATIENCE,
            _ => Duration::ZERO,
        };
        let pause = if verdict == Verdict::Throttled { &mut throttled_pauses } else { &mut pauses }
            .next()
            .map(|pause| pause.max(error.retry_after().unwrap_or_default()));
        match (pause.filter(|pause| *pause <= patience), verdict) {
            (Some(pause), _) => {
                progress(format!("{}. Trying again with the same key in {:.1} s", error.message, pause.as_secs_f32()));
                tokio::time::sleep(pause).await;
            }
            (None, verdict) if may_have_landed => {
                return Outcome::Unknown { id: entry.id, retry_refused: verdict == Verdict::Refused, error };
            }
            (None, Verdict::NotSent) => return Outcome::NotSent(error),
            (None, _) if to.is_version_conflict(&error) => return Outcome::Conflict(error),
            (None, _) => return Outcome::Refused(error),
        }
    }
}

async fn look_again(to: Destination<'_>, write: &Write, may_have_landed: bool) -> Result<Sign> {
    to.confirm_identity(&write.identity).await?;
    if may_have_landed { to.read_back(write).await } else { Ok(Sign::None) }
}

fn without_its_secret(id: i64, sign: &Sign) -> Outcome {
    let error = Error::failed("it held a secret, which is never stored, so it cannot be sent again");
    match sign {
        Sign::Untouched => Outcome::NotSent(error.next("It did not land. Type it again as a new write")),
        _ => Outcome::Unknown { id, retry_refused: true, error },
    }
}

async fn attempt(to: Destination<'_>, entry: &Entry, progress: Progress<'_>) -> Result<Value> {
    let (write, http) = (&entry.write, to.http());
    let file_size = write.body.as_ref().filter(|body| !body.is_json()).map(|body| body.bytes.len());
    let sent = Arc::new(AtomicUsize::new(0));
    let mut call = Call {
        method: write.method.parse().context("the stored method")?,
        body: write.body.clone(),
        secrets: write.secrets.clone(),
        patience: file_size.map(|_| http.limits.transfer),
        sent: file_size.map(|_| sent.clone()),
        ..Call::get(&write.path)
    };
    match HallContext::of(write).upload_name {
        Some(name) => call = call.param("filename", name),
        None => call.headers.push(("Idempotency-Key".to_owned(), entry.key.clone())),
    }
    let open = async {
        match to {
            Destination::Agent(_) => http.open(&call).await,
            // A new token may be another account's, so it is not tried without asking whose it is.
            Destination::Hall(_) => http.open_with(&call, &http.token.get().await?).await,
        }
    };
    let mut open = std::pin::pin!(open);
    let response = loop {
        match (tokio::time::timeout(PROGRESS_PAUSE, &mut open).await, file_size) {
            (Ok(response), _) => break response?,
            (Err(_), Some(size)) => {
                progress(format!(
                    "Uploading {}",
                    text::progress(sent.load(Ordering::Relaxed) as u64, Some(size as u64))
                ));
            }
            (Err(_), None) => {}
        }
    };
    // The status settles it: a body that is cut or unreadable does not undo a success.
    let body = http.finish(response, &call, http.limits.call).await.unwrap_or_default();
    if body.trim_ascii_start().starts_with(b"<") {
        return Err(Error::new(
            Kind::Interrupted,
            "a web page answered in the service's place, perhaps a proxy's sign-in page",
        ));
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}
