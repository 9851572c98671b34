//! Keeps a connection's token out of what is stored, and out of what other people can read.

use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

use crate::{
    error::{Error, Result},
    model::write::StoredWrite,
    net::Http,
};

/// A shorter token is not looked for, because it would be found inside ordinary words.
const SHORTEST_TOKEN_BYTES: usize = 8;

/// Fails if any part of the write holds the token of the connection that it is for.
pub async fn require_no_token(write: &StoredWrite, http: &Http) -> Result<()> {
    let token = http.token.get().await?;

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

    for spelling in spellings(&token) {
        let holds_it = |part: &&[u8]| memmem::find(part, spelling.as_bytes()).is_some();

        if parts.iter().any(holds_it) {
            let message = format!("the write holds the token of {}", http.connection.name);
            let hint = "Take the token out of the text or the file, and send it again";
            return Err(Error::failed(message).with_hint(hint));
        }
    }

    Ok(())
}

/// Fails if the text holds a token that one of these connections has read.
pub fn require_no_token_in(text: &str, connections: &[&Http]) -> Result<()> {
    for http in connections {
        let Some(token) = http.token.cached() else {
            continue;
        };

        if spellings(&token)
            .iter()
            .any(|spelling| text.contains(spelling))
        {
            let message = format!("the message holds the token of {}", http.connection.name);
            return Err(Error::failed(message).with_hint("Take the token out, and send it again"));
        }
    }

    Ok(())
}

/// Replaces the tokens that these connections have read with a placeholder.
pub fn mask_tokens(text: &mut String, connections: &[&Http]) {
    for token in connections.iter().filter_map(|http| http.token.cached()) {
        for spelling in spellings(&token) {
            *text = text.replace(&spelling, "[secret]");
        }
    }
}

/// The token as a JSON string spells it, and as it is.
fn spellings(token: &SecretString) -> Vec<String> {
    let token = token.expose_secret();
    if token.len() < SHORTEST_TOKEN_BYTES {
        return Vec::new();
    }

    let as_in_json = token.replace('\\', r"\\").replace('"', "\\\"");
    vec![as_in_json, token.to_owned()]
}
