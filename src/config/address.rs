//! The rules for a service's base address, and for the path segments added to it.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use url::{Host, Url};

use crate::error::{Error, Result};

/// The characters that are percent-encoded in a path segment.
const ENCODED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A service's base URL. It is HTTP or HTTPS, and has no credentials, query or fragment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(Url);

impl TryFrom<String> for Address {
    type Error = String;

    // No message repeats the address, because a refused address may hold a password.
    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(text.trim()).map_err(|cause| {
            format!("not an address ({cause}); write it as https://HOST/agent-api/v1")
        })?;

        if !matches!(url.scheme(), "http" | "https") {
            return Err("the address must start with http:// or https://".to_owned());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the address must hold no name or password".to_owned());
        }
        if url.query().is_some() {
            return Err("the address must have no query (?…)".to_owned());
        }
        if url.fragment().is_some() {
            return Err("the address must have no fragment (#…)".to_owned());
        }
        Ok(Self(url))
    }
}

impl Address {
    /// The address without a trailing slash.
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// Whether `url` has the same scheme, host and port.
    pub fn has_origin_of(&self, url: &Url) -> bool {
        self.0.origin() == url.origin()
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            Some(Host::Domain(name)) => name == "localhost",
            None => false,
        }
    }

    pub fn host_and_port(&self) -> String {
        let host = self.0.host_str().unwrap_or_default();
        let port = self.0.port_or_known_default().unwrap_or_default();
        format!("{host}:{port}")
    }

    /// The URL of `path` below this address, with the given query parameters.
    pub fn join(&self, path: &str, query: &[(String, String)]) -> Url {
        let base_path = self.0.path().trim_end_matches('/');

        let mut url = self.0.clone();
        url.set_path(&format!("{base_path}{path}"));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Builds a URL path. Each segment is encoded, so an id stays one segment whatever it holds.
pub fn path(segments: &[&str]) -> Result<String> {
    let mut path = String::new();

    for &segment in segments {
        if matches!(segment, "" | "." | "..") {
            return Err(Error::failed(format!(
                "\"{segment}\" cannot be used as an id: it would change the path"
            )));
        }
        path.push('/');
        path.extend(utf8_percent_encode(segment, ENCODED_CHARACTERS));
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forbidden_addresses_are_refused_without_being_repeated() {
        let forbidden = [
            "ftp://h/a",
            "http://u:hunter@h/a",
            "http://h/a?hunter",
            "http://h/a#hunter",
            "h/a",
            "http://h?",
        ];

        for text in forbidden {
            let message = Address::try_from(text.to_owned()).unwrap_err();
            assert!(!message.contains("hunter"), "{message}");
        }
    }

    #[test]
    fn an_id_is_one_segment() {
        let base = Address::try_from("http://h/v1/".to_owned()).unwrap();

        let url = base.join(&path(&["cases", "я/../%2e?x#"]).unwrap(), &[]);

        assert_eq!(url.as_str(), "http://h/v1/cases/%D1%8F%2F..%2F%252e%3Fx%23");
    }

    #[test]
    fn an_id_that_would_change_the_path_is_refused() {
        for id in ["", ".", ".."] {
            assert!(path(&["cases", id]).is_err(), "{id:?}");
        }
    }
}
