//! Fetching a file within the time and size limits.

use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use tokio::time::timeout;

use super::{Call, Http, failure, http::read_chunks};
use crate::{error::Result, files};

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
        let mut bytes = Vec::new();
        read_chunks(response, http.limits.download_bytes, |chunk| {
            bytes.extend_from_slice(chunk);
            Ok(())
        })
        .await?;
        Ok(Download { name: files::local_name(name.as_deref().unwrap_or(default_name)), media_type, bytes })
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
