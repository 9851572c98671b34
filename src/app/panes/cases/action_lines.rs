//! How the prompt shows an answer, a candidate, a correction, and the decisions on tool calls.

use serde_json::Value;

use crate::{
    json,
    model::{
        approval::{ToolDecision, ToolRequest},
        case::{Case, ChosenAction},
    },
    widgets::{Line, Role, document},
    workflows::decision,
};

/// Everything that the action will tell the agent, besides the reason. This may be nothing.
pub fn of(action: &ChosenAction, case: &Case) -> Vec<Line> {
    let requests = &case.tool_requests;

    let decisions = match action {
        ChosenAction::Answer(answer) => return answer_lines(answer),
        ChosenAction::Correct(_) => {
            let changes = decision::changes_made_by(action, case);
            return under_heading("Your changes:", document::changes(&changes));
        }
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

/// `masked` is the answer with its secrets hidden.
pub fn of_form_answer(masked: &Value) -> Vec<Line> {
    under_heading("Your answer:", document::fields(masked))
}

/// The labelled text that names the candidate of a selection.
pub fn candidate_fact(action: &ChosenAction, case: &Case) -> Option<(&'static str, String)> {
    let ChosenAction::Select { kind, candidate } = action else {
        return None;
    };

    let id = json::plain_text(candidate);
    let offered = case.candidate(kind, candidate);
    let label = offered.map_or("", |offered| &offered.label);

    Some(("candidate", format!("{kind} {id} · {label}")))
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
