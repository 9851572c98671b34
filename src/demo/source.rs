//! The sample cases' source files, made from the cases themselves.

use serde_json::Value;

use super::agent::Case;
use crate::json;

/// Its name and bytes.
pub fn of(case: &Case) -> (String, Vec<u8>) {
    if let Some(replacement) = &case.replacement {
        return replacement.clone();
    }
    let (sample, id) = (&case.sample, json::plain(&case.json["id"]));
    let fields = Value::Object(sample.fields.clone());
    let text = match sample.source.as_str() {
        "eml" => format!(
            "From: sender@example.org\r\nTo: intake@example.org\r\nSubject: {}\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n{}\r\n",
            sample.title, sample.text
        ),
        "csv" => {
            let rows = json::leaves(&fields)
                .into_iter()
                .map(|(path, value)| format!("{path};{}\r\n", json::plain(value)));
            format!("field;value\r\n{}", rows.collect::<String>())
        }
        "json" => fields.to_string(),
        "pdf" => pdf(&format!("Sample scan of case {id}")),
        _ => sample.text.clone(),
    };
    (format!("{id}.{}", sample.source), text.into_bytes())
}

/// One page with one line of ASCII on it.
fn pdf(line: &str) -> String {
    let content = format!("BT /F1 18 Tf 72 760 Td ({line}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>".to_owned(),
        format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    let (mut file, mut index) = (
        "%PDF-1.4\n".to_owned(),
        "xref\n0 6\n0000000000 65535 f \n".to_owned(),
    );
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}{index}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        file.len()
    )
}
