//! Downloads a file within the time and size limits.

use std::{
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use reqwest::{
    Response, StatusCode,
    header::{CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE, HeaderName},
};
use tokio::time::timeout;
use url::Url;

use super::{Call, Http, Progress, failure, file_reply};
use crate::{
    config::{Address, Connection, TokenSource},
    error::{Error, ErrorContext, ErrorKind, Result},
    files, text,
};

const MAX_REDIRECTS: usize = 5;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
const ANY_MEDIA_TYPE: &str = "*/*";
const MAX_ENCODING_WIDTH: usize = 40;
pub(super) const NO_ENCODING: &str = "identity";

/// A file that was downloaded into memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Download {
    /// The file's name, made safe to use on this machine.
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

/// The description of a file whose bytes were streamed to a writer.
pub struct StreamedFile {
    /// The name as the service gave it. Pass it through `files::local_name` before using it.
    pub name: Option<String>,
    pub media_type: String,
    pub size: u64,
}

/// Downloads a file into memory, for showing it.
pub async fn fetch(
    http: &Http,
    call: Call,
    default_name: &str,
    progress: Progress<'_>,
) -> Result<Download> {
    let mut bytes = Vec::new();
    let file = stream(http, call, &mut bytes, progress).await?;
    let remote_name = file.name.as_deref().unwrap_or(default_name);

    Ok(Download {
        name: files::local_name(remote_name),
        media_type: file.media_type,
        bytes,
    })
}

/// Downloads a file, and passes its bytes to `writer` as they arrive.
pub async fn stream(
    http: &Http,
    call: Call,
    writer: &mut impl Write,
    progress: Progress<'_>,
) -> Result<StreamedFile> {
    let call = Call {
        accept: Some(ANY_MEDIA_TYPE),
        timeout: Some(http.limits.transfer_timeout),
        ..call
    };

    let download = async {
        let response = http.open(&call).await?;
        let disposition = header_text(&response, CONTENT_DISPOSITION);
        let name = file_reply::file_name(&disposition);
        let media_type = header_text(&response, CONTENT_TYPE).to_lowercase();
        check_reply_is_the_file(&call, response.status(), &media_type)?;

        let max_bytes = http.limits.max_download_bytes;
        let is_sent_as_file = name.is_some() || disposition.starts_with("attachment");
        let received = if file_reply::is_html(&media_type) && !is_sent_as_file {
            receive_web_page(response, max_bytes, writer, progress).await
        } else {
            receive(response, max_bytes, writer, progress).await
        };

        let size = received.map_err(with_size_limit_hint)?;
        Ok(StreamedFile {
            name,
            media_type,
            size,
        })
    };
    with_timeout(http.limits.transfer_timeout, download).await
}

/// Downloads a file from an address that the service gave, and follows redirects.
///
/// The token and the client certificate are sent only to the service's own origin.
pub async fn fetch_following_redirects(
    http: &Http,
    address: &str,
    max_bytes: u64,
    progress: Progress<'_>,
) -> Result<Vec<u8>> {
    let download = async {
        let response = open_following_redirects(http, address).await?;

        let mut bytes = Vec::new();
        receive(response, max_bytes, &mut bytes, progress).await?;
        Ok(bytes)
    };
    with_timeout(http.limits.transfer_timeout, download).await
}

/// Passes a reply's body to `writer` as it arrives, and returns its size.
///
/// A body whose announced size is over `max_bytes` is refused without being read. A compressed body
/// is measured as it is decoded.
pub(super) async fn receive(
    mut response: Response,
    max_bytes: u64,
    writer: &mut impl Write,
    progress: Progress<'_>,
) -> Result<u64> {
    check_is_decoded(&response)?;

    let announced_size = response.content_length();
    if announced_size.is_some_and(|size| size > max_bytes) {
        return Err(too_large(max_bytes));
    }

    let mut size = 0;
    let mut last_progress: Option<Instant> = None;
    while let Some(chunk) = response.chunk().await.map_err(interrupted)? {
        size += chunk.len() as u64;
        if size > max_bytes {
            return Err(too_large(max_bytes));
        }
        writer
            .write_all(&chunk)
            .context("cannot write the download")?;

        if last_progress.is_none_or(|time| time.elapsed() >= PROGRESS_INTERVAL) {
            last_progress = Some(Instant::now());
            let bar = text::progress(size, announced_size);
            progress(format!("Downloading {bar}"));
        }
    }
    Ok(size)
}

/// Like `receive`, for HTML that may be either the file or a sign-in page in front of it.
async fn receive_web_page(
    response: Response,
    max_bytes: u64,
    writer: &mut impl Write,
    progress: Progress<'_>,
) -> Result<u64> {
    let mut page = Vec::new();
    let size = receive(response, max_bytes, &mut page, progress).await?;

    if file_reply::looks_like_sign_in_page(&page) {
        let message = "the reply is not the file: it looks like a sign-in page";
        let hint = "Check the proxy in front of the agent. If this page is the file, the agent \
                    must name it in Content-Disposition";
        return Err(Error::failed(message).with_hint(hint));
    }

    writer
        .write_all(&page)
        .context("cannot write the download")?;
    Ok(size)
}

/// Refuses a body that is still encoded. `reqwest` removes the header of an encoding that it
/// decodes.
pub(super) fn check_is_decoded(response: &Response) -> Result<()> {
    let encoding = header_text(response, CONTENT_ENCODING);
    if encoding.is_empty() || encoding.eq_ignore_ascii_case(NO_ENCODING) {
        return Ok(());
    }

    let encoding = text::clip(&encoding, MAX_ENCODING_WIDTH);
    let message = format!("the reply cannot be read: its Content-Encoding is {encoding}");
    let hint = "Have the service or its proxy send gzip, deflate or no encoding";
    Err(Error::failed(message).with_hint(hint))
}

async fn with_timeout<T>(
    time_limit: Duration,
    download: impl Future<Output = Result<T>>,
) -> Result<T> {
    timeout(time_limit, download)
        .await
        .unwrap_or_else(|_| Err(failure::timed_out(time_limit)))
}

async fn open_following_redirects(http: &Http, address: &str) -> Result<Response> {
    let mut url = http.connection.address.join("/", &[]);
    let mut location = address.to_owned();

    for _ in 0..=MAX_REDIRECTS {
        url = url.join(&location).context("the file's address")?;
        let error = match open_url(http, &url).await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };

        // `Http` reports a redirect as an error that holds the new location.
        match error.problem().and_then(|problem| problem.location.clone()) {
            Some(new_location) => location = new_location,
            None => return Err(error),
        }
    }

    Err(Error::failed(format!(
        "the file's address redirects more than {MAX_REDIRECTS} times"
    )))
}

