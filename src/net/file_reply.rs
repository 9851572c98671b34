//! Tells from a reply what a downloaded file is called, and whether it is the file at all.

use mail_parser::{MessageParser, MimeHeaders};

/// What marks a page that asks its reader to sign in, or that leads to such a page.
const SIGN_IN_MARKS: [&str; 12] = [
    "<form",
    "<script",
    "http-equiv=\"refresh",
    "password",
    "sign in",
    "sign-in",
    "signin",
    "sign on",
    "sign-on",
    "log in",
    "login",
    "authenticat",
];

/// The file name in a `Content-Disposition` header, whose syntax is that of mail.
pub fn file_name(disposition: &str) -> Option<String> {
    let header = format!("Content-Disposition: {disposition}\r\n\r\n");
    let message = MessageParser::new().parse_headers(&header)?;
    let parameters = message.content_disposition()?.attributes()?;

    // A name may be given twice: encoded, and in plain ASCII for old clients.
    let name = parameters
        .iter()
        .filter(|parameter| parameter.name == "filename")
        .max_by_key(|parameter| !parameter.value.is_ascii())?;
    Some(name.value.to_string())
}

pub fn is_html(media_type: &str) -> bool {
    media_type.starts_with("text/html") || media_type.starts_with("application/xhtml+xml")
}

pub fn looks_like_sign_in_page(html: &[u8]) -> bool {
    let html = String::from_utf8_lossy(html).to_lowercase();

    SIGN_IN_MARKS.iter().any(|mark| html.contains(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoded_file_name_is_preferred() {
        let header = "attachment; filename=\"a.pdf\"; filename*=UTF-8''%D1%8F.pdf";

        assert_eq!(file_name(header).unwrap(), "я.pdf");
    }

    #[test]
    fn the_encoded_file_name_may_come_first_and_in_another_charset() {
        let header = "attachment; filename*=iso-8859-1'en'%A3.pdf; filename=\"a.pdf\"";

        assert_eq!(file_name(header).unwrap(), "£.pdf");
    }

    #[test]
    fn the_parameter_may_be_written_in_capitals() {
        let header = "attachment; FILENAME=\"a b.pdf\"";

        assert_eq!(file_name(header).unwrap(), "a b.pdf");
    }

    #[test]
    fn a_quoted_name_may_hold_a_semicolon_and_quotes() {
        let header = r#"attachment; filename="act; \"final\".pdf""#;

        assert_eq!(file_name(header).unwrap(), "act; \"final\".pdf");
    }

    #[test]
    fn a_header_may_name_no_file() {
        assert_eq!(file_name("inline"), None);
    }
}
