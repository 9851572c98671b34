//! Looks for an agent's OpenAPI document at the addresses where frameworks serve one.
//!
//! Only the agent's own origin is asked. No redirect is followed, and no address in a reply.

use futures_util::{StreamExt, stream};
use serde_json::Value;
use url::Url;

use super::document::ApiDocument;
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    net::{Call, Http},
    workflows::design::syntax::Syntax,
};

/// Each of these is tried under the agent's address, and at the root of its origin.
const USUAL_PATHS: [&str; 22] = [
    "/openapi.json",
    "/swagger.json",
    "/v3/api-docs",
    "/swagger/v1/swagger.json",
    "/openapi/v1.json",
    "/api-json",
    "/docs-json",
    "/api-docs",
    "/schema",
    "/schema/",
    "/api/schema/",
    "/openapi.yaml",
    "/swagger.yaml",
    "/openapi",
    "/q/openapi",
    "/api/openapi",
    "/v2/api-docs",
    "/docs/json",
    "/docs/api.json",
    "/documentation/json",
    "/swagger/doc.json",
    "/api-docs/openapi.json",
];

const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_CONCURRENT_REQUESTS: usize = 4;
/// What is accepted besides JSON. Frameworks have several media types for YAML.
const OTHER_MEDIA_TYPES: &str = "*/*;q=0.5";

/// What came of looking for the document.
pub enum Search {
    Found(ApiDocument),
    /// No usual address has a document that describes this agent.
    NotFound,
    /// A document may exist, but this kept it from being read.
    Hindered(Error),
}

impl Search {
    pub async fn run(http: &Http) -> Self {
        let base = http.connection.address.join("", &[]);
        let mut replies = stream::iter(usual_addresses(&base))
            .map(|url| fetch(http, url))
            .buffered(MAX_CONCURRENT_REQUESTS);

        let mut search = Self::NotFound;
        while let Some(reply) = replies.next().await {
            match reply {
                Ok((url, content)) => {
                    if let Some(document) = ApiDocument::new(content, url.path(), base.path()) {
                        return Self::Found(document);
                    }
                }
                Err(error) if is_overloaded(&error) => return Self::Hindered(error),
                Err(error) if error.kind == ErrorKind::TooLarge => search = Self::Hindered(error),
                Err(_) => {}
            }
        }

        search
    }
}

fn usual_addresses(base: &Url) -> Vec<Url> {
    let mut folders = vec![base.path().trim_end_matches('/'), ""];
    folders.dedup();

    let mut addresses = Vec::new();
    for folder in folders {
        for path in USUAL_PATHS {
            let mut url = base.clone();
            url.set_path(&format!("{folder}{path}"));
            addresses.push(url);
        }
    }

    addresses
}

/// Returns the address with its content, which is null if it is neither JSON nor YAML.
async fn fetch(http: &Http, url: Url) -> Result<(Url, Value)> {
    let call = Call {
        url: Some(url.clone()),
        // A 401 at a guessed address says nothing about the token, so no other token is tried.
        token: Some(http.token.get().await?),
        accept: Some(OTHER_MEDIA_TYPES),
        size_limit: Some(MAX_DOCUMENT_BYTES),
        ..Call::get(url.path())
    };
    let body = http.fetch(&call).await?;

    let content = match json::parse(&body) {
        Ok(content) => content,
        Err(_) => Syntax::Yaml
            .parse(&String::from_utf8_lossy(&body))
            .unwrap_or_default(),
    };
    Ok((url, content))
}

/// Whether more requests would only be slow, or would use up what the agent allows.
fn is_overloaded(error: &Error) -> bool {
    error.status() == Some(429) || error.kind == ErrorKind::Interrupted
}
