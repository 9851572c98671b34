//! One decision that is applied to other cases than the one it was made on: in a batch, or when an
//! action is repeated. This file says whether it fits a case, and what is then sent to that case.

use std::{mem::discriminant, sync::Arc};

use serde_json::{Map, Value};

use crate::{
    json::{self, Change, Path},
    model::{
        approval::{DecisionKind, ToolDecision},
        case::{ActionKind, Candidate, Case, ChosenAction},
        ids::AgentId,
    },
};

/// An action with its input, and the case on which the operator gave that input.
#[derive(Clone, Debug)]
pub struct Decision {
    pub action: ChosenAction,
    /// The agent of [`Self::origin`].
    pub agent: AgentId,
    pub origin: Arc<Case>,
    /// An answer from a form as it may be shown, with its secrets hidden.
    pub masked_answer: Option<Value>,
    /// Each case is resumed once the action on it is done.
    pub then_resumes: bool,
}

/// The decision that was last sent, which one key repeats.
#[derive(Clone, Debug)]
pub struct SentDecision {
    pub decision: Decision,
    pub reason: String,
}

impl Decision {
    pub fn new(action: ChosenAction, agent: AgentId, origin: Arc<Case>) -> Self {
        Self {
            action,
            agent,
            origin,
            masked_answer: None,
            then_resumes: false,
        }
    }

    /// What to send to this case, or why the decision does not fit it.
    pub fn for_case(&self, agent: AgentId, case: &Case) -> Result<ChosenAction, String> {
        if !case.offers(self.action.kind()) {
            return Err(self.what_case_offers_instead(case));
        }

        match &self.action {
            ChosenAction::Select { kind, candidate } => {
                self.check_candidate(kind, candidate, agent, case)?;
            }
            ChosenAction::Answer(_) => self.check_question(case)?,
            ChosenAction::Correct(_) => return self.correction_for(case),
            ChosenAction::Decide(_) => return self.tool_decisions_for(case),
            _ => {}
        }

        Ok(self.action.clone())
    }

    /// The candidate that was selected, as the origin offers it.
    pub fn candidate(&self) -> Option<&Candidate> {
        self.candidate_in(&self.origin)
    }

    /// The candidate of this case that has the selected kind and id.
    pub fn candidate_in<'a>(&self, case: &'a Case) -> Option<&'a Candidate> {
        match &self.action {
            ChosenAction::Select { kind, candidate } => case.candidate(kind, candidate),
            _ => None,
        }
    }

    /// What the operator has changed in the origin's fields, or in the arguments of its tool call.
    pub fn changes(&self) -> Vec<Change> {
        changes_made_by(&self.action, &self.origin)
    }

    fn what_case_offers_instead(&self, case: &Case) -> String {
        let verbs: Vec<&str> = case.actions.iter().map(|action| action.verb).collect();
        if verbs.is_empty() {
            return "it offers no action".to_owned();
        }

        let wanted = self.origin.verb_for(self.action.kind());
        format!("it offers {}, but not {wanted}", verbs.join(" or "))
    }

    /// An id means something only to the agent that gave it, so elsewhere the label must agree too.
    fn check_candidate(
        &self,
        kind: &str,
        id: &Value,
        agent: AgentId,
        case: &Case,
    ) -> Result<(), String> {
        let name = format!("{kind} {}", json::plain_text(id));

        let offered = match case.candidate(kind, id) {
            Some(offered) if case.allows(&self.action) => offered,
            _ => return Err(format!("it has no candidate {name}")),
        };
        if agent == self.agent && case.instance_id == self.origin.instance_id {
            return Ok(());
        }

        if offered.label.is_empty() {
            return Err(format!(
                "its agent has no label for {name}, so it may mean another"
            ));
        }

        let chosen_label = self.candidate().map(|chosen| &chosen.label);
        if chosen_label != Some(&offered.label) {
            return Err(format!("its agent's {name} is \"{}\"", offered.label));
        }

        Ok(())
    }

    fn check_question(&self, case: &Case) -> Result<(), String> {
        let answer = case.action(ActionKind::Answer);
        let origin_answer = self.origin.action(ActionKind::Answer);

        if answer.map(|action| &action.input) == origin_answer.map(|action| &action.input) {
            Ok(())
        } else {
            Err(format!(
                "it takes another kind of answer than {}",
                self.origin.label
            ))
        }
    }

    /// A field that holds others is sent whole, so it is built from this case's own values.
    fn correction_for(&self, case: &Case) -> Result<ChosenAction, String> {
        let own = case.correctable_fields();
        let mut corrected = with_changes(&own, &self.changes())?;
        corrected.retain(|name, value| own.get(name) != Some(value));

        if corrected.is_empty() {
            return Err("it has these values already".to_owned());
        }
        Ok(ChosenAction::Correct(corrected))
    }

    fn tool_decisions_for(&self, case: &Case) -> Result<ChosenAction, String> {
        if case.tool_requests == self.origin.tool_requests {
            return Ok(self.action.clone());
        }

        let changes = self.changes();
        let request = match (&case.tool_requests[..], &self.origin.tool_requests[..]) {
            ([request], [edited]) if request.name == edited.name && !changes.is_empty() => request,
            _ => {
                return Err(format!(
                    "it has other tool calls than {}",
                    self.origin.label
                ));
            }
        };
        if !request.allows(DecisionKind::Edit) {
            return Err("its call may not be edited".to_owned());
        }

        let arguments = with_changes(&request.arguments.clone().into(), &changes)?;
        Ok(ChosenAction::Decide(vec![ToolDecision::Edit(arguments)]))
    }
}

