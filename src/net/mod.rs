//! HTTP and server-sent events for any service: limits, TLS, proxies, and failures told apart.

pub mod download;
mod failure;
mod http;
pub mod sse;
mod sse_guard;
#[cfg(test)]
mod tests;

pub use self::{
    failure::{blot_out, field_errors},
    http::{Body, Call, Http, not_json},
};
