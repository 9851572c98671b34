//! The forms in which an operator answers a typed question, or decides on tool calls.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::{
    error::{Error, Result},
    form::{Finding, Form, Schema},
    model::{
        approval::{DecisionKind, ToolDecision, ToolRequest},
        case::ChosenAction,
    },
};

/// A form edits an object. An answer of another type is edited as this field of one.
const ANSWER_FIELD: &str = "answer";

const DECISION_FIELD: &str = "decision";
const ARGUMENTS_FIELD: &str = "arguments";
const MESSAGE_FIELD: &str = "message";

/// The form for an answer that must fit `schema`.
pub fn answer_form(schema: &Value) -> Form {
    if describes_object(schema) {
        return Form::blank(schema.clone());
    }

    // References are relative to the root, so the definitions must stay there.
    let mut field = schema.clone();
    let mut root = json!({"type": "object", "required": [ANSWER_FIELD]});
    for keyword in ["$schema", "$defs", "definitions"] {
        if let Some(value) = field
            .as_object_mut()
            .and_then(|field| field.shift_remove(keyword))
        {
            root[keyword] = value;
        }
    }
    root["properties"] = json!({ANSWER_FIELD: field});

    Form::blank(root)
}

/// The answer that a form made by [`answer_form`] holds.
pub fn answer_in(form: &Form, schema: &Value) -> Result<ChosenAction> {
    require_complete(form)?;

    let values = form.current();
    let answer = if describes_object(schema) {
        values
    } else {
        &values[ANSWER_FIELD]
    };
    Ok(ChosenAction::Answer(answer.clone()))
}

fn describes_object(schema: &Value) -> bool {
    schema["properties"].is_object() && schema.get("type").is_none_or(|name| name == "object")
}

/// For one call, a form of its arguments. For several, a section for each, with its decision,
/// arguments and message.
pub fn decision_form(requests: &[ToolRequest]) -> Form {
    if let [only] = requests {
        return arguments_form(only);
    }

    let mut properties = Map::new();
    let mut values = Map::new();
    for (index, request) in requests.iter().enumerate() {
        let name = section_name(index, request);
        properties.insert(name.clone(), decision_schema(request));
        values.insert(name, json!({ARGUMENTS_FIELD: request.arguments}));
    }

    let schema = Schema::new(json!({"type": "object", "properties": properties}));
    Form::new(Arc::new(schema.without_secrets()), values.into())
}

/// A form in which each argument keeps the type that the agent gave it.
pub fn arguments_form(request: &ToolRequest) -> Form {
    Form::new(
        Arc::new(Schema::inferred().without_secrets()),
        request.arguments.clone().into(),
    )
}

/// The decisions that a form made by [`decision_form`] holds.
pub fn decisions_in(form: &Form, requests: &[ToolRequest]) -> Result<ChosenAction> {
    require_complete(form)?;

    if let [only] = requests {
        return Ok(ChosenAction::Decide(vec![approval_with(
            only,
            form.current(),
        )]));
    }

    let mut decisions = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let name = section_name(index, request);
        decisions.push(
            decision_in(&form.current()[&name], request).map_err(|error| error.context(name))?,
        );
    }
    Ok(ChosenAction::Decide(decisions))
}

/// Approves the call with these arguments. That is an edit if they differ from the agent's, or if
/// only edits are allowed.
pub fn approval_with(request: &ToolRequest, arguments: &Value) -> ToolDecision {
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let allows_only_edit =
        request.allows(DecisionKind::Edit) && !request.allows(DecisionKind::Approve);

    if arguments != request.arguments || allows_only_edit {
        ToolDecision::Edit(arguments)
    } else {
        ToolDecision::Approve
    }
}

/// The number tells two calls of one tool apart.
fn section_name(index: usize, request: &ToolRequest) -> String {
    format!("{} {}", index + 1, request.name)
}

/// An edit is not among the choices. It is an approval whose arguments have been changed.
fn decision_schema(request: &ToolRequest) -> Value {
    let mut choices = Vec::new();
    if request.allows(DecisionKind::Approve) || request.allows(DecisionKind::Edit) {
        choices.push(DecisionKind::Approve.name());
    }
    for kind in [DecisionKind::Reject, DecisionKind::Respond] {
        if request.allows(kind) {
            choices.push(kind.name());
        }
    }

    let mut properties = json!({
        DECISION_FIELD: {"enum": choices},
        ARGUMENTS_FIELD: {"type": "object", "readOnly": !request.allows(DecisionKind::Edit)},
    });
    if request.allows(DecisionKind::Reject) || request.allows(DecisionKind::Respond) {
        let description = "What the model is told if the call does not run. \
                           A rejection sends your reason by default.";
        properties[MESSAGE_FIELD] = json!({"type": "string", "description": description});
    }
    json!({"type": "object", "required": [DECISION_FIELD], "properties": properties})
}

