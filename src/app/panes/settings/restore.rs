//! Puts earlier values into the settings form, as edits that the operator can review and save.

use super::{current_settings, current_settings_mut, history::PastValues};
use crate::{
    app::context::Context,
    json::{self, Change, Path},
    text,
};

/// Loads the values that repair a save that went wrong.
pub fn undo_last_save(cx: &mut Context) {
    let Some(open) = current_settings_mut(&mut cx.state) else {
        return;
    };
    let Some(mismatch) = open.mismatch.take() else {
        return;
    };

    let subject = if mismatch.replaced_version.is_some() {
        "Their values"
    } else {
        "The values from before that save"
    };
    load_changes(mismatch.repairs, subject, cx);
}

/// Loads the values of an entry in the history.
pub fn load_past_values(past: &PastValues, cx: &mut Context) {
    let Some(open) = current_settings(&cx.state) else {
        return;
    };

    let mut changes = json::changes(open.form.masked(), &past.values);
    let mut subject = "That change's values".to_owned();

    // An entry that may list only some of the fields gives no reason to remove the others.
    let removal_count = changes.iter().filter(|change| change.new.is_none()).count();
    if !past.is_complete && removal_count > 0 {
        changes.retain(|change| change.new.is_some());

        let fields = text::count(removal_count, "field");
        subject += &format!(" (except for {fields} that it does not list)");
    }

    load_changes(changes, &subject, cx);
}

/// Makes the changes in the form, and tells the operator. `subject` begins that message.
fn load_changes(changes: Vec<Change>, subject: &str, cx: &mut Context) {
    let Some(open) = current_settings_mut(&mut cx.state) else {
        return;
    };
    let skipped_secrets = open.form.apply_masked_changes(changes);

    let mut message = format!("{subject} are in the form, and not saved yet.");
    if !skipped_secrets.is_empty() {
        let names: Vec<String> = skipped_secrets.iter().map(Path::to_string).collect();
        message += &format!(" Secrets cannot be restored: {}", names.join(", "));
    }

    cx.info(message);
}
