//! The three conventions by which a graph asks for tool calls to be approved: reading a request,
//! and writing its answer.

use serde_json::{Map, Value, json};

use super::wire::Interrupt;
use crate::{
    error::{Error, Result},
    form::parse,
    json,
    model::approval::{DecisionKind, ToolDecision, ToolRequest},
    text,
};

/// An interrupt that asks for a decision on each of its tool calls.
#[derive(Debug, PartialEq)]
pub struct Approval {
    pub convention: Convention,
    pub requests: Vec<ToolRequest>,
    /// For each request, its arguments exactly as they came, and the JSON Schema that edited ones
    /// must fit.
    originals: Vec<OriginalCall>,
}

/// The format in which a graph asks for approval. The answer must be in the same format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convention {
    /// A list of requests, answered by a list of responses.
    AgentInbox,
    /// LangChain's middleware. JavaScript spells its keys in camel case.
    Middleware { is_camel_case: bool },
    /// LangChain's middleware with one interrupt for each call, answered by one bare decision.
    PerCall { is_camel_case: bool },
}

/// What an answer needs of a request besides what the operator sees.
#[derive(Debug, PartialEq)]
struct OriginalCall {
    arguments: Value,
    argument_schema: Option<Value>,
}

impl Approval {
    /// Returns `None` for an interrupt that follows none of the conventions.
    pub fn parse(interrupt: &Interrupt) -> Option<Self> {
        let approval = Self::per_call(interrupt)
            .or_else(|| Self::middleware(&interrupt.value))
            .or_else(|| Self::agent_inbox(&interrupt.value))?;

        (!approval.requests.is_empty()).then_some(approval)
    }

    fn new(convention: Convention) -> Self {
        Self {
            convention,
            requests: Vec::new(),
            originals: Vec::new(),
        }
    }

    fn per_call(interrupt: &Interrupt) -> Option<Self> {
        let value = &interrupt.value;
        if value["type"] != "tool_approval" {
            return None;
        }

        let allowed = match (
            &interrupt.response_schema,
            field(value, "allowed_decisions", "allowedDecisions"),
        ) {
            (Some(schema), _) => decisions_in_schema(schema),
            (None, Value::Null) => vec![DecisionKind::Approve, DecisionKind::Reject],
            (None, listed) => decisions_in_list(listed),
        };

        let is_camel_case = value.get("toolCallId").is_some();
        let mut approval = Self::new(Convention::PerCall { is_camel_case });
        approval.add(
            value["name"].as_str()?,
            &value["args"],
            &value["description"],
            allowed,
            None,
        );
        Some(approval)
    }

    fn middleware(value: &Value) -> Option<Self> {
        let requests = field(value, "action_requests", "actionRequests").as_array()?;
        let configs = field(value, "review_configs", "reviewConfigs").as_array()?;
        let mut approval = Self::new(Convention::Middleware {
            is_camel_case: value.get("actionRequests").is_some(),
        });

        for (index, request) in requests.iter().enumerate() {
            let name = request["name"].as_str()?;

            // Two calls of one tool may each have a config, so the one at the same position is
            // tried first.
            let mut candidates = configs.get(index).into_iter().chain(configs);
            let config =
                candidates.find(|config| field(config, "action_name", "actionName") == name);
            let config = config.unwrap_or(&Value::Null);

            let allowed = decisions_in_list(field(config, "allowed_decisions", "allowedDecisions"));
            let schema = Some(field(config, "args_schema", "argsSchema"))
                .filter(|schema| schema.is_object());
            approval.add(
                name,
                field(request, "args", "arguments"),
                &request["description"],
                allowed,
                schema,
            );
        }
        Some(approval)
    }

