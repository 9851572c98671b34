//! Approving tool calls with some of their arguments changed, each change given as a key and a
//! text.
//!
//! A key is the path of an argument, if exactly one call has that argument. Otherwise the path
//! follows the tool's name or the call's number, counted from one: `to`, `options.copies`,
//! `send_email.to`, `2.to`.

use serde_json::Value;

use super::answers::{approval_with, arguments_form};
use crate::{
    error::{Error, Result},
    form::{Form, Widget},
    json::{self, Path, Step},
    model::{approval::ToolRequest, case::ChosenAction},
};

const KEYS_IN_A_MESSAGE: usize = 30;

/// A new value for one argument.
pub struct ArgumentEdit<'a> {
    pub key: &'a str,
    pub text: &'a str,
    /// Whether the text is JSON of any type. If not, it is read as the type that the argument has.
    pub is_json: bool,
}

/// One argument of one call.
#[derive(PartialEq)]
struct Argument {
    /// The call's position among the case's calls, counted from zero.
    call: usize,
    path: Path,
}

/// Approves every call. A call whose arguments the edits have changed is approved as an edit.
pub fn approval(requests: &[ToolRequest], edits: &[ArgumentEdit]) -> Result<ChosenAction> {
    if requests.is_empty() {
        return Err(Error::failed(
            "this case has no tool call whose arguments can be edited",
        ));
    }

    let mut forms: Vec<Form> = requests.iter().map(arguments_form).collect();
    for edit in edits {
        let argument = find_argument(requests, &forms, edit.key)?;
        apply(&mut forms[argument.call], &argument.path, edit)?;
    }

    let decisions = requests
        .iter()
        .zip(&forms)
        .map(|(request, form)| approval_with(request, form.current()));
    Ok(ChosenAction::Decide(decisions.collect()))
}

fn apply(form: &mut Form, path: &Path, edit: &ArgumentEdit) -> Result<()> {
    let row = form.row_at(path);
    let widget = if edit.is_json {
        &Widget::Json
    } else {
        &row.widget
    };

    form.assign(&row, widget, edit.text).map_err(|problem| {
        let error = Error::failed(problem).context(edit.key);
        if edit.is_json {
            return error;
        }
        error.with_hint(format!(
            "An argument keeps its type. To change that, write {}:=JSON",
            edit.key
        ))
    })
}

fn find_argument(requests: &[ToolRequest], forms: &[Form], key: &str) -> Result<Argument> {
    let mut found = Vec::new();

    for (call, (request, form)) in requests.iter().zip(forms).enumerate() {
        let path_after = |prefix: &str| path_in(form.current(), key.strip_prefix(prefix)?);

        // A number settles the matter, so that every argument has at least one key that is never
        // ambiguous.
        if let Some(path) = path_after(&format!("{}.", call + 1)) {
            return Ok(Argument { call, path });
        }
        for prefix in [String::new(), format!("{}.", request.name)] {
            if let Some(path) = path_after(&prefix) {
                found.push(Argument { call, path });
            }
        }
    }

    match found.len() {
        1 => Ok(found.remove(0)),
        0 => Err(unknown_key(requests, forms, key)),
        _ => {
            let choices = listed_keys(requests, &found);
            Err(Error::failed(format!("{key} names more than one argument"))
                .with_hint(format!("Write one of: {choices}")))
        }
    }
}

/// The path that a name stands for, if the arguments have a value there. A name with dots of its
/// own is tried whole.
fn path_in(arguments: &Value, name: &str) -> Option<Path> {
    let path = if arguments.get(name).is_some() {
        Path::default().key(name)
    } else if name.starts_with('/') {
        Path::from_pointer(arguments, name)
    } else {
        Path::from_names(arguments, name.split('.'))
    };

    path.get(arguments).is_some().then_some(path)
}

fn unknown_key(requests: &[ToolRequest], forms: &[Form], key: &str) -> Error {
    let mut known = Vec::new();
    for (call, form) in forms.iter().enumerate() {
        let paths = json::leaves(form.current())
            .into_iter()
            .map(|(path, _)| path);
        known.extend(
            paths
                .filter(|path| !path.0.is_empty())
                .map(|path| Argument { call, path }),
        );
    }

    let error = Error::failed(format!("no tool call of this case has an argument {key}"));
    if known.is_empty() {
        return error.with_hint("The calls have no arguments");
    }
    error.with_hint(format!("Write one of: {}", listed_keys(requests, &known)))
}

/// The first arguments, each under a key that names it alone.
fn listed_keys(requests: &[ToolRequest], arguments: &[Argument]) -> String {
    let mut keys: Vec<String> = arguments
        .iter()
        .take(KEYS_IN_A_MESSAGE)
        .map(|argument| key_of(requests, argument))
        .collect();

    if arguments.len() > KEYS_IN_A_MESSAGE {
        keys.push("…".to_owned());
    }
    keys.join(", ")
}

