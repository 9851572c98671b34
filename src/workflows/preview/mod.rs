//! Turns a downloaded file into text to show in the console. This works for plain text, JSON, CSV
//! and e-mail.

mod email;
mod table;

use std::{path::Path, sync::Arc};

use encoding_rs::{Encoding, UTF_8};

use super::{Services, blocking, query::Query};
use crate::{
    error::Result,
    net::{Progress, download::Download},
    text,
};

/// Nobody reads more than this on a screen. The operator can save the whole file instead.
const MAX_PREVIEW_BYTES: usize = 1 << 20;

const TRUNCATION_NOTE: &str = "\n\n(The preview ends at 1 MB. Save the file to read the rest.)";
const ENCODING_NOTE: &str = "(This file is not UTF-8 and does not name its encoding, \
                             so some of it is lost here. It can be saved whole.)\n\n";

/// A downloaded file, ready for the viewer.
#[derive(Clone, Debug)]
pub struct OpenedFile {
    pub file: Arc<Download>,
    /// `None` if only another program can show this kind of file.
    pub preview: Option<Preview>,
}

/// What the console can show of a file.
#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub text: String,
    /// The files that are attached to an e-mail, or to a letter that it forwards.
    pub attachments: Vec<Arc<Download>>,
}

impl OpenedFile {
    pub async fn with_preview(file: impl Into<Arc<Download>>) -> Result<Self> {
        let file = file.into();

        blocking(move || {
            let preview = of(&file);

            Ok(Self { file, preview })
        })
        .await
    }
}

/// Prepares an e-mail's attachment for the viewer.
#[derive(Debug)]
pub struct OpenAttachment {
    pub file: Arc<Download>,
}

impl Query for OpenAttachment {
    type Output = OpenedFile;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<OpenedFile> {
        OpenedFile::with_preview(self.file).await
    }
}

/// `None` if only another program can show this kind of file.
pub fn of(file: &Download) -> Option<Preview> {
    let mut preview = if has_type(file, "message/rfc822", &["eml"]) {
        email::preview(&file.bytes)?
    } else if has_type(file, "application/pdf", &["pdf"]) || file.media_type.starts_with("image/") {
        return None;
    } else {
        Preview {
            text: format_text_file(file)?,
            attachments: Vec::new(),
        }
    };

    let text = &mut preview.text;
    if text.len() > MAX_PREVIEW_BYTES {
        text.truncate(text.floor_char_boundary(MAX_PREVIEW_BYTES));
        *text += TRUNCATION_NOTE;
    }
    *text = text::unix_newlines(text);

    Some(preview)
}

pub fn is_markdown(file: &Download) -> bool {
    has_type(file, "markdown", &["md", "markdown"])
}

pub fn is_diff(file: &Download) -> bool {
    has_type(file, "x-diff", &["diff", "patch"])
}

/// Whether the file's media type contains `media_type`, or its name has one of `extensions`.
fn has_type(file: &Download, media_type: &str, extensions: &[&str]) -> bool {
    let extension = Path::new(&file.name).extension().unwrap_or_default();

    file.media_type.contains(media_type)
        || extensions
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Decodes the file, and lays it out if it is JSON or CSV. `None` if the file is binary.
fn format_text_file(file: &Download) -> Option<String> {
    let encoding = declared_encoding(&file.media_type).unwrap_or(UTF_8);
    let (content, _, has_invalid_bytes) = encoding.decode(&file.bytes);

    let is_declared_as_text = file.media_type.starts_with("text/");
    if content.contains('\0') || (has_invalid_bytes && !is_declared_as_text) {
        return None;
    }

    let formatted = if content.len() > MAX_PREVIEW_BYTES {
        None
    } else if has_type(file, "json", &["json"]) {
        format_json(&content)
    } else if has_type(file, "csv", &["csv", "tsv"]) {
        table::format(&content)
    } else {
        None
    };

    let note = if has_invalid_bytes { ENCODING_NOTE } else { "" };
    let body = formatted.as_deref().unwrap_or(&content);
    Some(format!("{note}{body}"))
}

/// The encoding that the `charset` parameter of a media type names.
fn declared_encoding(media_type: &str) -> Option<&'static Encoding> {
    let after_name = media_type.split("charset=").nth(1)?;
    let charset = after_name.split(';').next()?.trim_matches('"');

    Encoding::for_label(charset.as_bytes())
}

fn format_json(content: &str) -> Option<String> {
    let value = crate::json::parse_keeping_digits(content).ok()?;
    Some(format!("{value:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICE_TABLE: &str = "товар    │ цена\n螺栓, M8 │ 12";

    fn preview_of(name: &str, media_type: &str, bytes: &[u8]) -> Option<String> {
        let file = Download {
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            bytes: bytes.to_vec(),
        };

        of(&file).map(|preview| preview.text)
    }

    #[test]
    fn a_csv_file_is_shown_as_a_table() {
        let csv = "товар,цена\n\"螺栓, M8\",12\n";

        assert_eq!(
            preview_of("a.csv", "", csv.as_bytes()).unwrap(),
            PRICE_TABLE
        );
    }

    #[test]
    fn a_csv_file_saved_by_a_spreadsheet_gives_the_same_table() {
        let csv = "\u{feff}товар;цена\r\n螺栓, M8;12\r\n";

        assert_eq!(
            preview_of("a", "text/csv", csv.as_bytes()).unwrap(),
            PRICE_TABLE
        );
    }

    #[test]
    fn an_email_shows_decoded_headers_text_and_attachments() {
        let email = "From: =?utf-8?B?0J7RgtC00LXQuw==?= <a@example.org>\r\n\
                     Subject: Hi\r\n\
                     Content-Type: multipart/mixed; boundary=b\r\n\r\n\
                     --b\r\n\
                     Content-Type: text/html\r\n\r\n\
                     <p>Body</p>\r\n\
                     --b\r\n\
                     Content-Type: application/pdf; name=scan.pdf\r\n\r\n\
                     %PDF\r\n\
                     --b--\r\n";

        let preview = preview_of("x", "message/rfc822", email.as_bytes()).unwrap();

        let expected = "From     Отдел <a@example.org>\n\
                        Subject  Hi\n\
                        Attached scan.pdf (4 B)\n\n\
                        Body";
        assert!(preview.starts_with(expected), "{preview}");
    }

    #[test]
    fn text_is_decoded_with_its_declared_charset() {
        let preview = preview_of("a.txt", "text/plain; charset=windows-1251", b"\xc4\xe0");

        assert_eq!(preview.unwrap(), "Да");
    }

    #[test]
    fn json_is_indented() {
        let preview = preview_of("a", "application/json", br#"{"a":1}"#);

        assert_eq!(preview.unwrap(), "{\n  \"a\": 1\n}");
    }

    #[test]
    fn pdf_and_binary_files_have_no_preview() {
        assert_eq!(
            preview_of("scan.pdf", "application/octet-stream", b"%PDF-1.4"),
            None
        );
        assert_eq!(preview_of("blob", "", b"\x89\xff\x00"), None);
    }
}
