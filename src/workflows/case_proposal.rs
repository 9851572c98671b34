//! Checks an action that a card proposes for many cases against one of those cases.
//!
//! A case is checked when the card is made, and again when the card is applied. A refusal is a text
//! about the case, which both the model and the operator may read.

use serde_json::{Map, Value};

use super::{decision, proposal, triage};
use crate::{
    cards::ProposedAction,
    form::secrets,
    json::{self, Path},
    model::{
        approval::{DecisionKind, ToolDecision, ToolRequest},
        case::{ActionKind, Case, ChosenAction},
    },
};

/// A proposed action that fits one case.
#[derive(Debug)]
pub struct CheckedAction {
    /// What would be sent to this case.
    pub action: ChosenAction,
    /// What a selection or a correction does to this case, in a line.
    pub effect: String,
    pub cautions: Vec<String>,
}

impl CheckedAction {
    fn plain(action: ChosenAction) -> Self {
        Self {
            action,
            effect: String::new(),
            cautions: Vec::new(),
        }
    }
}

/// What the action means for this case, or why it does not fit the case.
pub fn check(proposed: &ProposedAction, case: &Case) -> Result<CheckedAction, String> {
    if !case.is_open {
        return Err("it is no longer open".to_owned());
    }
    if let Some(obstacle) = &case.obstacle {
        return Err(obstacle.message.clone());
    }

    let kind = proposed.kind();
    let Some(offered) = case.action(kind) else {
        return Err(format!("it does not allow {} now", kind.verb()));
    };

    let mut checked = match proposed {
        ProposedAction::Resolve => CheckedAction::plain(ChosenAction::Resolve),
        ProposedAction::Resume => CheckedAction::plain(ChosenAction::Resume),
        ProposedAction::Approve => CheckedAction::plain(ChosenAction::Approve),
        ProposedAction::Reject => CheckedAction::plain(ChosenAction::Reject { message: None }),
        ProposedAction::Select { kind, candidate } => check_selection(kind, candidate, case)?,
        ProposedAction::Correct { fields } => check_correction(fields, case)?,
    };

    checked.cautions.extend(offered.caution.map(str::to_owned));
    checked.cautions.extend(case.detail.warning.clone());
    Ok(checked)
}

/// The selection of the case's candidate that has this id, with the id in the agent's JSON type.
/// `kind` is needed only where the id does not tell it.
pub fn selection_in(case: &Case, id: &str, kind: Option<&str>) -> Result<ProposedAction, String> {
    let mut matching = case.candidates().iter().filter(|candidate| {
        let has_other_kind = kind.is_some_and(|wanted| {
            let stated = candidate.kind.as_deref();
            stated.is_some_and(|stated| stated != wanted)
        });

        json::plain_text(&candidate.id) == id && !has_other_kind
    });

    let Some(candidate) = matching.next() else {
        return Err(format!("it has no candidate {id}"));
    };
    if matching.any(|other| other.kind != candidate.kind) {
        return Err(format!("it has several candidates {id}, so give the kind"));
    }

    let kind = match (candidate.kind.as_deref().or(kind), case.selectable_kinds()) {
        (Some(kind), _) => kind.to_owned(),
        (None, Some([only_kind])) => only_kind.clone(),
        (None, _) => return Err(format!("it does not say what {id} is, so give the kind")),
    };

    Ok(ProposedAction::Select {
        kind,
        candidate: candidate.id.clone(),
    })
}

fn check_selection(kind: &str, id: &Value, case: &Case) -> Result<CheckedAction, String> {
    let action = ChosenAction::Select {
        kind: kind.to_owned(),
        candidate: id.clone(),
    };

    match case.candidate(kind, id) {
        Some(candidate) if case.allows(&action) => Ok(CheckedAction {
            action,
            effect: candidate.label.clone(),
            cautions: Vec::new(),
        }),
        _ => Err(format!(
            "it has no candidate {kind} {}",
            json::plain_text(id)
        )),
    }
}

fn check_correction(fields: &Map<String, Value>, case: &Case) -> Result<CheckedAction, String> {
    // This comes first. Otherwise "has these values already" would confirm a guessed secret.
    let own = correctable_values(case)?;
    let corrected = merged(&own, &fields.clone().into());
    refuse_secrets(fields, &own, &corrected)?;

    let changes = json::changes_by_item(&own, &corrected);
    if changes.is_empty() {
        return Err("it has these values already".to_owned());
    }
    let mut cautions = proposal::check_field_changes(&changes)?;

    let action = if case.tool_requests.is_empty() {
        let mut form = triage::correction_form(case);
        form.set(&Path::default(), Some(corrected));

        triage::correction_in(&form).map_err(|error| error.message)?
    } else {
        cautions.push("A call that is corrected is also approved, and runs".to_owned());

        let arguments = corrected.as_object().cloned().unwrap_or_default();
        ChosenAction::Decide(vec![ToolDecision::Edit(arguments)])
    };

    let changes = decision::changes_made_by(&action, case);
    let texts: Vec<String> = changes.iter().map(ToString::to_string).collect();

    Ok(CheckedAction {
        action,
        effect: texts.join("; "),
        cautions,
    })
}

