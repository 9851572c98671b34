//! Applies one `PATH=VALUE` argument of `settings set` to the form.
//!
//! A secret is never taken from an argument, where the shell's history and other users could see
//! it. The operator writes `PATH=-`, and gives the secret on standard input or at a prompt.

use crate::{
    cli::{arguments::Assignment, login},
    error::{Error, Result},
    form::{Form, Row, secrets},
    json::Path,
    text,
};

pub async fn apply(assignment: &Assignment, form: &mut Form) -> Result<()> {
    let row = assignment.row(form);
    let path = &row.path;
    check_assignable(assignment, &row, form)?;

    let asks_for_secret = assignment.text == "-" && form.may_hold_secret(path);
    if asks_for_secret {
        let secret = read_secret(assignment, &row).await?;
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

    let is_known = path.get(form.current()).is_some() || form.allows_path(path);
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
    let input = login::read_hidden(&format!("{path}: ")).await?;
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