/// Whatever was typed and would not be sent is an error, so that nothing is dropped silently.
fn decision_in(section: &Value, request: &ToolRequest) -> Result<ToolDecision> {
    let message = section[MESSAGE_FIELD]
        .as_str()
        .filter(|text| !text.trim().is_empty())
        .map(str::to_owned);
    let is_edited = section[ARGUMENTS_FIELD].as_object() != Some(&request.arguments);

    match (
        section[DECISION_FIELD]
            .as_str()
            .and_then(DecisionKind::named),
        message,
    ) {
        (Some(DecisionKind::Approve), None) => {
            Ok(approval_with(request, &section[ARGUMENTS_FIELD]))
        }
        (Some(DecisionKind::Approve), Some(_)) => {
            Err(Error::failed("an approval carries no message")
                .with_hint("Clear the message, or choose another decision"))
        }
        (Some(_), _) if is_edited => Err(Error::failed(
            "the arguments are edited, but the call will not run",
        )
        .with_hint("Undo the edit, or approve")),
        (Some(DecisionKind::Reject), message) => Ok(ToolDecision::Reject { message }),
        (Some(DecisionKind::Respond), Some(message)) => Ok(ToolDecision::Respond { message }),
        (Some(DecisionKind::Respond), None) => Err(Error::failed("a response needs a message")),
        (Some(DecisionKind::Edit) | None, _) => Err(Error::failed("choose a decision")),
    }
}

/// Fails with every problem of the form, including fields that have been missing from the start.
fn require_complete(form: &Form) -> Result<()> {
    let problems: Vec<String> = form.findings().iter().map(Finding::to_string).collect();

    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::failed(problems.join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Path;

    fn request(name: &str, arguments: &Value, allowed: &[DecisionKind]) -> ToolRequest {
        ToolRequest {
            name: name.to_owned(),
            arguments: arguments.as_object().unwrap().clone(),
            description: String::new(),
            allowed: allowed.to_vec(),
        }
    }

    fn two_requests() -> [ToolRequest; 2] {
        [
            request("mail", &json!({"to": "ada"}), &DecisionKind::ALL),
            request(
                "pay",
                &json!({"amount": 5}),
                &[DecisionKind::Approve, DecisionKind::Reject],
            ),
        ]
    }

    fn set(form: &mut Form, pointer: &str, value: Value) {
        let path = Path::from_pointer(form.current(), pointer);
        form.set(&path, Some(value));
    }

    #[test]
    fn an_answer_that_is_not_an_object_is_sent_without_the_field_around_it() {
        let schema = json!({"$defs": {"Size": {"enum": ["S", "L"]}}, "$ref": "#/$defs/Size"});
        let mut form = answer_form(&schema);

        set(&mut form, "/answer", json!("L"));

        assert_eq!(
            answer_in(&form, &schema),
            Ok(ChosenAction::Answer(json!("L")))
        );
    }

    #[test]
    fn a_required_field_that_was_never_filled_in_stops_the_answer() {
        let schema = json!({
            "type": "object",
            "properties": {"ok": {"type": "boolean"}},
            "required": ["ok"],
        });

        let error = answer_in(&answer_form(&schema), &schema).unwrap_err();

        assert_eq!(error.message, "ok: is required");
    }

    #[test]
    fn an_approval_with_changed_arguments_is_an_edit() {
        let requests = two_requests();
        let mut form = decision_form(&requests);

        set(&mut form, "/1 mail/decision", json!("approve"));
        set(&mut form, "/1 mail/arguments/to", json!("bob"));
        set(&mut form, "/2 pay/decision", json!("reject"));

        let edit = ToolDecision::Edit(json!({"to": "bob"}).as_object().unwrap().clone());
        let wanted = ChosenAction::Decide(vec![edit, ToolDecision::Reject { message: None }]);
        assert_eq!(decisions_in(&form, &requests), Ok(wanted));
    }

    #[test]
    fn every_call_needs_a_decision() {
        let requests = two_requests();
        let mut form = decision_form(&requests);

        set(&mut form, "/1 mail/decision", json!("approve"));

        assert!(
            decisions_in(&form, &requests)
                .unwrap_err()
                .message
                .contains("2 pay")
        );
    }

    #[test]
    fn a_message_that_would_not_be_sent_is_pointed_out() {
        let requests = two_requests();
        let mut form = decision_form(&requests);

        set(&mut form, "/1 mail/decision", json!("approve"));
        set(&mut form, "/1 mail/message", json!("Well done"));
        set(&mut form, "/2 pay/decision", json!("approve"));

        assert_eq!(
            decisions_in(&form, &requests).unwrap_err().message,
            "1 mail: an approval carries no message"
        );
    }
}
