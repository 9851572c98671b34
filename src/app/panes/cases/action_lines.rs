//! How an answer, and the decisions on tool calls, read in the prompt.

use serde_json::Value;

use crate::{
    json,
    model::{
        approval::{ToolDecision, ToolRequest},
        case::{Case, ChosenAction},
    },
    widgets::{Line, Role, document},
};

/// Everything that the action will tell the agent, besides the reason. Empty for an action that tells it nothing more.
pub fn of(action: &ChosenAction, case: &Case) -> Vec<Line> {
    let requests = &case.tool_requests;
    let for_every_call =
        |decision: ToolDecision| decisions(requests, &vec![decision; requests.len()]);

    match action {
        ChosenAction::Answer(answer) => answer_lines(answer),
        ChosenAction::Approve => for_every_call(ToolDecision::Approve),
        ChosenAction::Reject { message } => for_every_call(ToolDecision::Reject {
            message: message.clone(),
        }),
        ChosenAction::Decide(each) => decisions(requests, each),
        _ => Vec::new(),
    }
}

fn answer_lines(answer: &Value) -> Vec<Line> {
    match answer {
        Value::String(text) => vec![
            Line::new(Role::Title, "Your answer, as text:"),
            Line::plain(text),
        ],
        other => [Line::new(Role::Title, "Your answer, as JSON:")]
            .into_iter()
            .chain(document::raw(other))
            .collect(),
    }
}

fn decisions(requests: &[ToolRequest], decisions: &[ToolDecision]) -> Vec<Line> {
    let mut lines = Vec::new();

    for (request, decision) in requests.iter().zip(decisions) {
        let name = &request.name;
        let asked = Value::Object(request.arguments.clone());

        match decision {
            ToolDecision::Approve => {
                lines.push(Line::new(Role::Title, format!("{name} runs with:")));
                lines.extend(document::fields(&asked));
            }
            ToolDecision::Edit(arguments) => {
                let edited = Value::Object(arguments.clone());
                lines.push(Line::new(
                    Role::Title,
                    format!("{name} runs with your changes:"),
                ));
                lines.extend(document::changes(&json::fine_changes(&asked, &edited)));
                lines.extend(document::fields(&edited));
            }
            ToolDecision::Reject { message } => {
                lines.push(Line::new(
                    Role::Title,
                    format!("{name} is rejected, and does not run."),
                ));
                lines.extend(message.iter().map(Line::plain));
            }
            ToolDecision::Respond { message } => {
                lines.push(Line::new(
                    Role::Title,
                    format!("{name} does not run. Its result is:"),
                ));
                lines.push(Line::plain(message));
            }
        }
    }
    lines
}
