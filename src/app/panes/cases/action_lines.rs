//! How the prompt shows an answer, and the decisions on tool calls.

use serde_json::Value;

use crate::{
    json,
    model::{
        approval::{ToolDecision, ToolRequest},
        case::{Case, ChosenAction},
    },
    widgets::{Line, Role, document},
};

/// Everything that the action will tell the agent, besides the reason. This may be nothing.
pub fn of(action: &ChosenAction, case: &Case) -> Vec<Line> {
    let requests = &case.tool_requests;

    let decisions = match action {
        ChosenAction::Answer(answer) => return answer_lines(answer),
        ChosenAction::Approve => vec![ToolDecision::Approve; requests.len()],
        ChosenAction::Reject { message } => {
            let message = message.clone();
            vec![ToolDecision::Reject { message }; requests.len()]
        }
        ChosenAction::Decide(decisions) => decisions.clone(),
        _ => Vec::new(),
    };

    requests
        .iter()
        .zip(&decisions)
        .flat_map(|(request, decision)| decision_lines(request, decision))
        .collect()
}

fn answer_lines(answer: &Value) -> Vec<Line> {
    match answer {
        Value::String(text) => under_heading("Your answer, as text:", vec![Line::plain(text)]),
        other => under_heading("Your answer, as JSON:", document::raw(other)),
    }
}

fn decision_lines(request: &ToolRequest, decision: &ToolDecision) -> Vec<Line> {
    let tool = &request.name;
    let requested = Value::Object(request.arguments.clone());

    match decision {
        ToolDecision::Approve => {
            under_heading(&format!("{tool} runs with:"), document::fields(&requested))
        }
        ToolDecision::Edit(arguments) => {
            let edited = Value::Object(arguments.clone());
            let mut body = document::changes(&json::changes_by_item(&requested, &edited));
            body.extend(document::fields(&edited));

            under_heading(&format!("{tool} runs with your changes:"), body)
        }
        ToolDecision::Reject { message } => {
            let body = match message {
                Some(message) => vec![Line::plain(message)],
                None => Vec::new(),
            };

            under_heading(&format!("{tool} is rejected, and does not run."), body)
        }
        ToolDecision::Respond { message } => {
            let body = vec![Line::plain(message)];

            under_heading(&format!("{tool} does not run. Its result is:"), body)
        }
    }
}

fn under_heading(heading: &str, mut body: Vec<Line>) -> Vec<Line> {
    body.insert(0, Line::new(Role::Title, heading));

    body
}