    /// Some graphs raise one request without the list around it. They still expect a list in
    /// answer.
    fn agent_inbox(value: &Value) -> Option<Self> {
        let requests = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let mut approval = Self::new(Convention::AgentInbox);

        for request in requests {
            let call = field(request, "action_request", "actionRequest");
            let config = request.get("config")?;

            let switches = [
                (
                    DecisionKind::Approve,
                    field(config, "allow_accept", "allowAccept"),
                ),
                (DecisionKind::Edit, field(config, "allow_edit", "allowEdit")),
                (
                    DecisionKind::Reject,
                    field(config, "allow_ignore", "allowIgnore"),
                ),
                (
                    DecisionKind::Respond,
                    field(config, "allow_respond", "allowRespond"),
                ),
            ];
            let allowed = switches
                .into_iter()
                .filter(|(_, switch)| **switch == true)
                .map(|(kind, _)| kind)
                .collect();
            approval.add(
                call["action"].as_str()?,
                &call["args"],
                &request["description"],
                allowed,
                None,
            );
        }
        Some(approval)
    }

    fn add(
        &mut self,
        name: &str,
        arguments: &Value,
        description: &Value,
        mut allowed: Vec<DecisionKind>,
        argument_schema: Option<&Value>,
    ) {
        let shown_arguments = match arguments {
            Value::Object(named) => named.clone(),
            Value::Null => Map::new(),
            unnamed => {
                allowed.retain(|kind| *kind != DecisionKind::Edit);
                Map::from_iter([("input".to_owned(), unnamed.clone())])
            }
        };

        let mut argument_schema = argument_schema.cloned();
        if let Some(schema) = &mut argument_schema {
            json::restore_bounds(schema);
        }

        self.requests.push(ToolRequest {
            name: name.to_owned(),
            arguments: shown_arguments,
            description: description.as_str().unwrap_or_default().to_owned(),
            allowed,
        });
        self.originals.push(OriginalCall {
            arguments: arguments.clone(),
            argument_schema,
        });
    }

    pub fn all_allow(&self, kind: DecisionKind) -> bool {
        self.requests.iter().all(|request| request.allows(kind))
    }

    /// The value that answers the interrupt. It fails unless there is one allowed decision for each
    /// request, because the graph would fail on anything else, and could not be answered again.
    pub fn answer(&self, decisions: &[ToolDecision], reason: &str) -> Result<Value> {
        self.require_count(decisions.len())?;

        let mut encoded = Vec::new();
        for ((request, original), decision) in
            self.requests.iter().zip(&self.originals).zip(decisions)
        {
            check_decision(request, original, decision)?;

            encoded.push(match self.convention {
                Convention::AgentInbox => inbox_response(request, original, decision)?,
                Convention::Middleware { is_camel_case }
                | Convention::PerCall { is_camel_case } => {
                    middleware_decision(request, decision, reason, is_camel_case)
                }
            });
        }

        Ok(match self.convention {
            Convention::AgentInbox => encoded.into(),
            Convention::Middleware { .. } => json!({"decisions": encoded}),
            Convention::PerCall { .. } => encoded.pop().unwrap_or_default(),
        })
    }

    /// Fails unless there are as many decisions as calls.
    pub fn require_count(&self, decisions: usize) -> Result<()> {
        if decisions == self.requests.len() {
            return Ok(());
        }

        let calls = text::count(self.requests.len(), "tool call");
        let given = text::count(decisions, "decision");
        Err(Error::failed(format!(
            "the case has {calls}, and the answer has {given}; each call needs exactly one"
        )))
    }
}

/// A field under either of its two names, or null.
pub fn field<'a>(value: &'a Value, name: &str, other_name: &str) -> &'a Value {
    value.get(name).unwrap_or(&value[other_name])
}

fn decisions_in_list(names: &Value) -> Vec<DecisionKind> {
    let names = names.as_array().into_iter().flatten();

    names
        .filter_map(Value::as_str)
        .filter_map(DecisionKind::named)
        .collect()
}

