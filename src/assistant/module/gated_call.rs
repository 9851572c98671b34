//! Finds the tool and its arguments in a payload that the kernel has sent to the gate.

use serde_json::{Value, json};

use crate::{
    config::{Dialect, dialect::Pointers, module::TOOL_CALL_STAGE},
    json,
};

/// A tool call that the kernel asks about. Its three parts together hold the whole payload.
#[derive(Clone, Debug, PartialEq)]
pub struct GatedCall {
    pub tool: String,
    pub arguments: Value,
    /// The rest of the payload, such as the chat that the call was made in.
    pub details: Value,
}

impl GatedCall {
    /// Returns `None` for another stage, and for a payload that names no tool.
    pub fn read(stage: &str, payload: &Value, dialect: &Dialect) -> Option<Self> {
        if stage != TOOL_CALL_STAGE {
            return None;
        }

        let mut details = payload.clone();
        let name = take(&mut details, &dialect.module.payload_name)?;
        let tool = name.as_str().filter(|tool| !tool.is_empty())?;
        let arguments = take(&mut details, &dialect.module.payload_arguments);

        Some(Self {
            tool: tool.to_owned(),
            arguments: arguments.unwrap_or_else(|| json!({})),
            details,
        })
    }
}

/// Removes the value at the first of the pointers that leads to one, and returns it.
fn take(payload: &mut Value, pointers: &Pointers) -> Option<Value> {
    let path = pointers
        .iter()
        .find_map(|pointer| json::locate(payload, pointer))?;
    let value = path.get(payload)?.clone();

    path.put(payload, None);
    Some(value)
}