/// The case's fields, or the arguments of its only tool call.
fn correctable_values(case: &Case) -> Result<Value, String> {
    let may_be_edited = |request: &ToolRequest| request.allows(DecisionKind::Edit);

    match &case.tool_requests[..] {
        [] => Ok(case.correctable_fields()),
        [request] if may_be_edited(request) => Ok(request.arguments.clone().into()),
        [_] => Err("its call may not be edited".to_owned()),
        _ => Err(format!(
            "it has several tool calls, which only the operator can {}",
            ActionKind::Correct.verb()
        )),
    }
}

/// `own` with the new values. An object keeps the keys that the new values do not name.
fn merged(own: &Value, new: &Value) -> Value {
    let (Value::Object(own), Value::Object(new)) = (own, new) else {
        return new.clone();
    };

    let mut result = own.clone();
    for (key, new_value) in new {
        let own_value = own.get(key).unwrap_or(&Value::Null);
        result.insert(key.clone(), merged(own_value, new_value));
    }

    result.into()
}

/// Refuses to change a field that holds a secret, or would hold one.
fn refuse_secrets(fields: &Map<String, Value>, own: &Value, new: &Value) -> Result<(), String> {
    let existing = secrets::possible_credentials(own);
    let added = secrets::possible_credentials(new);

    for secret in existing.into_iter().chain(added) {
        if let Some(json::Step::Key(name)) = secret.0.first()
            && fields.contains_key(name)
        {
            return Err(format!("{name}: {}", proposal::TOUCHES_SECRET));
        }
    }

    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::eacp_case;

    fn object(value: Value) -> Map<String, Value> {
        value.as_object().unwrap().clone()
    }

    fn with_fields(fields: Value) -> Case {
        eacp_case(&json!({"id": "A", "version": 1, "status": "open", "fields": fields}))
    }

    fn corrected(case: &Case, fields: Value) -> Result<ChosenAction, String> {
        let fields = object(fields);

        check(&ProposedAction::Correct { fields }, case).map(|checked| checked.action)
    }

    #[test]
    fn a_correction_inside_a_field_keeps_the_cases_other_values() {
        let case = with_fields(json!({"total": {"currency": "EURO", "amount": 9}, "note": "a"}));

        let action = corrected(&case, json!({"total": {"currency": "EUR"}}));

        let expected = object(json!({"total": {"currency": "EUR", "amount": 9}}));
        assert_eq!(action, Ok(ChosenAction::Correct(expected)));
    }

    #[test]
    fn a_correction_keeps_the_type_of_a_field() {
        let why = corrected(&with_fields(json!({"seats": 1})), json!({"seats": "2"}));

        assert_eq!(why.unwrap_err(), "seats: a field keeps its JSON type");
    }

    #[test]
    fn a_guessed_secret_is_not_confirmed() {
        let case = with_fields(json!({"password": "hunter"}));

        let why = corrected(&case, json!({"password": "hunter"})).unwrap_err();

        assert!(why.contains("touches a secret"), "{why}");
    }

    #[test]
    fn a_correction_of_a_tool_call_edits_its_arguments() {
        let case = Case {
            tool_requests: vec![ToolRequest {
                name: "pay".into(),
                arguments: object(json!({"invoice": 2, "currency": "EURO"})),
                description: String::new(),
                allowed: vec![DecisionKind::Edit],
            }],
            ..with_fields(json!({"a": 1}))
        };

        let action = corrected(&case, json!({"currency": "EUR"}));

        let edit = ToolDecision::Edit(object(json!({"invoice": 2, "currency": "EUR"})));
        assert_eq!(action, Ok(ChosenAction::Decide(vec![edit])));
    }

    #[test]
    fn a_candidate_is_selected_by_its_id_in_the_agents_type() {
        let candidates = json!({"vendor": [{"id": 2}]});
        let case = eacp_case(&json!({"id": "A", "version": 1, "candidates": candidates}));

        let expected = ProposedAction::Select {
            kind: "vendor".into(),
            candidate: json!(2),
        };
        assert_eq!(selection_in(&case, "2", None), Ok(expected));
    }

    #[test]
    fn an_id_that_two_kinds_of_candidate_have_needs_the_kind() {
        let candidates = json!({"vendor": [{"id": 2}], "order": [{"id": 2}]});
        let case = eacp_case(&json!({"id": "A", "version": 1, "candidates": candidates}));

        assert!(selection_in(&case, "2", None).is_err());
        assert!(selection_in(&case, "2", Some("order")).is_ok());
    }
}
