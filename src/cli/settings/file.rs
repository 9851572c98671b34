//! Reads a JSON file of settings, and checks it against the agent's schema.

use std::{path::Path, sync::Arc};

use serde_json::{Value, json};

use crate::{
    cli::output::{self, Output},
    clients::AgentBackend,
    error::{Error, Result},
    files,
    form::{Finding, Form, Schema},
    json, text,
};

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// The contents of a file that holds either the values alone, or the output of
/// `settings get --json`.
pub struct SettingsFile {
    pub values: Value,
    pub version: Option<Value>,
    is_output_of_get: bool,
}

impl SettingsFile {
    /// `form` tells which fields the agent's settings have.
    pub fn read(path: &Path, form: &Form) -> Result<Self> {
        let text = files::read_text(path, MAX_FILE_BYTES)?;
        let mut document = json::parse_strictly(&text)
            .map_err(|cause| Error::failed(format!("{} is not JSON: {cause}", path.display())))?;

        if !is_output_of_get(&document, form) {
            return Ok(Self {
                values: document,
                version: None,
                is_output_of_get: false,
            });
        }

        let version = document.get("version").filter(|version| !version.is_null());
        Ok(Self {
            version: version.cloned(),
            values: document["values"].take(),
            is_output_of_get: true,
        })
    }
}

/// Whether the settings are under the key `values`, as `settings get --json` prints them.
///
/// The operator may have removed the version from that output, or added a note to it. It must still
/// be recognised: if it were taken for the values alone, applying it would remove every setting.
fn is_output_of_get(document: &Value, form: &Form) -> bool {
    let Value::Object(keys) = document else {
        return false;
    };
    if !matches!(keys.get("values"), Some(Value::Object(_) | Value::Array(_))) {
        return false;
    }

    let values_path = json::Path::default().key("values");
    let has_setting_named_values = form.rows().iter().any(|row| row.path == values_path);

    if keys.contains_key("version") {
        let has_only_version_and_values = keys.len() == 2;
        has_only_version_and_values || !has_setting_named_values
    } else {
        let has_only_values = keys.len() == 1;
        has_only_values && !has_setting_named_values
    }
}

/// Prints what is wrong with the file, and fails if anything is.
pub fn check(
    path: &Path,
    agent: &dyn AgentBackend,
    schema: Arc<Schema>,
    output: &mut Output,
) -> Result<()> {
    let empty_form = Form::new(schema.clone(), json!({}));
    let file = SettingsFile::read(path, &empty_form)?;

    if schema.is_inferred() {
        let message = format!("{} has no schema to check against", agent.name());
        return Err(Error::failed(message));
    }
    if schema.checks_nothing() {
        let cause = schema
            .caveat
            .as_deref()
            .unwrap_or("The agent's schema sets no rules");
        return Err(Error::failed(format!(
            "{} was not checked. {cause}",
            path.display()
        )));
    }

    let verdict = match &schema.caveat {
        Some(caveat) => {
            output::note(format!("warning: {caveat}."));
            "was checked only in part, and that part has no errors"
        }
        None => "is valid",
    };

    // What `get` printed lacks the secrets that the agent hides.
    let may_lack_secrets = file.is_output_of_get;
    let findings = Form::new(schema, file.values).document_findings(may_lack_secrets);

    let Some(first) = findings.first() else {
        if !output.json {
            output.line(&format!("{} {verdict}.", path.display()))?;
        }
        return Ok(());
    };

    // A failure to print is ignored, because a closed pipe would end the command with success.
    let _ = print_findings(&findings, output);

    Err(Error::failed(format!(
        "{} is not valid: it has {}, starting with {first}",
        path.display(),
        text::count(findings.len(), "error"),
    )))
}

fn print_findings(findings: &[Finding], output: &mut Output) -> Result<()> {
    for finding in findings {
        if output.json {
            let record = json!({"path": finding.path, "message": finding.message});
            output.record(&record.to_string())?;
        } else {
            output.line(&finding.to_string())?;
        }
    }

    output.flush()
}
