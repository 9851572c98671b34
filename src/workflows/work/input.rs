//! Checks what the operator has entered for a command, a view's action or a model binding.

use serde_json::{Value, json};

use crate::{
    config::Address,
    error::{Error, Result},
    form::{Form, parse, secrets},
    json,
    model::view::{ModelBinding, OfferedAction},
};

/// An empty form for the input of a command or an action.
pub fn input_form(action: &OfferedAction) -> Form {
    let schema = action.schema.clone().unwrap_or_else(|| json!({}));

    Form::blank(schema)
}

/// The checked input of a command or an action.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionParameters {
    /// What is sent.
    pub(super) values: Value,
    /// The same values with their secrets masked, for the screen.
    pub masked: Value,
    /// The text of each secret among the values.
    pub(super) secrets: Vec<String>,
}

impl ActionParameters {
    /// Fails if the form's values break its schema, or cannot be sent as they were typed.
    pub fn from_form(form: &Form) -> Result<Self> {
        let values = form.current().clone();

        let problems = Form::new(form.schema().clone(), values.clone()).document_findings(false);
        if !problems.is_empty() {
            let messages: Vec<String> = problems.iter().map(ToString::to_string).collect();
            return Err(Error::usage(messages.join("; ")));
        }
        if parse::has_rounded_integer(&values) {
            return Err(Error::usage(format!("a number {}", parse::TOO_LARGE)));
        }

        Ok(Self {
            values,
            masked: form.masked().clone(),
            secrets: typed_secrets(form)?,
        })
    }

    pub fn has_secret(&self) -> bool {
        !self.secrets.is_empty()
    }
}

/// The text of each secret in the form. Fails if one is only a mask, as in a restored draft.
fn typed_secrets(form: &Form) -> Result<Vec<String>> {
    let values = form.current();
    let mut texts = Vec::new();

    for path in secrets::paths(form.schema(), values) {
        let Some(secret) = path.get(values) else {
            continue;
        };

        for (_, value) in json::leaves(secret) {
            if secrets::is_mask(value) {
                return Err(Error::usage(format!("{path}: type this secret again")));
            }
            texts.push(json::plain_text(value));
        }
    }

    Ok(texts)
}

/// A model binding that is about to be set, with the gateway's key.
#[derive(Clone, Debug, PartialEq)]
pub struct NewBinding {
    pub binding: ModelBinding,
    pub(super) key: String,
}

impl NewBinding {
    pub fn new(url: &str, model: &str, key: &str) -> Result<Self> {
        Self::check_url(url)?;

        let has_key = !key.trim().is_empty() && !secrets::is_mask(&key.into());
        if model.trim().is_empty() || !has_key {
            return Err(Error::usage("a binding needs a model and its key"));
        }

        Ok(Self {
            binding: ModelBinding {
                url: url.trim().to_owned(),
                model: model.trim().to_owned(),
            },
            key: key.trim().to_owned(),
        })
    }

    pub fn check_url(url: &str) -> Result<()> {
        match Address::try_from(url.to_owned()) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::usage(
                "the gateway's address must be http or https, with no password, query or fragment",
            )),
        }
    }
}
