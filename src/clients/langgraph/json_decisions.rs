//! Reads decisions on tool calls that the operator wrote as JSON, in the graph's own format.

use serde_json::{Value, json};

use super::approval::{Approval, Convention, field};
use crate::{
    error::{Error, Result},
    model::approval::{DecisionKind, ToolDecision, ToolRequest},
};

impl Approval {
    /// The decision on each call. An error names the first decision that is wrong.
    pub fn decisions_in(&self, answer: &Value) -> Result<Vec<ToolDecision>> {
        let entries = self.entries_in(answer)?;
        self.require_count(entries.len())?;

        let mut decisions = Vec::new();
        for (index, (entry, request)) in entries.iter().zip(&self.requests).enumerate() {
            let decision = match self.convention {
                Convention::AgentInbox => read_inbox_response(entry, request),
                Convention::Middleware { .. } | Convention::PerCall { .. } => {
                    read_middleware_decision(entry, request)
                }
            };

            let name = format!("decision {} ({})", index + 1, request.name);
            decisions.push(decision.map_err(|error| error.context(name))?);
        }
        Ok(decisions)
    }

    fn entries_in<'a>(&self, answer: &'a Value) -> Result<&'a [Value]> {
        let for_each_call = |kind: &str| vec![json!({"type": kind}); self.requests.len()];

        let (list, example) = match self.convention {
            Convention::PerCall { .. } => return Ok(std::slice::from_ref(answer)),
            Convention::AgentInbox => (answer, json!(for_each_call("accept"))),
            Convention::Middleware { .. } => (
                &answer["decisions"],
                json!({"decisions": for_each_call("approve")}),
            ),
        };

        match list.as_array() {
            Some(entries) => Ok(entries),
            None => Err(Error::failed(format!(
                "the answer to this approval must look like {example}"
            ))),
        }
    }
}

fn read_inbox_response(entry: &Value, request: &ToolRequest) -> Result<ToolDecision> {
    match entry["type"].as_str() {
        Some("accept") => Ok(ToolDecision::Approve),
        Some("edit") => read_edit(&entry["args"], "args", "action", request),
        Some("ignore") => Ok(ToolDecision::Reject { message: None }),
        Some("response") => read_response(entry, "args"),
        _ => Err(Error::failed(
            r#""type" must be accept, edit, ignore or response"#,
        )),
    }
}

fn read_middleware_decision(entry: &Value, request: &ToolRequest) -> Result<ToolDecision> {
    match entry["type"].as_str().and_then(DecisionKind::named) {
        Some(DecisionKind::Approve) => Ok(ToolDecision::Approve),
        Some(DecisionKind::Edit) => {
            let edited_call = field(entry, "edited_action", "editedAction");
            read_edit(edited_call, "edited_action", "name", request)
        }
        Some(DecisionKind::Reject) => Ok(ToolDecision::Reject {
            message: entry["message"].as_str().map(str::to_owned),
        }),
        Some(DecisionKind::Respond) => read_response(entry, "message"),
        None => Err(Error::failed(
            r#""type" must be approve, edit, reject or respond"#,
        )),
    }
}

/// `call_field` is the decision's field that holds the edited call. `tool_field` is the call's
/// field that names the tool.
fn read_edit(
    edited_call: &Value,
    call_field: &str,
    tool_field: &str,
    request: &ToolRequest,
) -> Result<ToolDecision> {
    let tool = &request.name;

    let problem = if !edited_call.is_object() {
        format!(r#"an edit needs "{call_field}""#)
    } else if edited_call[tool_field] != *tool {
        format!(r#""{tool_field}" in "{call_field}" must be "{tool}""#)
    } else if let Some(arguments) = edited_call["args"].as_object() {
        return Ok(ToolDecision::Edit(arguments.clone()));
    } else {
        format!(r#""{call_field}" needs "args", an object with all of the call's arguments"#)
    };

    let hint = format!(
        r#"Write {{"type": "edit", "{call_field}": {{"{tool_field}": "{tool}", "args": {{…}}}}}}"#
    );
    Err(Error::failed(problem).with_hint(hint))
}

fn read_response(entry: &Value, text_field: &str) -> Result<ToolDecision> {
    match entry[text_field].as_str() {
        Some(text) => Ok(ToolDecision::Respond {
            message: text.to_owned(),
        }),
        None => Err(Error::failed(format!(
            r#"a response needs its text in "{text_field}""#
        ))),
    }
}