/// Requests `url`, with the service's credentials only if `url` has the service's origin.
async fn open_url(http: &Http, url: &Url) -> Result<Response> {
    let call = Call {
        url: Some(url.clone()),
        accept: Some(ANY_MEDIA_TYPE),
        timeout: Some(http.limits.transfer_timeout),
        ..Call::default()
    };
    if http.connection.address.has_origin_of(url) {
        return http.open(&call).await;
    }

    let other_host = client_without_credentials(http, url)?;
    match other_host.open(&call).await {
        // The other host was sent no token, so the operator must not be told to renew one.
        Err(error) if error.needs_token() => Err(Error::failed(error.message)),
        result => result,
    }
}

/// A client for the origin of `url`. It shares only the proxy and the limits with `http`.
fn client_without_credentials(http: &Http, url: &Url) -> Result<Http> {
    let origin = url.origin().ascii_serialization();
    let address = Address::try_from(origin).context("the file's address")?;
    let no_token = TokenSource::Given("".into());
    let connection = Connection {
        proxy: http.connection.proxy.clone(),
        service_label: "the file's host",
        ..Connection::with_defaults("", address, no_token)?
    };

    let unused_state_dir = Path::new("");
    Ok(Http::new(connection, http.limits, unused_state_dir))
}

/// Refuses a successful reply that holds something other than the requested file.
fn check_reply_is_the_file(call: &Call, status: StatusCode, media_type: &str) -> Result<()> {
    let is_not_ready = status == StatusCode::ACCEPTED;
    let is_sign_in_page = call.refuses_html && file_reply::is_html(media_type);

    if is_not_ready || is_sign_in_page {
        let message = format!("the reply is not the file: it is {status} with {media_type}");
        let hint = "A sign-in page may be in the way, or the agent may not have made the file yet";
        return Err(Error::failed(message).with_hint(hint));
    }
    Ok(())
}

fn too_large(max_bytes: u64) -> Error {
    let limit = text::size(max_bytes);
    let message = format!("the reply was refused: it is over the limit of {limit}");
    Error::new(ErrorKind::TooLarge, message)
}

fn with_size_limit_hint(error: Error) -> Error {
    if error.kind == ErrorKind::TooLarge {
        error.with_hint("MANAGED_AGENT_UI_EXPORT_MAX_BYTES sets the limit")
    } else {
        error
    }
}

fn interrupted(error: reqwest::Error) -> Error {
    let message = format!("the reply was cut: {}", failure::root_cause(&error));
    Error::new(ErrorKind::Interrupted, message)
}

/// The value of a header, or the empty string if the reply has no such header.
fn header_text(response: &Response, name: HeaderName) -> String {
    match response.headers().get(name) {
        Some(value) => String::from_utf8_lossy(value.as_bytes()).into_owned(),
        None => String::new(),
    }
}
