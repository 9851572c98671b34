//! Fetching a file within the time and size limits.

use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use tokio::time::timeout;

use super::{Call, Http, failure, http::read_body};
use crate::{
    config::{Connection, TokenSource},
    error::{Context, Error, Result},
    files,
};

const REDIRECTS: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Download {
    /// Safe to use as a file name.
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

pub async fn fetch(http: &Http, path: String, default_name: &str) -> Result<Download> {
    let limit = http.limits.transfer;
    let call = Call { accept: Some("*/*"), patience: Some(limit), ..Call::get(path) };
    let whole = async {
        let response = http.open(&call).await?;
        let header = |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let name = header(CONTENT_DISPOSITION).and_then(|header| file_name(&header));
        let media_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
        let bytes = read_body(response, http.limits.download_bytes).await?.into();
        Ok(Download { name: files::local_name(name.as_deref().unwrap_or(default_name)), media_type, bytes })
    };
    timeout(limit, whole).await.unwrap_or_else(|_| Err(failure::timed_out(limit)))
}

/// From an address that the service gave, following redirects. No credential goes to any other origin.
pub async fn fetch_anywhere(http: &Http, address: &str, size_limit: u64) -> Result<Vec<u8>> {
    let (own, limit) = (&http.connection, http.limits.transfer);
    let whole = async {
        let (mut url, mut next) = (own.address.join("/", &[]), address.to_owned());
        for _ in 0..=REDIRECTS {
            url = url.join(&next).context("the file's address")?;
            let call = Call { url: Some(url.clone()), accept: Some("*/*"), patience: Some(limit), ..Call::default() };
            let opened = if own.address.has_origin_of(&url) {
                http.open(&call).await
            } else {
                let origin = url
                    .origin()
                    .ascii_serialization()
                    .try_into()
                    .map_err(|fault: String| Error::failed(fault).about("the file's address"))?;
                let stranger = Connection {
                    proxy: own.proxy.clone(),
                    service: "the file's host",
                    ..Connection::plain("", origin, TokenSource::Given("".into()))?
                };
                Http::new(stranger, http.limits, "".as_ref())
                    .open(&call)
                    .await
                    .map_err(|error| if error.needs_token() { Error::failed(error.message) } else { error })
            };
            match opened {
                Ok(response) => return Ok(read_body(response, size_limit).await?.into()),
                Err(error) => next = error.problem().and_then(|problem| problem.location.clone()).ok_or(error)?,
            }
        }
        Err(Error::failed(format!("the file's address redirects more than {REDIRECTS} times")))
    };
    timeout(limit, whole).await.unwrap_or_else(|_| Err(failure::timed_out(limit)))
}

fn file_name(disposition: &str) -> Option<String> {
    let parameter = |wanted: &str| {
        let mut pairs = disposition.split(';').filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim().trim_matches('"'))
    };
    match parameter("filename*").and_then(|value| value.rsplit('\'').next()) {
        Some(encoded) => Some(percent_decode_str(encoded).decode_utf8_lossy().into_owned()),
        None => parameter("filename").map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoded_name_wins() {
        assert_eq!(file_name("attachment; filename=\"a.pdf\"; filename*=UTF-8''%D1%8F.pdf").unwrap(), "я.pdf");
        assert_eq!(file_name("attachment; FILENAME=\"a b.pdf\"").unwrap(), "a b.pdf");
        assert_eq!(file_name("inline"), None);
    }
}
