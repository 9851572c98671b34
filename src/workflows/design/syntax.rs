//! Reading YAML or JSON, and writing a value as either.

use serde_json::Value;

use crate::json;

const DEPTH_LIMIT: usize = 100;
const NODE_LIMIT: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Yaml,
    Json,
}

impl Syntax {
    pub fn parse(self, text: &str) -> Result<Value, String> {
        if self == Self::Json {
            return json::parse_strictly(text).map_err(|fault| fault.to_string());
        }
        // `no` and `on` are words in an API, and a large one is far past the default budget.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            emit_comments: false,
            budget: serde_saphyr::budget! {
                max_nodes: NODE_LIMIT, max_events: 2 * NODE_LIMIT, max_depth: DEPTH_LIMIT, enforce_alias_anchor_ratio: false,
            },
        };
        // As a stream, since a last `---` starts no document that anyone means.
        let mut documents: Vec<Value> =
            serde_saphyr::from_str_multiple_with_options(text, options).map_err(|fault| fault.to_string())?;
        documents.retain(|document| !document.is_null());
        if documents.len() > 1 {
            return Err("it holds several YAML documents, and an API is one".to_owned());
        }
        Ok(documents.pop().unwrap_or_default())
    }

    /// With no newline at its end.
    pub fn render(self, value: &Value) -> String {
        match self {
            Self::Json => format!("{value:#}"),
            Self::Yaml => {
                let options = serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
                serde_saphyr::to_string_with_options(value, options)
                    .unwrap_or_else(|_| value.to_string())
                    .trim_end()
                    .to_owned()
            }
        }
    }
}