/// What the action changes in the case's fields, or in the arguments of its only tool call.
pub fn changes_made_by(action: &ChosenAction, case: &Case) -> Vec<Change> {
    match (action, &case.tool_requests[..]) {
        (ChosenAction::Correct(fields), _) => {
            let before = case.correctable_fields();
            let mut after = before.as_object().cloned().unwrap_or_default();
            after.extend(fields.clone());

            json::changes(&before, &after.into())
        }
        (ChosenAction::Decide(decisions), [request]) => match &decisions[..] {
            [ToolDecision::Edit(arguments)] => {
                json::changes(&request.arguments.clone().into(), &arguments.clone().into())
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The fields after the changes, or why one of the changes does not fit them.
fn with_changes(fields: &Value, changes: &[Change]) -> Result<Map<String, Value>, String> {
    let mut changed = fields.clone();

    for change in changes {
        check_change(change, fields)?;
        change.path.put(&mut changed, change.new.clone());
    }

    Ok(changed.as_object().cloned().unwrap_or_default())
}

fn check_change(change: &Change, fields: &Value) -> Result<(), String> {
    let path = &change.path;

    let Some(own) = path.get(fields) else {
        let is_new_key = change.old.is_none() && has_enclosing_field(path, fields);
        return if is_new_key {
            Ok(())
        } else {
            Err(format!("it has no field {path}"))
        };
    };

    let is_known_value = change.old.as_ref() == Some(own) || change.new.as_ref() == Some(own);
    if is_known_value || own.is_null() {
        return Ok(());
    }

    // Another case's list would take the place of this one's, with all of its items.
    if own.is_array() || own.is_object() {
        return Err(format!("its {path} holds other items"));
    }

    let has_type_of_own = |value: &Value| discriminant(value) == discriminant(own);
    let fits_type = change.old.as_ref().is_some_and(has_type_of_own)
        || change.new.as_ref().is_none_or(has_type_of_own);
    if !fits_type {
        return Err(format!("its {path} has another type"));
    }

    Ok(())
}

/// Whether the path leads into an object that is itself one of the fields, or inside one.
fn has_enclosing_field(path: &Path, fields: &Value) -> bool {
    match path.0.split_last() {
        Some((_, steps)) if !steps.is_empty() => Path(steps.to_vec())
            .get(fields)
            .is_some_and(Value::is_object),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{model::approval::ToolRequest, testing::eacp_case};

    const HERE: AgentId = AgentId::at(0);
    const ELSEWHERE: AgentId = AgentId::at(1);

    fn with_fields(fields: Value) -> Case {
        eacp_case(&json!({"id": "A", "version": 1, "fields": fields}))
    }

    fn with_candidates(candidates: Value) -> Case {
        eacp_case(&json!({"id": "A", "version": 1, "candidates": candidates}))
    }

    fn correction(fields: Value) -> ChosenAction {
        ChosenAction::Correct(fields.as_object().unwrap().clone())
    }

    /// Corrects `origin` with `sent`, and applies that decision to a case with the fields `other`.
    fn carried_over(origin: Value, sent: Value, other: Value) -> Result<ChosenAction, String> {
        let decision = Decision::new(correction(sent), HERE, with_fields(origin).into());

        decision.for_case(HERE, &with_fields(other))
    }

    fn selection_of_ecology() -> Decision {
        let origin = with_candidates(json!({"program": [{"id": 2, "label": "Ecology"}]}));
        let action = ChosenAction::Select {
            kind: "program".into(),
            candidate: json!(2),
        };

        Decision::new(action, HERE, origin.into())
    }

    #[test]
    fn a_candidate_of_another_kind_with_the_same_id_does_not_fit() {
        let case = with_candidates(json!({"vendor": [{"id": 2, "label": "Ecology"}]}));

        let why = selection_of_ecology().for_case(HERE, &case).unwrap_err();

        assert_eq!(why, "it has no candidate program 2");
    }

    #[test]
    fn another_agents_candidate_fits_only_with_the_same_label() {
        let same = with_candidates(json!({"program": [{"id": 2, "label": "Ecology"}]}));
        let other = with_candidates(json!({"program": [{"id": 2, "label": "Law"}]}));
        let decision = selection_of_ecology();

        assert!(decision.for_case(ELSEWHERE, &same).is_ok());
        assert_eq!(
            decision.for_case(ELSEWHERE, &other).unwrap_err(),
            "its agent's program 2 is \"Law\""
        );
    }

    #[test]
    fn a_change_inside_a_field_keeps_the_other_cases_own_values() {
        let sent = carried_over(
            json!({"total": {"currency": "EURO", "amount": 1}, "note": "a"}),
            json!({"total": {"currency": "EUR", "amount": 1}}),
            json!({"total": {"currency": "euro", "amount": 900}, "note": "b"}),
        );

        let expected = json!({"total": {"currency": "EUR", "amount": 900}});
        assert_eq!(sent, Ok(correction(expected)));
    }

    #[test]
    fn a_case_that_lacks_a_changed_field_is_not_corrected() {
        let sent = carried_over(
            json!({"a": 1, "b": 1}),
            json!({"a": 2, "b": 2}),
            json!({"a": 1}),
        );

        assert_eq!(sent.unwrap_err(), "it has no field b");
    }

    #[test]
    fn a_changed_list_does_not_replace_a_different_one() {
        let sent = carried_over(
            json!({"a": [1, 2]}),
            json!({"a": [1, 3]}),
            json!({"a": [7]}),
        );

        assert_eq!(sent.unwrap_err(), "its a holds other items");
    }

    #[test]
    fn a_number_does_not_replace_a_text() {
        let sent = carried_over(json!({"a": 1}), json!({"a": 2}), json!({"a": "01"}));

        assert_eq!(sent.unwrap_err(), "its a has another type");
    }

    #[test]
    fn an_edited_argument_keeps_the_other_calls_own_arguments() {
        let arguments = |value: Value| value.as_object().unwrap().clone();
        let calling = |value| Case {
            tool_requests: vec![ToolRequest {
                name: "pay".into(),
                arguments: arguments(value),
                description: String::new(),
                allowed: vec![DecisionKind::Edit],
            }],
            ..with_fields(json!({}))
        };
        let edit = |value| ChosenAction::Decide(vec![ToolDecision::Edit(arguments(value))]);
        let origin = calling(json!({"invoice": 1, "currency": "EURO"}));
        let action = edit(json!({"invoice": 1, "currency": "EUR"}));

        let other = calling(json!({"invoice": 2, "currency": "EURO"}));
        let sent = Decision::new(action, HERE, origin.into()).for_case(HERE, &other);

        assert_eq!(sent, Ok(edit(json!({"invoice": 2, "currency": "EUR"}))));
    }
}
