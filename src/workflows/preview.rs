//! Turns a downloaded file into text to show in the console. This works for plain text, JSON, CSV
//! and e-mail.

use std::{path::Path, sync::Arc};

use csv::StringRecord;
use encoding_rs::{Encoding, UTF_8};
use mail_parser::{Addr, Address, DateTime, MessageParser, MimeHeaders};

use crate::{error::Result, net::download::Download, text, workflows::blocking};

/// Nobody reads more than this on a screen. The operator can save the whole file instead.
const MAX_PREVIEW_BYTES: usize = 1 << 20;
const MAX_COLUMN_WIDTH: usize = 40;
/// How many lines of a CSV file are used to guess its delimiter.
const DELIMITER_SAMPLE_LINES: usize = 5;
const HEADER_NAME_WIDTH: usize = 9;

const TRUNCATION_NOTE: &str = "\n\n(The preview ends at 1 MB. Save the file to read the rest.)";
const ENCODING_NOTE: &str = "(This file is not UTF-8 and does not name its encoding, \
                             so some of it is lost here. It can be saved whole.)\n\n";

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
            let preview = preview_text(&file);

            Ok(Self {
                file: Arc::new(file),
                preview,
            })
        })
        .await
    }
}

/// The text to show for `file`. `None` if only another program can show this kind of file.
pub fn preview_text(file: &Download) -> Option<String> {
    let mut preview = if has_type(file, "message/rfc822", &["eml"]) {
        format_email(&file.bytes)?
    } else if has_type(file, "application/pdf", &["pdf"]) || file.media_type.starts_with("image/") {
        return None;
    } else {
        format_text_file(file)?
    };

    if preview.len() > MAX_PREVIEW_BYTES {
        preview.truncate(preview.floor_char_boundary(MAX_PREVIEW_BYTES));
        preview += TRUNCATION_NOTE;
    }
    Some(text::unix_newlines(&preview))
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
        format_csv(&content)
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

/// Lays out CSV as a table with aligned columns.
fn format_csv(content: &str) -> Option<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(guess_delimiter(content)?)
        .from_reader(content.as_bytes());
    let rows: Vec<StringRecord> = reader.records().collect::<Result<_, _>>().ok()?;

    let column_count = rows.iter().map(StringRecord::len).max()?;
    let mut widths = vec![0; column_count];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = text::width(cell).clamp(*width, MAX_COLUMN_WIDTH);
        }
    }

    let lines: Vec<String> = rows.iter().map(|row| format_row(row, &widths)).collect();
    Some(lines.join("\n"))
}

/// Picks the delimiter that occurs most often in the first lines.
fn guess_delimiter(content: &str) -> Option<u8> {
    let occurrences = |delimiter: &u8| {
        let sample = content
            .lines()
            .take(DELIMITER_SAMPLE_LINES)
            .flat_map(str::bytes);
        sample.filter(|byte| byte == delimiter).count()
    };

    [b',', b'\t', b';'].into_iter().max_by_key(occurrences)
}

fn format_row(row: &StringRecord, column_widths: &[usize]) -> String {
    let mut cells = Vec::new();
    for (cell, &column_width) in row.iter().zip(column_widths) {
        // A cell that is wider than its column is not cut. It pushes the rest of its row along.
        let width = text::width(cell).max(column_width);
        cells.push(text::pad(&text::safe(cell), width));
    }

    cells.join(" │ ").trim_end().to_owned()
}

/// Shows an e-mail's main headers, the names of its attachments, and its text.
fn format_email(bytes: &[u8]) -> Option<String> {
    let message = MessageParser::default().parse(bytes)?;
    let headers = [
        ("From", message.from().map(format_mailboxes)),
        ("To", message.to().map(format_mailboxes)),
        ("Cc", message.cc().map(format_mailboxes)),
        ("Date", message.date().map(DateTime::to_rfc3339)),
        ("Subject", message.subject().map(str::to_owned)),
    ];

    let mut head = String::new();
    for (name, value) in headers {
        if let Some(value) = value {
            head += &header_line(name, &value);
        }
    }
    for attachment in message.attachments() {
        let name = attachment.attachment_name().unwrap_or("unnamed");
        let size = text::size(attachment.len() as u64);
        head += &header_line("Attached", &format!("{name} ({size})"));
    }

    let bodies: Vec<_> = (0..message.text_body_count())
        .filter_map(|index| message.body_text(index))
        .collect();
    Some(format!("{head}\n{}", bodies.join("\n")))
}

fn header_line(name: &str, value: &str) -> String {
    format!("{name:<HEADER_NAME_WIDTH$}{}\n", text::safe(value))
}

fn format_mailboxes(mailboxes: &Address) -> String {
    let formatted: Vec<String> = mailboxes.iter().map(format_mailbox).collect();
    formatted.join(", ")
}

fn format_mailbox(mailbox: &Addr) -> String {
    let address = mailbox.address().unwrap_or_default();

    match mailbox.name() {
        Some(name) => format!("{name} <{address}>"),
        None => address.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICE_TABLE: &str = "товар    │ цена\n螺栓, M8 │ 12";

    fn preview_of(name: &str, media_type: &str, bytes: &[u8]) -> Option<String> {
        preview_text(&Download {
            name: name.to_owned(),
            media_type: media_type.to_owned(),
            bytes: bytes.to_vec(),
        })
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
