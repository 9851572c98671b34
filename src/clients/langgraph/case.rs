//! Presents what a thread waits for as a case: its title, its actions and its detail.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    approval::{Approval, Convention},
    state_sections::{thread_sections, without_secrets},
    waiting::{Cause, Snapshot, Wait, thread_of},
    wire::{Interrupt, thread_label},
};
use crate::{
    json,
    model::{
        approval::{DecisionKind, ToolRequest},
        case::{ActionInput, ActionKind, Case, CaseAction, CaseDetail, Section, SectionBody},
    },
    text,
};

/// The fields in which graphs commonly put the text of a question, in order of preference.
const QUESTION_FIELDS: [&str; 8] = [
    "question",
    "message",
    "prompt",
    "title",
    "text",
    "task",
    "query",
    "description",
];
const TITLE_WIDTH: usize = 300;

const DISMISS_CAUTION: &str =
    "This ends the thread without an answer. Its other questions and steps are dropped too";
const RETRY_CAUTION: &str =
    "The failed node runs again from its start, and repeats whatever it did before it failed";
const CANCELLED_WARNING: &str =
    "The thread's last run was cancelled. If it had started, this step may have partly run";

/// The parts of a case that depend on why the thread waits.
#[derive(Default)]
struct Presentation {
    kind: &'static str,
    title: String,
    actions: Vec<CaseAction>,
    sections: Vec<Section>,
    tool_requests: Vec<ToolRequest>,
}

pub fn cases_of(snapshot: &Snapshot) -> Vec<Arc<Case>> {
    snapshot
        .waits()
        .iter()
        .map(|wait| Arc::new(case_of(snapshot, wait)))
        .collect()
}

/// What is left of a case once its thread no longer waits for it.
pub fn closed_case(id: &str) -> Case {
    let thread_id = thread_of(id);

    Case {
        id: id.to_owned(),
        label: thread_label(thread_id).to_owned(),
        event_case_id: thread_id.to_owned(),
        status: Some("closed".to_owned()),
        title: "The thread no longer waits for this".to_owned(),
        raw: json!({"id": id, "status": "closed", "thread_id": thread_id}).to_string(),
        ..Case::default()
    }
}

fn case_of(snapshot: &Snapshot, wait: &Wait) -> Case {
    let thread = &snapshot.thread;
    let mut shown = match &wait.cause {
        Cause::Interrupt(interrupt) => match Approval::parse(interrupt) {
            Some(approval) => approval_presentation(&approval),
            None => question_presentation(interrupt),
        },
        Cause::Breakpoint => breakpoint_presentation(&wait.node),
        Cause::Failure {
            error,
            refused_question,
        } => failure_presentation(error, refused_question.as_ref()),
    };

    let mut warning = snapshot
        .was_cancelled()
        .then(|| CANCELLED_WARNING.to_owned());
    if let Cause::Interrupt(interrupt) = &wait.cause
        && let Err(why) = snapshot.address_of(interrupt)
    {
        shown.actions.clear();
        warning = Some(format!("It cannot be answered from here: {why}"));
    }

    let dismiss = CaseAction::new(ActionKind::Resolve, ActionInput::None)
        .named("dismiss", "Dismiss the thread");
    shown.actions.push(dismiss.with_caution(DISMISS_CAUTION));
    shown
        .sections
        .extend(thread_sections(&snapshot.state.values));
    shown.title = one_line(&shown.title);

    let id = wait.case_id(&thread.thread_id);
    let created = match wait.cause {
        Cause::Failure { .. } => thread.updated_at,
        _ => snapshot.state.created_at.or(thread.updated_at),
    };
    let mut record = json!({
        "id": id,
        "version": wait.version,
        "status": "open",
        "kind": shown.kind,
        "title": shown.title,
        "thread_id": thread.thread_id,
        "graph": thread.graph(),
        "node": wait.node,
        "created_at": created.map(|at| at.to_string()),
        "allowed_actions": command_names(&shown.actions),
    });
    add_cause(&mut record, &wait.cause, shown.kind);

    let facts = [
        ("id", id.as_str()),
        ("graph", thread.graph()),
        ("node", &wait.node),
    ];
    Case {
        detail: CaseDetail {
            is_summary: false,
            warning,
            sections: shown.sections,
            facts: facts
                .map(|(name, text)| (name.to_owned(), text.to_owned()))
                .into(),
        },
        id,
        label: thread_label(&thread.thread_id).to_owned(),
        event_case_id: thread.thread_id.clone(),
        version: Some(wait.version.as_str().into()),
        status: Some("open".to_owned()),
        is_open: true,
        title: shown.title,
        reason_code: shown.kind.to_owned(),
        created,
        actions: shown.actions,
        tool_requests: shown.tool_requests,
        raw: record.to_string(),
        ..Case::default()
    }
}