/// The schema is one decision or a union of them, and each fixes the value of its `type` field.
fn decisions_in_schema(schema: &Value) -> Vec<DecisionKind> {
    let variants = field(schema, "oneOf", "anyOf")
        .as_array()
        .map_or(std::slice::from_ref(schema), Vec::as_slice);

    let mut allowed = Vec::new();
    for variant in variants {
        let tag = &follow_reference(variant, schema)["properties"]["type"];

        if let Some(kind) = tag["const"].as_str().and_then(DecisionKind::named) {
            allowed.push(kind);
        }
        allowed.extend(decisions_in_list(&tag["enum"]));
    }
    allowed
}

/// The part of `root` that the schema's `$ref` points to. Without a `$ref`, the schema itself.
pub fn follow_reference<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let reference = schema["$ref"].as_str();
    let pointer = reference.and_then(|reference| reference.strip_prefix('#'));

    pointer
        .and_then(|pointer| root.pointer(pointer))
        .unwrap_or(schema)
}

fn check_decision(
    request: &ToolRequest,
    original: &OriginalCall,
    decision: &ToolDecision,
) -> Result<()> {
    let name = &request.name;
    if !request.allows(decision.kind()) {
        let message = format!("{name} does not allow \"{}\"", decision.kind().name());
        return Err(
            Error::failed(message).with_hint(format!("It allows: {}", request.allowed_names()))
        );
    }

    match decision {
        ToolDecision::Edit(arguments) => {
            let arguments = Value::Object(arguments.clone());
            if parse::has_rounded_integer(&arguments) {
                return Err(Error::failed(format!(
                    "an argument of {name} {}",
                    parse::TOO_LARGE
                )));
            }
            match &original.argument_schema {
                Some(schema) => super::answer::require_fit(&arguments, schema)
                    .map_err(|error| error.context(name)),
                None => Ok(()),
            }
        }
        ToolDecision::Respond { message } if message.trim().is_empty() => {
            Err(Error::failed(format!("the response to {name} is empty")))
        }
        _ => Ok(()),
    }
}

fn inbox_response(
    request: &ToolRequest,
    original: &OriginalCall,
    decision: &ToolDecision,
) -> Result<Value> {
    let response = match decision {
        ToolDecision::Approve => {
            json!({"type": "accept", "args": {"action": request.name, "args": original.arguments}})
        }
        ToolDecision::Edit(arguments) => {
            json!({"type": "edit", "args": {"action": request.name, "args": arguments}})
        }
        ToolDecision::Reject { message: None } => json!({"type": "ignore", "args": null}),
        ToolDecision::Reject { message: Some(_) } => return Err(message_would_be_lost(request)),
        ToolDecision::Respond { message } => json!({"type": "response", "args": message}),
    };

    Ok(response)
}

/// Agent Inbox has no rejection that carries a message.
fn message_would_be_lost(request: &ToolRequest) -> Error {
    let hint = if request.allows(DecisionKind::Respond) {
        "Reject without the message, or respond instead: `cases answer --text` sends a message"
    } else {
        "Reject without the message. `cases answer --text` sends a message, \
         but this request does not allow a response"
    };

    let message = format!(
        "{} is an Agent Inbox request, so its rejection cannot carry a message",
        request.name
    );
    Error::failed(message).with_hint(hint)
}

fn middleware_decision(
    request: &ToolRequest,
    decision: &ToolDecision,
    reason: &str,
    is_camel_case: bool,
) -> Value {
    match decision {
        ToolDecision::Approve => json!({"type": "approve"}),
        ToolDecision::Edit(arguments) => {
            let key = if is_camel_case {
                "editedAction"
            } else {
                "edited_action"
            };
            json!({"type": "edit", key: {"name": request.name, "args": arguments}})
        }
        ToolDecision::Reject { message } => {
            json!({"type": "reject", "message": message.as_deref().unwrap_or(reason)})
        }
        ToolDecision::Respond { message } => json!({"type": "respond", "message": message}),
    }
}
