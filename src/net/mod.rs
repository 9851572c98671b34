//! HTTP and server-sent events for any service, with timeouts, size limits, TLS and proxies.

mod call;
mod client;
pub mod download;
mod failure;
mod field_errors;
mod file_reply;
mod http;
mod json_lines;
pub mod redact;
#[cfg(test)]
mod reply_tests;
pub mod sse;
mod sse_guard;
#[cfg(test)]
mod tests;
mod throttle;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

pub use self::{
    call::{Body, Call},
    failure::{complaints, not_json},
    field_errors::{FieldError, field_errors},
    http::Http,
    throttle::Throttle,
};

const SHORTEST_RECONNECT_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_RECONNECT_PAUSE: Duration = Duration::from_secs(15);

/// A callback that a slow operation calls with a line of progress to show to the operator.
pub type Progress<'a> = &'a (dyn Fn(String) + Sync);

/// An endless series of growing pauses, for retrying a read until it succeeds.
pub fn reconnect_pauses() -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(SHORTEST_RECONNECT_PAUSE)
        .with_max_delay(LONGEST_RECONNECT_PAUSE)
        .without_max_times()
        .with_jitter()
        .build()
}
