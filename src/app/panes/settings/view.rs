//! Draws the Settings tab: its title, the warnings above the form, and the form.

use ratatui::layout::Rect;

use crate::{
    app::{
        chrome,
        components::form_editor::{FormEditor, finding_role},
        keys::{Action, KeyContext},
        state::{State, agents::AgentState, settings::OpenSettings},
    },
    form::{Finding, Form},
    json, text,
    widgets::{Canvas, Line, Role, document, wrap},
    workflows::settings::SaveMismatch,
};

/// How many of the findings that belong to no row are listed above the form.
const MAX_FINDINGS_WITHOUT_ROW: usize = 3;

pub fn draw(canvas: &mut Canvas, area: Rect, editor: &FormEditor, state: &State) {
    let agent = &state.agents[state.current_agent];

    let inner = canvas.panel(area, &title(agent), true);
    let body = canvas.paragraph(inner, &chrome::loading_or_error(&agent.settings));
    let Some(open) = &agent.settings.value else {
        return;
    };

    // The warnings take at most a third of the height.
    let mut warning_rows = wrap(&warnings(open, state), body.width);
    warning_rows.truncate(usize::from(body.height) / 3);
    let form_area = canvas.paragraph(body, &warning_rows);

    editor.draw(canvas, form_area, &open.form);
}

fn title(agent: &AgentState) -> Line {
    let mut heading = format!("Settings · {}", agent.name());
    let Some(open) = &agent.settings.value else {
        return chrome::panel_title(heading, &agent.settings);
    };

    if let Some(profile_name) = &open.profile_name {
        heading += &format!(" · {profile_name}");
    }
    if let Some(version) = &open.version {
        heading += &format!(" · version {}", json::plain_text(version));
    }
    let title = chrome::panel_title(heading, &agent.settings);

    match open.form.changes().len() {
        0 => title,
        count => {
            let changes = text::count(count, "change");
            title.and(Role::Added, format!(" · {changes} not saved"))
        }
    }
}

fn warnings(open: &OpenSettings, state: &State) -> Vec<Line> {
    let mut lines = Vec::new();

    if let Some(caveat) = &open.form.schema().caveat {
        lines.push(Line::new(Role::Warning, caveat));
    }

    for finding in findings_without_row(&open.form).take(MAX_FINDINGS_WITHOUT_ROW) {
        lines.push(Line::new(finding_role(finding), finding.to_string()));
    }

    if let Some(mismatch) = &open.mismatch {
        lines.push(Line::new(Role::Error, mismatch_heading(mismatch, state)));
        lines.extend(document::changes(&mismatch.differences));
    }

    if !open.changes_by_others.is_empty() && open.form.has_edits() {
        let heading = "Changed by someone else while you were editing:";
        lines.push(Line::new(Role::Warning, heading));
        lines.extend(document::changes(&open.changes_by_others));
    }

    lines
}

/// The findings that the form cannot show beside a field, such as those about the whole document.
fn findings_without_row(form: &Form) -> impl Iterator<Item = &Finding> {
    let has_row = |finding: &Finding| {
        form.rows()
            .iter()
            .any(|row| finding.path.starts_with(&row.path))
    };

    form.findings()
        .iter()
        .filter(move |finding| !has_row(finding))
}

fn mismatch_heading(mismatch: &SaveMismatch, state: &State) -> String {
    let key = state.keymap.key(KeyContext::Settings, Action::Restore);

    match mismatch.describe_lost_update() {
        Some(lost_update) => {
            format!("Saved, but {lost_update} (theirs → now). {key} loads their values.")
        }
        None => format!(
            "After the last save, these fields differ from what you intended (intended → now). \
             {key} loads the values from before that save."
        ),
    }
}