/// Adds what a script needs in order to answer: the interrupt's value and schema, or the error.
fn add_cause(record: &mut Value, cause: &Cause, kind: &str) {
    let interrupt = match cause {
        Cause::Interrupt(interrupt) => Some(interrupt),
        Cause::Breakpoint => None,
        Cause::Failure {
            error,
            refused_question,
        } => {
            record["error"] = error.as_str().into();
            refused_question.as_ref()
        }
    };

    record["value"] = interrupt.map_or(Value::Null, |interrupt| interrupt.value.clone());
    if let Some(Interrupt {
        id,
        response_schema,
        ..
    }) = interrupt
    {
        record["interrupt_id"] = json!(id);
        if let Some(schema) = response_schema
            && kind != "approval"
        {
            record["response_schema"] = schema.clone();
        }
    }
}

/// The `cases` commands that apply. Editing arguments is a form of `approve`, and has no command of
/// its own.
fn command_names(actions: &[CaseAction]) -> Vec<&'static str> {
    actions
        .iter()
        .filter(|action| action.kind != ActionKind::Correct)
        .map(|action| action.kind.verb())
        .collect()
}

fn question_presentation(interrupt: &Interrupt) -> Presentation {
    let mut rest = interrupt.value.clone();
    let question = take_question(&mut rest);
    let description = take_text(&mut rest, "description");

    let mut sections = Vec::new();
    // A short question is whole in the title.
    if let Some(question) = question
        .as_ref()
        .filter(|question| one_line(question) != **question)
    {
        sections.push(Section::new("", SectionBody::Markdown(question.clone())));
    }
    if let Some(description) = description {
        sections.push(Section::new("", SectionBody::Markdown(description)));
    }
    if !rest.is_null() {
        sections.push(Section::new("", SectionBody::Fields(Arc::new(rest))));
    }

    Presentation {
        kind: "question",
        title: question.unwrap_or_else(|| without_secrets(&interrupt.value).to_string()),
        actions: vec![answer_action(interrupt)],
        sections,
        tool_requests: Vec::new(),
    }
}

/// Takes the text of the question out of an interrupt's value, and leaves whatever else the value
/// holds.
fn take_question(value: &mut Value) -> Option<String> {
    if value.is_string() {
        return Some(json::plain_text(&value.take()));
    }

    QUESTION_FIELDS
        .iter()
        .find_map(|name| take_text(value, name))
}

fn take_text(value: &mut Value, name: &str) -> Option<String> {
    let text = value[name]
        .as_str()
        .filter(|text| !text.trim().is_empty())?
        .to_owned();
    value.as_object_mut()?.shift_remove(name);

    Some(text)
}

fn answer_action(interrupt: &Interrupt) -> CaseAction {
    let input = match &interrupt.response_schema {
        Some(schema) => ActionInput::Form {
            schema: schema.clone(),
        },
        None => ActionInput::Text { takes_json: true },
    };

    CaseAction::new(ActionKind::Answer, input)
}

fn approval_presentation(approval: &Approval) -> Presentation {
    let requests = &approval.requests;

    let mut sections = Vec::new();
    for request in requests {
        let heading = format!("{} · allows {}", request.name, request.allowed_names());
        sections.push(Section::new(
            heading,
            SectionBody::Fields(Arc::new(request.arguments.clone().into())),
        ));
        sections.push(Section::new(
            "",
            SectionBody::Markdown(request.description.clone()),
        ));
    }

    Presentation {
        kind: "approval",
        title: approval_title(requests),
        actions: approval_actions(approval),
        sections,
        tool_requests: requests.clone(),
    }
}

