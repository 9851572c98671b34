//! The names that JSON Schema gives to types, and those names in an operator's words.

use serde_json::Value;

/// The name of a value's type. Every number is a "number", even if it is whole.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn is_of_type(value: &Value, type_name: &str) -> bool {
    if type_name == "integer" {
        return value.as_f64().is_some_and(|number| number.fract() == 0.0);
    }

    type_of(value) == type_name
}

/// The words that a message uses for a type. An empty name means that no type is given.
pub fn type_in_words(type_name: &str) -> &str {
    match type_name {
        "string" => "text",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        "array" => "a list",
        "object" => "a group of fields",
        "" => "any value",
        other => other,
    }
}
