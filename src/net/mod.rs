//! HTTP and server-sent events for any service: limits, TLS, proxies, and failures told apart.

pub mod download;
mod failure;
mod http;
pub mod sse;
mod sse_guard;
#[cfg(test)]
mod tests;

pub use self::{
    failure::field_errors,
    http::{Body, Call, Http, not_json},
};

/// Told, in a line for the operator, what is happening while something takes its time.
pub type Progress<'a> = &'a (dyn Fn(String) + Sync);
