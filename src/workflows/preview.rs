//! Showing a file inside the console, when it is text, JSON, CSV or an e-mail.

use std::{path::Path, sync::Arc};

use encoding_rs::{Encoding, UTF_8};
use mail_parser::{Address, MessageParser, MimeHeaders};

use crate::{error::Result, net::download::Download, text, workflows::blocking};

/// More than this is not read on a screen; the whole file can be saved.
const SHOWN_BYTES: usize = 1 << 20;
const COLUMN_LIMIT: usize = 40;

/// A downloaded file, ready for the viewer.
#[derive(Clone, Debug)]
pub struct OpenedFile {
    pub file: Arc<Download>,
    /// The file as text, if it can be shown as text.
    pub preview: Option<String>,
}

impl OpenedFile {
    pub async fn with_preview(file: Download) -> Result<Self> {
        blocking(move || {
            let preview = text(&file);

            Ok(Self {
                file: Arc::new(file),
                preview,
            })
        })
        .await
    }
}

/// `None` for a file that needs another program.
pub fn text(file: &Download) -> Option<String> {
    let extension = Path::new(&file.name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is = |media_type: &str, extensions: &[&str]| {
        file.media_type.contains(media_type) || extensions.contains(&&*extension)
    };
    let mut shown = if is("message/rfc822", &["eml"]) {
        mail(&file.bytes)?
    } else if is("application/pdf", &["pdf"]) || file.media_type.starts_with("image/") {
        return None;
    } else {
        let charset = file
            .media_type
            .split("charset=")
            .nth(1)
            .and_then(|rest| rest.split(';').next());
        let encoding =
            charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
        let (decoded, _, damaged) = encoding.unwrap_or(UTF_8).decode(&file.bytes);
        if decoded.contains('\0') || (damaged && !file.media_type.starts_with("text/")) {
            return None;
        }
        let fits = decoded.len() <= SHOWN_BYTES;
        let laid_out = match () {
            () if fits && is("json", &["json"]) => {
                serde_json::from_str::<serde_json::Value>(&decoded)
                    .ok()
                    .map(|json| format!("{json:#}"))
            }
            () if fits && is("csv", &["csv", "tsv"]) => table(&decoded),
            () => None,
        };
        let note = if damaged {
            "(This file is not UTF-8 and does not name its encoding, so some of it is lost here. It can be saved whole.)\n\n"
        } else {
            ""
        };
        note.to_owned() + laid_out.as_deref().unwrap_or(&decoded)
    };
    if shown.len() > SHOWN_BYTES {
        shown.truncate(shown.floor_char_boundary(SHOWN_BYTES));
        shown += "\n\n(The preview ends at 1 MB. Save the file to read the rest.)";
    }
    Some(text::unix_newlines(&shown))
}

fn table(csv: &str) -> Option<String> {
    let head = || csv.lines().take(5).flat_map(str::bytes);
    let delimiter = [b',', b'\t', b';']
        .into_iter()
        .max_by_key(|mark| head().filter(|byte| byte == mark).count())?;
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(csv.as_bytes());
    let records: Vec<csv::StringRecord> = reader.records().collect::<Result<_, _>>().ok()?;
    let mut widths = vec![0; records.iter().map(csv::StringRecord::len).max()?];
    for (column, cell) in records.iter().flat_map(|record| record.iter().enumerate()) {
        widths[column] = text::width(cell).clamp(widths[column], COLUMN_LIMIT);
    }
    // A long cell pushes its row out of line rather than lose its end.
    let cell =
        |(cell, width): (&str, &usize)| text::pad(&text::safe(cell), text::width(cell).max(*width));
    let line = |record: &csv::StringRecord| {
        record
            .iter()
            .zip(&widths)
            .map(cell)
            .collect::<Vec<_>>()
            .join(" │ ")
    };
    Some(
        records
            .iter()
            .map(|record| line(record).trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

fn mail(bytes: &[u8]) -> Option<String> {
    let message = MessageParser::default().parse(bytes)?;
    let people = |address: &Address| {
        let each =
            address.iter().map(
                |one| match (one.name(), one.address().unwrap_or_default()) {
                    (Some(name), mailbox) => format!("{name} <{mailbox}>"),
                    (None, mailbox) => mailbox.to_owned(),
                },
            );
        each.collect::<Vec<_>>().join(", ")
    };
    let headers = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        (
            "Date",
            message.date().map(mail_parser::DateTime::to_rfc3339),
        ),
        ("Subject", message.subject().map(str::to_owned)),
    ];
    let attached = message.attachments().map(|part| {
        let name = part.attachment_name().unwrap_or("unnamed");
        (
            "Attached",
            Some(format!("{name} ({})", text::size(part.len() as u64))),
        )
    });
    let head = headers
        .into_iter()
        .chain(attached)
        .filter_map(|(name, value)| Some(format!("{name:<9}{}\n", text::safe(&value?))));
    let bodies = (0..message.text_body_count()).filter_map(|part| message.body_text(part));
    Some(format!(
        "{}\n{}",
        head.collect::<String>(),
        bodies.collect::<Vec<_>>().join("\n")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, media_type: &str, bytes: &[u8]) -> Option<String> {
        text(&Download {
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            bytes: bytes.to_vec(),
        })
    }

    #[test]
    fn a_csv_is_a_table_however_it_was_saved() {
        let clean = shown("a.csv", "", "товар,цена\n\"螺栓, M8\",12\n".as_bytes());
        assert_eq!(clean.as_deref(), Some("товар    │ цена\n螺栓, M8 │ 12"));
        assert_eq!(
            shown(
                "a",
                "text/csv",
                "\u{feff}товар;цена\r\n螺栓, M8;12\r\n".as_bytes()
            ),
            clean
        );
    }

    #[test]
    fn an_email_shows_decoded_headers_text_and_attachments() {
        let letter = "From: =?utf-8?B?0J7RgtC00LXQuw==?= <a@example.org>\r\nSubject: Hi\r\n\
            Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: text/html\r\n\r\n<p>Body</p>\r\n\
            --b\r\nContent-Type: application/pdf; name=scan.pdf\r\n\r\n%PDF\r\n--b--\r\n";
        let text = shown("x", "message/rfc822", letter.as_bytes()).unwrap();
        assert!(
            text.starts_with(
                "From     Отдел <a@example.org>\nSubject  Hi\nAttached scan.pdf (4 B)\n\nBody"
            ),
            "{text}"
        );
    }

    #[test]
    fn text_follows_its_charset_and_other_files_are_not_previewed() {
        assert_eq!(
            shown("a.txt", "text/plain; charset=windows-1251", b"\xc4\xe0").unwrap(),
            "Да"
        );
        assert_eq!(
            shown("a", "application/json", br#"{"a":1}"#).unwrap(),
            "{\n  \"a\": 1\n}"
        );
        assert_eq!(
            shown("scan.pdf", "application/octet-stream", b"%PDF-1.4"),
            None
        );
        assert_eq!(shown("blob", "", b"\x89\xff\x00"), None);
    }
}
