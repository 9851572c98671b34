//! Applies the `PATH=VALUE` arguments of `settings set` to the form.
//!
//! A secret is never taken from an argument, where the shell's history and other users could see
//! it. The operator writes `PATH=-`, and gives the secret on standard input or at a prompt.

use std::collections::HashMap;

use crate::{
    cli::{arguments::Assignment, ask},
    error::{Error, Result},
    form::{Form, Row, secrets},
    json::{Path, Step},
    text,
};

/// The secrets that have been read, by the name in their argument. Each is asked for only once,
/// however many agents get it.
pub type GivenSecrets = HashMap<String, String>;

/// Applies the arguments in order, except that tags come first. A tag decides which fields its
/// union has, so it must be set before those fields are.
pub async fn apply_all(
    assignments: &[Assignment],
    form: &mut Form,
    given: &mut GivenSecrets,
) -> Result<()> {
    let mut postponed: Vec<&Assignment> = Vec::new();

    for assignment in assignments {
        let path = assignment.row(form).path;
        let must_precede = |earlier: &&Assignment| may_replace(&earlier.row(form).path, &path);

        if form.is_tag(&path) && !postponed.iter().any(must_precede) {
            apply(assignment, form, given).await?;
        } else {
            postponed.push(assignment);
        }
    }

    // The tags are applied again, because an outer tag may have removed an inner one.
    for assignment in assignments {
        apply(assignment, form, given).await?;
    }

    Ok(())
}

/// Whether setting one field may replace the other, or move it by removing a list's item.
fn may_replace(assigned: &Path, other: &Path) -> bool {
    let is_list_item = matches!(assigned.last_step(), Some(Step::Index(_)));

    is_list_item || assigned.overlaps(other)
}

async fn apply(assignment: &Assignment, form: &mut Form, given: &mut GivenSecrets) -> Result<()> {
    let row = assignment.row(form);
    let path = &row.path;
    check_assignable(assignment, &row, form)?;

    let asks_for_secret = assignment.text == "-" && form.may_hold_secret(path);
    if asks_for_secret {
        let secret = match given.get(&assignment.name) {
            Some(secret) => secret.clone(),
            None => read_secret(assignment, &row).await?,
        };
        given.insert(assignment.name.clone(), secret.clone());

        return set_from_text(&secret, assignment, &row, form);
    }

    let is_null = assignment.is_json && assignment.text.trim() == "null";
    if row.secret && !is_null {
        return Err(secret_in_argument(path));
    }
    if is_null && !row.nullable {
        form.set(path, None);
        return Ok(());
    }

    set_from_text(&assignment.text, assignment, &row, form)?;

    // The argument may have been a section or a list with a secret inside it.
    if has_unmasked_secret(path, form) {
        return Err(secret_in_argument(path));
    }

    Ok(())
}

/// Refuses a read-only field, and a path that is probably mistyped.
fn check_assignable(assignment: &Assignment, row: &Row, form: &Form) -> Result<()> {
    let path = &row.path;
    if row.read_only {
        return Err(Error::failed(format!("{path} is read-only")));
    }

    let is_known =
        path.get(form.current()).is_some() || form.allows_path(path) || form.is_tag(path);
    if !is_known && !assignment.is_json {
        let message = format!("{path} is neither in the settings nor in their schema");
        let hint = format!("To add it anyway, give its type too: {path}:=JSON");
        return Err(Error::usage(message).with_hint(hint));
    }

    Ok(())
}

fn set_from_text(text: &str, assignment: &Assignment, row: &Row, form: &mut Form) -> Result<()> {
    form.assign(row, assignment.widget(row), text)
        .map_err(|message| Error::failed(message).context(&row.path))
}

/// Reads the secret from standard input, or asks for it at the terminal.
async fn read_secret(assignment: &Assignment, row: &Row) -> Result<String> {
    let path = &row.path;
    let input = ask::read_hidden(&format!("{path}: ")).await?;
    let secret = text::trim_secret(&input).to_owned();

    if secret.is_empty() {
        let hint = "Standard input holds one secret; \
                    for several, use the prompt or `settings apply -`";
        return Err(Error::usage(format!("{path}: no secret was given")).with_hint(hint));
    }

    // A password manager may print notes under the password. They would be saved as part of it,
    // and the mask would hide that mistake.
    let is_plain_secret = row.secret && !assignment.is_json;
    let looks_like_pem_or_json = secret.starts_with(['-', '{']);
    if is_plain_secret && secret.contains('\n') && !looks_like_pem_or_json {
        let message =
            format!("{path}: the secret has several lines, and is neither a PEM key nor JSON");
        let hint =
            format!("Give the first line alone, or all of them as a JSON string with {path}:=-");
        return Err(Error::usage(message).with_hint(hint));
    }

    Ok(secret)
}

/// Whether the field, or any field inside it, holds a secret that is more than a mask.
fn has_unmasked_secret(path: &Path, form: &Form) -> bool {
    secrets::paths(form.schema(), form.current())
        .iter()
        .filter(|secret_path| secret_path.starts_with(path))
        .filter_map(|secret_path| secret_path.get(form.current()))
        .any(|value| !secrets::is_mask(value))
}

fn secret_in_argument(path: &Path) -> Error {
    let message = format!("{path} holds a secret, which is never taken from an argument");
    let hint = format!("Write {path}=- and give it on standard input, or at the prompt");

    Error::usage(message).with_hint(hint)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::form::Schema;

    async fn source_after(arguments: &[&str]) -> Result<Value> {
        let variants = json!([
            {"properties": {"kind": {"const": "a"}, "host": {"type": "string"}}},
            {"properties": {"kind": {"const": "b"}, "port": {"type": "integer"}}},
        ]);
        let schema = Schema::new(json!({"properties": {"source": {"oneOf": variants}}}));
        let mut form = Form::new(Arc::new(schema), json!({"source": {"kind": "a"}}));

        let assignments: Vec<Assignment> =
            arguments.iter().map(|text| text.parse().unwrap()).collect();
        apply_all(&assignments, &mut form, &mut GivenSecrets::new()).await?;

        Ok(form.current()["source"].clone())
    }

    #[tokio::test]
    async fn a_tag_may_follow_the_fields_of_its_variant() {
        let source = source_after(&["source.port=1", "source.kind=b"]).await;

        assert_eq!(source.unwrap(), json!({"kind": "b", "port": 1}));
    }

    #[tokio::test]
    async fn a_field_of_the_old_variant_is_refused_and_not_dropped() {
        let source = source_after(&["source.host=h", "source.kind=b"]).await;

        assert!(
            source
                .unwrap_err()
                .message
                .contains("source.host is neither")
        );
    }
}
