//! The source files of the sample cases, which are generated from the cases themselves.

use serde_json::Value;

use super::sample::SampleCase;
use crate::json;

/// The document that a case is about.
#[derive(Clone)]
pub struct SourceFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl SourceFile {
    pub fn generate(case_id: &str, sample: &SampleCase) -> Self {
        let fields = Value::Object(sample.fields.clone());
        let text = match sample.source_extension.as_str() {
            "eml" => email(&sample.title, &sample.text),
            "csv" => fields_as_csv(&fields),
            "json" => fields.to_string(),
            "pdf" => pdf(&format!("Sample scan of case {case_id}")),
            _ => sample.text.clone(),
        };

        Self {
            name: format!("{case_id}.{}", sample.source_extension),
            bytes: text.into_bytes(),
        }
    }
}

fn email(subject: &str, body: &str) -> String {
    format!(
        "From: sender@example.org\r\n\
         To: intake@example.org\r\n\
         Subject: {subject}\r\n\
         Content-Type: text/plain; charset=utf-8\r\n\
         \r\n\
         {body}\r\n"
    )
}

fn fields_as_csv(fields: &Value) -> String {
    let mut csv = "field;value\r\n".to_owned();
    for (path, value) in json::leaves(fields) {
        csv += &format!("{path};{}\r\n", json::plain_text(value));
    }
    csv
}

/// A PDF file of one page, which shows one line of ASCII text.
fn pdf(line: &str) -> String {
    // These PDF operators draw the line in an 18-point font, near the top left corner.
    let content = format!("BT /F1 18 Tf 72 760 Td ({line}) Tj ET");
    let content_length = content.len();
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R \
         /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {content_length} >>\nstream\n{content}\nendstream"),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ];

    // The cross-reference table has a fixed first entry, and then the byte offset of each object.
    let mut body = "%PDF-1.4\n".to_owned();
    let mut cross_references = "xref\n0 6\n0000000000 65535 f \n".to_owned();
    for (number, object) in (1..).zip(objects) {
        cross_references += &format!("{:010} 00000 n \n", body.len());
        body += &format!("{number} 0 obj\n{object}\nendobj\n");
    }

    let table_offset = body.len();
    let trailer = format!("trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{table_offset}\n%%EOF\n");

    format!("{body}{cross_references}{trailer}")
}
