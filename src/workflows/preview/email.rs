//! Shows an e-mail as text: its main headers, its attachments, its body and any forwarded letters.

use std::sync::Arc;

use mail_parser::{
    Addr, Address, DateTime, Message, MessageParser, MessagePart, MimeHeaders, PartType,
};

use super::{MAX_PREVIEW_BYTES, Preview};
use crate::{files, net::download::Download, text};

const HEADER_NAME_WIDTH: usize = 9;
/// The width to which an HTML body and its tables are laid out.
const HTML_WIDTH: usize = 120;
/// A letter that is forwarded more deeply than this is only listed as an attachment.
const MAX_FORWARDING_DEPTH: usize = 5;

pub fn preview(bytes: &[u8]) -> Option<Preview> {
    let message = MessageParser::default().parse(bytes)?;

    let mut preview = Preview::default();
    add_letter(&message, 0, &mut preview);

    Some(preview)
}

fn add_letter(message: &Message, depth: usize, preview: &mut Preview) {
    preview.text += &format_headers(message);

    let mut forwarded_letters = Vec::new();
    for part in message.attachments() {
        match part.message() {
            Some(letter) if depth < MAX_FORWARDING_DEPTH => forwarded_letters.push(letter),
            _ => add_attachment(part, preview),
        }
    }

    preview.text += "\n";
    preview.text += &format_body(message);

    for letter in forwarded_letters {
        preview.text += "\n\n--- Forwarded letter ---\n";
        add_letter(letter, depth + 1, preview);
    }
}

fn add_attachment(part: &MessagePart, preview: &mut Preview) {
    let name = part.attachment_name().unwrap_or("unnamed");
    let size = text::size(part.len() as u64);
    preview.text += &header_line("Attached", &format!("{name} ({size})"));

    // The parser has turned a text part into UTF-8, so its declared charset is left out.
    let media_type = match part.content_type() {
        Some(declared) => format!(
            "{}/{}",
            declared.ctype(),
            declared.subtype().unwrap_or_default()
        ),
        None => String::new(),
    };

    preview.attachments.push(Arc::new(Download {
        name: files::local_name(name),
        media_type,
        bytes: part.contents().to_vec(),
    }));
}

/// The letter's text. If that is blank, as some senders leave it, the letter's HTML is used.
fn format_body(message: &Message) -> String {
    let text = format_parts(message.text_bodies());

    if text.trim().is_empty() {
        format_parts(message.html_bodies())
    } else {
        text
    }
}

fn format_parts<'a>(parts: impl Iterator<Item = &'a MessagePart<'a>>) -> String {
    let mut texts = Vec::new();

    for part in parts {
        match &part.body {
            PartType::Text(text) => texts.push(text.to_string()),
            PartType::Html(html) => texts.push(html_as_text(html)),
            _ => {}
        }
    }

    texts.join("\n")
}

fn html_as_text(html: &str) -> String {
    if html.len() > MAX_PREVIEW_BYTES {
        return "(The HTML text is over 1 MB. Save the file to read it.)".to_owned();
    }

    let converter = html2text::config::plain().allow_width_overflow();
    match converter.string_from_read(html.as_bytes(), HTML_WIDTH) {
        Ok(text) => text,
        Err(error) => {
            format!("(The HTML text cannot be shown: {error}. Save the file to read it.)")
        }
    }
}

fn format_headers(message: &Message) -> String {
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

    head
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

    /// The preview of a letter whose headers continue with `rest`.
    fn preview_of(rest: &str) -> Preview {
        let letter = format!("From: a@example.org\n{rest}").replace('\n', "\r\n");

        preview(letter.as_bytes()).unwrap()
    }

    fn text_of_html(html: &str) -> String {
        preview_of(&format!("Content-Type: text/html\n\n{html}")).text
    }

    #[test]
    fn the_cells_of_an_html_table_stay_apart() {
        let text = text_of_html("<table><tr><td>731</td><td>500</td></tr></table>");

        assert!(text.contains("731│500"), "{text}");
    }

    #[test]
    fn a_link_shows_its_address() {
        let text = text_of_html(r#"<p>Pay <a href="https://example.org/i/7">here</a></p>"#);

        assert!(text.contains("https://example.org/i/7"), "{text}");
    }

    #[test]
    fn a_blank_text_part_gives_way_to_the_html_part() {
        let text = preview_of(
            "Content-Type: multipart/alternative; boundary=b\n\n\
                 --b\nContent-Type: text/plain\n\n\n\
                 --b\nContent-Type: text/html\n\n<p>The body</p>\n--b--\n",
        )
        .text;

        assert!(text.contains("The body"), "{text}");
    }

    #[test]
    fn a_forwarded_letter_is_shown_and_its_attachment_can_be_opened() {
        let preview = preview_of(
            "Content-Type: multipart/mixed; boundary=outer\n\n\
                 --outer\nContent-Type: text/plain\n\nSee below\n\
                 --outer\nContent-Type: message/rfc822\n\n\
                 From: b@example.org\nContent-Type: multipart/mixed; boundary=inner\n\n\
                 --inner\nContent-Type: text/plain\n\nThe original\n\
                 --inner\nContent-Type: application/pdf; name=\"../scan.pdf\"\n\n%PDF\n\
                 --inner--\n--outer--\n",
        );

        assert!(preview.text.contains("The original"), "{}", preview.text);
        assert_eq!(preview.attachments[0].name, "scan.pdf");
        assert_eq!(preview.attachments[0].bytes, b"%PDF");
    }
}
