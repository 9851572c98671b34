//! HTTP and server-sent events for any service: limits, TLS, proxies, and failures told apart.

pub mod download;
mod failure;
mod http;
pub mod sse;
mod sse_guard;
#[cfg(test)]
mod tests;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

pub use self::{
    failure::field_errors,
    http::{Body, Call, Http, not_json},
};

/// Told, in a line for the operator, what is happening while something takes its time.
pub type Progress<'a> = &'a (dyn Fn(String) + Sync);

/// Ever longer pauses, for a read that is tried again until it works.
pub fn reconnect_pauses() -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(15))
        .without_max_times()
        .with_jitter()
        .build()
}
