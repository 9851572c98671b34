//! Fetching a file within the time and size limits.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use percent_encoding::percent_decode_str;
use reqwest::{
    Response,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use tokio::time::timeout;

use super::{Call, Http, Progress, failure};
use crate::{
    config::{Connection, TokenSource},
    error::{Error, ErrorContext, ErrorKind, Result},
    files, text,
};

const REDIRECTS: usize = 5;
const PROGRESS_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub struct Download {
    /// Safe to use as a file name.
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

pub struct Received {
    /// As the service gave it, so not yet safe.
    pub name: Option<String>,
    pub media_type: String,
    pub size: u64,
}

/// Writes the body to `sink` as it arrives. A size that is announced to be over the limit is refused unread.
pub(super) async fn receive(
    mut response: Response,
    limit: u64,
    sink: &mut impl Write,
    progress: Progress<'_>,
) -> Result<u64> {
    let too_large = || {
        Error::new(
            ErrorKind::TooLarge,
            format!(
                "the reply was refused: it is over the limit of {}",
                text::size(limit)
            ),
        )
    };
    let (announced, mut size, mut told) = (response.content_length(), 0, None::<Instant>);
    if announced > Some(limit) {
        return Err(too_large());
    }
    let cut = |cause| {
        Error::new(
            ErrorKind::Interrupted,
            format!("the reply was cut: {}", failure::root_cause(&cause)),
        )
    };
    while let Some(chunk) = response.chunk().await.map_err(cut)? {
        size += chunk.len() as u64;
        if size > limit {
            return Err(too_large());
        }
        sink.write_all(&chunk)
            .context("cannot write the download")?;
        if told.is_none_or(|told| told.elapsed() >= PROGRESS_PAUSE) {
            told = Some(Instant::now());
            progress(format!("Downloading {}", text::progress(size, announced)));
        }
    }
    Ok(size)
}

pub async fn stream(
    http: &Http,
    call: Call,
    sink: &mut impl Write,
    progress: Progress<'_>,
) -> Result<Received> {
    let (limit, refuses_pages) = (http.limits.transfer, call.refuses_pages);
    let whole = async {
        let response = http
            .open(&Call {
                accept: Some("*/*"),
                timeout: Some(limit),
                ..call
            })
            .await?;
        let header = |name| {
            response
                .headers()
                .get(name)
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
        };
        let name = header(CONTENT_DISPOSITION).and_then(|header| file_name(&header));
        let media_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
        if response.status() == 202 || (refuses_pages && media_type.starts_with("text/html")) {
            return Err(Error::failed(format!(
                "the reply is not the file: it is {} with {media_type}",
                response.status()
            ))
            .with_hint("A sign-in page may be in the way, or the agent makes the file later"));
        }
        let size = receive(response, http.limits.download_bytes, sink, progress)
            .await
            .map_err(|error| match error.kind {
                ErrorKind::TooLarge => {
                    error.with_hint("MANAGED_AGENT_UI_EXPORT_MAX_BYTES sets the limit")
                }
                _ => error,
            })?;
        Ok(Received {
            name,
            media_type,
            size,
        })
    };
    timeout(limit, whole)
        .await
        .unwrap_or_else(|_| Err(failure::timed_out(limit)))
}

/// Into memory, for a file that is to be shown.
pub async fn fetch(
    http: &Http,
    call: Call,
    default_name: &str,
    progress: Progress<'_>,
) -> Result<Download> {
    let mut bytes = Vec::new();
    let Received {
        name, media_type, ..
    } = stream(http, call, &mut bytes, progress).await?;
    Ok(Download {
        name: files::local_name(name.as_deref().unwrap_or(default_name)),
        media_type,
        bytes,
    })
}

/// From an address that the service gave, following redirects. No credential goes to any other origin.
pub async fn fetch_anywhere(
    http: &Http,
    address: &str,
    size_limit: u64,
    progress: Progress<'_>,
) -> Result<Vec<u8>> {
    let (own, limit) = (&http.connection, http.limits.transfer);
    let whole = async {
        let (mut url, mut next) = (own.address.join("/", &[]), address.to_owned());
        for _ in 0..=REDIRECTS {
            url = url.join(&next).context("the file's address")?;
            let call = Call {
                url: Some(url.clone()),
                accept: Some("*/*"),
                timeout: Some(limit),
                ..Call::default()
            };
            let opened =
                if own.address.has_origin_of(&url) {
                    http.open(&call).await
                } else {
                    let origin = url.origin().ascii_serialization().try_into().map_err(
                        |fault: String| Error::failed(fault).context("the file's address"),
                    )?;
                    let stranger = Connection {
                        proxy: own.proxy.clone(),
                        service: "the file's host",
                        ..Connection::plain("", origin, TokenSource::Given("".into()))?
                    };
                    Http::new(stranger, http.limits, "".as_ref())
                        .open(&call)
                        .await
                        .map_err(|error| {
                            if error.needs_token() {
                                Error::failed(error.message)
                            } else {
                                error
                            }
                        })
                };
            match opened {
                Ok(response) => {
                    let mut bytes = Vec::new();
                    return receive(response, size_limit, &mut bytes, progress)
                        .await
                        .map(|_| bytes);
                }
                Err(error) => {
                    next = error
                        .problem()
                        .and_then(|problem| problem.location.clone())
                        .ok_or(error)?
                }
            }
        }
        Err(Error::failed(format!(
            "the file's address redirects more than {REDIRECTS} times"
        )))
    };
    timeout(limit, whole)
        .await
        .unwrap_or_else(|_| Err(failure::timed_out(limit)))
}

fn file_name(disposition: &str) -> Option<String> {
    let parameter = |wanted: &str| {
        let mut pairs = disposition
            .split(';')
            .filter_map(|pair| pair.split_once('='));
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
        assert_eq!(
            file_name("attachment; filename=\"a.pdf\"; filename*=UTF-8''%D1%8F.pdf").unwrap(),
            "я.pdf"
        );
        assert_eq!(
            file_name("attachment; FILENAME=\"a b.pdf\"").unwrap(),
            "a b.pdf"
        );
        assert_eq!(file_name("inline"), None);
    }
}