fn key_of(requests: &[ToolRequest], argument: &Argument) -> String {
    let has_dotted_step = argument
        .path
        .0
        .iter()
        .any(|step| matches!(step, Step::Key(name) if name.contains('.')));
    let path = if has_dotted_step {
        argument.path.pointer()
    } else {
        argument.path.to_string()
    };

    let request = &requests[argument.call];
    let calls_of_tool = requests
        .iter()
        .filter(|other| other.name == request.name)
        .count();
    let name_is_also_argument = requests
        .iter()
        .any(|other| other.arguments.contains_key(&request.name));

    if calls_of_tool > 1 || name_is_also_argument {
        format!("{}.{path}", argument.call + 1)
    } else if requests.len() > 1 {
        format!("{}.{path}", request.name)
    } else {
        path
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::approval::{DecisionKind, ToolDecision};

    fn call(name: &str, arguments: Value) -> ToolRequest {
        ToolRequest {
            name: name.to_owned(),
            arguments: serde_json::from_value(arguments).unwrap(),
            description: String::new(),
            allowed: DecisionKind::ALL.to_vec(),
        }
    }

    fn edited(arguments: Value) -> ToolDecision {
        ToolDecision::Edit(serde_json::from_value(arguments).unwrap())
    }

    /// Each assignment is written as on the command line.
    fn decisions(requests: &[ToolRequest], assignments: &[&str]) -> Result<Vec<ToolDecision>> {
        let mut edits = Vec::new();
        for assignment in assignments {
            let (key, text) = assignment.split_once('=').unwrap();
            edits.push(ArgumentEdit {
                key: key.trim_end_matches(':'),
                text,
                is_json: key.ends_with(':'),
            });
        }

        match approval(requests, &edits)? {
            ChosenAction::Decide(decisions) => Ok(decisions),
            other => panic!("not decisions: {other:?}"),
        }
    }

    fn mail_and_payment() -> [ToolRequest; 2] {
        [
            call("mail", json!({"to": "ada", "body": "Hello"})),
            call("pay", json!({"to": "bank", "amount": 120})),
        ]
    }

    #[test]
    fn each_argument_keeps_its_type() {
        let requests = [call(
            "pay",
            json!({"invoice": "00999", "amount": 120, "urgent": false, "note": "x"}),
        )];

        let decided = decisions(&requests, &["invoice=007", "amount=5", "urgent=true"]).unwrap();

        assert_eq!(
            decided,
            [edited(
                json!({"invoice": "007", "amount": 5, "urgent": true, "note": "x"})
            )]
        );
    }

    #[test]
    fn a_text_that_is_not_of_the_arguments_type_is_refused() {
        let error = decisions(&mail_and_payment(), &["amount=lots"]).unwrap_err();

        assert_eq!(
            error.hint.unwrap(),
            "An argument keeps its type. To change that, write amount:=JSON"
        );
    }

    #[test]
    fn json_changes_the_type() {
        let decided = decisions(
            &[call("mail", json!({"to": "ada"}))],
            &[r#"to:=["ada", "bob"]"#],
        )
        .unwrap();

        assert_eq!(decided, [edited(json!({"to": ["ada", "bob"]}))]);
    }

    #[test]
    fn a_nested_argument_is_reached_by_its_path() {
        let requests = [call(
            "print",
            json!({"options": {"copies": 1, "trays": ["a", "b"]}}),
        )];

        let decided =
            decisions(&requests, &["options.copies=2", "print.options.trays.1=c"]).unwrap();

        assert_eq!(
            decided,
            [edited(
                json!({"options": {"copies": 2, "trays": ["a", "c"]}})
            )]
        );
    }

    #[test]
    fn the_calls_that_are_not_edited_are_approved() {
        let decided = decisions(&mail_and_payment(), &["body=Bye"]).unwrap();

        assert_eq!(
            decided,
            [
                edited(json!({"to": "ada", "body": "Bye"})),
                ToolDecision::Approve
            ]
        );
    }

    #[test]
    fn an_edit_that_changes_nothing_is_an_approval() {
        let decided = decisions(&mail_and_payment(), &["amount=120"]).unwrap();

        assert_eq!(decided, [ToolDecision::Approve, ToolDecision::Approve]);
    }

    #[test]
    fn an_argument_that_two_calls_have_is_ambiguous() {
        let error = decisions(&mail_and_payment(), &["to=bob"]).unwrap_err();

        assert_eq!(
            error.to_string(),
            "to names more than one argument. Write one of: mail.to, pay.to"
        );
    }

    #[test]
    fn the_tools_name_or_the_calls_number_chooses_the_call() {
        let wanted = [
            ToolDecision::Approve,
            edited(json!({"to": "bob", "amount": 120})),
        ];

        for assignment in ["pay.to=bob", "2.to=bob"] {
            assert_eq!(
                decisions(&mail_and_payment(), &[assignment]).unwrap(),
                wanted
            );
        }
    }

    #[test]
    fn two_calls_of_one_tool_are_told_apart_by_number() {
        let requests = [
            call("mail", json!({"to": "ada"})),
            call("mail", json!({"to": "bob"})),
        ];

        let error = decisions(&requests, &["mail.to=eve"]).unwrap_err();

        assert_eq!(error.hint.unwrap(), "Write one of: 1.to, 2.to");
    }

    #[test]
    fn an_unknown_key_lists_the_arguments() {
        let error = decisions(&mail_and_payment(), &["cc:=1"]).unwrap_err();

        assert_eq!(
            error.hint.unwrap(),
            "Write one of: mail.to, mail.body, pay.to, pay.amount"
        );
    }

    #[test]
    fn every_key_that_a_message_lists_is_accepted() {
        let requests = [
            call(
                "files.write",
                json!({"a.b": "x", "deep": {"c.d": "x"}, "list": ["x"]}),
            ),
            call("mail", json!({"mail": {"to": "x"}, "to": "x"})),
        ];
        let hint = decisions(&requests, &["unknown=1"])
            .unwrap_err()
            .hint
            .unwrap();

        for key in hint.trim_start_matches("Write one of: ").split(", ") {
            assert!(
                decisions(&requests, &[&format!("{key}=y")]).is_ok(),
                "{key}"
            );
        }
    }
}
