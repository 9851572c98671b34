//! The content of the OpenAPI file at one moment, and the content that a change leads to.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    splice::{Spliced, splice},
    syntax::Syntax,
};
use crate::{
    cards::openapi::OpenApiVersion,
    error::{Error, Result},
    files::{self, sha256},
    json::plain_text,
};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file as it was at one moment.
#[derive(Debug)]
pub struct DocumentSnapshot {
    /// `None` while there is no file.
    pub bytes: Option<Vec<u8>>,
    /// The SHA-256 of the bytes.
    pub digest: String,
    pub document: Value,
    /// The decoded bytes, without a byte order mark.
    text: String,
    syntax: Syntax,
}

/// What the file loses, as a side effect, when a change is written.
pub enum FormattingLoss {
    /// These comments were inside a part that is removed or replaced.
    Comments(Vec<String>),
    /// The whole file is rewritten, so all comments and anchors are lost.
    WholeLayout,
}

impl DocumentSnapshot {
    /// Parses the bytes of the file at `path`. A missing or blank file starts a new document.
    pub(super) fn parse(path: &Path, bytes: Option<Vec<u8>>) -> Result<Self> {
        let content = bytes.as_deref().unwrap_or_default();
        let text = files::decode(content, path)?;
        let syntax = Syntax::of_file(path);

        let document = if is_blank(&text) {
            new_document(path)
        } else {
            let parsed = syntax.parse(&text);
            parsed.map_err(|reason| Error::failed(reason).context(path.display()))?
        };

        if OpenApiVersion::of(&document).is_none() {
            return Err(unsupported_version(path, &document));
        }

        Ok(Self {
            digest: sha256(content),
            bytes,
            document,
            text,
            syntax,
        })
    }

    /// The file as it would be with `document` in it, and the formatting that it would lose.
    pub(super) fn with_document(&self, document: Value) -> Result<(Self, Option<FormattingLoss>)> {
        let (text, loss) = self.text_for(&document)?;

        let mark = if self.has_byte_order_mark() {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        let bytes = format!("{mark}{text}").into_bytes();

        let snapshot = Self {
            digest: sha256(&bytes),
            bytes: Some(bytes),
            document,
            text,
            syntax: self.syntax,
        };
        Ok((snapshot, loss))
    }

    /// Edits the text in place if that gives exactly `document`, and otherwise rewrites all of it.
    fn text_for(&self, document: &Value) -> Result<(String, Option<FormattingLoss>)> {
        if let Some(Spliced {
            text,
            lost_comments,
        }) = self.edit_in_place(document)
            && self.parses_as(&text, document)
        {
            if lost_comments.is_empty() {
                return Ok((text, None));
            }
            return Ok((text, Some(FormattingLoss::Comments(lost_comments))));
        }

        let text = self.render_whole(document);
        if !self.parses_as(&text, document) {
            return Err(Error::failed(
                "nothing was written, because saving this change would alter other values",
            ));
        }
        Ok((text, Some(FormattingLoss::WholeLayout)))
    }

    fn edit_in_place(&self, document: &Value) -> Option<Spliced> {
        if !is_blank(&self.text) {
            return splice(&self.text, &self.document, document, self.syntax);
        }

        // The file holds only comments, and the new document goes below them.
        let mut text = String::new();
        for line in self.text.trim().lines() {
            text += line;
            text += "\n";
        }
        text += &self.render_whole(document);

        Some(Spliced {
            text,
            lost_comments: Vec::new(),
        })
    }

    fn render_whole(&self, document: &Value) -> String {
        self.syntax.render(document) + "\n"
    }

    fn parses_as(&self, text: &str, document: &Value) -> bool {
        self.syntax
            .parse(text)
            .is_ok_and(|parsed| parsed == *document)
    }

    fn has_byte_order_mark(&self) -> bool {
        let content = self.bytes.as_deref().unwrap_or_default();
        content.starts_with(BYTE_ORDER_MARK.as_bytes())
    }
}

/// Says what `document` is, given that it is not OpenAPI 3.0 or 3.1.
fn unsupported_version(path: &Path, document: &Value) -> Error {
    let file = path.display();

    if let Some(version) = document["openapi"].as_str() {
        let message = format!("{file} is OpenAPI {version}, which is not supported");
        return Error::failed(message).with_hint("The console edits OpenAPI 3.0 and 3.1");
    }
    if let Some(version) = document.get("swagger") {
        let version = plain_text(version);
        let message = format!("{file} is Swagger {version}, not OpenAPI 3.0 or 3.1");
        return Error::failed(message).with_hint("Convert it to OpenAPI 3 first");
    }

    let message = match &document["openapi"] {
        Value::Number(version) => format!("{file} gives its version as the number {version}"),
        _ => format!("{file} is not OpenAPI 3.0 or 3.1"),
    };
    Error::failed(message).with_hint("Its openapi field must be text such as \"3.1.0\"")
}

/// An API with no paths, named after its file.
fn new_document(path: &Path) -> Value {
    let title = path.file_stem().unwrap_or_default().to_string_lossy();

    json!({"openapi": "3.1.0", "info": {"title": title, "version": "0.1.0"}, "paths": {}})
}

/// Whether `text` holds nothing but comments and white space.
fn is_blank(text: &str) -> bool {
    text.lines()
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with('#'))
}
