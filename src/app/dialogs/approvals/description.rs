//! An approval in words: its tool and its arguments, or else its stage and its payload.

use serde_json::Value;

use crate::{
    assistant::module::gate::Approval,
    json, text,
    widgets::{Line, Role, document},
    workflows::records::masked,
};

const NAME_WIDTH: usize = 60;
const SUMMARY_VALUES: usize = 8;
const SUMMARY_VALUE_WIDTH: usize = 120;

/// The tool's name, or the stage of a step that is not a tool call.
pub fn name(approval: &Approval) -> String {
    match &approval.call {
        Some(call) => tool_name(&call.tool),
        None => approval.stage.clone(),
    }
}

pub fn tool_name(tool: &str) -> String {
    text::clip(&text::safe(tool), NAME_WIDTH).into_owned()
}

/// One line, such as `shell  command: ls · timeout: 5`.
pub fn summary(approval: &Approval) -> Line {
    let values = match &approval.call {
        Some(call) => masked(&call.arguments),
        None => masked(&approval.payload),
    };

    let mut parts = Vec::new();
    if !is_empty(&values) {
        for (path, value) in json::leaves(&values).into_iter().take(SUMMARY_VALUES) {
            let value = json::plain_text(value);
            let value = text::clip(&value, SUMMARY_VALUE_WIDTH);

            if path.steps().is_empty() {
                parts.push(value.into_owned());
            } else {
                parts.push(format!("{path}: {value}"));
            }
        }
    }

    Line::new(Role::Title, name(approval) + "  ").and(Role::Text, parts.join(" · "))
}

/// The whole payload, with one value to a line.
pub fn lines(approval: &Approval) -> Vec<Line> {
    let Some(call) = &approval.call else {
        return section(&approval.stage, &approval.payload);
    };

    let tool = text::safe(&call.tool);
    let mut lines = if is_empty(&call.arguments) {
        vec![Line::new(
            Role::Title,
            format!("Eva wants to call {tool}, with no arguments"),
        )]
    } else {
        section(&format!("Eva wants to call {tool}, with:"), &call.arguments)
    };

    if !is_empty(&call.details) {
        lines.push(Line::default());
        lines.extend(section("The kernel also says:", &call.details));
    }

    lines
}

fn section(heading: &str, values: &Value) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, heading)];
    lines.extend(document::fields(&masked(values)));

    lines
}

fn is_empty(values: &Value) -> bool {
    values.as_object().is_some_and(|fields| fields.is_empty())
}
