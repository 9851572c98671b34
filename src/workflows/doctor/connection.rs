//! The checks that every kind of connection gets: its address, TLS and its token.

use secrecy::ExposeSecret;

use super::examination::Examination;
use crate::{
    config::TokenSource,
    error::{Error, ErrorKind, Result},
};

/// Records what the first reply shows about the address, TLS and the token. Returns the reply if
/// the request succeeded.
pub fn check_first_reply<T>(exam: &mut Examination, reply: Result<T>) -> Option<T> {
    match reply.as_ref().err().map(|error| &error.kind) {
        Some(ErrorKind::NoToken) => return exam.require("token", reply),
        Some(ErrorKind::NotConnected | ErrorKind::Interrupted | ErrorKind::Usage) => {
            return exam.require("connection", reply);
        }
        _ => {}
    }

    // Even a refusal shows that the service was reached.
    report_address(exam);
    report_tls(exam);

    if reply.as_ref().is_err_and(Error::needs_token) {
        let topic = refused_token_topic(exam);
        exam.require(&topic, reply)
    } else {
        exam.require("protocol", reply)
    }
}

fn report_address(exam: &mut Examination) {
    if exam.http.connection.proxy.is_some() {
        exam.ok("address", "The service answers through the proxy.");
    } else {
        exam.ok("address", "The service answers.");
    }
}

fn report_tls(exam: &mut Examination) {
    let connection = &exam.http.connection;

    if connection.address.is_https() {
        let authority = match connection.ca_file {
            Some(_) => "the configured ca_file",
            None => "the system's certificate authorities",
        };
        exam.ok("TLS", format!("The certificate is trusted by {authority}."));
    } else if connection.address.is_loopback() {
        exam.ok(
            "TLS",
            "TLS is not used, but the address is on this machine.",
        );
    } else {
        exam.note(
            "TLS",
            "TLS is not used, so the token crosses the network unencrypted.",
        );
    }
}

pub fn report_token_accepted(exam: &mut Examination) {
    let token = exam.http.token.cached();
    let has_token = token.is_some_and(|token| !token.expose_secret().is_empty());

    if has_token {
        let source = token_source(exam);
        exam.ok("token", format!("The token from {source} is accepted."));
    } else {
        exam.ok(
            "token",
            "No token is set, and the service does not ask for one.",
        );
    }
}

/// The topic for a token that the service refused. It says where the token came from.
pub fn refused_token_topic(exam: &Examination) -> String {
    format!("token from {}", token_source(exam))
}

fn token_source(exam: &Examination) -> String {
    match exam.http.token.source() {
        TokenSource::Variable(name) => format!("${name}"),
        TokenSource::Command(_) => "token_command".to_owned(),
        TokenSource::File(_) => "token_file".to_owned(),
        TokenSource::Stored | TokenSource::Given(_) => "`eva-console login`".to_owned(),
    }
}
