//! Draws the selected case.

use ratatui::layout::Rect;

use super::{
    CasesPane,
    changes::{difference_lines, has_changed},
    follow_up,
    queue::AgentCase,
};
use crate::{
    app::{
        event_line,
        keys::{Action, KeyContext},
        state::State,
    },
    model::case::{Case, SectionBody},
    text, time,
    widgets::{Canvas, Line, Role, document, markdown},
};

const MOST_EVENTS_SHOWN: usize = 20;
/// A shorter panel has no rows to spare for a blank line between sections.
const MIN_HEIGHT_FOR_SPACING: u16 = 17;

impl CasesPane {
    pub(super) fn draw_detail(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        if let Some(group) = self.queue.selected_group() {
            self.draw_group(canvas, area, group, state);
            return;
        }
        let Some(selected) = self.selected() else {
            canvas.panel(area, &Line::muted("No case"), false);
            return;
        };

        let title = panel_title(&selected.case);
        let inner = self.list.draw_detail_panel(canvas, area, &title);

        let mut lines = Vec::new();
        if let Some(gone) = &self.lost_selection {
            lines.push(lost_selection_warning(gone, selected));
        }
        lines.extend(self.still_open.detail_line(selected));
        lines.extend(self.change_lines(selected));
        lines.extend(self.annotation_lines(selected, state));

        if self.list.shows_raw {
            lines.extend(document::raw(&selected.case.json()));
        } else {
            lines.extend(case_lines(selected, inner, state));
        }

        canvas.scrolled(inner, &lines, &self.list.detail_scroll);
    }

    /// How the case has changed since it was marked, or else since it was selected.
    fn change_lines(&self, selected: &AgentCase) -> Vec<Line> {
        let is_outdated = |reading: &&AgentCase| has_changed(&reading.case, &selected.case);
        let as_marked = self.queue.mark_of(selected).filter(is_outdated);
        let as_read = self.queue.selected_as_read.as_ref().filter(is_outdated);
        let Some(earlier) = as_marked.or(as_read) else {
            return Vec::new();
        };

        let heading = format!(
            "Changed since you read version {}:",
            earlier.case.version_text()
        );
        let mut lines = vec![Line::new(Role::Warning, heading)];
        lines.extend(difference_lines(&earlier.case, &selected.case));

        lines
    }
}

fn panel_title(case: &Case) -> Line {
    let version = format!("version {}", case.version_text());

    let mut parts = vec![case.label.as_str(), &version, &case.reason_code];
    parts.retain(|part| !part.is_empty());

    Line::new(Role::Title, parts.join(" · "))
}

fn lost_selection_warning(gone: &AgentCase, selected: &AgentCase) -> Line {
    let warning = follow_up::new_question_warning(gone, selected.agent, &selected.case)
        .unwrap_or_else(|| {
            format!(
                "{}, which was selected, has left the queue.",
                gone.case.label
            )
        });

    Line::new(Role::Warning, warning)
}

/// The case's title and sections, then its events, and then the facts about it.
fn case_lines(selected: &AgentCase, area: Rect, state: &State) -> Vec<Line> {
    let case = &selected.case;

    let mut lines = vec![Line::new(Role::Title, &case.title)];
    if let Some(warning) = &case.detail.warning {
        lines.push(Line::new(Role::Warning, format!("! {warning}.")));
    }

    for section in &case.detail.sections {
        let body = body_lines(&section.body, area.width);
        add_section(&mut lines, &section.title, body, area);
    }

    let events = event_lines(selected, area.width, state);
    let events_key = state.keymap.key(KeyContext::Cases, Action::CaseEvents);
    let events_title = format!("Recent events ({events_key} shows more)");
    add_section(&mut lines, &events_title, events, area);

    add_section(&mut lines, "About", fact_lines(selected, state), area);

    lines
}

fn add_section(lines: &mut Vec<Line>, title: &str, body: Vec<Line>, area: Rect) {
    if body.is_empty() {
        return;
    }

    if !title.is_empty() {
        if area.height >= MIN_HEIGHT_FOR_SPACING {
            lines.push(Line::default());
        }
        lines.push(Line::new(Role::Key, title));
    }

    lines.extend(body);
}

fn body_lines(body: &SectionBody, width: u16) -> Vec<Line> {
    match body {
        SectionBody::Markdown(source) if source.trim().is_empty() => Vec::new(),
        SectionBody::Markdown(source) => markdown::rows(source, width.into(), Role::Text),
        SectionBody::Fields(fields) => document::fields(fields),
        SectionBody::Rows(rows) => document::labelled(rows.iter().cloned()),
    }
}

/// The case's latest events among the live ones, oldest first.
fn event_lines(selected: &AgentCase, width: u16, state: &State) -> Vec<Line> {
    let style = event_line::EventLayout::within(width, &state.zone);
    let newest_first = state
        .events
        .live()
        .events_of_case(selected.agent, &selected.case.event_case_id);

    let mut lines = Vec::new();
    for row in newest_first.take(MOST_EVENTS_SHOWN) {
        let text = event_line::line(row, state, &style).text();
        lines.push(Line::plain(text::clip(text.trim_end(), width.into())));
    }

    lines.reverse();
    lines
}

fn fact_lines(selected: &AgentCase, state: &State) -> Vec<Line> {
    let case = &selected.case;
    let agent = &state.agents[selected.agent];

    let mut facts = vec![("agent", agent.full_name(&case.instance_id))];
    if let Some(status) = &case.status {
        facts.push(("status", status.clone()));
    }
    if let Some(created) = case.created {
        facts.push(("created", time::date_and_clock(created, &state.zone)));
    }
    for (label, value) in &case.detail.facts {
        facts.push((label, value.clone()));
    }

    document::labelled(facts)
}
