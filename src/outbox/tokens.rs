//! Keeps the connections' tokens out of what is stored, and out of what other people can read.

use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

use super::Outbox;
use crate::{
    error::{Error, Result},
    model::write::StoredWrite,
    net::{
        Http,
        redact::{MIN_REDACTED_TOKEN_BYTES, PLACEHOLDER},
    },
};

impl Outbox {
    /// Fails if any part of the write holds the token of a connection.
    pub(super) fn require_no_token(&self, write: &StoredWrite) -> Result<()> {
        let target = write.target.to_string();
        let context = write.context.to_string();
        let mut parts = vec![
            target.as_bytes(),
            context.as_bytes(),
            write.actor.as_bytes(),
            write.reason.as_bytes(),
        ];
        if let Some(body) = &write.body {
            parts.push(&body.bytes);
        }

        let Some(owner) = parts.iter().find_map(|part| self.owner_of_token_in(part)) else {
            return Ok(());
        };

        let error = Error::failed(format!("the write holds the token of {owner}"));
        Err(error.with_hint("Take the token out of the text or the file, and send it again"))
    }

    /// Fails if a chat message holds the token of a connection.
    pub fn require_no_token_in(&self, message: &str) -> Result<()> {
        let Some(owner) = self.owner_of_token_in(message.as_bytes()) else {
            return Ok(());
        };

        let error = Error::failed(format!("the message holds the token of {owner}"));
        Err(error.with_hint("Take the token out, and send it again"))
    }

    /// The name of the first connection whose token occurs in the bytes.
    fn owner_of_token_in(&self, bytes: &[u8]) -> Option<&str> {
        for watcher in &self.tokens {
            let Some(token) = watcher.known_token() else {
                continue;
            };

            let occurs = |spelling: &String| memmem::find(bytes, spelling.as_bytes()).is_some();
            if spellings(&token).iter().any(occurs) {
                return Some(&watcher.connection_name);
            }
        }

        None
    }
}

/// Replaces the tokens that these connections have read with a placeholder.
pub fn mask_tokens(text: &mut String, connections: &[&Http]) {
    for token in connections.iter().filter_map(|http| http.token.cached()) {
        for spelling in spellings(&token) {
            *text = text.replace(&spelling, PLACEHOLDER);
        }
    }
}

/// The token as a JSON string spells it, and as it is.
fn spellings(token: &SecretString) -> Vec<String> {
    let token = token.expose_secret();
    if token.len() < MIN_REDACTED_TOKEN_BYTES {
        return Vec::new();
    }

    let as_in_json = token.replace('\\', r"\\").replace('"', "\\\"");
    vec![as_in_json, token.to_owned()]
}