/// The tools' names come first, so that a narrow row still shows all that is being approved. The
/// arguments follow in the same order: `send_email + pay: (to="ada") + (amount=5)`.
fn approval_title(requests: &[ToolRequest]) -> String {
    if let [only] = requests {
        return format!("{}{}", only.name, arguments_for_title(only));
    }

    let names: Vec<&str> = requests.iter().map(|call| call.name.as_str()).collect();
    let arguments: Vec<String> = requests.iter().map(arguments_for_title).collect();
    format!("{}: {}", names.join(" + "), arguments.join(" + "))
}

/// A title is repeated in lists and given to Eva's model, so only the detail shows an argument that
/// may be a secret.
fn arguments_for_title(request: &ToolRequest) -> String {
    let masked = without_secrets(&request.arguments.clone().into());
    let arguments = masked.as_object().unwrap_or(&request.arguments);

    let pairs: Vec<String> = arguments
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    format!("({})", pairs.join(", "))
}

/// An action that decides all calls at once is offered only if every call allows that decision.
fn approval_actions(approval: &Approval) -> Vec<CaseAction> {
    let mut actions = Vec::new();

    if approval.all_allow(DecisionKind::Approve) {
        actions.push(CaseAction::new(ActionKind::Approve, ActionInput::None));
    }
    if approval.all_allow(DecisionKind::Reject) {
        let caution = match approval.convention {
            Convention::AgentInbox => "The request is ignored. The graph is not told the reason",
            Convention::Middleware { .. } | Convention::PerCall { .. } => {
                "The model is told the reason"
            }
        };
        actions.push(CaseAction::new(ActionKind::Reject, ActionInput::None).with_caution(caution));
    }
    if approval.all_allow(DecisionKind::Respond) {
        let respond = CaseAction::new(ActionKind::Answer, ActionInput::Text { takes_json: false });
        actions.push(
            respond
                .named("respond", "Respond to")
                .with_caution("The tool does not run"),
        );
    }

    let decide = CaseAction::new(
        ActionKind::Correct,
        ActionInput::Decisions(approval.requests.clone()),
    );
    match approval.requests.as_slice() {
        [only] if only.allows(DecisionKind::Edit) => {
            actions.push(decide.named("edit", "Edit and approve"))
        }
        [_] => {}
        _ => actions.push(decide.named("decide each", "Decide each call of")),
    }
    actions
}

fn breakpoint_presentation(node: &str) -> Presentation {
    Presentation {
        kind: "breakpoint",
        title: format!("Paused before {node}"),
        actions: vec![CaseAction::new(ActionKind::Resume, ActionInput::None)],
        ..Presentation::default()
    }
}

fn failure_presentation(error: &str, refused_question: Option<&Interrupt>) -> Presentation {
    let mut shown = Presentation {
        kind: "failure",
        title: error.to_owned(),
        ..Presentation::default()
    };
    if one_line(error) != error {
        shown.sections.push(Section::new(
            "",
            SectionBody::Rows(vec![("error".to_owned(), error.to_owned())]),
        ));
    }

    if let Some(interrupt) = refused_question {
        let question = question_presentation(interrupt);
        shown.title = format!("The answer was refused: {}", question.title);
        shown.actions.extend(question.actions);
        shown.sections.extend(question.sections);
    }

    let retry = CaseAction::new(ActionKind::Resume, ActionInput::None).named("retry", "Retry");
    shown.actions.push(retry.with_caution(RETRY_CAUTION));
    shown
}

fn one_line(title: &str) -> String {
    let words: Vec<&str> = text::prefix_that_fits(title, 4 * TITLE_WIDTH)
        .split_whitespace()
        .collect();

    text::clip(&words.join(" "), TITLE_WIDTH).into_owned()
}
