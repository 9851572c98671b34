//! Asks whose value stays in a clash: a field that both the operator and someone else changed.

use serde_json::Value;

use super::current_settings;
use crate::{
    app::{context::Context, dialogs::picker::Picker, pending::Pending},
    form::{Form, secrets},
    json::{Change, Path},
    widgets::{Line, Role, document},
};

/// The operator's answer about one field.
#[derive(Clone)]
pub struct ClashDecision {
    pub path: Path,
    pub keeps_mine: bool,
}

/// Asks about the first clash in the form in view. If there is none, no reply comes.
pub fn ask_about_first(cx: &mut Context) -> Pending<ClashDecision> {
    let Some(open) = current_settings(&cx.state) else {
        return Pending::default();
    };
    let Some(clash) = open.form.clashes().first() else {
        return Pending::default();
    };

    let take_theirs = ClashDecision {
        path: clash.path.clone(),
        keeps_mine: false,
    };
    let keep_mine = ClashDecision {
        path: clash.path.clone(),
        keeps_mine: true,
    };

    // Their value comes first, so that a stray key cannot overrule a colleague.
    let choices = [("Take theirs", take_theirs), ("Keep mine", keep_mine)];
    let title = format!("You and someone else both changed {}", clash.path);

    Picker::new(title, choices)
        .with_intro(describe_both_sides(clash, &open.form))
        .open(cx)
}

/// Shows each side's change, from the value that both sides started with.
fn describe_both_sides(clash: &Change, form: &Form) -> Vec<Line> {
    // Secrets are recognised by their path, so each value is compared inside a whole document.
    let document_with = |value: Option<&Value>| {
        let mut document = form.original().clone();
        clash.path.put(&mut document, value.cloned());
        document
    };
    let start = document_with(clash.old.as_ref());
    let theirs = document_with(clash.new.as_ref());
    let mine = document_with(clash.path.get(form.current()));

    let mut lines = Vec::new();
    for (heading, side) in [("Theirs:", theirs), ("Yours:", mine)] {
        let changes = secrets::masked_changes(form.schema(), &start, &side);

        lines.push(Line::new(Role::Title, heading));
        lines.extend(document::changes(&changes));
    }

    lines
}
