//! The tool that shows an action card in a design chat.
//!
//! The doc comments on the input types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    scope::ToolScope,
    tool::{Tool, ToolOutput},
};
use crate::{
    cards::{
        CardBody,
        design_step::{DesignAction, DesignStep},
        openapi::{ApiOperation, SCHEMA_REF_PREFIX, WEBHOOK_PREFIX, is_method},
    },
    error::{Error, Result},
};

/// Suggest a step as a card. It only opens that part of the document for the operator, or asks them
/// whether to change the focus. It runs nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestDesignStep {
    action: StepKind,
    /// An operation as METHOD /path, or the name of a schema. Leave it out for clear_focus.
    #[serde(default)]
    subject: String,
    /// Why you suggest it, in a line.
    #[serde(default)]
    why: String,
}

/// The step.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum StepKind {
    OpenOperation,
    OpenSchema,
    FocusOperation,
    ClearFocus,
}

impl Tool for SuggestDesignStep {
    const NAME: &str = "suggest_action";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let document = &scope.snapshot().await?.document;
        let subject = self.subject.trim();

        let action = match self.action {
            StepKind::OpenOperation => {
                DesignAction::OpenOperation(existing_operation(subject, document)?)
            }
            StepKind::OpenSchema => DesignAction::OpenSchema(existing_schema(subject, document)?),
            // The focus may be on an operation that is yet to be added.
            StepKind::FocusOperation => DesignAction::FocusOperation(parse_operation(subject)?),
            StepKind::ClearFocus => DesignAction::ClearFocus,
        };

        let step = DesignStep {
            action,
            why: self.why,
        };
        Ok(ToolOutput::card(CardBody::DesignAction(step)))
    }
}

fn parse_operation(subject: &str) -> Result<ApiOperation> {
    let (method, path) = subject.split_once(' ').unwrap_or_default();
    let operation = ApiOperation {
        method: method.to_lowercase(),
        path: path.trim().to_owned(),
    };

    let is_path = operation.path.starts_with('/') || operation.path.starts_with(WEBHOOK_PREFIX);
    if !is_path || !is_method(&operation.method) {
        return Err(Error::usage("subject: give one operation, as METHOD /path"));
    }
    Ok(operation)
}

fn existing_operation(subject: &str, document: &Value) -> Result<ApiOperation> {
    let operation = parse_operation(subject)?;

    if operation.definition_in(document).is_none() {
        return Err(Error::usage(format!("subject: there is no {operation}")));
    }
    Ok(operation)
}

fn existing_schema(subject: &str, document: &Value) -> Result<String> {
    let name = subject.trim_start_matches(SCHEMA_REF_PREFIX);

    if document["components"]["schemas"].get(name).is_none() {
        return Err(Error::usage(format!("subject: there is no schema {name}")));
    }
    Ok(name.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_subject_that_is_not_an_operation_is_refused() {
        for subject in ["", "/pets", "FETCH /pets", "GET pets"] {
            assert!(parse_operation(subject).is_err(), "{subject}");
        }
    }

    #[test]
    fn only_an_operation_that_exists_can_be_opened() {
        let document = json!({"paths": {"/pets": {"get": {}}}});

        assert!(existing_operation("GET /pets", &document).is_ok());
        assert!(existing_operation("POST /pets", &document).is_err());
    }
}
