//! The OpenAPI Initiative's JSON Schemas, which check the structure of a document.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::OpenApiVersion;
use crate::{form::Schema, json::Path};

static SCHEMA_3_0: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(parse(include_str!("../../../assets/openapi/3.0.json"))));

static SCHEMA_3_1: LazyLock<Schema> = LazyLock::new(|| {
    // The published schema does not check Schema Objects, and leaves that to a JSON Schema
    // dialect. This puts in the default dialect, which is JSON Schema 2020-12.
    let text = include_str!("../../../assets/openapi/3.1.json")
        .replace(
            r##""$dynamicRef": "#meta""##,
            r#""$ref": "https://json-schema.org/draft/2020-12/schema""#,
        )
        .replace(r#""$dynamicAnchor": "meta","#, "");

    // The specification lets a URL be relative.
    let text = text.replace(r#""format": "uri""#, r#""format": "uri-reference""#);

    let mut schema = parse(&text);
    correct_3_1(&mut schema);
    Schema::new(schema)
});

/// The JSON Schema for the version of OpenAPI that `document` declares.
pub fn schema_for(document: &Value) -> Option<&'static Schema> {
    match OpenApiVersion::of(document)? {
        OpenApiVersion::V3_0 => Some(&SCHEMA_3_0),
        OpenApiVersion::V3_1 => Some(&SCHEMA_3_1),
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Corrects the definitions in which the published schema refuses what the specification allows.
fn correct_3_1(schema: &mut Value) {
    let mut define = |pointer: &str, definition: Option<Value>| {
        let path = Path::from_pointer(schema, &format!("/$defs/{pointer}"));
        path.put(schema, definition);
    };

    // A server's URL is a template, which may have `{variables}`.
    define("server/properties/url", Some(json!({"type": "string"})));

    // A path item may have fields beside its `$ref`.
    let reference = json!({"type": "string", "format": "uri-reference"});
    let path_item = json!({"$ref": "#/$defs/path-item"});
    define("path-item/properties/$ref", Some(reference));
    define("path-item-or-reference", Some(path_item));

    // A link has a `server` and no `body`, and its parameters may be constants of any type.
    let server = json!({"$ref": "#/$defs/server"});
    define("link/properties/server", Some(server));
    define("link/properties/body", None);
    define(
        "link/properties/parameters",
        Some(json!({"type": "object"})),
    );

    // An extension of a callback is not a path item.
    define("callbacks/patternProperties", Some(json!({"^x-": true})));
}
