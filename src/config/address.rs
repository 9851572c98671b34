//! The rules for a service's base address, and for the path segments added to it.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use url::Url;

use crate::error::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(Url);

impl TryFrom<String> for Address {
    type Error = String;

    // No message repeats the address: a refused one may hold a password.
    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(text.trim()).map_err(|cause| {
            format!("not an address ({cause}); write it as https://HOST/agent-api/v1")
        })?;
        let fault = match url.scheme() {
            "http" | "https" if !url.username().is_empty() || url.password().is_some() => {
                "hold no name or password"
            }
            "http" | "https" if url.query().is_some() => "have no query (?…)",
            "http" | "https" if url.fragment().is_some() => "have no fragment (#…)",
            "http" | "https" => return Ok(Self(url)),
            _ => "start with http:// or https://",
        };
        Err(format!("the address must {fault}"))
    }
}

impl Address {
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn has_origin_of(&self, url: &Url) -> bool {
        self.0.origin() == url.origin()
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(url::Host::Ipv4(ip)) => ip.is_loopback(),
            Some(url::Host::Ipv6(ip)) => ip.is_loopback(),
            Some(url::Host::Domain(name)) => name == "localhost",
            None => false,
        }
    }

    pub fn host_and_port(&self) -> String {
        format!(
            "{}:{}",
            self.0.host_str().unwrap_or_default(),
            self.0.port_or_known_default().unwrap_or_default()
        )
    }

    pub fn join(&self, path: &str, query: &[(String, String)]) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.0.path().trim_end_matches('/')));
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

/// A path in which each name is exactly one segment, whatever it holds.
pub fn path(names: &[&str]) -> Result<String> {
    let segment = |name: &&str| match *name {
        "" | "." | ".." => Err(Error::failed(format!(
            "\"{name}\" cannot be used as an id: it would change the path"
        ))),
        name => Ok(format!("/{}", utf8_percent_encode(name, RESERVED))),
    };
    names.iter().map(segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forbidden_addresses_are_refused_without_being_repeated() {
        for text in [
            "ftp://h/a",
            "http://u:hunter@h/a",
            "http://h/a?hunter",
            "http://h/a#hunter",
            "h/a",
            "http://h?",
        ] {
            let message = Address::try_from(text.to_owned()).unwrap_err();
            assert!(!message.contains("hunter"), "{message}");
        }
    }

    #[test]
    fn an_id_is_one_segment() {
        let base = Address::try_from("http://h/v1/".to_owned()).unwrap();
        let url = base.join(&path(&["cases", "я/../%2e?x#"]).unwrap(), &[]);
        assert_eq!(url.as_str(), "http://h/v1/cases/%D1%8F%2F..%2F%252e%3Fx%23");
        assert!(
            ["", ".", ".."]
                .iter()
                .all(|id| path(&["cases", id]).is_err())
        );
    }
}
